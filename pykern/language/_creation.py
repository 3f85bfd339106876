"""The values that a kernel starts from."""

from collections.abc import Sequence
from typing import Any

from pykern.errors import CompileError
from pykern.language import _dtypes
from pykern.language._backend import backend
from pykern.language._rules import (
    Operand,
    checked_dtype,
    checked_shape,
    constant_int,
    convert,
    expand,
    holds,
    to_tensor,
)
from pykern.language._tensor import tensor


def _grid_axis(axis: Any) -> int:
    number = constant_int(axis, "the axis")
    if number not in (0, 1, 2):
        raise CompileError(f"a grid has the axes 0, 1 and 2, not {number}")
    return number


def program_id(axis: int) -> tensor:
    """This program's index along an axis of the grid."""
    return backend().program_id(_grid_axis(axis))


def num_programs(axis: int) -> tensor:
    """The grid's size along an axis."""
    return backend().num_programs(_grid_axis(axis))


def arange(start: int, end: int) -> tensor:
    """The int32 tile `start`, ..., `end - 1`. Its size need not be a power of two."""
    first, stop = constant_int(start, "arange's start"), constant_int(end, "arange's end")
    checked_shape([stop - first])
    if not (holds(_dtypes.int32, first) and holds(_dtypes.int32, stop - 1)):
        raise CompileError(
            f"arange({first}, {stop}) does not fit int32", "add the start to tl.arange(0, size)"
        )
    return backend().arange(first, stop)


def full(shape: Sequence[int], value: Operand, dtype: _dtypes.dtype) -> tensor:
    """A tile filled with one value."""
    if isinstance(value, tensor) and value.numel > 1:
        raise CompileError(f"full takes a scalar, but this is {value!r}", "use tl.broadcast_to")
    scalar = convert(value, checked_dtype(dtype))
    return expand(scalar.reshape(()), checked_shape(shape))


def zeros(shape: Sequence[int], dtype: _dtypes.dtype) -> tensor:
    """A tile of zeros."""
    return full(shape, 0, dtype)


def zeros_like(input: tensor) -> tensor:
    """A tile of zeros with the shape and type of `input`."""
    tile = to_tensor(input)
    return full(tile.shape, 0, tile.dtype)
