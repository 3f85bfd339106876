"""com.microsoft.BiasSplitGelu."""

import math

from pykern import Tensor

from .._arrays import FLOATS, Array, check_same_dtype
from .._core.definition import define
from .._core.planned import planned
from .._flat import flat_part, launch_flat, row_alignment
from .._samples import floats
from .._sizes import new, split
from .backward import backward
from .kernels import bias_split_gelu_kernel


@planned(x=FLOATS, bias=FLOATS, gradient=backward)
def _bias_split_gelu(x: Tensor, bias: Tensor) -> Tensor:
    check_same_dtype(x=x.dtype, bias=bias.dtype)
    if not x.shape or x.shape[-1] % 2:
        raise ValueError(f"x must have a last axis of even size, got shape {x.shape}")
    *leading, width = x.shape
    if bias.shape != (width,):
        raise ValueError(f"bias must have shape {(width,)}, the last axis of x, got {bias.shape}")

    half = width // 2
    y = new("output", (*leading, half), x.dtype)
    align = row_alignment(half, x.dtype)
    for rows in split(math.prod(leading), "a row of x", (width, x.dtype)):
        start, n = rows.start * half, (rows.stop - rows.start) * half
        tensors = flat_part(x, 2 * start, 2 * n), bias, flat_part(y, start, n)
        launch_flat(bias_split_gelu_kernel, n, half, x.dtype, *tensors, half, align)
    return y


@define(
    "com.microsoft.BiasSplitGelu",
    planned=_bias_split_gelu,
    reference=f"{__name__}.reference",
    gradient_reference=f"{__name__}.gradient_reference",
    sample=lambda h, w: ([floats(1, h, 2 * w), floats(2 * w)], {}),
)
def bias_split_gelu(x: Array, bias: Array, *, out: Array = None) -> Array:
    """Add `bias` to `x`, halve the last axis, and give first half * GELU(second half).

    `x` has any leading axes and an even width, which is the length of `bias`. GELU is the exact
    (erf) form. float16 and bfloat16 are computed in float32 and rounded once.
    """
    return _bias_split_gelu(x, bias, out=out)
