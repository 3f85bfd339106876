"""Where an element of a rearranged tile lies in the tile that it came from."""

from __future__ import annotations

import math

from pykern.language._backend import Shape
from pykern.lower.algebra import Algebra
from pykern.lower.ir import tile_ops as ops
from pykern.lower.ir.thread import Node, Point
from pykern.lower.ir.tile import Value


def moved(point: Point, axis: int, at: Node) -> Point:
    return (*point[:axis], at, *point[axis + 1 :])


def flat_index(algebra: Algebra, point: Point, shape: Shape) -> Node:
    total = algebra.zero
    for axis, at in enumerate(point):
        total = algebra.add(total, at, math.prod(shape[axis + 1 :]))
    return total


def source_point(algebra: Algebra, view: Value, point: Point) -> Point:
    shape = view.args[0].shape
    if not shape:
        return ()
    if view.op is ops.BROADCAST:
        pairs = zip(point, shape, strict=True)
        return tuple([algebra.zero if size == 1 else at for at, size in pairs])
    if view.op is ops.PERMUTE:
        return tuple([point[view.attr.index(axis)] for axis in range(len(shape))])
    if view.op is ops.SLICE:
        axis, taken = view.attr
        return moved(point, axis, algebra.plus(algebra.scale(point[axis], taken.step), taken.start))
    assert view.op is ops.RESHAPE, view
    return _reshaped(algebra, point, view.shape, shape)


def _reshaped(algebra: Algebra, point: Point, shape: Shape, source: Shape) -> Point:
    """Axes are matched in groups of equal size, so that untouched ones need no arithmetic."""
    pending = list(zip(point, shape, strict=True))
    result: list[Node] = []
    flat, covered = algebra.zero, 1
    for size in reversed(source):
        while covered % size:
            at, extent = pending.pop()
            if extent > 1:
                flat, covered = algebra.add(flat, at, covered), covered * extent
        covered //= size
        if covered == 1:
            result.append(flat)
            flat = algebra.zero
        else:
            result.append(algebra.remainder(flat, algebra.const(size)))
            flat = algebra.quotient(flat, algebra.const(size))
    return tuple(reversed(result))


def is_in_first(algebra: Algebra, joined: Value, point: Point) -> Node:
    """Whether an element of a concatenation comes from its first part."""
    return algebra.less(point[joined.attr], algebra.const(joined.args[0].shape[joined.attr]))


def part_point(algebra: Algebra, joined: Value, index: int, point: Point) -> Point:
    """Where an element of a concatenation lies in one of its two parts."""
    axis = joined.attr
    along = algebra.plus(point[axis], -index * joined.args[0].shape[axis])
    return moved(point, axis, algebra.zero if joined.args[index].shape[axis] == 1 else along)


def chunk_points(algebra: Algebra, stage: Value, point: Point, round: Node) -> tuple[Point, Point]:
    """Where a point of a stage's layout lies in the whole tile, and in this round's chunk."""
    axis, depth, is_pushed = stage.attr.axis, stage.attr.depth, stage.attr.is_pushed
    other = moved(point, axis, algebra.add(point[axis], round, -depth if is_pushed else depth))
    return (point, other) if is_pushed else (other, point)
