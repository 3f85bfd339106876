"""The interpreter's values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pykern.language._backend import Shape
from pykern.language._dtypes import dtype, int32, int64
from pykern.language._primitives import evaluate
from pykern.language._tensor import tensor

Array = np.ndarray[Any, Any]

# A hash overflows on purpose, but becomes an offset only through %, & or >>, which are not here.
_CARRY_OVERFLOW = frozenset({"add", "sub", "mul", "neg", "shl", "quotient", "select", "cast"})


class Tile(tensor):
    """A tile whose handle is its array.

    `constant` marks a scalar that the compiler would know too. `unwrapped` is there only after
    an int32 overflow, and holds the values that 64-bit arithmetic would have given.
    """

    __slots__ = ("constant", "unwrapped")

    def __init__(
        self,
        values: Array,
        element: dtype,
        shape: Shape,
        constant: bool = False,
        unwrapped: Array | None = None,
    ) -> None:
        super().__init__(values, element, shape)
        self.constant = constant
        self.unwrapped = unwrapped

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.handle, dtype)


def is_constant(value: tensor) -> bool:
    return isinstance(value, Tile) and value.constant


def unwrapped(value: tensor) -> Array | None:
    return value.unwrapped if isinstance(value, Tile) else None


def computed(name: str, operands: Sequence[tensor], element: dtype) -> Tile:
    """A primitive's result."""
    values = evaluate(name, [operand.handle for operand in operands], element)
    shape = max([operand.shape for operand in operands])
    result = Tile(values, element, shape, not shape and all(map(is_constant, operands)))
    if name in _CARRY_OVERFLOW and element in (int32, int64):
        result.unwrapped = _without_overflow(name, operands, result)
    return result


def _without_overflow(name: str, operands: Sequence[tensor], result: Tile) -> Array | None:
    earlier = [unwrapped(operand) for operand in operands]
    if result.dtype is int64 and all(each is None for each in earlier):
        return None
    if operands[-1].dtype not in (int32, int64):
        return None
    wide = [
        operand.handle.astype(np.int64) if each is None else each
        for operand, each in zip(operands, earlier, strict=True)
    ]
    exact = evaluate(name, wide, int64)
    return exact if (exact != result.handle).any() else None
