"""Running an op by its ONNX name."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from ._arrays import Array
from ._bias_split_gelu import bias_split_gelu
from ._checks import listing
from ._grid_sample import grid_sample
from ._max_pool import max_pool
from ._mod import mod
from ._range import arange


class _Operator(NamedTuple):
    domain: str
    function: Callable[..., Any]
    inputs: int
    second_output: str | None = None  # The argument that asks for it.


def _range(
    start: Any, limit: Any, delta: Any, *, stash_type: int = 1, dtype: Any = None, out: Array = None
) -> Array:
    if stash_type != 1:
        raise ValueError(f"stash_type must be 1, for float32, got {stash_type!r}")
    return arange(start, limit, delta, dtype=dtype, out=out)


_OPERATORS = {
    "BiasSplitGelu": _Operator("com.microsoft", bias_split_gelu, 2),
    "GridSample": _Operator("ai.onnx", grid_sample, 2),
    "MaxPool": _Operator("ai.onnx", max_pool, 1, "return_indices"),
    "Mod": _Operator("ai.onnx", mod, 2),
    "Range": _Operator("ai.onnx", _range, 3),
}
_BY_NAME = _OPERATORS | {f"{each.domain}.{name}": each for name, each in _OPERATORS.items()}


def run(
    name: str, *inputs: Array, outputs: int = 1, out: Any = None, **attrs: Any
) -> tuple[Array, ...]:
    """Run an op by its ONNX name, such as "MaxPool" or "ai.onnx.MaxPool".

    Gives a tuple of its first `outputs` results.
    """
    operator = _BY_NAME.get(name) if isinstance(name, str) else None
    if operator is None:
        raise ValueError(f"name must be {listing(map(repr, _OPERATORS))}, got {name!r}")
    if len(inputs) != operator.inputs:
        raise TypeError(f"{name} takes {operator.inputs} input(s), got {len(inputs)}")
    allowed = _attributes(operator)
    for given in attrs:
        if given not in allowed:
            takes = listing(allowed) if allowed else "none"
            raise TypeError(f"{name} has no attribute {given!r}; it takes {takes}")
    if operator.second_output and outputs == 2:
        return tuple(operator.function(*inputs, out=out, **attrs, **{operator.second_output: True}))
    if outputs != 1:
        counts = "1 or 2" if operator.second_output else "1"
        raise ValueError(f"outputs must be {counts} for {name}, got {outputs!r}")
    return (operator.function(*inputs, out=out, **attrs),)


@functools.cache
def _attributes(operator: _Operator) -> list[str]:
    names = list(inspect.signature(operator.function).parameters)[operator.inputs :]
    return [name for name in names if name not in ("out", operator.second_output)]
