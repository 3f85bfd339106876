"""GridSample's formula: from a point's coordinates to its taps, and from those to its value."""

from collections.abc import Sequence

import pykern
import pykern.language as tl

# The offset of a pixel, its weight, and whether it lies inside the image.
Tap = tuple[tl.tensor, tl.tensor | float, tl.tensor | bool]

# A coordinate this large has every tap outside, at any size.
OUTSIDE = tl.constexpr(8.0)
# Every float32 from here on is a whole number of reflection periods.
WHOLE_PERIODS = tl.constexpr(2.0**25)
CUBIC_A = tl.constexpr(-0.75)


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
    """The position in pixels: finite, and small enough for int32."""
    last = (size - 1).to(tl.float32)
    extent = last if ALIGN_CORNERS else size.to(tl.float32)
    if PADDING == "reflection":
        near = reflect(coordinate)
    else:
        near = tl.clamp(coordinate, -OUTSIDE, OUTSIDE)
    position = near * (0.5 * extent) + 0.5 * last
    if PADDING != "zeros" and MODE != "cubic":
        position = tl.clamp(position, 0.0, last)
    return tl.where(coordinate != coordinate, -OUTSIDE if PADDING == "zeros" else 0.0, position)


@pykern.jit
def cubic_weights(t: tl.tensor) -> Sequence[tl.tensor]:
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
    coordinate: tl.tensor,
    size: tl.tensor,
    MODE: tl.constexpr,
    PADDING: tl.constexpr,
    ALIGN_CORNERS: tl.constexpr,
) -> list[Tap]:
    position = locate(coordinate, size, MODE, PADDING, ALIGN_CORNERS)
    if MODE == "nearest":
        first, weights = tl.math.rint(position).to(tl.int32), (1.0,)
    else:
        floor = tl.floor(position)
        t = position - floor
        if MODE == "linear":
            first, weights = floor.to(tl.int32), (1.0 - t, t)
        else:
            first, weights = floor.to(tl.int32) - 1, cubic_weights(t)

    taps = [(first + k, weight) for k, weight in enumerate(weights)]
    if PADDING == "zeros":
        return [(i, weight, i.to(tl.uint32) < size.to(tl.uint32)) for i, weight in taps]
    if MODE == "cubic":
        return [(pad_index(i, size, PADDING, ALIGN_CORNERS), weight, True) for i, weight in taps]
    # The position was clamped, so only a second tap can be outside, and then its weight is 0.
    return [(i, weight, True if k == 0 else i < size) for k, (i, weight) in enumerate(taps)]


@pykern.jit
def interpolate(
    READ: tl.constexpr,
    image: object,
    coordinates: Sequence[tl.tensor],
    sizes: Sequence[tl.tensor],
    MODE: tl.constexpr,
    PADDING: tl.constexpr,
    ALIGN_CORNERS: tl.constexpr,
) -> tl.tensor:
    """The image's value at each point. Coordinates and sizes both start with the innermost axis.

    `READ(image, offset, inside)` gives the pixels at an offset in float32, and 0 where not inside.
    """
    taps = axis_taps(coordinates[0], sizes[0], MODE, PADDING, ALIGN_CORNERS)
    stride = sizes[0]
    for coordinate, size in zip(coordinates[1:], sizes[1:]):  # noqa: B905
        taps = [
            (index * stride + offset, axis_weight * weight, axis_inside & inside)
            for index, axis_weight, axis_inside in axis_taps(
                coordinate, size, MODE, PADDING, ALIGN_CORNERS
            )
            for offset, weight, inside in taps
        ]
        stride *= size

    offset, weight, inside = taps[0]
    value = READ(image, offset, inside)
    if MODE == "nearest":
        return value
    value *= weight
    for offset, weight, inside in taps[1:]:
        value += weight * READ(image, offset, inside)
    undefined = coordinates[0] != coordinates[0]
    for coordinate in coordinates[1:]:
        undefined |= coordinate != coordinate
    return tl.where(undefined, float("nan"), value)
