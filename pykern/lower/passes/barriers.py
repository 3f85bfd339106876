"""Inserting the barriers that make a program's accesses happen in the order written."""

from __future__ import annotations

from typing import NamedTuple

from pykern.lower.layout import Layout
from pykern.lower.passes.allocate import extent, workgroup_memory_read
from pykern.lower.thread.affine import split, terms
from pykern.lower.thread.ir import Block, Memory, Node, Statement
from pykern.lower.tile_ir import Value


class Touch(NamedTuple):
    """A tile's access to a buffer that the kernel writes."""

    memory: Memory
    access: Value
    layout: Layout
    first_address: Node  # Of this thread's first element.
    is_copied: bool  # Several threads hold each element.
    is_from_earlier_round: bool = False


# The accesses to buffers, and the reads of workgroup memory, since the last barrier for each.
Pending = frozenset[Touch | Memory]


def _is_one_to_one(address: Node) -> bool:
    """Whether the address is built from coordinates by sums and products alone."""
    if not address.varies or address.op == "thread":
        return True
    if address.op in ("and", "shr"):
        return address.args[0].op in ("thread", "shr") and _is_one_to_one(address.args[0])
    return address.op in ("sum", "offset", "mul") and all(map(_is_one_to_one, address.args))


def _must_wait(earlier: Touch, later: Touch) -> bool:
    kinds = {earlier.access.op, later.access.op}
    if earlier.memory is not later.memory or kinds == {"load"}:
        return False
    if kinds == {"atomic"}:
        return earlier.access is not later.access
    if earlier.layout != later.layout or earlier.access.attr.element != later.access.attr.element:
        return True
    (base, start), (other, end) = split(earlier.first_address), split(later.first_address)
    if kinds == {"store"}:
        if base is other:
            return 0 < abs(start - end) < earlier.access.numel
        # Tiles a run-time distance apart are taken to be apart, as rows and channels are.
        return not all(map(_is_one_to_one, [*terms(base), *terms(other)]))
    is_same_place = earlier.access.args[0] is later.access.args[0] or (
        len(later.layout.axes) <= 1 and later.first_address is earlier.first_address
    )
    is_own = is_same_place and (base, start) == (other, end) and _is_one_to_one(later.first_address)
    return not is_own or later.is_copied or earlier.is_from_earlier_round


def _overlaps(a: Memory, b: Memory) -> bool:
    return a.width == b.width and a.start < extent(b).stop and b.start < extent(a).stop


class _Barriers:
    def __init__(self) -> None:
        self._at_jumps: list[Pending] = []

    def block(self, block: Block, pending: Pending) -> Pending:
        for statement in block:
            pending = self._statement(statement, pending)
        return pending

    def _statement(self, statement: Statement, pending: Pending) -> Pending:
        op = statement.op
        if op in ("claim", "touch", "publish", "barrier"):
            return self._synchronise(statement, pending)
        if memory := workgroup_memory_read(statement):
            return pending if memory in pending else pending | {memory}
        if op == "if":
            return self.block(statement.blocks[0], pending) | self.block(
                statement.blocks[1], pending
            )
        if op in ("break", "continue"):
            self._at_jumps[-1] |= pending
        elif op in ("loop", "for", "scope"):
            self._at_jumps.append(frozenset())
            end = self.block(statement.blocks[0], pending) | self._at_jumps[-1]
            if op != "scope":
                again = {
                    e._replace(is_from_earlier_round=True) if isinstance(e, Touch) else e
                    for e in end
                }
                end = self.block(statement.blocks[0], pending | again)
            return end | self._at_jumps.pop()
        return pending

    def _synchronise(self, statement: Statement, pending: Pending) -> Pending:
        """A note becomes a barrier by getting a block that holds one."""
        op, subject = statement.op, statement.attr
        reads = frozenset(each for each in pending if isinstance(each, Memory))
        touches = frozenset(each for each in pending if isinstance(each, Touch))
        if op == "claim":
            is_needed, space = any(_overlaps(subject, read) for read in reads), "workgroup"
        elif op == "touch":
            is_needed, space = any(_must_wait(touch, subject) for touch in touches), "storage"
        else:
            is_needed, space = True, "workgroup" if op == "publish" else subject
        if is_needed and op != "barrier":
            statement.blocks = ([Statement("barrier", attr=space)],)
        if is_needed or statement.blocks:
            pending = touches if space == "workgroup" else reads
        return pending | {subject} if op == "touch" else pending


def _publish_together(block: Block) -> None:
    """Of stretches that are written one after another, only the last needs a barrier."""
    waiting: Statement | None = None
    for statement in block:
        if statement.op == "publish":
            if waiting:
                waiting.op = "compute"
            waiting = statement
        elif statement.op in ("for", "loop", "scope", "break", "continue", "return") or (
            workgroup_memory_read(statement)
            or any(each.op != "write" for inner in statement.blocks for each in inner)
        ):
            waiting = None
        for inner in statement.blocks:
            _publish_together(inner)


def insert_barriers(body: Block) -> None:
    _publish_together(body)
    _Barriers().block(body, frozenset())
