"""Evaluating addresses at symbolic coordinates, to learn how accesses walk through memory."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from typing import NamedTuple

from pykern.language._backend import Shape
from pykern.language._dtypes import int32
from pykern.lower.algebra import Algebra
from pykern.lower.algebra.affine import alignment, split, terms
from pykern.lower.algebra.formats import register_type
from pykern.lower.elements import views
from pykern.lower.elements.evaluator import Elements
from pykern.lower.ir import thread_ops, tile_ops
from pykern.lower.ir.thread import Node, Point
from pykern.lower.ir.tile import TileProgram, Value

WIDEST_RUN = 16
_MAX_PROBED_ACCESSES = 24
# A butterfly reaches a tile at twice as many points with each level.
_MAX_VISITS, _MAX_EVALUATIONS = 16, 128


class Walk(NamedTuple):
    """How one access moves along one axis of a tile."""

    axis: int
    stride: int
    alignment: int  # In elements: what divides the address of the first of a run.
    masked_run: int  # How many elements from there on share one mask.
    is_store: bool
    itemsize: int
    weight: int


class Spread(NamedTuple):
    """The address of an access that moves by a fixed stride along each axis."""

    address: Node
    is_injective: bool  # No two elements share an address, whatever the run-time strides are.


Strides = dict[Node, tuple[int, int]]  # For each coordinate, the bounds of its factor.


def _strides(node: Node, known: dict[Node, Strides | None]) -> Strides | None:
    """None unless the node is a sum of coordinates, each times what all threads agree on."""
    if not node.varies or node.op is thread_ops.COORDINATE:
        return {node: (1, 1)} if node.varies else {}
    if node in known:
        return known[node]
    known[node] = None
    if node.op is thread_ops.MUL:
        fixed, moving = sorted(node.args, key=lambda arg: arg.varies)
        parts = [] if fixed.varies else [(moving, (fixed.low, fixed.high))]
    else:
        scaled = terms(split(node)[0]) if node.op in (thread_ops.SUM, thread_ops.OFFSET) else {}
        parts = [(term, (factor, factor)) for term, factor in scaled.items()]
    total: Strides = {}
    for term, factors in parts:
        if (inner := _strides(term, known)) is None:
            return None
        for at, bounds in inner.items():
            corners, (low, high) = [a * b for a in bounds for b in factors], total.get(at, (0, 0))
            total[at] = (low + min(corners), high + max(corners))
    known[node] = total or None
    return known[node]


def _may_fold(strides: Strides) -> bool:
    """Whether two points may have one address."""
    reach = 0
    for least, most, last in sorted(
        (max(low, -high, 0), max(high, -low), at.high) for at, (low, high) in strides.items()
    ):
        if least <= reach:
            return True
        reach += most * last
    return False


class Probe:
    """Knows nothing of loaded and stored values, but for what divides the variables."""

    def __init__(self, program: TileProgram) -> None:
        self.algebra = Algebra(program.target)
        self.elements = Elements(self.algebra, program, self._unknown, {}, self._skips)
        self._evaluations: Counter[Value] = Counter()  # For the present question.

    def _skips(self, value: Value) -> bool:
        self._evaluations[value] += 1
        return value.dtype.kind == "float" or self._evaluations[value] > _MAX_EVALUATIONS

    def _unknown(self, value: Value, point: Point) -> Node:
        if value.op in (tile_ops.SHARE, tile_ops.HOLD):
            return self.elements.at(value.args[0], point)
        node = self.algebra.fresh(thread_ops.UNKNOWN, register_type(value.dtype))
        node.varies = bool(point)
        if value.op is tile_ops.READ:
            node.divisor = value.attr.divisor
        return node

    def spread(self, access: Value) -> Spread | None:
        """None unless each axis has a stride, and the constant ones keep the elements apart."""
        self._evaluations.clear()
        point = tuple(
            self.algebra.node(thread_ops.COORDINATE, int32, (), (axis, size), (0, size - 1))
            if size > 1
            else self.algebra.zero
            for axis, size in enumerate(access.shape)
        )
        coordinates = [at for at in point if at.op is thread_ops.COORDINATE]
        for at in coordinates:
            at.varies = True
        strides = _strides(address := self.elements.address(access, point), {})
        if strides is None or len(strides) < len(coordinates):
            return None
        if _may_fold({at: bounds for at, bounds in strides.items() if bounds[0] == bounds[1]}):
            return None
        return Spread(address, not _may_fold(strides))

    def runs_across_words(self, access: Value, axis: int, per_word: int) -> bool:
        """Whether addresses go up by 1 all along the axis, and may start inside a word."""
        self._evaluations.clear()
        point = [self._anywhere(size, 1) for size in access.shape]

        def address(at: Node) -> Node:
            return self.elements.address(access, (*point[:axis], at, *point[axis + 1 :]))

        here, after = address(point[axis]), address(self.algebra.plus(point[axis], 1))
        start = address(self._anywhere(access.shape[axis], per_word))
        return after is self.algebra.plus(here, 1) and start.divisor < per_word

    def _anywhere(self, size: int, divisor: int) -> Node:
        """Any coordinate of an axis that is a multiple of `divisor`."""
        at = self.algebra.fresh(thread_ops.UNKNOWN, int32)
        at.low, at.high, at.divisor = 0, (size - 1) // divisor * divisor, divisor
        return at if at.high else self.algebra.zero

    def walks(self, roots: list[Value], shape: Shape) -> list[Walk]:
        """The regular accesses among `roots` and the loads that feed them.

        The roots have `shape`, axes of size 1 aside.
        """
        self._evaluations.clear()
        origin = [self._anywhere(size, WIDEST_RUN) for size in shape]
        steps = [
            [self.algebra.plus(at, axis == moved) for axis, at in enumerate(origin)]
            for moved in range(-1, len(shape))
        ]
        fitted = {
            each: [self._fitted(step, each) for step in steps] for each in {r.shape for r in roots}
        }
        ordered = sorted(roots, key=lambda root: root.op is tile_ops.STORE)
        pending = deque((root, fitted[root.shape]) for root in ordered)
        seen: dict[Value, set[Point]] = defaultdict(set)
        walks: list[Walk] = []
        probed = 0
        while pending and probed < _MAX_PROBED_ACCESSES:
            value, points = pending.pop()
            if not value.shape or points[0] in seen[value] or len(seen[value]) == _MAX_VISITS:
                continue
            seen[value].add(points[0])
            if value.op in tile_ops.ACCESSES:
                probed += 1
                walks += self._walks_of(value, points)
            # Operands go underneath, so that every store is probed before any load.
            pending.extendleft(reversed(self._operands(value, points)))
        return walks

    def _fitted(self, step: list[Node], shape: Shape) -> Point:
        coordinates = iter(step)
        return tuple([self.algebra.zero if size == 1 else next(coordinates) for size in shape])

    def _operands(self, value: Value, points: list[Point]) -> list[tuple[Value, list[Point]]]:
        if value.op in tile_ops.VIEWS:
            return [
                (
                    value.args[0],
                    [views.source_point(self.algebra, value, point) for point in points],
                )
            ]
        if value.op is tile_ops.CONCATENATE:
            return [
                (part, [views.part_point(self.algebra, value, index, point) for point in points])
                for index, part in enumerate(value.args)
            ]
        if value.op in tile_ops.ELEMENTWISE or value.op in tile_ops.ACCESSES:
            return [(arg, points) for arg in value.args]
        return []

    def _walks_of(self, access: Value, points: list[Point]) -> list[Walk]:
        first = self.elements.address(access, points[0])
        base, constant = split(first)
        is_store, itemsize = (
            access.op in (tile_ops.STORE, tile_ops.ATOMIC),
            access.attr.element.itemsize,
        )
        walks = []
        for axis, point in enumerate(points[1:]):
            neighbour, moved = split(self.elements.address(access, point))
            if neighbour is base and moved != constant:
                aligned = first.divisor if is_store else alignment(first)
                masked = self._run_under_one_mask(access, points[0], point) if is_store else aligned
                weight = access.numel * itemsize
                walks.append(
                    Walk(axis, moved - constant, aligned, masked, is_store, itemsize, weight)
                )
        return walks

    def _run_under_one_mask(self, store: Value, origin: Point, next_point: Point) -> int:
        if store.op is tile_ops.ATOMIC:
            return 1
        mask, run = self.elements.at(store.args[1], origin), 1
        while run < WIDEST_RUN:
            pairs = zip(origin, next_point, strict=True)
            last = [a if a is b else self.algebra.plus(a, 2 * run - 1) for a, b in pairs]
            if self.elements.at(store.args[1], tuple(last)) is not mask:
                break
            run *= 2
        return run
