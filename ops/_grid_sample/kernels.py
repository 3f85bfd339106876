"""GridSample's kernel."""

import pykern
import pykern.language as tl

from .sources import open_source
from .taps import interpolate, load_coordinates

WIDTH_ALIGN = tl.constexpr(16)


@pykern.jit
def block_points(
    block: tl.tensor, i: tl.tensor, span: tl.tensor, points: tl.tensor, TILING: tl.constexpr
) -> tuple[tl.tensor, tl.tensor]:
    """The i-th point of a block, and whether there is one.

    With a tile, a block has `span` points. Otherwise the points lie in rows of `span`, and blocks
    divide the bands of those rows, laid end to end.
    """
    COLUMNS: tl.constexpr = TILING.points // TILING.rows
    span = tl.multiple_of(span, WIDTH_ALIGN)
    if TILING.source == "tile":
        return block * span + i, block * span + i < tl.minimum((block + 1) * span, points)
    point = block * COLUMNS + i % COLUMNS
    if TILING.rows > 1:
        point += (point // span * (TILING.rows - 1) + i // COLUMNS) * span
    return point, point < points


@pykern.jit
def sum_neighbours(terms: tl.tensor, COUNT: tl.constexpr) -> tl.tensor:
    shape = (terms.shape[0], terms.shape[1] // COUNT)
    first = tl.broadcast_to(tl.arange(0, shape[1])[None, :] * COUNT, shape)
    total = tl.gather(terms, first, 1)
    for k in tl.static_range(1, COUNT):
        total += tl.gather(terms, first + k, 1)
    return total


@pykern.jit
def sample_block(
    pointers: tuple[tl.tensor, ...],
    block: tl.tensor,
    group: tl.tensor,
    sizes: tuple[tl.tensor, ...],
    counts: tuple[tl.tensor, ...],
    SAMPLING: tl.constexpr,
    TILING: tl.constexpr,
) -> None:
    """Sample one group of channels at one block of points."""
    x_ptr, grid_ptr, out_ptr = pointers
    batch, channels, plane, points, out_stride, span = counts
    points, out_stride = tl.multiple_of(points, TILING.run), tl.multiple_of(out_stride, TILING.run)
    n, channel = tl.program_id(2), group * TILING.channels + tl.arange(0, TILING.channels)[:, None]
    row, exists = n * channels + channel, channel < channels
    if TILING.source == "batch":
        n, exists = tl.minimum(row // channels, batch - 1), row < batch * channels

    SHARERS: tl.constexpr = 2**TILING.shared_axes
    RANK: tl.constexpr = len(sizes)
    i = tl.arange(0, TILING.points * SHARERS)[None, :]
    point, live = block_points(block, i // SHARERS, span, points, TILING)
    coordinates = load_coordinates(grid_ptr + (n * points + point) * RANK, RANK, live)
    read, image = open_source(x_ptr, n, group, row, exists, plane, SAMPLING, TILING)
    corner = [i >> axis & 1 for axis in range(TILING.shared_axes)]
    value = interpolate(read, image, coordinates, sizes, plane, SAMPLING, corner)
    if SHARERS > 1:
        value = sum_neighbours(value, SHARERS)
        point, live = block_points(
            block, tl.arange(0, TILING.points)[None, :], span, points, TILING
        )
    tl.store(out_ptr + row * out_stride + point, value, live & exists)


@pykern.jit(do_not_specialize=["sizes", "counts"])
def sample(
    x_ptr: tl.tensor,
    grid_ptr: tl.tensor,
    out_ptr: tl.tensor,
    sizes: tuple[tl.tensor, ...],
    counts: tuple[tl.tensor, ...],
    SAMPLING: tl.constexpr,
    TILING: tl.constexpr,
    SMOOTH: tl.constexpr,
    copy_ptr: tl.tensor | None,
    verdict_ptr: tl.tensor | None,
) -> None:
    """The programs' axes are blocks of points, groups of channels, and images.

    SMOOTH's blocks may be several of TILING's long. As many programs then divide a group instead.
    """
    block, group = tl.program_id(0), tl.program_id(1)
    pointers = (x_ptr if copy_ptr is None else copy_ptr, grid_ptr, out_ptr)
    if verdict_ptr is None or tl.load(verdict_ptr):
        sample_block(pointers, block, group, sizes, counts, SAMPLING, TILING)
    else:
        PARTS: tl.constexpr = SMOOTH.points // TILING.points
        block, group = block // PARTS, group * PARTS + block % PARTS
        if group * SMOOTH.channels < counts[1]:
            sample_block((x_ptr, grid_ptr, out_ptr), block, group, sizes, counts, SAMPLING, SMOOTH)
