"""Launching a variant."""

import numpy as np

import pykern
from pykern import Tensor, cdiv

from .kernels import WIDTH_ALIGN, sample
from .survey import interleave, survey
from .work import Tiling, Variant, Work

COPY_BLOCK = 1024
COPY_WARPS = 4
# Programs that may find nothing to do are few, and large.
SURVEY_PROGRAMS = 1024
SURVEY_BLOCK = 2048
SURVEY_WARPS = 8


def launch(work: Work, variant: Variant, x: Tensor, grid: Tensor, out: Tensor) -> None:
    tiling, smooth, _ = variant
    copy, verdict = None, pykern.empty(1, np.int32) if smooth else None
    question = (grid, verdict, work.sizes, work.batch * work.points - 1) if smooth else ()
    if tiling.source == "interleaved":
        copy = _interleave(work, tiling.channels, x, question)
    elif smooth:
        survey[(1,)](*question, num_warps=1)

    # Rows of nearly the grid's width only shear a block a little, and keep its stores aligned.
    span = (
        cdiv(variant.share if tiling.source == "tile" else work.width, WIDTH_ALIGN.value)
        * WIDTH_ALIGN.value
    )
    blocks = _blocks(work, smooth or tiling, span) * ((smooth or tiling).points // tiling.points)
    if tiling.source == "batch":
        programs = (blocks, cdiv(work.planes, tiling.channels), 1)
    else:
        programs = (blocks, cdiv(work.channels, tiling.channels), work.batch)
    counts = (work.batch, work.channels, work.plane, work.points, work.out_stride, span)
    sample[programs](
        *(x, grid, out, work.sizes, counts, tuple(work.sampling), tiling, smooth, copy, verdict),
        num_warps=tiling.warps,
    )


def _blocks(work: Work, tiling: Tiling, span: int) -> int:
    """How many of `block_points`'s cover the points."""
    columns = span if tiling.source == "tile" else tiling.points // tiling.rows
    length = work.points if tiling.rows == 1 else cdiv(work.points, tiling.rows * span) * span
    blocks: int = cdiv(length, columns)
    return blocks


def _interleave(work: Work, channels: int, x: Tensor, question: tuple[object, ...]) -> Tensor:
    groups = cdiv(work.channels, channels)
    pixels = (SURVEY_BLOCK if question else COPY_BLOCK) // channels
    copy = pykern.empty((work.batch, groups, work.plane, channels), work.dtype)
    blocks = cdiv(work.plane, pixels)
    if question:
        blocks = cdiv(blocks, cdiv(blocks * groups * work.batch, SURVEY_PROGRAMS))
    interleave[blocks, groups, work.batch](
        *(x, copy, work.plane, work.channels, channels, pixels, *question),
        num_warps=SURVEY_WARPS if question else COPY_WARPS,
    )
    return copy
