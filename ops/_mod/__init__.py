"""ai.onnx.Mod."""

import math
from typing import Any

import numpy as np

from .._arrays import (
    FLOATS,
    Array,
    DType,
    Spec,
    check_fits,
    check_same_dtype,
    check_sizes,
    describe,
    dtypes,
    is_number,
)
from .._checks import flag
from .._flat import flat_launcher, in_pieces, row_alignment
from .._plan import Plan, cached, execute
from .._sizes import binding_capacity
from .broadcast import Broadcast
from .kernels import mod_kernel

DTYPES = (
    *FLOATS,
    *dtypes("int32", "uint32", "int64", "uint64", "int16", "uint16", "int8", "uint8", "float64"),
)


def mod(a: Array, b: Array, *, fmod: int = 0, out: Array = None) -> Array:
    """The remainder of `a / b`, broadcast both ways, with the bits that NumPy gives.

    It has the sign of `b`, as `np.mod`, or with `fmod=1` that of `a`, as `np.fmod`. An integer
    modulo 0 is 0. A Python number takes the dtype of the other operand.
    """
    like = a
    if is_number(a) or is_number(b):
        like = next((x for x in (a, b) if not is_number(x)), None)
        a, b = _as_arrays(a, b)
    plan = _plan(describe("a", a, DTYPES), describe("b", b, DTYPES), flag("fmod", fmod))
    return execute(plan, (a, b), out, like)


def _as_arrays(a: Any, b: Any) -> list[Array]:
    operands = {"a": a, "b": b}
    given = [describe(name, x, DTYPES).dtype for name, x in operands.items() if not is_number(x)]
    dtype: DType = given[0] if given else np.result_type(type(a), type(b))
    return [
        dtype.type(check_fits(name, x, dtype)) if is_number(x) else x
        for name, x in operands.items()
    ]


@cached
def _plan(a: Spec, b: Spec, fmod: bool) -> Plan:
    check_same_dtype(a=a, b=b)
    whole = Broadcast.of(a.shape, b.shape)
    output = Spec(whole.shape, a.dtype)
    check_sizes(a=a, b=b, output=output)

    pieces = []
    for piece, ranges in whole.split(binding_capacity(a.dtype)):
        sizes, a_axes, b_axes = piece.merged()
        fixed = (sizes[:-1], a_axes, b_axes, row_alignment(sizes[0], a.dtype), fmod)
        launcher = flat_launcher(mod_kernel, math.prod(sizes), sizes[0], a.dtype, *fixed)
        pieces.append((launcher, ranges))
    return Plan((output,), in_pieces(pieces))
