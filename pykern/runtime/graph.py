"""Recording launches, to run them again."""

from __future__ import annotations

import contextlib
import os
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pykern.lower.interface import Shader
from pykern.runtime import executor
from pykern.runtime.executor import Loans, Storage
from pykern.runtime.specialize import map_arguments
from pykern.runtime.tensor import Tensor

if TYPE_CHECKING:
    from pykern._jit import Kernel


@dataclass(frozen=True)
class Launch:
    """A launch as it was asked for, which is enough to lower it for another target."""

    kernel: Kernel
    arguments: dict[str, Any]
    grid: tuple[int, int, int]
    num_warps: int | None
    shader: Shader | None  # None on the interpreter.


@dataclass(frozen=True)
class Zero:
    """The zeroing of all of a tensor's storage."""

    tensor: Tensor


class Graph:
    """The launches made inside `capture()`. It keeps their tensors' memory alive."""

    def __init__(self) -> None:
        self._executor = executor.current()
        self._steps: list[Launch | Zero] = []
        self._commands: list[Any] = []
        self._temporaries: set[Any] = set()  # The buffers that `empty` and `zeros` made inside.
        self._loans: defaultdict[int, Loans[Storage]] = defaultdict(Loans)

    def __len__(self) -> int:
        return len(self._launches)

    @property
    def _launches(self) -> list[Launch]:
        return [step for step in self._steps if isinstance(step, Launch)]

    def replay(self) -> None:
        """Run the launches again: the same numbers, on whatever the tensors hold now."""
        if self in recording.graphs:
            raise ValueError("a graph cannot be replayed inside its own capture()")
        self._executor.enqueue(self._commands)
        for graph in recording.graphs:
            graph._steps += self._steps
            graph._commands += self._commands
            graph._temporaries |= self._temporaries

    def export(
        self,
        folder: str | os.PathLike[str],
        *,
        inputs: Mapping[str, Tensor] | None = None,
        outputs: Mapping[str, Tensor],
        features: Iterable[str] = (),
    ) -> None:
        """Write the graph for a browser: WGSL, constants, a manifest and a module that runs them.

        A page gives `inputs` and gets `outputs`, by name. Other tensors that the graph reads are
        stored as they are now. The shaders keep to WebGPU's default limits, and use no optional
        feature but those in `features`, which may name "subgroups".
        """
        from pykern._export import export

        export(self, folder, {} if inputs is None else inputs, outputs, features)

    def _shaders(self) -> dict[str, str]:
        """The WGSL of the launches, by kernel name. A name that recurs is numbered."""
        texts: dict[str, str] = {}
        for launch in self._launches:
            if launch.shader and launch.shader.wgsl not in texts.values():
                name, number = launch.kernel.__name__, 1
                while name in texts:
                    number += 1
                    name = f"{launch.kernel.__name__}_{number}"
                texts[name] = launch.shader.wgsl
        return texts

    def _allocate(self, nbytes: int) -> Storage:
        """Memory for a tensor made during the capture. Temporaries share it, as they do outside."""
        loans = self._loans[nbytes]
        owner = loans.take_back() if loans.ended else self._executor.allocate(nbytes)
        for graph in recording.graphs:
            graph._temporaries.add(owner.buffer)
        return loans.lend(owner, Storage(self._executor, owner.buffer, nbytes, owner))

    def _record_launch(
        self,
        kernel: Kernel,
        values: tuple[Any, ...],
        grid: tuple[int, int, int],
        num_warps: int | None,
        shader: Shader | None,
        command: Any,
    ) -> None:
        arguments = map_arguments(kernel, values, lambda _name, value, _spec: _kept(value))
        self._steps.append(Launch(kernel, arguments, grid, num_warps, shader))
        self._commands.append(command)

    def _record_clear(self, tensor: Tensor, command: Any) -> None:
        self._steps.append(Zero(_kept(tensor)))
        self._commands.append(command)


def _kept(value: Any) -> Any:
    """`value`, holding a tensor's memory without keeping the capture from reusing it."""
    if isinstance(value, Tensor) and (owner := value._storage.owner):
        return Tensor(owner, value._element, value.shape, value._strides, value._offset)
    return value


class _Recording(threading.local):
    graphs: tuple[Graph, ...] = ()


recording = _Recording()


@contextlib.contextmanager
def _recording_into(graphs: tuple[Graph, ...]) -> Iterator[None]:
    outer, recording.graphs = recording.graphs, graphs
    try:
        yield
    finally:
        recording.graphs = outer


@contextlib.contextmanager
def capture() -> Iterator[Graph]:
    """Record the launches that this thread makes inside the block. They also run."""
    graph = Graph()
    with _recording_into((*recording.graphs, graph)):
        yield graph
    graph._loans.clear()


def capturing() -> bool:
    """Whether this thread is inside `capture()`, where work on the host would not be replayed."""
    return bool(recording.graphs)


def suspended() -> contextlib.AbstractContextManager[None]:
    """Keep the launches of a block out of any capture."""
    return _recording_into(())
