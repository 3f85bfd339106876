"""Loops, grids and queues long enough to meet a driver's limits.

The interpreter would take too long over most of these, so NumPy gives their answers.
"""

import functools
import math

import numpy as np

import pykern
import pykern.language as tl
from pykern.selftest import inputs
from pykern.selftest.comparison import Array, Check, against_interpreter, differences

_PAST_16_BITS = 70_000
_SUBMISSIONS = 1500  # Metal loses the device at 4,096 command buffers, about three to a pass.


@pykern.jit
def _hash_by_for(out_ptr: tl.tensor, n: tl.tensor) -> None:
    digest = 0
    for i in range(n):
        digest = digest * 3 + i
    tl.store(out_ptr, digest)


@pykern.jit
def _hash_by_while(out_ptr: tl.tensor, n: tl.tensor) -> None:
    digest, i = 0, 0
    while True:
        digest, i = digest * 3 + i, i + 1
        if i >= n:
            tl.store(out_ptr, digest)
            return


def _long_loop(kernel: pykern.Kernel) -> list[str]:
    out = np.zeros(1, np.int32)
    try:
        kernel[(1,)](out, _PAST_16_BITS)
    except pykern.DeviceError as error:
        if "65,535" in str(error):
            return []  # The driver cut the loop short, and that was noticed.
        raise
    digest = functools.reduce(lambda total, i: (total * 3 + i) % 2**32, range(_PAST_16_BITS))
    return differences("the digest", out.view(np.uint32), np.array([digest], np.uint32))


@pykern.jit
def _kahan_sum(x_ptr: tl.tensor, out_ptr: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr) -> None:
    i = tl.arange(0, BLOCK)
    total, lost = tl.full((BLOCK,), 1e4, tl.float32), tl.zeros((BLOCK,), tl.float32)
    for row in range(n):
        term = tl.load(x_ptr + row * BLOCK + i) - lost
        new = total + term
        lost, total = (new - total) - term, new
    tl.store(out_ptr + i, total)


def _compensated_sums() -> dict[str, Array]:
    x, out = abs(inputs.uniform("x", "float32", 4e-4, 200, 16)), np.zeros(16, np.float32)
    _kahan_sum[(1,)](x, out, *x.shape)
    return {"the sums": out}


@pykern.jit(do_not_specialize=["rounds"])
def _least_remainder(out_ptr: tl.tensor, rounds: tl.tensor) -> None:
    program = tl.num_programs(1) * tl.program_id(0) + tl.program_id(1)
    row, column = tl.arange(0, 20)[:, None], tl.arange(0, 4)[None, :]
    start = row.to(tl.int64) + column + program.to(tl.int64)
    least, at = tl.full((20, 4), 99, tl.int64), tl.zeros((20, 4), tl.int32)
    for k in range(rounds):
        a, b = [(tl.cast(k * 2 + j, tl.int64) * 8 + start) % 7 for j in (0, 1)]
        is_first = (a < b) | (a == b)
        new, place = tl.where(is_first, a, b), tl.where(is_first, 2 * k, 2 * k + 1)
        stays = (least < new) | ((least == new) & (at < place))
        least, at = tl.where(stays, least, new), tl.where(stays, at, place)
    tl.store(out_ptr + program * 80 + row * 4 + column, at)


def _least_remainders() -> dict[str, Array]:
    out = np.zeros((4, 20, 4), np.int64)
    _least_remainder[2, 2](out, 3, num_warps=2)
    return {"the places": out}


@pykern.jit
def _number_programs(out_ptr: tl.tensor) -> None:
    number = tl.program_id(0) + tl.num_programs(0) * tl.program_id(1)
    tl.atomic_add(out_ptr + number, number + 1)


def _large_grid() -> list[str]:
    out = np.zeros(2 * _PAST_16_BITS, np.int32)
    _number_programs[_PAST_16_BITS, 2](out, num_warps=1)
    return differences("the programs' numbers", out, np.arange(1, out.size + 1, dtype=np.int32))


@pykern.jit
def _accumulate(x_ptr: tl.tensor, total_ptr: tl.tensor, BLOCK: tl.constexpr) -> None:
    i = tl.arange(0, BLOCK)
    tl.store(total_ptr + i, tl.load(total_ptr + i) * 3 + tl.load(x_ptr + i))


def _large_tile() -> dict[str, Array]:
    x, total = inputs.wild("x", "int32", 2**14), inputs.wild("total", "int32", 2**14)
    _accumulate[(1,)](x, total, x.size, num_warps=1)
    return {"the tile": total}


def _long_queue() -> list[str]:
    """An upload between two launches ends a pass."""
    rows = inputs.wild("rows", "int32", _SUBMISSIONS, 4)
    total = pykern.zeros((4,), np.int32)
    for row in rows:
        _accumulate[(1,)](pykern.asarray(row), total, 4)
    expected = functools.reduce(lambda total, row: total * 3 + row, rows)
    return differences("the total", total.numpy(), expected)


def _timer() -> list[str]:
    """Some Macs' timestamps are all 0."""
    x, total = pykern.zeros((4096,), np.int32), pykern.zeros((4096,), np.int32)
    time = pykern.testing.do_bench(lambda: _accumulate[(1,)](x, total, 4096), warmup=1, rep=5)
    return [] if isinstance(time, float) and 0 < time < math.inf else [f"a launch took {time} ms"]


CHECKS = [
    Check("a compensated sum in a loop", against_interpreter(_compensated_sums)),
    Check("64-bit remainders in a loop", against_interpreter(_least_remainders)),
    Check("a long `for` is right or reported", functools.partial(_long_loop, _hash_by_for)),
    Check("a long `while` is right or reported", functools.partial(_long_loop, _hash_by_while)),
    Check("a grid of more than 65,535 programs", _large_grid),
    Check("a tile too large for registers", against_interpreter(_large_tile)),
    Check("many passes in flight", _long_queue),
    Check("the timer", _timer),
]
