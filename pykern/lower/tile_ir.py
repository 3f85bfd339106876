"""The tile IR: typed values, and the statements that order them.

A pure value belongs to no block: it is a function of its operands and of its coordinates, and is
evaluated where it is needed. Only what depends on time or on other threads is a statement.
"""

from __future__ import annotations

import ast
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from pykern.errors import Position
from pykern.language._backend import Shape
from pykern.language._dtypes import dtype, int1
from pykern.language._function import KernelFunction
from pykern.language._primitives import PRIMITIVES

ELEMENTWISE = frozenset({*PRIMITIVES, "cast", "bitcast"})
VIEWS = frozenset({"broadcast", "reshape", "permute", "slice"})
ACCESSES = frozenset({"load", "store", "atomic"})  # Operands: offset, mask, values.
# Results that threads keep in registers. A load from a buffer that the kernel writes is one too.
STORED = frozenset({"read", "result", "atomic", "gather", "dot"})

_serials = itertools.count()


def next_serial() -> int:
    """A number above that of every value made so far."""
    return next(_serials)


class Place(NamedTuple):
    """The syntax that a value came from."""

    function: KernelFunction
    node: ast.expr | ast.stmt
    caller: Place | None

    def position(self) -> Position:
        node = self.node
        one_line = node.end_lineno == node.lineno and node.end_col_offset
        return Position(
            self.function.file,
            self.function.__name__,
            node.lineno,
            node.col_offset,
            one_line or 1 << 16,
            self.caller.position() if self.caller else None,
        )


class Value:
    """An operation. Those without a result (store, assign, if, ...) have int1 for a type."""

    __slots__ = ("args", "attr", "blocks", "dtype", "name", "op", "place", "serial", "shape")

    def __init__(
        self,
        op: str,
        args: tuple[Value, ...],
        element: dtype,
        shape: Shape,
        attr: Any,
        place: Place | None,
    ) -> None:
        self.op = op
        self.args = args
        self.dtype = element
        self.shape = shape
        self.attr = attr
        self.place = place
        self.blocks: tuple[Block, ...] = ()
        self.name: str | None = None
        self.serial = next(_serials)

    @property
    def numel(self) -> int:
        return math.prod(self.shape)

    def position(self) -> Position | None:
        return self.place.position() if self.place else None


Block = list[Value]


@dataclass(eq=False)
class Variable:
    """What a branch or a loop changes. `read` takes a snapshot, and `assign` replaces it."""

    name: str
    dtype: dtype
    shape: Shape


class Region(NamedTuple):
    """A function of scalars, the attribute of reduce, scan and map. Its body is their block."""

    parameters: list[Value]
    results: list[Value]
    axis: int
    backwards: bool


class Access(NamedTuple):
    """The attribute of a load, store or atomic."""

    argument: str
    element: dtype
    atomic: str = ""


def statements(block: Block) -> Iterator[Value]:
    """Every statement, nested ones included, in program order."""
    for statement in block:
        yield statement
        for inner in statement.blocks:
            yield from statements(inner)


def reachable(block: Block) -> list[Value]:
    """Every statement and every value that one uses, operands first."""
    pending = list(statements(block))
    seen = set(pending)
    while pending:
        value = pending.pop()
        results = value.attr.results if isinstance(value.attr, Region) else ()
        for operand in (*value.args, *results):
            if operand not in seen:
                seen.add(operand)
                pending.append(operand)
    return sorted(seen, key=lambda value: value.serial)


def verify(values: list[Value]) -> None:
    """Check what the later passes rely on. A failure is a fault of the compiler's."""
    for value in values:
        operands = value.args
        if value.op in ELEMENTWISE or value.op in ACCESSES:
            assert all(each.shape in ((), value.shape) for each in operands), value.op
        if value.op in PRIMITIVES:
            assert len({each.dtype for each in operands[value.op == "select" :]}) == 1, value.op
        elif value.op in ACCESSES:
            assert operands[0].shape == value.shape and operands[1].dtype is int1, value.op
        elif value.op == "if":
            assert (operands[0].dtype, operands[0].shape) == (int1, ())
        elif value.op == "assign":
            assert (operands[0].dtype, operands[0].shape) == (value.attr.dtype, value.attr.shape)
