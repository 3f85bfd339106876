"""What the mathematical functions share: a float's bits, polynomials and the working type.

An adapter may flush subnormals, and may or may not fuse a multiply-add. So special values are told
by their bits, and a step that must be exact is taken in integers or on short factors.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from pykern.errors import CompileError
from pykern.language._arithmetic import cast, where
from pykern.language._dtypes import SIGNED, dtype, float32, float64, int32
from pykern.language._rules import (
    Operand,
    apply,
    convert,
    natural_dtype,
    promote,
    to_tensor,
    widened,
)
from pykern.language._tensor import tensor

MANTISSA_BITS = 23
MANTISSA_MASK = (1 << MANTISSA_BITS) - 1
EXPONENT_BIAS = 127
INF, NAN = math.inf, math.nan

FloatFunction = Callable[..., tensor]


def float_dtype(*operands: Any) -> dtype:
    """The type of a function of these. Python numbers adopt it, and integers give float32."""
    for operand in operands:
        if not isinstance(operand, tensor):
            natural_dtype(operand)
    types = [to_tensor(each).dtype for each in operands if isinstance(each, tensor)]
    floats = [each for each in types if each.is_floating()]
    return functools.reduce(promote, floats) if floats else float32


def of_floats(function: FloatFunction) -> FloatFunction:
    """The function gets float32 or float64 tiles. Half types are widened, and rounded once."""

    @functools.wraps(function)
    def widening(*args: Any, **kwargs: Any) -> tensor:
        element = float_dtype(*args, *kwargs.values())
        wide = widened(element)
        result = function(
            *[convert(operand, wide) for operand in args],
            **{name: convert(operand, wide) for name, operand in kwargs.items()},
        )
        return convert(result, element) if result.dtype is wide else result

    return widening


def of_float32(function: FloatFunction) -> FloatFunction:
    """As `of_floats`, but float64 is refused."""
    widening = of_floats(function)

    @functools.wraps(function)
    def checking(*args: Any, **kwargs: Any) -> tensor:
        if float_dtype(*args, *kwargs.values()) is float64:
            raise CompileError(
                f"{function.__name__} of float64 is unsupported",
                "cast the argument with .to(tl.float32)",
            )
        return widening(*args, **kwargs)

    return checking


def or_float64(double: FloatFunction) -> Callable[[FloatFunction], FloatFunction]:
    """As `of_floats`, for a function of one float32, whose place `double` takes for float64."""

    def decorate(single: FloatFunction) -> FloatFunction:
        @functools.wraps(single)
        def either(x: tensor) -> tensor:
            return double(x) if x.dtype is float64 else single(x)

        return of_floats(either)

    return decorate


def bits(x: tensor) -> tensor:
    """The float's bits, as a signed integer."""
    return cast(x, SIGNED[x.dtype.primitive_bitwidth], bitcast=True)


def magnitude_bits(x: tensor) -> tensor:
    """The bits of `abs(x)`. They order as the floats do, with NaN above infinity."""
    whole = bits(x)
    return whole & int(whole.dtype.get_int_max_value())


def from_bits(pattern: tensor) -> tensor:
    return cast(pattern, float64 if pattern.dtype.itemsize == 8 else float32, bitcast=True)


def is_special(x: tensor) -> tensor:
    """Whether a float32 is zero, subnormal, infinite or NaN."""
    exponent = magnitude_bits(x) >> MANTISSA_BITS
    return (exponent == 0) | (exponent == 0xFF)


def exponent_of(x: tensor) -> tensor:
    """floor(log2(abs(x))) of a normal float."""
    element: dtype = x.dtype
    return (magnitude_bits(x) >> element.fp_mantissa_width) - element.exponent_bias


def leading_half(x: tensor) -> tensor:
    """The first 12 significant bits of a float32. A product of two such numbers is exact."""
    return from_bits(bits(x) & -(1 << 12))


def scaled(x: tensor, power: tensor) -> tensor:
    """`x * 2**power`, for a whole `power` within twice the range of the normal exponents."""
    element: dtype = x.dtype
    whole = convert(convert(power, int32), SIGNED[element.primitive_bitwidth])
    half = whole >> 1
    for part in (half, whole - half):
        x = x * from_bits((part + element.exponent_bias) << element.fp_mantissa_width)
    return x


def divide(x: Operand, y: tensor) -> tensor:
    """`x / y`. An adapter may multiply by `1 / y`, which underflows for the largest `y`."""
    scale = where(apply("abs", y) > 2.0**100, 2.0**-32, 1.0)
    return (x * scale) / (y * scale)


def multiply_add(a: Operand, b: Operand, c: Operand) -> tensor:
    element = widened(float_dtype(a, b, c))
    return apply("fma", *[convert(operand, element) for operand in (a, b, c)])


def reduced(x: tensor, count: tensor, parts: Sequence[float]) -> tensor:
    """`x - count * sum(parts)`, for finite `x`, taking off one part at a time.

    All parts but the last are short enough for their products to be exact.
    """
    for part in parts:
        x = multiply_add(count, -part, x)
    return x


def polynomial(x: tensor, coefficients: Sequence[float]) -> tensor:
    """The coefficients start with the constant term."""
    total = convert(coefficients[-1], x.dtype)
    for coefficient in reversed(coefficients[:-1]):
        total = multiply_add(total, x, coefficient)
    return total


def odd_series(x: tensor, coefficients: Sequence[float]) -> tensor:
    """`x + c0 * x**3 + c1 * x**5 + ...`, with the sign of a zero kept."""
    square = x * x
    return x * polynomial(square, (1.0, *coefficients))
