"""BiasSplitGelu's kernel."""

import math

import pykern
import pykern.language as tl

from .._flat import flat_block

# P(Z > t) * exp(t * t / 2) for a standard normal Z, as a polynomial in u = 1 / (t + 2.5), from u**8
# down to u. It is a minimax fit of the relative error, up to where float32 underflows.
_TAIL = tl.constexpr(
    (-55.969738, 114.05216, -84.56728, 21.599281, 0.27618387, 2.3543022, 0.98505837, 0.3991832)
)


@pykern.jit
def normal_cdf(x: tl.tensor) -> tl.tensor:
    """P(Z < x).

    `1 + erf` cancels for negative x. libdevice's `normcdf` does not, but is slower than the memory
    of a half-precision call, for the sake of digits that the rounding of x has already lost.
    """
    u = 1 / (tl.abs(x) + 2.5)
    series = _TAIL[0]
    for coefficient in (*_TAIL[1:], 0.0):
        series = tl.fma(series, u, coefficient)
    tail = series * tl.exp2(x * x * (-0.5 / math.log(2)))
    return tl.where(x < 0, tail, 1 - tail)


@pykern.jit
def gelu(x: tl.tensor) -> tl.tensor:
    cdf: tl.tensor = normal_cdf(x)
    return x * cdf


@pykern.jit
def _biased(
    x_ptr: tl.tensor, bias_ptr: tl.tensor, row: tl.tensor, column: tl.tensor, mask: tl.tensor
) -> tl.tensor:
    x, bias = tl.load(x_ptr + row + column, mask), tl.load(bias_ptr + column)
    return tl.cast(x, tl.float32) + tl.cast(bias, tl.float32)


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
    start = i // half * half
    value = _biased(x_ptr, bias_ptr, 2 * start, i - start, inside)
    gate = _biased(x_ptr, bias_ptr, 2 * start, i - start + half, inside)
    tl.store(out_ptr + i, value * gelu(gate), inside)
