"""The kernel of GridSample's gradient for the grid: the slope of the image at each point."""

from collections.abc import Sequence

import pykern
import pykern.language as tl

from .taps import CUBIC_A, OUTSIDE, WHOLE_PERIODS, load_coordinates, locate, pick, taps_by_axis


@pykern.jit
def load_point(
    grid_ptr: tl.tensor, RANK: tl.constexpr, exists: tl.tensor, MODE: tl.constexpr
) -> tuple[list[tl.tensor], tl.tensor]:
    """The coordinates, and whether the result there depends on anything."""
    coordinates = load_coordinates(grid_ptr, RANK, exists)
    if MODE != "nearest":
        for coordinate in coordinates:
            exists &= coordinate == coordinate
    return coordinates, exists


@pykern.jit
def _slopes(position: tl.tensor, MODE: tl.constexpr) -> Sequence[tl.tensor | float]:
    """The derivatives of an axis's weights by the position."""
    if MODE == "linear":
        return -1.0, 1.0
    t = position - tl.floor(position)
    s = 1.0 - t
    return (
        CUBIC_A * s * (s - 2.0 * t),
        (3 * (CUBIC_A + 2) * t - 2 * (CUBIC_A + 3)) * t,
        (2 * (CUBIC_A + 3) - 3 * (CUBIC_A + 2) * s) * s,
        CUBIC_A * t * (2.0 * s - t),
    )


@pykern.jit
def _by_coordinate(
    by_position: tl.tensor,
    coordinate: tl.tensor,
    size: tl.tensor,
    MODE: tl.constexpr,
    PADDING: tl.constexpr,
    ALIGN_CORNERS: tl.constexpr,
) -> tl.tensor:
    """A derivative, taken back through `locate`. At a clamp's very edge it is 0, as in torch."""
    last = (size - 1).to(tl.float32)
    result = by_position * (0.5 * (last if ALIGN_CORNERS else size.to(tl.float32)))
    if PADDING == "reflection":
        near = tl.clamp(coordinate, -WHOLE_PERIODS, WHOLE_PERIODS)
        result = tl.where(tl.abs(near - 4.0 * tl.math.rint(0.25 * near)) > 1.0, -result, result)
    else:
        result = tl.where(tl.abs(coordinate) < OUTSIDE, result, 0.0)
    if PADDING != "zeros" and MODE == "linear":
        position = locate(coordinate, size, MODE, PADDING, ALIGN_CORNERS)
        result = tl.where((position > 0) & (position < last), result, 0.0)
    return result


@pykern.jit(do_not_specialize=["sizes", "plane", "channels", "points", "dy_stride", "rounds"])
def grid_gradient(
    dy_ptr: tl.tensor,
    x_ptr: tl.tensor,
    grid_ptr: tl.tensor,
    out_ptr: tl.tensor,
    sizes: tuple[tl.tensor, ...],
    plane: tl.tensor,
    channels: tl.tensor,
    points: tl.tensor,
    dy_stride: tl.tensor,
    rounds: tl.tensor,
    SAMPLING: tl.constexpr,
    CHANNELS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Each program sums over `rounds` times CHANNELS channels, into [programs, N, points, rank]."""
    POINTS: tl.constexpr = BLOCK // CHANNELS
    i, n, RANK = tl.arange(0, BLOCK), tl.program_id(2), len(sizes)
    point = tl.program_id(0) * POINTS + i // CHANNELS
    grid_ptr += (n * points + point) * RANK
    coordinates, exists = load_point(grid_ptr, RANK, point < points, SAMPLING[0])
    axes = taps_by_axis(coordinates, sizes, plane, SAMPLING)
    slopes = [
        _slopes(locate(coordinate, size, *SAMPLING), SAMPLING[0])
        for coordinate, size in zip(coordinates, sizes, strict=True)
    ]

    zero = tl.zeros([BLOCK], tl.float32)
    by_x = by_y = by_z = zero
    depths = axes[2] if RANK == 3 else [(tl.cast(0, tl.uint32), 1.0)]
    for depth in range(len(depths)):
        start, share = pick(depths, depth)
        pixels = [start + down + across for down, _ in axes[1] for across, _ in axes[0]]
        dots = [zero for _ in pixels]  # Of dy and each tap, over the channels.
        for step in range(rounds):
            channel = (tl.program_id(1) * rounds + step) * CHANNELS + i % CHANNELS
            reads = exists & (channel < channels)
            dy = tl.load(dy_ptr + (n * channels + channel) * dy_stride + point, reads)
            image = x_ptr + (n * channels + channel) * plane
            taps = [
                tl.load(image + at.to(tl.int32), reads & (at < plane.to(tl.uint32)))
                for at in pixels
            ]
            dots = [
                dot + dy.to(tl.float32) * tap.to(tl.float32)
                for dot, tap in zip(dots, taps, strict=True)
            ]
        TAPS: tl.constexpr = len(axes[0])
        for k in tl.static_range(TAPS):
            value = slope = zero
            for j in tl.static_range(TAPS):
                value += dots[k * TAPS + j] * axes[0][j][1]
                slope += dots[k * TAPS + j] * slopes[0][j]
            by_x += share * axes[1][k][1] * slope
            by_y += share * slopes[1][k] * value
            if RANK == 3:
                by_z += pick([[each] for each in slopes[2]], depth)[0] * axes[1][k][1] * value

    totals = [
        [_by_coordinate(total, coordinate, size, *SAMPLING)]
        for total, coordinate, size in zip((by_x, by_y, by_z), coordinates, sizes, strict=False)
    ]
    axis, point = tl.arange(0, RANK)[:, None], tl.program_id(0) * POINTS + tl.arange(0, POINTS)
    by_lane = tl.reshape(tl.where(exists, pick(totals, axis)[0], 0.0), [RANK, POINTS, CHANNELS])
    out_ptr += ((tl.program_id(1) * tl.num_programs(2) + n) * points + point) * RANK
    tl.store(out_ptr + axis, tl.sum(by_lane, 2), point < points)
