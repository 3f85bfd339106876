"""The first of two dispatches: whether the grid is scattered, and if so, the copy of x."""

import pykern
import pykern.language as tl

from .taps import load_coordinates

# A grid is judged by a few runs of adjacent points, which cost every program only a few reads.
STEPS = tl.constexpr(32)
RUN = tl.constexpr(8)
GOLDEN_RATIO = tl.constexpr(0x9E3779B9)  # Its multiples fall in step with no grid's rows.
PIXELS_IN_A_LINE = tl.constexpr(16)
# A step counts for at most this. Whole numbers add up alike in any order, so all programs agree.
FULL_STEP = tl.constexpr(256)
# A rotation by 45 degrees changes lines at 0.75 of its steps.
SCATTERED_SHARE = tl.constexpr(0.8)


@pykern.jit(do_not_specialize=["sizes", "steps"])
def survey(
    grid_ptr: tl.tensor, verdict_ptr: tl.tensor, sizes: tuple[tl.tensor, ...], steps: tl.tensor
) -> None:
    tl.store(verdict_ptr, is_scattered(grid_ptr, sizes, steps))


@pykern.jit
def is_scattered(grid_ptr: tl.tensor, sizes: tuple[tl.tensor, ...], steps: tl.tensor) -> tl.tensor:
    """Whether nearly every step from a point to the next leads to another line of the cache.

    The grid has `steps + 1` points in all. The answer changes only the speed.
    """
    RANK: tl.constexpr = len(sizes)
    i = tl.arange(0, STEPS)
    drawn = ((i // RUN + 1).to(tl.uint32) * GOLDEN_RATIO >> 2).to(tl.int32)
    grid_ptr += (drawn + i % RUN) % steps * RANK
    here, there = [load_coordinates(grid_ptr + k * RANK, RANK, steps > 0) for k in (0, 1)]
    lines = tl.zeros([STEPS], tl.float32)
    for axis, size in enumerate(sizes):
        pixels = tl.abs(there[axis] - here[axis]) * (0.5 * size)
        lines += pixels if axis else pixels / PIXELS_IN_A_LINE
    counted = tl.where(lines < 1, lines * FULL_STEP, FULL_STEP).to(tl.int32)
    return tl.sum(counted) > int(SCATTERED_SHARE * FULL_STEP * STEPS)


@pykern.jit
def copy_pixels(
    x_ptr: tl.tensor,
    out_ptr: tl.tensor,
    first: tl.tensor,
    plane: tl.tensor,
    channels: tl.tensor,
    CHANNELS: tl.constexpr,
    PIXELS: tl.constexpr,
) -> None:
    n, group = tl.program_id(2), tl.program_id(1)
    i = first * CHANNELS + tl.arange(0, PIXELS * CHANNELS)
    pixel, channel = i // CHANNELS, group * CHANNELS + i % CHANNELS
    exists = (pixel < plane) & (channel < channels)
    x = tl.load(x_ptr + (n * channels + channel) * plane + pixel, exists)
    tl.store(out_ptr + (n * tl.num_programs(1) + group) * plane * CHANNELS + i, x, pixel < plane)


@pykern.jit(do_not_specialize=["plane", "channels", "sizes", "steps"])
def interleave(
    x_ptr: tl.tensor,
    out_ptr: tl.tensor,
    plane: tl.tensor,
    channels: tl.tensor,
    CHANNELS: tl.constexpr,
    PIXELS: tl.constexpr,
    grid_ptr: tl.tensor | None = None,
    verdict_ptr: tl.tensor | None = None,
    sizes: tuple[tl.tensor, ...] | None = None,
    steps: tl.tensor | None = None,
) -> None:
    """[N, C, plane] to [N, C / CHANNELS, plane, CHANNELS].

    Given a grid, it is `survey` too, and copies nothing if that is smooth.
    """
    first = tl.program_id(0) * PIXELS
    if verdict_ptr is None:
        copy_pixels(x_ptr, out_ptr, first, plane, channels, CHANNELS, PIXELS)
    else:
        scattered = is_scattered(grid_ptr, sizes, steps)
        tl.store(verdict_ptr, scattered, first + tl.program_id(1) + tl.program_id(2) == 0)
        if scattered:
            for start in range(first, plane, tl.num_programs(0) * PIXELS):
                copy_pixels(x_ptr, out_ptr, start, plane, channels, CHANNELS, PIXELS)
