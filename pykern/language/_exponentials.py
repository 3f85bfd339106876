"""Exponentials, logarithms, powers and the hyperbolic functions."""

from __future__ import annotations

import math
from typing import Any

from pykern.language import _doubles
from pykern.language._arithmetic import broadcast, clamp, where
from pykern.language._dtypes import float32, int32
from pykern.language._elementary import abs, copysign, isfinite, isinf, isnan, rint, sqrt, trunc
from pykern.language._floats import (
    INF,
    MANTISSA_BITS,
    NAN,
    bits,
    float_dtype,
    from_bits,
    is_special,
    leading_half,
    magnitude_bits,
    multiply_add,
    odd_series,
    of_float32,
    of_floats,
    or_float64,
    polynomial,
    reduced,
    scaled,
)
from pykern.language._function import KernelFunction
from pykern.language._reductions import map_elementwise
from pykern.language._rules import Operand, apply, common_dtype, convert, widened
from pykern.language._tensor import tensor

LN2 = math.log(2)
_LN2_HIGH = 0.693359375
_LOG10_2_HIGH = 0.301025390625
_TWO_OVER_LN2_HIGH = 2.884765625
_SQRT_HALF_BITS = 0x3F3504F3
# A power of two beyond this is 0 or infinity.
_LARGEST_POWER = 200.0
_LARGEST_MULTIPLIED_POWER = 8

# Minimax fits, each within about one rounding error on the range named.
_LOG1P_QUARTER = (1.0, -0.5000034, 0.3333427, -0.24954796, 0.19927883, -0.18110958, 0.1593165)
_EXPM1_HALF = (1.0, 0.50000006, 0.16666129, 0.04166495, 0.008402687, 0.0014010221)
_ATANH_SIXTH = (0.33333388, 0.1998879, 0.14935471)
_TANH_FIVE_EIGHTHS = (-0.33333284, 0.13331486, -0.053743172, 0.020649709, -0.005716203)
_SINH_ONE = (0.16666718, 0.008330223, 0.00020376634)


@or_float64(_doubles.exp)
def exp(x: tensor) -> tensor:
    """e to the power `x`. As in Triton, the relative error grows with `x`, to 1e-5."""
    return apply("exp", x)


@or_float64(_doubles.exp2)
def exp2(x: tensor) -> tensor:
    """2 to the power `x`."""
    return apply("exp2", x)


def exp_of_sum(high: tensor, low: Operand = 0.0, shift: int = 0) -> tensor:
    """`exp(high + low) * 2**shift` for a small `low`, accurate at any size of `high`."""
    held = clamp(high, -_LARGEST_POWER * LN2, _LARGEST_POWER * LN2)
    power = rint(held * (1 / LN2))
    rest = reduced(held, power, (_LN2_HIGH, LN2 - _LN2_HIGH))
    return where(isnan(high), high, scaled(exp(rest + low), power + shift))


@or_float64(_doubles.exp)
def accurate_exp(x: tensor) -> tensor:
    """e to the power `x`, accurate at large arguments too."""
    return exp_of_sum(x)


@of_float32
def exp10(x: tensor) -> tensor:
    """10 to the power `x`."""
    held = clamp(x, -60.0, 60.0)
    power = rint(held * math.log2(10))
    rest = reduced(held, power, (_LOG10_2_HIGH, math.log10(2) - _LOG10_2_HIGH))
    return where(isnan(x), x, scaled(exp2(rest * math.log2(10)), power))


@of_float32
def expm1(x: tensor) -> tensor:
    """`exp(x) - 1`, accurate near zero."""
    return where(abs(x) < 0.5, x * polynomial(x, _EXPM1_HALF), exp_of_sum(x) - 1.0)


def _near_one(excess: tensor, scale: float, elsewhere: tensor) -> tensor:
    """WGSL's logarithms have only an absolute error bound near 1, so a series takes over."""
    series = excess * polynomial(excess, [scale * each for each in _LOG1P_QUARTER])
    return where(abs(excess) < 0.25, series, elsewhere)


@or_float64(_doubles.log)
def log(x: tensor) -> tensor:
    """The natural logarithm."""
    return _near_one(x - 1.0, 1.0, apply("log", x))


@or_float64(_doubles.log2)
def log2(x: tensor) -> tensor:
    """The logarithm to base 2."""
    return _near_one(x - 1.0, 1 / LN2, apply("log2", x))


@of_floats
def log10(x: tensor) -> tensor:
    """The logarithm to base 10."""
    return log2(x) * math.log10(2)


@of_float32
def log1p(x: tensor) -> tensor:
    """`log(1 + x)`, accurate near zero."""
    return _near_one(x, 1.0, apply("log", x + 1.0))


def _log2_in_two_parts(x: tensor) -> tuple[tensor, tensor]:
    """log2 of a positive normal number, to some 30 bits. The first part has 12."""
    exponent = (bits(x) - _SQRT_HALF_BITS) >> MANTISSA_BITS
    excess = from_bits(bits(x) - (exponent << MANTISSA_BITS)) - 1.0
    # log(1 + f) = 2 atanh(s), where s = f / (2 + f).
    inverse = 1.0 / (2.0 + excess)
    s = excess * inverse
    s_high, excess_high = leading_half(s), leading_half(excess)
    residual = multiply_add(-s_high, excess_high, multiply_add(-2.0, s_high, excess))
    s_low = multiply_add(-s_high, excess - excess_high, residual) * inverse
    tail = multiply_add(s * s * s, polynomial(s * s, _ATANH_SIXTH), s_low)
    small = multiply_add(s_high, 2 / LN2 - _TWO_OVER_LN2_HIGH, tail * (2 / LN2))
    whole = convert(exponent, float32)
    high = leading_half(multiply_add(s_high, _TWO_OVER_LN2_HIGH, whole) + small)
    return high, multiply_add(s_high, _TWO_OVER_LN2_HIGH, whole - high) + small


def _magnitude_power(x: tensor, y: tensor) -> tensor:
    """`abs(x) ** y`, where neither is NaN, `abs(x)` is not 1 and `y` is not 0."""
    high, low = _log2_in_two_parts(abs(x))
    y_high = leading_half(y)
    estimate = y * (high + low)
    power = rint(estimate)
    rest = multiply_add(y_high, high, -power) + multiply_add(y - y_high, high, y * low)
    extreme = is_special(x) | isinf(y) | (abs(estimate) > _LARGEST_POWER)
    limit = where((abs(x) > 1.0) == (bits(y) > 0), INF, 0.0)
    return where(extreme, limit, scaled(exp2(rest), power))


@KernelFunction
def _integer_power(base: Any, exponent: Any) -> Any:
    result = convert(1, base.dtype)
    if exponent < 0:
        # The reciprocal truncates to 0, except those of 1 and -1.
        result = where(abs(base) == 1, result, 0)
        exponent = exponent & 1
    while exponent > 0:
        result = where(exponent & 1, result * base, result)
        base = base * base
        exponent = exponent >> 1
    return result


def pow(x: Operand, y: Operand) -> tensor:
    """`x` to the power `y`, with C's rules for special values. Two integers give an integer."""
    element = common_dtype(x, y)
    if element.is_int():
        operands = [convert(convert(each, element), widened(element)) for each in (x, y)]
        return convert(map_elementwise(_integer_power, *broadcast(*operands)), element)
    if not isinstance(y, tensor) and y in range(_LARGEST_MULTIPLIED_POWER + 1):
        element = float_dtype(x)
        return convert(convert(x, widened(element)) ** int(y), element)

    @of_float32
    def pow(x: tensor, y: tensor) -> tensor:
        whole = trunc(y) == y
        odd = whole & (abs(y) < 2.0**24) & ((convert(y, int32) & 1) == 1)
        magnitude = where((abs(x) == 1.0) | (y == 1.0), abs(x), _magnitude_power(x, y))
        result = where(odd, copysign(magnitude, x), magnitude)
        undefined = isnan(x) | isnan(y) | ((x < 0) & isfinite(x) & ~whole)
        return where((magnitude_bits(y) == 0) | (x == 1.0), 1.0, where(undefined, NAN, result))

    return pow(x, y)


@of_floats
def sigmoid(x: tensor) -> tensor:
    """`1 / (1 + exp(-x))`."""
    return 1.0 / (1.0 + exp(-x))


@of_float32
def tanh(x: tensor) -> tensor:
    """The hyperbolic tangent."""
    far = copysign(1.0 - 2.0 / (exp2(abs(x) * (2 / LN2)) + 1.0), x)
    return where(abs(x) > 0.625, far, odd_series(x, _TANH_FIVE_EIGHTHS))


@of_float32
def sinh(x: tensor) -> tensor:
    """The hyperbolic sine."""
    half = exp_of_sum(abs(x), shift=-1)
    return where(abs(x) > 1.0, copysign(half - 0.25 / half, x), odd_series(x, _SINH_ONE))


@of_float32
def cosh(x: tensor) -> tensor:
    """The hyperbolic cosine."""
    half = exp_of_sum(abs(x), shift=-1)
    return half + 0.25 / half


@of_float32
def asinh(x: tensor) -> tensor:
    """The inverse hyperbolic sine."""
    near = log1p(abs(x) + x * x / (1.0 + sqrt(multiply_add(x, x, 1.0))))
    return copysign(where(abs(x) > 2.0**12, apply("log", abs(x)) + LN2, near), x)


@of_float32
def acosh(x: tensor) -> tensor:
    """The inverse hyperbolic cosine."""
    excess = x - 1.0
    near = log1p(excess + sqrt(excess * (x + 1.0)))
    return where(x < 1.0, NAN, where(x > 2.0**12, apply("log", x) + LN2, near))


@of_float32
def atanh(x: tensor) -> tensor:
    """The inverse hyperbolic tangent."""
    magnitude = 0.5 * log1p(2.0 * abs(x) / (1.0 - abs(x)))
    return where(abs(x) > 1.0, NAN, copysign(magnitude, x))
