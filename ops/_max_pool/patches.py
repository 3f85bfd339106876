"""Undilated 2-D windows: a thread reads one patch of x and pools a block of outputs from it.

Each element is loaded and encoded once, and neighbouring windows share their partial maxima.
"""

from typing import Any

import pykern
import pykern.language as tl

from .._arrays import DType
from .._sizes import alignment
from .contract import Axis
from .keys import decode, encode, lowest, store_bits
from .launch import Launch
from .problem import Problem
from .rows import load_row

# A larger patch spills registers, and takes long to compile.
MAX_PATCH = 160
SHIFT_WORDS = 4

SIZES = ["count", "numel", "height", "width", "out_height", "out_width", "bands", "groups"]


@pykern.jit(do_not_specialize=[*SIZES, "top", "left"])
def pool_patches(
    x_ptr: tl.tensor,
    y_ptr: tl.tensor,
    count: int,
    numel: int,
    height: int,
    width: int,
    out_height: int,
    out_width: int,
    bands: int,
    groups: int,
    top: int,
    left: int,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    UNPADDED: tl.constexpr,
    READ: tl.constexpr,
    OUT_ALIGN: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """A plane's outputs are `bands` by `groups` blocks, one for each thread.

    ROWS and COLUMNS are each (windows in a block, kernel, stride). UNPADDED is the range of a
    patch's columns that are never padding, and READ says how `load_row` may load.
    """
    dtype: tl.constexpr = x_ptr.dtype.element_ty
    patch_height: tl.constexpr = (ROWS[0] - 1) * ROWS[2] + ROWS[1]
    patch_width: tl.constexpr = (COLUMNS[0] - 1) * COLUMNS[2] + COLUMNS[1]
    thread = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    block = tl.minimum(thread, count - 1)
    plane = block // groups // bands
    out_row, out_column = block // groups % bands * ROWS[0], block % groups * COLUMNS[0]
    first_row, first_column = top + out_row * ROWS[2], left + out_column * COLUMNS[2]
    inside = [(first_column + j).to(tl.uint32) < width for j in tl.static_range(patch_width)]
    padding = encode(lowest(dtype), 0, dtype)

    pooled_rows = []
    for i in tl.static_range(patch_height):
        # Every window holds a real row, so repeating the edge rows changes no maximum.
        row = tl.minimum(tl.maximum(first_row + i, 0), height - 1)
        start = (plane * height + row) * width + first_column
        keys = []
        for j, bits in enumerate(load_row(x_ptr, start, numel, patch_width, READ)):
            key = encode(bits, i * patch_width + j, dtype)
            keys += [key if UNPADDED[0] <= j < UNPADDED[1] else tl.where(inside[j], key, padding)]
        pooled_rows += [slide(keys, COLUMNS)]
    pooled_columns = [slide(keys, ROWS) for keys in zip(*pooled_rows, strict=True)]

    out_width = tl.multiple_of(out_width, OUT_ALIGN)
    column = out_column[:, None] + tl.arange(0, COLUMNS[0])[None, :]
    for i in tl.static_range(ROWS[0]):
        results = stack([decode(keys[i], dtype) for keys in pooled_columns])
        live = (thread < count) & (out_row + i < out_height)
        offset = ((plane * out_height + out_row + i) * out_width)[:, None] + column
        store_bits(y_ptr, offset, results, live[:, None] & (column < out_width))


@pykern.jit
def slide(keys: Any, WINDOWS: tl.constexpr) -> list[tl.tensor]:
    """The maximum of each window over a list of keys.

    The list is cut into runs as long as the kernel. A window is then the end of one run and the
    beginning of the next, so running maxima from both ends of each run serve all windows.
    """
    kernel: tl.constexpr = WINDOWS[1]
    maxima = []
    for first in tl.static_range(0, WINDOWS[0] * WINDOWS[2], WINDOWS[2]):
        cut: tl.constexpr = (first // kernel + 1) * kernel
        head = max(keys[first:cut][::-1])
        tail = keys[cut : first + kernel]
        maxima += [max(head, max(tail)) if len(tail) > 0 else head]
    return maxima


@pykern.jit
def stack(tiles: Any) -> tl.tensor:
    """A list of 1-D tiles as the columns of one."""
    parts = [tile[:, None] for tile in tiles]
    for half in (4, 2, 1):
        if len(parts) > half:
            parts = [tl.interleave(a, b) for a, b in zip(parts[:half], parts[half:], strict=True)]
    return parts[0]


def block_shape(rows: Axis, columns: Axis, dtype: DType) -> tuple[int, int] | None:
    """The rows and columns of outputs that a thread takes, if their patch is small enough."""
    width = columns._replace(out=4).stop - columns.start
    overlap = rows.kernel - rows.stride
    for count in (4, 2) if overlap > 1 else (2,) if overlap == 1 else (1,):
        if (rows._replace(out=count).stop - rows.start) * width <= MAX_PATCH:
            return count, 4
    return None


def patches(problem: Problem, dtype: DType) -> Launch | None:
    """A launch of `pool_patches`, if it can solve the problem. x must begin on a whole word."""
    if len(problem.axes) == 1:
        problem = Problem(1, (Axis(problem.planes, problem.planes), *problem.axes))
    if len(problem.axes) > 2 or problem.inputs * dtype.itemsize < 16:
        return None
    rows, columns = problem.axes
    always_a_row = rows.start + rows.kernel > 0 and rows.stop - rows.kernel < rows.length
    shape = block_shape(rows, columns, dtype)
    if shape is None or not always_a_row or rows.dilation > 1 or columns.dilation > 1:
        return None
    bands, groups = pykern.cdiv(rows.out, shape[0]), pykern.cdiv(columns.out, shape[1])
    count = problem.planes * bands * groups
    arguments = {
        "count": count,
        "numel": problem.inputs,
        "height": rows.length,
        "width": columns.length,
        "out_height": rows.out,
        "out_width": columns.out,
        "bands": bands,
        "groups": groups,
        "top": rows.start,
        "left": columns.start,
        "ROWS": (shape[0], rows.kernel, rows.stride),
        "COLUMNS": (shape[1], columns.kernel, columns.stride),
        "UNPADDED": _unpadded(columns, shape[1]),
        "READ": _read(problem, shape[1], dtype),
        "OUT_ALIGN": alignment(columns.out, shape[1]),
    }
    return Launch(pool_patches, arguments, count)


def _unpadded(columns: Axis, run: int) -> tuple[int, int]:
    """The columns of a patch that no stored output finds in the padding."""
    patch_width = (run - 1) * columns.stride + columns.kernel
    overhang = max(columns.stop - columns.length, 0)
    if overhang and columns.out % run:
        return 0, 0
    return max(-columns.start, 0), patch_width - overhang


def _read(problem: Problem, run: int, dtype: DType) -> tuple[int, int | None, bool]:
    """`load_row`'s READ: the widest vector on which all patches' rows begin alike, if any."""
    columns, per_word = problem.axes[1], 4 // dtype.itemsize
    vector = alignment(columns.length, alignment(run * columns.stride, 4 * per_word))
    if vector >= 2 * per_word:
        return vector // per_word, columns.start % vector, False
    return SHIFT_WORDS, None, problem.inputs % (SHIFT_WORDS * per_word) > 0
