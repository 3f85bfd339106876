"""GridSample's formula: from a point's coordinates to its taps, and from those to its value."""

from collections.abc import Sequence
from typing import Any

import pykern
import pykern.language as tl

# A pixel's offset in its plane, as uint32, and its weight. A tap outside the image has an offset
# past the plane's end, and so has the sum of its offset and those along other axes.
Tap = tuple[tl.tensor, tl.tensor | float]

# A coordinate this large has every tap outside, at any size.
OUTSIDE = tl.constexpr(8.0)
# Every float32 from here on is a whole number of reflection periods.
WHOLE_PERIODS = tl.constexpr(2.0**25)
CUBIC_A = tl.constexpr(-0.75)


@pykern.jit
def load_coordinates(grid_ptr: tl.tensor, RANK: tl.constexpr, exists: tl.tensor) -> list[tl.tensor]:
    return [tl.load(grid_ptr + axis, exists).to(tl.float32) for axis in range(RANK)]


@pykern.jit
def reflect(coordinate: tl.tensor) -> tl.tensor:
    """Fold into [-1, 1]. No step rounds, so a point far outside is as precise as one inside."""
    coordinate = tl.clamp(coordinate, -WHOLE_PERIODS, WHOLE_PERIODS)
    coordinate -= 4.0 * tl.math.rint(0.25 * coordinate)
    return tl.maximum(tl.minimum(coordinate, 2.0 - coordinate), -2.0 - coordinate)


@pykern.jit
def locate(
    coordinate: tl.tensor,
    size: tl.tensor,
    MODE: tl.constexpr,
    PADDING: tl.constexpr,
    ALIGN_CORNERS: tl.constexpr,
) -> tl.tensor:
    """The position in pixels: finite even for NaN, and small enough for int32."""
    last = (size - 1).to(tl.float32)
    extent = last if ALIGN_CORNERS else size.to(tl.float32)
    is_clamped: tl.constexpr = PADDING != "zeros" and MODE != "cubic"
    near = coordinate
    if PADDING == "reflection":
        near = reflect(coordinate)
    elif not is_clamped:
        near = tl.clamp(coordinate, -OUTSIDE, OUTSIDE)
    position: tl.tensor = near * (0.5 * extent) + 0.5 * last
    if is_clamped:
        position = tl.clamp(position, 0.0, last)
    if MODE == "nearest":
        at_nan: tl.constexpr = -OUTSIDE if PADDING == "zeros" else 0.0
        position = tl.where(coordinate != coordinate, at_nan, position)
    return position


@pykern.jit
def cubic_weights(t: tl.tensor) -> Sequence[tl.tensor | float]:
    """Keys' kernel at the four pixels around a position that lies t past the second."""
    s = 1.0 - t
    outer = CUBIC_A * t * s
    return (
        outer * s,
        ((CUBIC_A + 2) * t - (CUBIC_A + 3)) * t * t + 1.0,
        ((CUBIC_A + 2) * s - (CUBIC_A + 3)) * s * s + 1.0,
        outer * t,
    )


@pykern.jit
def pad_index(
    index: tl.tensor, size: tl.tensor, PADDING: tl.constexpr, ALIGN_CORNERS: tl.constexpr
) -> tl.tensor:
    """The pixel that stands in for a cubic tap. After `reflect`, taps are at most two outside."""
    if PADDING == "reflection":
        mirror: tl.constexpr = 0 if ALIGN_CORNERS else 1
        index = tl.minimum(index, 2 * (size - 1) + mirror - index)
        return tl.minimum(tl.maximum(index, -mirror - index), size - 1)
    return tl.minimum(tl.maximum(index, 0), size - 1)


@pykern.jit
def axis_taps(
    position: tl.tensor,
    size: tl.tensor,
    stride: tl.tensor,
    plane: tl.tensor,
    MODE: tl.constexpr,
    PADDING: tl.constexpr,
    ALIGN_CORNERS: tl.constexpr,
) -> list[Tap]:
    weights: Sequence[tl.tensor | float] = (1.0,)
    if MODE == "nearest":
        first = tl.math.rint(position).to(tl.int32)
    else:
        floor = tl.floor(position)
        t = position - floor
        if MODE == "linear":
            first, weights = floor.to(tl.int32), (1.0 - t, t)
        else:
            first, weights = floor.to(tl.int32) - 1, cubic_weights(t)

    taps: list[Tap] = []
    for k, weight in enumerate(weights):
        index = first + k
        if MODE == "cubic" and PADDING != "zeros":
            index = pad_index(index, size, PADDING, ALIGN_CORNERS)
        offset = index.to(tl.uint32) * stride.to(tl.uint32)
        # At a clamped position only the second tap can be outside. Its weight is then 0, but an
        # infinite pixel in its place would still make a NaN.
        if PADDING == "zeros" or (MODE == "linear" and k == 1):
            is_inside = index.to(tl.uint32) < size.to(tl.uint32)
            offset = tl.where(is_inside, offset, plane.to(tl.uint32))
        taps += [(offset, weight)]
    return taps


@pykern.jit
def taps_by_axis(
    coordinates: Sequence[tl.tensor],
    sizes: Sequence[tl.tensor],
    plane: tl.tensor,
    SAMPLING: tl.constexpr,
) -> list[list[Tap]]:
    axes: list[list[Tap]] = []
    stride = tl.cast(1, tl.int32)
    for coordinate, size in zip(coordinates, sizes, strict=True):
        axes += [axis_taps(locate(coordinate, size, *SAMPLING), size, stride, plane, *SAMPLING)]
        stride *= size
    return axes


@pykern.jit
def pick(rows: Sequence[Sequence[Any]], number: tl.tensor) -> Sequence[Any]:
    """`rows[number]`, for a number that is known only at run time."""
    row = rows[0]
    for k in tl.static_range(1, len(rows)):
        row = [tl.where(number == k, new, old) for new, old in zip(rows[k], row, strict=True)]
    return row


@pykern.jit
def combinations(axes: Sequence[Sequence[Tap]]) -> Sequence[Tap]:
    taps = axes[0]
    for along in axes[1:]:
        taps = [(at + step, weight * share) for step, share in along for at, weight in taps]
    return taps


@pykern.jit
def weighted_sum(
    READ: tl.constexpr, image: object, taps: Sequence[Tap], end: tl.tensor | None
) -> tl.tensor:
    total: tl.tensor = READ(image, taps[0][0], end) * taps[0][1]
    for offset, weight in taps[1:]:
        total += weight * READ(image, offset, end)
    return total


@pykern.jit
def interpolate(
    READ: tl.constexpr,
    image: object,
    coordinates: Sequence[tl.tensor],
    sizes: Sequence[tl.tensor],
    plane: tl.tensor,
    SAMPLING: tl.constexpr,
    only: Sequence[tl.tensor] = (),
) -> tl.tensor:
    """The image's value at each point. Coordinates and sizes both start with the innermost axis.

    `READ(image, offset, plane)` gives pixels in float32, and 0 for an offset of `plane` or more.
    It gets None for `plane` if there is no such offset.
    `only` names one tap on each of the first axes, and asks for just their terms of the value.
    """
    MODE, PADDING, _ = SAMPLING
    axes = taps_by_axis(coordinates, sizes, plane, SAMPLING)
    end = plane.to(tl.uint32) if PADDING == "zeros" or MODE == "linear" else None
    if MODE == "nearest":
        nearest: tl.tensor = READ(image, combinations(axes)[0][0], end)
        return nearest

    undefined = coordinates[0] != coordinates[0]
    for coordinate in coordinates[1:]:
        undefined |= coordinate != coordinate
    # One weight that is NaN makes the value so in every channel.
    step, share = axes[-1][0]
    axes = [*axes[:-1], [(step, tl.where(undefined, float("nan"), share)), *axes[-1][1:]]]
    axes = [[pick(taps, k)] for taps, k in zip(axes, only, strict=False)] + axes[len(only) :]
    if MODE == "linear" or len(axes) == 2:
        total: tl.tensor = weighted_sum(READ, image, combinations(axes), end)
        return total

    # Unrolling all 64 taps of a cubic volume would take long to compile.
    value, taps = tl.cast(0, tl.float32), combinations(axes[:2])
    for depth in range(len(axes[2])):
        step, share = pick(axes[2], depth)
        value += share * weighted_sum(READ, image, [(at + step, w) for at, w in taps], end)
    return value
