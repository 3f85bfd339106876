"""The executor that runs kernels through wgpu."""

from collections import deque
from collections.abc import Hashable, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from pykern.device.adapters import chosen_adapter
from pykern.device.commands import Buffer, Clear, Group, Pipeline
from pykern.device.halves import exact_conversions
from pykern.device.interface import Bytes, Executor, Storage
from pykern.device.native import Gpu, GpuError
from pykern.device.pool import Pool
from pykern.device.queue import Queue, whole_words
from pykern.device.timing import Timer
from pykern.device.uniforms import Uniforms
from pykern.device.watchdog import WatchedQueue
from pykern.errors import DeviceError
from pykern.lower.interface import Shader
from pykern.lower.wgsl.halves import switches_in

T = TypeVar("T")

_MAX_BIND_GROUPS = 4096
_RECENT_PIPELINES = 256


class Device(Executor):
    def __init__(self, portable: bool, binding_bytes: int) -> None:
        self.gpu = gpu = Gpu(chosen_adapter(), portable)
        buffer_bytes = gpu.limits["max-buffer-size"]
        binding_bytes = min(binding_bytes, gpu.limits["max-storage-buffer-binding-size"])
        super().__init__(gpu.target, min(binding_bytes, buffer_bytes), buffer_bytes)
        self.identity = f"{gpu.adapter}{', portable' if portable else ''}"
        self.is_cpu = gpu.adapter.is_cpu
        self._watchdog = WatchedQueue(gpu) if gpu.target.limits_loops else None
        self.queue = self._watchdog or Queue(gpu)
        self._timer = Timer(gpu, self.queue)
        self.groups: dict[Hashable, Any] = {}  # Bind groups, and lists of commands that use them.
        self._pool = Pool(gpu, self.binding_bytes, self.limits.max_buffer_bytes, self._let_go)
        self._pipelines: WeakValueDictionary[str, Pipeline] = WeakValueDictionary()
        # A kernel that is defined inside a function is dropped, and made again, at every call.
        self._recent_pipelines: deque[Pipeline] = deque(maxlen=_RECENT_PIPELINES)
        self._uniforms = Uniforms(gpu, self.queue)
        self.uniform_group = self._uniforms.group

    @property
    def allocated_bytes(self) -> int:
        """The device memory that is held for tensors, idle buffers included."""
        return self._pool.allocated_bytes

    @property
    def has_timestamps(self) -> bool:
        return self._timer.has_timestamps

    @cached_property
    def exact_halves(self) -> list[str]:
        return exact_conversions(self.gpu, self.queue)

    def allocate(self, nbytes: int) -> Storage:
        self.check_size(nbytes)
        buffer = self._pool.take(nbytes)
        if self._watchdog:
            self._watchdog.note_reuse(buffer)
        return self._pool.loans.lend(buffer, Storage(self, buffer, nbytes))

    def upload(self, data: Bytes) -> Storage:
        self.transfers += 1
        storage = self.allocate(data.size)
        self.queue.write(storage.buffer, 0, data)
        return storage

    def download(self, storage: Storage, start: int, stop: int) -> Bytes:
        self.transfers += 1
        with self.queue.lock:
            data = self.queue.read(storage.buffer, start, stop)
            if self._watchdog:
                self._watchdog.check(storage.buffer)
        return data

    def clear_command(self, storage: Storage) -> Clear:
        return Clear(storage.buffer, whole_words(storage.nbytes or 1))  # wgpu aborts on size 0.

    def enqueue(self, commands: list[Any]) -> None:
        self.queue.add(commands)

    def round_trip(self) -> AbstractContextManager[None]:
        return self.queue.round_trip()

    def synchronize(self) -> None:
        self._pool.trim()
        with self.queue.lock:
            self.queue.finish()
            if self._watchdog:
                self._watchdog.check_all()

    def time(self, commands: list[Any], repeats: int, untimed: list[Any]) -> list[float]:
        self.synchronize()
        times = self._timer.time(commands, repeats, untimed)
        self.synchronize()
        return times

    def window(self, storage: Storage, start: int, stop: int) -> Storage:
        """A part of `storage` that can be bound by itself."""
        buffer = Buffer(storage.buffer.handle, stop - start, start)
        return Storage(self, buffer, stop - start, owner=storage)

    def pipeline(self, name: str, shader: Shader) -> Pipeline:
        pipeline = self._pipelines.get(shader.wgsl)
        if pipeline is None:
            kinds = ["Storage" if each.writable else "ReadOnlyStorage" for each in shader.bindings]
            try:
                layouts = [self.gpu.group_layout(kinds + ["Storage"] * shader.watchdog)]
                if shader.fields:
                    layouts.append(self._uniforms.layout)
                switches = [each for each in switches_in(shader.wgsl) if each in self.exact_halves]
                handle = self.gpu.pipeline(shader.wgsl, layouts, switches)
            except GpuError as error:
                raise DeviceError(f"the device cannot compile {name}: {error}") from None
            details = shader.wgsl, shader.bindings, shader.watchdog, switches
            pipeline = Pipeline(name, handle, tuple(layouts), *details)
            self._pipelines[shader.wgsl] = pipeline
            self.pipelines_compiled += 1
        self._recent_pipelines.append(pipeline)
        return pipeline

    def new_group(self, key: Hashable, pipeline: Pipeline, buffers: Sequence[Buffer]) -> Group:
        """Bind `buffers`, and keep the group in `groups` under `key`."""
        flag, bound = None, list(buffers)
        if self._watchdog and pipeline.watchdog:
            flag, flag_range = self._watchdog.new_flag()
            bound.append(flag_range)
        return self.keep(key, Group(self.gpu.group(pipeline.layouts[0], bound), buffers, flag))

    def keep(self, key: Hashable, value: T) -> T:
        """In `groups`, until there are too many or a buffer is released."""
        if len(self.groups) >= _MAX_BIND_GROUPS:
            self.groups.clear()
        self.groups[key] = value
        return value

    def _let_go(self) -> None:
        """A released buffer's memory is free only once no bind group or command refers to it."""
        self.groups.clear()
        with self.queue.lock:
            self.queue.forget_trips()
            self.queue.finish()
            if self._watchdog:
                self._watchdog.settle()
