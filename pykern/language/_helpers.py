"""Small conveniences of Triton's language."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from pykern.language._arithmetic import minimum
from pykern.language._constexpr import KernelTuple, unwrap
from pykern.language._elementary import fdiv
from pykern.language._exponentials import exp
from pykern.language._floats import of_floats
from pykern.language._python import constant
from pykern.language._reductions import max, sum
from pykern.language._rules import Operand, to_tensor
from pykern.language._tensor import tensor


class const:
    """As an annotation on a kernel's parameter, forbids writing through that pointer."""


def constexpr_function(fn: Callable[..., Any]) -> Callable[..., Any]:
    """Let kernels call a plain Python function of compile-time values."""

    @functools.wraps(fn)
    def call(*args: Any, **kwargs: Any) -> Any:
        named = {name: _argument(value) for name, value in kwargs.items()}
        return unwrap(fn(*[_argument(value) for value in args], **named))

    return call


def _argument(value: Any) -> Any:
    value = constant(unwrap(value))
    return KernelTuple(value) if type(value) is tuple else value


def is_constexpr_function(function: Any) -> bool:
    return getattr(function, "__code__", None) is _CALL


_CALL = constexpr_function(constant).__code__


def condition(arg1: Operand, disable_licm: bool = False) -> Operand:
    """A `while` loop's condition. The hint is ignored."""
    return arg1


def softmax(
    x: tensor, dim: int | None = None, keep_dims: bool = False, ieee_rounding: bool = False
) -> tensor:
    """`exp(x)`, scaled to sum to 1 along an axis, by default the first."""
    axis = 0 if dim is None else dim

    @of_floats
    def softmax(x: tensor) -> tensor:
        weights = exp(x - max(x, axis, keep_dims=True))
        return fdiv(weights, sum(weights, axis, keep_dims=True), ieee_rounding)

    return softmax(x)


def swizzle2d(
    i: Operand, j: Operand, size_i: Operand, size_j: Operand, size_g: Operand
) -> tuple[tensor, tensor]:
    """Renumber a row-major grid so that it runs down the columns of each `size_g` rows in turn."""
    place, group_size = to_tensor(i) * size_j + j, size_g * size_j
    first_row = place // group_size * size_g
    rows, within = minimum(size_i - first_row, size_g), place % group_size
    return first_row + within % rows, within // rows
