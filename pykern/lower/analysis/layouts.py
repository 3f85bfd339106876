"""Choosing layouts. Values that meet element for element form a group, and share one.

Only speed depends on the choice: an element that another thread holds is fetched through
workgroup memory, and an access is widened only where its own address proves that safe.
"""

from __future__ import annotations

import math
from collections import defaultdict

from pykern._integers import next_power_of_2
from pykern.language._backend import Shape
from pykern.lower.analysis.facts import Facts
from pykern.lower.analysis.probe import Probe, Walk
from pykern.lower.layout import Layout, spread
from pykern.lower.tile_ir import ACCESSES, ELEMENTWISE, Value, Variable

_VECTOR_BYTES = 16
_LINE_BYTES = 128
_NEAR_STRIDE = 16
_MAX_PRIVATE_AXIS = 16
_WHOLE_RUNS_BELOW = 16  # Padding a shorter axis to whole runs would waste too much.
_DOT_RUN = 4
_DOT_COLUMN_THREADS = 16
_DOT_UNROLL_LIMIT = 128

Member = Value | Variable


def _squeezed(shape: Shape) -> Shape:
    return tuple([size for size in shape if size > 1])


def _wanted_run(walk: Walk) -> int:
    widest, per_word = _VECTOR_BYTES // walk.itemsize, max(4 // walk.itemsize, 1)
    if abs(walk.stride) > 1:
        return 1 if walk.is_store else max(min(widest, walk.alignment) // abs(walk.stride), 1)
    if walk.alignment < per_word:
        # Only the two ends of a long run share their words with other threads.
        return widest
    return max(min(widest, walk.alignment, walk.masked_run), per_word)


def _is_joined(value: Value) -> bool:
    while value.op in ("reshape", "permute"):
        value = value.args[0]
    return value.op == "concatenate"


class Layouts:
    def __init__(self, facts: Facts, threads: int) -> None:
        self._facts, self._threads, self.probe = facts, threads, Probe(facts)
        self._parents: dict[Member, Member] = {}
        self._chosen: dict[Member, Layout | None] = {}
        self._fitted: dict[Member, Layout] = {}
        self._members: dict[Member, list[Value]] = defaultdict(list)
        self._sliced: set[Member] = set()  # Groups that are indexed along their last axis.
        tiles = [value for value in facts.values if value.shape]
        for value in tiles:
            for other in self._partners(value):
                self._parents[self._root(other)] = self._root(value)
        for value in tiles:
            self._members[self._root(value)].append(value)
            if value.op == "slice" and value.attr[0] == len(value.shape) - 1:
                self._sliced.add(self._root(value.args[0]))

    def _partners(self, value: Value) -> list[Member]:
        op, args = value.op, list[Member](value.args)
        if op in ELEMENTWISE or op in ACCESSES or op in ("reduce", "scan", "map"):
            return [arg for arg in args if arg.shape]
        if op in ("read", "assign"):
            return [value.attr, *args]
        if op in ("dot", "gather"):
            return args[-1:]
        keeps_axes = op == "reshape" and _squeezed(value.shape) == _squeezed(args[0].shape)
        if keeps_axes and value in self._facts.resident:
            return args
        return args if op == "result" and value.args[0].op != "reduce" else []

    def _root(self, member: Member) -> Member:
        root = member
        while (parent := self._parents.get(root, root)) is not root:
            root = parent
        while member is not root:
            self._parents[member], member = root, self._parents[member]
        return root

    def of(self, member: Member) -> Layout:
        if member not in self._fitted:
            layout = self._of_group(self._root(member)) if member.shape else Layout()
            assert layout is not None
            self._fitted[member] = layout.fitted(member.shape)
        return self._fitted[member]

    def _of_group(self, root: Member) -> Layout | None:
        """None while the group's own choice is under way."""
        if root not in self._chosen:
            self._chosen[root] = None
            members, shape = self._members[root], _squeezed(root.shape)
            is_private = root in self._sliced or any(_is_joined(value) for value in members)
            self._chosen[root] = self._inherited(members) or self._for_walks(
                shape, self.probe.walks(members, shape), is_private
            )
        return self._chosen[root]

    def _inherited(self, members: list[Value]) -> Layout | None:
        """The layout in which some member arrives anyway."""
        for value in members:
            if value.op == "dot":
                return self._for_dot(value.shape)
        for value in members:
            is_reduced = value.op == "result" and value.args[0].op == "reduce"
            if is_reduced or (value.op == "permute" and value in self._facts.resident):
                source = value.args[0]
                if layout := self._of_group(self._root(source)):
                    layout = layout.fitted(source.shape)
                    return (
                        layout.without(source.attr.axis)
                        if is_reduced
                        else layout.permuted(value.attr)
                    )
        return None

    def _for_dot(self, shape: Shape) -> Layout:
        """Each thread takes a block of rows by columns, so that a loaded operand is used often."""
        runs = [1] * (len(shape) - 2) + [min(_DOT_RUN, next_power_of_2(n)) for n in shape[-2:]]
        self._shorten(runs, shape, [1] * len(shape), [0] * len(shape))
        order = list(reversed(range(len(shape))))
        layout = spread(shape, runs, order, self._threads, _DOT_COLUMN_THREADS)
        return layout._replace(unroll_limit=_DOT_UNROLL_LIMIT)

    def for_staging(self, operand: Value, shape: Shape) -> Layout:
        """How to copy a chunk of a dot's operand, in vectors along its last axis."""
        walks = self.probe.walks([operand], _squeezed(operand.shape))
        kept = [axis for axis, size in enumerate(operand.shape) if size > 1]
        walks = [walk._replace(axis=kept[walk.axis]) for walk in walks]
        walks.append(Walk(len(shape) - 1, 1, _DOT_RUN, _DOT_RUN, True, 4, 0))
        return self._for_walks(shape, walks, shortest_last_run=_DOT_RUN)

    def _for_walks(
        self, shape: Shape, walks: list[Walk], is_private: bool = False, shortest_last_run: int = 1
    ) -> Layout:
        runs, shortest, weights = [1] * len(shape), [1] * len(shape), [0] * len(shape)
        for axis, size in enumerate(shape):
            near = [w for w in walks if w.axis == axis and abs(w.stride) <= _NEAR_STRIDE]
            stores = [walk for walk in near if walk.is_store]
            longest = size & -size if size < _WHOLE_RUNS_BELOW else next_power_of_2(size)
            runs[axis] = min(max(map(_wanted_run, stores or near), default=1), longest)
            shortest[axis] = min(max([4 // w.itemsize for w in stores], default=1), runs[axis])
            weights[axis] = sum(walk.weight for walk in near)
        order = sorted(range(len(shape)), key=lambda axis: (-weights[axis], -axis))
        if shape:
            shortest[-1] = max(shortest[-1], min(shortest_last_run, runs[-1]))
        if is_private and len(shape) > 1 and shape[-1] <= _MAX_PRIVATE_AXIS:
            # With the whole axis in one thread, joining and splitting along it cost nothing.
            order.remove(len(shape) - 1)
            shortest[-1] = runs[-1]
        self._shorten(runs, shape, shortest, weights)
        first = self._threads
        if len(order) > 1 and weights[order[1]]:
            itemsize = min(walk.itemsize for walk in walks if walk.axis == order[0])
            first = max(_LINE_BYTES // itemsize // runs[order[0]], 1)
        return spread(shape, runs, order, self._threads, first)

    def _shorten(
        self, runs: list[int], shape: Shape, shortest: list[int], weights: list[int]
    ) -> None:
        """Halve the runs that matter least until every thread has work."""
        padded = math.prod(map(next_power_of_2, shape))
        while math.prod(runs) * self._threads > padded:
            spare = [axis for axis, run in enumerate(runs) if run > max(shortest[axis], 1)]
            if not spare:
                return
            runs[max(spare, key=lambda axis: (-weights[axis], runs[axis]))] //= 2
