"""Running one stage of a graph at whatever sizes it is called with."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

import pykern
from pykern import Tensor
from pykern._integers import round_up
from pykern.device.interface import VECTOR_BYTES
from pykern.kernels.recording import Recorder
from pykern.plans.plan import Launch, Plan
from pykern.plans.planner import make_plan
from pykern.plans.runner import Runner
from pykern.plans.sizes import Symbols, example_of

from ._graph import Graph
from ._planning import Part
from ._stages import DeviceStage
from ._transfers import read, to_host

_RUNNERS = 64
_REACH = 4  # A plan's tiles suit sizes up to so many times larger or smaller than its example.
_PACKED_BYTES = 1 << 20  # Smaller results travel together, since each read waits for the device.
_PATIENCE_SECONDS = 2

Sizes = tuple[tuple[str, Any], ...]


class Replay:
    def __init__(self, graph: Graph, stage: DeviceStage) -> None:
        self.stage = stage
        self.last_sizes: Sizes | None = None
        self._part = Part(graph, stage.inputs, [*stage.kept, *stage.fetched])
        self._orders = [graph.types[node].order for node in stage.fetched]
        self._plans: list[tuple[dict[str, Any], Plan]] = []
        self._runner = functools.lru_cache(_RUNNERS)(self._new_runner)
        self._unused: set[Plan] = set()

    def __call__(self, inputs: list[Tensor], sizes: Sizes) -> tuple[list[Any], list[torch.Tensor]]:
        """The results that are kept, and those that are fetched."""
        if self._part.draws:
            inputs = [
                *inputs,
                pykern.asarray(torch.randint(2**62, (), device="cpu").item(), np.int64),
            ]
        plan, runner = self._runner(sizes)
        self.last_sizes = sizes
        if plan in self._unused:
            with _Progress(plan) as progress, progress.recording():
                results = runner(inputs)
            self._unused.discard(plan)
        else:
            results = runner(inputs)
        count = len(self.stage.kept)
        return results[:count], self._fetch(results[count:])

    def _fetch(self, tensors: Sequence[Any]) -> list[torch.Tensor]:
        buffers = [each.buffer for each in tensors]
        packs = {}
        data = []
        for each in tensors:
            if (
                buffers.count(each.buffer) == 1
                or each.storage.nbytes > len(tensors) * _PACKED_BYTES
            ):
                data.append(read(each))
                continue
            if each.buffer not in packs:
                packs[each.buffer] = each.storage.executor.download(
                    each.storage, 0, each.storage.nbytes
                )
            data.append(packs[each.buffer][slice(*each.byte_extent())])
        if len(data) > len(self._orders) and data[-1].any():
            raise IndexError("index out of range, in an embedding, a gather or a scatter")
        return list(map(to_host, data, tensors, self._orders))

    def _new_runner(self, given: Sizes) -> tuple[Plan, Runner]:
        sizes = dict(given)
        suitable = (
            p for example, p in self._plans if _is_near(example, sizes) and not p.unmet(sizes)
        )
        plan = next(suitable, None)
        if plan is None:
            symbols = Symbols(**{name: size for name, size in given if type(size) is int})
            specs = self._part.specs(sizes | symbols.sizes)
            plan = make_plan(self._packing, specs, symbols)
            self._plans = [(sizes, plan), *self._plans[: _RUNNERS - 1]]
            self._unused.add(plan)
        return plan, Runner(plan.at(sizes) if sizes else plan)

    def _packing(self, *inputs: Tensor) -> list[Tensor]:
        results = self._part.run(*inputs)
        fetched = range(len(self.stage.kept), len(results))
        small = [n for n in fetched if example_of(results[n].nbytes) <= _PACKED_BYTES]
        rooms = [round_up(results[n].nbytes, VECTOR_BYTES) for n in small]
        if len(small) > 1 and sum(rooms) <= pykern.limits().max_binding_bytes:
            pack, start = pykern.empty((sum(rooms),), np.uint8).storage, 0
            for place, room in zip(small, rooms, strict=True):
                own = results[place]
                slot = Tensor(pack, own.element, own.shape, None, start // own.itemsize)
                results[place], start = slot.copy_(own), start + room
        return results


def _is_near(example: Mapping[str, Any], sizes: Mapping[str, Any]) -> bool:
    return example.keys() == sizes.keys() and all(
        size == example[name]
        or (type(size) is int and size <= _REACH * example[name] <= _REACH**2 * size)
        for name, size in sizes.items()
    )


class _Progress(Recorder):
    """At a terminal, a bar for a first run, which compiles the plan's shaders."""

    def __init__(self, plan: Plan) -> None:
        super().__init__()
        total = sum(isinstance(step, Launch) for step in plan.steps)
        self._bar = tqdm(
            desc="pykern: compiling",
            total=total,
            unit=" kernels",
            delay=_PATIENCE_SECONDS,
            leave=False,
            disable=None,
        )

    def __enter__(self) -> _Progress:
        return self

    def __exit__(self, *_: Any) -> None:
        self._bar.close()

    def record_launch(self, *_: Any) -> None:
        self._bar.update()
