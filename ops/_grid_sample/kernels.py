"""GridSample's kernels."""

import pykern
import pykern.language as tl

from .taps import interpolate


@pykern.jit
def read_planes(image: tl.tensor, offset: tl.tensor, plane: tl.tensor | None) -> tl.tensor:
    inside = None if plane is None else offset < plane
    return tl.cast(tl.load(image + offset.to(tl.int32), inside), tl.float32)


@pykern.jit
def read_interleaved(image: tl.tensor, offset: tl.tensor, plane: tl.tensor | None) -> tl.tensor:
    pixel = offset if plane is None else tl.minimum(offset, plane)
    return tl.cast(tl.load(image + pixel.to(tl.int32) * image.shape[0]), tl.float32)


@pykern.jit
def read_tile(image: tl.tensor, offset: tl.tensor, plane: tl.tensor | None) -> tl.tensor:
    pixel = tl.minimum(offset, image.shape[1] - 1).to(tl.int32)
    return tl.gather(image, tl.broadcast_to(pixel, (image.shape[0], pixel.shape[1])), 1)


@pykern.jit
def scatter_banks(pixel: tl.tensor) -> tl.tensor:
    """Reorder each 32 pixels, four at a time. Doing it twice restores the order.

    Border padding sends many taps to one column, which would lie in few banks of workgroup memory.
    """
    return pixel ^ (pixel >> 3 & 28)


@pykern.jit
def read_scattered(image: tl.tensor, offset: tl.tensor, plane: tl.tensor | None) -> tl.tensor:
    slot = scatter_banks(tl.minimum(offset, image.shape[1] - 1))
    value: tl.tensor = read_tile(image, slot, plane)
    return value


@pykern.jit(do_not_specialize=["plane", "channels"])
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


@pykern.jit(do_not_specialize=["sizes", "plane", "channels", "points", "out_stride"])
def sample(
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
    SOURCE: tl.constexpr,
    CHANNELS: tl.constexpr,
    POINTS: tl.constexpr,
    PIXELS: tl.constexpr,
    PLANE_ALIGN: tl.constexpr,
    POINT_ALIGN: tl.constexpr,
) -> None:
    """Each program samples CHANNELS channels of one image at POINTS of its points.

    SOURCE is where the taps are read: "planes" is x itself, "interleaved" is what `interleave` made
    of it, and "tile" is a copy of whole planes, each of fewer than PIXELS pixels.
    `out_stride` is the distance between the output's channels.
    """
    plane = tl.multiple_of(plane, PLANE_ALIGN)
    points = tl.multiple_of(points, POINT_ALIGN)
    out_stride = tl.multiple_of(out_stride, POINT_ALIGN)
    point = tl.program_id(0) * POINTS + tl.arange(0, POINTS)[None, :]
    lane = tl.arange(0, CHANNELS)[:, None]
    channel = tl.program_id(1) * CHANNELS + lane
    n = tl.program_id(2)
    row = n * channels + channel

    grid_ptr += (n * points + point) * len(sizes)
    coordinates = [
        tl.load(grid_ptr + axis, point < points).to(tl.float32) for axis in range(len(sizes))
    ]
    if SOURCE == "planes":
        read, image = read_planes, x_ptr + tl.minimum(row, (n + 1) * channels - 1) * plane
    elif SOURCE == "interleaved":
        group = n * tl.num_programs(1) + tl.program_id(1)
        read, image = read_interleaved, x_ptr + group * (plane + 1) * CHANNELS + lane
    else:
        read, pixel = read_tile, tl.arange(0, PIXELS)[None, :]
        if PADDING == "border" and MODE != "nearest":
            read, pixel = read_scattered, scatter_banks(pixel)
        exists = (channel < channels) & (pixel < plane)
        image = tl.load(x_ptr + row * plane + pixel, exists).to(tl.float32)
    value = interpolate(read, image, coordinates, sizes, plane, MODE, PADDING, ALIGN_CORNERS)
    tl.store(out_ptr + row * out_stride + point, value, (point < points) & (channel < channels))
