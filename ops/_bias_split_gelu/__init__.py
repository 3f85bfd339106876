"""com.microsoft.BiasSplitGelu."""

import math

from .._arrays import FLOATS, Array, Spec, check_same_dtype, check_sizes, describe
from .._flat import flat_launcher, in_pieces, row_alignment
from .._plan import Plan, cached, execute
from .._sizes import split
from .kernels import bias_split_gelu_kernel, odd_bias_split_gelu_kernel


def bias_split_gelu(x: Array, bias: Array, *, out: Array = None) -> Array:
    """Add `bias` to `x`, halve the last axis, and give first half * GELU(second half).

    `x` has any leading axes and an even width, which is the length of `bias`. GELU is the exact
    (erf) form. float16 and bfloat16 are computed in float32 and rounded once.
    """
    plan = _plan(describe("x", x, FLOATS), describe("bias", bias, FLOATS))
    return execute(plan, (x, bias), out, like=x)


@cached
def _plan(x: Spec, bias: Spec) -> Plan:
    check_same_dtype(x=x, bias=bias)
    if not x.shape or x.shape[-1] % 2:
        raise ValueError(f"x must have a last axis of even size, got shape {x.shape}")
    *leading, width = x.shape
    if bias.shape != (width,):
        raise ValueError(f"bias must have shape {(width,)}, the last axis of x, got {bias.shape}")
    check_sizes(x=x, bias=bias)

    half = width // 2
    kernel, fixed = bias_split_gelu_kernel, [half, row_alignment(half, x.dtype)]
    if half % 2 and x.dtype.itemsize == 2:
        kernel, fixed = odd_bias_split_gelu_kernel, [width]
    pieces = []
    for rows in split(math.prod(leading), "a row of x", (width, x.dtype)):
        start, stop = rows.start * half, rows.stop * half
        launcher = flat_launcher(kernel, stop - start, half, x.dtype, *fixed)
        pieces.append((launcher, (slice(2 * start, 2 * stop), slice(width), slice(start, stop))))
    return Plan((Spec((*leading, half), x.dtype),), in_pieces(pieces))
