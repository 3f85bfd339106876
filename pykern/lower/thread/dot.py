"""Matrix products. Operands pass through workgroup memory, a chunk of the inner axis at a time."""

from __future__ import annotations

from pykern.language._dtypes import uint32
from pykern.lower.algebra.formats import register_type
from pykern.lower.analysis.staging import VECTOR, Panel, even_depth
from pykern.lower.elements.views import chunk_points
from pykern.lower.ir import thread_ops as ops
from pykern.lower.ir.thread import Node, Point
from pykern.lower.ir.tile import Value
from pykern.lower.thread.parts import Thread
from pykern.lower.thread.words import Write

# Several products in a kernel compete for its registers.
_UNROLLED_PRODUCTS, _UNROLLED_LONE_PRODUCTS = 512, 1024


def reserve(thread: Thread, panel: Value) -> None:
    words = Panel.of(panel, panel.attr).words
    thread.workgroup.tiles[panel] = thread.workgroup.reserve(words, panel)


def stage(thread: Thread, value: Value) -> None:
    """Copy one round's chunk. Past the inner axis's end it is zero."""
    algebra, tile, layout = thread.algebra, value.args[0], value.assigned_layout
    (axis, depth, _, is_packed, is_pushed), panel = value.attr, Panel.of(tile, value.attr)
    round, zero = thread.elements.at(value.args[1], ()), algebra.const(0, register_type(tile.dtype))
    workgroup = thread.workgroup
    array = workgroup.tiles[value.args[2]]
    with workgroup.filling(array), thread.registers.over(layout) as points:
        writes = []
        for point in points:
            in_tile, in_chunk = chunk_points(algebra, value, point, round)
            mask, node = thread.ownership.is_owner(layout, point), thread.elements.at(tile, in_tile)
            if is_pushed:
                number = algebra.quotient(point[axis], algebra.const(depth))
                mask = algebra.both(mask, algebra.equal(number, round))
            else:
                is_real = algebra.less(in_tile[axis], algebra.const(tile.shape[axis]))
                node = algebra.select(is_real, node, zero)
            writes.append(Write(panel.position(algebra, in_chunk), mask, node))
        if is_packed:
            thread.buffers.store_in_words(array, tile.dtype, writes)
        else:
            workgroup.write(array, writes)


def multiply(thread: Thread, statement: Value) -> None:
    algebra, code, (left, right) = thread.algebra, thread.code, statement.args
    layout, depth = statement.assigned_layout, left.attr.depth
    totals = thread.registers.variable(statement.attr, layout)
    # lavapipe is slow to compile long code, and a loop that runs once uses up few of its rounds.
    is_once = thread.program.target.limits_loops and statement not in thread.facts.looped
    most = _UNROLLED_PRODUCTS if thread.facts.products > 1 else _UNROLLED_LONE_PRODUCTS
    longest = VECTOR if is_once or thread.program.needs_short_code else most // layout.slots
    step = even_depth(depth, longest)
    k = thread.ownership.counter(depth // step, "k")
    with code.counting(k), thread.registers.over(layout) as points:
        slots = [thread.registers.slot(totals, point) for point in points]
        sums = [code.get(totals.local, slot) for slot in slots]
        for at in [algebra.plus(algebra.scale(k, step), offset) for offset in range(step)]:
            for index, (*batch, row, column) in enumerate(points):
                x = _read(thread, left, (*batch, row, at))
                y = _read(thread, right, (*batch, at, column))
                sums[index] = _multiply_add(thread, x, y, sums[index])
        for slot, total in zip(slots, sums, strict=True):
            code.set(totals.local, total, slot)


def _multiply_add(thread: Thread, x: Node, y: Node, total: Node) -> Node:
    if total.type.kind == "float":
        thread.algebra.require_arithmetic(total.type)
        return thread.algebra.node(ops.ACCUMULATE, total.type, (x, y, total))
    return thread.algebra.node(ops.ADD, total.type, (total, thread.algebra.mul(x, y)))


def _read(thread: Thread, panel: Value, point: Point) -> Node:
    memo = thread.code.memo
    if (panel, point) not in memo:
        index = Panel.of(panel, panel.attr).position(thread.algebra, point)
        array, type = thread.workgroup.tiles[panel], register_type(panel.dtype)
        if panel.attr.is_packed:
            word, shift = thread.buffers.locate(index, panel.dtype)
            bits = thread.workgroup.read(array, word, uint32)
            memo[panel, point] = thread.algebra.decode(bits, panel.dtype, shift)
        else:
            memo[panel, point] = thread.workgroup.read(array, index, type)
    return memo[panel, point]
