"""The Bessel functions of orders 0 and 1: recurrences and series near zero, Hankel's beyond."""

from __future__ import annotations

import math

import numpy as np

from pykern.language._arithmetic import minimum, where
from pykern.language._dtypes import float32, float64
from pykern.language._elementary import abs, copysign, isinf, isnan, rsqrt
from pykern.language._exponentials import accurate_exp, log
from pykern.language._floats import INF, NAN, multiply_add, of_floats, polynomial
from pykern.language._rules import convert
from pykern.language._tensor import tensor
from pykern.language._trigonometry import cos, sin

# From here on, the terms of Hankel's expansion fall below a rounding error before they rise.
_FAR = {float32: 8, float64: 18}


def _hankel(order: int, x: tensor) -> list[float]:
    """The coefficients of the expansion in `1 / x`."""
    terms = [1.0]
    for k in range(1, 2 * _FAR[x.dtype]):
        terms.append(terms[-1] * (4 * order**2 - (2 * k - 1) ** 2) / (8 * k))
    return terms


def _far(order: int, size: tensor) -> tuple[tensor, tensor]:
    """J and Y."""
    terms, inverse = _hankel(order, size), 1.0 / size
    even = polynomial(-inverse * inverse, terms[::2])
    odd = polynomial(-inverse * inverse, terms[1::2]) * inverse
    # The phase is turned by the sum formulas, since subtracting from the angle would round it.
    sine, cosine = sin(size), cos(size)
    along, across = (sine - cosine, -sine - cosine) if order else (sine + cosine, sine - cosine)
    amplitude = rsqrt(size) * math.pi**-0.5
    first, second = even * along - odd * across, even * across + odd * along
    return where(isinf(size), 0.0, amplitude * first), where(isinf(size), 0.0, amplitude * second)


def _near(order: int, size: tensor) -> tuple[tensor, tensor]:
    """J by Miller's recurrence down the orders, and Y by Neumann's series in the same terms.

    Each J_n is held over `(size / 2)**n / n!`, so that nothing overflows near zero.
    """
    half = 0.5 * size
    square, top = half * half, 2 * _FAR[size.dtype] + 16
    terms = [convert(each, size.dtype) for each in (0.0, 1.0)]
    for n in range(top, 0, -1):
        terms.append(multiply_add(square * (-1 / (n * (n + 1))), terms[-2], terms[-1]))
    terms.reverse()

    def series(start: int, weights: list[float]) -> tensor:
        """The weighted sum of every other J from `start` on, over the factor of the first."""
        total = convert(0.0, size.dtype)
        for k, weight in reversed(list(enumerate(weights))):
            n = start + 2 * k
            total = multiply_add(square * (1 / ((n + 1) * (n + 2))), total, weight * terms[n])
        return total

    later = range(1, top // 2)
    scale = 1.0 / series(0, [1.0] + [2.0 for _ in later])
    first = terms[order] * scale * (half if order else 1.0)
    logarithm = log(size) + (np.euler_gamma - math.log(2) - order)
    if order:
        weights = [(-1) ** k * (2 * k + 1) / (k * (k + 1)) for k in later]
        rest = terms[0] / size + half * series(1, [0.0, *weights])
    else:
        rest = series(0, [0.0] + [(-1) ** k * 2 / k for k in later])
    return first, (logarithm * first - rest * scale) * (2 / math.pi)


def _first_kind(order: int, x: tensor) -> tensor:
    size = abs(x)
    return where(size < _FAR[x.dtype], _near(order, size)[0], _far(order, size)[0])


def _second_kind(order: int, x: tensor) -> tensor:
    result = where(x < _FAR[x.dtype], _near(order, x)[1], _far(order, x)[1])
    return where(x < 0, NAN, where(x == 0, -INF, result))


def _modified(order: int, x: tensor) -> tensor:
    size, far = abs(x), _FAR[x.dtype]
    terms = [1 / (math.factorial(k) * math.factorial(k + order)) for k in range(2 * far)]
    near = polynomial(0.25 * size * size, terms) * (0.5 * size if order else 1.0)
    # The exponential is used in two halves, so that it overflows no sooner than the result.
    held = minimum(size, 1000.0)
    root = accurate_exp(0.5 * held)
    rest = polynomial(-1.0 / held, _hankel(order, x)) * rsqrt(held * (2 * math.pi))
    return where(isnan(x), x, where(size < far, near, root * rest * root))


@of_floats
def j0(x: tensor) -> tensor:
    """The Bessel function of the first kind, of order 0."""
    return _first_kind(0, x)


@of_floats
def j1(x: tensor) -> tensor:
    """The Bessel function of the first kind, of order 1."""
    return _first_kind(1, x) * copysign(1.0, x)


@of_floats
def y0(x: tensor) -> tensor:
    """The Bessel function of the second kind, of order 0."""
    return _second_kind(0, x)


@of_floats
def y1(x: tensor) -> tensor:
    """The Bessel function of the second kind, of order 1."""
    return _second_kind(1, x)


@of_floats
def cyl_bessel_i0(x: tensor) -> tensor:
    """The modified Bessel function of the first kind, of order 0."""
    return _modified(0, x)


@of_floats
def cyl_bessel_i1(x: tensor) -> tensor:
    """The modified Bessel function of the first kind, of order 1."""
    return copysign(_modified(1, x), x)
