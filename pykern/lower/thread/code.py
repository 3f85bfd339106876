"""Writing one thread's statements, and finding the elements that the thread owns."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from pykern.language._dtypes import dtype, int32
from pykern.lower.analysis.facts import Facts
from pykern.lower.layout import Axis, Layout
from pykern.lower.thread.affine import split
from pykern.lower.thread.elements import Elements
from pykern.lower.thread.ir import Block, Local, Node, Point, Statement

_LOOPED_BATCH = 16


class Code(Elements):
    def __init__(self, facts: Facts, threads: int) -> None:
        super().__init__(facts)
        self.threads = threads
        self.block: Block = []
        self.thread = self.algebra.node("thread", int32, bounds=(0, threads - 1))
        self.thread.varies = True
        self._lanes: dict[Axis, Node] = {}
        self._slots: dict[tuple[Layout, Point], Node | None] = {}

    def emit(
        self, op: str, nodes: Iterable[Node] = (), attr: Any = None, blocks: tuple[Block, ...] = ()
    ) -> None:
        self.block.append(Statement(op, tuple(nodes), attr, blocks))

    def pin(self, op: str, type: dtype, args: Sequence[Node] = (), attr: Any = None) -> Node:
        """A value that is read at this point of the program."""
        node = self.algebra.fresh(op, type, tuple(args), attr)
        node.varies = True
        self.emit("let", [node])
        return node

    def get(self, local: Local, slot: Node | None = None) -> Node:
        return self.pin("read", local.type, [slot] if slot and local.size else [], local)

    def set(self, local: Local, value: Node, slot: Node | None = None) -> None:
        self.emit("assign", [value, slot] if slot and local.size else [value], local)

    @contextmanager
    def nested(self, keeps_memo: bool = True) -> Iterator[Block]:
        """A new block, for the caller to attach. What is read inside it is forgotten after."""
        outer = self.block, self.memo
        self.block, self.memo = [], dict(self.memo) if keeps_memo else {}
        try:
            yield self.block
        finally:
            self.block, self.memo = outer

    @contextmanager
    def when(self, condition: Node) -> Iterator[None]:
        """Statements under a condition. Tiles' elements must be evaluated before."""
        if condition is self.algebra.true:
            yield
            return
        with self.nested(keeps_memo=False) as block:
            yield
        last = self.block[-1] if self.block else None
        if last and last.op == "if" and last.nodes[0] is condition and not last.blocks[1]:
            last.blocks[0].extend(block)
        elif condition is not self.algebra.false:
            self.emit("if", [condition], blocks=(block, []))

    @contextmanager
    def counted(self, rounds: int, name: str) -> Iterator[Node]:
        """A loop of a fixed number of rounds, giving the round's number."""
        if rounds == 1:
            yield self.algebra.zero
            return
        counter = self.algebra.fresh("counter", int32)
        counter.low, counter.high, counter.name = 0, rounds - 1, name
        with self.nested() as block:
            yield counter
        self.emit("for", [counter], rounds, (block,))

    def lane(self, axis: Axis) -> Node:
        if axis not in self._lanes:
            above = self.algebra.shift_down(self.thread, axis.stride.bit_length() - 1)
            self._lanes[axis] = self.algebra.keep_bits(above, axis.threads - 1)
        return self._lanes[axis]

    @contextmanager
    def along(
        self, axes: Sequence[Axis], is_unrolled: bool, backwards: bool = False
    ) -> Iterator[list[Point]]:
        """The points that this thread owns: all at once, or a batch in each round of a loop."""
        algebra, room = self.algebra, _LOOPED_BATCH // math.prod([axis.run for axis in axes])
        batches = []
        for axis in reversed(axes):
            limit = axis.repeats if is_unrolled else max(room, 1)
            batches.append(max([n for n in range(1, limit + 1) if axis.repeats % n == 0]))
            room //= batches[-1]
        with ExitStack() as loops:
            coordinates = []
            for axis, batch in zip(axes, reversed(batches), strict=True):
                done = loops.enter_context(self.counted(axis.repeats // batch, "part"))
                if backwards:
                    done = algebra.sub(algebra.const(axis.repeats // batch - 1), done)
                start = algebra.scale(self.lane(axis), axis.run)
                start = algebra.add(start, done, batch * axis.span)
                steps = itertools.product(range(batch), range(axis.run))
                coordinates.append([algebra.plus(start, r * axis.span + v) for r, v in steps])
            yield list(itertools.product(*coordinates))[:: -1 if backwards else 1]

    @contextmanager
    def over(self, layout: Layout) -> Iterator[list[Point]]:
        with self.along(layout.axes, layout.is_unrolled) as points:
            yield points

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
            inside = self.algebra.both(inside, self.algebra.less(at, self.algebra.const(axis.size)))
        return inside

    def is_owner(self, layout: Layout, point: Point) -> Node:
        """Whether the point is in the tile, and this thread is the first that holds it."""
        copy = self.algebra.keep_bits(self.thread, self.threads - 1 - layout.thread_bits)
        return self.algebra.both(self.algebra.is_zero(copy), self.is_inside(layout, point))
