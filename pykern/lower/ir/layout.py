"""How a tile is spread over a workgroup's threads."""

from __future__ import annotations

import math
from typing import NamedTuple

from pykern._integers import cdiv, next_power_of_2
from pykern.language._backend import Shape

MAX_UNROLLED_SLOTS = 64
MAX_HELD_SLOTS = 512  # Past this, a driver may take minutes to compile the arrays.


def squeezed(shape: Shape) -> Shape:
    return tuple([size for size in shape if size > 1])


class Axis(NamedTuple):
    """Neighbouring threads own neighbouring runs; the pattern repeats until it covers `size`.

    A thread's lane on this axis is `thread // stride % threads`. All but `size` are powers of two.
    If it `is_paired`, that gives the lane's upper bits, and its lowest is the thread's own lowest.
    """

    size: int
    run: int = 1
    threads: int = 1
    stride: int = 1
    is_paired: bool = False

    def thread_bit(self, lane_bit: int) -> int:
        """Each is given as a power of two."""
        return (lane_bit // 2 * self.stride or 1) if self.is_paired else lane_bit * self.stride

    @property
    def thread_bits(self) -> int:
        return sum([self.thread_bit(1 << n) for n in range(self.threads.bit_length() - 1)])

    @property
    def span(self) -> int:
        return self.run * self.threads

    @property
    def repeats(self) -> int:
        return -(-self.size // self.span)

    @property
    def slots(self) -> int:
        return self.repeats * self.run


class Layout(NamedTuple):
    """Threads that differ only in bits that no axis uses hold copies of the same elements."""

    axes: tuple[Axis, ...] = ()
    unroll_limit: int = MAX_UNROLLED_SLOTS

    @property
    def slots(self) -> int:
        """The elements that one thread holds."""
        return math.prod([axis.slots for axis in self.axes])

    @property
    def is_unrolled(self) -> bool:
        return self.slots <= self.unroll_limit

    @property
    def thread_bits(self) -> int:
        """The bits of a thread's number that choose its elements."""
        return sum([axis.thread_bits for axis in self.axes])

    def without(self, index: int) -> Layout:
        return self._replace(axes=self.axes[:index] + self.axes[index + 1 :])

    def permuted(self, order: Shape) -> Layout:
        return self._replace(axes=tuple([self.axes[index] for index in order]))

    def fitted(self, shape: Shape) -> Layout:
        """The layout of a shape that differs only in axes of size 1."""
        axes = iter([axis for axis in self.axes if axis.size > 1])
        return self._replace(axes=tuple([next(axes) if size > 1 else Axis(1) for size in shape]))


def spread(shape: Shape, runs: list[int], order: list[int], threads: int, first: int) -> Layout:
    """Give out the threads to the axes in `order`.

    The first of them gets more than `first` only if the others cannot use the rest.
    """
    room = [next_power_of_2(cdiv(size, run)) for size, run in zip(shape, runs, strict=True)]
    counts = [1] * len(shape)
    for turn, axis in enumerate([*order, *order[:1]]):
        free = threads // math.prod(counts) * counts[axis]
        counts[axis] = min(room[axis], free, threads if turn else first)
    axes = [Axis(size, run) for size, run in zip(shape, runs, strict=True)]
    stride = 1
    for axis in order:
        if counts[axis] > 1:
            axes[axis] = Axis(shape[axis], runs[axis], counts[axis], stride)
            stride *= counts[axis]
    return Layout(tuple(axes))
