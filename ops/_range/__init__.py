"""ai.onnx.Range."""

import math
import sys
from typing import Any

from .._arrays import (
    FLOATS,
    Array,
    DType,
    Spec,
    check_dtype,
    check_fits,
    check_same_dtype,
    check_sizes,
    describe,
    dtypes,
    is_array,
    is_number,
)
from .._flat import flat_launcher, in_pieces
from .._plan import Plan, cached, execute
from .._sizes import binding_capacity, runs
from .fixed_point import to_fixed_point
from .kernels import float_range_kernel, integer_range_kernel

DTYPES = (*FLOATS, *dtypes("int16", "int32", "int64"))
# With `dtype=`, the scalars only give their values.
SCALAR_DTYPES = (*DTYPES, *dtypes("float64", "int8", "uint8", "uint16", "uint32", "uint64"))
INT64, FLOAT32 = dtypes("int64", "float32")


def arange(start: Any, limit: Any, delta: Any, *, dtype: Any = None, out: Array = None) -> Array:
    """The values `start + i * delta`, for i = 0, 1, ..., up to but not including `limit`.

    The three are Python numbers or arrays of rank 0, and are read on the host. Without `dtype`, the
    result has that of the arrays, or else of `out`, or else int64 for ints and float32 for floats.
    """
    like = None
    if not (is_number(start) and is_number(limit) and is_number(delta)):
        scalars = {"start": start, "limit": limit, "delta": delta}
        arrays = {name: x for name, x in scalars.items() if not is_number(x)}
        given = _check_scalars(arrays, typed=dtype is not None)
        dtype = given if dtype is None else dtype
        like = next(iter(arrays.values()))
        start, limit, delta = [x.item() if name in arrays else x for name, x in scalars.items()]
    if dtype is not None:
        dtype = check_dtype("dtype", dtype, DTYPES)
    elif out is not None and is_array(out):
        dtype = describe("out", out, DTYPES).dtype
    else:
        is_whole = isinstance(start, int) and isinstance(limit, int) and isinstance(delta, int)
        dtype = INT64 if is_whole else FLOAT32
    # The plans' cache takes -0.0 for 0.0, so the sign of a zero goes apart.
    from_negative_zero = start == 0 and math.copysign(1, start) < 0
    return execute(_plan(start, limit, delta, dtype, from_negative_zero), (), out, like)


def _check_scalars(arrays: dict[str, Array], typed: bool) -> DType:
    """Their dtype, which all must share unless the result is `typed` otherwise."""
    specs = {}
    for name, array in arrays.items():
        if not is_array(array):
            raise TypeError(f"{name} must be a number or an array of rank 0, got {array!r:.60}")
        specs[name] = spec = describe(name, array, SCALAR_DTYPES if typed else DTYPES)
        if spec.shape:
            raise ValueError(f"{name} must be a scalar, of shape (), got shape {spec.shape}")
    if not typed:
        check_same_dtype(**specs)
    return spec.dtype


@cached
def _plan(start: Any, limit: Any, delta: Any, dtype: DType, from_negative_zero: bool) -> Plan:
    is_integer = dtype.kind == "i"
    start = _value("start", -0.0 if from_negative_zero else start, is_integer)
    limit = _value("limit", limit, is_integer)
    delta = _value("delta", delta, is_integer)
    if delta == 0:
        raise ValueError("delta must be positive or negative, got 0")
    steps = max(-((start - limit) // delta) if is_integer else (limit - start) / delta, 0)
    if steps == math.inf:
        raise ValueError(
            f"the length from start {start} to limit {limit} by delta {delta} overflows"
        )
    count = math.ceil(steps)
    output = Spec((count,), dtype)
    check_sizes(output=output)
    if count:
        check_fits("start", start, dtype)
        check_fits("the last value before limit", start + (count - 1) * delta, dtype)

    pieces = []
    for run in runs(count, binding_capacity(dtype)):
        fixed: tuple[Any, ...]
        if is_integer:
            # A step may be too large for the dtype though every value fits. The sums wrap back.
            step = (delta + 2**63) % 2**64 - 2**63
            kernel, fixed = integer_range_kernel, (start + run.start * delta, step)
        else:
            kernel, fixed = float_range_kernel, to_fixed_point(start, delta, run)
        n = run.stop - run.start
        pieces.append((flat_launcher(kernel, n, n, dtype, *fixed), (run,)))
    return Plan((output,), in_pieces(pieces))


def _value(name: str, number: float, is_integer: bool) -> float:
    if is_integer and (isinstance(number, int) or number.is_integer()):
        return int(number)
    if not is_integer and abs(number) <= sys.float_info.max:
        return float(number)
    wanted = "a whole number for an integer dtype" if is_integer else "finite"
    raise ValueError(f"{name} must be {wanted}, got {number}")
