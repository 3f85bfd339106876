"""The language's primitives on thread nodes."""

from __future__ import annotations

import math
from collections.abc import Callable

from pykern.errors import CompileError
from pykern.language._dtypes import UNSIGNED, dtype, float64, int1
from pykern.lower.thread.formats import Formats
from pykern.lower.thread.ir import Node

_FLOAT32_ONLY = frozenset({"exp", "exp2", "log", "log2", "sin", "cos"})


class Algebra(Formats):
    def apply(self, name: str, args: list[Node], source: dtype, result: dtype) -> Node:
        """A primitive, whose last operand has the element type `source`."""
        if name == "select":
            return self.select(*args)
        if name == "bitcast":
            return self.bitcast(args[0], source, result)
        if name == "eq" and source.kind == "float" and args[0] is args[1]:
            return self.invert(self.is_nan(args[0]))
        if float64 in (source, result):
            self._check_float64(name)
        if name == "cast":
            return self.cast(args[0], source, result)
        if source.kind != "float" and name in _INTEGER_RULES:
            return _INTEGER_RULES[name](self, *args)
        if all([arg.op == "const" for arg in args]):
            return self.fold(name, args, [source] * len(args), result)
        if name in ("mul", "div") and args[1].op == "const" and args[1].attr == 1:
            return args[0]
        if name == "mul" and any([arg.op == "const" and arg.attr == 0 for arg in args]):
            return self._times_zero(*args)
        bounds = (0, 32) if name in ("clz", "popc") else None
        return self.node(name, result, tuple(args), None, bounds)

    def _times_zero(self, a: Node, b: Node) -> Node:
        """By the bits: drivers fold it to 0, even for a NaN or an infinity."""
        unsigned, type = UNSIGNED[a.type.primitive_bitwidth], a.type
        sign, infinity = 1 << (type.primitive_bitwidth - 1), self.const(math.inf, type)
        bits = self.either(self.same_bits(a, unsigned), self.same_bits(b, unsigned), "xor")
        is_finite = self.less(self.keep_bits(bits, sign - 1), self.same_bits(infinity, unsigned))
        zero = self.same_bits(self.keep_bits(bits, sign), type)
        return self.select(is_finite, zero, self.const(math.nan, type))

    def _check_float64(self, name: str) -> None:
        if not (self.target.float64 and self.target.int64):
            raise CompileError(
                "float64 arithmetic needs the adapter's shader-f64 feature, which is not available",
                "compute in tl.float32; float64 can still be loaded, stored and bitcast",
            )
        if name in _FLOAT32_ONLY:
            raise CompileError(f"WebGPU has no {name} for float64", "cast to tl.float32 first")

    def is_zero(self, node: Node) -> Node:
        return (
            self.invert(node) if node.type is int1 else self.equal(node, self.const(0, node.type))
        )


_INTEGER_RULES: dict[str, Callable[..., Node]] = {
    "add": Algebra.add,
    "sub": Algebra.sub,
    "mul": Algebra.mul,
    "quotient": Algebra.quotient,
    "remainder": Algebra.remainder,
    "neg": lambda algebra, a: algebra.scale(a, -1),
    "abs": Algebra.magnitude,
    "min": lambda algebra, a, b: algebra.extremum("min", a, b),
    "max": lambda algebra, a, b: algebra.extremum("max", a, b),
    "and": Algebra.both,
    "or": Algebra.either,
    "xor": lambda algebra, a, b: algebra.either(a, b, "xor"),
    "not": Algebra.invert,
    "shl": lambda algebra, a, b: algebra.shift("shl", a, b),
    "shr": lambda algebra, a, b: algebra.shift("shr", a, b),
    "lt": Algebra.less,
    "le": lambda algebra, a, b: algebra.invert(algebra.less(b, a)),
    "eq": Algebra.equal,
}
