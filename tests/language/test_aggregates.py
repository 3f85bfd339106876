"""Classes that hold a kernel's values, `:=`, and what a kernel may ask of a type."""

from typing import NamedTuple

import numpy as np
import pytest
from tiles import check, sample

import pykern
import pykern.language as tl

pytestmark = pytest.mark.usefixtures("executor")


@tl.aggregate
class Running:
    total: tl.tensor
    count: tl.tensor
    WEIGHT: tl.constexpr = 2

    @pykern.jit
    def add(self, x):
        return tl.aggregate_replace(self, total=self.total + x * self.WEIGHT, count=self.count + 1)

    @staticmethod
    @pykern.jit
    def of(x):
        return Running(x, count=0)


@tl.core._aggregate
class Rows:
    start: tl.tensor
    WIDTH: tl.constexpr

    @tl.constexpr_function
    def __init__(self, start, WIDTH):
        self.start = start
        self.WIDTH = tl.constexpr(WIDTH * 2)

    @pykern.jit
    def load(self, row):
        return tl.load(self.start + row * self.WIDTH + tl.arange(0, self.WIDTH))


class Line(NamedTuple):
    slope: float
    height: float

    @pykern.jit
    def at(self, x):
        return self.slope * x + self.height


@pykern.jit
def sum_rows(x_ptr, out_ptr, n, line):
    rows = Rows(x_ptr, 2)
    running = Running.of(rows.load(0))
    for row in range(1, n):
        if row != 2:
            running = running.add(rows.load(row))
    tl.static_assert(isinstance(running, Running))
    tl.store(out_ptr + tl.arange(0, rows.WIDTH), line.at(running.total) + running.count)


def test_loops_and_branches_carry_an_aggregate():
    x, out = sample((5, 4)), np.empty(4, np.float32)
    sum_rows[(1,)](x, out, 5, Line(3.0, 0.5))
    np.testing.assert_array_equal(out, 3 * ([1, 2, 0, 2, 2] @ x) + 3.5)


@pykern.jit
def misuse(x, FAULT: tl.constexpr):
    if FAULT == "missing":
        Running(x)
    if FAULT == "extra":
        Running(x, 1, 2, 3)
    tl.aggregate_replace(Running(x, 1), totals=x)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("missing", "'count' of Running was given no value"),
        ("extra", "one value for each of total, count, WEIGHT"),
        ("replace", "Running has no field 'totals'"),
    ],
)
def test_misuse_is_named(fault, message):
    with pytest.raises(pykern.CompileError, match=message):
        check(misuse, [sample(4)], sample(4), fault)


@pykern.jit
def named_on_the_way(x, n):
    steps = 0
    while (half := n // 2) > 2:
        n = half
        if n == 10:
            continue
        steps += 1
    if (top := tl.max(x)) > 0 and (low := tl.min(x)) < 0:
        x = x - low
    parts = [(last := x + k) for k in (1, 2)]
    return half, steps, top, last + parts[0]


def test_assignment_expressions():
    x = np.int32([-3, 4, 1])
    check(named_on_the_way, [x, np.int32(41)], [*np.int32([2, 2, 4]), 2 * (x + 3) + 3])


@pykern.jit
def about_types(x, N: tl.constexpr):
    unsigned: tl.constexpr = tl.dtype(f"uint{x.dtype.primitive_bitwidth}")
    tl.static_assert(N.type == tl.constexpr_type(3) and not N.type.is_ptr())
    tl.static_assert((x, N).type == (x.type, N.type))
    tl.static_assert((N, (1, 2)).type == tl.constexpr_type((3, (1, 2))) != (N, (1, 3)).type)
    tl.static_assert(unsigned.name in tl.dtype.UINT_TYPES and "int8" in unsigned.SINT_TYPES)
    top = tl.max(x)
    return (
        x.to(unsigned, bitcast=True),
        tl.full(x.type.get_block_shapes(), N, tl.int32),
        top[:, None] + top[None, :],
        tl.squeeze(x.unsqueeze(0).unsqueeze(-1), 0),
    )


def test_types_by_name_and_axes_of_size_one():
    x = sample(4)
    expected = [x.view(np.uint32), np.int32([3] * 4), 2 * x.max(keepdims=True), x[:, None]]
    check(about_types, [x], expected, 3)
    with pytest.raises(pykern.CompileError, match="cannot be squeezed: its size is not 1"):
        check(tl.squeeze, [x], x, 0)
    with pytest.raises(pykern.CompileError, match="the type 'fp7' is unsupported"):
        tl.dtype("fp7")
