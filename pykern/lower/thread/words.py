"""The vectoriser: reading and writing 32-bit words, several at once where the address allows.

An address is a base plus a constant. If the base is a multiple of 2 or 4, the word is one lane of
a vector, and neighbouring words find the same vector because equal nodes are one object.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from pykern.language._dtypes import int1, uint32
from pykern.lower.analysis.facts import Facts
from pykern.lower.thread.affine import alignment, split
from pykern.lower.thread.code import Code
from pykern.lower.thread.ir import Local, Memory, Node

_PAST_ANY_BINDING = 1 << 29  # In words.


class Write(NamedTuple):
    address: Node
    mask: Node
    value: Node


def runs(writes: Iterable[Write]) -> Iterator[list[Write]]:
    """The writes, gathered into runs of consecutive addresses."""
    by_base: dict[Node | None, list[tuple[int, Write]]] = {}
    for write in writes:
        base, constant = split(write.address)
        by_base.setdefault(base, []).append((constant, write))
    for entries in by_base.values():
        entries.sort(key=lambda entry: entry[0])
        start = 0
        for index, (constant, _) in enumerate(entries, 1):
            if index == len(entries) or entries[index][0] != constant + 1:
                yield [write for _, write in entries[start:index]]
                start = index


class Words(Code):
    def __init__(self, facts: Facts, threads: int) -> None:
        super().__init__(facts, threads)
        self.guards: dict[Node, Node] = {}
        self.issued: list[Node] = []  # Read-only vectors, in the order asked for.
        # Each choice between a loaded value and 0: the value, its mask, and the vectors it is from.
        self.zero_filled: list[tuple[Node, Node, Node, list[Node]]] = []

    def divide_address(self, address: Node, unit: int) -> tuple[Node, int]:
        """(index, lane) in vectors of `unit`, which divides the address's base."""
        base, constant = split(address)
        index = self.algebra.zero
        if base is not None:
            index = self.algebra.shift_down(base, unit.bit_length() - 1)
        return self.algebra.plus(index, constant // unit), constant % unit

    def read_word(
        self, memory: Memory, address: Node, mask: Node, reads: dict[object, Node]
    ) -> Node:
        """The word at an address; anything where `mask` is false.

        `reads` holds the vectors already read from memory that can change.
        """
        algebra = self.algebra
        width = min(alignment(address), memory.width if memory.is_workgroup else 4)
        index, lane = self.divide_address(address, width)
        if memory.is_workgroup:
            # Padding may point past the end, and only buffers are checked by the hardware.
            index = algebra.clamp(index, -(-memory.words // width))
        if memory.is_writable:
            key = (memory, width, index)
            if key not in reads:
                reads[key] = self.pin("fetch", memory.scalar, [index], (memory, width))
            vector = reads[key]
        else:
            vector = algebra.node("fetch", memory.scalar, (index,), (memory, width))
            self.issued.append(vector)
        if self.guards.setdefault(vector, mask) is not mask:
            self.guards[vector] = algebra.true
        return algebra.node("lane", memory.scalar, (vector,), lane) if width > 1 else vector

    def apply_guards(self) -> None:
        """Point reads that no lane needs at one place, so that they cost no memory traffic.

        WebGPU makes a read outside a buffer harmless, so a vector whose lanes have different masks
        is simply read. This changes nodes in place, and so comes last.
        """
        algebra, reads_zero = self.algebra, self.facts.target.reads_zero_outside
        for vector, mask in self.guards.items():
            memory, width = vector.attr
            is_outside = reads_zero and not memory.is_writable
            nowhere = algebra.const(_PAST_ANY_BINDING // width if is_outside else 0)
            vector.args = (algebra.select(mask, vector.args[0], nowhere),)
        for choice, loaded, mask, vectors in self.zero_filled if reads_zero else ():
            if all([self.guards[vector] is mask for vector in vectors]):
                choice.op, choice.args = "assume", (loaded,)

    def write_words(self, memory: Memory, writes: list[Write]) -> None:
        # Computing every value first puts all the loads in flight before the first branch.
        self.emit("compute", [write.value for write in writes])
        for run in runs(writes):
            while run:
                first = run[0]
                width = min(first.address.divisor, 4)
                while width > len(run) or any([w.mask is not first.mask for w in run[:width]]):
                    width //= 2
                if first.mask is not self.algebra.false:
                    memory.width = min(memory.width, width)
                index = self.divide_address(first.address, width)[0]
                with self.when(first.mask):
                    self.emit("write", [index, *[write.value for write in run[:width]]], memory)
                run = run[width:]

    def swap(self, memory: Memory, address: Node, expected: Node, new: Node) -> tuple[Node, Node]:
        """One weak compare-and-swap: the old word, and whether it was replaced."""
        outcome = self.pin("atomic", memory.scalar, [address, expected, new], (memory, "cas"))
        return (
            self.algebra.node("member", memory.scalar, (outcome,), "old_value"),
            self.algebra.node("member", int1, (outcome,), "exchanged"),
        )

    def change_word(self, memory: Memory, address: Node, change: Callable[[Node], Node]) -> Node:
        """Atomically replace a word by a function of it, and give the old word."""
        seen = Local("seen", uint32)
        self.set(seen, self.pin("fetch", uint32, [address], (memory, 1)))
        with self.nested(keeps_memo=False) as body:
            expected = self.get(seen)
            new = change(expected)
            with self.when(self.algebra.equal(new, expected)):
                self.emit("break")
            old, swapped = self.swap(memory, address, expected, new)
            with self.when(swapped):
                self.emit("break")
            self.set(seen, old)
        self.emit("loop", blocks=(body,))
        return self.get(seen)
