"""A range of floats as one of 64-bit integers, which any adapter steps through exactly.

In float32, `start + i * delta` would lose i past 2**24, and most digits where the terms cancel.
"""

import math
from typing import NamedTuple

import numpy as np

# Every value stays below 2**61, so that the step between two of them fits too.
_BITS = 61
_SMALLEST_EXPONENT = -149  # Of float32's smallest subnormal.


class FixedPoint(NamedTuple):
    """Element i is (base + (i - origin) * step) * 2**exponent.

    The origin is the element nearest zero. Counting from it, nothing cancels, so each element keeps
    the relative precision of `step`. Its own value may be too small for the scale, so it also comes
    as the float32 bits `origin_bits`. `subnormal_scale` is 2**exponent in units of the smallest
    subnormal, or None if no other element can be subnormal.
    """

    origin: int
    origin_bits: int
    base: int
    step: int
    exponent: int
    subnormal_scale: float | None


def to_fixed_point(start: float, delta: float, run: slice) -> FixedPoint:
    """The elements `start + i * delta` for i in `run`, numbered from 0."""
    first, last = run.start, run.stop - 1
    origin = round(min(max(-start / delta, first), last))
    nearest = start + origin * delta
    largest = max(abs(start + first * delta), abs(start + last * delta))
    exponent = math.frexp(largest)[1] - _BITS
    # Every other element is at least half a step from zero, and no nearer than the origin.
    has_subnormals = last > first and max(abs(nearest), abs(delta) / 2) < 2.0**-125
    return FixedPoint(
        origin - first,
        int(np.float32(nearest).view(np.int32)),
        round(math.ldexp(nearest, -exponent)),
        round(math.ldexp(delta, -exponent)) if last > first else 0,
        exponent,
        math.ldexp(1.0, exponent - _SMALLEST_EXPONENT) if has_subnormals else None,
    )
