"""Inserting the barriers that make a program's accesses happen in the order written."""

from __future__ import annotations

import math
from typing import NamedTuple, assert_never

from pykern.lower.algebra.affine import split
from pykern.lower.ir import thread_ops as ops
from pykern.lower.ir import tile_ops
from pykern.lower.ir.declarations import Effect
from pykern.lower.ir.thread import Block, Space, Statement, ThreadProgram, Touch, WordArray
from pykern.lower.passes.allocate import extent, workgroup_memory_read

# Each access is held against all since the last barrier, so one more barrier bounds that work.
_MAX_UNORDERED = 256


class _Pending(NamedTuple):
    """Accesses to buffers, and reads of workgroup memory, since the last barrier for each."""

    touches: frozenset[Touch] = frozenset()
    reads: frozenset[WordArray] = frozenset()

    def joined(self, other: _Pending) -> _Pending:
        return _Pending(self.touches | other.touches, self.reads | other.reads)

    def after(self, barrier: Space) -> _Pending:
        return _Pending(self.touches) if barrier == "workgroup" else _Pending(reads=self.reads)


def insert_barriers(program: ThreadProgram) -> None:
    _publish_together(program.body)
    finder = _Finder()
    finder.block(program.body, _Pending())
    _replace_notes(program.body, finder.barriers)


def _must_wait(earlier: Touch, later: Touch) -> bool:
    first, second = earlier.access, later.access
    kinds = {first.op, second.op}
    if earlier.array is not later.array or kinds == {tile_ops.LOAD}:
        return False
    if kinds == {tile_ops.ATOMIC}:
        # Float sums keep the order written, since it decides their rounding.
        rounds = first.attr.atomic == "add" and first.dtype.is_floating()
        is_alike = first is second or (first.attr[1:] == second.attr[1:] and not rounds)
        return not (is_alike and earlier.commutes and later.commutes)
    if kinds == {tile_ops.STORE} and first.place == second.place:
        # A repeated store is taken to fill other rows, unless it is seen to slide over itself.
        if earlier.address is None or later.address is None:
            return False
        (base, start), (other, end) = split(earlier.address), split(later.address)
        return base is other and 0 < abs(start - end) < math.prod(first.shape[-1:])
    is_own = (
        later.is_injective
        and not (earlier.is_handed_on or later.is_handed_on)
        and (earlier.address, earlier.layout) == (later.address, later.layout)
        and first.attr.element is second.attr.element
    )
    has_readers = later.is_copied and tile_ops.LOAD in kinds
    return not is_own or earlier.is_from_earlier_round or has_readers


def _overlaps(a: WordArray, b: WordArray) -> bool:
    return a.pool == b.pool and a.start < extent(b).stop and b.start < extent(a).stop


class _Finder:
    def __init__(self) -> None:
        self.barriers: dict[Statement, Space] = {}
        self._at_jumps: list[_Pending] = []

    def block(self, block: Block, pending: _Pending) -> _Pending:
        for statement in block:
            pending = self._statement(statement, pending)
        return pending

    def _statement(self, statement: Statement, pending: _Pending) -> _Pending:
        effect = statement.op.effect
        match effect:
            case Effect.READ:
                array = workgroup_memory_read(statement)
                if array and array not in pending.reads:
                    return _Pending(pending.touches, pending.reads | {array})
            case Effect.WRITE | Effect.NOTE:
                return self._synchronise(statement, pending)
            case Effect.WAIT:
                return pending.after(statement.attr)
            case Effect.BRANCH:
                first, second = [self.block(arm, pending) for arm in statement.blocks]
                return first if first is second else first.joined(second)
            case Effect.JUMP:
                self._at_jumps[-1] = self._at_jumps[-1].joined(pending)
            case Effect.SCOPE | Effect.LOOP | Effect.REPEAT:
                return self._enclosed(statement.blocks[0], pending, effect is not Effect.SCOPE)
            case Effect.UPDATE | Effect.EXIT | Effect.NONE:
                pass
            case _:
                assert_never(effect)
        return pending

    def _enclosed(self, body: Block, pending: _Pending, repeats: bool) -> _Pending:
        self._at_jumps.append(_Pending())
        end = self.block(body, pending).joined(self._at_jumps[-1])
        earlier = frozenset(touch._replace(is_from_earlier_round=True) for touch in end.touches)
        again = pending.joined(_Pending(earlier, end.reads))
        if repeats and again != pending:
            end = self.block(body, again)
        return end.joined(self._at_jumps.pop())

    def _synchronise(self, statement: Statement, pending: _Pending) -> _Pending:
        op, subject = statement.op, statement.attr
        if op is ops.TOUCH:
            is_crowded = len(pending.touches) >= _MAX_UNORDERED
            if is_crowded or any(_must_wait(touch, subject) for touch in pending.touches):
                self.barriers[statement] = "storage"
        elif op is ops.PUBLISH or (
            op is ops.CLAIM and any(_overlaps(subject, read) for read in pending.reads)
        ):
            self.barriers[statement] = "workgroup"
        if statement in self.barriers:
            pending = pending.after(self.barriers[statement])
        return _Pending(pending.touches | {subject}, pending.reads) if op is ops.TOUCH else pending


def _publish_together(block: Block) -> None:
    """Of stretches that are written one after another, only the last needs a barrier."""
    waiting: Statement | None = None
    needless = set()
    for statement in block:
        if statement.op is ops.PUBLISH:
            needless.add(waiting)
            waiting = statement
        elif not _only_writes(statement):
            waiting = None
        for inner in statement.blocks:
            _publish_together(inner)
    block[:] = [statement for statement in block if statement not in needless]


def _only_writes(statement: Statement) -> bool:
    """Whether it neither reads workgroup memory nor leaves the straight path."""
    if statement.op is ops.IF:
        return all(each.op is ops.WRITE for inner in statement.blocks for each in inner)
    leaves = statement.blocks or statement.op.effect in (Effect.JUMP, Effect.EXIT)
    return not (leaves or workgroup_memory_read(statement))


def _replace_notes(block: Block, barriers: dict[Statement, Space]) -> None:
    replaced = []
    for statement in block:
        if statement in barriers:
            replaced.append(Statement(ops.BARRIER, attr=barriers[statement], place=statement.place))
        elif statement.op not in (ops.TOUCH, ops.CLAIM, ops.PUBLISH):
            replaced.append(statement)
        for inner in statement.blocks:
            _replace_notes(inner, barriers)
    block[:] = replaced
