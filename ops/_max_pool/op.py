"""The public function."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._arrays import Array, Spec, check_sizes, describe
from .._checks import choice, flag, whole_numbers
from .._plan import Plan, cached, execute
from .contract import AUTO_PADS, DTYPES, Axis, check_window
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
    # A warm call only makes its attributes hashable. The plan has checked their values.
    plan = _plan(
        describe("x", x, DTYPES),
        whole_numbers("kernel_shape", kernel_shape),
        None if strides is None else whole_numbers("strides", strides),
        None if pads is None else whole_numbers("pads", pads),
        None if dilations is None else whole_numbers("dilations", dilations),
        choice("auto_pad", auto_pad, AUTO_PADS),
        flag("ceil_mode", ceil_mode),
        flag("storage_order", storage_order),
        flag("return_indices", return_indices),
    )
    return execute(plan, (x,), out, x)


@cached
def _plan(x: Spec, *attributes: Any) -> Plan:
    *window, storage_order, return_indices = attributes
    order = "column major" if storage_order else "row major"
    return plan_pooling(x, check_window(*window).axes(x.shape), order if return_indices else None)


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
