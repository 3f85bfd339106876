"""The device's queue: commands wait here to be submitted in batches."""

import contextlib
import itertools
import math
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from pykern._integers import round_up
from pykern.device.commands import Buffer, Command, Copy, Handle, TimedPass
from pykern.device.interface import Bytes
from pykern.device.native import Gpu, StagingBuffer
from pykern.errors import DeviceError

CHUNK_BYTES = 8 << 20
# A submission costs the host as much as ten launches. So a lone launch leaves at once, and a
# stream of them leaves once in this many seconds.
BATCH_SECONDS = 0.001
_MAX_BATCH = 128  # The device starts on one batch while the host encodes the next.
_HEAD_START = 24  # Of a long run, the device starts on these while the host encodes the others.
_LONG_RUN = 2 * _HEAD_START
_MAX_IN_FLIGHT = 64  # Beyond this the host waits, so that it cannot fill memory with commands.
_MAX_PASSES = 8192
# Metal loses the device at 4,096 unfinished command buffers, and wgpu makes about 3 for a pass.
_MAX_PASSES_ON_METAL = 512
# What is encoded ahead is unfinished too.
_MAX_TRIPS, _MAX_TRIP_PASSES = 8, 64
_WORD = 4  # Copies start and end on these.


def whole_words(nbytes: int) -> int:
    return round_up(nbytes, _WORD)


def count_passes(commands: Sequence[Command]) -> int:
    """The runs of dispatches, and the runs of transfers between them."""
    runs = itertools.groupby(commands, type)
    return sum(len(list(run)) if kind is TimedPass else 1 for kind, run in runs)


class Batch(NamedTuple):
    """Commands that are encoded, and ready to be submitted."""

    commands: Sequence[Command]
    encoded: Handle
    passes: int


class Queue:
    """Commands take effect in the order of `pending`, to which any thread may append."""

    def __init__(self, gpu: Gpu) -> None:
        self.pending: list[Any] = []
        self.due = 0.0  # Whoever appends after this time should flush.
        self.submissions = 0
        self.max_passes = _MAX_PASSES_ON_METAL if gpu.adapter.is_metal else _MAX_PASSES
        self.lock = threading.RLock()
        self._gpu = gpu
        self._in_flight: deque[tuple[int, int]] = deque()  # Submissions, and their passes.
        self._passes_in_flight = 0
        self._last_submission: int | None = None
        # Made now, so that results can still be read when memory has run out.
        self._upload_order = [StagingBuffer(gpu, CHUNK_BYTES, for_upload=True) for _ in range(3)]
        self._uploads = deque(self._upload_order)
        self._downloads = [StagingBuffer(gpu, CHUNK_BYTES, for_upload=False) for _ in range(2)]
        self._room: Bytes | None = None  # The unused end of the first upload chunk, while mapped.
        self._is_on_trip = False
        # The commands of recent round trips. Those that came twice are encoded for a third time.
        self._trips: dict[tuple[Any, ...], Batch | None] = {}

    def flush(self, first: int | None = None) -> None:
        """Submit all that is pending, beginning with a batch of at most `first` commands."""
        self._gpu.check_process()
        with self.lock:
            remaining = len(self.pending)
            while remaining:
                count, first = min(remaining, first or _MAX_BATCH), None
                try:
                    batch = self.encode(self.pending[:count])
                except DeviceError:
                    del self.pending[:count]
                    raise
                self.submit(batch, count)
                remaining -= count
            if self._room is None and self._uploads[0].last_submission is None:
                self._uploads[0].last_submission = self._last_submission
                self._uploads.rotate(-1)
            self.due = math.inf if self._is_on_trip else perf_counter() + BATCH_SECONDS

    def add(self, commands: Sequence[Command], *, head_start: bool = False) -> None:
        """With `head_start`, a long run leaves at once, behind a short first batch."""
        self.pending += commands
        if head_start and len(commands) > _LONG_RUN and not self._is_on_trip:
            self.flush(_HEAD_START)
        elif perf_counter() > self.due:
            self.flush()

    @contextlib.contextmanager
    def round_trip(self) -> Iterator[None]:
        """Commands wait for the read that is to follow at once, and leave with it."""
        try:
            self._is_on_trip, self.due = True, math.inf
            yield
        finally:
            with self.lock:
                self._is_on_trip, self.due = False, 0.0

    def _end_trip(self) -> None:
        """A trip that has been made before is encoded again while the device works on it."""
        self._gpu.check_process()
        self._is_on_trip, commands = False, tuple(self.pending)
        try:
            ahead, is_repeat = self._trips.pop(commands), True
        except KeyError:
            ahead, is_repeat = None, False
        if ahead:
            self._prepare_to_submit(0)
            self.submit(ahead, len(commands))
        self.flush(_HEAD_START if len(self.pending) > _LONG_RUN else None)
        if len(self._trips) >= _MAX_TRIPS:
            del self._trips[next(iter(self._trips))]
        is_routine = ahead or (is_repeat and count_passes(commands) <= _MAX_TRIP_PASSES)
        self._trips[commands] = self.encode(commands) if is_routine else None

    def forget_trips(self) -> None:
        """They keep their buffers alive."""
        self._trips.clear()

    def encode(self, commands: Sequence[Command]) -> Batch:
        """Wait until there is room for `commands`. Hold the lock until they are submitted."""
        passes = count_passes(commands)
        self._prepare_to_submit(passes)
        return Batch(commands, self._gpu.encode(commands), passes)

    def _prepare_to_submit(self, passes: int) -> None:
        while self._in_flight and (
            len(self._in_flight) >= _MAX_IN_FLIGHT
            or self._passes_in_flight + passes > self.max_passes
        ):
            submission, finished = self._in_flight[0]
            self._gpu.wait(submission)
            self._passes_in_flight -= finished
            self._in_flight.popleft()
        self._room = None
        self.submissions += 1
        for chunk in (self._uploads[0], *self._downloads):  # wgpu aborts on one that is mapped.
            chunk.unmap()

    def submit(self, batch: Batch, count: int = 0) -> None:
        """Submit `batch`, which holds the first `count` pending commands."""
        try:
            self._last_submission = submission = self._gpu.submit([batch.encoded])
        finally:  # Even after Ctrl-C, what has been submitted must not run again.
            del self.pending[:count]
        self._in_flight.append((submission, batch.passes))
        self._passes_in_flight += batch.passes

    def finish(self) -> None:
        """Submit all that is pending, and wait for it."""
        with self.lock:
            self.flush()
            self.wait()

    def wait(self) -> None:
        """Wait for all that has been submitted."""
        self._gpu.wait()
        self._passes_in_flight = 0
        self._in_flight.clear()

    def write(self, target: Buffer, offset: int, data: Bytes) -> None:
        """Queue a copy of `data` to a whole word of `target`. The last word's rest is arbitrary."""
        with self.lock:
            for start in range(0, data.size, CHUNK_BYTES):
                piece = data[start : start + CHUNK_BYTES]
                self.reserve(target, offset + start, whole_words(piece.size))[: piece.size] = piece
            if perf_counter() > self.due:
                self.flush()

    def reserve(self, target: Buffer, offset: int, size: int) -> Bytes:
        """Queue a copy to `target` of bytes that may be filled in until the next submission."""
        if self._room is None or self._room.size < size:
            self._next_upload_chunk()
        assert self._room is not None
        used = CHUNK_BYTES - self._room.size
        reserved, self._room = self._room[:size], self._room[size:]
        self.pending.append(Copy(self._uploads[0].buffer, used, target, offset, size))
        return reserved

    def _next_upload_chunk(self) -> None:
        self.flush()
        chunk = self._uploads[0]
        self._room = chunk.map(CHUNK_BYTES)
        chunk.last_submission = None

    def read(self, source: Buffer, start: int, stop: int) -> Bytes:
        """A range of `source`. The device fills one chunk while the host empties the other."""
        skipped = start % _WORD
        data = np.empty(whole_words(stop - start + skipped), np.uint8)
        pieces = range(0, data.size, CHUNK_BYTES)

        def request(number: int) -> None:
            chunk, offset = self._downloads[number % 2], pieces[number]
            size = min(CHUNK_BYTES, data.size - offset)
            self.pending.append(Copy(source, start - skipped + offset, chunk.buffer, 0, size))
            if self._is_on_trip:
                self._end_trip()
            else:
                self.flush()
            chunk.last_submission = self._last_submission

        with self.lock:
            if pieces:
                request(0)
            for number, offset in enumerate(pieces):
                if number + 1 < len(pieces):
                    request(number + 1)
                piece = data[offset : offset + CHUNK_BYTES]
                piece[:] = self._downloads[number % 2].map(piece.size)
            if pieces:  # All the chunks are free, and a repeated trip should use the same ones.
                self._uploads = deque(self._upload_order)
        return data[skipped : skipped + stop - start]
