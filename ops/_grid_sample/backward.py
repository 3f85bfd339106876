"""GridSample's gradients: the launches, in pieces that fit the device's bindings."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import pykern
from pykern import Tensor, cdiv

from .._sizes import alignment, binding_capacity, new, runs
from .._sums import sum_rows
from . import fixed_point
from .contract import TAPS_PER_AXIS, Sampling
from .scatter import clear, collect, scatter
from .slopes import grid_gradient

_SINGLE = np.dtype(np.float32)
_THREADS = 128
_BUSY_THREADS = 1 << 16  # So many keep a large GPU busy.
_TERMS_PER_THREAD = 16
_TERMS_PER_COPY = 128  # A pixel that gets more than this has its sum in several copies.
_MOST_COPIES = 32
_MOST_ROUNDS = 1024


class Flat(NamedTuple):
    """A call, with the axes of its pixels and of its points flattened."""

    dy: Tensor
    x: Tensor
    grid: Tensor
    sizes: tuple[int, ...]  # The innermost axis comes first, as in a grid's coordinates.
    sampling: Sampling

    @property
    def point_runs(self) -> tuple[slice, ...]:
        return runs(self.grid.shape[1], binding_capacity(_SINGLE) // len(self.sizes))

    def cut(self, per_channel: int) -> list[tuple[slice, slice]]:
        """Runs of whole images if one fits; else runs of its channels. Sizes count words."""
        (batch, channels, points), capacity = self.dy.shape, binding_capacity(_SINGLE)
        per_channel = max(per_channel, points)
        image = max(channels * per_channel, points * len(self.sizes))
        if image <= capacity:
            return [(images, slice(0, channels)) for images in runs(batch, capacity // image)]
        channel_runs = runs(channels, max(capacity // per_channel, 1))
        return [(slice(n, n + 1), run) for n in range(batch) for run in channel_runs]


def gradients(
    dy: Tensor,
    x: Tensor,
    grid: Tensor,
    sampling: Sampling,
    wanted: tuple[bool, bool],
    deterministic: bool,
) -> tuple[Tensor | None, Tensor | None]:
    """Those of x and of grid, if each is wanted."""
    for_x, for_grid = wanted
    dx = d_grid = None
    if dy.numel():
        (batch, channels), sizes, points = x.shape[:2], x.shape[:1:-1], math.prod(dy.shape[2:])
        planes = dy.view(batch, channels, points), x.view(batch, channels, math.prod(sizes))
        call = Flat(*planes, grid.view(batch, points, len(sizes)), sizes, sampling)
        if for_x:
            is_fixed = deterministic or not pykern.limits().float32_atomics
            dx, d_grid = _of_x(call, is_fixed, for_grid)
        if for_grid and d_grid is None and sampling.mode != "nearest":
            d_grid = _of_grid(call)
    return _shaped(dx, x) if for_x else None, _shaped(d_grid, grid) if for_grid else None


def _shaped(gradient: Tensor | None, like: Tensor) -> Tensor:
    return pykern.zeros_like(like) if gradient is None else gradient.view(like.shape)


def _zeros(count: int, dtype: str, arrays: int = 1) -> tuple[Tensor, ...]:
    padded = cdiv(count, 4) * 4
    words = tuple(pykern.empty(padded, dtype) for _ in range(arrays))
    clear[(cdiv(padded, 1024),)](words, padded, 1024, num_warps=8)
    return tuple(each[:count] for each in words)


def _peaks(dy: Tensor, point_runs: Sequence[slice]) -> Tensor:
    images, channels, points = dy.shape
    (peaks,) = _zeros(images * channels, "int32")
    block = 2048 if points > 512 else 128
    for p in point_runs:
        fixed_point.find_peaks[cdiv(p.stop - p.start, block), images * channels](
            dy[:, :, p], peaks, p.stop - p.start, points, block
        )
    return peaks


def _lanes(channels: int, terms: int, plane: int, is_half: bool) -> int:
    """How many channels' sums lie side by side. 8 fill the 32 bytes that memory moves at once."""
    if channels > 4:
        return 8
    # Few channels gain less than it costs to lay them out again, unless each pixel gets many terms.
    # The sums of halves take that second pass anyway.
    if channels == 1 or (terms <= 16 * plane and not is_half):
        return 1
    return 2 if channels == 2 else 4


def _of_x(call: Flat, is_fixed: bool, for_grid: bool) -> tuple[Tensor, Tensor | None]:
    """x's gradient, and the grid's if it is wanted and the same launch can find it."""
    dy, x, grid, sizes, sampling = call
    points, plane, taps = dy.shape[2], x.shape[2], TAPS_PER_AXIS[sampling.mode] ** len(sizes)
    digits = fixed_point.digits_for(points) if is_fixed else 0
    copies = min(cdiv(points * taps, plane * _TERMS_PER_COPY), _MOST_COPIES)
    dx, d_grid = pykern.empty_like(x), None
    pieces = call.cut(2 * copies * plane)  # Twice, for the channels that fill the last group.
    for n, c in pieces:
        images, channels = n.stop - n.start, c.stop - c.start
        lanes = _lanes(channels, points * taps, plane, x.dtype != _SINGLE)
        groups = cdiv(channels, lanes)
        is_busy = images * points * channels >= 4 * _BUSY_THREADS
        together = alignment(groups, max(_TERMS_PER_THREAD // taps, 1)) if is_busy else 1
        together = int(groups) if lanes == 1 else together
        per_pixel = images * groups * copies * lanes
        pixel_runs = runs(plane, (binding_capacity(_SINGLE) - 3) // per_pixel)
        is_whole = len(pieces) == len(pixel_runs) == len(call.point_runs) == 1
        # With a point's channels across threads, much of x is read faster by another launch.
        finds_both = groups == together and (lanes == 1 or not is_busy)
        if for_grid and is_whole and finds_both and not is_fixed:
            d_grid = pykern.empty_like(grid)
        peaks = _peaks(dy[n, c], call.point_runs) if is_fixed else None
        for run in pixel_runs:
            pixels = run.stop - run.start
            kind = ("uint32", fixed_point.WORDS) if is_fixed else ("float32", 1)
            words = _zeros(pixels * per_pixel, *kind)
            for p in call.point_runs:
                scatter[cdiv(p.stop - p.start, _THREADS // lanes), groups // together, images](
                    *(dy[n, c, p], grid[n, p], words, peaks, None if d_grid is None else x, d_grid),
                    *(sizes, plane, channels, p.stop - p.start, points, (run.start, pixels)),
                    *(copies, digits, tuple(sampling), lanes, together, _THREADS),
                    num_warps=_THREADS // 32,
                )
            if is_whole and lanes == copies == 1 and words[0].dtype == x.dtype:
                return words[0], d_grid  # The sums are laid out as x already.
            align, tile = min(alignment(plane, 4), alignment(pixels, 4)), 4 * _THREADS // lanes
            collect[cdiv(pixels, tile), groups, images](
                *(words, peaks, dx[n, c, run], channels, plane, pixels, copies, digits),
                *(align, lanes, tile),
                num_warps=_THREADS // 32,
            )
    return dx, d_grid


def _of_grid(call: Flat) -> Tensor:
    dy, x, grid, sizes, sampling = call
    (_, channels, points), plane = dy.shape, x.shape[2]
    d_grid = pykern.empty_like(grid)
    for n, pieces in itertools.groupby(call.cut(plane), key=lambda piece: piece[0]):
        images, channel_runs = n.stop - n.start, [c for _, c in pieces]
        for p in call.point_runs:
            count = p.stop - p.start
            shape = (images, count, len(sizes))
            # Few points leave the GPU idle, so their channels go to more threads, then programs.
            lanes = 4 if images * count < _BUSY_THREADS and channels > 4 else 1
            shares = min(cdiv(_BUSY_THREADS, images * count * lanes), cdiv(channels, 8 * lanes))
            rounds = min(cdiv(channels, shares * lanes), _MOST_ROUNDS)
            # A launch's partial sums must fit a binding too.
            most = binding_capacity(_SINGLE) // math.prod(shape) * rounds * lanes
            launches = [
                slice(c.start + run.start, c.start + run.stop)
                for c in channel_runs
                for run in runs(c.stop - c.start, most)
            ]
            programs = [cdiv(c.stop - c.start, rounds * lanes) for c in launches]
            parts, done = None, 0
            if sum(programs) > 1:
                parts = new("grid's partial gradients", (sum(programs), math.prod(shape)), _SINGLE)
            for c, rows in zip(launches, programs, strict=True):
                depth = c.stop - c.start
                grid_gradient[cdiv(count, _THREADS // lanes), rows, images](
                    *(dy[n, c, p], x[n, c], grid[n, p]),
                    d_grid[n, p] if parts is None else parts[done : done + rows],
                    *(sizes, plane, depth, count, points, min(rounds, cdiv(depth, lanes))),
                    *(tuple(sampling), lanes, _THREADS),
                    num_warps=_THREADS // 32,
                )
                done += rows
            if parts is not None:
                d_grid[n, p] = sum_rows(parts, grid.dtype).view(shape)
    return d_grid
