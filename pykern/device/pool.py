"""Device buffers, kept for reuse when their tensors are gone."""

import bisect
import functools
import gc
import threading
from collections.abc import Callable

from pykern._integers import round_up
from pykern.device.commands import Buffer
from pykern.device.interface import Loans
from pykern.device.native import Gpu, Usage
from pykern.errors import DeviceError

_USAGE = Usage.STORAGE | Usage.COPY_SRC | Usage.COPY_DST
_SMALLEST = 256
# Idle buffers may hold as much as tensors ever did at once, within these bounds.
_IDLE_FLOOR, _IDLE_CEILING = 64 << 20, 2 << 30


class Pool:
    """Commands run in order, so a buffer can be reused while earlier ones are still queued."""

    def __init__(
        self, gpu: Gpu, binding_bytes: int, buffer_bytes: int, on_release: Callable[[], None]
    ) -> None:
        self._gpu = gpu
        self._binding_bytes = binding_bytes
        self._buffer_bytes = buffer_bytes
        self._on_release = on_release
        self._size_for = functools.lru_cache(1024)(self._rounded)
        self._lock = threading.Lock()
        self._by_size: dict[int, list[Buffer]] = {}
        self._idle: dict[Buffer, None] = {}  # The longest idle comes first.
        self._idle_bytes = self._peak_bytes = self.allocated_bytes = 0
        self.loans: Loans[Buffer] = Loans()

    def take(self, nbytes: int) -> Buffer:
        size = self._size_for(nbytes)
        with self._lock:
            self._collect()
            if spare := self._by_size.get(size):
                buffer = spare.pop()
                del self._idle[buffer]
                self._idle_bytes -= size
                return buffer
            return self._create(size)

    def trim(self) -> None:
        """Release the idle buffers that are over the allowance."""
        with self._lock:
            self._collect()
            self._release(self._allowance())

    def _rounded(self, nbytes: int) -> int:
        """Eight sizes to each doubling, but never past a limit that `nbytes` itself respects."""
        if nbytes <= _SMALLEST:
            return _SMALLEST
        step = 1 << ((nbytes - 1).bit_length() - 4)
        limit = self._binding_bytes if nbytes <= self._binding_bytes else self._buffer_bytes
        return min(round_up(nbytes, step), limit)

    def _allowance(self) -> int:
        return min(max(self._peak_bytes, _IDLE_FLOOR), _IDLE_CEILING)

    def _create(self, size: int) -> Buffer:
        self._release(self._allowance())
        try:
            buffer = self._gpu.buffer(size, _USAGE)
        except DeviceError:
            gc.collect()  # Tensors in reference cycles may hold the memory.
            self._collect()
            self._release(-1)
            buffer = self._gpu.buffer(size, _USAGE)
        self.allocated_bytes += size
        self._peak_bytes = max(self._peak_bytes, self.allocated_bytes - self._idle_bytes)
        return buffer

    def _collect(self) -> None:
        while self.loans.ended:
            buffer = self.loans.take_back()
            self._idle[buffer] = None
            self._idle_bytes += buffer.size
            # In a fixed order, so that a repeated call gets the same buffers, and bind groups.
            bisect.insort(self._by_size.setdefault(buffer.size, []), buffer, key=id)

    def _release(self, allowance: int) -> None:
        if self._idle_bytes <= allowance:
            return
        # Going well below the allowance makes this rare, since it waits for the device.
        while self._idle and self._idle_bytes > allowance // 2:
            self._forget(next(iter(self._idle)))
        self._on_release()

    def _forget(self, buffer: Buffer) -> None:
        # A Ctrl-C can leave a buffer idle but not spare, and must never leave the reverse.
        if buffer in (spare := self._by_size.get(buffer.size, [])):
            spare.remove(buffer)
        del self._idle[buffer]
        self._idle_bytes -= buffer.size
        self.allocated_bytes -= buffer.size
