"""The layout that suits a product, or the ways in which accesses walk through memory."""

from __future__ import annotations

import math

from pykern._integers import next_power_of_2
from pykern.language._backend import Shape
from pykern.lower.algebra import Algebra
from pykern.lower.analysis.probe import Walk
from pykern.lower.elements.views import source_point
from pykern.lower.ir.layout import Axis, Layout, spread
from pykern.lower.ir.tile import Value

_VECTOR_BYTES = 16
_LINE_BYTES = 128
_NEAR_STRIDE = 16
_MAX_PRIVATE_AXIS = 16
_WHOLE_RUNS_BELOW = 16  # Padding a shorter axis to whole runs would waste too much.
_DOT_RUN = 4
_DOT_COLUMN_THREADS = 16
_DOT_UNROLL_LIMIT = 128


def for_product(shape: Shape, threads: int) -> Layout:
    """Each thread takes a block of rows by columns, so that a loaded operand is used often."""
    runs = [1] * (len(shape) - 2) + [min(_DOT_RUN, next_power_of_2(n)) for n in shape[-2:]]
    _shorten(runs, shape, threads, [1] * len(shape), [0] * len(shape))
    order = list(reversed(range(len(shape))))
    layout = spread(shape, runs, order, threads, _DOT_COLUMN_THREADS)
    batch, (rows, columns) = layout.axes[:-2], map(_snug, layout.axes[-2:])
    if rows.threads > 1 and columns.threads > 1:
        # NVIDIA reads a vector twice as fast if a thread shares it with the next, or next but one.
        rows = rows._replace(stride=2 * columns.threads, is_paired=True)
        columns = columns._replace(stride=2)
    return Layout((*batch, rows, columns), _DOT_UNROLL_LIMIT)


def _snug(axis: Axis) -> Axis:
    """Shorter runs, if they spare a thread a tenth of its products, on the axis's padding."""
    for run in (2, 1):
        if run < axis.run and axis._replace(run=run).slots <= 0.9 * axis.slots:
            axis = axis._replace(run=run)
    return axis


def for_part(whole: Layout, views: list[Value], algebra: Algebra) -> Layout | None:
    """For the first of `views`, which lead to the whole: each axis as the one that it runs along.

    None if that would leave some of the whole's threads out.
    """
    shape = views[0].shape

    def in_whole(moved: int) -> list[int]:
        point = tuple(algebra.const(int(axis == moved)) for axis in range(len(shape)))
        for view in views:
            point = source_point(algebra, view, point)
        return [at.attr for at in point]

    origin, unused, axes = in_whole(-1), dict(enumerate(whole.axes)), []
    for number, size in enumerate(shape):
        steps = [to - start for to, start in zip(in_whole(number), origin, strict=True)]
        along = steps.index(1) if sorted(steps) == [0] * (len(steps) - 1) + [1] else -1
        fits = size > 1 and along in unused and size >= min(unused[along].span, unused[along].size)
        axes.append(unused.pop(along)._replace(size=size) if fits else Axis(size))
    is_complete = all(axis.threads == 1 for axis in unused.values())
    return whole._replace(axes=tuple(axes)) if is_complete else None


def for_staging(shape: Shape, threads: int, walks: list[Walk], along: int) -> Layout:
    """How to copy a chunk of a product's operand, into vectors along one axis."""
    copy = Walk(along, 1, _DOT_RUN, _DOT_RUN, True, 4, 0)
    return for_walks(shape, threads, [*walks, copy], in_vectors=along)


def for_walks(
    shape: Shape,
    threads: int,
    walks: list[Walk],
    is_private: bool = False,
    in_vectors: int | None = None,
) -> Layout:
    """`is_private`: the tile is joined or split along its last axis."""
    runs, shortest, weights = [1] * len(shape), [1] * len(shape), [0] * len(shape)
    for axis, size in enumerate(shape):
        near = [w for w in walks if w.axis == axis and abs(w.stride) <= _NEAR_STRIDE]
        stores = [walk for walk in near if walk.is_store]
        longest = size & -size if size < _WHOLE_RUNS_BELOW else next_power_of_2(size)
        runs[axis] = min(max(map(_wanted_run, stores or near), default=1), longest)
        shortest[axis] = min(max([4 // w.itemsize for w in stores], default=1), runs[axis])
        weights[axis] = sum(walk.weight for walk in near)
    order = sorted(range(len(shape)), key=lambda axis: (-weights[axis], -axis))
    if in_vectors is not None:
        shortest[in_vectors] = max(shortest[in_vectors], min(_DOT_RUN, runs[in_vectors]))
    if is_private and len(shape) > 1 and shape[-1] <= _MAX_PRIVATE_AXIS:
        # With the whole axis in one thread, joining and splitting along it cost nothing.
        order.remove(len(shape) - 1)
        shortest[-1] = runs[-1]
    _shorten(runs, shape, threads, shortest, weights)
    first = threads
    if len(order) > 1 and weights[order[1]]:
        itemsize = min(walk.itemsize for walk in walks if walk.axis == order[0])
        first = max(_LINE_BYTES // itemsize // runs[order[0]], 1)
    return spread(shape, runs, order, threads, first)


def _wanted_run(walk: Walk) -> int:
    widest, per_word = _VECTOR_BYTES // walk.itemsize, max(4 // walk.itemsize, 1)
    if abs(walk.stride) > 1:
        return 1 if walk.is_store else max(min(widest, walk.alignment) // abs(walk.stride), 1)
    if walk.alignment < per_word:
        # Only the two ends of a long run share their words with other threads.
        return widest
    return max(min(widest, walk.alignment, walk.masked_run), per_word)


def _shorten(
    runs: list[int], shape: Shape, threads: int, shortest: list[int], weights: list[int]
) -> None:
    """Halve the runs that matter least until every thread has work."""
    padded = math.prod(map(next_power_of_2, shape))
    while math.prod(runs) * threads > padded:
        spare = [axis for axis, run in enumerate(runs) if run > max(shortest[axis], 1)]
        if not spare:
            return
        runs[max(spare, key=lambda axis: (-weights[axis], runs[axis]))] //= 2
