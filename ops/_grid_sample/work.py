"""What one launch must do, and the ways to lay it over programs."""

from typing import NamedTuple

from .._arrays import DType
from .._sizes import has_range, typical
from .contract import TAPS_PER_AXIS, Sampling


class Work(NamedTuple):
    """As much of an op call as fits one launch."""

    batch: int
    channels: int
    sizes: tuple[int, ...]  # The innermost axis comes first, as in a grid's coordinates.
    plane: int
    points: int  # Per image.
    width: int  # Of the grid's rows.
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
    def planes(self) -> int:
        return self.batch * self.channels

    @property
    def plane_bytes(self) -> int:
        return self.plane * self.dtype.itemsize

    @property
    def per_word(self) -> int:
        return 4 // self.dtype.itemsize

    @property
    def likely(self) -> "Work":
        """With an example for each size that has a range, where a choice affects only speed."""
        batch, channels, plane, points, width = (
            typical(size) if has_range(size) else size
            for size in (self.batch, self.channels, self.plane, self.points, self.width)
        )
        return self._replace(
            batch=batch, channels=channels, plane=plane, points=points, width=width
        )

    def run(self, wanted: int) -> int:
        """`wanted`, if every row of the output is a whole number of such aligned runs, or 1."""
        return wanted if self.points % wanted == self.out_stride % wanted == 0 else 1


class Tiling(NamedTuple):
    """A block of `channels` by `points`, and where its taps are read.

    The source "planes" is x itself. So is "batch", whose channels run on into the next image's.
    "interleaved" is what `interleave` made of x, and "tile" is a copy of whole planes in workgroup
    memory, each of fewer than `pixels`.
    """

    source: str
    channels: int
    points: int
    warps: int
    run: int = 1  # The adjacent points that a thread stores at once.
    rows: int = 1  # Of the grid, that a block's points lie in.
    plane_align: int = 1
    pixels: int = 0
    shared_axes: int = 0  # Along so many, neighbouring threads take one of a point's taps each.


class Variant(NamedTuple):
    """How a launch samples."""

    tiling: Tiling
    smooth: Tiling | None = None  # Takes its place if `survey` finds the grid smooth.
    share: int = 0  # The points of a program with a tile, which need not fill its block.
