"""A strategy of random kernels, each a module's source with the launch that goes with it.

A kernel is free of races: each program stores to its own part of a tensor.
"""

import math
import random
from contextlib import contextmanager
from dataclasses import dataclass

from fuzz_values import FLOATS, INTEGERS, WILD, Expressions, Value, along, fits
from hypothesis import strategies as st

import pykern.language as tl

HELPERS = """\
import pykern
import pykern.language as tl


@pykern.jit
def last_nonzero(a, b):
    return tl.where(b != 0, b, a)


@pykern.jit
def wander(a, b):
    for k in range(a & 3):
        if (b + k) % 3 == 0:
            return b - k
        b = b * 5 + a
    return a ^ b
"""
STORED = [*INTEGERS, *FLOATS * 4, tl.int8, tl.uint8, tl.int1]
MOST_OUTPUTS = 3  # With two inputs and two tensors that are updated, a portable device has room.


@dataclass
class Tensor:
    name: str
    dtype: tl.dtype
    skipped: int  # The argument is a view that starts this far in.
    wild: bool = False
    size: int = 1


class Kernel(Expressions):
    def __init__(self, seed):
        super().__init__(random.Random(seed))
        self.lines, self.depth, self.loops, self.names = [], 1, 0, 0
        self.grid = self.pick([(1,), (2,), (3,), (2, 2), (1, 2, 2)])
        self.programs = math.prod(self.grid)
        counts = [16, 32, 48, 64, 160, 1024] + [0, 1, 2, 3, 4, 6, 7, 12, 29, 100] * (not self.tidy)
        self.numbers = {
            "n": self.pick(counts),
            "m": self.pick(counts),
            "rounds": self.pick(range(5)),
        }
        self.numbers["anything"] = self.pick([-1, -16, -5, 2**31 - 1, -(2**31), 2**30, 123456789])
        # Scalars that are known to lie between 0 and a bound, with it.
        self.bounded = [("program", self.programs), *[(n, self.numbers[n]) for n in ("n", "m")]]
        self.inputs = [self.tensor(f"x{k}", self.pick(STORED), self.chance(0.3)) for k in range(2)]
        self.outputs, self.helpers = [], []
        self.result = None  # In a helper: a value like the one that it returns.
        self.scratch = self.tensor("scratch", self.pick(STORED))
        self.counters = self.tensor("counters", self.pick([tl.int32, tl.uint32, tl.float32]))

    def tensor(self, name, dtype, wild=False):
        return Tensor(name, dtype, self.pick([0, 0, 16] if self.tidy else [0, 0, 1, 2, 3, 4]), wild)

    def emit(self, line):
        self.lines.append("    " * self.depth + line)

    def fresh(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def define(self, value):
        named = Value(self.fresh("v"), value.dtype, value.shape, value.bits)
        self.emit(f"{named.text} = {value}")
        self.scope.append(named)
        return named

    def layout(self, shape, distinct=True):
        """Offsets for a tile, and a bound on them. Unless `distinct`, they may repeat."""
        axes = list(range(len(shape)))[::-1]
        if self.chance(0.25):
            self.random.shuffle(axes)
        terms, stride, span = ["0"], self.pick([1] * 8 + [2, 3]), 1
        for axis in axes:
            position = along(axis, shape)
            if self.chance(0.06):
                position = f"({shape[axis] - 1} - {position})"
            elif not distinct and self.chance(0.2):
                position = f"({position} {self.pick(['//', '%'])} {self.pick([2, 3, 4, 8, 'n'])})"
            if self.chance(0.1):
                position += ".to(tl.int64)"
            terms.append(position + f" * {stride}" * (stride != 1))
            span += stride * (shape[axis] - 1)
            stride = span + self.pick([0, 0, 0, 16] if self.tidy else [0, 0, 1, 2, 4])
            if not distinct and self.chance(0.15):
                stride = self.pick([0, 1, 4])
        return " + ".join(terms[1:] or terms), span

    def mask(self, shape):
        if self.chance(0.35):
            return ""
        if not shape or self.chance(0.15 if self.tidy else 0.4):
            return f", mask={self.condition(shape)}"
        axes = self.random.sample(range(len(shape)), self.pick([1, len(shape)]))
        starts = ["", "", "program * 16 + "]
        edges = [f"({self.pick(starts)}{along(axis, shape)} < {self.pick('nm')})" for axis in axes]
        return f", mask={' & '.join(edges)}"

    def loaded(self, tensor, text, shape):
        bits = (WILD if tensor.wild else 4) * tensor.dtype.is_floating()
        return Value(f"tl.load({text})", tensor.dtype, shape, bits)

    def address(self, tensor, shape, slack=0):
        """Pointers that stay inside the tensor if they move on by up to `slack`."""
        offsets, span = self.layout(shape, distinct=False)
        for _ in range(self.pick([0, 1, 1, 2])):
            scalar, bound = self.pick([*self.bounded, ("1", 1)])
            step = self.pick([16, 64] if self.tidy and self.chance(0.8) else [1, 1, 2, 3, 4, 8, 16])
            offsets, span = f"{scalar} * {step} + {offsets}", span + bound * step
        index = self.existing(lambda each: each.dtype.kind == "int" and fits(each.shape, shape))
        if index and self.chance(0.2):
            offsets, span = f"{offsets} + ({index} & 31)", span + 31
        tensor.size = max(tensor.size, span + slack)
        return f"{tensor.name} + " + (f"({offsets})" if self.chance(0.5) else offsets)

    def load(self, shape, pointers=None):
        tensor, pointers = pointers or (self.pick(self.inputs), None)
        pointers, mask = pointers or self.address(tensor, shape), self.mask(shape)
        other = f", other={self.pick([1, 7])}" * (bool(mask) and self.chance(0.5))
        return self.loaded(tensor, f"{pointers}{mask}{other}", shape)

    def region(self, tensor, span, shared=False):
        """A pointer to new elements of the tensor: each program's own, unless `shared`."""
        start = tensor.size + self.pick([0, 1, 2])
        if self.tidy or self.chance(0.3):
            start, span = (-(-each // 16) * 16 for each in (start, span))
        tensor.size = start + span * self.programs
        return f"{tensor.name} + {start}" + f" + program * {span}" * (not shared)

    def store(self, value):
        found = [each for each in self.outputs if each.dtype is value.dtype]
        if not found and len(self.outputs) < MOST_OUTPUTS:
            self.outputs.append(self.tensor(f"out{len(self.outputs)}", value.dtype))
            found = self.outputs[-1:]
        tensor = (found or sorted(self.outputs, key=lambda each: -each.dtype.itemsize))[0]
        offsets, span = self.layout(value.shape)
        mask = self.mask(value.shape) if self.chance(0.5) else ""
        self.emit(f"tl.store({self.region(tensor, span)} + {offsets}, {value}{mask})")

    def update_in_place(self):
        """Loads and stores on one tensor, which happen in the order written."""
        shape, twice = self.shape(), self.chance(0.4)
        (offsets, span), (others, other_span) = self.layout(shape), self.layout(shape, twice)
        shift = self.pick([0, 0, 16] if self.tidy else [0, 0, 1, 4])
        others, base = (
            f"{shift} + {others}",
            self.region(self.scratch, max(span, other_span + shift)),
        )
        old = self.define(self.loaded(self.scratch, f"{base} + {offsets}", shape))
        new = self.exact(self.cast(self.arithmetic(old), self.scratch.dtype), 4)
        self.emit(f"tl.store({base} + {offsets}, {new}{self.mask(shape)})")
        if twice:
            self.emit(f"tl.store({base} + {others}, {old}{self.mask(shape)})")
        if self.chance(0.2):
            self.emit("tl.debug_barrier()")
        self.define(self.loaded(self.scratch, f"{base} + {self.pick([offsets, others])}", shape))

    def atomic(self):
        shape, shared, dtype = self.shape(), self.chance(0.6), self.counters.dtype
        name = self.pick(["add", "add", "max", "min"] + ["and", "or", "xor"] * dtype.is_int())
        offsets, span = self.layout(shape, distinct=not shared)
        value = self.exact(self.operand(shape, dtype), 2)
        pointers = f"{self.region(self.counters, span, shared)} + {offsets}"
        text = f"tl.atomic_{name}({pointers}, {value}{self.mask(shape)})"
        if shared:
            self.emit(text)
        else:
            self.define(Value(text, dtype, shape, 12 * dtype.is_floating()))

    def reassign(self):
        target = self.existing()
        same_size = self.existing(lambda each: math.prod(each.shape) == math.prod(target.shape))
        if self.chance(0.3) and target.shape:
            turned = ".T" * (len(same_size.shape) > 1 and self.chance(0.6))
            text = f"{same_size}{turned}.reshape({target.shape})"
            source = Value(text, same_size.dtype, target.shape, same_size.bits)
        else:
            source = target if self.chance(0.8) else self.operand(target.shape)
        value = self.cast(self.arithmetic(source), target.dtype)
        value = self.filled(self.exact(value, target.bits), target.shape)
        self.emit(f"{target.text} = {value}")
        target.used = False

    def steering(self):
        tile = self.existing(lambda each: each.shape)
        if tile and self.chance(0.3):
            return f"tl.sum({self.cast(tile, tl.int32)}) % 3 {self.pick(['==', '!='])} 0"
        if self.chance(0.5):
            return f"({self.pick(self.bounded)[0]} + program) % {self.pick([2, 3])} == 1"
        return f"{self.condition(())}"

    @contextmanager
    def block(self, heading):
        self.emit(heading)
        self.depth += 1
        values, bounded = len(self.scope), len(self.bounded)
        yield
        self.store_unused(values)
        del self.scope[values:], self.bounded[bounded:]
        self.depth -= 1

    def store_unused(self, first):
        for value in self.scope[first:]:
            if not value.used or self.chance(0.15):
                self.store(value)

    def body(self):
        for _ in range(self.pick([0, 1, 1, 2, 3])):
            self.statement()
        self.reassign()

    def branch(self):
        with self.block(f"if {self.steering()}:"):
            self.body()
        if self.chance(0.5):
            with self.block("else:"):
                self.body()

    def loop(self):
        counter, drift = self.fresh("k"), self.fresh("offset")
        start, step = self.pick([0, 0, 4, 16, 1]), self.pick([16, 4] if self.tidy else [1, 2, 4, 6])
        self.emit(f"{drift} = {start}")
        ranges = ["rounds", "3", "program, 4", "rounds, -1, -1", "0, rounds * 4, 4", "1, 9, 3"]
        kind = self.pick(["for"] * 4 + ["while", "static"])
        heading = f"for {counter} in range({self.pick(ranges)}):"
        if kind == "while":
            self.emit(f"{counter} = 0")
            heading = f"while {counter} < 3 and {self.steering()}:"
        elif kind == "static":
            heading = f"for unrolled in tl.static_range({self.pick([1, 2])}):"
        pointers, tensor, shape = self.fresh("p"), self.pick(self.inputs), self.shape()
        if moves := self.chance(0.4):
            self.emit(f"{pointers} = {self.address(tensor, shape, slack=5 * step)}")
        self.loops += 1
        with self.block(heading):
            if kind != "for":
                self.emit(f"{counter} += 1" if kind == "while" else f"{counter} = unrolled")
            self.emit(f"{drift} += {step}")
            self.bounded += [(counter, 16), (drift, start + 5 * step)] * 2
            self.define(Value(self.pick([counter, drift]), tl.int32, ())).used = True
            if moves:
                self.define(self.load(shape, (tensor, pointers)))
                self.emit(f"{pointers} += {step}")
            self.body()
        self.loops -= 1

    def jump(self):
        with self.block(f"if {self.steering()}:"):
            if self.chance(0.4):
                self.reassign()
            jump = self.pick(["break", "continue"] * 2 * bool(self.loops) + ["return"])
            self.emit(self.returned() if jump == "return" and self.result else jump)

    def returned(self):
        like = self.result
        value = self.exact(self.operand(like.shape, like.dtype), like.bits)
        return f"return {self.filled(value, like.shape)}"

    def call(self):
        """A helper that takes every name in scope, and may return from anywhere."""
        names = {value.text for value in self.scope} | {name for name, _ in self.bounded}
        call = f"{self.fresh('helper')}(EVERYTHING, {', '.join(sorted(names - {*self.numbers}))})"
        outer = self.lines, self.depth, self.loops, self.result
        self.lines, self.depth, self.loops, self.result = ["@pykern.jit"], 0, 0, self.existing()
        like = self.result
        with self.block(f"def {call}:"):
            self.pick([self.loop, self.branch])()
            self.jump()
            last = self.returned()
        self.helpers += [*self.lines, f"    {last}", ""]
        self.lines, self.depth, self.loops, self.result = outer
        self.define(Value(call, like.dtype, like.shape, like.bits))

    def statement(self):
        kinds = [lambda: self.define(self.value())] * 26
        if self.scope:
            kinds += [self.update_in_place, self.update_in_place, self.atomic]
            kinds += [self.jump] * (6 if self.loops else 1)
            kinds += [self.branch, self.loop] * (4 - self.depth) + [self.call] * (not self.result)
        self.pick(kinds)()

    def source(self, statements, num_warps):
        ids = "tl.program_id(1) + tl.num_programs(1) * tl.program_id(2)"
        program = "tl.program_id(0)" + f" + tl.num_programs(0) * ({ids})" * (len(self.grid) > 1)
        self.emit(f"program = {program}")
        self.define(self.load(self.shape() or (self.long,)))
        for _ in range(statements):
            self.statement()
        self.store_unused(0)
        tensors = {
            each.name: (each.dtype.numpy.name, each.size, each.skipped, each.wild)
            for each in (*self.inputs, *self.outputs, self.scratch, self.counters)
        }
        plain = [name for name in self.numbers if self.chance(0.1 if self.tidy else 0.3)]
        launch = {"grid": self.grid, "num_warps": num_warps, "numbers": self.numbers}
        launch |= {"one_buffer": self.chance(0.12), "looped": self.chance(0.25)}
        text = "\n".join(
            [
                HELPERS,
                f"LAUNCH = {launch}\nTENSORS = {tensors}\n",
                *self.helpers,
                f"@pykern.jit(do_not_specialize={plain})",
                "def kernel(EVERYTHING):",
                *self.lines,
                "",
            ]
        )
        return text.replace("EVERYTHING", ", ".join([*tensors, *self.numbers]))


@st.composite
def kernels(draw, stream):
    """Different streams give different kernels even where hypothesis repeats a draw."""
    statements = draw(st.sampled_from([6, 3, 4, 5, 8, 10, 12]))
    num_warps = draw(st.sampled_from([4, 4, 1, 2, 8, 16]))
    seed = draw(st.integers(0, 2**64))
    return Kernel(f"{stream} {seed} {statements} {num_warps}").source(statements, num_warps)
