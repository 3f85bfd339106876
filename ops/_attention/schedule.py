"""Attention's launches: tiles, parts of the keys that fill the device, and pieces that fit it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import pykern
from pykern import cdiv, next_power_of_2

from .._product import Access, Axis, at, count
from .._product.addressing import Arguments, group_of, sizes_of
from .._product.pieces import cuts, longest, narrowed, too_wide
from .._product.tiling import ENOUGH_PROGRAMS
from .._sizes import binding_capacity, typical
from .kernels import Scoring, attention_kernel, join_parts_kernel
from .problem import Problem

SUM = np.dtype(np.float32)
_MOST_SCRATCH = 2**23
# Keys times head size, for one program. lavapipe cuts off longer loops.
_LONGEST_PART = 2**19


class Tiling(NamedTuple):
    """`part_length` is None if one program takes all keys."""

    rows: int
    keys: int
    values: int
    threads: int
    part_length: int | None


def scratch_capacity() -> int:
    """The most elements of a temporary. So memory does not grow with the square of a sequence."""
    return min(_MOST_SCRATCH, binding_capacity(SUM))


def attend(problem: Problem) -> None:
    if problem.y.tensor.numel() == 0:
        return
    if problem.s.size == 0:
        problem.y.tensor.zero_()
        return
    _solve(problem)


def _solve(problem: Problem) -> None:
    outer = group_of(problem.batch + problem.rows)
    stretches = [each.map(narrowed) for each in _by_keys(problem)]
    tiling = _choose(problem)
    length = tiling.part_length
    parts = [1 if length is None else cdiv(each.s.size, length) for each in stretches]
    is_split = length is not None or len(stretches) > 1
    excess = too_wide((access for each in stretches for access in each.accesses), outer)
    room = sum(parts) * count(outer) * max(problem.e.size, 2)
    if is_split and not excess and room > scratch_capacity() and count(outer) > 1:
        excess = longest(outer), cdiv(room, scratch_capacity())
    if excess:
        for cut in cuts(*excess):
            _solve(problem.replaced(cut))
    elif is_split:
        _in_parts(stretches, parts, tiling)
    else:
        _launch(stretches[0], tiling, Axis(1), None)


def _by_keys(problem: Problem) -> list[Problem]:
    """Stretches of the keys, of which one head's take at most half a binding."""
    pieces = 1
    for access in problem.accesses:
        reach = access.address.factor(problem.s) * problem.s.size
        if reach > (half := binding_capacity(access.tensor.dtype) // 2):
            pieces = max(pieces, cdiv(reach, half))
    return [problem] if pieces == 1 else [problem.replaced(cut) for cut in cuts(problem.s, pieces)]


def _choose(problem: Problem) -> Tiling:
    batch, rows, keys = map(typical, (count(problem.batch), count(problem.rows), problem.s.size))
    head_size, value_size = typical(problem.d.size), typical(problem.e.size)
    sizes = batch, rows, keys, head_size
    key = problem.q.tensor.dtype.name, *(size.bit_length() for size in sizes)
    values = int(min(max(cdiv(value_size, 16), 1) * 16, 128))
    height, width = _scores_tile(batch, rows, keys, head_size, problem.rules.right is not None)
    height = pykern.tuned(attention_kernel, "TILE_ROWS", height, key)
    width = pykern.tuned(attention_kernel, "TILE_COLUMNS", width, key)
    is_small = width == 16 or (width == 32 and height <= 8)
    threads = 64 if is_small else 128 if height * width < 4096 else 256
    threads = pykern.tuned(attention_kernel, "WORKGROUP_SIZE", threads, key)
    programs = batch * cdiv(rows, height) * cdiv(value_size, values)
    parts = min(ENOUGH_PROGRAMS // programs, keys // width) if keys > 2 * width else 1
    parts = max(pykern.tuned(attention_kernel, "PARTS", parts, key), 1)
    most = max(_LONGEST_PART // max(head_size, 64) // width, 1) * width
    length = min(cdiv(keys, parts * width) * width, most)
    is_whole = length >= keys and problem.s.size <= most
    return Tiling(height, width, values, threads, None if is_whole else length)


def _scores_tile(
    batch: int, rows: int, keys: int, head_size: int, is_causal: bool
) -> tuple[int, int]:
    """The rows and keys that a program takes at a time."""
    height = min(max(next_power_of_2(rows), 4), 64)
    while height > 16 and batch * cdiv(rows, height) < ENOUGH_PROGRAMS // 2:
        height //= 2
    if keys <= 16:
        return height, 16
    if height < 64:
        return height, 32 if _is_cramped() and height <= 8 and head_size <= 64 else 64
    if _pads_less(32, rows) and _pads_less(32, keys):
        return 32, 32
    if _is_cramped():
        return (32, 64) if is_causal or head_size > 96 else (64, 32)
    if head_size <= 32:
        return 64, 32
    if 64 < keys <= 96 and head_size < 128:  # One round takes them all.
        is_many = batch * (rows // 128) >= ENOUGH_PROGRAMS // 2
        return 128 if is_many else 64, 80 if keys <= 80 else 96
    return 64, 64


def _is_cramped() -> bool:
    return pykern.limits().max_workgroup_bytes < 32 << 10


def _pads_less(side: int, size: int) -> bool:
    """Than twice that side would, by a tenth."""
    return bool(cdiv(size, side) <= 1.8 * cdiv(size, 2 * side))


def scoring(problem: Problem, arguments: Arguments) -> Scoring:
    mask, lengths = (each and arguments.operand(each) for each in (problem.mask, problem.lengths))
    position = arguments.form(problem.position)
    return Scoring(problem.rules, mask, lengths, position, problem.first_key, problem.s.size)


def _launch(problem: Problem, tiling: Tiling, part: Axis, statistics: Any) -> None:
    batch, rows = group_of(problem.batch), group_of(problem.rows)
    s, d, e = problem.s, problem.d, problem.e
    of_d, of_e = (Arguments([part], batch, rows, [s], [last]) for last in (d, e))
    slices = cdiv(e.size, tiling.values)
    attention_kernel[cdiv(count(rows), tiling.rows) * slices, count(batch), part.size](
        of_e.operand(problem.y, [rows[0], e]),
        statistics and tuple(of_e.operand(each, rows[:1]) for each in statistics),
        of_d.operand(problem.q),
        of_d.operand(problem.k),
        of_e.operand(problem.v, [s]),
        scoring(problem, of_e),
        sizes_of(batch),
        sizes_of(rows),
        e.size,
        tiling.part_length,
        d.size,
        *tiling[:3],
        num_warps=cdiv(tiling.threads, 32),
    )


def _in_parts(stretches: Sequence[Problem], parts: Sequence[int], tiling: Tiling) -> None:
    whole = stretches[0]
    every, outer = Axis(sum(parts)), whole.batch + whole.rows
    shape = tuple(axis.size for axis in (every, *outer))
    sums = at(pykern.empty((*shape, whole.e.size), SUM), every, *outer, whole.e)
    statistics: list[Access] = [at(each, every, *outer) for each in pykern.empty((2, *shape), SUM)]
    first = 0
    for stretch, number in zip(stretches, parts, strict=True):
        cut = {every: (part := Axis(number)) + first}
        own = [each.replaced(cut) for each in statistics]
        _launch(stretch._replace(y=sums.replaced(cut)), tiling, part, own)
        first += number
    group = group_of([*outer, whole.e])
    arguments, block = Arguments(group, [every]), 64
    join_parts_kernel[(cdiv(count(group), block),)](
        arguments.operand(whole.y, group[:1]),
        arguments.operand(sums, [every]),
        tuple(arguments.operand(each, [every]) for each in statistics),
        sizes_of(group),
        every.size,
        block,
        4 if typical(every.size) <= 4 else 16,
    )
