"""Scans: along each thread's run, then across the lanes, one span of the axis after another."""

from __future__ import annotations

from pykern.lower.ir import thread_ops as ops
from pykern.lower.ir.thread import Local, Node, Point
from pykern.lower.ir.tile import Value
from pykern.lower.thread.folds import Fold, Partial
from pykern.lower.thread.parts import Thread


def scan(thread: Thread, value: Value) -> None:
    fold, backwards = Fold(thread, value), value.attr.backwards
    axis, results = fold.axis, fold.results(is_reduced=False)
    with fold.along(fold.rows.axes) as rows:
        carries = [fold.accumulators() for _ in rows]
        with fold.along([axis], backwards) as along:
            for start in range(0, len(along), axis.run):
                run = [at for (at,) in along[start : start + axis.run]]
                for row, partials in zip(rows, _scan_span(fold, rows, run, carries), strict=True):
                    for at, partial in zip(run, partials, strict=True):
                        for share, node in zip(results, partial, strict=True):
                            thread.registers.put(share, fold.point(row, at), node)


def _scan_span(
    fold: Fold, rows: list[Point], run: list[Node], carries: list[list[Local]]
) -> list[list[Partial]]:
    """Scan one run of every lane, going on from `carries` and leaving the new totals there."""
    algebra, axis, lane, backwards = fold.algebra, fold.axis, fold.lane, fold.value.attr.backwards
    back = 1 if backwards else -1  # The direction in which earlier elements lie.
    run_start = run[-1] if backwards else run[0]

    def after(exists: Node, at: Node, earlier: Partial, later: Partial) -> Partial:
        """Put `earlier`, which starts at `at`, before `later`, unless it is nothing or padding."""
        exists = algebra.both(exists, fold.is_real(at)) if backwards else exists
        if exists is algebra.false:
            return later
        return fold.choose(exists, fold.combine(earlier, later), later)

    def after_lane(distance: int, earlier: Partial, later: Partial) -> Partial:
        other = algebra.plus(lane, back * distance)
        exists = algebra.less(other, algebra.const(axis.threads))
        exists = algebra.both(exists, algebra.invert(algebra.less(other, algebra.zero)))
        return after(exists, algebra.plus(run_start, back * distance * axis.run), earlier, later)

    def after_spans(earlier: Partial, later: Partial) -> Partial:
        at = algebra.plus(algebra.add(run_start, lane, -axis.run), back * axis.span)
        return after(algebra.invert(algebra.less(at, algebra.zero)), at, earlier, later)

    local = [[fold.elements(row, at) for at in run] for row in rows]
    for partials in local:
        for index in range(1, len(run)):
            partials[index] = after(algebra.true, run[index - 1], *partials[index - 1 : index + 1])
    totals = [partials[-1] for partials in local]
    distance = 1
    while distance < axis.threads:
        others = _from_lane(fold, totals, algebra.plus(lane, back * distance))
        totals = [after_lane(distance, *pair) for pair in zip(others, totals, strict=True)]
        distance *= 2
    before = _from_lane(fold, totals, algebra.plus(lane, back))
    whole = _from_lane(fold, totals, algebra.const(0 if backwards else axis.threads - 1))
    scanned = []
    for partials, earlier_lanes, span, carry in zip(local, before, whole, carries, strict=True):
        so_far = [fold.code.get(each) for each in carry]
        scanned.append([after_spans(so_far, after_lane(1, earlier_lanes, p)) for p in partials])
        fold.keep(carry, after_spans(so_far, span))
    return scanned


def _from_lane(fold: Fold, partials: list[Partial], lane: Node) -> list[Partial]:
    """The partials as another lane has them. The lane's number wraps."""
    algebra, axis, subgroup = fold.algebra, fold.axis, fold.algebra.target.subgroup_size
    if axis.threads == 1:
        return partials
    lane = algebra.keep_bits(lane, axis.threads - 1)
    if axis.thread_bits < subgroup:
        differing = fold.thread.ownership.distance(axis, lane)
        return [fold.shuffled(partial, ops.SHUFFLE_FROM, differing) for partial in partials]
    return [found[0] for found in fold.exchange(partials, 1, [lane])]
