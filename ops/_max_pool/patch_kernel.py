"""Undilated windows: a thread reads one patch of x and pools a block of outputs from it.

Each element of a patch is loaded and encoded once, and its windows share their partial maxima.
In a volume, the thread goes on through several slices, and keeps the maxima of the last few.
"""

from typing import Any

import pykern
import pykern.language as tl

from .keys import decode, encode, load_bits, store_bits
from .sliding import extent, slide

SIZES = ["count", "height", "width", "out_height", "out_width", "bands", "groups", "top", "left"]


@pykern.jit(do_not_specialize=[*SIZES, "depths"])
def pool_patches(
    x_ptr: tl.tensor,
    y_ptr: tl.tensor,
    count: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    out_height: tl.tensor,
    out_width: tl.tensor,
    bands: tl.tensor,
    groups: tl.tensor,
    top: tl.tensor,
    left: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    INSIDE: tl.constexpr,
    ALIGN: tl.constexpr,
    SKEW: tl.constexpr,
    OUT_ALIGN: tl.constexpr,
    BLOCK: tl.constexpr,
    depths: Any = None,
    SLICES: tl.constexpr = None,
) -> None:
    """A plane's outputs are `bands` by `groups` blocks, and each thread takes one.

    ROWS and COLUMNS are each (windows in a block, kernel, stride). The first window begins at row
    `top` and column `left + SKEW`. INSIDE is the range of columns that every patch has within x.

    Volumes have SLICES, which is (kernel, stride), and `depths`: x's, y's, the slice where the
    first window begins, the slices of y that a thread takes, and how many such layers y has.
    """
    dtype: tl.constexpr = x_ptr.dtype.element_ty
    per_word: tl.constexpr = 32 // dtype.primitive_bitwidth
    patch_height: tl.constexpr = extent(ROWS)
    patch_width: tl.constexpr = extent(COLUMNS)
    width, left = tl.multiple_of(width, ALIGN), tl.multiple_of(left, ALIGN)
    out_width = tl.multiple_of(out_width, OUT_ALIGN)

    # Tiles have the axes (row, thread, column). Spare threads repeat the last block, and blocks
    # at the edges overlap their neighbours: masks would put branches between the loads.
    block = tl.minimum(tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), count - 1)[None, :, None]
    plane = block // groups // bands
    out_row = tl.minimum(block // groups % bands * ROWS[0], out_height - ROWS[0])
    out_column = block % groups * COLUMNS[0]
    if SLICES is not None:
        depth, out_depth, front, reach, layers = depths
        out_slice = tl.minimum(plane % layers * reach, out_depth - reach)
        volume = plane // layers
        plane = volume * out_depth + out_slice
    row_start = (plane * out_height + out_row) * out_width
    if COLUMNS[0] > OUT_ALIGN:
        # Inner blocks begin on whole words of y, so that only the ends of a row need atomics.
        out_column = tl.maximum(out_column - (row_start & (per_word - 1)), 0)
        out_column = tl.minimum(out_column, out_width - COLUMNS[0])

    i, j = tl.arange(0, patch_height)[:, None, None], tl.arange(0, patch_width)
    # Every window holds a real row, so repeating the edge rows changes no maximum.
    row = tl.minimum(tl.maximum(top + out_row * ROWS[2] + i, 0), height - 1)
    column = left + SKEW + out_column * COLUMNS[2] + j
    inside = ((j >= INSIDE[0]) & (j < INSIDE[1])) | (column.to(tl.uint32) < width)
    position = i * patch_width + j
    i, j = tl.arange(0, ROWS[0])[:, None, None], tl.arange(0, COLUMNS[0])
    output = row_start + i * out_width + out_column + j
    if SLICES is None:
        offset = (plane * height + row) * width + column
        keys = pool_patch(x_ptr, offset, inside, position, ROWS, COLUMNS)
        store_bits(y_ptr, output, decode(keys, dtype), None)
        return

    kernel, stride = SLICES
    first, offset = front + out_slice * stride, (volume * depth * height + row) * width + column
    patch = (x_ptr, offset, inside, position, first, depth, height * width)
    window = [pool_slice(patch, k, ROWS, COLUMNS) for k in tl.static_range(kernel - stride)]
    for done in range(reach):
        for k in tl.static_range(len(window), kernel):
            window += [pool_slice(patch, done * stride + k, ROWS, COLUMNS)]
        store_bits(y_ptr, output + done * out_height * out_width, decode(max(window), dtype), None)
        window = window[stride:]


@pykern.jit
def pool_slice(patch: Any, k: Any, ROWS: tl.constexpr, COLUMNS: tl.constexpr) -> Any:
    """`pool_patch` on the thread's slice k. As with rows, those at the ends repeat."""
    x_ptr, offset, inside, position, first, depth, area = patch
    offset += tl.minimum(tl.maximum(first + k, 0), depth - 1) * area
    return pool_patch(x_ptr, offset, inside, position + k * position.numel, ROWS, COLUMNS)


@pykern.jit
def pool_patch(
    x_ptr: tl.tensor,
    offset: tl.tensor,
    inside: tl.tensor,
    position: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> Any:
    """The largest key in each window of a patch."""
    keys = encode(load_bits(x_ptr, offset, inside), position, x_ptr.dtype.element_ty)
    keys = slide([keys[k : k + 1] for k in tl.static_range(keys.shape[0])], ROWS, 0)
    return slide([keys[:, :, k : k + 1] for k in tl.static_range(keys.shape[2])], COLUMNS, 2)
