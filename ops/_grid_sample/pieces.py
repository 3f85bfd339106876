"""Cutting a call into pieces that fit the device's bindings."""

import math
from collections.abc import Iterator

from pykern import Tensor

from .._sizes import binding_capacity, new, split
from .contract import Sampling, output_shape
from .dispatch import launch
from .variants import choose
from .work import Work

Piece = tuple[slice, slice, slice]  # Images, channels and points.


def sample_in_pieces(x: Tensor, grid: Tensor, sampling: Sampling, name: str) -> Tensor:
    """`name` is what the caller calls x."""
    y = new("output", output_shape(x, grid, name), x.dtype)
    if 0 in y.shape:
        return y
    sizes = x.shape[2:]
    plane, points = math.prod(sizes), math.prod(y.shape[2:])
    pieces = list(_pieces(x, grid, plane, points))
    for piece in pieces:
        n, c, p = (part.stop - part.start for part in piece)
        work = Work(n, c, sizes[::-1], plane, p, y.shape[-1], points, x.dtype, sampling)
        tensors = (x, grid, y) if len(pieces) == 1 else _parts(x, grid, y, piece)
        launch(work, choose(work), *tensors)
    return y


def _parts(x: Tensor, grid: Tensor, y: Tensor, piece: Piece) -> tuple[Tensor, Tensor, Tensor]:
    n, c, p = piece
    batch, channels, points = *y.shape[:2], math.prod(y.shape[2:])
    grid, y = grid.reshape(batch, points, grid.shape[-1]), y.reshape(batch, channels, points)
    return x[n, c], grid[n, p], y[n, c, p]


def _pieces(x: Tensor, grid: Tensor, plane: int, points: int) -> Iterator[Piece]:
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
