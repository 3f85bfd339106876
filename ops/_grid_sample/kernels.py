"""GridSample's kernels. They differ in where the taps are read from.

A program samples a tile of [CHANNELS, POINTS] of one image. `points` counts that image's points,
and `out_stride` is the distance between the output's channels; ALIGN divides both.
"""

import pykern
import pykern.language as tl

from .taps import interpolate

_SIZES = ["plane", "channels"]
_SAMPLING_SIZES = [*_SIZES, "sizes", "points", "out_stride"]


@pykern.jit
def load_coordinates(
    grid_ptr: tl.tensor, point: tl.tensor, mask: tl.tensor, RANK: tl.constexpr
) -> list[tl.tensor]:
    return [tl.load(grid_ptr + point * RANK + axis, mask).to(tl.float32) for axis in range(RANK)]


@pykern.jit
def read_planes(image: tl.tensor, offset: tl.tensor, plane: tl.tensor | None) -> tl.tensor:
    inside = None if plane is None else offset < plane
    return tl.load(image + offset.to(tl.int32), inside).to(tl.float32)


@pykern.jit
def read_interleaved(image: tl.tensor, offset: tl.tensor, plane: tl.tensor | None) -> tl.tensor:
    pixel = offset if plane is None else tl.minimum(offset, plane)
    return tl.load(image + pixel.to(tl.int32) * image.shape[0]).to(tl.float32)


@pykern.jit
def read_tile(image: tl.tensor, offset: tl.tensor, plane: tl.tensor | None) -> tl.tensor:
    pixel = tl.minimum(offset, image.shape[1] - 1).to(tl.int32)
    return tl.gather(image, tl.broadcast_to(pixel, (image.shape[0], pixel.shape[1])), 1)


@pykern.jit(do_not_specialize=_SIZES)
def interleave(
    x_ptr: tl.tensor,
    out_ptr: tl.tensor,
    plane: tl.tensor,
    channels: tl.tensor,
    CHANNELS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """[N, C, plane] to [N, C / CHANNELS, plane + 1, CHANNELS]. The last pixel is 0."""
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    pixel = i // CHANNELS
    channel = tl.program_id(1) * CHANNELS + i % CHANNELS
    n = tl.program_id(2)
    exists = (pixel < plane) & (channel < channels)
    x = tl.load(x_ptr + (n * channels + channel) * plane + pixel, exists)
    group = n * tl.num_programs(1) + tl.program_id(1)
    tl.store(out_ptr + group * (plane + 1) * CHANNELS + i, x, pixel <= plane)


@pykern.jit(do_not_specialize=_SAMPLING_SIZES)
def sample_memory(
    x_ptr: tl.tensor,
    grid_ptr: tl.tensor,
    out_ptr: tl.tensor,
    sizes: tuple[tl.tensor, ...],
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
    SHIFT: tl.constexpr = False,
) -> None:
    """Read the taps from x itself, or from what `interleave` made of it."""
    points = tl.multiple_of(points, ALIGN)
    out_stride = tl.multiple_of(out_stride, ALIGN)
    point = tl.program_id(0) * POINTS + tl.arange(0, POINTS)[None, :]
    lane = tl.arange(0, CHANNELS)[:, None]
    channel = tl.program_id(1) * CHANNELS + lane
    n = tl.program_id(2)
    wanted = point < points
    if SHIFT:
        point = tl.program_id(0) * (POINTS - 2) - 1 + tl.arange(0, POINTS)[None, :]
        wanted = (point >= 0) & (point < points)

    if INTERLEAVED:
        group = n * tl.num_programs(1) + tl.program_id(1)
        image = x_ptr + group * (plane + 1) * CHANNELS + lane
    else:
        image = x_ptr + (n * channels + tl.minimum(channel, channels - 1)) * plane
    read: tl.constexpr = read_interleaved if INTERLEAVED else read_planes
    coordinates = load_coordinates(grid_ptr, n * points + point, wanted, len(sizes))
    value = interpolate(read, image, coordinates, sizes, plane, MODE, PADDING, ALIGN_CORNERS)
    row = n * channels + channel
    if SHIFT:
        start = tl.program_id(0) * (POINTS - 2)
        slot = tl.arange(0, POINTS)[None, :]
        odd = row * out_stride & 1
        value = tl.gather(value, tl.minimum(slot + 1 - odd, POINTS - 1), 1)
        point = start + slot - odd
        wanted = (slot < POINTS - 2) & (point >= 0) & (point < points)
        tl.store(out_ptr + (row * out_stride >> 1) * 2 + start + slot, value, wanted & (channel < channels))
    else:
        tl.store(out_ptr + row * out_stride + point, value, wanted & (channel < channels))


@pykern.jit(do_not_specialize=_SAMPLING_SIZES)
def sample_tile(
    x_ptr: tl.tensor,
    grid_ptr: tl.tensor,
    out_ptr: tl.tensor,
    sizes: tuple[tl.tensor, ...],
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
    """Load whole planes as a tile, and gather from that. A plane has fewer than PIXELS pixels."""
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
    exists = (channel < channels) & (pixel < plane)
    image = tl.load(x_ptr + row * plane + pixel, exists).to(tl.float32)
    value = interpolate(read_tile, image, coordinates, sizes, plane, MODE, PADDING, ALIGN_CORNERS)
    tl.store(out_ptr + row * out_stride + point, value, wanted & (channel < channels))
