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
def read_memory(image: tuple[tl.tensor, int], offset: tl.tensor, inside: tl.tensor) -> tl.tensor:
    pointers, pixel_stride = image
    return tl.load(pointers + offset * pixel_stride, inside, 0.0).to(tl.float32)


@pykern.jit
def read_tile(image: tl.tensor, offset: tl.tensor, inside: tl.tensor) -> tl.tensor:
    index = tl.broadcast_to(tl.where(inside, offset, 0), (image.shape[0], offset.shape[1]))
    return tl.where(inside, tl.gather(image, index, 1), 0.0)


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
        image = (x_ptr + group * plane * CHANNELS + lane, CHANNELS)
    else:
        image = (x_ptr + (n * channels + tl.minimum(channel, channels - 1)) * plane, 1)
    coordinates = load_coordinates(grid_ptr, n * points + point, wanted, len(sizes))
    value = interpolate(read_memory, image, coordinates, sizes, MODE, PADDING, ALIGN_CORNERS)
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
    tl.store(out_ptr + (group * plane + pixel) * CHANNELS + lane, x, wanted)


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
    value = interpolate(read_tile, image, coordinates, sizes, MODE, PADDING, ALIGN_CORNERS)
    tl.store(out_ptr + row * out_stride + point, value, wanted & (channel < channels))
