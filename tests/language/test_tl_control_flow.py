"""Branches, loops, early exits and grids."""

import numpy as np
import pytest
from tiles import assert_same, check, sample

import pykern
import pykern.language as tl

pytestmark = pytest.mark.usefixtures("executor")


@pykern.jit
def branches(x, out):
    program, i = tl.program_id(0), tl.arange(0, 200)
    tile, extra = tl.load(x + i), 0
    if program == 0:
        tile = tile * 2
    elif program < 3:
        extra = program * 10
        if program == 2:
            tile -= tl.max(tile)
    else:
        return
    bonus = 0.5 if program == 1 else tl.sum(tile)
    tl.store(out + program * 200 + i, tile + extra + bonus)


def test_branches_merge_tiles_and_scalars():
    x, out = sample(200), np.zeros((4, 200), np.float32)
    branches[(4,)](x, out)
    shifted = x - x.max()
    assert_same(out, [x * 2 + x.sum() * 2, x + 10.5, shifted + 20 + shifted.sum(), x * 0])


@pykern.jit(do_not_specialize=["start", "end", "step"])
def walk(out, start, end, step):
    count, last = 0, start * 0 - 1
    for k in range(start, end, step):
        count += 1
        last = k
    tl.store(out, count)
    tl.store(out + 1, last)


@pytest.mark.parametrize(
    "bounds",
    [
        [(0, 10, 3), (5, 5, 1), (7, 2, 1), (10, -3, -4), (2, 9, -1), (2**31 - 6, 2**31 - 1, 4)],
        [(2**40, 2**40 + 10, 3), (2**32 + 2, 2**32, -1)],
    ],
    ids=["int32", "int64"],
)
def test_ranges_are_pythons(bounds):
    for each in bounds:
        out, values = np.zeros(2, np.int64), range(*each)
        walk[(1,)](out, *each)
        assert out.tolist() == [len(values), values[-1] if values else -1], each


@pykern.jit
def count_down(start):
    digits = 0
    for k in range(start, 0, -1):
        digits = digits * 10 + k.to(tl.int32)
    return digits


def test_a_range_counts_down_from_an_unsigned_start():
    check(count_down, [np.uint32(4)], np.int32(4321))


@pykern.jit
def row_sums(x, out, columns, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    x += tl.program_id(0) * columns
    pointers = x + i
    total = tl.zeros([BLOCK], tl.float32)
    for start in tl.range(0, columns, BLOCK, num_stages=3):
        total += tl.load(pointers, mask=start + i < columns)
        pointers += BLOCK
    tl.store(out + tl.program_id(0), tl.sum(total))


@pytest.mark.parametrize(("columns", "block"), [(1024, 512), (1001, 512), (48, 7)])
def test_a_loop_carries_pointers(columns, block):
    x, out = sample((3, columns), np.float16), np.zeros(3, np.float32)
    row_sums[(3,)](x, out, columns, block)
    assert_same(out, x.sum(1, np.float32))


@pykern.jit
def drifting(x, out, rounds):
    i, offset = tl.arange(0, 512), 0
    total = tl.zeros([512], tl.float32)
    for _ in range(rounds):
        total += tl.load(x + offset + i)
        offset = offset * 2 + 3
    tl.store(out + i, total)


def test_an_offset_that_starts_aligned_need_not_stay_so():
    x, out = sample(540), np.zeros(512, np.float32)
    drifting[(1,)](x, out, 4)
    assert_same(out, sum(x[offset : offset + 512] for offset in (0, 3, 9, 21)))


@pykern.jit
def fibonacci(x, rounds):
    a, b = x, x + 1
    for _ in range(rounds):
        a, b = b, a + b
    p, q = 1, 2
    for _ in range(rounds):
        p, q = q, p
    return a, p


def test_carried_values_change_all_at_once():
    x = sample(40, np.int32)
    check(fibonacci, [x, np.int32(5)], [3 * x + 5 * (x + 1), np.int32(2)])


def jumps_in_python(n):
    total = 0
    for a in range(n):
        if a % 3 == 1:
            continue
        b = 0
        while True:
            b += 1
            if b > a:
                break
            if b == 2:
                continue
            if a * b == 40:
                return -total
            total += a * b
        if total > 100 and n % 2 == 0:
            break
    return total


jumps = pykern.jit(jumps_in_python)


@pykern.jit
def jumps_of_each_program(out):
    tl.store(out + tl.program_id(0), jumps(tl.program_id(0)) + 1000)


def test_break_continue_and_return_in_a_helper():
    out = np.zeros(12, np.int32)
    jumps_of_each_program[(12,)](out)
    assert out.tolist() == [jumps_in_python(n) + 1000 for n in range(12)]


@pykern.jit
def unrolled_jumps(x, limit):
    skipped = x
    for k in tl.static_range(6):
        if k == 1:
            continue
        if k == 4:
            break
        skipped += k
    stopped = x
    for k in tl.static_range(1, 6):
        if k > limit:
            break
        if k == limit - 1:
            continue
        stopped += k
    return skipped, stopped


def test_jumps_out_of_unrolled_loops():
    x = sample(9, np.int32)
    check(unrolled_jumps, [x, np.int32(3)], [x + 5, x + 4])


@pykern.jit
def halve_until_small(x):
    rounds = 0
    while tl.max(x) > 3:
        x = x // 2
        rounds += 1
        if tl.sum(x) == 0:
            break
    return x, rounds


def test_a_reduction_steers_a_loop():
    x = sample(500, np.int32, 0, 100)
    check(halve_until_small, [x], [x // 32, np.int32(5)])


@pykern.jit
def search(x, out, n, wanted):
    i = tl.arange(0, 64)
    for start in range(0, n, 64):
        hits = tl.load(x + start + i, mask=start + i < n, other=-1) == wanted + tl.program_id(0)
        if tl.max(hits):
            tl.store(out + tl.program_id(0), start + tl.argmax(hits, 0))
            return
    tl.store(out + tl.program_id(0), -1)


def test_return_from_inside_a_loop():
    x, out = np.arange(300, dtype=np.int32)[::-1].copy(), np.zeros(4, np.int32)
    search[(4,)](x, out, 300, 297)
    assert out.tolist() == [2, 1, 0, -1]
    search[(4,)](x, out, 300, 3)
    assert out.tolist() == [296, 295, 294, 293]


@pykern.jit
def matmul(a, b, c, M, N, K, B: tl.constexpr):
    m, n = tl.program_id(0) * B + tl.arange(0, B), tl.program_id(1) * B + tl.arange(0, B)
    k = tl.arange(0, 16)
    total = tl.zeros((B, B), dtype=tl.float32)
    for start in range(tl.cdiv(K, 16)):
        inside = k < K - start * 16
        left = tl.load(a + m[:, None] * K + k, mask=(m[:, None] < M) & inside, other=0.0)
        right = tl.load(b + k[:, None] * N + n, mask=inside[:, None] & (n < N), other=0.0)
        total += tl.dot(left, right)
        a += 16
        b += 16 * N
    tl.store(c + m[:, None] * N + n, total, mask=(m[:, None] < M) & (n < N))


@pytest.mark.parametrize(("m", "n", "k"), [(64, 64, 48), (45, 51, 37)])
def test_a_loop_accumulates_products(m, n, k):
    a, b, c = sample((m, k)), sample((k, n), seed=1), np.zeros((m, n), np.float32)
    matmul[(2, 2)](a, b, c, m, n, k, B=32)
    assert_same(c, a @ b)


@pykern.jit
def identify(out):
    x, y, z = tl.program_id(0), tl.program_id(axis=1), tl.program_id(2)
    place = (z * tl.num_programs(1) + y) * tl.num_programs(0) + x
    tl.atomic_add(out + place, place + tl.num_programs(2))


@pytest.mark.parametrize("grid", [(1,), (5, 3), (2, 3, 4), (0, 3)], ids=str)
def test_each_program_runs_once(grid):
    count, out = np.prod(grid), np.zeros(30, np.int32)
    identify[grid](out, num_warps=1)
    assert_same(out[:count], np.arange(count) + (*grid, 1, 1)[2])
    assert not out[count:].any()


@pykern.jit
def identify_a_few(out, AXIS: tl.constexpr):
    program = tl.program_id(AXIS)
    if program >= 65534:
        tl.atomic_add(out + program - 65534, tl.num_programs(AXIS))


def test_a_grid_axis_longer_than_a_dispatch_allows(executor):
    for axis in (0, 2) if executor == "device" else (1,):
        out = np.zeros(8, np.int32)
        grid = tuple(65539 if each == axis else 1 for each in range(3))
        identify_a_few[grid](out, axis, num_warps=1)
        assert out.tolist() == [65539] * 5 + [0] * 3
