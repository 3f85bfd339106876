"""What reductions and scans share: combining partial results, and passing them between lanes.

Padding lies at the end of an axis, so of two partial results the earlier is real if the later is.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager

from pykern.language._dtypes import uint32
from pykern.lower.algebra.formats import word_count
from pykern.lower.ir.declarations import Op
from pykern.lower.ir.layout import Axis
from pykern.lower.ir.thread import Local, Node, Point
from pykern.lower.ir.tile import Value
from pykern.lower.thread.parts import Thread
from pykern.lower.thread.registers import Share
from pykern.lower.thread.words import Write

Partial = list[Node]  # One value for each tile that is being combined.

_EXCHANGE_WORDS = 1024


class Fold:
    """One reduce or scan."""

    def __init__(self, thread: Thread, value: Value) -> None:
        self.thread, self.code, self.algebra = thread, thread.code, thread.algebra
        self.value, self.layout = value, value.assigned_layout
        self.index: int = value.attr.axis
        self.axis: Axis = self.layout.axes[self.index]
        self.lane = thread.ownership.lane(self.axis)
        self.rows = self.layout.without(self.index)

    def along(
        self, axes: Sequence[Axis], backwards: bool = False
    ) -> AbstractContextManager[list[Point]]:
        return self.code.through(
            self.thread.ownership.sweep(axes, self.layout.is_unrolled, backwards)
        )

    def point(self, row: Point, at: Node) -> Point:
        return (*row[: self.index], at, *row[self.index :])

    def elements(self, row: Point, at: Node) -> Partial:
        return [self.thread.elements.at(tile, self.point(row, at)) for tile in self.value.args]

    def is_real(self, at: Node) -> Node:
        return self.algebra.less(at, self.algebra.const(self.axis.size))

    def choose(self, condition: Node, a: Partial, b: Partial) -> Partial:
        return [self.algebra.select(condition, x, y) for x, y in zip(a, b, strict=True)]

    def combine(self, earlier: Partial, later: Partial) -> Partial:
        return self.thread.regions.call(self.value, [*earlier, *later])

    def combine_all(self, parts: list[tuple[Node, Partial]]) -> Partial:
        """Combine, pairwise, partials that are given with the coordinate at which each starts."""
        if len(parts) == 1:
            return parts[0][1]
        half = len(parts) // 2
        earlier, later = self.combine_all(parts[:half]), self.combine_all(parts[half:])
        return self.choose(self.is_real(parts[half][0]), self.combine(earlier, later), earlier)

    def accumulators(self) -> list[Local]:
        return [
            self.thread.registers.allocate("total", tile.dtype, self.rows._replace(axes=())).local
            for tile in self.value.args
        ]

    def keep(self, totals: list[Local], partial: Partial) -> None:
        for total, node in zip(totals, partial, strict=True):
            self.code.set(total, node)

    def shuffled(self, partial: Partial, how: Op, by: Node) -> Partial:
        algebra, amount = self.algebra, self.algebra.resize(by, uint32)
        return [
            algebra.from_words(
                [self.code.pin(how, uint32, [word, amount]) for word in algebra.to_words(node)],
                node.type,
            )
            for node in partial
        ]

    def exchange(
        self, partials: list[Partial], step: int, wanted: list[Node]
    ) -> list[list[Partial]]:
        """For each partial, its value in each wanted group of `step` lanes, which all agree."""
        algebra, axis = self.algebra, self.axis
        ownership, workgroup = self.thread.ownership, self.thread.workgroup
        groups, lines = axis.threads // step, ownership.threads // axis.threads
        line = algebra.scale(ownership.line(axis), groups)
        own = algebra.add(line, algebra.shift_down(self.lane, step.bit_length() - 1))
        writes = algebra.is_zero(algebra.keep_bits(self.lane, step - 1))
        size = lines * groups
        batch = max(_EXCHANGE_WORDS // size // len(partials[0]), 1)
        results: list[list[Partial]] = []
        for start in range(0, len(partials), batch):
            chunk, arrays = partials[start : start + batch], []
            for column in zip(*chunk, strict=True):
                words = size * len(chunk) * word_count(column[0].type)
                with workgroup.stretch(words, self.value) as array:
                    places = [algebra.plus(own, row * size) for row in range(len(chunk))]
                    workgroup.write(
                        array, [Write(at, writes, n) for at, n in zip(places, column, strict=True)]
                    )
                arrays.append(array)
            for row, partial in enumerate(chunk):
                places = [algebra.plus(algebra.add(line, group), row * size) for group in wanted]
                pairs = list(zip(arrays, partial, strict=True))
                results.append([[workgroup.read(m, at, n.type) for m, n in pairs] for at in places])
        return results

    def results(self, is_reduced: bool) -> list[Share]:
        layout = self.rows if is_reduced else self.layout
        registers, name = self.thread.registers, self.value.op.name
        shares = [registers.allocate(name, tile.dtype, layout) for tile in self.value.args]
        registers.results[self.value] = shares
        return shares
