"""A pooling of contiguous planes, and the ways to rewrite it as simpler or smaller ones."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from pykern import cdiv

from .._arrays import FLOATS, dtypes
from .._sizes import has_range
from .._windows import Axis

DTYPES = FLOATS + dtypes("int8", "uint8")


class Problem(NamedTuple):
    planes: int
    axes: tuple[Axis, ...]

    @property
    def inputs(self) -> int:
        return self.planes * math.prod(axis.length for axis in self.axes)

    @property
    def outputs(self) -> int:
        return self.planes * math.prod(axis.out for axis in self.axes)

    @property
    def taps(self) -> int:
        return math.prod(axis.kernel for axis in self.axes)

    @property
    def has_ranges(self) -> bool:
        return any(has_range(axis.length) for axis in self.axes)

    @property
    def row(self) -> "Problem":
        """What lies under one coordinate of the first axis."""
        return Problem(1, self.axes[1:])

    @property
    def is_one_axis(self) -> bool:
        """Whether only the first axis is pooled."""
        return all(axis.is_identity for axis in self.axes[1:])

    @property
    def can_be_chunked(self) -> bool:
        """Whether there is one window and nothing after it, so that a last chunk may overrun."""
        axis = self.axes[0]
        return self.is_one_axis and axis.out == 1 and axis.stop + axis.dilation > axis.length

    def simplified(self) -> "Problem":
        """The same outputs from the same memory, with as few axes and taps as may be."""
        if self.inputs == 0:
            return Problem(self.outputs, (Axis(length=0, out=1),))
        planes, axes = self.planes, [_clipped(self.axes[0])]
        for axis in map(_clipped, self.axes[1:]):
            outer = axes[-1]
            if outer.is_identity and len(axes) == 1:
                planes, axes = planes * outer.length, [axis]
            elif outer.is_identity and axis.is_identity:
                axes[-1] = Axis(outer.length * axis.length, outer.length * axis.length)
            elif axis.is_whole and outer.dilation == 1 and not outer.is_padded:
                axes[-1] = _flattened(outer, axis.length)
            else:
                axes.append(axis)
        return Problem(planes, tuple(axes))

    def separated(self) -> tuple["Problem", "Problem"]:
        """Pool the other axes, then the first. In this order the first maximum still wins."""
        first, columns = self.axes[0], self.row.outputs
        return (
            Problem(self.planes * first.length, self.axes[1:]),
            Problem(self.planes, (first, Axis(columns, columns))),
        )

    def chunked(self, taps: int) -> tuple["Problem", "Problem"]:
        """Pool the one window in chunks of `taps`, then pool the chunks."""
        axis, *others = self.axes
        chunks = cdiv(axis.kernel, taps)
        first = axis._replace(out=chunks, kernel=taps, stride=taps * axis.dilation)
        return (
            Problem(self.planes, (first, *others)),
            Problem(self.planes, (Axis(chunks, 1, chunks), *others)),
        )

    def plane_parts(self, step: int) -> Iterator["Part"]:
        """The problem, cut after every `step` planes."""
        plane = self._replace(planes=1)
        for first in (number * step for number in range(cdiv(self.planes, step))):
            part = self._replace(planes=min(step, self.planes - first))
            yield Part(part, first * plane.inputs, first * plane.outputs)

    def band_parts(self, step: int) -> Iterator["Part"]:
        """A single plane, cut after every `step` windows of its first axis."""
        axis, row = self.axes[0], self.row
        for first in range(0, axis.out, step):
            band = axis._replace(
                out=min(step, axis.out - first), start=axis.start + first * axis.stride
            )
            low, high = (min(max(end, 0), axis.length) for end in (band.start, band.stop))
            band = band._replace(length=high - low, start=band.start - low)
            yield Part(Problem(1, (band, *row.axes)), low * row.inputs, first * row.outputs)


class Part(NamedTuple):
    """A piece of a problem, and where its inputs and outputs begin among the whole's."""

    problem: Problem
    first_input: int
    first_output: int


def always_meets_x(axis: Axis) -> bool:
    """Whether no undilated window lies in the padding alone."""
    return axis.start + axis.kernel > 0 and axis.stop - axis.kernel < axis.length


def extent_of(axis: Axis, windows: int) -> int:
    """How many elements so many neighbouring undilated windows cover."""
    return (windows - 1) * axis.stride + axis.kernel


def _clipped(axis: Axis) -> Axis:
    """The axis without the attributes that have no effect, nor a lone window's padding."""
    if axis.out == 1:
        skipped = max(cdiv(-axis.start, axis.dilation), 0)
        start = axis.start + skipped * axis.dilation
        kernel = min(axis.kernel - skipped, cdiv(axis.length - start, axis.dilation))
        if kernel < 1:
            return Axis(axis.length, 1, start=-1)
        axis = axis._replace(kernel=kernel, stride=1, start=start)
    return axis._replace(dilation=1) if axis.kernel == 1 else axis


def _flattened(axis: Axis, width: int) -> Axis:
    """Windows of whole rows, as windows over the rows laid end to end."""
    stride = axis.stride * width if axis.out > 1 else 1
    return Axis(axis.length * width, axis.out, axis.kernel * width, stride, 1, axis.start * width)
