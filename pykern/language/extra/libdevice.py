"""The functions of CUDA's libdevice, on every adapter.

They are right at large arguments, near zero, at the infinities and for NaN. Half types compute in
float32. The `fast_` ones are the adapter's own, and less accurate.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

from pykern.language import _arithmetic, _dtypes, _exponentials, _rules, _unsupported
from pykern.language._bessel import cyl_bessel_i0, cyl_bessel_i1, j0, j1, y0, y1
from pykern.language._elementary import (
    abs,
    cbrt,
    ceil,
    copysign,
    div_rn,
    fdim,
    fdiv,
    floor,
    fma,
    fmod,
    hypot,
    ilogb,
    isfinite,
    isinf,
    isnan,
    ldexp,
    llrint,
    llround,
    logb,
    nextafter,
    remainder,
    rint,
    round,
    rsqrt,
    saturatef,
    signbit,
    sqrt,
    sqrt_rn,
    trunc,
)
from pykern.language._exponentials import (
    acosh,
    asinh,
    atanh,
    cosh,
    exp2,
    exp10,
    expm1,
    log,
    log1p,
    log2,
    log10,
    pow,
    sinh,
    tanh,
)
from pykern.language._floats import of_float32
from pykern.language._integers import brev, clz, ffs, mulhi, popc
from pykern.language._rules import Operand
from pykern.language._special import (
    erf,
    erfc,
    erfcinv,
    erfcx,
    erfinv,
    lgamma,
    normcdf,
    normcdfinv,
    tgamma,
)
from pykern.language._strict import add_rn, fma_rn, mul_rn, sub_rn
from pykern.language._tensor import tensor
from pykern.language._trigonometry import acos, asin, atan, atan2, cos, cospi, sin, sinpi, tan

_Unary = Callable[[Operand], tensor]


def rcbrt(x: Operand) -> tensor:
    """`1 / cbrt(x)`."""
    return fdiv(1.0, cbrt(x))


def rhypot(x: Operand, y: Operand) -> tensor:
    """`1 / hypot(x, y)`."""
    return fdiv(1.0, hypot(x, y))


def rcp_rn(x: Operand) -> tensor:
    """`1 / x`, correctly rounded."""
    return div_rn(1.0, x)


@of_float32
def fast_sinf(x: tensor) -> tensor:
    """The adapter's sine."""
    return _rules.apply("sin", x)


@of_float32
def fast_cosf(x: tensor) -> tensor:
    """The adapter's cosine."""
    return _rules.apply("cos", x)


@of_float32
def fast_tanf(x: tensor) -> tensor:
    """The adapter's sine over its cosine."""
    return fdiv(fast_sinf(x), fast_cosf(x))


@of_float32
def fast_logf(x: tensor) -> tensor:
    """The adapter's natural logarithm."""
    return _rules.apply("log", x)


@of_float32
def fast_log2f(x: tensor) -> tensor:
    """The adapter's logarithm to base 2."""
    return _rules.apply("log2", x)


@of_float32
def fast_log10f(x: tensor) -> tensor:
    """The adapter's logarithm, to base 10."""
    return fast_log2f(x) * math.log10(2)


@of_float32
def fast_exp10f(x: tensor) -> tensor:
    """The adapter's exponential, to base 10."""
    return exp2(x * math.log2(10))


@of_float32
def fast_powf(x: tensor, y: tensor) -> tensor:
    """`exp2(y * log2(x))`, for positive `x`."""
    return exp2(y * fast_log2f(x))


def _rounding_to(element: _dtypes.dtype) -> list[_Unary]:
    """Conversions that round to the nearest, toward zero, down and up."""

    def conversion(rounding: _Unary) -> _Unary:
        return lambda x: _rules.convert(rounding(x), element)

    return [conversion(rounding) for rounding in (rint, trunc, floor, ceil)]


def _bits_as(element: _dtypes.dtype) -> _Unary:
    return lambda x: _arithmetic.cast(x, element, bitcast=True)


def int2float_rn(x: Operand) -> tensor:
    """`x.to(tl.float32)`."""
    return _rules.convert(x, _dtypes.float32)


float2int_rn, float2int_rz, float2int_rd, float2int_ru = _rounding_to(_dtypes.int32)
float2uint_rn, float2uint_rz, float2uint_rd, float2uint_ru = _rounding_to(_dtypes.uint32)
float2ll_rn, float2ll_rz, float2ll_rd, float2ll_ru = _rounding_to(_dtypes.int64)
uint2float_rn = ll2float_rn = double2float_rn = int2float_rn
float_as_int, float_as_uint = _bits_as(_dtypes.int32), _bits_as(_dtypes.uint32)
int_as_float = uint_as_float = _bits_as(_dtypes.float32)
double_as_longlong, longlong_as_double = _bits_as(_dtypes.int64), _bits_as(_dtypes.float64)
exp = _exponentials.accurate_exp
fast_expf, fast_tanhf, fast_dividef = _exponentials.exp, tanh, fdiv
finitef = isfinited = isfinite
nearbyint, scalbn = rint, ldexp

__getattr__ = functools.partial(_unsupported.stand_in, __name__)

__all__ = [
    "abs",
    "acos",
    "acosh",
    "add_rn",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "brev",
    "cbrt",
    "ceil",
    "clz",
    "copysign",
    "cos",
    "cosh",
    "cospi",
    "cyl_bessel_i0",
    "cyl_bessel_i1",
    "div_rn",
    "double2float_rn",
    "double_as_longlong",
    "erf",
    "erfc",
    "erfcinv",
    "erfcx",
    "erfinv",
    "exp",
    "exp2",
    "exp10",
    "expm1",
    "fast_cosf",
    "fast_dividef",
    "fast_exp10f",
    "fast_expf",
    "fast_log2f",
    "fast_log10f",
    "fast_logf",
    "fast_powf",
    "fast_sinf",
    "fast_tanf",
    "fast_tanhf",
    "fdim",
    "ffs",
    "finitef",
    "float2int_rd",
    "float2int_rn",
    "float2int_ru",
    "float2int_rz",
    "float2ll_rd",
    "float2ll_rn",
    "float2ll_ru",
    "float2ll_rz",
    "float2uint_rd",
    "float2uint_rn",
    "float2uint_ru",
    "float2uint_rz",
    "float_as_int",
    "float_as_uint",
    "floor",
    "fma",
    "fma_rn",
    "fmod",
    "hypot",
    "ilogb",
    "int2float_rn",
    "int_as_float",
    "isfinited",
    "isinf",
    "isnan",
    "j0",
    "j1",
    "ldexp",
    "lgamma",
    "ll2float_rn",
    "llrint",
    "llround",
    "log",
    "log1p",
    "log2",
    "log10",
    "logb",
    "longlong_as_double",
    "mul_rn",
    "mulhi",
    "nearbyint",
    "nextafter",
    "normcdf",
    "normcdfinv",
    "popc",
    "pow",
    "rcbrt",
    "rcp_rn",
    "remainder",
    "rhypot",
    "rint",
    "round",
    "rsqrt",
    "saturatef",
    "scalbn",
    "signbit",
    "sin",
    "sinh",
    "sinpi",
    "sqrt",
    "sqrt_rn",
    "sub_rn",
    "tan",
    "tanh",
    "tgamma",
    "trunc",
    "uint2float_rn",
    "uint_as_float",
    "y0",
    "y1",
]
