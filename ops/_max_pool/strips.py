"""Which problems `pool_strips` takes, and in what strips."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from pykern import Tensor, cdiv

from .._arrays import DType
from .._sizes import alignment, typical
from .._windows import Axis
from .keys import POSITIONS
from .pooling import Pooling
from .problem import Problem, always_meets_x, extent_of
from .strip_kernel import pool_strips

# The elements that a thread reads. More are slower than two stages, and take long to compile.
MAX_READS = 112
MAX_ROWS = 10
MAX_SLICES = 4
MAX_SHARED = 4096  # The words of workgroup memory that every device has.
WIDE_TAPS = 25  # From here on, sharing columns saves more than workgroup memory costs.


class Shape(NamedTuple):
    """The outputs of a strip along each axis, and how a program's threads share its columns."""

    slices: int
    rows: int
    run: int
    per_thread: int
    threads: int


@dataclass
class Strips(Pooling):
    threads: int = 128

    def launch(self, x: Tensor, y: Tensor, **indices: Any) -> None:
        grid = (cdiv(self.items, self.arguments["RUNS"]),)
        pool_strips[grid](x, y, **self.arguments, num_warps=self.threads // 32)


def strips(problem: Problem, dtype: DType) -> Pooling | None:
    """A launch of `pool_strips`, if it can solve the problem."""
    if len(problem.axes) == 1 or any(axis.dilation > 1 for axis in problem.axes):
        return None
    if not all(map(always_meets_x, problem.axes[:-1])):
        return None
    axes = _as_volume(problem)
    shape = next((shape for shape in _shapes(axes, dtype) if _fits(axes, dtype, shape)), None)
    return shape and _in_shape(problem, dtype, shape)


def beats_patches(problem: Problem, dtype: DType) -> bool:
    """For wide windows, unless a patch's thread can take several elements to a word."""
    if problem.taps < WIDE_TAPS:
        return False
    return dtype.itemsize == 4 or bool(dtype.itemsize == 2 and problem.axes[-1].out % 2)


def _as_volume(problem: Problem) -> tuple[Axis, ...]:
    return (Axis(1, 1),) * (3 - len(problem.axes)) + problem.axes


def _shapes(axes: tuple[Axis, ...], dtype: DType) -> Iterator[Shape]:
    """The best first."""
    slices, rows, columns = axes
    run = max(4 // dtype.itemsize, 2)
    per_thread = alignment(columns.length, 2)
    for most_slices, most_rows in (MAX_SLICES, MAX_ROWS), (MAX_SLICES, 4), (2, 4), (1, 2):
        sizes = _even_part(slices, most_slices), _even_part(rows, most_rows), run
        yield Shape(*sizes, per_thread, 256 // per_thread)
        yield Shape(*sizes, 1, 256)


def _even_part(axis: Axis, most: int) -> int:
    """The windows to take at a time: whichever of two numbers leaves fewer over."""
    out = typical(axis.out)
    return 1 if out == 1 else min(most, most - most // 4, key=lambda size: -out % size)


def _fits(axes: tuple[Axis, ...], dtype: DType, shape: Shape) -> bool:
    slices, rows, columns = axes
    block = shape.threads * shape.per_thread
    reads = extent_of(slices, shape.slices) * extent_of(rows, shape.rows)
    return (
        reads * shape.per_thread <= MAX_READS
        and shape.slices * shape.rows * block <= MAX_SHARED
        and (reads * block <= POSITIONS or dtype.itemsize != 2)
        and extent_of(columns, 2 * shape.run + 1) <= block // 4
    )


def _in_shape(problem: Problem, dtype: DType, shape: Shape) -> Pooling:
    slices, rows, columns = axes = _as_volume(problem)
    per_word, pitch = 4 // dtype.itemsize, shape.run * columns.stride
    lead = per_word - 1 if columns.out % per_word else 0
    align = alignment(columns.length, alignment(pitch, shape.per_thread))
    skew = (columns.start - lead * columns.stride) % align
    left = columns.start - lead * columns.stride - skew
    # The padding after one strip is also that before the next.
    needed = max(min(columns.length, columns.stop) - left, columns.stop)
    runs = cdiv(max(needed, (lead + columns.out) * columns.stride), pitch)
    counts = (cdiv(slices.out, shape.slices), cdiv(rows.out, shape.rows), runs)
    block = shape.threads * shape.per_thread
    reach = skew + (lead + shape.run - 1) * columns.stride + columns.kernel
    arguments = {
        "volumes": problem.planes,
        "lengths": tuple(axis.length for axis in axes),
        "outs": tuple(axis.out for axis in axes),
        "starts": (slices.start, rows.start, left),
        "counts": counts,
        "SLICES": (shape.slices, slices.kernel, slices.stride),
        "ROWS": (shape.rows, rows.kernel, rows.stride),
        "COLUMNS": (shape.run, columns.kernel, columns.stride),
        "ALIGN": align,
        "SKEW": skew,
        "OUT_ALIGN": alignment(columns.out, shape.run),
        "LEAD": lead,
        "RUNS": (block - max(reach, pitch)) // pitch + 1,
        "BLOCK": block,
    }
    items = problem.planes * counts[0] * counts[1] * runs
    return Strips(pool_strips, arguments, items, threads=shape.threads)
