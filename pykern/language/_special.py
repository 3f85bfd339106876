"""The error function, the gamma function and their relatives."""

from __future__ import annotations

import math

from pykern.language import _doubles
from pykern.language._arithmetic import minimum, where
from pykern.language._elementary import abs, copysign, floor, isinf, isnan, rsqrt, sqrt
from pykern.language._exponentials import exp, exp2, exp_of_sum, log, pow
from pykern.language._floats import (
    INF,
    NAN,
    bits,
    divide,
    leading_half,
    magnitude_bits,
    multiply_add,
    of_float32,
    or_float64,
    polynomial,
)
from pykern.language._tensor import tensor
from pykern.language._trigonometry import sinpi

# Minimax fits, each within about one rounding error.
# erf(x) / x in x * x, up to 0.75; then log2(erfc(x)) in x, which goes on falling for ever.
_ERF_NEAR = (1.1283791, -0.3761198, 0.11274054, -0.026367791, 0.004164776)
_ERF_FAR = (-0.0014765855, -1.6207451, -0.9320023, -0.13633245, 0.024173757, -0.0020345165)
# erfcx(x) * (x + 2) in (x - 2) / (x + 2), for every positive x.
_ERFCX = (
    *(1.0215827, -0.6871607, 0.2794711, -0.03644245, -0.021501297, 0.0064827446),
    *(0.0030550843, -0.00085497403, -0.00059700833, 7.01216e-05, 8.420384e-05),
)
# erfinv(x) / x, with w = -log(1 - x * x): in w - 2.5 up to 5, then in sqrt(w) - 3 up to 16.8.
_ERFINV_NEAR = (
    *(1.5014094, 0.24664071, -0.004177694, -0.0012536938, 0.00021859708),
    *(-4.400566e-06, -3.528152e-06, 3.44043e-07, 2.850422e-08),
)
_ERFINV_FAR = (
    *(2.832977, 1.001675, 0.00943564, -0.0076313806, 0.005762919),
    *(-0.0036452217, 0.001292966, 7.403157e-05, -0.00015696167),
)
# The same over sqrt(w), in 1 / sqrt(w) - 0.125, from there on.
_ERFINV_TAIL = (0.9846392, -0.18373685, -0.2408327, 1.2942344, -2.432365, 3.373105)
# lgamma(x) / ((x - 1) * (x - 2)) in x - 1.5, from 1 to 2.
_LGAMMA = (
    *(0.48312896, -0.14595984, 0.06291069, -0.03131562, 0.01681125),
    *(-0.009299951, 0.005315612, -0.003923673, 0.0024577114),
)
_STIRLING = (1 / 12, -1 / 360, 1 / 1260)
_STIRLING_FROM = 8


@or_float64(_doubles.erf)
def erf(x: tensor) -> tensor:
    """The error function."""
    far = copysign(1.0 - exp2(polynomial(abs(x), _ERF_FAR)), x)
    return where(abs(x) > 0.75, far, x * polynomial(x * x, _ERF_NEAR))


def _exp_of_square(x: tensor, factor: float) -> tensor:
    """`exp(factor * x * x)`, for a power of two as `factor`. The square is not rounded."""
    held = minimum(abs(x), 32.0)
    high = leading_half(held)
    return exp_of_sum(factor * high * high, factor * (held - high) * (held + high))


def _erfcx_of_magnitude(x: tensor) -> tensor:
    inverse = 1.0 / (abs(x) + 2.0)
    return polynomial(multiply_add(inverse, -4.0, 1.0), _ERFCX) * inverse


@of_float32
def erfc(x: tensor) -> tensor:
    """`1 - erf(x)`, accurate at large arguments."""
    tail = _exp_of_square(x, -1.0) * _erfcx_of_magnitude(x)
    return where(x < 0, 2.0 - tail, tail)


@of_float32
def erfcx(x: tensor) -> tensor:
    """`exp(x * x) * erfc(x)`."""
    mirrored = _erfcx_of_magnitude(x)
    return where(x < 0, 2.0 * _exp_of_square(x, 1.0) - mirrored, mirrored)


@of_float32
def normcdf(x: tensor) -> tensor:
    """The standard normal distribution function."""
    tail = 0.5 * _exp_of_square(x, -0.5) * _erfcx_of_magnitude(x * math.sqrt(0.5))
    return where(x < 0, tail, 1.0 - tail)


def _erfinv(x: tensor, one_less_square: tensor) -> tensor:
    w = -log(one_less_square)
    far = polynomial(sqrt(w) - 3.0, _ERFINV_FAR)
    tail = sqrt(w) * polynomial(rsqrt(w) - 0.125, _ERFINV_TAIL)
    return x * where(w > 5.0, where(w > 16.5, tail, far), polynomial(w - 2.5, _ERFINV_NEAR))


@of_float32
def erfinv(x: tensor) -> tensor:
    """The inverse of `erf`."""
    return _erfinv(x, (1.0 - x) * (1.0 + x))


@of_float32
def erfcinv(x: tensor) -> tensor:
    """The inverse of `erfc`."""
    return _erfinv(1.0 - x, x * (2.0 - x))


@of_float32
def normcdfinv(x: tensor) -> tensor:
    """The inverse of `normcdf`."""
    return -math.sqrt(2) * erfcinv(2.0 * x)


def _stepped_gamma(x: tensor) -> tuple[tensor, tensor]:
    """For x below Stirling's range: gamma(x) = exp(first) * second, over x if x < 1."""
    fraction = x - floor(x)
    series = fraction * (fraction - 1.0) * polynomial(fraction - 0.5, _LGAMMA)
    product = where(x >= 2.0, x - 1.0, 1.0)
    for step in range(2, _STIRLING_FROM - 1):
        product *= where(x >= step + 1.0, x - step, 1.0)
    return series, product


def _stirling_correction(x: tensor) -> tensor:
    inverse = 1.0 / x
    return inverse * polynomial(inverse * inverse, _STIRLING)


@of_float32
def lgamma(x: tensor) -> tensor:
    """`log(abs(gamma(x)))`. For negative `x` the error bound is absolute."""
    size = abs(x)
    series, product = _stepped_gamma(size)
    small = series + where(size < 1.0, -log(size), log(product))
    constant = 0.5 * math.log(2 * math.pi) - 0.5
    large = multiply_add(size - 0.5, log(size) - 1.0, constant + _stirling_correction(size))
    positive = where(size < _STIRLING_FROM, small, large)
    reflected = math.log(math.pi) - log(abs(sinpi(x))) - log(size) - positive
    pole = isinf(x) | ((x <= 0) & (x == floor(x)))
    return where(isnan(x), x, where(pole, INF, where(x < 0, reflected, positive)))


@of_float32
def tgamma(x: tensor) -> tensor:
    """The gamma function."""
    size = minimum(abs(x), 45.0)
    series, product = _stepped_gamma(size)
    small = exp(series) * where(size < 1.0, 1.0 / size, product)
    # The power is taken in two halves, and each is used apart, so that nothing overflows early.
    half_power = pow(size, multiply_add(size, 0.5, -0.25))
    large = half_power * exp_of_sum(-size, _stirling_correction(size)) * math.sqrt(2 * math.pi)
    first = where(size < _STIRLING_FROM, small, large)
    second = where(size < _STIRLING_FROM, 1.0, half_power)
    reflected = divide(math.pi / (size * first * sinpi(x)), second)
    result = where(bits(x) < 0, where(x == floor(x), NAN, reflected), first * second)
    return where(isnan(x), x, where(magnitude_bits(x) == 0, copysign(INF, x), result))
