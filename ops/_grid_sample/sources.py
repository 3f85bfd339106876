"""Where taps are read from. Each `read_` function suits `interpolate`."""

from typing import Any

import pykern
import pykern.language as tl


@pykern.jit
def read_planes(image: tl.tensor, offset: tl.tensor, plane: tl.tensor | None) -> tl.tensor:
    inside = None if plane is None else offset < plane
    return tl.cast(tl.load(image + offset.to(tl.int32), inside), tl.float32)


@pykern.jit
def read_interleaved(image: tl.tensor, offset: tl.tensor, plane: tl.tensor | None) -> tl.tensor:
    inside = None if plane is None else offset < plane
    return tl.cast(tl.load(image + offset.to(tl.int32) * image.shape[0], inside), tl.float32)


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
def read_reordered(image: tl.tensor, offset: tl.tensor, plane: tl.tensor | None) -> tl.tensor:
    slot = scatter_banks(tl.minimum(offset, image.shape[1] - 1))
    value: tl.tensor = read_tile(image, slot, plane)
    return value


@pykern.jit
def open_source(
    x_ptr: tl.tensor,
    n: tl.tensor,
    group: tl.tensor,
    row: tl.tensor,
    exists: tl.tensor,
    plane: tl.tensor,
    SAMPLING: tl.constexpr,
    TILING: tl.constexpr,
) -> tuple[Any, Any]:
    """`interpolate`'s READ and image, for a group of image n's channels: those rows of x."""
    if TILING.source == "interleaved":
        lane = tl.arange(0, TILING.channels)[:, None]
        first = (n * tl.num_programs(1) + group) * plane * TILING.channels
        return read_interleaved, x_ptr + first + lane
    plane = tl.multiple_of(plane, TILING.plane_align)
    if TILING.source != "tile":
        return read_planes, x_ptr + tl.where(exists, row, 0) * plane
    read, pixel = read_tile, tl.arange(0, TILING.pixels)[None, :]
    if SAMPLING[0] != "nearest" and SAMPLING[1] == "border":
        read, pixel = read_reordered, scatter_banks(pixel)
    return read, tl.load(x_ptr + row * plane + pixel, exists & (pixel < plane)).to(tl.float32)
