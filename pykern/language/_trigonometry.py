"""The circular functions and their inverses."""

from __future__ import annotations

import math
from typing import Any

from pykern.language._arithmetic import maximum, minimum, where
from pykern.language._dtypes import SIGNED, UNSIGNED, dtype, float32, float64, int32
from pykern.language._elementary import abs, copysign, isfinite, isnan, rint, sqrt, trunc, umulhi
from pykern.language._floats import (
    NAN,
    bits,
    divide,
    exponent_of,
    from_bits,
    magnitude_bits,
    multiply_add,
    odd_series,
    of_float32,
    of_floats,
    polynomial,
    reduced,
)
from pykern.language._function import KernelFunction
from pykern.language._reductions import map_elementwise
from pykern.language._rules import convert
from pykern.language._tensor import tensor

_QUARTER_TURN = math.pi / 2
# By type. All parts but the last are short, so their products with a moderate count are exact.
_QUARTER_TURN_PARTS = {
    float32: (1.57080078125, -4.453584551811218e-6, -8.706138032721356e-10, 6.223372e-14),
    float64: (1.5707963267341256, 6.077100506303966e-11, 2.0222662487111665e-21, 8.47842766e-32),
}
# 6400, and 2**20. NaN's bits are above them too.
_MODERATE_ANGLE_BITS = {float32: 0x45C80000, float64: 0x4130000000000000}
_TWO_OVER_PI = bytes.fromhex(  # Its binary digits, from the point on.
    "a2f9836e4e441529fc2757d1f534ddc0db6295993c439041fe5163abdebbc561b7246e3a424dd2e0"
    "06492eea09d1921cfe1deb1cb129a73ee88235f52ebb4484e99c7026b45f7e413991d639835339f4"
    "9c845f8bbdf9283b1ff897ffde05980fef2f118b5a0a6d1f6d367ecf27cb09b74f463f669e5fea2d"
    "7527bac7ebe5f17b3d0739f78a5292ea6bfb5fb11f8d5d0856033046fc7b6bab"
)

# Each within about one rounding error on the range named: minimax fits, or for float64, Taylor's.
_SIN_EIGHTH_TURN = {
    float32: (-0.16666655, 0.008332183, -0.00019516832),
    float64: tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(1, 9)),
}
_COS_EIGHTH_TURN = {
    float32: (1.0, -0.5, 0.041666646, -0.0013887301, 2.4430663e-05),
    float64: tuple((-1) ** n / math.factorial(2 * n) for n in range(9)),
}
_ASIN_HALF = (0.16666754, 0.07495253, 0.04547591, 0.024152815, 0.042210512)
_ATAN_ONE = (
    *(-0.33333167, 0.19994147, -0.14214285, 0.10679223),
    *(-0.07581154, 0.04356009, -0.016585084, 0.002975537),
)


def _reduced_moderate(angle: tensor) -> tuple[tensor, tensor]:
    quarters = rint(angle * (1 / _QUARTER_TURN))
    return convert(quarters, int32), reduced(angle, quarters, _QUARTER_TURN_PARTS[angle.dtype])


def _digits_of_two_over_pi(first: tensor, highest: int) -> list[tensor]:
    """Three words as wide as `first`, from that bit on. Bit 0 is a word before the point."""
    width, size = first.dtype.primitive_bitwidth, first.dtype.itemsize
    table = [0] + [
        int.from_bytes(_TWO_OVER_PI[at : at + size]) for at in range(0, len(_TWO_OVER_PI), size)
    ]
    words = []
    for offset in range(4):
        word = convert(table[offset], UNSIGNED[width])
        for skipped in range(1, highest // width + 1):
            word = where(first >= width * skipped, table[offset + skipped], word)
        words.append(word)
    shift = convert(first & (width - 1), UNSIGNED[width])
    return [(words[at] << shift) | (words[at + 1] >> 1 >> (width - 1 - shift)) for at in range(3)]


def _reduced_large(angle: tensor) -> tuple[tensor, tensor]:
    """Payne and Hanek's method: the digits of 2 / pi that give whole turns are skipped."""
    element: dtype = angle.dtype
    width, leading = element.primitive_bitwidth, 1 << element.fp_mantissa_width
    signed, unsigned, point = SIGNED[width], UNSIGNED[width], width - 2
    significand = convert((bits(angle) & (leading - 1)) | leading, unsigned)
    ahead = point - element.fp_mantissa_width
    highest = element.exponent_bias + 1 + ahead
    first, second, third = _digits_of_two_over_pi(exponent_of(angle) + ahead, highest)
    # Quarter turns in fixed point: two words, of which 2 bits are before the point.
    carried = umulhi(significand, third)
    low = significand * second + carried
    high = significand * first + umulhi(significand, second) + convert(low < carried, unsigned)
    quarters = (high + (1 << (point - 1))) >> point
    # Reading the low word as signed avoids a cancellation between the two.
    coarse = convert(high - (quarters << point) + (low >> (width - 1)), signed)
    fraction = multiply_add(convert(convert(low, signed), element), 2.0**-width, coarse)
    rest = where(isfinite(angle), fraction * (_QUARTER_TURN * 2.0**-point), NAN)
    return convert(quarters, int32), rest


def _is_large(angle: tensor) -> tensor:
    return bits(angle) > _MODERATE_ANGLE_BITS[angle.dtype]


@KernelFunction
def _reduced_scalar(angle: Any) -> Any:
    quarters, rest = _reduced_moderate(angle)
    if _is_large(angle):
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
    pattern = bits(x)
    return from_bits(pattern ^ (convert(sign, pattern.dtype) & pattern.dtype.get_int_min_value()))


def _sine(quarters: tensor, rest: tensor) -> tensor:
    cosine = polynomial(rest * rest, _COS_EIGHTH_TURN[rest.dtype])
    sine = odd_series(rest, _SIN_EIGHTH_TURN[rest.dtype])
    return _flipped(where(quarters & 1, cosine, sine), quarters << 30)


@of_floats
def sin(x: tensor) -> tensor:
    """The sine, accurate at any size of `x`."""
    return _flipped(_sine(*_quarter_turns(x)), bits(x))


@of_floats
def cos(x: tensor) -> tensor:
    """The cosine, accurate at any size of `x`."""
    quarters, rest = _quarter_turns(x)
    return _sine(quarters + 1, rest)


@of_floats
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
