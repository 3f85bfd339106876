"""A tile's loads, stores and atomics."""

from __future__ import annotations

from pykern.errors import CompileError
from pykern.lower.algebra.formats import register_type
from pykern.lower.ir import thread_ops as ops
from pykern.lower.ir.thread import Local, Node, Point, Touch
from pykern.lower.ir.tile import Value
from pykern.lower.thread import atomics, control
from pykern.lower.thread.parts import Thread
from pykern.lower.thread.seams import seams_of
from pykern.lower.thread.words import Write


def issue(thread: Thread, statement: Value) -> None:
    if not thread.regions.is_inside:
        thread.code.emit(ops.ISSUE, attr=(statement.attr, thread.algebra.now()))


def load(thread: Thread, access: Value) -> None:
    _touch(thread, access)
    reads: dict[object, Node] = {}
    thread.registers.define(access, lambda points: [thread.load(access, p, reads) for p in points])


def store(thread: Thread, access: Value) -> None:
    seams = seams_of(thread, access)
    touch = _touch(thread, access, is_handed_on=seams is not None)
    may_collide = not access.shape
    if touch.address is None and access.attr.element.itemsize < 4:
        is_in_runs = any(axis.run > 1 for axis in touch.layout.axes)
        may_collide |= not is_in_runs or access.args[0] in thread.facts.from_memory
    with thread.registers.over(touch.layout) as points:
        writes = _writes(thread, access, points, access.args[2])
        if seams:
            seams.store(points, writes, may_collide)
        else:
            thread.buffers.store(access, writes, may_collide)


def atomic(thread: Thread, access: Value) -> None:
    array, code, type = _touch(thread, access).array, thread.code, register_type(access.dtype)
    if access.dtype.itemsize > array.scalar.itemsize:
        atomics.require_halves_suffice(thread, access)

    def update(points: list[Point]) -> list[Node]:
        operands = [_writes(thread, access, points, operand) for operand in access.args[2:]]
        code.emit(ops.COMPUTE, [write.value for write in operands[0]])
        olds = []
        for writes in zip(*operands, strict=True):
            old, values = Local("old", type), [write.value for write in writes]
            code.set(old, thread.algebra.const(0, type))
            with code.when(writes[0].mask):
                code.set(old, atomics.update(thread, array, access.attr, writes[0].address, values))
            olds.append(code.get(old))
        return olds

    is_fence = access in thread.facts.fences
    if is_fence:
        control.barrier(thread, access)
    thread.registers.define(access, update)
    if is_fence:
        control.barrier(thread, access)


def _touch(thread: Thread, access: Value, is_handed_on: bool = False) -> Touch:
    """Note an access to a written buffer, so that barriers can order it."""
    if thread.regions.is_inside:
        raise CompileError(
            "a combine or map function cannot load from a tensor that the kernel writes",
            "load before the call, and pass the values in",
        )
    layout, name = access.assigned_layout, access.attr.atomic
    address, is_injective = thread.probe.spread(access) or (None, False)
    is_copied = layout.thread_bits != thread.program.threads - 1
    commutes = name not in ("", "xchg", "cas") and access not in thread.facts.users
    array = thread.buffers.binding(access)
    touch = Touch(array, access, layout, address, is_injective, is_copied, commutes, is_handed_on)
    thread.code.emit(ops.TOUCH, attr=touch)
    return touch


def _writes(thread: Thread, access: Value, points: list[Point], operand: Value) -> list[Write]:
    elements, layout = thread.elements, access.assigned_layout
    return [
        Write(
            elements.address(access, point),
            thread.algebra.both(
                elements.at(access.args[1], point), thread.ownership.is_owner(layout, point)
            ),
            elements.at(operand, point),
        )
        for point in points
    ]
