"""Keeping track of which element wins each window, for Indices."""

from typing import Any

import pykern
import pykern.language as tl

from .keys import INT_MAX, load_bits, rank, store_bits


@pykern.jit
def challenge(
    best: tl.tensor, winner: tl.tensor, x_ptr: tl.tensor, offset: tl.tensor, inside: tl.tensor
) -> tuple[tl.tensor, tl.tensor]:
    """The best rank and its offset, after one more tap: the first maximum, or the last NaN."""
    contender = rank(load_bits(x_ptr, offset, inside), x_ptr.dtype.element_ty)
    wins = inside & ((contender > best) | (contender == INT_MAX))
    return tl.where(wins, contender, best), tl.where(wins, offset, winner)


@pykern.jit
def store_winners(
    x_ptr: tl.tensor,
    y_ptr: tl.tensor,
    indices: Any,
    output: tl.tensor,
    winner: tl.tensor,
    live: tl.tensor,
    NUMBERING: tl.constexpr,
) -> None:
    """Store the elements at the offsets `winner`, which is -1 for padding, and their indices.

    An earlier pass hands on its row-major indices; without one, x_ptr's is `origin`.
    """
    earlier_ptr, index_ptr, origin, sizes = indices
    found = live & (winner >= 0)
    store_bits(y_ptr, output, load_bits(x_ptr, winner, found), live)
    if index_ptr is not None:
        index = origin + winner if earlier_ptr is None else tl.load(earlier_ptr + winner, found)
        numbered = renumber(tl.maximum(index, 0), sizes, NUMBERING)
        tl.store(index_ptr + output, tl.where(found & (index >= 0), numbered, -1), mask=live)


@pykern.jit
def renumber(index: tl.tensor, sizes: Any, NUMBERING: tl.constexpr) -> tl.tensor:
    """A row-major index into planes of these sizes, in another numbering."""
    if NUMBERING == "row major":
        return index
    plane, volume, reversed_index = index, 1, 0
    for size in sizes[::-1]:
        reversed_index = reversed_index * size + plane % size
        plane, volume = plane // size, volume * size
    if NUMBERING == "in plane":
        return index - plane * volume
    return plane * volume + reversed_index
