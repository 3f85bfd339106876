"""The thread IR: a graph of scalar nodes, and statements. `thread_ops` declares the ops.

A node without an effect belongs to no block, and equal ones are one object. Any other is defined
by the `let` that holds it. A node's op and operands never change.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pykern.errors import Position
from pykern.language import _dtypes
from pykern.language._dtypes import dtype, uint32
from pykern.lower.interface import Target
from pykern.lower.ir.declarations import Op
from pykern.lower.ir.layout import Layout
from pykern.lower.ir.tile import Place, Value

MAX_DIVISOR = 1 << 30
RANGES = {
    each: (each.get_int_min_value(), each.get_int_max_value()) if each.is_int() else (0, 0)
    for each in _dtypes.ALL
}


class Node:
    """A value of 32 or 64 bits, or a bool.

    An integer lies in [low, high] and is a multiple of `divisor`, a power of two. These facts hold
    under wrap-around too: a result that might wrap gets its type's whole range.
    """

    __slots__ = (
        "args",
        "attr",
        "divisor",
        "high",
        "low",
        "name",
        "op",
        "place",
        "serial",
        "since",
        "type",
        "varies",
    )

    def __init__(self, op: Op, type: dtype, args: tuple[Node, ...], attr: Any, serial: int):
        self.op = op
        self.type = type
        self.args = args
        self.attr = attr
        self.serial = serial
        self.low, self.high = RANGES[type]
        self.divisor = 1
        self.name: str | None = None
        self.place: Place | None = None
        varies, since = False, 0
        for arg in args:
            if arg.varies:
                varies = True
            if arg.since > since:
                since = arg.since
        self.varies: bool = varies  # It may differ between the threads of a workgroup.
        self.since: int = since  # The serial of the last node with an effect that it depends on.

    def __repr__(self) -> str:
        return f"<%{self.serial} = {self.op}: {self.type}>"

    def with_args(self, args: tuple[Node, ...]) -> Node:
        """A node like this one, for a pass that replaces operands by equivalent ones."""
        copy = Node(self.op, self.type, args, self.attr, self.serial)
        copy.name, copy.place = self.name, self.place
        return copy


Point = tuple[Node, ...]  # The coordinates of one element of a tile.


@dataclass(eq=False)
class Local:
    """A thread's variable: an array of `size` elements, or one value if that is 0."""

    name: str
    type: dtype
    size: int = 0


class Pool(NamedTuple):
    """One of the shader's workgroup arrays, by its element. Only stretches in one can overlap."""

    width: int
    is_atomic: bool


@dataclass(eq=False)
class WordArray:
    """A storage binding, or a stretch of workgroup memory, addressed in words.

    A word is one `scalar`: 32 bits, except in a binding with 64-bit atomics.
    """

    name: str
    scalar: dtype = uint32
    is_workgroup: bool = False
    is_writable: bool = True
    is_atomic: bool = False
    width: int = 4  # Words to an element. Two threads never write parts of one element.
    words: int = 0
    start: int = 0  # In elements, within its pool.
    position: Position | None = None

    @property
    def pool(self) -> Pool:
        return Pool(self.width, self.is_atomic)


class Vector(NamedTuple):
    """What a fetch reads: `width` words, at an index that counts such vectors."""

    array: WordArray
    width: int


class Update(NamedTuple):
    """An atomic operation on one word: add, max, min, and, or, xor, xchg or cas."""

    array: WordArray
    name: str


class Touch(NamedTuple):
    """A tile's access to a buffer that the kernel writes."""

    array: WordArray
    access: Value
    layout: Layout
    address: Node | None  # As a function of the coordinates, if each axis has a stride.
    is_injective: bool  # Each element has an address of its own.
    is_copied: bool  # Several threads hold each element.
    commutes: bool  # An atomic whose rounds give the same in any order.
    is_handed_on: bool  # A store in which a thread also writes its neighbour's elements.
    is_from_earlier_round: bool = False


Space = Literal["workgroup", "storage"]


@dataclass(eq=False, slots=True, repr=False)
class Statement:
    op: Op
    nodes: tuple[Node, ...] = ()
    attr: Any = None
    blocks: tuple[Block, ...] = ()
    place: Place | None = None

    def __repr__(self) -> str:
        return f"<{self.op} {list(self.nodes)}>"


Block = list[Statement]


@dataclass(eq=False)
class Function:
    """A pure function of scalars, printed once however many elements it is called for."""

    name: str
    number: int
    parameters: list[Node]
    body: Block
    type: dtype


class Loaded(NamedTuple):
    """One element of a `constant_load`: `value`, where `mask` holds."""

    access: Value
    vectors: tuple[Node, ...]
    mask: Node
    value: Node
    zeroed: Node | None  # The choice between `value` and 0, if that is what the load gives.


@dataclass(eq=False)
class ThreadProgram:
    """A kernel in the thread IR, with what the passes have settled so far."""

    origin: Place
    target: Target
    threads: int
    body: Block
    functions: list[Function]
    bindings: list[WordArray]
    guards: dict[Node, Node | None]  # For each fetch, the mask of all that read it, if they agree.
    loaded: list[Loaded]
    uses: Counter[Node] = field(default_factory=Counter)
    workgroup_arrays: dict[Pool, int] = field(default_factory=dict)  # Their lengths.
    workgroup_bytes: int = 0
    has_watchdog: bool = False

    def blocks(self) -> list[Block]:
        return [self.body, *[function.body for function in self.functions]]


def statements(block: Block) -> Iterator[Statement]:
    """Every statement, nested ones included, in program order."""
    for statement in block:
        yield statement
        for inner in statement.blocks:
            yield from statements(inner)
