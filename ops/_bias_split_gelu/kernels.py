"""BiasSplitGelu's kernel."""

import pykern
import pykern.language as tl
from pykern.language.extra import libdevice

from .._flat import flat_block


@pykern.jit(do_not_specialize=["half", "n"])
def bias_split_gelu_kernel(
    x_ptr: tl.tensor,
    bias_ptr: tl.tensor,
    out_ptr: tl.tensor,
    half: tl.tensor,
    HALF_ALIGN: tl.constexpr,
    n: tl.tensor,
    N_ALIGN: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    i, inside = flat_block(n, N_ALIGN, BLOCK)
    half = tl.multiple_of(half, HALF_ALIGN)
    row_start = i // half * half
    value, gate = [
        tl.load(x_ptr + 2 * row_start + column, inside).to(tl.float32)
        + tl.load(bias_ptr + column).to(tl.float32)
        for column in (i - row_start, i - row_start + half)
    ]
    tl.store(out_ptr + i, value * (gate * libdevice.normcdf(gate)), inside)
