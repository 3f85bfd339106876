"""Tiles that threads hold in registers, and passing their elements through workgroup memory."""

from __future__ import annotations

import abc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from pykern._integers import round_up
from pykern.errors import CompileError
from pykern.language._dtypes import dtype
from pykern.lower.analysis.facts import Facts
from pykern.lower.analysis.layouts import Layouts
from pykern.lower.layout import Layout
from pykern.lower.thread.formats import register_type
from pykern.lower.thread.ir import Local, Memory, Node, Point
from pykern.lower.thread.storage import Storage
from pykern.lower.thread.words import Write
from pykern.lower.tile_ir import ELEMENTWISE, Value

_MAX_HELD_SLOTS = 512  # Past this, a driver may take minutes to compile the arrays.


def word_count(type: dtype) -> int:
    return max(type.itemsize // 4, 1)


def shared_bytes(tile: Value) -> int:
    return 4 * tile.numel * word_count(tile.dtype)


@dataclass(eq=False)
class Registers:
    """One thread's share of a tile. `known` spares reading slots back, so `local` often goes."""

    layout: Layout
    local: Local
    known: dict[Node, Node] = field(default_factory=dict)


class Tiles(Storage):
    def __init__(self, facts: Facts, threads: int) -> None:
        super().__init__(facts, threads)
        self.layouts = Layouts(facts, threads)
        self.registers: dict[Value, Registers] = {}
        self.staged: dict[Value, Memory] = {}
        # Where the current tile statement began: every thread gets there, so barriers may go there.
        self.statement_start = (self.block, self.memo)

    @abc.abstractmethod
    def call(self, owner: Value, arguments: list[Node]) -> list[Node]:
        """Run the scalar function of a reduce, scan or map."""

    def allocate(self, name: str | None, element: dtype, layout: Layout) -> Registers:
        if layout.slots > _MAX_HELD_SLOTS:
            raise CompileError(
                f"each of {self.threads} threads would hold {layout.slots:,} elements of one tile, "
                f"and the limit is {_MAX_HELD_SLOTS}",
                "loop over smaller tiles, or raise num_warps",
            )
        size = layout.slots if layout.slots > 1 else 0
        return Registers(layout, Local(name or "tile", register_type(element), size))

    def own_slot(self, registers: Registers, point: Point) -> Node:
        slot = self.slot(registers.layout, point)
        assert slot is not None
        return slot

    def put(self, registers: Registers, point: Point, node: Node, is_final: bool = True) -> None:
        slot = self.own_slot(registers, point)
        self.set(registers.local, node, slot)
        if is_final and self.block is self.statement_start[0]:
            registers.known[slot] = node

    def take(self, registers: Registers, slot: Node) -> Node:
        return registers.known.get(slot) or self.get(
            registers.local, self.algebra.clamp(slot, registers.layout.slots)
        )

    def define(self, value: Value, compute: Callable[[list[Point]], list[Node]]) -> None:
        """Keep a value in registers, computing a batch of elements at a time."""
        registers = self.allocate(value.name, value.dtype, self.layouts.of(value))
        with self.over(registers.layout) as points:
            for point, node in zip(points, compute(points), strict=True):
                self.put(registers, point, node)
        self.registers[value] = registers

    def _layout_of(self, value: Value) -> Layout:
        registers = self.registers.get(value) if value in self.facts.stored else None
        return registers.layout if registers else self.layouts.of(value)

    def _held(self, value: Value, point: Point) -> Node | None:
        is_stored = value in self.facts.stored
        if not (is_stored or value.op in ELEMENTWISE or value.op == "load"):
            return None
        slot = self.slot(self._layout_of(value), point)
        if slot is None:
            return self.through_workgroup(value, point)
        return self.take(self.registers[value], slot) if is_stored else None

    @contextmanager
    def sharing(self, words: int, owner: Value) -> Iterator[Memory]:
        """A new stretch of workgroup memory: write it inside, and read it after."""
        memory = Memory(owner.name or owner.op, is_workgroup=True)
        memory.words = round_up(words, memory.width)
        memory.position = owner.position()
        self.emit("claim", attr=memory)
        yield memory
        self.emit("publish", attr=memory)

    def share(self, memory: Memory, writes: list[Write]) -> None:
        """Write register values at indices that count such values."""
        if writes:
            type = writes[0].value.type
            if type.kind == "bool":
                writes = [w._replace(value=self.algebra.to_words(w.value)[0]) for w in writes]
            self.store(memory, writes[0].value.type, writes)

    def shared(self, memory: Memory, index: Node, type: dtype) -> Node:
        algebra, count = self.algebra, word_count(type)
        first = algebra.scale(index, count)
        words = [
            self.read_word(memory, algebra.plus(first, i), algebra.true, self.memo)
            for i in range(count)
        ]
        return algebra.from_words(words, type)

    def stage(self, value: Value) -> Memory:
        """The whole tile, in workgroup memory."""
        if value not in self.staged:
            # A loop that is being written joins its block when it closes, so this comes before it.
            inner = self.block, self.memo
            self.block, self.memo = self.statement_start
            layout = self._layout_of(value)
            with (
                self.sharing(shared_bytes(value) // 4, value) as memory,
                self.over(layout) as own,
            ):
                places = [(self.flat_index(p, value.shape), self.is_owner(layout, p)) for p in own]
                nodes = [self.element(value, p) for p in own]
                self.share(memory, [Write(*at, n) for at, n in zip(places, nodes, strict=True)])
            self.staged[value] = memory
            self.block, self.memo = inner
        return self.staged[value]

    def through_workgroup(self, value: Value, point: Point) -> Node:
        """An element that any thread may hold."""
        index = self.flat_index(point, value.shape)
        return self.shared(self.stage(value), index, register_type(value.dtype))
