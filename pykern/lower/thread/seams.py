"""Stores of 8- or 16-bit elements in rows that start inside a word.

Two neighbouring threads' runs then meet inside a word too. The first hands its part to the second,
which stores that word whole, so only the ends of a row need atomics.
"""

from __future__ import annotations

from pykern._integers import cdiv
from pykern.language._dtypes import uint32
from pykern.lower.algebra.affine import split
from pykern.lower.ir import thread_ops as ops
from pykern.lower.ir.layout import Axis
from pykern.lower.ir.thread import Node, Point
from pykern.lower.ir.tile import Value
from pykern.lower.thread.parts import Thread
from pykern.lower.thread.words import Write


def seams_of(thread: Thread, store: Value) -> Seams | None:
    """None if the store's threads share no words, or cannot be shown to be neighbours in memory."""
    per_word = 4 // store.attr.element.itemsize
    if per_word < 2 or thread.program.is_frugal:
        return None
    for number, axis in enumerate(store.assigned_layout.axes):
        is_in_words = axis.threads > 1 and axis.run % per_word == 0
        if is_in_words and thread.probe.runs_across_words(store, number, per_word):
            return Seams(thread, store, number) if _has_room(thread, store, axis) else None
    return None


def _has_room(thread: Thread, store: Value, axis: Axis) -> bool:
    """Workgroup memory that is short would make a product's or a table's accesses narrow."""
    layout, program = store.assigned_layout, thread.program
    words = program.threads * cdiv(min(layout.slots, layout.unroll_limit), axis.run)
    fits = 4 * (thread.workgroup.reserved_words + words) <= program.target.max_workgroup_bytes
    return fits or axis.thread_bits < program.target.subgroup_size


class Seams:
    """Along one axis of a store."""

    def __init__(self, thread: Thread, store: Value, number: int) -> None:
        self._thread, self._algebra, self._store = thread, thread.algebra, store
        self._number, self._axis = number, store.assigned_layout.axes[number]
        self._element = store.attr.element
        self._lane = thread.ownership.lane(self._axis)

    def store(self, points: list[Point], writes: list[Write], may_collide: bool) -> None:
        algebra, buffers, element = self._algebra, self._thread.buffers, self._element
        array, runs = buffers.binding(self._store), self._runs(points, writes)
        packed = [buffers.packed(run, element) for _, run in runs]
        tails = [self._tail(run, words) for (_, run), words in zip(runs, packed, strict=True)]
        for (start, run), words, tail in zip(runs, packed, self._from_previous(tails), strict=True):
            # Padding takes nothing over, since its addresses may be anything.
            takes = algebra.both(algebra.less(algebra.zero, self._lane), self._is_real(start))
            gives = algebra.less(self._lane, algebra.const(self._axis.threads - 1))
            gives = algebra.both(gives, self._is_real(algebra.plus(start, len(run))))
            shift = buffers.locate(run[0].address, element)[1]
            *own, spilt = buffers.shifted(words, shift, self._before(tail, takes))
            for write in own:
                buffers.write_bits(array, write, may_collide)
            with self._thread.code.when(algebra.invert(gives)):
                buffers.write_bits(array, spilt, may_collide)

    def _is_real(self, coordinate: Node) -> Node:
        return self._algebra.less(coordinate, self._algebra.const(self._axis.size))

    def _runs(self, points: list[Point], writes: list[Write]) -> list[tuple[Node, list[Write]]]:
        """Each with the coordinate at which it starts."""
        runs: dict[object, tuple[Node, list[Write]]] = {}
        for point, write in zip(points, writes, strict=True):
            at = point[self._number]
            key = point[: self._number], split(at)[1] // self._axis.run, point[self._number + 1 :]
            runs.setdefault(key, (at, []))[1].append(write)
        return list(runs.values())

    def _tail(self, run: list[Write], words: list[Write]) -> Node:
        """A run's last word. Its first lane never spills over, and carries the others' masks."""
        algebra, flags = self._algebra, self._flags()
        tail = algebra.keep_bits(
            words[-1].value, (1 << 32) - (1 << self._element.primitive_bitwidth)
        )
        for flag, lane in zip(flags, run[-len(flags) :], strict=True):
            tail = algebra.select(lane.mask, algebra.either(tail, flag), tail)
        return tail

    def _before(self, tail: Node, takes: Node) -> Write:
        """The previous thread's tail, as the word before a run."""
        algebra = self._algebra
        masks = [
            algebra.invert(algebra.is_zero(algebra.both(tail, flag))) for flag in self._flags()
        ]
        masks = [algebra.false, *[algebra.both(takes, mask) for mask in masks]]
        return Write(algebra.zero, self._thread.buffers.bits(masks, self._element), tail)

    def _flags(self) -> list[Node]:
        return [self._algebra.const(1 << n, uint32) for n in range(4 // self._element.itemsize - 1)]

    def _from_previous(self, words: list[Node]) -> list[Node]:
        """The words as the thread before this one has them. The first gets the last one's."""
        thread, algebra = self._thread, self._algebra
        previous = algebra.keep_bits(algebra.plus(self._lane, -1), self._axis.threads - 1)
        differing = thread.ownership.distance(self._axis, previous)
        if self._axis.thread_bits < algebra.target.subgroup_size:
            amount = algebra.resize(differing, uint32)
            return [thread.code.pin(ops.SHUFFLE_FROM, uint32, [word, amount]) for word in words]
        own, threads = thread.ownership.thread, thread.program.threads
        starts = range(0, threads * len(words), threads)
        with thread.workgroup.stretch(threads * len(words), self._store) as array:
            pairs = zip(starts, words, strict=True)
            writes = [Write(algebra.plus(own, at), algebra.true, word) for at, word in pairs]
            thread.workgroup.write(array, writes)
        other = algebra.either(own, differing, ops.XOR)
        return [thread.workgroup.read(array, algebra.plus(other, at), uint32) for at in starts]
