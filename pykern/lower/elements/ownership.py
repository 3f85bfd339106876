"""Which elements of a tile belong to a thread."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from pykern.language._dtypes import int32
from pykern.lower.algebra import Algebra
from pykern.lower.algebra.affine import split
from pykern.lower.ir import thread_ops as ops
from pykern.lower.ir.layout import Axis, Layout
from pykern.lower.ir.thread import Node, Point

_LOOPED_BATCH = 16


class Sweep(NamedTuple):
    """A thread's points: all at once, or a batch for each value of some loops' counters."""

    counters: list[Node]
    points: list[Point]


class Ownership:
    def __init__(self, algebra: Algebra, threads: int) -> None:
        self.algebra, self.threads = algebra, threads
        self.thread = algebra.node(ops.THREAD, int32, bounds=(0, threads - 1))
        self.thread.varies = True
        self._lanes: dict[Axis, Node] = {}
        self._slots: dict[tuple[Layout, Point], Node | None] = {}
        self._unlooped: dict[tuple[tuple[Axis, ...], bool, bool], Sweep] = {}

    def lane(self, axis: Axis) -> Node:
        if axis not in self._lanes:
            algebra = self.algebra
            above = algebra.shift_down(self.thread, axis.stride.bit_length() - 1)
            lane = algebra.keep_bits(above, (axis.threads >> axis.is_paired) - 1)
            if axis.is_paired:
                lane = algebra.add(algebra.keep_bits(self.thread, 1), lane, 2)
            self._lanes[axis] = lane
        return self._lanes[axis]

    def line(self, axis: Axis) -> Node:
        """Numbers the sets of threads that differ only in their lanes on this axis."""
        algebra, skipped = self.algebra, int(axis.is_paired)
        below = algebra.shift_down(algebra.keep_bits(self.thread, axis.stride - 1), skipped)
        above = algebra.shift_down(self.thread, axis.thread_bit(axis.threads).bit_length() - 1)
        return algebra.add(below, above, axis.stride >> skipped)

    def distance(self, axis: Axis, lane: Node) -> Node:
        """The bits in which the number of another lane's thread differs from this one's."""
        algebra = self.algebra
        differing = algebra.either(lane, self.lane(axis), ops.XOR)
        if not axis.is_paired:
            return algebra.scale(differing, axis.stride)
        upper = algebra.shift_down(differing, 1)
        return algebra.add(algebra.keep_bits(differing, 1), upper, axis.stride)

    def counter(self, rounds: int, name: str) -> Node:
        """The number of a round; the constant 0 if there is only one."""
        if rounds == 1:
            return self.algebra.zero
        counter = self.algebra.fresh(ops.COUNTER, int32)
        counter.low, counter.high, counter.name = 0, rounds - 1, name
        return counter

    def sweep(self, axes: Sequence[Axis], is_unrolled: bool, backwards: bool = False) -> Sweep:
        key = (tuple(axes), is_unrolled, backwards)
        if sweep := self._unlooped.get(key):
            return sweep
        algebra, room = self.algebra, _LOOPED_BATCH // math.prod([axis.run for axis in axes])
        batches = []
        for axis in reversed(axes):
            limit = axis.repeats if is_unrolled else max(room, 1)
            batches.append(max([n for n in range(1, limit + 1) if axis.repeats % n == 0]))
            room //= batches[-1]
        counters, coordinates = [], []
        for axis, batch in zip(axes, reversed(batches), strict=True):
            done = self.counter(axis.repeats // batch, "part")
            counters += [done] * (done is not algebra.zero)
            if backwards:
                done = algebra.sub(algebra.const(axis.repeats // batch - 1), done)
            start = algebra.add(algebra.scale(self.lane(axis), axis.run), done, batch * axis.span)
            steps = itertools.product(range(batch), range(axis.run))
            coordinates.append([algebra.plus(start, r * axis.span + v) for r, v in steps])
        sweep = Sweep(counters, list(itertools.product(*coordinates))[:: -1 if backwards else 1])
        if not counters:
            self._unlooped[key] = sweep
        return sweep

    def slot(self, layout: Layout, point: Point) -> Node | None:
        """Which of this thread's elements lies at the point; None if that cannot be proved."""
        key = (layout, point)
        if key not in self._slots:
            total: Node | None = self.algebra.zero
            for axis, at in zip(layout.axes, point, strict=True):
                index = self._slot_along(axis, at)
                total = total and index and self.algebra.add(index, total, axis.slots)
            self._slots[key] = total
        return self._slots[key]

    def _slot_along(self, axis: Axis, at: Node) -> Node | None:
        algebra = self.algebra
        base, constant = split(algebra.add(at, self.lane(axis), -axis.run))
        repeat, within = divmod(constant, axis.span)
        if within >= axis.run:
            return None
        if base is None:
            # A point outside the tile belongs to padding, whose value is never used.
            return algebra.const(min(max(repeat, 0), axis.repeats - 1) * axis.run + within)
        if base.varies or (axis.threads > 1 and base.divisor < axis.span):
            return None
        index = algebra.shift_down(base, axis.threads.bit_length() - 1)
        return algebra.plus(index, repeat * axis.run + within)

    def is_inside(self, layout: Layout, point: Point) -> Node:
        inside = self.algebra.true
        for axis, at in zip(layout.axes, point, strict=True):
            if at.high >= axis.size:
                below = self.algebra.less(at, self.algebra.const(axis.size))
                inside = self.algebra.both(inside, below)
        return inside

    def is_owner(self, layout: Layout, point: Point) -> Node:
        """Whether the point is in the tile, and this thread is the first that holds it."""
        inside = self.is_inside(layout, point)
        if copy_bits := self.threads - 1 - layout.thread_bits:
            is_first = self.algebra.is_zero(self.algebra.keep_bits(self.thread, copy_bits))
            return self.algebra.both(is_first, inside)
        return inside
