"""The kernels of GridSample's gradient for x.

Neighbouring threads take CHANNELS channels of one point, whose sums lie side by side. A tap then
uses all of the memory that it touches, wherever the points are.
"""

import pykern
import pykern.language as tl

from .._flat import flat_block
from . import fixed_point
from .slopes import grid_gradient, load_point
from .taps import combinations, pick, taps_by_axis


@pykern.jit(do_not_specialize=["n"])
def clear(words: tuple[tl.tensor, ...], n: tl.tensor, BLOCK: tl.constexpr) -> None:
    """Unlike `zeros`, it does not end the device's pass. `n` is a multiple of 4."""
    i, inside = flat_block(n, 4, BLOCK)
    for ptr in words:
        tl.store(ptr + i, 0, inside)


@pykern.jit(
    do_not_specialize=[
        "sizes",
        "plane",
        "channels",
        "points",
        "dy_stride",
        "pixels",
        "copies",
        "digits",
    ]
)
def scatter(
    dy_ptr: tl.tensor,
    grid_ptr: tl.tensor,
    words: tuple[tl.tensor, ...],
    peaks_ptr: tl.tensor,
    x_ptr: tl.tensor,
    d_grid_ptr: tl.tensor,
    sizes: tuple[tl.tensor, ...],
    plane: tl.tensor,
    channels: tl.tensor,
    points: tl.tensor,
    dy_stride: tl.tensor,
    pixels: tuple[tl.tensor, tl.tensor],
    copies: tl.tensor,
    digits: tl.tensor,
    SAMPLING: tl.constexpr,
    CHANNELS: tl.constexpr,
    GROUPS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Add each tap's share of dy to the sums, [N, C / CHANNELS, copies, pixels, CHANNELS].

    `words` is their float32 array or, with `peaks`, their arrays in fixed point. `pixels` has the
    start and length of the run that is summed. Programs take the copies in turn, so that fewer
    wait for one address. A thread takes its channel of GROUPS groups.

    If those are all, it can find the gradient of the grid too, while its atomics are under way.
    """
    i = tl.arange(0, BLOCK)
    point, lane = tl.program_id(0) * (BLOCK // CHANNELS) + i // CHANNELS, i % CHANNELS
    group, n = tl.program_id(1) * GROUPS + tl.arange(0, GROUPS)[:, None, None], tl.program_id(2)
    channel, RANK = group * CHANNELS + lane, len(sizes)
    coordinates, exists = load_point(
        grid_ptr + (n * points + point) * RANK, RANK, point < points, SAMPLING[0]
    )
    axes = taps_by_axis(coordinates, sizes, plane, SAMPLING)
    row, exists = n * channels + channel, exists & (channel < channels)
    dy = tl.load(dy_ptr + row * dy_stride + point, exists).to(tl.float32)
    if peaks_ptr is not None:
        dy = fixed_point.scaled(dy, tl.load(peaks_ptr + row, exists), digits)

    # The taps form one tile, because a barrier would stand between two atomic statements.
    # A loop takes the slices of a cubic volume, whose 64 taps would take long to compile.
    BY_SLICES: tl.constexpr = RANK == 3 and SAMPLING[0] == "cubic"
    taps = combinations(axes[:2] if BY_SLICES else axes)
    offset, weight = pick(taps, tl.arange(0, len(taps))[:, None])
    group += n * tl.cdiv(channels, CHANNELS)
    base = (group * copies + tl.program_id(0) % copies) * pixels[1] * CHANNELS + lane
    depths = axes[2] if BY_SLICES else [(tl.cast(0, tl.uint32), 1.0)]
    for depth in range(len(depths)):
        start, share = pick(depths, depth)
        pixel, term = start - pixels[0].to(tl.uint32) + offset, dy * share * weight
        adds = exists & (pixel < pixels[1].to(tl.uint32)) & (term != 0)
        at = base + pixel.to(tl.int32) * CHANNELS
        if peaks_ptr is None:
            tl.atomic_add(words[0] + at, term, adds)
        else:
            fixed_point.add(words, at, term, adds)

    if d_grid_ptr is not None and SAMPLING[0] == "nearest":
        i, inside = flat_block(points * RANK, 1, BLOCK // CHANNELS * RANK)
        tl.store(d_grid_ptr + n * points * RANK + i, 0.0, inside)
    elif d_grid_ptr is not None:
        tensors = dy_ptr, x_ptr, grid_ptr, d_grid_ptr
        grid_gradient(
            *tensors, sizes, plane, channels, points, dy_stride, GROUPS, SAMPLING, CHANNELS, BLOCK
        )


@pykern.jit(do_not_specialize=["channels", "plane", "pixels", "copies", "digits"])
def collect(
    words: tuple[tl.tensor, ...],
    peaks_ptr: tl.tensor,
    dx_ptr: tl.tensor,
    channels: tl.tensor,
    plane: tl.tensor,
    pixels: tl.tensor,
    copies: tl.tensor,
    digits: tl.tensor,
    PIXEL_ALIGN: tl.constexpr,
    CHANNELS: tl.constexpr,
    PIXELS: tl.constexpr,
) -> None:
    """Add up the copies of what `scatter` summed, and lay them out as x."""
    plane, pixels = tl.multiple_of(plane, PIXEL_ALIGN), tl.multiple_of(pixels, PIXEL_ALIGN)
    pixel = tl.program_id(0) * PIXELS + tl.arange(0, PIXELS)[None, :]
    lane = tl.arange(0, CHANNELS)[:, None]
    channel, n = tl.program_id(1) * CHANNELS + lane, tl.program_id(2)
    row, group = n * channels + channel, n * tl.num_programs(1) + tl.program_id(1)
    total = tl.zeros([CHANNELS, PIXELS], tl.float32)
    for copy in range(copies):
        at = ((group * copies + copy) * pixels + pixel) * CHANNELS + lane
        if peaks_ptr is None:
            total += tl.load(words[0] + at, pixel < pixels)
        else:
            total += fixed_point.load(words, at, pixel < pixels)
    if peaks_ptr is not None:
        total = fixed_point.unscaled(total, tl.load(peaks_ptr + row, channel < channels), digits)
    tl.store(dx_ptr + row * plane + pixel, total, (channel < channels) & (pixel < pixels))
