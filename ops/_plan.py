"""An op call in two steps: a cached plan from shapes and attributes, then its launches."""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, ParamSpec, TypeVar, cast

import numpy as np

import pykern
from pykern import Tensor

from ._arrays import Array, Spec, deliver, destinations, same_kind

PLANS_PER_OP = 256

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Plan(NamedTuple):
    """`launch(*inputs, *outputs)` fills the outputs.

    It gets contiguous Tensors, no output overlaps another argument, and it is not called if the
    outputs are empty.
    """

    outputs: tuple[Spec, ...]
    launch: Callable[..., None]


def cached(planner: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Remember the latest plans, by their positional arguments and the device's limits."""
    plan = cast(Callable[..., Result], planner)

    @functools.lru_cache(PLANS_PER_OP)
    def lookup(limits: Hashable, *args: Hashable) -> Result:
        return plan(*args)

    @functools.wraps(planner)
    def planned(*args: Hashable) -> Result:
        return lookup(pykern.limits(), *args)

    return cast(Callable[Arguments, Result], planned)


def execute(plan: Plan, inputs: Sequence[Array], out: Any, like: Array) -> Any:
    """Run the plan. Gives `out`, or else arrays of the kind of `like`; several come as a tuple."""
    specs = plan.outputs
    if len(specs) == 1 and 0 not in specs[0].shape and _are_ready(inputs):
        # The usual warm call, kept short.
        is_new = out is None and (like is None or isinstance(like, Tensor))
        if is_new or _can_write(out, specs[0], inputs):
            result = pykern.empty(*specs[0]) if is_new else out
            plan.launch(*inputs, result)
            return result
    targets = None if out is None else destinations(out, specs)
    if pykern.capturing():
        _check_capturable(inputs, targets or [like])
    tensors = [pykern.asarray(array).contiguous() for array in inputs]
    results: list[Tensor] = []
    for target, spec in zip(targets or [None] * len(specs), specs, strict=True):
        direct = _can_write(target, spec, tensors + results)
        results.append(cast(Tensor, target) if direct else pykern.empty(*spec))
    if 0 not in specs[0].shape:
        plan.launch(*tensors, *results)
    if targets is None:
        targets = [same_kind(result, like) for result in results]
    else:
        for result, target in zip(results, targets, strict=True):
            if result is not target:
                deliver(result, target)
    return targets[0] if len(targets) == 1 else tuple(targets)


def _check_capturable(inputs: Sequence[Array], results: Sequence[Array]) -> None:
    """A replay would neither upload a host array again nor fill one."""
    changeable = [array for array in inputs if not isinstance(array, np.generic)]
    for array in (*changeable, *results):
        if not isinstance(array, Tensor | None):
            kind = f"{type(array).__module__}.{type(array).__name__}"
            raise TypeError(
                f"only Tensors can be captured, and this op got a {kind}; "
                "make a Tensor of it with pykern.asarray before the capture"
            )


def _are_ready(inputs: Sequence[Array]) -> bool:
    for array in inputs:  # noqa: SIM110 (a generator costs more than the loop)
        if not (isinstance(array, Tensor) and array.is_contiguous()):
            return False
    return True


def _can_write(target: Array, spec: Spec, others: Sequence[Tensor]) -> bool:
    """Whether kernels can write their result straight into the target."""
    return (
        isinstance(target, Tensor)
        and (target.shape, target.dtype) == spec
        and target.is_contiguous()
        and not any(map(target.overlaps, others))
    )
