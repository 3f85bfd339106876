"""Reductions and scans: in registers, then across a subgroup, then through workgroup memory.

Padding lies at the end of an axis, so of two partial results the earlier is real if the later is.
"""

from __future__ import annotations

import functools

from pykern.language._dtypes import uint32
from pykern.lower.layout import Axis
from pykern.lower.thread.ir import Local, Node, Point
from pykern.lower.thread.tiles import Registers, Tiles, word_count
from pykern.lower.thread.words import Write
from pykern.lower.tile_ir import Value

Partial = list[Node]  # One value for each tile that is being combined.

_RADIX = 16
_EXCHANGE_WORDS = 1024
_SYMMETRIC = frozenset({"add", "mul", "min", "max", "and", "or", "xor"})


class _Fold:
    """One reduce or scan."""

    def __init__(self, code: Tiles, value: Value) -> None:
        self.code, self.algebra, self.value = code, code.algebra, value
        self.layout = code.layouts.of(value)
        self.index: int = value.attr.axis
        self.axis: Axis = self.layout.axes[self.index]
        self.lane = code.lane(self.axis)
        self.rows = self.layout.without(self.index)

    def point(self, row: Point, at: Node) -> Point:
        return (*row[: self.index], at, *row[self.index :])

    def elements(self, row: Point, at: Node) -> Partial:
        return [self.code.element(tile, self.point(row, at)) for tile in self.value.args]

    def is_real(self, at: Node) -> Node:
        return self.algebra.less(at, self.algebra.const(self.axis.size))

    def choose(self, condition: Node, a: Partial, b: Partial) -> Partial:
        return [self.algebra.select(condition, x, y) for x, y in zip(a, b, strict=True)]

    def combine(self, earlier: Partial, later: Partial) -> Partial:
        return self.code.call(self.value, [*earlier, *later])

    def combine_all(self, parts: list[tuple[Node, Partial]]) -> Partial:
        """Combine, pairwise, partials that are given with the coordinate at which each starts."""
        if len(parts) == 1:
            return parts[0][1]
        half = len(parts) // 2
        earlier, later = self.combine_all(parts[:half]), self.combine_all(parts[half:])
        return self.choose(self.is_real(parts[half][0]), self.combine(earlier, later), earlier)

    def accumulators(self) -> list[Local]:
        return [
            self.code.allocate("total", tile.dtype, self.rows._replace(axes=())).local
            for tile in self.value.args
        ]

    def keep(self, totals: list[Local], partial: Partial) -> None:
        for total, node in zip(totals, partial, strict=True):
            self.code.set(total, node)

    def shuffled(self, partial: Partial, how: str, by: Node) -> Partial:
        algebra, amount = self.algebra, self.algebra.resize(by, uint32)
        return [
            algebra.from_words(
                [self.code.pin(how, uint32, [word, amount]) for word in algebra.to_words(node)],
                node.type,
            )
            for node in partial
        ]

    def exchange(
        self, partials: list[Partial], step: int, wanted: list[Node]
    ) -> list[list[Partial]]:
        """For each partial, its value in each wanted group of `step` lanes, which all agree."""
        code, algebra, axis = self.code, self.algebra, self.axis
        groups, lines = axis.threads // step, code.threads // axis.threads
        below = algebra.keep_bits(code.thread, axis.stride - 1)
        above = algebra.shift_down(code.thread, (axis.stride * axis.threads).bit_length() - 1)
        line = algebra.scale(algebra.add(below, above, axis.stride), groups)
        own = algebra.add(line, algebra.shift_down(self.lane, step.bit_length() - 1))
        writes = algebra.is_zero(algebra.keep_bits(self.lane, step - 1))
        size = lines * groups
        batch = max(_EXCHANGE_WORDS // size // len(partials[0]), 1)
        results: list[list[Partial]] = []
        for start in range(0, len(partials), batch):
            chunk, memories = partials[start : start + batch], []
            for column in zip(*chunk, strict=True):
                words = size * len(chunk) * word_count(column[0].type)
                with code.sharing(words, self.value) as memory:
                    places = [algebra.plus(own, row * size) for row in range(len(chunk))]
                    code.share(
                        memory, [Write(at, writes, n) for at, n in zip(places, column, strict=True)]
                    )
                memories.append(memory)
            for row, partial in enumerate(chunk):
                places = [algebra.plus(algebra.add(line, group), row * size) for group in wanted]
                pairs = list(zip(memories, partial, strict=True))
                results.append([[code.shared(m, at, n.type) for m, n in pairs] for at in places])
        return results

    def results(self, is_reduced: bool) -> list[Registers]:
        layout = self.rows if is_reduced else self.layout
        return [self.code.allocate(self.value.op, tile.dtype, layout) for tile in self.value.args]


def reduce(code: Tiles, value: Value) -> list[Registers]:
    fold = _Fold(code, value)
    results = fold.results(is_reduced=True)
    with code.along(fold.rows.axes, fold.layout.is_unrolled) as rows:
        partials = _across_lanes(fold, _within_thread(fold, rows))
        for row, partial in zip(rows, partials, strict=True):
            for registers, node in zip(results, partial, strict=True):
                code.put(registers, row, node)
    return results


def _within_thread(fold: _Fold, rows: list[Point]) -> list[Partial]:
    code, algebra = fold.code, fold.algebra
    totals, outer = [fold.accumulators() for _ in rows], code.block
    with code.along([fold.axis], fold.layout.is_unrolled) as along:
        partials = [
            fold.combine_all([(at, fold.elements(row, at)) for (at,) in along]) for row in rows
        ]
        if code.block is outer:
            return partials
        start = along[0][0]
        is_first = algebra.is_zero(algebra.add(start, fold.lane, -fold.axis.run))
        for total, partial in zip(totals, partials, strict=True):
            so_far = [code.get(local) for local in total]
            combined = fold.combine_all([(start, so_far), (start, partial)])
            fold.keep(total, fold.choose(is_first, partial, combined))
    return [[code.get(local) for local in total] for total in totals]


def _across_lanes(fold: _Fold, partials: list[Partial]) -> list[Partial]:
    """Every lane ends with the same bits, because all combine in the same order."""
    algebra, axis, region = fold.algebra, fold.axis, fold.value.attr
    is_symmetric = all(
        r.op in _SYMMETRIC and set(r.args) == set(region.parameters) for r in region.results
    )
    step = 1
    while step < axis.threads:
        by_shuffle = 2 * step * axis.stride <= fold.code.facts.target.subgroup_size
        radix = 2 if by_shuffle else min(axis.threads // step, _RADIX)
        first = algebra.scale(algebra.shift_down(fold.lane, (step * radix).bit_length() - 1), radix)
        groups = [algebra.plus(first, index) for index in range(radix)]
        starts = [algebra.scale(group, step * axis.run) for group in groups]
        if by_shuffle:
            is_earlier = algebra.is_zero(algebra.keep_bits(fold.lane, step))
            if is_symmetric and axis.span <= axis.size:
                is_earlier = algebra.true
            distance = algebra.const(step * axis.stride)
            pairs = [(own, fold.shuffled(own, "shuffle_xor", distance)) for own in partials]
            gathered = [
                [fold.choose(is_earlier, a, b), fold.choose(is_earlier, b, a)] for a, b in pairs
            ]
        else:
            gathered = fold.exchange(partials, step, groups)
        partials = [fold.combine_all(list(zip(starts, parts, strict=True))) for parts in gathered]
        step *= radix
    return partials


def scan(code: Tiles, value: Value) -> list[Registers]:
    fold = _Fold(code, value)
    algebra, axis, results = fold.algebra, fold.axis, fold.results(is_reduced=False)
    with code.along(fold.rows.axes, fold.layout.is_unrolled) as rows:
        carries = [fold.accumulators() for _ in rows]
        with code.along([axis], fold.layout.is_unrolled) as along:
            for start in range(0, len(along), axis.run):
                run = [at for (at,) in along[start : start + axis.run]]
                is_first = algebra.is_zero(algebra.add(run[0], fold.lane, -axis.run))
                scanned = _scan_span(fold, rows, run, carries, is_first)
                for row, partials in zip(rows, scanned, strict=True):
                    for at, partial in zip(run, partials, strict=True):
                        for registers, node in zip(results, partial, strict=True):
                            code.put(registers, fold.point(row, at), node)
    return results


def _scan_span(
    fold: _Fold, rows: list[Point], run: list[Node], carries: list[list[Local]], is_first: Node
) -> list[list[Partial]]:
    """Scan one run of every lane, going on from `carries` and leaving the new totals there."""
    code, algebra, lane = fold.code, fold.algebra, fold.lane

    def extend(done: list[Partial], partial: Partial) -> list[Partial]:
        return [*done, fold.combine(done[-1], partial) if done else partial]

    def after(skips: Node, earlier: Partial, later: Partial) -> Partial:
        return (
            later
            if skips is algebra.true
            else fold.choose(skips, later, fold.combine(earlier, later))
        )

    local = [functools.reduce(extend, [fold.elements(row, at) for at in run], []) for row in rows]
    totals = [partials[-1] for partials in local]
    distance = 1
    while distance < fold.axis.threads:
        skips = algebra.less(lane, algebra.const(distance))
        earlier = _from_lane(fold, totals, algebra.plus(lane, -distance))
        totals = [after(skips, *pair) for pair in zip(earlier, totals, strict=True)]
        distance *= 2
    before = _from_lane(fold, totals, algebra.plus(lane, -1))
    whole = _from_lane(fold, totals, algebra.const(fold.axis.threads - 1))
    scanned = []
    for partials, earlier_lanes, span, carry in zip(local, before, whole, carries, strict=True):
        so_far = [code.get(each) for each in carry]
        in_span = [after(algebra.is_zero(lane), earlier_lanes, partial) for partial in partials]
        scanned.append([after(is_first, so_far, partial) for partial in in_span])
        fold.keep(carry, after(is_first, so_far, span))
    return scanned


def _from_lane(fold: _Fold, partials: list[Partial], lane: Node) -> list[Partial]:
    """The partials as another lane has them. The lane's number wraps."""
    algebra, axis, subgroup = fold.algebra, fold.axis, fold.code.facts.target.subgroup_size
    if axis.threads == 1:
        return partials
    lane = algebra.keep_bits(lane, axis.threads - 1)
    if axis.threads * axis.stride <= subgroup:
        differing = algebra.scale(algebra.either(lane, fold.lane, "xor"), axis.stride)
        return [fold.shuffled(partial, "shuffle_from", differing) for partial in partials]
    return [found[0] for found in fold.exchange(partials, 1, [lane])]
