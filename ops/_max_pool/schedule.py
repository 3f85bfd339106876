"""From a problem to launches: the choice of kernels, and the splitting of what is too large."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

import pykern
from pykern import Tensor

from .._arrays import DType
from .._sizes import aligned_step, binding_capacity, check_size
from .direct import direct
from .launch import Launch
from .patches import patches
from .problem import Part, Problem
from .scan import MANY, WIDEST, scan

MAX_BANDS = 4096


class Place(NamedTuple):
    """An offset into a stage's arrays. Stage 0 is x, stage 1 the result, the others scratch."""

    stage: int
    offset: int = 0

    def after(self, elements: int) -> "Place":
        return Place(self.stage, self.offset + elements)


class Step(NamedTuple):
    launch: Launch
    problem: Problem
    source: Place
    target: Place


class Schedule:
    """The launches that solve a problem. Making one allocates nothing."""

    def __init__(self, problem: Problem, dtype: DType, numbering: str | None) -> None:
        self.dtype = dtype
        self.numbering = numbering
        self.sizes = tuple(max(axis.length, 1) for axis in problem.axes)
        self.stage_sizes = [problem.inputs, problem.outputs]
        self.steps: list[Step] = []
        # Indices between stages are int32; the result's are int64.
        self.widest_scratch = np.dtype(np.int32) if numbering else dtype
        self.input_capacity = binding_capacity(self.widest_scratch)
        self.output_capacity = binding_capacity(np.dtype(np.int64) if numbering else dtype)
        if problem.outputs:
            self._pool(problem, Place(0), Place(1))

    def launcher(self) -> Callable[..., None]:
        """A function of x, the result and, if they are wanted, its indices."""
        takes_all = [step.problem.inputs for step in self.steps] == self.stage_sizes[:1]
        if takes_all and not self.numbering:
            return self.steps[0].launch.run
        return self._launch

    def _launch(self, x: Tensor, y: Tensor, indices: Tensor | None = None) -> None:
        scratch = self.stage_sizes[2:]
        values = [x, y, *(pykern.empty((size,), self.dtype) for size in scratch)]
        found = []
        if indices is not None:
            found = [x, indices, *(pykern.empty((size,), np.int32) for size in scratch)]
        for launch, problem, source, target in self.steps:
            inputs, outputs = problem.inputs, problem.outputs
            tracking: dict[str, Any] = {}
            if self.numbering:
                tracking = {
                    "earlier_ptr": self._view(found, source, inputs) if source.stage else None,
                    "index_ptr": self._view(found, target, outputs),
                    "origin": source.offset,
                    "sizes": self.sizes,
                    "NUMBERING": self.numbering if target.stage == 1 else "row major",
                }
            launch.run(
                self._view(values, source, inputs), self._view(values, target, outputs), **tracking
            )

    def _view(self, stages: Sequence[Tensor], place: Place, count: int) -> Tensor:
        whole = stages[place.stage]
        if count == self.stage_sizes[place.stage]:
            return whole
        return whole.reshape(-1)[place.offset : place.offset + count]

    def _pool(self, problem: Problem, source: Place, target: Place) -> None:
        problem = problem.simplified()
        if problem.inputs > self.input_capacity or problem.outputs > self.output_capacity:
            self._split(problem, source, target)
        elif launch := self._choose(problem):
            self.steps.append(Step(launch, problem, source, target))
        elif problem.is_one_axis:
            self._in_stages(problem.chunked(_chunk(problem)), source, target)
        else:
            self._in_stages(problem.separated(), source, target)

    def _choose(self, problem: Problem) -> Launch | None:
        """The kernel for a problem that fits a launch, or None if it takes two stages."""
        dtype, first = self.dtype, problem.axes[0]
        reduces = problem.is_one_axis and first.is_whole and problem.row.outputs == 1
        if not reduces:
            overlaps = any(axis.span > axis.stride and axis.out > 1 for axis in problem.axes)
            if overlaps and not self.numbering and (launch := patches(problem, dtype)):
                return launch
            if launch := direct(problem, dtype):
                return launch
        starves = problem.outputs < MANY and first.kernel >= 2 * _chunk(problem)
        if not problem.is_one_axis or (starves and problem.can_be_chunked):
            return None
        return scan(problem, dtype)

    def _in_stages(self, stages: tuple[Problem, Problem], source: Place, target: Place) -> None:
        first, second = stages
        check_size("x pooled along some of its axes", (first.outputs,), self.widest_scratch)
        between = Place(len(self.stage_sizes))
        self.stage_sizes.append(first.outputs)
        self._pool(first, source, between)
        self._pool(second, between, target)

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
            self._pool(problem, source.after(first_input), target.after(first_output))


def _chunk(problem: Problem) -> int:
    """How many taps of a long window the first of two stages takes at a time."""
    return 2 * WIDEST if problem.row.outputs == 1 else 128
