"""Launches that are made only to be timed, and leave the caller's tensors as they were."""

from collections.abc import Collection
from typing import Any, Self

from pykern._jit import Kernel
from pykern.runtime import executor, launch
from pykern.runtime.binder import make_binder
from pykern.runtime.graph import Graph, capture
from pykern.runtime.host_arrays import HostArrays
from pykern.runtime.specialize import leaves, replaced
from pykern.runtime.tensor import Tensor


class Trials:
    """Launches of one kernel on one set of tensors, each of which starts from the same data."""

    def __init__(self, kernel: Kernel, zeroed: Collection[str]) -> None:
        self._kernel = kernel
        self._zeroed = zeroed
        self._bind = make_binder(kernel, self._record)
        self._uploaded: dict[str, Tensor] | None = None
        self._saved: dict[str, tuple[Tensor, Tensor]] = {}  # What is written, and a copy of it.

    def __enter__(self) -> Self:
        executor.synchronize()  # An earlier launch's fault must not be blamed on a trial.
        return self

    def __exit__(self, *_: object) -> None:
        self._restore()

    def record(self, grid: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Graph:
        """Compile and run a launch, and give its graph."""
        graph: Graph = self._bind(grid, *args, **kwargs)
        return graph

    def time(self, graph: Graph) -> float:
        """The seconds of one more run of a recorded launch."""
        from pykern.runtime.timing import time_graph  # It loads wgpu.

        self._reset()
        return time_graph(graph, 1)[0]

    def _record(
        self, kernel: Kernel, grid: Any, values: Any, _keys: Any, _buffers: Any, num_warps: Any
    ) -> Graph:
        grid = launch.resolve_grid(kernel, grid, values)
        if self._uploaded is None:
            self._uploaded = HostArrays(leaves(kernel, values)).upload()
        values = replaced(kernel, values, self._uploaded)
        written = launch.compiled(kernel, grid, values, num_warps).written
        self._restore()
        for name, tensor in leaves(kernel, values):
            if name in written and name not in self._saved:
                self._saved[name] = tensor, tensor._span().clone()
        self._reset()
        with capture() as graph:
            if 0 not in grid:
                launch.launch_cold(kernel, grid, values, num_warps)
        executor.synchronize()
        return graph

    def _restore(self) -> None:
        for tensor, copy in self._saved.values():
            tensor._span().copy_(copy)

    def _reset(self) -> None:
        self._restore()
        for name, (tensor, _) in self._saved.items():
            if name in self._zeroed:
                tensor.zero_()
