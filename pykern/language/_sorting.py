"""Sorting a tile."""

from __future__ import annotations

from typing import Any

from pykern.errors import CompileError
from pykern.language._arithmetic import cast, maximum, minimum, where
from pykern.language._constexpr import constexpr
from pykern.language._creation import arange
from pykern.language._dtypes import int32
from pykern.language._floats import bits
from pykern.language._function import KernelFunction
from pykern.language._rules import (
    checked_axis,
    constant_int,
    convert,
    expand,
    to_tensor,
    widened,
)
from pykern.language._shapes import gather, reshape
from pykern.language._tensor import tensor


def _exchanged(keys: tensor, axis: Any, flipped_bits: tensor) -> tensor:
    """Order each element with the one whose index differs in `flipped_bits`."""
    size = keys.shape[axis]
    index = reshape(arange(0, size), [size if at == axis else 1 for at in range(len(keys.shape))])
    # Every exchange is ascending, so a missing partner would be the larger and change nothing.
    partner = where((index ^ flipped_bits) < size, index ^ flipped_bits, index)
    other = gather(keys, expand(partner, keys.shape), axis)
    return where(index < partner, minimum(keys, other), maximum(keys, other))


@KernelFunction
def _bitonic_sort(keys: Any, axis: constexpr) -> Any:
    half_run = distance = convert(1, int32)
    while half_run < keys.shape[axis]:
        # A merge starts by comparing its two sorted halves in mirror image.
        keys = _exchanged(keys, axis, where(distance == half_run, 2 * distance - 1, distance))
        half_run = where(distance == 1, 2 * half_run, half_run)
        distance = where(distance == 1, half_run, distance >> 1)
    return keys


def _ordinal(pattern: tensor) -> tensor:
    """A float's bits as an integer of the same order, and back."""
    return where(pattern < 0, pattern ^ pattern.dtype.get_int_max_value(), pattern)


def sort(x: tensor, dim: int | None = None, descending: bool = False) -> tensor:
    """`x` sorted along an axis, by default the last. NaN counts as the largest value."""
    tile = to_tensor(x)
    axis = checked_axis(-1 if dim is None else dim, len(tile.shape))
    keys = wide = convert(tile, widened(tile.dtype))
    if tile.dtype.is_floating():
        keys = where(wide != wide, bits(wide).dtype.get_int_max_value(), _ordinal(bits(wide)))
    keys = ~_bitonic_sort(~keys, axis) if descending else _bitonic_sort(keys, axis)
    if tile.dtype.is_floating():
        keys = cast(_ordinal(keys), wide.dtype, bitcast=True)
    return convert(keys, tile.dtype)


def topk(x: tensor, k: int, dim: int | None = None, descending: bool = True) -> tensor:
    """The `k` largest elements along an axis, by default the last, from the largest down."""
    ordered, count = sort(x, dim, descending), constant_int(k, "k")
    axis = checked_axis(-1 if dim is None else dim, len(ordered.shape))
    if not 1 <= count <= ordered.shape[axis]:
        raise CompileError(f"topk cannot take {count} of {ordered.shape[axis]} elements")
    return ordered[(*[slice(None)] * axis, slice(count))]
