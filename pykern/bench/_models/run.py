"""Verify and time whole models under `torch.compile`."""

import contextlib
import copy
import statistics
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch

import pykern
from pykern.bench._console import progress, say
from pykern.bench._errors import describe
from pykern.bench._models.exported import Export
from pykern.bench._models.startup import Process, two_processes
from pykern.bench._models.workloads import compiled, wall_seconds, workload
from pykern.bench._peers.process import PeerError, PeerProcess
from pykern.bench._results import write_json
from pykern.bench._tables import figure, table
from pykern.bench._timing import hold_clock
from pykern.device import executor

# As a share of the largest result. Sums in another order stay far below it, and a wrong term not.
TOLERANCE = 1e-3
_PEER_SECONDS = 600
_REPLAYS = 9


@dataclass
class Measured:
    model: str
    ok: bool = False
    error: str | None = None
    difference: float | None = None
    first_call_s: float | None = None
    launches: int | None = None
    ms: float | None = None
    device_ms: float | None = None
    weight_bytes: int | None = None
    download_bytes: int | None = None
    exported_ms: float | None = None
    processes: list[Process] = field(default_factory=list)
    peer_ms: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def run(
    names: Sequence[str],
    is_timed: bool,
    exports: bool,
    starts: bool,
    peers: Sequence[str],
    json: Path | None,
) -> bool:
    if is_timed:
        hold_clock()
    adapter, results = executor.current().identity, list[Measured]()
    say(f"Adapter: {adapter}")
    with progress("models", len(names)) as bar, contextlib.ExitStack() as stack:
        processes = {peer: PeerProcess(peer, (), _PEER_SECONDS) for peer in peers}
        for process in processes.values():
            stack.callback(process.close)
        for name in names:
            results.append(result := Measured(name))
            try:
                _measure(result, is_timed, exports)
                result.processes = two_processes(name) if starts else []
            except Exception as error:
                result.ok, result.error = False, describe(error)
            for peer, process in processes.items() if result.ok else ():
                _ask(result, peer, process)
            if json:
                write_json(json, {"adapter": adapter, "models": [*map(asdict, results)]})
            bar.update()
    say(_report(results))
    return all(each.ok for each in results)


def _measure(result: Measured, is_timed: bool, exports: bool) -> None:
    model, x = workload(result.model)
    expected = copy.deepcopy(model).double()(x.double() if x.is_floating_point() else x)
    torch.compiler.reset()
    fast = compiled(model)
    start = time.perf_counter()
    first = fast(x)
    result.first_call_s = time.perf_counter() - start
    export = Export(model, x) if exports else None
    seconds = wall_seconds(lambda: fast(x)) if is_timed else None
    # A warm call takes another way through the runtime.
    found = torch.stack([first, fast(x), *([export.result] if export else [])])
    difference = float((found - expected).abs().max() / expected.abs().max())
    if not difference <= TOLERANCE:
        raise ValueError(f"it differs from torch by {difference:.1e} of its largest value")
    result.ok, result.difference = True, difference
    result.weight_bytes = sum(each.nbytes for each in model.parameters())
    result.download_bytes = export.download_bytes if export else None
    if seconds:
        with pykern.capture() as graph:
            fast(x)
        result.launches, result.ms = len(graph), seconds * 1e3
        result.device_ms = statistics.median(graph.time(_REPLAYS)) * 1e3
        result.exported_ms = export.seconds(_REPLAYS) * 1e3 if export else None


def _ask(result: Measured, peer: str, process: PeerProcess) -> None:
    try:
        times, note = process.time_model(result.model)
    except PeerError as error:
        times, note = {}, str(error)
    result.peer_ms |= {name: seconds * 1e3 for name, seconds in times.items()}
    result.notes += [f"{peer}: {note}"] if note else []


def _export_row(each: Measured) -> list[str]:
    sizes = [size and size / 1e6 for size in (each.download_bytes, each.weight_bytes)]
    ratio = each.exported_ms and each.device_ms and each.exported_ms / each.device_ms
    return [each.model, *map(figure, (*sizes, each.exported_ms, ratio))]


def _startup_row(each: Measured) -> list[str]:
    first, second = each.processes
    times = first.first_call_s, second.first_call_s, first.first_call_s / second.first_call_s
    sizes = second.first_bytes / 1e6, second.last_bytes / 1e6
    share = second.last_bytes / second.needed_bytes
    return [each.model, *map(figure, (*times, *sizes)), str(second.calls), figure(share)]


def _report(results: Sequence[Measured]) -> str:
    peers = list(dict.fromkeys(name for each in results for name in each.peer_ms))
    headers = ["model", "difference", "first call, s", "launches", "ms", "device, ms"]
    rows = [
        [
            each.model,
            f"{each.difference:.0e}" if each.ok else "FAILED",
            figure(each.first_call_s),
            str(each.launches or "-"),
            *map(figure, (each.ms, each.device_ms, *map(each.peer_ms.get, peers))),
        ]
        for each in results
    ]
    lines = ["", table([*headers, *(f"{name}, ms" for name in peers)], rows), ""]
    if exported := [_export_row(each) for each in results if each.download_bytes]:
        headers = ["exported", "download, MB", "weights, MB", "device, ms", "over native"]
        lines += [table(headers, exported), ""]
    if started := [_startup_row(each) for each in results if each.processes]:
        headers = ["started", "first process, s", "second, s", "sooner", "device, MB", "at the end"]
        lines += [table([*headers, "calls", "over need"], started), ""]
    for name in peers:
        ratios = [
            each.peer_ms[name] / ours
            for each in results
            if name in each.peer_ms and (ours := each.device_ms if "graph" in name else each.ms)
        ]
        lines.append(
            f"{statistics.geometric_mean(ratios):.2f}x as fast as {name}"
            f"{', in device time' * ('graph' in name)} (geometric mean of {len(ratios)}; "
            f"the least is {min(ratios):.2f}x)"
        )
    lines += [f"{r.model}: {note}" for r in results for note in filter(None, [r.error, *r.notes])]
    return "\n".join(lines).rstrip()
