"""How a chunk of a product's operand lies in workgroup memory."""

from __future__ import annotations

import math
from typing import NamedTuple

from pykern._integers import cdiv, next_power_of_2, round_up
from pykern.language._backend import Shape
from pykern.language._dtypes import dtype
from pykern.lower.algebra import Algebra
from pykern.lower.algebra.formats import word_count
from pykern.lower.elements.views import flat_index
from pykern.lower.ir.thread import Node, Point
from pykern.lower.ir.tile import Chunk, Value

VECTOR = 4


def even_depth(length: int, most: int) -> int:
    """The most whole vectors, within `most` if one is, that cut `length` into equal chunks."""
    depths = range(VECTOR, most + 1, VECTOR)
    return max((each for each in depths if round_up(length, VECTOR) % each == 0), default=VECTOR)


class Panel(NamedTuple):
    shape: Shape
    dtype: dtype
    chunk: Chunk

    @staticmethod
    def of(tile: Value, chunk: Chunk) -> Panel:
        shape = (*tile.shape[: chunk.axis], chunk.depth, *tile.shape[chunk.axis + 1 :])
        return Panel(shape, tile.dtype, chunk)

    @property
    def _order(self) -> list[int]:
        return sorted(range(len(self.shape)), key=lambda axis: axis == self.chunk.along)

    @property
    def _padded(self) -> Shape:
        """Rows are whole vectors."""
        *outer, last = [self.shape[axis] for axis in self._order]
        return (*outer, round_up(last, VECTOR))

    @property
    def _band(self) -> int:
        """After so many rows, a gap of one vector spreads a column over the banks.

        Threads that turn a chunk write a band each, and eight of them then meet no bank twice.
        """
        is_across = self.chunk.along != self.chunk.axis
        return min(next_power_of_2(cdiv(self.chunk.depth, 8)), VECTOR) if is_across else 1

    @property
    def _gap(self) -> int:
        return VECTOR * (self._padded[-1] % (2 * VECTOR) == 0)

    @property
    def words(self) -> int:
        *outer, last = self._padded
        rows = math.prod(outer)
        elements = rows * last + rows // self._band * self._gap
        return elements * word_count(self.dtype) >> self.chunk.is_packed

    def position(self, algebra: Algebra, point: Point) -> Node:
        *outer, last = [point[axis] for axis in self._order]
        row = flat_index(algebra, tuple(outer), self._padded[:-1])
        band = algebra.shift_down(row, self._band.bit_length() - 1)
        return algebra.add(algebra.add(last, row, self._padded[-1]), band, self._gap)
