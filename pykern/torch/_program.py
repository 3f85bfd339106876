"""A compiled graph: torch tensors in, its stages in turn, torch tensors out."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Sequence
from contextlib import nullcontext
from typing import Any

from torch.fx import GraphModule, Node
from torch.fx.node import map_arg

import pykern.language as tl
from pykern import Tensor
from pykern.device import executor

from ._fusion.scope import evaluate
from ._graph import Graph, title_of
from ._planning import HostOpError
from ._replaying import Replay
from ._stages import host_nodes, stages, stays
from ._transfers import DeviceTensor, plain, upload
from ._types import TensorType, bind, leaves, symbols_in
from ._weights import Weights

_announced: set[str] = set()


class Program:
    """Only planning finds some of the ops that need the host, so it may cut its graph anew."""

    def __init__(
        self, module: GraphModule, weights: Sequence[int], kept: int | None, fallback: bool
    ) -> None:
        self._graph = Graph(module)
        self._weights, self._kept, self._fallback = weights, kept, fallback
        self._cuts: dict[Any, _Cut] = {}

    def __call__(self, args: list[Any]) -> list[Any]:
        device = executor.current()
        refused: dict[Node, str] = {}
        while True:
            cut = self._cuts.get(device) or self._cut(refused)
            self._cuts[device] = cut
            try:
                return cut(args)
            except HostOpError as error:
                if error.reasons.keys() <= cut.refused.keys():
                    raise
                refused = cut.refused | dict(error.reasons)
                del self._cuts[device]

    def _cut(self, refused: dict[Node, str]) -> _Cut:
        graph = self._graph
        host = host_nodes(graph, refused)
        reasons = {
            node: refused.get(node) or graph.obstacle(node) or ""
            for node in graph.nodes
            if node in host and _is_arithmetic(graph, node)
        }
        if reasons and not self._fallback:
            raise HostOpError(reasons)
        for node, reason in reasons.items():
            if (title := title_of(node)) not in _announced:
                _announced.add(title)
                warnings.warn(f"pykern runs {title} on the host: {reason}", stacklevel=2)
        return _Cut(graph, host, refused, self._weights, self._kept)


def _is_arithmetic(graph: Graph, node: Node) -> bool:
    """Views, assertions, reading a number and sums on Python's floats are the host's own job."""
    title = title_of(node)
    if graph.is_view(node) or title in ("getitem", "aten._local_scalar_dense") or "assert" in title:
        return False
    types = [graph.types[each] for each in (node, *node.all_input_nodes)]
    tensors = [each for each in leaves(types) if isinstance(each, TensorType)]
    is_double = any(each.dtype == tl.float64 for each in tensors)
    return bool(tensors) and (
        not is_double or any(each.shape or not each.dtype for each in tensors)
    )


class _Cut:
    def __init__(
        self,
        graph: Graph,
        host: Collection[Node],
        refused: dict[Node, str],
        weights: Sequence[int],
        kept: int | None,
    ) -> None:
        self.refused, self._graph, self._host = refused, graph, host
        self._results = graph.outputs[:kept]
        self._saved = graph.outputs[len(self._results) :]
        static = [graph.inputs[place] for place in weights] + list(graph.constants)
        static = [node for node in static if stays(graph, node)]
        # While a model trains, its weights change at every call.
        ahead = [node for node in static if kept is None and not symbols_in(graph.types[node])]
        fixed, steps = stages(graph, host, ahead, self._saved)
        self._fixed = Replay(graph, fixed._replace(fetched=[], kept=[*fixed.kept, *fixed.fetched]))
        self._steps = [step if isinstance(step, Node) else Replay(graph, step) for step in steps]
        replays = [self._fixed, *(step for step in self._steps if isinstance(step, Replay))]
        used = {node for each in replays for node in each.stage.inputs}.union(self._saved)
        self._static = [node for node in static if node in used]
        self._weights = Weights([graph.types[node].order for node in self._static], self._prepare)
        self._sized = [node for node in graph.inputs if _has_symbols(graph.types[node])]
        self._has_sized_weights = any(node in self._sized for node in self._static)

    def _prepare(self, tensors: list[Tensor]) -> dict[Node, Tensor]:
        """The weights on the device, and what follows from them alone."""
        resident, stage = dict(zip(self._static, tensors, strict=True)), self._fixed.stage
        if stage.kept:
            results, _ = self._fixed([resident[node] for node in stage.inputs], ())
            resident.update(zip(stage.kept, results, strict=True))
        return resident

    def __call__(self, args: list[Any]) -> list[Any]:
        graph = self._graph
        call = _Call(graph, dict(zip(graph.inputs, args, strict=True)) | graph.constants)
        for node in self._sized:
            bind(call.sizes, graph.types[node], call.host[node])
        shapes = dict(call.sizes) if self._has_sized_weights else None
        call.device.update(self._weights([*map(call.host.__getitem__, self._static)], shapes))
        for step in self._steps:
            if isinstance(step, Node):
                bind(call.sizes, graph.types[step], call.compute(step))
            else:
                call.replay(step)
        return [*map(call.on_host, self._results), *map(call.saved, self._saved)]


def _has_symbols(known: Any) -> bool:
    is_tensor = isinstance(known, TensorType)
    return bool(symbols_in([*known.shape, *known.strides, known.offset] if is_tensor else known))


class _Call:
    """Where the values of one call are."""

    def __init__(self, graph: Graph, given: dict[Node, Any]) -> None:
        self._graph, self.host = graph, given
        self.device: dict[Node, Tensor] = {}
        self.sizes: dict[str, Any] = {}

    def on_device(self, node: Node) -> Tensor:
        if node not in self.device:
            self.device[node] = upload(self.host[node], self._graph.types[node].order)
        return self.device[node]

    def on_host(self, node: Any) -> Any:
        if not isinstance(node, Node):
            return node
        if node in self.host:
            return plain(self.host[node])
        if self._graph.is_number(node):
            return evaluate(self._graph.types[node], self.sizes)
        if node in self.device:
            self.host[node] = DeviceTensor(
                self.device[node], self._graph.types[node].order
            ).on_host()
            return self.host[node]
        return self.compute(node)

    def compute(self, node: Node) -> Any:
        args, kwargs = map_arg((node.args, node.kwargs), self.on_host)
        self.host[node] = node.target(*args, **kwargs)  # type: ignore[operator]
        return self.host[node]

    def replay(self, step: Replay) -> None:
        stage, sizes = step.stage, tuple(self.sizes.items())
        is_trip = stage.fetched and sizes == step.last_sizes
        with executor.current().round_trip() if is_trip else nullcontext():
            inputs: list[Any] = [*map(self.device.get, stage.inputs)]
            for place, tensor in enumerate(inputs):
                if tensor is None:
                    inputs[place] = self.on_device(stage.inputs[place])
            kept, fetched = step(inputs, sizes)
        self.device.update(zip(stage.kept, kept, strict=True))
        self.host.update(zip(stage.fetched, fetched, strict=True))

    def saved(self, node: Any) -> Any:
        if node in self.device:
            return DeviceTensor(self.device[node], self._graph.types[node].order)
        return self.on_host(node)
