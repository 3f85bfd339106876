"""Assigning layouts. Values that meet element for element form a group, and share one.

Only speed depends on the choice: an element that another thread holds is fetched through
workgroup memory, and an access is widened only where its own address proves that safe.
"""

from __future__ import annotations

from collections import defaultdict

from pykern.language._backend import Shape
from pykern.lower.analysis import layout_rules
from pykern.lower.analysis.facts import facts_of
from pykern.lower.analysis.probe import Probe
from pykern.lower.ir import tile_ops as ops
from pykern.lower.ir.layout import Layout, squeezed
from pykern.lower.ir.tile import TileProgram, Value, Variable

Member = Value | Variable
_CUTS = ops.VIEWS - {ops.BROADCAST}


def assign_layouts(program: TileProgram) -> None:
    """Every statement and resident tile gets one, and so does any other member of their groups."""
    facts, groups = facts_of(program), _Groups(program)
    for statement in facts.statements:
        if statement.op is ops.STAGE:
            groups.arrange_staging(statement)
        elif statement.op is ops.PANEL:
            statement.layout = Layout()
        elif statement.op is ops.RESULT:
            owner = statement.args[0]
            layout = owner.assigned_layout
            statement.layout = layout.without(owner.attr.axis) if owner.op is ops.REDUCE else layout
        else:
            statement.layout = groups.layout(statement)
    for value in facts.values:
        is_needed = value in facts.resident and (value.op.is_aligned or value.op is ops.CONCATENATE)
        if value.layout is None and (is_needed or groups.is_settled(value)):
            value.layout = groups.layout(value)


def _is_joined(value: Value) -> bool:
    while value.op in (ops.RESHAPE, ops.PERMUTE):
        value = value.args[0]
    return value.op is ops.CONCATENATE


class _Groups:
    def __init__(self, program: TileProgram) -> None:
        self._resident, self._threads = facts_of(program).resident, program.threads
        self._probe = Probe(program)
        self._parents: dict[Member, Member] = {}
        self._chosen: dict[Member, Layout | None] = {}
        self._fitted: dict[tuple[Member, Shape], Layout] = {}
        self._members: dict[Member, list[Value]] = defaultdict(list)
        self._sliced: set[Member] = set()  # Groups that are indexed along their last axis.
        tiles = [value for value in facts_of(program).values if value.shape]
        for value in tiles:
            for other in self._partners(value):
                self._parents[self._root(other)] = self._root(value)
        for value in tiles:
            self._members[self._root(value)].append(value)
            if value.op is ops.SLICE and value.attr.axis == len(value.shape) - 1:
                self._sliced.add(self._root(value.args[0]))

    def _partners(self, value: Value) -> list[Member]:
        op, args = value.op, list[Member](value.args)
        partners = [arg for arg in args if arg.shape] if op.is_aligned else []
        if isinstance(value.attr, Variable):
            return [value.attr, *partners]
        if op is ops.GATHER:
            return args[-1:]
        if op is ops.RESULT:
            return [] if value.args[0].op is ops.REDUCE else args
        keeps_axes = op is ops.RESHAPE and squeezed(value.shape) == squeezed(args[0].shape)
        return args if keeps_axes and value in self._resident else partners

    def _root(self, member: Member) -> Member:
        root = member
        while (parent := self._parents.get(root, root)) is not root:
            root = parent
        while member is not root:
            self._parents[member], member = root, self._parents[member]
        return root

    def is_settled(self, value: Value) -> bool:
        return not value.shape or self._root(value) in self._chosen

    def layout(self, value: Value) -> Layout:
        key = (self._root(value), value.shape)
        if key not in self._fitted:
            layout = self._of_group(key[0]) if value.shape else Layout()
            assert layout is not None
            self._fitted[key] = layout.fitted(value.shape)
        return self._fitted[key]

    def _of_group(self, root: Member) -> Layout | None:
        """None while the group's own choice is under way."""
        if root not in self._chosen:
            self._chosen[root] = None
            members, shape = self._members[root], squeezed(root.shape)
            is_private = root in self._sliced or any(_is_joined(value) for value in members)
            self._chosen[root] = self._inherited(members) or layout_rules.for_walks(
                shape, self._threads, self._probe.walks(members, shape), is_private
            )
        return self._chosen[root]

    def _inherited(self, members: list[Value]) -> Layout | None:
        """The layout in which some member arrives anyway."""
        for value in members:
            if value.op is ops.MULTIPLY:
                return layout_rules.for_product(value.shape, self._threads)
        for value in members:
            is_reduced = value.op is ops.RESULT and value.args[0].op is ops.REDUCE
            if is_reduced or (value.op is ops.PERMUTE and value in self._resident):
                source = value.args[0]
                if layout := self._of_group(self._root(source)):
                    layout = layout.fitted(source.shape)
                    return (
                        layout.without(source.attr.axis)
                        if is_reduced
                        else layout.permuted(value.attr)
                    )
        return next(filter(None, map(self._cut_from_product, members)), None)

    def _cut_from_product(self, view: Value) -> Layout | None:
        """For a part of a product, the layout in which the threads hold it already."""
        chain, source = [], view
        while source.op in _CUTS and source.args[0].shape:
            chain.append(source)
            source = source.args[0]
        if not chain or source not in self._resident:
            return None
        if not any(each.op is ops.MULTIPLY for each in self._members[self._root(source)]):
            return None
        whole = self._of_group(self._root(source))
        return whole and layout_rules.for_part(
            whole.fitted(source.shape), chain, self._probe.algebra
        )

    def arrange_staging(self, stage: Value) -> None:
        """Threads push what they hold; anything else is computed where it is best written from."""
        tile, chunk = stage.args[0], stage.attr
        if tile in self._resident and tile.shape[chunk.axis] % chunk.depth == 0:
            stage.attr, stage.layout = chunk._replace(is_pushed=True), self.layout(tile)
            return
        kept = [axis for axis, size in enumerate(tile.shape) if size > 1]
        walks = self._probe.walks([tile], squeezed(tile.shape))
        walks = [walk._replace(axis=kept[walk.axis]) for walk in walks]
        stage.layout = layout_rules.for_staging(stage.shape, self._threads, walks, chunk.along)
