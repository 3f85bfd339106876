"""Launches with all but their buffers worked out, for a plan to repeat."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from pykern.device import executor
from pykern.device.commands import Dispatch
from pykern.kernels.grid import Box, dispatch_box
from pykern.kernels.launch import find_variant
from pykern.kernels.specialize import Launchable, leaves
from pykern.kernels.tensor import Tensor
from pykern.kernels.variant import Variant


@dataclass(frozen=True, slots=True)
class PreparedLaunch:
    variant: Variant
    places: Sequence[int]  # Of each tensor argument's buffer, among those that `enqueue` gets.
    parameters: bytes
    box: Box

    def enqueue(self, buffers: Sequence[Any]) -> bool:
        """False, and nothing is launched, if the kernel has changed meanwhile."""
        if not self.variant.is_current():
            return False
        queue = self.variant.device.queue
        queue.pending.append(self.command(buffers))
        if perf_counter() > queue.due:
            queue.flush()
        return True

    def command(self, buffers: Sequence[Any]) -> Dispatch:
        variant = self.variant
        device = variant.device
        key: tuple[Any, ...] = variant.token, *map(buffers.__getitem__, self.places)
        group = device.groups.get(key)
        if group is None:
            group = device.new_group(key, variant.pipeline, [key[1 + n] for n in variant.bound])
        x, y, z = self.box
        return variant.pipeline, group, device.uniform_group(self.parameters), x, y, z


class PreparedRun:
    """Many launches in a row. On buffers that it has seen, it costs no work for each launch."""

    def __init__(self, launches: Sequence[PreparedLaunch]) -> None:
        self._launches, self._device = launches, launches[0].variant.device
        variants = {each.variant.token: each.variant for each in launches}
        self._checks = [each.is_current for each in variants.values()]
        self._token = object()

    def enqueue(self, buffers: Sequence[Any]) -> bool:
        """As a PreparedLaunch's."""
        if not all(map(operator.call, self._checks)):
            return False
        device, key = self._device, (self._token, *buffers)
        commands = device.groups.get(key)
        if commands is None:
            commands = device.keep(key, [each.command(buffers) for each in self._launches])
        device.queue.add(commands, head_start=True)
        return True


def prepare(
    kernel: Launchable, grid: Box, values: tuple[Any, ...], num_warps: Any, places: Sequence[int]
) -> PreparedLaunch | None:
    """It serves all tensors with these launch keys and offsets that share buffers as these do.

    A launch that is not one plain dispatch cannot be prepared.
    """
    tensors = [value for _, value in leaves(kernel, values) if isinstance(value, Tensor)]
    if executor.interpreting() or 0 in grid or not all(each.launch_key for each in tensors):
        return None
    values = tuple(rule.describe(v, [])[0] for rule, v in zip(kernel.rules, values, strict=True))
    grid_spec, box = dispatch_box(grid)
    variant, _ = find_variant(kernel, values, grid_spec, num_warps)
    return PreparedLaunch(variant, places, variant.pack(values, grid), box)
