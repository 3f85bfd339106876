"""From a problem to launches: the choice of kernels, and the splitting of what is too large."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

import pykern
from pykern import Tensor

from .._arrays import DType
from .._flat import flat_part
from .._sizes import aligned_step, binding_capacity, check_size, new
from .._windows import Axis
from .direct import MAX_TAPS, direct
from .patches import patches
from .pooling import Pooling
from .problem import Part, Problem
from .scan import MANY, WIDEST, scan
from .strips import beats_patches, strips

MAX_BANDS = 4096


def pool(x: Tensor, axes: tuple[Axis, ...], numbering: str | None) -> Any:
    """Pool the last axes of x. `numbering` says how indices count, if they are wanted too."""
    planes = x.shape[: -len(axes)]
    y = new("output", (*planes, *(axis.out for axis in axes)), x.dtype)
    indices = new("Indices", y.shape, np.dtype(np.int64)) if numbering else None
    problem = Problem(math.prod(planes), axes)
    if problem.outputs:
        Schedule(problem, y, numbering).pool(problem, Place(x, None), Place(y, indices))
    return y if indices is None else (y, indices)


class Place(NamedTuple):
    """An offset into the values of a stage, and into their indices if it has any."""

    values: Tensor
    indices: Tensor | None
    offset: int = 0

    def after(self, elements: int) -> "Place":
        return self._replace(offset=self.offset + elements)

    def values_part(self, count: int) -> Tensor:
        return flat_part(self.values, self.offset, count)

    def indices_part(self, count: int) -> Tensor | None:
        return None if self.indices is None else flat_part(self.indices, self.offset, count)


class Schedule:
    """Launches what solves the parts and stages of a problem whose result is `y`."""

    def __init__(self, problem: Problem, y: Tensor, numbering: str | None) -> None:
        self.y = y
        self.dtype = dtype = y.dtype
        self.numbering = numbering
        self.sizes = tuple(max(axis.length, 1) for axis in problem.axes)
        # Indices between stages are int32; the result's are int64.
        self.widest_scratch = np.dtype(np.int32) if numbering else dtype
        self.input_capacity = binding_capacity(self.widest_scratch)
        self.output_capacity = binding_capacity(np.dtype(np.int64) if numbering else dtype)

    def pool(self, problem: Problem, source: Place, target: Place) -> None:
        # The special cases of several lengths would multiply, so ranges of them get one kernel.
        is_general = problem.has_ranges and problem.taps <= MAX_TAPS
        problem = problem if is_general else problem.simplified()
        if problem.inputs > self.input_capacity or problem.outputs > self.output_capacity:
            self._split(problem, source, target)
        elif pooling := direct(problem, self.dtype) if is_general else self._choose(problem):
            self._launch(pooling, problem, source, target)
        elif problem.is_one_axis:
            self._in_stages(problem.chunked(_chunk(problem)), source, target)
        else:
            self._in_stages(problem.separated(), source, target)

    def _launch(self, pooling: Pooling, problem: Problem, source: Place, target: Place) -> None:
        inputs, outputs = problem.inputs, problem.outputs
        tracking: dict[str, Any] = {}
        if self.numbering:
            tracking = {
                "earlier_ptr": source.indices_part(inputs),
                "index_ptr": target.indices_part(outputs),
                "origin": source.offset,
                "sizes": self.sizes,
                "NUMBERING": self.numbering if target.values is self.y else "row major",
            }
        pooling.launch(source.values_part(inputs), target.values_part(outputs), **tracking)

    def _choose(self, problem: Problem) -> Pooling | None:
        """The kernel for a problem that fits a launch, or None if it takes two stages."""
        dtype, first = self.dtype, problem.axes[0]
        reduces = problem.is_one_axis and first.is_whole and problem.row.outputs == 1
        if not reduces:
            overlaps = any(axis.span > axis.stride and axis.out > 1 for axis in problem.axes)
            ways: list[Callable[[Problem, DType], Pooling | None]] = [direct]
            if overlaps and not self.numbering:
                first_choice = beats_patches(problem, dtype)
                ways = [strips, patches, direct] if first_choice else [patches, direct, strips]
            for way in ways:
                if pooling := way(problem, dtype):
                    return pooling
        starves = problem.outputs < MANY and first.kernel >= 2 * _chunk(problem)
        if not problem.is_one_axis or (starves and problem.can_be_chunked):
            return None
        return scan(problem, dtype)

    def _in_stages(self, stages: tuple[Problem, Problem], source: Place, target: Place) -> None:
        first, second = stages
        check_size("x pooled along some of its axes", (first.outputs,), self.widest_scratch)
        between = Place(
            pykern.empty(first.outputs, self.dtype),
            pykern.empty(first.outputs, np.int32) if self.numbering else None,
        )
        self.pool(first, source, between)
        self.pool(second, between, target)

    def _split(self, problem: Problem, source: Place, target: Place) -> None:
        """Solve a problem that exceeds a binding: by planes, by bands of a plane, or in stages."""
        axis, row = problem.axes[0], problem.row
        rows = self.input_capacity // max(row.inputs, 1)
        windows = self.output_capacity // row.outputs
        if rows < axis.length:
            windows = min(windows, (rows - axis.span) // axis.stride + 1)
        is_cropped = axis.out == 1 and (axis.start, axis.stop) == (0, axis.length)
        if problem.planes > 1:
            plane = problem._replace(planes=1)
            step = min(
                self.input_capacity // max(plane.inputs, 1), self.output_capacity // plane.outputs
            )
            self._in_parts(problem.plane_parts(aligned_step(step)), source, target)
        elif windows >= 1 and axis.out <= windows * MAX_BANDS:
            self._in_parts(problem.band_parts(aligned_step(windows)), source, target)
        elif not problem.is_one_axis:
            self._in_stages(problem.separated(), source, target)
        elif axis.out <= MAX_BANDS and not is_cropped:
            self._in_parts(problem.band_parts(1), source, target)
        elif is_cropped and rows > axis.dilation and row.outputs <= self.output_capacity:
            taps = min((rows - 1) // axis.dilation + 1, _chunk(problem))
            self._in_stages(problem.chunked(taps), source, target)
        else:
            least = (min(axis.span, axis.dilation + 1) if is_cropped else axis.span) * row.inputs
            raise ValueError(
                f"x cannot be split for this kernel_shape: a part would need {least:,} adjacent "
                f"elements and give {row.outputs:,}; one binding holds {self.input_capacity:,} "
                f"and takes {self.output_capacity:,}"
            )

    def _in_parts(self, parts: Iterable[Part], source: Place, target: Place) -> None:
        for problem, first_input, first_output in parts:
            self.pool(problem, source.after(first_input), target.after(first_output))


def _chunk(problem: Problem) -> int:
    """How many taps of a long window the first of two stages takes at a time."""
    return 2 * WIDEST if problem.row.outputs == 1 else 128
