"""The circular functions and their inverses."""

from __future__ import annotations

import math
from typing import Any

from pykern.language._arithmetic import maximum, minimum, where
from pykern.language._dtypes import int32, uint32
from pykern.language._elementary import abs, copysign, isfinite, isnan, rint, sqrt, trunc, umulhi
from pykern.language._floats import (
    MANTISSA_BITS,
    MANTISSA_MASK,
    NAN,
    bits,
    divide,
    exponent_of,
    from_bits,
    magnitude_bits,
    multiply_add,
    odd_series,
    of_float32,
    polynomial,
    reduced,
)
from pykern.language._function import KernelFunction
from pykern.language._reductions import map_elementwise
from pykern.language._rules import convert
from pykern.language._tensor import tensor

_QUARTER_TURN = math.pi / 2
# All but the last have 12 bits, so their products with a count below 4096 are exact.
_QUARTER_TURN_PARTS = (1.57080078125, -4.453584551811218e-6, -8.706138032721356e-10, 6.223372e-14)
_MODERATE_ANGLE_BITS = 0x45C80000  # 6400. NaN's bits are above it too.
# The binary digits of 2 / pi, after a word for those before the point.
_TWO_OVER_PI = (
    *(0x00000000, 0xA2F9836E, 0x4E441529, 0xFC2757D1),
    *(0xF534DDC0, 0xDB629599, 0x3C439041, 0xFE5163AB),
)

# Minimax fits, each within about one rounding error on the range named.
_SIN_EIGHTH_TURN = (-0.16666655, 0.008332183, -0.00019516832)
_COS_EIGHTH_TURN = (1.0, -0.5, 0.041666646, -0.0013887301, 2.4430663e-05)
_ASIN_HALF = (0.16666754, 0.07495253, 0.04547591, 0.024152815, 0.042210512)
_ATAN_ONE = (
    *(-0.33333167, 0.19994147, -0.14214285, 0.10679223),
    *(-0.07581154, 0.04356009, -0.016585084, 0.002975537),
)


def _reduced_moderate(angle: tensor) -> tuple[tensor, tensor]:
    quarters = rint(angle * (1 / _QUARTER_TURN))
    return convert(quarters, int32), reduced(angle, quarters, _QUARTER_TURN_PARTS)


def _digits_of_two_over_pi(first: tensor) -> list[tensor]:
    """Three words of the table, from bit number `first` on."""
    words = []
    for offset in range(4):
        word = convert(_TWO_OVER_PI[offset], uint32)
        for skipped in range(1, 5):
            word = where(first >= 32 * skipped, _TWO_OVER_PI[offset + skipped], word)
        words.append(word)
    shift = convert(first & 31, uint32)
    return [(words[at] << shift) | (words[at + 1] >> 1 >> (31 - shift)) for at in range(3)]


def _reduced_large(angle: tensor) -> tuple[tensor, tensor]:
    """Payne and Hanek's method: the digits of 2 / pi that give whole turns are skipped."""
    significand = convert((bits(angle) & MANTISSA_MASK) | (1 << MANTISSA_BITS), uint32)
    first, second, third = _digits_of_two_over_pi(exponent_of(angle) + 7)
    # Quarter turns in fixed point: 2 bits before the point, and 62 after it.
    carried = umulhi(significand, third)
    low = significand * second + carried
    high = significand * first + umulhi(significand, second) + convert(low < carried, uint32)
    quarters = (high + (1 << 29)) >> 30
    # Reading the low word as signed avoids a cancellation between the two.
    coarse = convert(high - (quarters << 30) + (low >> 31), int32)
    fraction = multiply_add(convert(low, int32), 2.0**-32, coarse)
    rest = where(isfinite(angle), fraction * (_QUARTER_TURN * 2.0**-30), NAN)
    return convert(quarters, int32), rest


@KernelFunction
def _reduced_scalar(angle: Any) -> Any:
    quarters, rest = _reduced_moderate(angle)
    if bits(angle) > _MODERATE_ANGLE_BITS:
        quarters, rest = _reduced_large(angle)
    return quarters, rest


def _quarter_turns(x: tensor) -> tuple[tensor, tensor]:
    """`abs(x)` as whole quarter turns, and a rest of at most an eighth of a turn."""
    quarters, rest = map_elementwise(_reduced_scalar, from_bits(magnitude_bits(x)))
    return quarters, rest


def _quarter_turns_of_pi_times(x: tensor) -> tuple[tensor, tensor]:
    """As `_quarter_turns`, for the angle `pi * x`."""
    within_turn = multiply_add(trunc(abs(x) * 0.5), -2.0, abs(x))
    quarters = rint(2.0 * within_turn)
    return convert(quarters, int32), multiply_add(quarters, -0.5, within_turn) * math.pi


def _flipped(x: tensor, sign: tensor) -> tensor:
    """`x`, negated where the top bit of `sign` is set."""
    return from_bits(bits(x) ^ (sign & int32.get_int_min_value()))


def _sine(quarters: tensor, rest: tensor) -> tensor:
    cosine = polynomial(rest * rest, _COS_EIGHTH_TURN)
    return _flipped(where(quarters & 1, cosine, odd_series(rest, _SIN_EIGHTH_TURN)), quarters << 30)


@of_float32
def sin(x: tensor) -> tensor:
    """The sine, accurate at any size of `x`."""
    return _flipped(_sine(*_quarter_turns(x)), bits(x))


@of_float32
def cos(x: tensor) -> tensor:
    """The cosine, accurate at any size of `x`."""
    quarters, rest = _quarter_turns(x)
    return _sine(quarters + 1, rest)


@of_float32
def tan(x: tensor) -> tensor:
    """The tangent, accurate at any size of `x`."""
    quarters, rest = _quarter_turns(x)
    return _flipped(_sine(quarters, rest) / _sine(quarters + 1, rest), bits(x))


@of_float32
def sinpi(x: tensor) -> tensor:
    """`sin(pi * x)`."""
    return _flipped(_sine(*_quarter_turns_of_pi_times(x)), bits(x))


@of_float32
def cospi(x: tensor) -> tensor:
    """`cos(pi * x)`."""
    quarters, rest = _quarter_turns_of_pi_times(x)
    return _sine(quarters + 1, rest)


def _arcsine_parts(x: tensor) -> tuple[tensor, tensor]:
    """Whether `abs(x)` is past a half; and if so acos(abs(x)) / 2, else asin(abs(x))."""
    far = abs(x) > 0.5
    return far, odd_series(where(far, sqrt(multiply_add(abs(x), -0.5, 0.5)), abs(x)), _ASIN_HALF)


@of_float32
def asin(x: tensor) -> tensor:
    """The inverse sine."""
    far, angle = _arcsine_parts(x)
    return copysign(where(far, multiply_add(angle, -2.0, _QUARTER_TURN), angle), x)


@of_float32
def acos(x: tensor) -> tensor:
    """The inverse cosine."""
    far, angle = _arcsine_parts(x)
    from_end = where(x < 0, multiply_add(angle, -2.0, math.pi), 2.0 * angle)
    return where(far, from_end, _QUARTER_TURN - copysign(angle, x))


@of_float32
def atan(x: tensor) -> tensor:
    """The inverse tangent."""
    steep = abs(x) > 1.0
    angle = odd_series(where(steep, 1.0 / abs(x), abs(x)), _ATAN_ONE)
    return copysign(where(steep, _QUARTER_TURN - angle, angle), x)


@of_float32
def atan2(y: tensor, x: tensor) -> tensor:
    """The angle of the point (x, y), between -pi and pi."""
    rise, run = magnitude_bits(y), magnitude_bits(x)
    small, large = from_bits(minimum(rise, run)), from_bits(maximum(rise, run))
    slope = where(small == 0, 0.0, where(rise == run, 1.0, divide(small, large)))
    angle = odd_series(slope, _ATAN_ONE)
    angle = where(rise > run, _QUARTER_TURN - angle, angle)
    angle = where(bits(x) < 0, math.pi - angle, angle)
    return where(isnan(x) | isnan(y), NAN, copysign(angle, y))
