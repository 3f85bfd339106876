"""The queue for lavapipe, which silently cuts long loops short.

A shader with a loop sets a flag when that has happened. This follows the wrong data from buffer to
buffer, so that the error reaches whoever reads it, and nobody else.
"""

import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pykern.device.commands import Buffer, Clear, Command, Copy, Dispatch, Handle, TimedPass
from pykern.device.interface import BINDING_ALIGNMENT, VECTOR_BYTES, Bytes
from pykern.device.native import Gpu, StagingBuffer, Usage
from pykern.device.queue import Batch, Queue
from pykern.errors import DeviceError

_FLAGS = 1024  # Bind groups take them in turn. Two that share one are blamed together.
_MAX_JOURNAL = 16384


@dataclass(eq=False)
class _Cut:
    kernel: str
    is_reported: bool = False

    def report(self) -> DeviceError:
        self.is_reported = True
        return DeviceError(
            f"lavapipe cut the loops of {self.kernel} short, so the results are wrong: it allows "
            "65,535 rounds in all to a program. Use larger tiles, more programs, or a GPU."
        )


class WatchedQueue(Queue):
    """It keeps a journal of what it submits, and goes through that when someone reads."""

    def __init__(self, gpu: Gpu) -> None:
        super().__init__(gpu)
        size = _FLAGS * BINDING_ALIGNMENT
        self._flags = gpu.buffer(size, Usage.STORAGE | Usage.COPY_SRC | Usage.COPY_DST)
        self._flags_copy = StagingBuffer(gpu, size, for_upload=False)
        self._flags_given = 0
        self._journal: list[Any] = []  # What was submitted since the flags were last read.
        self._wrong: weakref.WeakKeyDictionary[Handle, _Cut] = weakref.WeakKeyDictionary()
        self._unreported: dict[str, _Cut] = {}

    def new_flag(self) -> tuple[int, Buffer]:
        """A flag for a bind group: its offset, and the range to bind."""
        offset = self._flags_given % _FLAGS * BINDING_ALIGNMENT
        self._flags_given += 1
        return offset, Buffer(self._flags.handle, VECTOR_BYTES, offset)

    def note_reuse(self, buffer: Buffer) -> None:
        """A new tensor takes `buffer` over. The buffer itself marks that among the commands."""
        if self._flags_given and self.pending[-1:] != [buffer]:
            self.pending.append(buffer)

    def encode(self, commands: Sequence[Any]) -> Batch:
        if Buffer not in map(type, commands):
            return super().encode(commands)
        batch = super().encode([each for each in commands if type(each) is not Buffer])
        return batch._replace(commands=commands)

    def submit(self, batch: Batch, count: int = 0) -> None:
        if self._flags_given:
            self._journal += batch.commands
        super().submit(batch, count)

    def flush(self, first: int | None = None) -> None:
        with self.lock:
            super().flush(first)
            if len(self._journal) > _MAX_JOURNAL:
                self.settle()

    def check(self, buffer: Buffer) -> None:
        """Raise if `buffer` holds wrong data."""
        self.settle()
        if self._wrong and (cut := self._wrong.get(buffer.handle)):
            raise cut.report()

    def check_all(self) -> None:
        """Raise if any loop was cut short, and nobody has been told."""
        self.settle()
        errors = [cut.report() for cut in self._unreported.values() if not cut.is_reported]
        self._unreported.clear()
        if errors:
            raise errors[0]

    def settle(self) -> None:
        """Work out what the journal's commands have left wrong. The lock must be held."""
        journal = self._journal
        dispatches = (each for command in journal for each in _dispatches(command))
        flags = self._read_flags() if any(each[0].watchdog for each in dispatches) else None
        is_cut = flags is not None and flags.any()
        if is_cut or self._wrong:
            for command in journal:
                self._follow(command, flags)
        journal.clear()
        if is_cut:
            self._run_unwatched(Clear(self._flags, self._flags.size))

    def _read_flags(self) -> Bytes:
        size = min(self._flags_given, _FLAGS) * BINDING_ALIGNMENT
        self._flags_copy.unmap()
        self._run_unwatched(Copy(self._flags, 0, self._flags_copy.buffer, 0, size))
        return self._flags_copy.map(size)

    def _run_unwatched(self, command: Command) -> None:
        super().submit(self.encode([command]))

    def _follow(self, command: Any, flags: Bytes | None) -> None:
        if type(command) in (Buffer, Clear):
            self._wrong.pop((command.buffer if type(command) is Clear else command).handle, None)
        for pipeline, group, *_ in _dispatches(command):
            bound = list(zip(pipeline.bindings, group.buffers, strict=True))
            cuts = [self._wrong.get(buffer.handle) for binding, buffer in bound if binding.read]
            if flags is not None and group.flag is not None and flags[group.flag]:
                cuts.append(self._new_cut(pipeline.name))
            cause = min(filter(None, cuts), key=lambda cut: cut.is_reported, default=None)
            for handle in (buffer.handle for binding, buffer in bound if binding.writable):
                earlier = self._wrong.get(handle)
                # A store may miss the wrong elements, so it mends them only for one who knows.
                if earlier and not earlier.is_reported:
                    continue
                if cause:
                    self._wrong[handle] = cause
                elif earlier:
                    del self._wrong[handle]

    def _new_cut(self, kernel: str) -> _Cut:
        if kernel not in self._unreported or self._unreported[kernel].is_reported:
            self._unreported[kernel] = _Cut(kernel)
        return self._unreported[kernel]


def _dispatches(command: Any) -> Sequence[Dispatch]:
    if type(command) is tuple:
        return (command,)
    return command.dispatches if type(command) is TimedPass else ()
