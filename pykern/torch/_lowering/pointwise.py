"""Elementwise ops, with torch's promotion. Halves are computed in float32, and rounded."""

import functools
import math
from typing import Any

import sympy
import torch

import pykern.language as tl

from .._fusion.formulas import DIVIDE, apply, cast, exactly, where, widened
from .._fusion.nodes import DType, unset
from .._fusion.scope import Unsupported
from .._fusion.values import Value, constant, position
from .._types import TensorType, element_of, torch_dtype
from .table import lowers

# The language has most of these for float32 only.
_TRANSCENDENTAL = {
    name: f"libdevice.{name}({{0}})"
    for name in [
        "acos",
        "acosh",
        "asin",
        "asinh",
        "atan",
        "atanh",
        "cos",
        "cosh",
        "erf",
        "erfc",
        "erfinv",
        "exp",
        "exp2",
        "expm1",
        "lgamma",
        "log",
        "log10",
        "log1p",
        "log2",
        "sin",
        "sinh",
        "tan",
        "tanh",
    ]
} | {
    "atan2": "libdevice.atan2({0}, {1})",
    "hypot": "libdevice.hypot({0}, {1})",
    "sigmoid": "1 / (1 + libdevice.exp(-{0}))",
    "special_erfcx": "libdevice.erfcx({0})",
    "special_ndtri": "libdevice.normcdfinv({0})",
}
_ARITHMETIC = {
    "abs": "tl.abs({0})",
    "bitwise_and __and__": "{0} & {1}",
    "bitwise_or __or__": "{0} | {1}",
    "bitwise_xor __xor__": "{0} ^ {1}",
    "bitwise_not": "~{0}",
    "bitwise_left_shift __lshift__": "shifted({0}, {1}, True)",
    "bitwise_right_shift __rshift__": "shifted({0}, {1}, False)",
    "copysign": "libdevice.copysign({0}, {1})",
    "floor_divide": "floor_div({0}, {1})",
    "fmax": "tl.where(({0} < {1}) | ({0} != {0}), {1}, {0})",
    "fmin": "tl.where(({0} > {1}) | ({0} != {0}), {1}, {0})",
    "fmod": "{0} % {1}",
    "maximum clamp_min": "larger({0}, {1})",
    "minimum clamp_max": "smaller({0}, {1})",
    "mul": "times({0}, {1})",
    "neg": "-{0}",
    "reciprocal": "1 / {0}",
    "relu": "tl.where({0} < 0, tl.zeros_like({0}), {0})",
    "remainder": "floor_mod({0}, {1})",
    "rsqrt": "tl.rsqrt({0})",
    "sqrt": "tl.sqrt({0})",
}
_TESTS = {
    "eq": "{0} == {1}",
    "ne": "{0} != {1}",
    "lt": "{0} < {1}",
    "le": "{0} <= {1}",
    "gt": "{0} > {1}",
    "ge": "{0} >= {1}",
    "isnan": "{0} != {0}",
}
_LOGIC = {"and": "{0} & {1}", "or": "{0} | {1}", "xor": "{0} ^ {1}", "not": "~{0}"}
_ROUNDINGS = {"floor": "floor", "ceil": "ceil", "trunc": "trunc", "round.default": "rint"}


def compute(template: str, dtype: DType, *operands: Any) -> Value:
    wide = widened(dtype)
    inputs = [cast(cast(x, dtype) if isinstance(x, Value) else x, wide) for x in operands]
    return cast(apply(template, wide, *inputs), dtype)


def _arithmetic(template: str, out: TensorType, *operands: Any) -> Value:
    return compute(template, out.dtype, *operands)


def _transcendental(template: str, out: TensorType, *operands: Any) -> Value:
    if out.dtype == tl.float64:
        raise Unsupported("it has no kernel for float64")
    return compute(template, out.dtype, *operands)


def _stand_in(operand: Any) -> Any:
    if isinstance(operand, Value):
        dtype = torch_dtype(operand.dtype)
        return torch.empty((1,) * min(operand.ndim, 1), dtype=dtype, device="meta")
    if isinstance(operand, sympy.Basic):
        return True if not isinstance(operand, sympy.Expr) else 1 if operand.is_integer else 1.0
    return operand


def promoted(first: Any, second: Any) -> DType:
    return element_of(torch.result_type(_stand_in(first), _stand_in(second)))


def _test(template: str, _: TensorType, *operands: Any) -> Value:
    dtype = promoted(operands[0], operands[-1])
    wide = tl.int32 if dtype.is_bool() else widened(dtype)
    return apply(template, tl.int1, *(cast(cast(each, dtype), wide) for each in operands))


def _logic(template: str, _: TensorType, *operands: Any) -> Value:
    return compute(template, tl.int1, *operands)


def _rounding(name: str, out: TensorType, x: Value) -> Value:
    is_whole = not x.dtype.is_floating()
    return x if is_whole else compute(f"libdevice.{name}({{0}})", out.dtype, exactly(x))


for _lower, _templates in (
    (_transcendental, _TRANSCENDENTAL),
    (_arithmetic, _ARITHMETIC),
    (_test, _TESTS),
    (_logic, {f"logical_{name}": template for name, template in _LOGIC.items()}),
    (_rounding, _ROUNDINGS),
):
    for _names, _template in _templates.items():
        lowers(_names)(functools.partial(_lower, _template))


@lowers("add")
def add(out: TensorType, a: Any, b: Any, alpha: Any = 1) -> Value:
    if alpha == 1:
        return compute("plus({0}, {1})", out.dtype, a, b)
    return compute("plus({0}, times({1}, {2}))", out.dtype, a, b, alpha)


@lowers("sub")
def sub(out: TensorType, a: Any, b: Any, alpha: Any = 1) -> Value:
    if alpha == 1:
        return compute("{0} - {1}", out.dtype, a, b)
    return compute("{0} - {1} * {2}", out.dtype, a, b, alpha)


@lowers("div true_divide")
def div(out: TensorType, a: Any, b: Any, rounding_mode: str | None = None) -> Value:
    if rounding_mode == "floor":
        return compute(_ARITHMETIC["floor_divide"], out.dtype, a, b)
    if not out.dtype.is_floating():
        return compute("{0} // {1}", out.dtype, a, b)
    quotient = compute(DIVIDE, out.dtype, a, b)
    return _rounding("trunc", out, quotient) if rounding_mode else quotient


@lowers("pow")
def power(out: TensorType, base: Any, exponent: Any) -> Value:
    if isinstance(exponent, int | float) and not out.dtype.is_bool():
        if exponent in range(1, 9):
            return compute(" * ".join(["{0}"] * int(exponent)), out.dtype, base)
        simple = {0.5: "tl.sqrt({0})", -0.5: "tl.rsqrt({0})", -1: "1 / {0}", -2: "1 / ({0} * {0})"}
        if out.dtype.is_floating() and exponent in simple:
            return compute(simple[exponent], out.dtype, base)
    if out.dtype.is_floating():
        return _transcendental("libdevice.pow({0}, {1})", out, base, exponent)
    if out.dtype.is_bool():
        return compute("{0} | ~{1}", out.dtype, base, exponent)
    return compute("whole_power({0}, {1})", out.dtype, base, exponent)


@lowers("round.decimals")
def round_decimals(out: TensorType, x: Value, decimals: int) -> Value:
    up, down = ("{0} * {1}", DIVIDE) if decimals >= 0 else (DIVIDE, "{0} * {1}")
    wide, scale = out._replace(dtype=widened(out.dtype)), 10.0 ** abs(decimals)
    whole = _rounding("rint", wide, compute(up, wide.dtype, x, scale))
    return cast(exactly(compute(down, wide.dtype, whole, scale)), out.dtype)


@lowers("gelu")
def gelu(out: TensorType, x: Value, approximate: str = "none") -> Value:
    gate = f"libdevice.erf({{0}} * {math.sqrt(0.5)})"
    if approximate == "tanh":
        gate = f"libdevice.tanh({math.sqrt(2 / math.pi)} * {{0}} * (1 + 0.044715 * {{0}} * {{0}}))"
    return _transcendental(f"0.5 * {{0}} * (1 + {gate})", out, x)


@lowers("silu")
def silu(out: TensorType, x: Value) -> Value:
    return _transcendental("{0} / (1 + libdevice.exp(-{0}))", out, x)


@lowers("clamp")
def clamp(out: TensorType, x: Value, least: Any = None, most: Any = None) -> Value:
    x = x if least is None else compute("larger({0}, {1})", out.dtype, x, least)
    return x if most is None else compute("smaller({0}, {1})", out.dtype, x, most)


@lowers("hardtanh")
def hardtanh(out: TensorType, x: Value, least: Any = -1, most: Any = 1) -> Value:
    return clamp(out, x, least, most)


@lowers("sign")
def sign(out: TensorType, x: Value) -> Value:
    template = "({0} > 0).to({0}.dtype) - ({0} < 0).to({0}.dtype)"
    return x if x.dtype.is_bool() else compute(template, out.dtype, x)


@lowers("signbit")
def signbit(_: TensorType, x: Value) -> Value:
    template = "libdevice.signbit({0}) != 0" if x.dtype.is_floating() else "{0} < 0"
    return apply(template, tl.int1, cast(x, widened(x.dtype)))


@lowers("isinf")
def isinf(out: TensorType, x: Value) -> Value:
    if not x.dtype.is_floating():
        return constant(False, tl.int1, out.shape)
    return apply('tl.abs({0}) == float("inf")', tl.int1, cast(x, widened(x.dtype)))


@lowers("where.self")
def choose(out: TensorType, condition: Value, a: Value, b: Value) -> Value:
    return where(cast(condition, tl.int1), cast(a, out.dtype), cast(b, out.dtype))


@lowers("_to_copy clone lift_fresh_copy prims::convert_element_type prims::device_put")
def convert(out: TensorType, x: Value, *_: Any, **__: Any) -> Value:
    return cast(x, out.dtype)


@lowers("copy fill full full_like")
def fill(out: TensorType, _: Any, value: Any, *__: Any, **___: Any) -> Value:
    return cast(value, out.dtype).expand(out.shape)


@lowers("scalar_tensor")
def scalar_tensor(out: TensorType, value: Any, **_: Any) -> Value:
    return cast(value, out.dtype)


@lowers("empty empty_like empty_strided empty_permuted new_empty new_empty_strided")
def empty(out: TensorType, *_: Any, **__: Any) -> Value:
    return Value(out.shape, unset(out.dtype))


@lowers("zeros zeros_like new_zeros _efficientzerotensor")
def zeros(out: TensorType, *_: Any, **__: Any) -> Value:
    return constant(0, out.dtype, out.shape)


@lowers("ones ones_like new_ones")
def ones(out: TensorType, *_: Any, **__: Any) -> Value:
    return constant(1, out.dtype, out.shape)


@lowers("arange")
def arange(out: TensorType, *numbers: Any, **_: Any) -> Value:
    start, step = numbers[0] if numbers[1:] else 0, numbers[2] if numbers[2:] else 1
    return cast(iota(out._replace(dtype=widened(out.dtype)), None, start, step), out.dtype)


@lowers("prims::iota")
def iota(out: TensorType, _: Any, start: Any, step: Any, **__: Any) -> Value:
    places = cast(position(out.shape, (1,)), out.dtype)
    if (start, step) == (0, 1):
        return places
    return compute("{0} * {1} + {2}", out.dtype, places, step, start)
