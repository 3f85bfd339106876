"""Reductions: in registers, then across a subgroup, then through workgroup memory."""

from __future__ import annotations

from pykern.lower.ir import thread_ops, tile_ops
from pykern.lower.ir.thread import Point
from pykern.lower.ir.tile import Value
from pykern.lower.thread.folds import Fold, Partial
from pykern.lower.thread.parts import Thread

_RADIX = 16
_SYMMETRIC = {
    tile_ops.BY_PRIMITIVE[name] for name in ("add", "mul", "min", "max", "and", "or", "xor")
}


def reduce(thread: Thread, value: Value) -> None:
    fold = Fold(thread, value)
    results = fold.results(is_reduced=True)
    with fold.along(fold.rows.axes) as rows:
        partials = _across_lanes(fold, _within_thread(fold, rows))
        for row, partial in zip(rows, partials, strict=True):
            for share, node in zip(results, partial, strict=True):
                thread.registers.put(share, row, node)


def _within_thread(fold: Fold, rows: list[Point]) -> list[Partial]:
    code, algebra = fold.code, fold.algebra
    totals, outer = [fold.accumulators() for _ in rows], code.block
    with fold.along([fold.axis]) as along:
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


def _across_lanes(fold: Fold, partials: list[Partial]) -> list[Partial]:
    """Every lane ends with the same bits, because all combine in the same order."""
    algebra, axis, region = fold.algebra, fold.axis, fold.value.attr
    is_symmetric = all(
        r.op in _SYMMETRIC and set(r.args) == set(region.parameters) for r in region.results
    )
    step = 1
    while step < axis.threads:
        by_shuffle = axis.thread_bit(step) < algebra.target.subgroup_size
        radix = 2 if by_shuffle else min(axis.threads // step, _RADIX)
        first = algebra.scale(algebra.shift_down(fold.lane, (step * radix).bit_length() - 1), radix)
        groups = [algebra.plus(first, index) for index in range(radix)]
        starts = [algebra.scale(group, step * axis.run) for group in groups]
        if by_shuffle:
            is_earlier = algebra.is_zero(algebra.keep_bits(fold.lane, step))
            if is_symmetric and axis.span <= axis.size:
                is_earlier = algebra.true
            distance = algebra.const(axis.thread_bit(step))
            pairs = [
                (own, fold.shuffled(own, thread_ops.SHUFFLE_XOR, distance)) for own in partials
            ]
            gathered = [
                [fold.choose(is_earlier, a, b), fold.choose(is_earlier, b, a)] for a, b in pairs
            ]
        else:
            gathered = fold.exchange(partials, step, groups)
        partials = [fold.combine_all(list(zip(starts, parts, strict=True))) for parts in gathered]
        step *= radix
    return partials
