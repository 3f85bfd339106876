"""Runs a function of scalars on many elements at once.

The function sees tiles of rank 0 whose arrays hold one value for each lane. Where the lanes
disagree on a branch, it starts again on each group of lanes that agree.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pykern.errors import CompileError
from pykern.interpret._tile import Array, Tile
from pykern.language._backend import ScalarFunction
from pykern.language._dtypes import dtype
from pykern.language._rules import promote
from pykern.language._tensor import tensor


class Diverged(Exception):
    """Only lanes with equal labels can go on together. With no labels, each goes alone."""

    def __init__(self, labels: Array | None = None) -> None:
        self.labels = labels


def agreed(scalar: tensor) -> Any:
    """The Python number that steers a branch or a loop."""
    values = scalar.handle
    if values.size > 1 and (values != values[0]).any():
        raise Diverged(values)
    return values.item(0)


class Lanes:
    """The scalar function that is running, if any."""

    def __init__(self) -> None:
        self.count = 0

    def require_one(self) -> None:
        """A tile's axes cannot be told from the lanes', so only a lone lane may make tiles."""
        if self.count > 1:
            raise Diverged

    def map(
        self, function: ScalarFunction, arrays: Sequence[Array], elements: Sequence[dtype]
    ) -> list[Array]:
        """The function's results for arrays of one shape."""
        shape, flat = arrays[0].shape, [array.ravel() for array in arrays]
        pending, finished = [np.arange(flat[0].size)], []
        outer = self.count
        while pending:
            lanes = pending.pop()
            self.count = len(lanes)
            taken = lanes if len(lanes) > 1 else lanes[0]
            scalars = [
                Tile(np.asarray(values[taken]), element, ())
                for values, element in zip(flat, elements, strict=True)
            ]
            try:
                finished.append((lanes, function(*scalars)))
            except Diverged as diverged:
                labels = lanes if diverged.labels is None else diverged.labels
                pending += [lanes[labels == label] for label in np.unique(labels)]
            finally:
                self.count = outer
        columns = zip(*[results for _, results in finished], strict=True)
        groups = [lanes for lanes, _ in finished]
        return [_merged(groups, column).reshape(shape) for column in columns]


def _merged(groups: list[Array], scalars: Sequence[tensor]) -> Array:
    element = scalars[0].dtype
    for scalar in scalars:
        if scalar.shape:
            raise CompileError(f"a function of scalars must give scalars, but gave {scalar!r}")
        element = element if scalar.dtype is element else promote(element, scalar.dtype)
    merged = np.empty(sum(map(len, groups)), element.numpy)
    for lanes, scalar in zip(groups, scalars, strict=True):
        merged[lanes] = scalar.handle
    return merged
