"""Wide undilated windows: each column is pooled once, and the windows that hold it share that.

A strip is a few rows of outputs, in a few slices, across the whole width. All the strips lie end to
end, with their padding between them, and a program takes a stretch of that line.
"""

from typing import Any

import pykern
import pykern.language as tl

from .keys import decode, encode, load_bits, lowest, store_bits
from .sliding import extent, slide


@pykern.jit(do_not_specialize=["volumes", "lengths", "outs", "starts", "counts"])
def pool_strips(
    x_ptr: tl.tensor,
    y_ptr: tl.tensor,
    volumes: tl.tensor,
    lengths: Any,
    outs: Any,
    starts: Any,
    counts: Any,
    SLICES: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    ALIGN: tl.constexpr,
    SKEW: tl.constexpr,
    OUT_ALIGN: tl.constexpr,
    LEAD: tl.constexpr,
    RUNS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """A program reads BLOCK columns, and stores RUNS runs of outputs in each row of a strip.

    SLICES, ROWS and COLUMNS are each (windows in a strip or run, kernel, stride), and `counts` says
    how many of those a volume has along each axis. Rows of y may begin up to LEAD elements into a
    word, so the columns begin that many windows early, at `starts[-1] + SKEW`.
    """
    dtype: tl.constexpr = x_ptr.dtype.element_ty
    pitch: tl.constexpr = COLUMNS[0] * COLUMNS[2]
    depth, height, width = lengths
    out_depth, out_height, out_width = outs
    front, top, left = starts
    width, left = tl.multiple_of(width, ALIGN), tl.multiple_of(left, ALIGN)
    out_width = tl.multiple_of(out_width, OUT_ALIGN)

    # Down each column. Every window holds a real row and slice, so those at the edges may repeat.
    lane = tl.arange(0, BLOCK)[None, :]
    volume, layer, band, run = locate(tl.program_id(0) * RUNS + lane // pitch, counts)
    column = left + run * pitch + lane % pitch // ALIGN * ALIGN
    inside = column.to(tl.uint32) < width
    column = tl.where(inside, column, 0) + lane % ALIGN
    rows = [row * width + column for row in covered(top, band, height, ROWS)]
    maxima = []
    for k, slice_ in enumerate(covered(front, layer, depth, SLICES)):
        plane = (tl.minimum(volume, volumes - 1) * depth + slice_) * height * width
        keys = [
            encode(load_bits(x_ptr, plane + row, None), (k * len(rows) + i) * BLOCK + lane, dtype)
            for i, row in enumerate(rows)
        ]
        maxima += [slide(keys, ROWS, 0)]
    padding = encode(tl.full((), lowest(dtype), tl.int32), 0, dtype)
    columns = tl.where(inside, slide(maxima, SLICES, 0), padding)

    # Along each row. Runs begin on whole words of y, so that only the ends of a row need atomics.
    i, own = tl.arange(0, SLICES[0] * ROWS[0])[:, None], tl.arange(0, BLOCK // pitch)[None, :]
    volume, layer, band, run = locate(tl.program_id(0) * RUNS + own, counts)
    out_slice, out_row = layer * SLICES[0] + i // ROWS[0], band * ROWS[0] + i % ROWS[0]
    live = (own < RUNS) & (volume < volumes) & (out_slice < out_depth) & (out_row < out_height)
    row_start = ((volume * out_depth + out_slice) * out_height + out_row) * out_width
    lead = row_start & LEAD
    first = tl.minimum(own, RUNS - 1) * pitch + SKEW + (LEAD - lead) * COLUMNS[2]
    taps = [tl.gather(columns, first + j, 1)[:, :, None] for j in tl.static_range(extent(COLUMNS))]
    j = (run * COLUMNS[0])[:, :, None] + tl.arange(0, COLUMNS[0])
    live = live[:, :, None] & ((j - lead[:, :, None]).to(tl.uint32) < out_width)
    bits = decode(slide(taps, COLUMNS, 2), dtype)
    store_bits(y_ptr, (row_start & ~LEAD)[:, :, None] + j, bits, live)


@pykern.jit
def locate(run: tl.tensor, counts: Any) -> Any:
    """The volume, layer and band of a run of the line, and its number in their strip."""
    layers, bands, runs = counts
    strip = run // runs
    return strip // bands // layers, strip // bands % layers, strip % bands, run % runs


@pykern.jit
def covered(start: tl.tensor, number: tl.tensor, length: tl.tensor, WINDOWS: tl.constexpr) -> Any:
    """The coordinates that a strip's windows cover along one axis, held within x."""
    first = start + number * WINDOWS[0] * WINDOWS[2]
    return [
        tl.minimum(tl.maximum(first + i, 0), length - 1) for i in tl.static_range(extent(WINDOWS))
    ]
