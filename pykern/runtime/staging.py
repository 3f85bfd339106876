"""Reused buffers that the host can map.

wgpu's own `write_buffer` loses the device when memory runs out, and `read_buffer` is slow.
"""

from typing import Any

import numpy as np

from pykern.errors import DeviceError
from pykern.runtime.executor import Bytes
from pykern.runtime.native import Gpu, Usage, ffi, lib

CHUNK_BYTES = 8 << 20


@ffi.callback("void(WGPUMapAsyncStatus, WGPUStringView, void *, void *)")  # type: ignore[untyped-decorator]
def _on_mapped(status: int, _message: Any, outcome: Any, _unused: Any) -> None:
    ffi.cast("uint32_t *", outcome)[0] = status


class Chunk:
    """A staging buffer, for one direction. It may be in a submission only while it is unmapped."""

    def __init__(self, gpu: Gpu, for_upload: bool) -> None:
        usage = Usage.MAP_WRITE | Usage.COPY_SRC if for_upload else Usage.MAP_READ | Usage.COPY_DST
        self.buffer = gpu.buffer(CHUNK_BYTES, usage)
        self._gpu = gpu
        self._mode = lib.WGPUMapMode_Write if for_upload else lib.WGPUMapMode_Read
        self._outcome = ffi.new("uint32_t *")
        self._callback = ffi.new(
            "WGPUBufferMapCallbackInfo *",
            (ffi.NULL, lib.WGPUCallbackMode_AllowSpontaneous, _on_mapped, self._outcome),
        )
        self._requested = False
        self.last_submission: int | None = None

    def map(self, size: int = CHUNK_BYTES) -> Bytes:
        """The first `size` bytes, once the device is done with them."""
        self.unmap()
        self._outcome[0] = 0
        self._requested = True
        lib.wgpuBufferMapAsync(self.buffer.handle, self._mode, 0, size, self._callback[0])
        self._gpu.wait(self.last_submission)
        if not self._outcome[0]:
            self._gpu.wait()
        if self._outcome[0] != lib.WGPUMapAsyncStatus_Success:
            raise DeviceError("the device's memory cannot be reached; the device may be lost")
        address = lib.wgpuBufferGetMappedRange(self.buffer.handle, 0, size)
        return np.frombuffer(ffi.buffer(address, size), np.uint8)

    def unmap(self) -> None:
        if self._requested:
            try:
                lib.wgpuBufferUnmap(self.buffer.handle)
            finally:
                self._requested = False
