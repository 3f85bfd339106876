"""GridSample's kernels. They differ only in where the taps are read from.

Each works on tiles of [channels, points]. `points` counts those of one image, and `out_stride` is
the distance between the output's channels; ALIGN divides both.
"""

from collections.abc import Sequence

import pykern
import pykern.language as tl

from .taps import interpolate

SIZES = ["sizes", "plane", "channels", "points", "out_stride"]


@pykern.jit
def load_coordinates(
    grid_ptr: tl.tensor, point: tl.tensor, mask: tl.tensor, RANK: tl.constexpr
) -> list[tl.tensor]:
    return [tl.load(grid_ptr + point * RANK + axis, mask).to(tl.float32) for axis in range(RANK)]


@pykern.jit
def read_planes(
    image: tl.tensor, offset: tl.tensor, plane: tl.tensor, ANY_OUTSIDE: tl.constexpr
) -> tl.tensor:
    inside = offset < plane.to(tl.uint32) if ANY_OUTSIDE else True
    return tl.load(image + offset.to(tl.int32), inside, 0.0).to(tl.float32)


@pykern.jit
def read_interleaved(
    image: tl.tensor, offset: tl.tensor, plane: tl.tensor, ANY_OUTSIDE: tl.constexpr
) -> tl.tensor:
    if ANY_OUTSIDE:
        offset = tl.minimum(offset, plane.to(tl.uint32))
    return tl.load(image + offset.to(tl.int32) * image.shape[0]).to(tl.float32)


@pykern.jit
def read_tile(
    image: tl.tensor, offset: tl.tensor, plane: tl.tensor, ANY_OUTSIDE: tl.constexpr
) -> tl.tensor:
    index = tl.minimum(offset, image.shape[1] - 1).to(tl.int32)
    return tl.gather(image, tl.broadcast_to(index, (image.shape[0], index.shape[1])), 1)


@pykern.jit(do_not_specialize=SIZES)
def sample_memory(
    x_ptr: tl.tensor,
    grid_ptr: tl.tensor,
    out_ptr: tl.tensor,
    sizes: Sequence[tl.tensor],
    plane: tl.tensor,
    channels: tl.tensor,
    points: tl.tensor,
    out_stride: tl.tensor,
    MODE: tl.constexpr,
    PADDING: tl.constexpr,
    ALIGN_CORNERS: tl.constexpr,
    ALIGN: tl.constexpr,
    CHANNELS: tl.constexpr,
    POINTS: tl.constexpr,
    INTERLEAVED: tl.constexpr,
) -> None:
    """Read taps from x itself, or from what `interleave` made of it."""
    points = tl.multiple_of(points, ALIGN)
    out_stride = tl.multiple_of(out_stride, ALIGN)
    point = tl.program_id(0) * POINTS + tl.arange(0, POINTS)[None, :]
    lane = tl.arange(0, CHANNELS)[:, None]
    channel = tl.program_id(1) * CHANNELS + lane
    n = tl.program_id(2)
    wanted = point < points

    if INTERLEAVED:
        group = n * tl.num_programs(1) + tl.program_id(1)
        image = x_ptr + group * (plane + 1) * CHANNELS + lane
    else:
        image = x_ptr + (n * channels + tl.minimum(channel, channels - 1)) * plane
    coordinates = load_coordinates(grid_ptr, n * points + point, wanted, len(sizes))
    value = interpolate(
        read_interleaved if INTERLEAVED else read_planes,
        image,
        coordinates,
        sizes,
        plane,
        MODE,
        PADDING,
        ALIGN_CORNERS,
    )
    row = n * channels + channel
    tl.store(out_ptr + row * out_stride + point, value, wanted & (channel < channels))


@pykern.jit(do_not_specialize=SIZES)
def interleave(
    x_ptr: tl.tensor,
    out_ptr: tl.tensor,
    plane: tl.tensor,
    channels: tl.tensor,
    ALIGN: tl.constexpr,
    CHANNELS: tl.constexpr,
    PIXELS: tl.constexpr,
) -> None:
    """[N, C, pixel] to [N, C / CHANNELS, pixel, CHANNELS], with zeros for the channels missing."""
    plane = tl.multiple_of(plane, ALIGN)
    pixel = tl.program_id(0) * PIXELS + tl.arange(0, PIXELS)[None, :]
    lane = tl.arange(0, CHANNELS)[:, None]
    channel = tl.program_id(1) * CHANNELS + lane
    n = tl.program_id(2)
    wanted = pixel < plane
    x = tl.load(
        x_ptr + (n * channels + channel) * plane + pixel, wanted & (channel < channels), 0.0
    )
    group = n * tl.num_programs(1) + tl.program_id(1)
    tl.store(out_ptr + (group * (plane + 1) + pixel) * CHANNELS + lane, x, pixel <= plane)


@pykern.jit(do_not_specialize=SIZES)
def sample_tile(
    x_ptr: tl.tensor,
    grid_ptr: tl.tensor,
    out_ptr: tl.tensor,
    sizes: Sequence[tl.tensor],
    plane: tl.tensor,
    channels: tl.tensor,
    points: tl.tensor,
    out_stride: tl.tensor,
    MODE: tl.constexpr,
    PADDING: tl.constexpr,
    ALIGN_CORNERS: tl.constexpr,
    ALIGN: tl.constexpr,
    CHANNELS: tl.constexpr,
    POINTS: tl.constexpr,
    PIXELS: tl.constexpr,
    PLANE_ALIGN: tl.constexpr,
) -> None:
    """Load whole planes of at most PIXELS pixels as a tile, and gather the taps from that."""
    points = tl.multiple_of(points, ALIGN)
    out_stride = tl.multiple_of(out_stride, ALIGN)
    plane = tl.multiple_of(plane, PLANE_ALIGN)
    point = tl.program_id(0) * POINTS + tl.arange(0, POINTS)[None, :]
    channel = tl.program_id(1) * CHANNELS + tl.arange(0, CHANNELS)[:, None]
    n = tl.program_id(2)
    row = n * channels + channel
    wanted = point < points

    coordinates = load_coordinates(grid_ptr, n * points + point, wanted, len(sizes))
    pixel = tl.arange(0, PIXELS)[None, :]
    image = tl.load(x_ptr + row * plane + pixel, (channel < channels) & (pixel < plane), 0.0)
    image = image.to(tl.float32)
    value = interpolate(read_tile, image, coordinates, sizes, plane, MODE, PADDING, ALIGN_CORNERS)
    tl.store(out_ptr + row * out_stride + point, value, wanted & (channel < channels))
