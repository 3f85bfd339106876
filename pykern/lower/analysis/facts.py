"""Which buffers a kernel writes, and which values depend on what threads hold."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property

from pykern.lower.ir import tile_ops as ops
from pykern.lower.ir.tile import Home, TileProgram, Value, Variable, reachable, statements

# Even a scalar result of one of these reaches each thread on its own.
_FROM_THREADS = {op for op in ops.STATEMENTS if op.home is not Home.NOWHERE} - {ops.READ, ops.HOLD}


def facts_of(program: TileProgram) -> Facts:
    if Facts not in program.analyses:
        program.analyses[Facts] = Facts(program)
    facts: Facts = program.analyses[Facts]
    return facts


class Facts:
    def __init__(self, program: TileProgram) -> None:
        self._body, self._pointers = program.body, program.pointers
        self.statements = list(statements(program.body))

    @cached_property
    def values(self) -> list[Value]:
        """Every statement and every value that one needs, operands first."""
        return reachable(self.statements)

    @cached_property
    def products(self) -> int:
        """How many dots there were before they were split."""
        return len({each.args for each in self.statements if each.op is ops.MULTIPLY})

    @cached_property
    def dots(self) -> list[Value]:
        return [each for each in self.statements if each.op is ops.DOT]

    @cached_property
    def looped(self) -> set[Value]:
        """The statements that may run more than once."""
        loops = [each for each in self.statements if each.op in (ops.LOOP, ops.REPEAT)]
        return {each for loop in loops for each in statements(loop.blocks[0])}

    @cached_property
    def written(self) -> frozenset[str]:
        """The pointer arguments that the kernel may write through."""
        writes = (ops.STORE, ops.ATOMIC)
        return frozenset(each.attr.argument for each in self.statements if each.op in writes)

    @cached_property
    def written_buffers(self) -> set[str]:
        return {self._pointers[argument].buffer for argument in self.written}

    @cached_property
    def accesses(self) -> list[Value]:
        found = [each.attr if each.op is ops.ISSUE else each for each in self.statements]
        return [each for each in found if each.op in ops.ACCESSES]

    @cached_property
    def read(self) -> frozenset[str]:
        """The pointer arguments that the kernel may load from, or update atomically."""
        return frozenset(each.attr.argument for each in self.accesses if each.op is not ops.STORE)

    @cached_property
    def assigned(self) -> dict[Variable, list[Value]]:
        assigned = defaultdict(list)
        for statement in self.statements:
            if statement.op is ops.ASSIGN:
                assigned[statement.attr].append(statement.args[0])
        return assigned

    @cached_property
    def users(self) -> dict[Value, list[Value]]:
        users = defaultdict(list)
        for value in self.values:
            for arg in value.args:
                users[arg].append(value)
        return dict(users)

    @cached_property
    def resident(self) -> set[Value]:
        """The tiles in registers, and those computed from them element for element."""
        resident: set[Value] = set()
        for value in self.values:
            follows = value.op is not ops.BROADCAST and not resident.isdisjoint(value.args)
            if value.shape and (follows or value.op.home is Home.REGISTERS):
                resident.add(value)
        return resident

    @cached_property
    def from_memory(self) -> set[Value]:
        """The values that are computed from loaded ones."""
        found: set[Value] = set()
        for value in self.values:
            if value.op in (ops.LOAD, ops.CONSTANT_LOAD) or not found.isdisjoint(value.args):
                found.add(value)
        return found

    @cached_property
    def fences(self) -> set[Value]:
        """A scalar atomic whose old value is used is a lock or a ticket.

        Then every scalar atomic orders the accesses around it, since any may be the release.
        """
        scalars = {each for each in self.statements if each.op is ops.ATOMIC and each.numel == 1}
        return scalars if any(each in self.users for each in scalars) else set()

    @cached_property
    def unsteady(self) -> set[Value]:
        """The values that WGSL cannot prove to be the same for every thread."""
        reads = defaultdict(list)
        for statement in self.statements:
            if statement.op is ops.READ:
                reads[statement.attr].append(statement)
        pending = [each for each in self.values if each.shape or each.op in _FROM_THREADS]
        found = set(pending)
        while pending:
            value = pending.pop()
            for user in reads[value.attr] if value.op is ops.ASSIGN else self.users.get(value, ()):
                if user not in found:
                    found.add(user)
                    pending.append(user)
        return found
