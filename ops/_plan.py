"""An op call in two steps: a cached plan from shapes and attributes, then its launches."""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, ParamSpec, TypeVar, cast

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
    targets = None if out is None else destinations(out, plan.outputs)
    tensors = [pykern.asarray(array).contiguous() for array in inputs]
    if targets is None:
        results = [pykern.empty(*spec) for spec in plan.outputs]
    else:
        results = []
        for target, spec in zip(targets, plan.outputs, strict=True):
            direct = _can_write(target, tensors + results)
            results.append(target if direct else pykern.empty(*spec))
    if 0 not in plan.outputs[0].shape:
        plan.launch(*tensors, *results)
    if targets is None:
        targets = [same_kind(result, like) for result in results]
    else:
        for result, target in zip(results, targets, strict=True):
            if result is not target:
                deliver(result, target)
    return targets[0] if len(targets) == 1 else tuple(targets)


def _can_write(target: Array, others: list[Tensor]) -> bool:
    """Whether kernels can write straight into the target."""
    return (
        isinstance(target, Tensor)
        and target.is_contiguous()
        and not any(map(target.overlaps, others))
    )
