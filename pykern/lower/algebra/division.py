"""Integer division that truncates, gives 0 for a divisor of 0, and avoids dividing where it can."""

from __future__ import annotations

from pykern.language._dtypes import int32, uint32
from pykern.lower.algebra.logic import Logic, fits
from pykern.lower.interface import Field, Target, Workaround
from pykern.lower.ir import thread_ops as ops
from pykern.lower.ir.declarations import Op
from pykern.lower.ir.thread import Node


def _is_power_of_two(node: Node) -> bool:
    return node.op is ops.CONST and node.attr > 0 and not node.attr & (node.attr - 1)


def _is_small(node: Node) -> bool:
    return node.type.itemsize == 8 and fits(node, int32) and node.low > -(1 << 31)


def _argument_name(divisor: Node) -> str | None:
    """The name of the positive int32 argument that the divisor is, if it is one."""
    while divisor.op is ops.ASSUME:
        divisor = divisor.args[0]
    is_argument = divisor.op is ops.FIELD and divisor.attr.kind == "value"
    return (
        divisor.attr.source if is_argument and divisor.type is int32 and divisor.low > 0 else None
    )


def _needs_real_division(divisor: Node) -> bool:
    return (
        divisor.type.itemsize == 4 and divisor.op is not ops.CONST and not _argument_name(divisor)
    )


class Division(Logic):
    def __init__(self, target: Target) -> None:
        super().__init__()
        self.target = target

    def quotient(self, a: Node, b: Node) -> Node:
        zero = self.const(0, a.type)
        if b is zero or a is zero:
            return zero
        return self.select(self.equal(b, zero), zero, self._divide(a, b))

    def remainder(self, a: Node, b: Node) -> Node:
        zero = self.const(0, a.type)
        if b is zero or a is zero or (b.op is ops.CONST and abs(b.attr) == 1):
            return zero
        if _is_small(a) and _is_small(b):
            return self.resize(self.remainder(self.resize(a, int32), self.resize(b, int32)), a.type)
        if a.low >= 0 and _is_power_of_two(b):
            return self.keep_bits(a, b.attr - 1)
        if a.low >= 0 and b.op is ops.CONST and b.attr > 0 and (parts := self.separate(a, b.attr)):
            return self.remainder(parts[1], b)
        a, rest = self.peel(a, b.divisor) if a.low >= 0 and b.low > 0 else (a, 0)
        # Never WGSL's signed `%`: NVIDIA's Vulkan driver gets it wrong for negative operands.
        if _needs_real_division(b) and not self.target.works_round(Workaround.SIGNED_REMAINDER):
            result = self.node(ops.REMAINDER, a.type, (a, b))
        elif _needs_real_division(b):
            result = self._by_sizes(ops.REMAINDER, a, b, self.less(a, zero))
        else:
            result = self.sub(a, self.mul(b, self._divide(a, b)))
            result = self.select(self.equal(b, zero), zero, result)
        unit = min(a.divisor, b.divisor)
        largest = max(b.high, -b.low) - unit
        low, high = max(min(a.low, 0), -largest), min(max(a.high, 0), largest)
        return self.plus(self.assume(result, low, high, unit), rest)

    def _divide(self, a: Node, b: Node) -> Node:
        """The quotient, or anything if `b` is 0."""
        type = a.type
        if b.op is ops.CONST and abs(b.attr) == 1:
            return self.scale(a, b.attr)
        if a.op is b.op is ops.CONST:
            return self.const(abs(a.attr) // abs(b.attr) * (-1 if a.attr * b.attr < 0 else 1), type)
        if _is_small(a) and _is_small(b):
            return self.resize(self.quotient(self.resize(a, int32), self.resize(b, int32)), type)
        largest = max(a.high, -a.low)
        bounds = (0 if a.low >= 0 and b.low >= 0 else -largest, largest)
        if a.low >= 0 and b.low > 0:
            if a.high < b.low:
                return self.const(0, type)
            if _is_power_of_two(b):
                return self.shift_down(a, b.attr.bit_length() - 1)
            if b.op is ops.CONST and (parts := self.separate(a, b.attr)):
                return self.add(parts[0], self._divide(parts[1], b))
            bounds = (a.low // b.high, a.high // b.low)
            a = self.peel(a, b.divisor)[0]
        elif b.low > 0:
            bounds = (-(-a.low // b.low), max(a.high, 0) // b.low)
        if name := _argument_name(b):
            return self.assume(self._multiply_by_inverse(a, name), *bounds)
        if _needs_real_division(b):
            signs = [self.less(each, self.const(0, type)) for each in (a, b)]
            return self.assume(
                self._by_sizes(ops.QUOTIENT, a, b, self.either(signs[0], signs[1], ops.XOR)),
                *bounds,
            )
        quotient = self.node(ops.QUOTIENT, type, (a, b), None, bounds)
        is_native = type.itemsize == 8 and self.target.int64
        if is_native and self.target.works_round(Workaround.WIDE_QUOTIENT):
            # NVIDIA's compiler can spoil a remainder if it sees where the quotient comes from.
            return self.node(ops.OPAQUE, type, (quotient,), None, bounds)
        return quotient

    def magnitude(self, node: Node) -> Node:
        return self._negated_if(self.less(node, self.const(0, node.type)), node)

    def _negated_if(self, condition: Node, node: Node) -> Node:
        return self.select(condition, self.scale(node, -1), node)

    def _by_sizes(self, op: Op, a: Node, b: Node, is_negative: Node) -> Node:
        """Unsigned division has one guard, on the divisor alone, so its set-up can be shared."""
        sizes = tuple([self.resize(self.magnitude(each), uint32) for each in (a, b)])
        return self._negated_if(is_negative, self.resize(self.node(op, uint32, sizes), a.type))

    def _multiply_by_inverse(self, a: Node, argument: str) -> Node:
        """See `division_magic`, which the host computes for each launch."""
        multiplier = self.node(ops.FIELD, uint32, (), Field("multiplier", argument, "I"))
        count = self.node(ops.FIELD, uint32, (), Field("shift", argument, "I"), (0, 31))
        size = self.resize(self.magnitude(a), uint32)
        total = self.add(self.node(ops.UMULHI, uint32, (size, multiplier)), size)
        result = self.resize(self.shift(ops.SHR, total, count), int32)
        return self._negated_if(self.less(a, self.zero), result)
