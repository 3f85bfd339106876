"""Which kernel takes a sum of products, in which tiles, and in how many parts."""

from typing import NamedTuple

import pykern
from pykern import cdiv, next_power_of_2

from .._sizes import alignment, typical
from .formula import count
from .kernels import direct_product_kernel, tiled_product_kernel, unrolled_product_kernel
from .problem import Problem

# One program sums no more than this. lavapipe cuts off longer loops, and errors grow with them.
LONGEST_PART = 2**14
# WebGPU does not tell a GPU's size. These fill a large one, and cost a small one little.
ENOUGH_PROGRAMS = 256
# The terms for which a part pays: at all, well, and better than a smaller tile would.
_SHORTEST_PART, _GOOD_PART, _LONG_PART = 64, 192, 768
_LONGEST_SIDE = 128
MOST_TAPS = 64
_MOST_PARTS = 32  # One thread adds up so many by itself.
_MOST_RESULTS = 16
_THREADS = 256
_LINE_BYTES = 128


class Tiled(NamedTuple):
    """`part_length` is None if the inner axes are not split."""

    rows: int
    columns: int
    depth: int
    threads: int
    part_length: int | None


class Direct(NamedTuple):
    columns: int
    depth: int
    threads: int
    part_length: int | None


class Unrolled(NamedTuple):
    """A thread takes `strip` places along the result's second last axis."""

    strip: int
    block: int
    threads: int


def choose(problem: Problem) -> Tiled | Direct | Unrolled:
    batch, rows, columns = (typical(count(group)) for group in problem.matrices())
    terms = count(problem.inner)
    if problem.b and min(rows, columns) > (1 if typical(terms) > MOST_TAPS else 3):
        return _tiled(problem, batch, rows, columns)
    has_windows = any(operand.bounds for operand in problem.operands) or len(problem.inner) > 1
    most = MOST_TAPS if has_windows else 8 if problem.b else _MOST_PARTS
    if isinstance(terms, int) and terms <= most:
        return _unrolled(problem, terms, has_windows)
    return _direct(problem)


def _tiled(problem: Problem, batch: int, m: int, n: int) -> Tiled:
    k = typical(count(problem.inner))
    key = _key(problem, batch, m, n, k)

    def programs(rows: int, columns: int) -> int:
        return int(batch * cdiv(m, rows) * cdiv(n, columns))

    rows, columns, depth = _side(m), _side(n), 16
    is_plain = len(problem.inner) == 1
    if rows == columns == _LONGEST_SIDE and (is_plain or programs(rows, columns) < ENOUGH_PROGRAMS):
        # A whole square takes so many registers that it pays only where its loads are gathers.
        rows, columns = (64, 128) if is_plain else (128, 64)
    if k <= _SHORTEST_PART:  # Storing takes much of the time, and small programs hide it better.
        rows, columns = min(rows, 64), min(columns, 64)
    is_few = programs(rows, columns) * max(k // _LONG_PART, 1) < ENOUGH_PROGRAMS
    if is_few and rows * columns > 64 * 64:
        rows = columns = 64
    is_brief = k < _GOOD_PART and rows == columns == 64 and programs(64, 64) < ENOUGH_PROGRAMS
    if is_brief:  # More programs, since a second launch would cost more than parts could save.
        rows, depth = 32, 32
    rows = pykern.tuned(tiled_product_kernel, "TILE_ROWS", rows, key)
    columns = pykern.tuned(tiled_product_kernel, "TILE_COLUMNS", columns, key)
    depth = pykern.tuned(tiled_product_kernel, "TILE_DEPTH", depth, key)
    threads = 128 if is_brief or rows * columns >= 64 * 64 else 64
    threads = max(threads, rows * columns // 64)
    threads = pykern.tuned(tiled_product_kernel, "WORKGROUP_SIZE", threads, key)
    parts = 1 if is_brief else _parts(programs(rows, columns), k, rows * columns)
    parts = pykern.tuned(tiled_product_kernel, "PARTS", parts, key)
    return Tiled(rows, columns, depth, threads, _part_length(problem, parts, depth))


def _parts(programs: int, k: int, tile: int) -> int:
    """Enough to fill the device, and twice as many if they stay long and their tiles leave room."""
    once = min(ENOUGH_PROGRAMS // programs, k // _SHORTEST_PART)
    twice = min(2 * ENOUGH_PROGRAMS // programs, k // _GOOD_PART, _MOST_PARTS)
    return max(once, twice) if tile < _LONGEST_SIDE**2 else once


def _side(size: int) -> int:
    """The longest side of a tile that wastes little on the last one."""
    side = _LONGEST_SIDE
    while side > 16 and cdiv(size, side) * side > 1.15 * cdiv(size, side // 2) * (side // 2):
        side //= 2
    return side


def _direct(problem: Problem) -> Direct:
    inner = problem.inner
    n, k = typical(count(problem.outer)), typical(count(inner))
    key = _key(problem, n, k)
    is_along = inner and abs(typical(problem.larger.address.factor(inner[-1]))) == 1
    # Where lines of the cache give enough programs, a second launch for parts is spared.
    line = _LINE_BYTES // problem.larger.tensor.itemsize
    lines = n // line
    threads = _THREADS if lines >= ENOUGH_PROGRAMS else 2 * _THREADS  # Half as many do, if larger.
    is_filling = lines >= ENOUGH_PROGRAMS // 2 and threads <= pykern.limits().max_threads
    by_lines = is_filling and k >= _LONG_PART and not is_along
    threads = pykern.tuned(
        direct_product_kernel, "WORKGROUP_SIZE", threads if by_lines else _THREADS, key
    )
    elements = threads * 16
    if is_along:
        depth = min(max(next_power_of_2(k), 16), 512)
        elements = threads * 4 if depth >= 256 else elements
    elif by_lines:
        depth = max(elements // line, 1)
    else:
        depth = 4 if k <= 4 else 16 if k <= 16 else 32
    depth = pykern.tuned(direct_product_kernel, "TILE_DEPTH", depth, key)
    block = pykern.tuned(direct_product_kernel, "TILE_COLUMNS", max(elements // depth, 1), key)
    parts = 1 if by_lines else min(2 * ENOUGH_PROGRAMS // cdiv(n, block), k // (4 * depth))
    parts = pykern.tuned(direct_product_kernel, "PARTS", parts, key) if problem.b else parts
    return Direct(block, depth, threads, _part_length(problem, parts, depth))


def _unrolled(problem: Problem, terms: int, has_windows: bool) -> Unrolled:
    height, width = [1, 1, *(axis.size for axis in problem.outer)][-2:]
    n = typical(count(problem.outer))
    key = _key(problem, n, terms)
    spare = n // (_THREADS * ENOUGH_PROGRAMS)  # Results for each thread of a full device.
    run = alignment(typical(width) if has_windows else n, 4) if spare >= 2 else 1
    strip = min(spare // run, _MOST_RESULTS // run, 8) if has_windows else 1
    strip = pykern.tuned(unrolled_product_kernel, "TILE_ROWS", strip, key)
    lengths = range(2, min(strip, 16) + 1) if isinstance(height, int) else ()
    strip = max((length for length in lengths if height % length == 0), default=1)
    threads = pykern.tuned(unrolled_product_kernel, "WORKGROUP_SIZE", 128, key)
    block = pykern.tuned(unrolled_product_kernel, "TILE_COLUMNS", threads * run, key)
    return Unrolled(strip, block, threads)


def _part_length(problem: Problem, parts: int, depth: int) -> int | None:
    k = count(problem.inner)
    length = min(cdiv(typical(k), max(parts, 1) * depth) * depth, LONGEST_PART // depth * depth)
    return None if length >= typical(k) and k <= LONGEST_PART else length


def _key(problem: Problem, *sizes: int) -> tuple[str | int, ...]:
    gathers = sum(len(operand.bounds) for operand in problem.operands)
    return problem.a.tensor.dtype.name, gathers, *(size.bit_length() for size in sizes)
