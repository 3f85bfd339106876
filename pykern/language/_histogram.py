"""Counting a tile's values."""

from __future__ import annotations

from pykern.errors import CompileError
from pykern.language._arithmetic import cdiv, where
from pykern.language._creation import arange, full, zeros
from pykern.language._dtypes import int1, int32
from pykern.language._reductions import sum
from pykern.language._rules import Operand, checked_shape, convert, to_tensor
from pykern.language._shapes import cat, gather, ravel, reshape
from pykern.language._sorting import sort
from pykern.language._tensor import tensor

_IGNORED = -1
# Comparing costs in proportion to the bins, and sorting does not.
_MOST_COMPARED_BINS = 384
# So many values fit the workgroup memory of every device.
_COUNTED_AT_ONCE = 2048
# A byte can count this many.
_ROW = 128


def _by_comparing(values: tensor, bins: int) -> tensor:
    """Each word holds the counters of four bins, for one row of values."""
    row = min(values.numel, _ROW)
    if missing := -values.numel % row:
        values = cat(values, full([missing], _IGNORED, int32))
    values = reshape(values, -1, 1, row)
    words = arange(0, cdiv(bins, 4))[None, :, None]
    packed = sum(where(values >> 2 == words, 1 << (values & 3) * 8, 0), 2)
    return ravel(sum((packed[:, :, None] >> arange(0, 4) * 8) & 0xFF, 0))[:bins]


def _count_below(ordered: tensor, limits: tensor) -> tensor:
    count = zeros(limits.shape, int32)
    for level in reversed(range(ordered.numel.bit_length())):
        more = count + (1 << level)
        fits = (more <= ordered.numel) & (gather(ordered, more - 1, 0) < limits)
        count = where(fits, more, count)
    return count


def _by_sorting(values: tensor, bins: int) -> tensor:
    ordered = sort(values)
    return _count_below(ordered, arange(1, bins + 1)) - _count_below(ordered, arange(0, bins))


def histogram(input: tensor, num_bins: int, mask: Operand | None = None) -> tensor:
    """How often each of 0, ..., `num_bins - 1` occurs where `mask` is true. Others are ignored."""
    tile, (bins,) = to_tensor(input), checked_shape([num_bins])
    if tile.dtype.is_floating():
        raise CompileError(
            f"histogram counts integers, but this is {tile!r}", "cast it with .to(tl.int32)"
        )
    counted = (tile >= 0) & (tile < bins) & convert(True if mask is None else mask, int1)
    values = ravel(where(counted, convert(tile, int32), _IGNORED))
    count = _by_comparing if bins <= _MOST_COMPARED_BINS else _by_sorting
    counts = zeros([bins], int32)
    for start in range(0, values.numel, _COUNTED_AT_ONCE):
        counts += count(values[start : start + _COUNTED_AT_ONCE], bins)
    return counts
