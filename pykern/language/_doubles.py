"""Exponentials, logarithms and the error function in float64, for which WGSL has none."""

from __future__ import annotations

import math

from pykern.language._arithmetic import clamp, minimum, where
from pykern.language._dtypes import float64
from pykern.language._elementary import abs, copysign, floor, isfinite, isnan
from pykern.language._floats import (
    INF,
    NAN,
    bits,
    from_bits,
    magnitude_bits,
    multiply_add,
    polynomial,
    reduced,
    scaled,
)
from pykern.language._rules import convert
from pykern.language._tensor import tensor

_LN2 = math.log(2)
_LN2_PARTS = (0.6931471805592082, 7.371002565167799e-13)  # The first has 40 bits.
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
_MANTISSA_BITS = float64.fp_mantissa_width
# A power of two beyond this is 0 or infinity.
_LARGEST_POWER = 1100.0

# Taylor's series, as far as a term counts.
_EXP = [1 / math.factorial(n) for n in range(14)]
_ATANH = [1 / (2 * n + 1) for n in range(11)]
_ERF = [(-1) ** n * 2 / math.sqrt(math.pi) / math.factorial(n) / (2 * n + 1) for n in range(18)]
# Chebyshev's fit of erfcx(x) * (x + 2) in (x - 2) / (x + 2), from 1 to 6.
_ERFCX = (
    *(1.021582705242023, -0.6871606844138332, 0.27947209255610733),
    *(-0.036442231501835516, -0.021510661898031344, 0.006479184745816498),
    *(0.003090612638775125, -0.0008372872638565143, -0.0006630919523717017),
    *(3.425626977989192e-05, 0.0001447612483130828, 3.4824828189251354e-05),
    *(-2.3905514206791393e-05, -1.7059806978886723e-05, 5.56627911674067e-06),
)
_ERF_IS_ONE_FROM = 6.0


def exp(x: tensor) -> tensor:
    held = clamp(x, -_LARGEST_POWER * _LN2, _LARGEST_POWER * _LN2)
    power = floor(multiply_add(held, 1 / _LN2, 0.5))
    return where(isnan(x), x, scaled(polynomial(reduced(held, power, _LN2_PARTS), _EXP), power))


def exp2(x: tensor) -> tensor:
    held = clamp(x, -_LARGEST_POWER, _LARGEST_POWER)
    power = floor(held + 0.5)
    return where(isnan(x), x, scaled(polynomial((held - power) * _LN2, _EXP), power))


def _logarithm(x: tensor, of_two: float, of_e: float) -> tensor:
    """To the base in which 2 and e have these logarithms."""
    # Converting a subnormal's bits to a float normalises it.
    is_subnormal = bits(x) < 1 << _MANTISSA_BITS
    pattern = where(is_subnormal, bits(convert(bits(x), float64)), bits(x))
    exponent = (pattern - _SQRT_HALF_BITS) >> _MANTISSA_BITS
    near_one = from_bits(pattern - (exponent << _MANTISSA_BITS))
    # log(m) = 2 atanh(s), where s = (m - 1) / (m + 1).
    s = (near_one - 1.0) / (near_one + 1.0)
    series = s * polynomial(s * s, [2 * of_e * each for each in _ATANH])
    whole = convert(exponent - where(is_subnormal, 1074, 0), float64)
    result = where(isfinite(x), multiply_add(whole, of_two, series), x)
    return where(magnitude_bits(x) == 0, -INF, where(bits(x) < 0, NAN, result))


def log(x: tensor) -> tensor:
    return _logarithm(x, _LN2, 1.0)


def log2(x: tensor) -> tensor:
    return _logarithm(x, 1.0, 1 / _LN2)


def erf(x: tensor) -> tensor:
    size = minimum(abs(x), _ERF_IS_ONE_FROM)
    inverse = 1.0 / (size + 2.0)
    tail = exp(-size * size) * polynomial((size - 2.0) * inverse, _ERFCX) * inverse
    return where(abs(x) > 1.0, copysign(1.0 - tail, x), x * polynomial(x * x, _ERF))
