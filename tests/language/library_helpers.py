"""Runs a function of the language's library on arrays."""

import numpy as np

import pykern
import pykern.language as tl


@pykern.jit
def _elementwise(x_ptr, y_ptr, out_ptr, n, FUNCTION: tl.constexpr):
    i = tl.program_id(0) * 128 + tl.arange(0, 128)
    x = tl.load(x_ptr + i, i < n)
    result = FUNCTION(x) if y_ptr is None else FUNCTION(x, tl.load(y_ptr + i, i < n))
    tl.static_assert(result.dtype == out_ptr.dtype.element_ty)
    tl.store(out_ptr + i, result, i < n)


def elementwise(function, x, y=None, result=None):
    """The result must have the type `result`, by default that of `x`."""
    out = np.empty(x.shape, result or x.dtype)
    _elementwise[(pykern.cdiv(x.size, 128),)](x, y, out, x.size, function, num_warps=4)
    return out
