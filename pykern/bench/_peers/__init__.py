"""Time other implementations of the ops, each in processes of its own."""

import os
import queue
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Self

from pykern.bench._cases import Case
from pykern.bench._catalog import Catalog
from pykern.bench._console import progress
from pykern.bench._peers.process import PeerError, PeerProcess
from pykern.bench._results import Result

# Seconds that each peer may spend on one case.
PATIENCE = {"torch": 120.0, "compile": 300.0, "ort": 12.0}

_MAX_COMPILERS = 14
_BYTES_PER_COMPILER = 2 << 30


class Peers:
    """The processes stay alive for the whole run, and only one of them is ever being timed."""

    def __init__(self, names: Sequence[str], catalog: Catalog, cases: Sequence[Case]) -> None:
        self._cases = cases
        self._processes = {
            name: [
                PeerProcess(name, catalog.modules, PATIENCE[name])
                for _ in range(_compilers(len(cases)) if name == "compile" else 1)
            ]
            for name in names
        }
        self._unavailable: dict[str, PeerError] = {}
        # By case: the process that holds its compiled code, or why there is none.
        self._compiled: dict[str, PeerProcess | PeerError] = {}
        self._threads = ThreadPoolExecutor(_MAX_COMPILERS + len(PATIENCE))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for processes in self._processes.values():
            for process in processes:
                process.close()
        self._threads.shutdown(cancel_futures=True)

    def prepare(self) -> dict[str, str]:
        """Start every peer and finish all compiling, so that none of it overlaps any timing.

        Gives, for each peer, what it runs on and how it is timed.
        """
        starting = {
            name: [self._threads.submit(process.label) for process in processes]
            for name, processes in self._processes.items()
        }
        labels = {}
        for name, futures in starting.items():
            try:
                labels[name] = futures[0].result()
            except PeerError as error:
                labels[name] = f"unavailable: {error}"
                self._unavailable[name] = error
        if "compile" in self._processes.keys() - self._unavailable:
            self._compile_all()
        return labels

    def time(self, case: Case, result: Result) -> None:
        """Add the peers' figures to a result."""
        for name in self._processes:
            result.peers[name] = None
            if result.ok:
                try:
                    result.peers[name] = self._process(name, case).time(case) * 1e6
                except PeerError as error:
                    result.peer_errors[name] = str(error)

    def _process(self, name: str, case: Case) -> PeerProcess:
        if name in self._unavailable:
            raise self._unavailable[name]
        process = self._compiled[case.place] if name == "compile" else self._processes[name][0]
        if isinstance(process, PeerError):
            raise process
        return process

    def _compile_all(self) -> None:
        idle: queue.SimpleQueue[PeerProcess] = queue.SimpleQueue()
        for process in self._processes["compile"]:
            idle.put(process)

        def compile_case(case: Case) -> None:
            process = idle.get()
            try:
                process.warm(case)
                self._compiled[case.place] = process
            except PeerError as error:
                self._compiled[case.place] = error
            finally:
                idle.put(process)

        # The largest go first, so that no long one is left to the end.
        cases = sorted(self._cases, key=lambda case: -case.true_bytes)
        with progress("torch.compile", len(cases)) as bar:
            for done in as_completed([self._threads.submit(compile_case, c) for c in cases]):
                done.result()
                bar.update()


def _compilers(cases: int) -> int:
    import torch

    count = min(_MAX_COMPILERS, cases, os.cpu_count() or 1)
    if torch.cuda.is_available():
        return max(1, min(count, torch.cuda.mem_get_info()[0] // _BYTES_PER_COMPILER))
    return max(1, count // 2)
