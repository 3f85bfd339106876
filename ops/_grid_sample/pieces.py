"""Cutting a call into pieces that fit the device's bindings."""

import math
from collections.abc import Iterator

from pykern import Tensor

from .._arrays import Spec, check_sizes
from .._plan import Plan, cached
from .._sizes import binding_capacity, split
from . import variants
from .contract import Sampling, output_spec

Piece = tuple[slice, slice, slice]  # Images, channels and points.


@cached
def plan(x: Spec, grid: Spec, sampling: Sampling, name: str) -> Plan:
    """`name` is what the caller calls x."""
    y = output_spec(x, grid, name)
    check_sizes(**{name: x}, grid=grid, output=y)
    if 0 in y.shape:
        return Plan((y,), lambda *tensors: None)
    batch, channels, *sizes = x.shape
    plane, points = math.prod(sizes), math.prod(y.shape[2:])
    pieces = list(_pieces(x, grid, plane, points))

    def choose(n: int, c: int, p: int) -> variants.Launch:
        work = variants.Work(n, c, tuple(sizes[::-1]), plane, p, points, x.dtype, sampling)
        return variants.prepare(work, variants.choose(work))

    launches = [choose(*(part.stop - part.start for part in piece)) for piece in pieces]

    def launch_pieces(x: Tensor, grid: Tensor, y: Tensor) -> None:
        grid, y = grid.reshape(batch, points, len(sizes)), y.reshape(batch, channels, points)
        for launch, (n, c, p) in zip(launches, pieces, strict=True):
            launch(x[n, c], grid[n, p], y[n, c, p])

    return Plan((y,), launches[0] if len(pieces) == 1 else launch_pieces)


def _pieces(x: Spec, grid: Spec, plane: int, points: int) -> Iterator[Piece]:
    """Runs of whole images if one fits; else runs of its channels, and of its points."""
    batch, channels = x.shape[:2]
    rank = grid.shape[-1]
    image = [(channels * max(plane, points), x.dtype), (points * rank, grid.dtype)]
    if all(elements <= binding_capacity(dtype) for elements, dtype in image):
        for images in split(batch, "an image", *image):
            yield images, slice(0, channels), slice(0, points)
        return
    # A run of points spans the output's whole planes too, unless it has only one channel.
    row = min(points, binding_capacity(x.dtype))
    channel_runs = split(channels, "one channel of x", (plane, x.dtype), (row, x.dtype))
    point_runs = split(points, "a point", (rank, grid.dtype), (1, x.dtype))
    for n in range(batch):
        for channel_run in channel_runs:
            for point_run in point_runs:
                yield slice(n, n + 1), channel_run, point_run
