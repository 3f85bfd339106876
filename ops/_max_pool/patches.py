"""Which problems `pool_patches` takes, and in what blocks."""

import pykern

from .._arrays import DType
from .._flat import row_alignment
from .._sizes import alignment
from .._windows import Axis
from .patch_kernel import pool_patches
from .pooling import Pooling
from .problem import Problem, always_meets_x, extent_of

# A larger patch is slower than two stages, and takes long to compile.
MAX_PATCH = 128
# With fewer blocks than this, threads take one row each, so that the GPU has enough of them.
ENOUGH_BLOCKS = 40_000
LARGEST_BLOCK = 16
# How many slices of outputs a thread takes: the more, the fewer slices of x are read twice.
SHORT_REACH, LONG_REACH = 4, 8


def patches(problem: Problem, dtype: DType) -> Pooling | None:
    """A launch of `pool_patches`, if it can solve the problem."""
    if any(axis.dilation > 1 for axis in problem.axes):
        return None
    if len(problem.axes) == 1:
        problem = Problem(1, (Axis(problem.planes, problem.planes), *problem.axes))
    if len(problem.axes) == 2:
        return _in_planes(problem, dtype, MAX_PATCH)
    slices = problem.axes[0]
    if slices.kernel < slices.stride or not always_meets_x(slices):
        return None
    is_large = problem.outputs >= ENOUGH_BLOCKS * LARGEST_BLOCK * LONG_REACH
    layers = pykern.cdiv(slices.out, LONG_REACH if is_large else SHORT_REACH)
    layer = Problem(problem.planes * layers, problem.axes[1:])
    pooling = _in_planes(layer, dtype, MAX_PATCH // slices.kernel)
    if pooling:
        reach = pykern.cdiv(slices.out, layers)
        pooling.arguments["depths"] = (slices.length, slices.out, slices.start, reach, layers)
        pooling.arguments["SLICES"] = (slices.kernel, slices.stride)
    return pooling


def _in_planes(problem: Problem, dtype: DType, max_patch: int) -> Pooling | None:
    rows, columns = problem.axes
    shape = _block_shape(problem, dtype, max_patch)
    if shape is None or not always_meets_x(rows):
        return None
    block_height, run = shape
    per_word = 4 // dtype.itemsize
    # How far a row of y may begin into a word.
    lead = per_word - alignment(columns.out, per_word)
    out_align = alignment(columns.out, run)
    align = alignment(out_align * columns.stride, row_alignment(columns.length, dtype))
    bands, groups = pykern.cdiv(rows.out, block_height), pykern.cdiv(lead + columns.out, run)
    count = problem.planes * bands * groups
    overhang = max(columns.stop - columns.length, 0)
    arguments = {
        "count": count,
        "height": rows.length,
        "width": columns.length,
        "out_height": rows.out,
        "out_width": columns.out,
        "bands": bands,
        "groups": groups,
        "top": rows.start,
        "left": columns.start - columns.start % align,
        "ROWS": (block_height, rows.kernel, rows.stride),
        "COLUMNS": (run, columns.kernel, columns.stride),
        "INSIDE": (max(-columns.start, 0), extent_of(columns, run) - overhang),
        "ALIGN": align,
        "SKEW": columns.start % align,
        "OUT_ALIGN": out_align,
    }
    return Pooling(pool_patches, arguments, count)


def _block_shape(problem: Problem, dtype: DType, max_patch: int) -> tuple[int, int] | None:
    """The rows and columns of outputs that a thread takes, if their patch is small enough."""
    rows, columns = problem.axes
    per_word = 4 // dtype.itemsize
    run = 4 if per_word > 1 else _word_run(columns)
    shared_rows = rows.kernel - rows.stride
    if columns.out % per_word:
        # Only a block's first row begins on a word; the second is stored by atomics.
        heights = [2 if shared_rows > 2 else 1]
    else:
        heights = [4, 2] if shared_rows > (1 if run > 1 else 0) else [1]
    for height in heights:
        if columns.out >= run and extent_of(rows, height) * extent_of(columns, run) <= max_patch:
            is_enough = rows.out >= height and problem.outputs >= ENOUGH_BLOCKS * height * run
            return height if is_enough else 1, run
    return None


def _word_run(columns: Axis) -> int:
    """The columns of a block of 32-bit outputs.

    Where y's rows do not begin on a vector, a long run's stores waste bandwidth.
    """
    if columns.out % 2:
        return 2 if columns.kernel > 3 * columns.stride else 1
    return 4 if columns.out % 4 == 0 and (columns.stride == 1 or columns.kernel >= 8) else 2
