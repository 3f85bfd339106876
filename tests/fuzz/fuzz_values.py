"""Random expressions whose values do not depend on the order of evaluation.

Integers wrap, so any will do. Floats are added and multiplied only while they are known to be
whole numbers that float32 holds exactly. So the device must match the interpreter exactly.
"""

import math
from dataclasses import dataclass

import numpy as np

import pykern.language as tl
from pykern.language._rules import promote

NARROW = [tl.int8, tl.uint8, tl.int16, tl.uint16]
INTEGERS = [*[tl.int32] * 6, *[tl.int64] * 3, tl.uint32, tl.uint32, tl.uint64, *NARROW]
FLOATS = [tl.float32, tl.float32, tl.float16, tl.bfloat16]
WILD = 99  # The `bits` of a float that may be anything, NaN included.
EXACT_BITS = 24
COMPARISONS = ["<", "<", "<=", ">", ">=", "==", "!="]


def spelled(dtype):
    return "tl.int1" if dtype is tl.int1 else f"tl.{dtype.numpy.name}"


@dataclass
class Value:
    text: str
    dtype: tl.dtype
    shape: tuple
    bits: int = 0  # A float is a whole number of magnitude at most 2**bits.
    used: bool = False

    def __post_init__(self):
        if self.bits > (15 if self.dtype is tl.float16 else EXACT_BITS):
            self.bits = WILD

    def __format__(self, _):
        self.used = True
        return self.text


def joint_shape(*values):
    return np.broadcast_shapes(*[value.shape for value in values])


def fits(shape, target):
    """Whether `shape` broadcasts to `target`."""
    pairs = zip(shape[::-1], target[::-1], strict=False)
    return len(shape) <= len(target) and all(size in (1, wanted) for size, wanted in pairs)


def along(axis, shape):
    """The positions along one axis of `shape`."""
    index = ", ".join(":" if each == axis else "None" for each in range(len(shape)))
    return f"tl.arange(0, {shape[axis]})" + (f"[{index}]" if len(shape) > 1 else "")


class Expressions:
    """Builds expressions from the values in scope. A subclass provides `load`."""

    def __init__(self, random):
        self.random = random
        self.pick = random.choice
        self.scope = []
        self.tidy = self.chance(0.4)  # Powers of two and aligned offsets, for wide accesses.
        sizes = [2, 4, 4, 8, 16, 16, 32, 64] + [1, 3, 5, 6, 7, 12, 20, 33, 48] * (not self.tidy)
        self.sizes = [self.pick(sizes) for _ in range(3)]
        self.long = self.pick([128, 256, 512, 1024] + [100, 129, 384, 1000] * (not self.tidy))
        self.largest = self.pick([256, 512, 1024, 1024, 2048])
        if self.chance(0.06):
            self.long, self.largest = self.pick([4096, 8192] if self.tidy else [2500, 8400]), 8400

    def chance(self, probability):
        return self.random.random() < probability

    def shape(self):
        rank = self.pick([0, 1, 1, 1, 2, 2, 2, 2, 3, 4])
        if rank == 1 and self.chance(0.6):
            return (self.long,)
        shape = tuple(self.pick(self.sizes) for _ in range(rank))
        return shape if math.prod(shape) <= self.largest else self.shape()

    def existing(self, accept=lambda value: True):
        """A value in scope, most often a recent one, or None."""
        found = [value for value in self.scope if accept(value)]
        return found[-1 - int(len(found) * self.random.random() ** 2.5)] if found else None

    def operand(self, shape, dtype=None):
        """A value that broadcasts to `shape`."""
        value = self.existing(lambda each: fits(each.shape, shape))
        if value is None or self.chance(0.3):
            part = tuple(1 if self.chance(0.2) else size for size in shape)
            value = self.load(part) if self.chance(0.6) else self.index(part)
        return value if dtype is None else self.cast(value, dtype)

    def constant(self, dtype):
        small = [0, 1, 2, 3, 4, 5, 7, 8, 12, 16, 31, 32, 64, 100, *self.sizes, self.long]
        edges = [-1, -3, -8, 255, 65536, 2**28, 2**30, 0x7FFFFFFF, -(2**31), 2**32, 3**30]
        value = self.pick(edges if self.chance(0.2) else small)
        holds = dtype.get_int_min_value() <= value <= dtype.get_int_max_value()
        return value if holds else self.constant(dtype)

    def index(self, shape):
        """An affine function of positions, ids and arguments, as addresses are."""
        dtype = self.pick([tl.int32, tl.int32, tl.int32, tl.int64, tl.uint32])
        scalars = ["tl.program_id(0)", "program", "n", "m", "anything", "tl.num_programs(0)"]
        terms = [along(axis, shape) for axis in range(len(shape))]
        terms += self.random.sample(scalars, self.pick([0, 1, 2] if shape else [1, 2]))
        text = f"{self.constant(dtype)}"
        for term in terms:
            term += "" if dtype is tl.int32 else f".to({spelled(dtype)})"
            factor = f" * {self.constant(dtype)}" * self.chance(0.6)
            text += f" {self.pick('+++-')} {term}{factor}"
        value = Value(f"({text})", dtype, shape)
        for _ in range(self.pick([0, 1, 1, 2, 3])):
            value = self.with_constant(value)
        return value

    def with_constant(self, a):
        symbol = self.pick(["+", "-", "*", "//", "//", "%", "%", "&", "|", "^", "<<", ">>", "to"])
        if symbol == "to":
            return self.cast(a, self.pick(INTEGERS))
        right = self.constant(a.dtype)
        if symbol in ("<<", ">>"):
            right = self.random.randrange(self.pick([4, a.dtype.primitive_bitwidth]))
        elif a.dtype in (tl.int32, tl.int64) and self.chance(0.3):
            right = self.pick(["n", "m"])
        return Value(f"({a} {symbol} {right})", a.dtype, a.shape)

    def cast(self, a, dtype):
        if a.dtype is dtype:
            return a
        text, bits = f"{a}", a.bits
        if dtype.is_floating() and not a.dtype.is_floating():
            bits = a.dtype.primitive_bitwidth
            if bits > 8 and self.chance(0.85):
                text, bits = f"({text} % 29)", 5
        elif a.dtype.is_floating() and dtype.is_int() and self.chance(0.3):
            text = f"({text}.to(tl.float32) * 0.25)"
        return Value(f"{text}.to({spelled(dtype)})", dtype, a.shape, bits * dtype.is_floating())

    def exact(self, a, bits):
        """`a`, or something like it that is a whole number of at most 2**bits."""
        if not a.dtype.is_floating() or a.bits <= bits:
            return a
        text = f"{a}" if a.bits < WILD else f"{a}.to(tl.int32).to(tl.float32)"
        text = f"tl.clamp({text}, -{2**bits}, {2**bits}).to({spelled(a.dtype)})"
        return Value(text, a.dtype, a.shape, bits)

    def condition(self, shape):
        a = self.index(shape) if self.chance(0.3) else self.operand(shape)
        if a.dtype is not tl.int1:
            b = self.operand(shape) if self.chance(0.4) else None
            right = b or self.pick(["n", "m", 0, self.constant(tl.int32)])
            text = f"({a} {self.pick(COMPARISONS)} {right})"
            a = Value(text, tl.int1, joint_shape(a, b or a))
        if self.chance(0.25):
            b = self.condition(shape)
            symbol = self.pick(["&", "&", "|", "^", "and", "& ~", "or not"])
            a = Value(f"({a} {symbol} {b})", tl.int1, joint_shape(a, b))
        return a

    def arithmetic(self, a):
        if a.dtype is tl.int1:
            a = self.cast(a, self.pick(INTEGERS + FLOATS))
        if a.dtype.is_int() and self.chance(0.35):
            return self.with_constant(a)
        b = self.operand(a.shape, a.dtype if a.dtype.is_floating() or self.chance(0.6) else None)
        if b.dtype.kind not in ("int", "uint"):
            b = self.cast(b, a.dtype)
        dtype, shape = promote(a.dtype, b.dtype), joint_shape(a, b)
        if self.chance(0.25):
            choices = ["tl.minimum(", "tl.maximum(", f"tl.where({self.condition(shape)}, "]
            text = f"{self.pick(choices)}{a}, {b})" + ".to(tl.bfloat16)" * (dtype is tl.bfloat16)
            return Value(text, dtype, shape, max(a.bits, b.bits))
        if self.chance(0.1):
            form = self.pick(["(-{})", "tl.abs({})", "(~{})" if dtype.is_int() else "(-{})"])
            return Value(form.format(a), a.dtype, a.shape, a.bits)
        if dtype.is_floating():
            symbol = self.pick("++-*")
            a, b = (self.exact(each, 7 if symbol == "*" else 14) for each in (a, b))
            bits = a.bits + b.bits if symbol == "*" else max(a.bits, b.bits) + 1
            return Value(f"({a} {symbol} {b})", dtype, shape, bits)
        symbol = self.pick(["+", "+", "-", "*", "//", "%", "&", "|", "^", "<<", ">>"])
        right = f"({b} & {min(dtype.primitive_bitwidth - 1, 127)})" if symbol in "<<>>" else b
        return Value(f"({a} {symbol} {right})", dtype, shape)

    def summable(self, a, axis):
        """`a`, and the `bits` of its sums along an axis."""
        if a.dtype is tl.int1:
            a = self.cast(a, tl.int32)
        count = math.prod(a.shape) if axis is None else a.shape[axis]
        a = self.exact(a, EXACT_BITS - count.bit_length())
        return a, (a.bits + count.bit_length()) * a.dtype.is_floating()

    def reduction(self, a):
        axis = None if self.chance(0.15) else self.random.randrange(len(a.shape))
        keep = self.chance(0.4)
        gone = range(len(a.shape)) if axis is None else [axis]
        sizes = [1 if each in gone else size for each, size in enumerate(a.shape)]
        shape = tuple(size for each, size in enumerate(sizes) if keep or each not in gone)
        name = self.pick(["sum", "sum", "max", "min", "argmax", "argmin"])
        a, bits = self.summable(a, axis) if name == "sum" else (a, a.bits)
        text = f"tl.{name}({a}, {axis}{', keep_dims=True' * keep})"
        if name.startswith("arg"):
            return Value(text, tl.int32, shape)
        return Value(f"{text}.to({spelled(a.dtype)})", a.dtype, shape, bits)

    def scan(self, a):
        axis = self.random.randrange(len(a.shape))
        a, bits = self.summable(a, axis)
        reverse = f"reverse={self.chance(0.3)}"
        if self.chance(0.3):
            text = f"tl.associative_scan({a}, {axis}, last_nonzero, {reverse})"
            return Value(text, a.dtype, a.shape, a.bits)
        text = f"tl.cumsum({a}, {axis}, {reverse}).to({spelled(a.dtype)})"
        return Value(text, a.dtype, a.shape, bits)

    def product(self, a):
        if len(a.shape) not in (2, 3) or a.shape[-1] > 64:
            return self.rearranged(a)
        columns = self.pick(self.sizes)
        shape, right = (*a.shape[:-1], columns), (*a.shape[:-2], a.shape[-1], columns)
        if max(math.prod(shape), math.prod(right)) > self.largest:
            return self.rearranged(a)
        dtype = self.pick([*FLOATS, tl.int8])
        a = self.exact(self.cast(a, dtype), 6)
        b = self.exact(self.filled(self.operand(right, dtype), right), 6)
        wide = tl.float32 if dtype.is_floating() else tl.int32
        start = f", {self.exact(self.operand(shape, wide), 18)}" if self.chance(0.5) else ""
        return Value(f"tl.dot({a}, {b}{start})", wide, shape, 19 * wide.is_floating())

    def filled(self, a, shape):
        if a.shape == shape:
            return a
        return Value(f"tl.broadcast_to({a}, {shape})", a.dtype, shape, a.bits)

    def rearranged(self, a):
        shape, bits, count = list(a.shape), a.bits, math.prod(a.shape)
        axis = self.random.randrange(len(shape))
        kinds = ["reshape", "reshape", "slice", "gather"] + ["permute"] * 2 * (len(shape) > 1)
        if count * 2 <= self.largest:
            kinds += ["cat"] + ["join", "repeat", "repeat"] * (len(shape) < 4)
        kind = self.pick(kinds)
        if kind == "reshape":
            shape = []
            for _ in range(self.pick([0, 1, 1, 2])):
                shape.append(self.pick([size for size in range(1, 65) if count % size == 0]))
                count //= shape[-1]
            shape.insert(self.random.randrange(len(shape) + 1), count)
            text = f"{a}.reshape({shape})"
        elif kind == "permute":
            order = self.random.sample(range(len(shape)), len(shape))
            text, shape = f"{a}.permute({order})", [shape[each] for each in order]
        elif kind == "slice":
            start = self.random.randrange(shape[axis])
            taken = self.pick([start, f"{start}:", f":{start + 1}", "::-1", f"{start % 2}::2"])
            text = f"{a}[{':, ' * axis}{taken}]"
            shape = eval(f"tile[{':, ' * axis}{taken}]", {"tile": np.empty(shape)}).shape
        elif kind == "gather":
            size = self.pick(self.sizes)
            shape[axis] = size if count // shape[axis] * size <= self.largest else shape[axis]
            index = self.filled(self.operand(tuple(shape), tl.int32), tuple(shape))
            text = f"tl.gather({a}, {index} % {a.shape[axis] + 1}, {axis})"
        elif kind == "repeat":
            axis = self.random.randrange(len(shape) + 1)
            shape.insert(
                axis, self.pick([2, *[s for s in self.sizes if s * count <= self.largest]])
            )
            grown = Value(f"tl.expand_dims({a}, {axis})", a.dtype, tuple(shape), bits)
            return self.filled(self.arithmetic_over(grown), tuple(shape))
        else:
            b = self.filled(self.operand(a.shape, a.dtype), a.shape)
            bits = max(bits, b.bits)
            if kind == "join":
                text, shape = f"tl.join({a}, {b})", [*shape, 2]
            else:
                text = f"tl.cat({a}, {b}, dim={axis})"
                shape[axis] *= 2
        return Value(text, a.dtype, tuple(shape), bits)

    def arithmetic_over(self, a):
        """Arithmetic on a value whose text still has to be broadcast to its shape."""
        result = self.arithmetic(a)
        return Value(f"tl.broadcast_to({result}, {a.shape})", result.dtype, a.shape, result.bits)

    def mapped(self, a):
        a, b = self.cast(a, tl.int32), self.operand(a.shape, tl.int32)
        return Value(f"tl.map_elementwise(wander, {a}, {b})", tl.int32, a.shape)

    def rounded(self, a):
        """float16 arithmetic that is inexact, but rounds after each step. Then, its bits."""
        a, b = self.cast(a, tl.float16), self.operand(a.shape, tl.float16)
        text = f"(({a} * 0.37 {self.pick('+-')} {b} * 1.01) * {a})"
        dtype = self.pick([tl.float16, tl.bfloat16])
        text += f".to({spelled(dtype)})"
        if self.chance(0.6):
            return Value(text, dtype, a.shape, WILD)
        # Zeros and NaNs may have any sign.
        text = f"tl.where(tl.abs({text}) > 0, {text}, 1).to(tl.int16, bitcast=True)"
        return Value(text, tl.int16, a.shape)

    def value(self):
        tiles_only = self.chance(0.7)
        a = self.existing(lambda each: each.shape or not tiles_only)
        if a is None or self.chance(0.15):
            shape = self.shape()
            return self.load(shape) if self.chance(0.6) else self.index(shape)
        makers = [self.arithmetic] * 12 + [self.mapped, self.rounded]
        makers += [lambda a: self.cast(a, self.pick(INTEGERS + FLOATS * 3))] * 3
        makers += [lambda a: self.condition(a.shape)] * 2
        if a.shape:
            makers += [self.reduction] * 6 + [self.rearranged] * 8 + [self.scan, self.product] * 2
        return self.pick(makers)(a)
