"""Arithmetic, comparisons and choices, at the edges of each type."""

import numpy as np
import pytest
from tiles import INTEGERS, any_bits, assert_same, check, name_of, sample

import pykern
import pykern.language as tl

pytestmark = pytest.mark.usefixtures("executor")


def truncating(a, b):
    """C's quotient and remainder, wrapped into the type, and 0 for a divisor of 0."""
    a, b = np.broadcast_arrays(a, np.asarray(b, a.dtype))
    pairs = list(zip(a.tolist(), b.tolist(), strict=True))
    quotients = [abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1) if y else 0 for x, y in pairs]
    remainders = [x - q * y if y else 0 for (x, y), q in zip(pairs, quotients, strict=True)]
    return [
        np.array([value % 2**64 for value in each], np.uint64).astype(a.dtype)
        for each in (quotients, remainders)
    ]


@pykern.jit
def integer_operators(a, b, count):
    arithmetic = (a + b, a - b, a * b, -a, a // b, a % b, tl.minimum(a, b), tl.maximum(a, b))
    bitwise = (a & b, a | b, a ^ b, ~a, a << count, a >> count)
    return (*arithmetic, *bitwise, a < b, a <= b, a > b, a >= b, a == b, a != b)


@pytest.mark.parametrize("dtype", INTEGERS, ids=name_of)
def test_integer_operators(dtype):
    a, b = any_bits(48, dtype), any_bits(48, dtype, seed=1)
    b[8:24] = sample(16).astype(np.int64).astype(dtype)
    a[16:28] = sample(12, seed=2).astype(np.int64).astype(dtype)
    b[-2:] = a[-2:]
    count = sample(48, dtype, 0, np.iinfo(dtype).bits)
    expected = [a + b, a - b, a * b, -a, *truncating(a, b), np.minimum(a, b), np.maximum(a, b)]
    expected += [a & b, a | b, a ^ b, ~a, a << count, a >> count]
    expected += [a < b, a <= b, a > b, a >= b, a == b, a != b]
    check(integer_operators, [a, b, count], expected)


@pykern.jit
def by_constants(a, divisors: tl.constexpr):
    return tuple([result for d in divisors for result in (a // d, a % d)])


@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.int64], ids=name_of)
def test_division_by_constants_truncates(dtype):
    a = any_bits(64, dtype)
    a[32:] = np.arange(-16, 16).astype(dtype)
    divisors = (0, 1, 2, 3, 8, 1000) + (() if dtype is np.uint32 else (-1, -4, -7))
    check(by_constants, [a], [each for d in divisors for each in truncating(a, d)], divisors)


@pykern.jit
def by_argument(x, out, n, N: tl.constexpr):
    i = tl.arange(0, N)
    a = tl.load(x + i)
    for row, value in enumerate((a // n, a % n, (i - 20) // n, (i - 20) % n, (4 * i + 3) // n)):
        tl.store(out + row * N + i, value)


@pytest.mark.parametrize("divisors", [(3, 7, 641, 2**31 - 1), (4, 12), (16, 2**30), (1, 0, -5)])
def test_division_by_an_argument_truncates(divisors):
    x, i = any_bits(64, np.int32), np.arange(64, dtype=np.int32)
    for n in divisors:
        out = np.zeros((5, 64), np.int32)
        by_argument[(1,)](x, out, n, 64)
        expected = [*truncating(x, n), *truncating(i - 20, n), truncating(4 * i + 3, n)[0]]
        assert_same(out, expected, f"n = {n}")


@pykern.jit
def wrapping_indices():
    i = tl.arange(0, 16)
    big = i * 0x20000000
    wide = i.to(tl.int64) * 0x20000000
    return (
        big,
        big // 4,
        big < 0,
        big >> 3,
        big.to(tl.int64),
        wide,
        wide.to(tl.int32) < 0,
        wide // 3,
    )


def test_index_arithmetic_wraps_like_any_other():
    wide = np.arange(16) * 0x20000000
    big = wide.astype(np.int32)
    expected = [big, big // 4, big < 0, big >> 3, big.astype(np.int64), wide, big < 0, wide // 3]
    check(wrapping_indices, [], expected)


@pykern.jit
def constants_divide_as_in_python(x):
    named = -7
    return x + -7 // 2, x + -7 % 2, x + named // 2, x + named % 2


def test_constexprs_floor_and_named_numbers_truncate():
    check(constants_divide_as_in_python, [np.int32(0)], list(np.int32([-4, 1, -3, -1])))


@pykern.jit
def float_operators(a, b):
    strict = tl.PropagateNan.ALL
    extremes = (tl.maximum(a, b), tl.minimum(a, b), tl.maximum(a, b, propagate_nan=strict))
    return (a + b, a - b, -a, *extremes, a < b, a <= b, a > b, a >= b, a == b, a != b, a != a)


@pytest.mark.parametrize("dtype", [np.float32, np.float16], ids=name_of)
def test_float_operators_on_nan_and_infinity(dtype):
    values = np.array([np.nan, np.inf, -np.inf, 0.0, -0.0, 1.5, -2.0], dtype)
    a, b = np.repeat(values, 7), np.tile(values, 7)
    with np.errstate(invalid="ignore"):
        expected = [a + b, a - b, -a, np.fmax(a, b), np.fmin(a, b), np.maximum(a, b)]
    expected += [a < b, a <= b, a > b, a >= b, a == b, a != b, a != a]
    check(float_operators, [a, b], expected)


@pykern.jit
def float_remainder(a, b):
    return a % b


def test_float_remainder_is_exact():
    a, b = np.float32([1e10, 5, -7.5, 7.5, 1]), np.float32([3.7, np.inf, 2, -2, 0])
    with np.errstate(invalid="ignore"):
        check(float_remainder, [a, b], np.fmod(a, b))


@pykern.jit
def on_bools(p, q):
    return p & q, p | q, p ^ q, ~p, p and q, p or q, not p, p == q, tl.where(p, q, True), p * 3


def test_bool_operators():
    p, q = np.array([False, False, True, True]), np.array([False, True, False, True])
    expected = [p & q, p | q, p ^ q, ~p, p & q, p | q, ~p, p == q, q | ~p, p * np.int32(3)]
    check(on_bools, [p, q], expected)


@pykern.jit
def powers_and_bounds(x, n):
    return x**2, x**0, n**3, tl.clamp(x, -2.0, 3.0), tl.cdiv(n, 4), min(n, 5, x), max(n, 2), abs(x)


def test_powers_and_bounds():
    x, n = sample(10), sample(10, np.int32, 0, 20)
    least = np.minimum(np.minimum(n, 5), x).astype(np.float32)
    expected = [x**2, x**0, n**3, x.clip(-2, 3), (n + 3) // 4, least, np.maximum(n, 2), abs(x)]
    check(powers_and_bounds, [x, n], expected)


@pykern.jit
def broadcasting(a, b, c, s):
    return a * b + c, tl.where(a > 0, b, s), a[:, :, :, None] - c


def test_tiles_broadcast_up_to_rank_four():
    a, b, c, s = sample((3, 1, 5)), sample((4, 1), seed=1), sample(5, seed=2), np.float32(2.5)
    check(broadcasting, [a, b, c, s], [a * b + c, np.where(a > 0, b, s), a[..., None] - c])
