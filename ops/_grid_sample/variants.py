"""Where a piece of work reads its taps from, and on what tiles. The figures suit an H200."""

from typing import NamedTuple

import pykern
from pykern import Tensor, cdiv, next_power_of_2

from .._arrays import DType
from .._sizes import binding_capacity
from .contract import TAPS_PER_AXIS, Sampling
from .kernels import interleave, sample

FEW_POINTS = 32
TINY_TILE_PIXELS = 384
TILE_PIXELS = 4352
# A large tile leaves room for one program on each multiprocessor, and a second wave costs double.
ONE_WAVE = 132
# Channels, points and warps of a program with a large tile, smallest first, by x's item size.
ONE_WAVE_SHAPES = {
    4: ((1, 512, 16), (1, 1024, 32), (2, 768, 8), (2, 1536, 16)),
    2: ((1, 512, 8), (1, 1024, 16), (2, 1024, 16), (2, 2048, 32)),
}
# With fewer reads than this, interleaving saves less than its dispatch costs.
INTERLEAVE_READS = 5_000_000
INTERLEAVE_BLOCK = 1024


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

    @property
    def reads(self) -> int:
        """From each plane."""
        return self.taps * self.points

    @property
    def per_word(self) -> int:
        return 4 // self.dtype.itemsize

    def rows_align(self, run: int) -> bool:
        """Whether every row of the output is a whole number of aligned runs."""
        return self.points % run == self.out_stride % run == 0


class Tiling(NamedTuple):
    """The constants of `sample`."""

    source: str
    channels: int
    points: int
    warps: int
    run: int  # The adjacent points that a thread should store at once.
    pixels: int = 0


def choose(work: Work) -> Tiling:
    if work.points <= FEW_POINTS:
        return Tiling("planes", 16, 16, 4, 1)
    return _tile(work) or _interleaved(work) or _planes(work)


def _planes(work: Work) -> Tiling:
    """One channel at a time, because the cache then holds the most of a plane."""
    is_small = work.batch * work.channels * work.points <= ONE_WAVE * 1024
    return Tiling("planes", 1, 256, 8 // work.per_word if is_small else 4, work.per_word)


def _tile(work: Work) -> Tiling | None:
    """Workgroup memory serves random reads several times as fast as the cache does."""
    if work.points < 1024 or work.reads < 8 * work.plane or not work.rows_align(work.per_word):
        return None
    if work.plane < TINY_TILE_PIXELS and work.taps <= 8:
        channels = cdiv(work.channels, cdiv(work.channels, 4))
        return Tiling("tile", channels, 1024, 8, work.per_word, TINY_TILE_PIXELS)
    shapes = ONE_WAVE_SHAPES[work.dtype.itemsize]
    # Unaligned planes get one shape only, to keep the pipelines few.
    for channels, points, warps in shapes if work.plane % 4 == 0 else [(2, 1024, 16)]:
        pixels = min(TILE_PIXELS, pykern.limits().max_workgroup_bytes // (128 * channels) * 32)
        programs = work.batch * cdiv(work.channels, channels) * cdiv(work.points, points)
        if work.plane < pixels and programs <= ONE_WAVE:
            return Tiling("tile", channels, points, warps, work.per_word, pixels)
    return None


def _interleaved(work: Work) -> Tiling | None:
    """With channels side by side, a tap uses all of the memory that it fetches."""
    if (
        work.channels == 1
        or work.reads * min(work.channels, 8) < 16 * work.plane
        or work.reads * work.channels * work.batch < INTERLEAVE_READS
    ):
        return None
    # Up to 64 bytes of each pixel; 32, where over a quarter of the channels would be made up.
    widest = 16 * work.per_word
    if 3 * cdiv(work.channels, widest) * widest > 4 * work.channels:
        widest //= 2
    group = min(next_power_of_2(work.channels), widest)
    staged = work.batch * cdiv(work.channels, group) * group * (work.plane + 1)
    if staged > binding_capacity(work.dtype):
        return None
    # A thread reads 16 bytes of a tap, at as many points as make a warp's stores 64 bytes long.
    threads_per_point = cdiv(group, 4 * work.per_word)
    run = 2 if threads_per_point == 4 and work.taps <= 8 else work.per_word
    spread = work.taps > 16 or not work.rows_align(run)
    return Tiling("interleaved", group, 128 * run // threads_per_point, 8 if spread else 4, run)


def launch(work: Work, tiling: Tiling, x: Tensor, grid: Tensor, out: Tensor) -> None:
    blocks = cdiv(work.points, tiling.points)
    groups = cdiv(work.channels, tiling.channels)
    if tiling.source == "interleaved":
        size = (work.plane + 1) * tiling.channels
        staged = pykern.empty((work.batch, groups, size), work.dtype)
        interleave[cdiv(size, INTERLEAVE_BLOCK), groups, work.batch](
            x, staged, work.plane, work.channels, tiling.channels, INTERLEAVE_BLOCK
        )
        x = staged
    sample[blocks, groups, work.batch](
        *(x, grid, out),
        *(work.sizes, work.plane, work.channels, work.points, work.out_stride),
        *work.sampling,
        *(tiling.source, tiling.channels, tiling.points, tiling.pixels),
        4 if tiling.source == "tile" and work.plane % 4 == 0 else 1,
        tiling.run if work.rows_align(tiling.run) else 1,
        num_warps=tiling.warps,
    )
