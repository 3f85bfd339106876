"""What runs kernels and holds tensors: a device, or the interpreter."""

from __future__ import annotations

import weakref
from abc import ABC, abstractmethod
from collections import deque
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from time import perf_counter
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from pykern.errors import DeviceError
from pykern.lower.interface import Target

T = TypeVar("T")
Bytes = NDArray[np.uint8]

BINDING_ALIGNMENT = 256  # Where a binding may start, on every adapter.
VECTOR_BYTES = 16  # The widest access; a binding's size is a multiple of it.
BINDING_SLACK = BINDING_ALIGNMENT + VECTOR_BYTES
LARGEST_BINDING = 2**31 - VECTOR_BYTES  # Kernels index with int32, single bytes included.


@dataclass(frozen=True, eq=False)
class Limits:
    """The limits and features of the device."""

    max_binding_bytes: int  # Any view that spans no more than this can be a kernel's argument.
    max_buffer_bytes: int  # The largest tensor.
    max_threads: int
    max_workgroup_bytes: int
    max_bindings: int
    subgroup_size: int  # The smallest that the adapter may use; 0 without subgroups.
    int64: bool
    float64: bool
    float32_atomics: bool
    int64_atomics: bool


class Storage:
    """The use of a buffer, shared by the views of one tensor."""

    __slots__ = ("__weakref__", "buffer", "executor", "nbytes", "owner")

    def __init__(
        self, executor: Executor, buffer: Any, nbytes: int, owner: Storage | None = None
    ) -> None:
        self.executor = executor
        self.buffer = buffer
        self.nbytes = nbytes
        self.owner = owner  # The storage that this one borrows its buffer from.


class Loans(Generic[T]):
    """Things that come back when the storage that they were lent to is gone.

    No Python code runs at that moment, which may be in any thread and under any lock.
    """

    def __init__(self) -> None:
        self._lent: dict[weakref.ref[Storage], T] = {}
        self.ended: deque[weakref.ref[Storage]] = deque()

    def lend(self, thing: T, borrower: Storage) -> Storage:
        self._lent[weakref.ref(borrower, self.ended.append)] = thing
        return borrower

    def take_back(self) -> T:
        """The thing of a loan that has ended."""
        return self._lent.pop(self.ended.popleft())


class Executor(ABC):
    """Memory, and a queue of commands that take effect in order."""

    identity: str  # Tells apart executors whose timings differ.
    is_cpu = True

    def __init__(self, target: Target, binding_bytes: int, buffer_bytes: int) -> None:
        self.target = target
        self.binding_bytes = min(binding_bytes, LARGEST_BINDING) // VECTOR_BYTES * VECTOR_BYTES
        self.pipelines_compiled = 0
        self.transfers = 0  # Copies between host and device.
        self.limits = Limits(
            max_binding_bytes=self.binding_bytes - BINDING_SLACK,
            max_buffer_bytes=buffer_bytes // VECTOR_BYTES * VECTOR_BYTES,
            max_threads=target.max_threads,
            max_workgroup_bytes=target.max_workgroup_bytes,
            max_bindings=target.max_bindings,
            subgroup_size=target.subgroup_size,
            int64=target.int64,
            float64=target.float64,
            float32_atomics=target.float32_atomics,
            int64_atomics=target.int64_atomics,
        )

    @property
    def has_timestamps(self) -> bool:
        """Whether `time` reads the device's clock, and not the wall's. It may turn false."""
        return False

    def check_size(self, nbytes: int) -> None:
        if nbytes > self.limits.max_buffer_bytes:
            raise DeviceError(
                f"a tensor of {nbytes:,} bytes is larger than the device's largest buffer, "
                f"{self.limits.max_buffer_bytes:,} bytes"
            )

    @abstractmethod
    def allocate(self, nbytes: int) -> Storage:
        """Memory with arbitrary contents."""

    @abstractmethod
    def upload(self, data: Bytes) -> Storage:
        """Memory that holds a copy of `data`."""

    @abstractmethod
    def download(self, storage: Storage, start: int, stop: int) -> Bytes:
        """A copy of a range of bytes, as the commands so far leave it."""

    @abstractmethod
    def clear_command(self, storage: Storage) -> Any:
        """The command that zeroes `storage`."""

    @abstractmethod
    def enqueue(self, commands: list[Any]) -> None:
        """Run `commands` after all earlier ones."""

    @abstractmethod
    def synchronize(self) -> None:
        """Wait for all commands."""

    def round_trip(self) -> AbstractContextManager[None]:
        """For uploads and launches that end in a download at once, and are likely to recur."""
        return nullcontext()

    def time(self, commands: list[Any], repeats: int, untimed: list[Any]) -> list[float]:
        """The seconds that each of `repeats` runs of `commands` takes, after one of `untimed`."""
        times = []
        for _ in range(repeats):
            self.enqueue(untimed)
            self.synchronize()
            start = perf_counter()
            self.enqueue(commands)
            self.synchronize()
            times.append(perf_counter() - start)
        return times
