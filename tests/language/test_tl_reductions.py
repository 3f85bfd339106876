"""Reductions, scans, matrix products and scalar maps."""

import numpy as np
import pytest
from tiles import any_bits, bfloat16, check, name_of, sample

import pykern
import pykern.language as tl

pytestmark = pytest.mark.usefixtures("executor")


@pykern.jit
def reductions(x, axis: tl.constexpr):
    return tl.sum(x, axis), x.max(axis), tl.argmin(x, axis), x - tl.min(x, axis, keep_dims=True)


@pytest.mark.parametrize(
    ("shape", "axis", "num_warps"),
    [
        ((1,), 0, 4),
        ((5,), 0, 4),
        ((128,), 0, 1),
        ((1000,), -1, 2),
        ((4096,), 0, 32),
        ((65536,), 0, 4),
        ((16, 64), 0, 4),
        ((16, 64), 1, 8),
        ((7, 33), 0, 4),
        ((7, 33), 1, 4),
        ((7, 33), None, 4),
        ((300, 3), 1, 4),
        ((130, 100), 0, 2),
        ((3, 5, 6), 1, 4),
        ((2, 3, 4, 5), 2, 1),
    ],
    ids=str,
)
def test_reductions_along_any_axis(shape, axis, num_warps):
    x = sample(shape, low=-99, high=-1)
    expected = [x.sum(axis), x.max(axis), np.int32(x.argmin(axis)), x - x.min(axis, keepdims=True)]
    check(reductions, [x], expected, axis, num_warps=num_warps)


@pykern.jit
def sum_and_max(x):
    return tl.sum(x), tl.max(x)


@pytest.mark.parametrize(
    ("dtype", "total", "largest"),
    [
        (np.bool_, np.uint32, np.int32),
        (np.int8, np.int32, np.int32),
        (np.uint16, np.uint32, np.int32),
        (np.uint32, np.uint32, np.uint32),
        (np.int64, np.int64, np.int64),
        (np.float16, np.float16, np.float32),
        (bfloat16, bfloat16, np.float32),
    ],
    ids=name_of,
)
def test_result_types_of_reductions(dtype, total, largest):
    is_integer = np.dtype(dtype).kind in "iu"
    x = any_bits(700, dtype) if is_integer else sample(700, dtype, 0, 30)
    exact = x.sum(dtype=total if is_integer else np.float64)
    check(sum_and_max, [x], [exact.astype(total), x.max().astype(largest)])


@pykern.jit
def extremes(x):
    largest, where = tl.max(x, 1, return_indices=True)
    return tl.max(x, 1), tl.min(x, 1), largest, where, tl.sum(x, 1)


def test_extremes_drop_nan_and_take_the_first_of_equals():
    inf, nan = np.inf, np.nan
    x = np.float32([[nan, 2, 7, 7, nan], [-inf] * 5, [1, inf, 0, inf, -3], [nan] * 5])
    largest, least = np.float32([7, -inf, inf, nan]), np.float32([2, -inf, -3, nan])
    check(extremes, [x], [largest, least, largest, np.int32([2, 0, 1, 0]), x.sum(1)])


@pykern.jit
def weighted(count_a, total_a, count_b, total_b):
    return count_a + count_b, total_a + total_b


@pykern.jit
def larger_magnitude(a, b):
    if a * a > b * b:
        return a
    return b


@pykern.jit
def custom_reductions(x):
    count, total = tl.reduce((tl.where(x > 0, 1, 0), x.to(tl.float32)), 1, weighted)
    return count, total, x.reduce(0, larger_magnitude), tl.xor_sum(x, 1), tl.reduce_or(x > 115, 1)


def test_reductions_with_a_combine_function():
    x = (np.random.default_rng(0).permutation(120) * np.resize([1, -1], 120)).reshape(6, 20)
    x = x.astype(np.int32)
    expected = [np.int32((x > 0).sum(1)), np.float32(x.sum(1)), x[abs(x).argmax(0), np.arange(20)]]
    check(custom_reductions, [x], [*expected, np.bitwise_xor.reduce(x, 1), (x > 115).any(1)])


@pykern.jit
def normalise_both_ways(x):
    rows = x - tl.max(x, 1)[:, None]
    columns = rows - tl.sum(rows, 0)[None, :]
    return columns, tl.sum(x, 0) * tl.max(x, 1), tl.sum(tl.max(columns, 1))


@pytest.mark.parametrize("size", [12, 32])
def test_reduced_values_meet_along_other_axes(size):
    x = sample((size, size))
    rows = x - x.max(1)[:, None]
    columns = rows - rows.sum(0)
    check(normalise_both_ways, [x], [columns, x.sum(0) * x.max(1), columns.max(1).sum()])


@pykern.jit
def running_sums(x, axis: tl.constexpr):
    return tl.cumsum(x, axis), x.cumsum(axis, reverse=True)


@pytest.mark.parametrize(
    ("shape", "axis", "dtype"),
    [
        ((1,), 0, np.int32),
        ((77,), 0, np.int64),
        ((1024,), 0, np.float32),
        ((10000,), 0, np.int32),
        ((9, 40), 0, np.float32),
        ((9, 40), 1, np.float16),
        ((3, 8, 4), 1, np.uint32),
    ],
    ids=str,
)
def test_running_sums(shape, axis, dtype):
    x = sample(shape, dtype, 0, 9)
    backward = np.flip(np.flip(x, axis).cumsum(axis, dtype), axis)
    check(running_sums, [x], [x.cumsum(axis, dtype), backward], axis)


@pykern.jit
def compose(scale_a, shift_a, scale_b, shift_b):
    return scale_a * scale_b, shift_a * scale_b + shift_b


@pykern.jit
def recurrences(scale, shift):
    forward = tl.associative_scan((scale, shift), 0, compose)[1]
    backward = tl.associative_scan((scale, shift), 0, compose, reverse=True)[1]
    return forward, backward, tl.cumprod(scale)


def test_a_scan_keeps_the_order_of_its_operands():
    scale, shift = any_bits(300, np.int32) | 1, any_bits(300, np.int32, seed=1)

    def recur(scale, shift):
        states = shift.copy()
        for k in range(1, 300):
            states[k : k + 1] += states[k - 1 : k] * scale[k]
        return states

    expected = [recur(scale, shift), recur(scale[::-1], shift[::-1])[::-1]]
    check(recurrences, [scale, shift], [*expected, scale.cumprod(dtype=np.int32)])


@pykern.jit
def product(a, b, start):
    return tl.dot(a, b, start)


@pytest.mark.parametrize(
    ("batch", "m", "k", "n", "dtype", "num_warps"),
    [
        ((), 16, 16, 16, np.float32, 4),
        ((), 64, 32, 64, np.float16, 4),
        ((), 128, 64, 128, bfloat16, 8),
        ((), 5, 7, 3, np.float32, 4),
        ((), 1, 40, 33, np.float32, 1),
        ((), 32, 32, 16, np.int8, 2),
        ((3,), 8, 12, 20, np.float32, 4),
        ((2, 1, 3), 4, 8, 5, bfloat16, 4),
    ],
    ids=str,
)
def test_matrix_products(batch, m, k, n, dtype, num_warps):
    wide = np.int32 if dtype is np.int8 else np.float32
    a, b = sample((*batch, m, k), dtype), sample((*batch, k, n), dtype, seed=1)
    start = sample((*batch, m, n), wide, seed=2)
    check(product, [a, b, start], a.astype(wide) @ b.astype(wide) + start, num_warps=num_warps)


@pykern.jit
def attention_shaped(q, k, v):
    scores = tl.dot(q, k.T)
    scores -= tl.max(scores, 1)[:, None]
    return tl.dot(scores, v), tl.sum(scores, 1), tl.dot(tl.trans(scores), q)


def test_products_feed_reductions_and_products():
    q, k, v = sample((32, 16)), sample((24, 16), seed=1), sample((24, 8), seed=2)
    scores = q @ k.T - (q @ k.T).max(1)[:, None]
    check(attention_shaped, [q, k, v], [scores @ v, scores.sum(1), scores.T @ q])


@pykern.jit
def euclid(a, b):
    steps = 0
    while b != 0:
        a, b = b, a % b
        steps += 1
    return a, steps > 1


@pykern.jit
def swapped(a, b):
    return b, a


@pykern.jit
def scalar_maps(a, b):
    return (*tl.map_elementwise(euclid, a, b), tl.map_elementwise(swapped, a, pack=2))


def test_each_element_takes_its_own_path_through_a_scalar_function():
    a, b = sample((6, 30), np.int32, 1, 200), sample(30, np.int32, 1, 60, seed=1)
    check(scalar_maps, [a, b], [np.gcd(a, b), a % b != 0, a.reshape(-1, 2)[:, ::-1].reshape(6, 30)])
