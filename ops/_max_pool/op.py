"""The public function."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._arrays import Array, Spec, check_sizes, describe
from .._checks import flag
from .._plan import Plan, cached, execute
from .contract import DTYPES, Axis, Window, check_window
from .problem import Problem
from .schedule import Schedule


def max_pool(
    x: Array,
    kernel_shape: Sequence[int],
    *,
    strides: Sequence[int] | None = None,
    pads: Sequence[int] | None = None,
    dilations: Sequence[int] | None = None,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    storage_order: int = 0,
    return_indices: bool = False,
    out: Any = None,
) -> Any:
    """The largest element of each window over x, of shape (N, C, 1 to 3 spatial axes).

    The attributes are those of ONNX's MaxPool. With `return_indices`, the result and `out` are
    pairs: the values, and their int64 indices into the flattened x.
    """
    window = check_window(kernel_shape, strides, pads, dilations, auto_pad, ceil_mode)
    order = "column major" if flag("storage_order", storage_order) else "row major"
    numbering = order if flag("return_indices", return_indices) else None
    return execute(_plan(describe("x", x, DTYPES), window, numbering), (x,), out, like=x)


@cached
def _plan(x: Spec, window: Window, numbering: str | None) -> Plan:
    return plan_pooling(x, window.axes(x.shape), numbering)


def plan_pooling(x: Spec, axes: tuple[Axis, ...], numbering: str | None) -> Plan:
    """Pool the last axes of x. `numbering` says how indices count, if they are wanted."""
    planes = x.shape[: -len(axes)]
    y = Spec((*planes, *(axis.out for axis in axes)), x.dtype)
    outputs = {"output": y}
    if numbering:
        outputs["Indices"] = Spec(y.shape, np.dtype(np.int64))
    check_sizes(x=x, **outputs)
    schedule = Schedule(Problem(math.prod(planes), axes), x.dtype, numbering)
    return Plan(tuple(outputs.values()), schedule.launcher())
