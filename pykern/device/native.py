"""A wgpu device, driven through wgpu-native's C interface. No other module calls C.

wgpu's Python objects cost tens of microseconds a call, more than a whole launch may. `lib` calls
C directly, and `checked` raises what wgpu reports. Handles are released when Python drops them.
"""

import atexit
import functools
import itertools
import os
from collections.abc import Callable, Iterable, Sequence
from time import perf_counter
from typing import Any

import numpy as np
import wgpu
from wgpu.backends.wgpu_native import ffi, lib
from wgpu.backends.wgpu_native._api import libf as checked

from pykern.device import capabilities
from pykern.device.adapters import AdapterInfo
from pykern.device.commands import (
    Buffer,
    Clear,
    Command,
    Copy,
    Dispatch,
    ExtraGroup,
    Handle,
    Resolve,
    TimedPass,
)
from pykern.device.interface import Bytes
from pykern.errors import DeviceError

Usage = wgpu.BufferUsage
GpuError = wgpu.GPUError

# wgpu packs buffers end to end, so one odd size would push all later ones off their cache lines.
_ALLOCATION_UNIT = 512
# Waking from a wait takes as long as a small model does, so the host first polls for a while.
_POLL_SECONDS = 0.02


class Gpu:
    """Makes wgpu's objects."""

    def __init__(self, adapter: AdapterInfo, portable: bool) -> None:
        self.adapter = adapter
        self.poll_seconds = 0 if adapter.is_cpu else _POLL_SECONDS  # A CPU needs its cores.
        self._process = os.getpid()
        self.features = capabilities.features_for(adapter, portable)
        self.target = capabilities.target_for(adapter, portable)
        wanted = capabilities.limits_for(adapter, portable)
        try:
            self.wrapped = adapter.handle.request_device_sync(
                required_features=sorted(self.features), required_limits=wanted
            )
        except (RuntimeError, GpuError) as error:
            raise DeviceError(f"{adapter} cannot be opened: {error}") from None
        self._device: Handle = self.wrapped._internal
        self._queue: Handle = self.wrapped.queue._internal
        self.limits: dict[str, int] = self.wrapped.limits
        # Takes a list of one command buffer, and gives the submission's number. It has no Python
        # frame, in which a Ctrl-C could land before the work is submitted.
        self.submit = functools.partial(lib.wgpuQueueSubmitForIndex, self._queue, 1)
        atexit.register(self._wait_at_exit)

    def buffer(self, size: int, usage: int) -> Buffer:
        padded = size + -size % _ALLOCATION_UNIT
        length = padded if padded <= self.limits["max-buffer-size"] else size
        descriptor = ffi.new("WGPUBufferDescriptor *", {"usage": usage, "size": length})
        try:
            handle = checked.wgpuDeviceCreateBuffer(self._device, descriptor)
        except GpuError as error:
            raise DeviceError(f"out of device memory: {size:,} more bytes were needed") from error
        return Buffer(ffi.gc(handle, lib.wgpuBufferRelease), size)

    def group_layout(self, kinds: Sequence[str]) -> Handle:
        """A layout of buffers: Storage, ReadOnlyStorage, or Uniform with a dynamic offset."""
        entries = ffi.new("WGPUBindGroupLayoutEntry[]", len(kinds))
        for number, kind in enumerate(kinds):
            entry = entries[number]
            entry.binding = number
            entry.visibility = wgpu.ShaderStage.COMPUTE
            entry.buffer.type = getattr(lib, f"WGPUBufferBindingType_{kind}")
            entry.buffer.hasDynamicOffset = kind == "Uniform"
        descriptor = ffi.new(
            "WGPUBindGroupLayoutDescriptor *", {"entryCount": len(kinds), "entries": entries}
        )
        handle = checked.wgpuDeviceCreateBindGroupLayout(self._device, descriptor)
        return ffi.gc(handle, lib.wgpuBindGroupLayoutRelease)

    def group(self, layout: Handle, buffers: Sequence[Buffer]) -> Handle:
        entries = ffi.new(
            "WGPUBindGroupEntry[]",
            [
                {"binding": n, "buffer": each.handle, "offset": each.start, "size": each.size}
                for n, each in enumerate(buffers)
            ],
        )
        descriptor = ffi.new(
            "WGPUBindGroupDescriptor *",
            {"layout": layout, "entryCount": len(buffers), "entries": entries},
        )
        try:
            handle = checked.wgpuDeviceCreateBindGroup(self._device, descriptor)
        except GpuError as error:
            raise DeviceError(f"the kernel's tensors cannot be bound: {error}") from None
        return ffi.gc(handle, lib.wgpuBindGroupRelease)

    def pipeline(
        self, wgsl: str, layouts: Sequence[Handle], switched_on: Sequence[str] = ()
    ) -> Handle:
        """`switched_on` names the shader's overrides that are to be true."""
        module = self._module(wgsl)
        groups = ffi.new("WGPUBindGroupLayout[]", list(layouts))
        layout_descriptor = ffi.new("WGPUPipelineLayoutDescriptor *")
        layout_descriptor.bindGroupLayoutCount = len(layouts)
        layout_descriptor.bindGroupLayouts = groups
        layout = ffi.gc(
            checked.wgpuDeviceCreatePipelineLayout(self._device, layout_descriptor),
            lib.wgpuPipelineLayoutRelease,
        )
        name = _string_view("main")
        keys = [_string_view(key) for key in switched_on]
        constants = ffi.new("WGPUConstantEntry[]", [{"key": key, "value": 1} for key in keys])
        stage = {"module": module, "entryPoint": name}
        stage |= {"constantCount": len(keys), "constants": constants}
        descriptor = ffi.new(
            "WGPUComputePipelineDescriptor *", {"layout": layout, "compute": stage}
        )
        handle = checked.wgpuDeviceCreateComputePipeline(self._device, descriptor)
        return ffi.gc(handle, lib.wgpuComputePipelineRelease)

    def _module(self, wgsl: str) -> Handle:
        # wgpu would add a 64-bit counter to every loop, which stops drivers from unrolling it, and
        # clamp every array index. NVIDIA's hardware keeps storage accesses in bounds by itself.
        checks = 0 if self.adapter.is_nvidia_vulkan else lib.WGPUShaderRuntimeChecks_BoundsChecks
        code = _string_view(wgsl)
        source = ffi.new("WGPUShaderSourceWGSL *", {"code": code})
        source.chain.sType = lib.WGPUSType_ShaderSourceWGSL
        descriptor = ffi.new(
            "WGPUShaderModuleDescriptor *", {"nextInChain": ffi.addressof(source, "chain")}
        )
        handle = checked.wgpuDeviceCreateShaderModuleTrusted(self._device, descriptor, checks)
        return ffi.gc(handle, lib.wgpuShaderModuleRelease)

    def query_set(self, stamps: int) -> Handle:
        descriptor = ffi.new(
            "WGPUQuerySetDescriptor *", {"type": lib.WGPUQueryType_Timestamp, "count": stamps}
        )
        handle = checked.wgpuDeviceCreateQuerySet(self._device, descriptor)
        return ffi.gc(handle, lib.wgpuQuerySetRelease)

    def seconds_per_tick(self) -> float:
        return float(lib.wgpuQueueGetTimestampPeriod(self._queue)) * 1e-9

    def encode(self, commands: Sequence[Command]) -> Handle:
        """A command buffer. Submitting one that failed here would abort the process."""
        encoder = ffi.gc(
            lib.wgpuDeviceCreateCommandEncoder(self._device, ffi.NULL),
            lib.wgpuCommandEncoderRelease,
        )
        for kind, run in itertools.groupby(commands, type):
            _ENCODERS[kind](encoder, run)
        try:
            handle = checked.wgpuCommandEncoderFinish(encoder, ffi.NULL)
        except GpuError as error:
            raise DeviceError(f"the device refused a batch of launches: {error}") from None
        return ffi.gc(handle, lib.wgpuCommandBufferRelease)

    def _wait_at_exit(self) -> None:
        """A driver that is still compiling or running may crash while the process is torn down."""
        if os.getpid() == self._process:
            self.wait()

    def check_process(self) -> None:
        """A forked child lacks the driver's threads, and would wait for them for ever."""
        if os.getpid() != self._process:
            raise DeviceError(
                "the device cannot be used after fork(); start processes with the 'spawn' method"
            )

    def poll_until(self, is_done: Callable[[], Any]) -> None:
        deadline = perf_counter() + self.poll_seconds
        while not is_done() and perf_counter() < deadline:
            lib.wgpuDevicePoll(self._device, False, ffi.NULL)

    def wait(self, submission: int | None = None) -> None:
        """Block until that submission, or every one, has finished."""
        index = ffi.NULL if submission is None else ffi.new("WGPUSubmissionIndex *", submission)
        lib.wgpuDevicePoll(self._device, True, index)


class StagingBuffer:
    """A buffer that the host can map, for one direction. A submission may use it only unmapped.

    wgpu's own `write_buffer` loses the device when memory runs out, and `read_buffer` is slow.
    """

    def __init__(self, gpu: Gpu, size: int, for_upload: bool) -> None:
        usage = Usage.MAP_WRITE | Usage.COPY_SRC if for_upload else Usage.MAP_READ | Usage.COPY_DST
        self.buffer = gpu.buffer(size, usage)
        self._gpu = gpu
        self._mode = lib.WGPUMapMode_Write if for_upload else lib.WGPUMapMode_Read
        self._outcome: int | BaseException | None = None
        # cffi would print and swallow a Ctrl-C that lands in the callback.
        self._on_mapped = ffi.callback(
            "WGPUBufferMapCallback",
            lambda status, *_: setattr(self, "_outcome", status),
            onerror=lambda _, error, __: setattr(self, "_outcome", error),
        )
        self._request = ffi.new(
            "WGPUBufferMapCallbackInfo *",
            {"mode": lib.WGPUCallbackMode_AllowSpontaneous, "callback": self._on_mapped},
        )
        self._requested = False
        self.last_submission: int | None = None  # The last to use the buffer; None for any.

    def map(self, size: int) -> Bytes:
        """The first `size` bytes, once the device is done with them."""
        self.unmap()
        self._outcome = None
        self._requested = True
        lib.wgpuBufferMapAsync(self.buffer.handle, self._mode, 0, size, self._request[0])
        self._gpu.poll_until(lambda: self._outcome is not None)
        self._gpu.wait(self.last_submission)
        if self._outcome is None:
            self._gpu.wait()
        if isinstance(self._outcome, BaseException):
            raise self._outcome
        if self._outcome != lib.WGPUMapAsyncStatus_Success:
            raise DeviceError("the device's memory cannot be reached; the device may be lost")
        address = lib.wgpuBufferGetMappedRange(self.buffer.handle, 0, size)
        return np.frombuffer(ffi.buffer(address, size), np.uint8)

    def unmap(self) -> None:
        if self._requested:
            # wgpu would grant the next request when this one, cut short by Ctrl-C, falls due.
            if self._outcome is None:
                self._gpu.wait()
            try:
                lib.wgpuBufferUnmap(self.buffer.handle)
            finally:
                self._requested = False


def extra_group(index: int, group: Handle, offset: int | None = None) -> ExtraGroup:
    """A further bind group, in the form that the encoder passes on."""
    if offset is None:
        return index, group, 0, ffi.NULL
    return index, group, 1, ffi.new("uint32_t *", offset)


def _string_view(text: str) -> dict[str, Any]:
    """The fields of a WGPUStringView. They must outlive the struct that they fill."""
    data = ffi.new("char[]", text.encode())
    return {"data": data, "length": len(data) - 1}


def _encode_pass(
    encoder: Handle, dispatches: Iterable[Dispatch], descriptor: Any = ffi.NULL
) -> None:
    compute = lib.wgpuCommandEncoderBeginComputePass(encoder, descriptor)
    set_group = lib.wgpuComputePassEncoderSetBindGroup
    dispatch = lib.wgpuComputePassEncoderDispatchWorkgroups
    null = ffi.NULL
    last_pipeline = last_group = last_extras = None
    try:
        for pipeline, group, extra_groups, x, y, z in dispatches:
            if pipeline is not last_pipeline:
                lib.wgpuComputePassEncoderSetPipeline(compute, pipeline.handle)
                last_pipeline, last_group, last_extras = pipeline, None, None
            if group is not last_group:
                set_group(compute, 0, group.handle, 0, null)
                last_group = group
            if extra_groups is not last_extras:
                for extra in extra_groups:
                    set_group(compute, *extra)
                last_extras = extra_groups
            dispatch(compute, x, y, z)
    finally:
        lib.wgpuComputePassEncoderEnd(compute)
        lib.wgpuComputePassEncoderRelease(compute)


def _encode_timed_passes(encoder: Handle, passes: Iterable[TimedPass]) -> None:
    never = lib.WGPU_QUERY_SET_INDEX_UNDEFINED
    for dispatches, queries, begin, end in passes:
        writes = ffi.new("WGPUPassTimestampWrites *", {"querySet": queries})
        writes.beginningOfPassWriteIndex = never if begin is None else begin
        writes.endOfPassWriteIndex = never if end is None else end
        descriptor = ffi.new("WGPUComputePassDescriptor *", {"timestampWrites": writes})
        _encode_pass(encoder, dispatches, descriptor)


def _encode_copies(encoder: Handle, copies: Iterable[Copy]) -> None:
    for source, source_offset, target, target_offset, size in copies:
        lib.wgpuCommandEncoderCopyBufferToBuffer(
            encoder, source.handle, source_offset, target.handle, target_offset, size
        )


def _encode_clears(encoder: Handle, clears: Iterable[Clear]) -> None:
    for buffer, size in clears:
        lib.wgpuCommandEncoderClearBuffer(encoder, buffer.handle, 0, size)


def _encode_resolves(encoder: Handle, resolves: Iterable[Resolve]) -> None:
    for queries, stamps, target in resolves:
        lib.wgpuCommandEncoderResolveQuerySet(encoder, queries, 0, stamps, target.handle, 0)


_ENCODERS: dict[type, Any] = {
    tuple: _encode_pass,
    TimedPass: _encode_timed_passes,
    Copy: _encode_copies,
    Clear: _encode_clears,
    Resolve: _encode_resolves,
}
