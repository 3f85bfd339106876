"""Which kernel runs a piece of work, and on what tiles."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pykern
from pykern import Tensor, cdiv, next_power_of_2

from .._arrays import DType
from .._sizes import alignment, binding_capacity
from .contract import TAPS_PER_AXIS, Sampling
from .kernels import interleave, sample_memory, sample_tile

Launch = Callable[[Tensor, Tensor, Tensor], None]


class Work(NamedTuple):
    """As much of an op call as fits one launch."""

    batch: int
    channels: int
    sizes: tuple[int, ...]  # The innermost axis comes first, as in a grid's coordinates.
    plane: int
    points: int  # Per image.
    out_stride: int  # Between the output's channels.
    dtype: DType
    sampling: Sampling

    @property
    def taps(self) -> int:
        return int(TAPS_PER_AXIS[self.sampling.mode] ** len(self.sizes))


class Tiling(NamedTuple):
    channels: int
    points: int
    run: int  # The adjacent points that one thread should own.
    warps: int


def choose(work: Work) -> Launch:
    run = 4 // work.dtype.itemsize
    reads = work.taps * work.points
    if work.plane < 4096 and reads >= 2 * work.plane and work.points >= 512:
        return from_tile(work, Tiling(1, 256 * run, run, 8), 4096, alignment(work.plane, 4))
    group = min(max(next_power_of_2(work.channels), 4), 16)
    staged = work.batch * cdiv(work.channels, group) * group * work.plane
    if work.channels >= 3 and reads >= 2 * work.plane and staged <= binding_capacity(work.dtype):
        return from_interleaved(work, Tiling(group, 512 * run // group, run, 4), 1024, 4)
    return from_planes(work, Tiling(min(work.channels, 2), 128 * run, run, 4))


def _constants(work: Work, tiling: Tiling) -> dict[str, Any]:
    return {
        "MODE": work.sampling.mode,
        "PADDING": work.sampling.padding,
        "ALIGN_CORNERS": work.sampling.align_corners,
        "ALIGN": alignment(work.points, alignment(work.out_stride, tiling.run)),
        "CHANNELS": tiling.channels,
        "POINTS": tiling.points,
        "num_warps": tiling.warps,
    }


def from_planes(work: Work, tiling: Tiling, interleaved: bool = False, shift: bool = False) -> Launch:
    programs = (cdiv(work.points + shift, tiling.points - 2 * shift), cdiv(work.channels, tiling.channels), work.batch)
    kernel = sample_memory[programs]
    sizes = (work.sizes, work.plane, work.channels, work.points, work.out_stride)
    constants = _constants(work, tiling) | {"INTERLEAVED": interleaved, "SHIFT": shift}
    return lambda x, grid, out: kernel(x, grid, out, *sizes, **constants)


def from_interleaved(work: Work, tiling: Tiling, pixels: int, warps: int, shift: bool = False) -> Launch:
    groups = cdiv(work.channels, tiling.channels)
    stage = interleave[cdiv((work.plane + 1) * tiling.channels, pixels), groups, work.batch]
    sample = from_planes(work, tiling, interleaved=True, shift=shift)
    shape = (work.batch, groups, work.plane + 1, tiling.channels)
    constants = (tiling.channels, pixels)

    def launch(x: Tensor, grid: Tensor, out: Tensor) -> None:
        staged = pykern.empty(shape, work.dtype)
        stage(x, staged, work.plane, work.channels, *constants, num_warps=warps)
        sample(staged, grid, out)

    return launch


def from_tile(work: Work, tiling: Tiling, pixels: int, plane_align: int) -> Launch:
    programs = (cdiv(work.points, tiling.points), cdiv(work.channels, tiling.channels), work.batch)
    kernel = sample_tile[programs]
    sizes = (work.sizes, work.plane, work.channels, work.points, work.out_stride)
    constants = _constants(work, tiling) | {"PIXELS": pixels, "PLANE_ALIGN": plane_align}
    return lambda x, grid, out: kernel(x, grid, out, *sizes, **constants)
