"""The tile IR: typed values, and the statements that order them. `tile_ops` declares the ops.

A value without an effect belongs to no block: it is a function of its operands and of its
coordinates, and is evaluated where it is needed. All others are statements.
"""

from __future__ import annotations

import ast
import enum
import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pykern.errors import Position
from pykern.language._backend import Shape
from pykern.language._dtypes import dtype
from pykern.language._function import KernelFunction
from pykern.lower.interface import GridSpec, PointerSpec, ScalarSpec, Target
from pykern.lower.ir.declarations import Op
from pykern.lower.ir.layout import Layout

_serials = itertools.count()


def next_serial() -> int:
    """A number above that of every value made so far."""
    return next(_serials)


class Home(enum.Enum):
    """Where an op's result is."""

    NOWHERE = enum.auto()  # It has none.
    COMPUTED = enum.auto()
    REGISTERS = enum.auto()  # A thread can read only the elements that the layout gives it.
    WORKGROUP = enum.auto()


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class TileOp(Op):
    home: Home = Home.NOWHERE
    is_aligned: bool = False  # Each operand is a scalar, or meets the op element for element.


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
    """A use of an op. One without a result has int1 for a type, and the shape that it works on."""

    __slots__ = (
        "args",
        "attr",
        "blocks",
        "dtype",
        "layout",
        "name",
        "op",
        "place",
        "serial",
        "shape",
    )

    def __init__(
        self,
        op: TileOp,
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
        self.layout: Layout | None = None  # `assign_layouts` gives every statement one.

    def __repr__(self) -> str:
        return f"<{self.name or 'value'} = {self.op}: {self.dtype}{list(self.shape) or ''}>"

    @property
    def numel(self) -> int:
        return math.prod(self.shape)

    @property
    def assigned_layout(self) -> Layout:
        assert self.layout is not None, self
        return self.layout

    def position(self) -> Position | None:
        return self.place.position() if self.place else None


Block = list[Value]


@dataclass(eq=False)
class Variable:
    """What a branch or a loop changes. `read` takes a snapshot, and `assign` replaces it."""

    name: str
    dtype: dtype
    shape: Shape
    divisor: int = 1  # Of every value that a scalar integer takes.


@dataclass(eq=False)
class Rounds:
    """How often a `repeat` runs. Its `round` has the same object."""

    count: int


class Argument(NamedTuple):
    name: str
    spec: ScalarSpec


class Slice(NamedTuple):
    axis: int
    taken: range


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


class Chunk(NamedTuple):
    """What `stage` copies in each round: `depth` positions along a product's inner axis."""

    axis: int
    depth: int
    along: int  # The axis that is contiguous in workgroup memory.
    is_packed: bool = False  # Two halves share a word there.
    is_pushed: bool = False  # The layout is of the whole tile, and a thread writes what it holds.


@dataclass(eq=False)
class TileProgram:
    """A kernel in the tile IR, with what the passes have settled so far."""

    function: KernelFunction
    body: Block
    pointers: dict[str, PointerSpec]
    grid: GridSpec
    target: Target
    num_warps: int | None
    is_frugal: bool = False  # Workgroup memory is too short to spend any on speed.
    threads: int = 0
    needs_short_code: bool = False
    # Results of analyses. A pass that changes the statements or their operands clears it.
    analyses: dict[Any, Any] = field(default_factory=dict)


def statements(block: Block) -> Iterator[Value]:
    """Every statement, nested ones included, in program order."""
    for statement in block:
        yield statement
        for inner in statement.blocks:
            yield from statements(inner)


def operands(value: Value) -> tuple[Value, ...]:
    """The values that it needs: its arguments, and what its function of scalars gives."""
    return (*value.args, *value.attr.results) if type(value.attr) is Region else value.args


def reachable(roots: Iterable[Value]) -> list[Value]:
    """These values and all that they need: operands first, and otherwise as they were made."""
    pending = list(roots)
    seen = set(pending)
    while pending:
        for operand in operands(pending.pop()):
            if operand not in seen:
                seen.add(operand)
                pending.append(operand)
    ordered: dict[Value, None] = {}

    def add(value: Value) -> None:
        for operand in operands(value):
            if operand not in ordered:
                add(operand)
        ordered[value] = None

    for value in sorted(seen, key=lambda value: value.serial):
        add(value)
    return list(ordered)
