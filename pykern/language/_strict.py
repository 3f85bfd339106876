"""libdevice's `_rn` arithmetic: each result is rounded once, and fused with nothing around it."""

from __future__ import annotations

from collections.abc import Callable

from pykern.language._arithmetic import add, cast, maximum, mul, sub, where
from pykern.language._dtypes import dtype
from pykern.language._elementary import copysign, isfinite
from pykern.language._floats import INF, bits, exponent_of, magnitude_bits, of_floats
from pykern.language._rules import Operand, apply, convert, to_tensor
from pykern.language._tensor import tensor


def _sealed(x: Operand) -> Operand:
    # Half types are rounded after every operation anyway.
    is_wide = isinstance(x, tensor) and x.dtype.is_floating() and x.dtype.itemsize >= 4
    return apply("opaque", to_tensor(x)) if is_wide else x


def _alone(operation: Callable[..., tensor], x: Operand, y: Operand) -> tensor:
    return to_tensor(_sealed(operation(_sealed(x), _sealed(y))))


def add_rn(x: Operand, y: Operand) -> tensor:
    """`x + y`, never part of a fused multiply-add."""
    return _alone(add, x, y)


def sub_rn(x: Operand, y: Operand) -> tensor:
    """`x - y`, never part of a fused multiply-add."""
    return _alone(sub, x, y)


def mul_rn(x: Operand, y: Operand) -> tensor:
    """`x * y`, never part of a fused multiply-add."""
    return _alone(mul, x, y)


def _exact_sum(a: tensor, b: tensor) -> tuple[tensor, tensor]:
    """Knuth's rounded sum, and what the rounding lost."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def _exact_product(a: tensor, b: tensor) -> tuple[tensor, tensor]:
    """Dekker's rounded product, and what the rounding lost. Products of halves are exact."""

    def halves(x: tensor) -> tuple[tensor, tensor]:
        spread = mul_rn(x, 2.0 ** (x.dtype.fp_mantissa_width // 2 + 1) + 1)
        high = spread - (spread - x)
        return high, x - high

    (a_high, a_low), (b_high, b_low), product = halves(a), halves(b), mul_rn(a, b)
    return product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low


def _sum_to_odd(a: tensor, b: tensor) -> tensor:
    """An inexact sum gets an odd last bit, so that a later rounding sees no false tie."""
    total, lost = _exact_sum(a, b)
    inward = convert((bits(total) ^ bits(lost)) < 0, bits(total).dtype)
    return where(lost == 0, total, cast((bits(total) - inward) | 1, a.dtype, bitcast=True))


def _shifted(x: tensor, places: tensor) -> tensor:
    """`x * 2**places`, where both are normal numbers."""
    return cast(bits(x) + (places << x.dtype.fp_mantissa_width), x.dtype, bitcast=True)


@of_floats
def fma_rn(x: tensor, y: tensor, z: tensor) -> tensor:
    """`x * y + z`, rounded once on every adapter: Boldo and Melquiond's emulation."""
    element: dtype = x.dtype
    digits, bias = element.fp_mantissa_width + 1, element.exponent_bias
    # With the factors between 1 and 2, no step overflows or is flushed.
    scale = exponent_of(x) + exponent_of(y)
    gap = exponent_of(z) - scale
    addend = _shifted(z, maximum(gap, -2 * digits - 4) - exponent_of(z))
    high, low = _exact_product(_shifted(x, -exponent_of(x)), _shifted(y, -exponent_of(y)))
    total, lost = _exact_sum(addend, high)
    total += _sum_to_odd(lost, low)
    exponent = exponent_of(total) + scale
    result = where(exponent > bias, copysign(INF, total), _shifted(total, scale))
    result = where((exponent <= -bias) | (total == 0), total * 0.0, result)
    result = where((gap > digits + 3) | ~isfinite(z), z, result)
    is_plain = (exponent_of(z) == -bias) | (exponent_of(x) == -bias) | (exponent_of(y) == -bias)
    is_plain |= ~(isfinite(x) & isfinite(y))
    # A product that underflows keeps its sign beside a zero, as it would if it were not rounded.
    keeps_sign = (magnitude_bits(z) == 0) & (x != 0) & (y != 0)
    return where(is_plain, where(keeps_sign, x * y, x * y + z), result)
