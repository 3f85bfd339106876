"""What a caller feels: the host's costs, beside plain wgpu's in the same run."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np

import pykern
from pykern.bench._cases import Case, short_name
from pykern.bench._catalog import Catalog
from pykern.bench._console import progress, say
from pykern.bench._errors import UsageError, describe
from pykern.bench._kernels import copy
from pykern.bench._protocol import Op, definition_of
from pykern.bench._results import write_json
from pykern.bench._shaders import capture_case
from pykern.bench._tables import figure, table
from pykern.bench._timing import hold_clock
from pykern.device import baselines
from pykern.device.adapters import chosen_adapter
from pykern.device.executor import current
from pykern.kernels import shader_cache
from pykern.ops._core.definition import BUILT_IN

_TRANSFER_BYTES = 64 << 20
_CALLS = 200
_REPEATS = 5
_IMAGE_SIZES = 100


def _floats(*shape: int) -> pykern.Tensor:
    return pykern.asarray(np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32))


@dataclass(frozen=True)
class Cost:
    name: str
    pykern_us: float
    wgpu_us: float


def run(catalog: Catalog, cases: Sequence[Case], json: Path | None) -> None:
    hold_clock()
    say(f"Adapter: {chosen_adapter()}")
    if chosen_adapter().is_cpu:
        say("This adapter is software: the kernels' own time on the CPU is in these figures.")
    ops = {case.op: catalog.op(case.op) for case in cases}
    ops = {name: op for name, op in ops.items() if _sample(name, op)}
    # First, while no pipeline of these ops exists yet.
    pipelines = {short_name(name): _pipelines(name, op) for name, op in ops.items()}

    costs = [*_call_costs(ops), *_transfer_costs()]
    rows = [
        [c.name, figure(c.pykern_us), figure(c.wgpu_us), f"{c.pykern_us / c.wgpu_us:.3f}"]
        for c in costs
    ]
    say("\n" + table(["host time, us", "pykern", "plain wgpu", "ratio"], rows))
    if pipelines:
        rows = [[op, str(count)] for op, count in pipelines.items()]
        say("\n" + table([f"{_IMAGE_SIZES} image sizes", "pipelines compiled"], rows))

    lowering = _lowering_ms(catalog, cases)
    rows = [
        [kernel, str(len(times)), figure(statistics.median(times)), figure(max(times))]
        for kernel, times in lowering.items()
    ]
    if rows:
        say("\n" + table(["lowering, ms", "launches", "median", "slowest"], rows))
    if json:
        content: dict[str, object] = {
            "adapter": str(chosen_adapter()),
            "costs": [asdict(cost) for cost in costs],
            "pipelines": pipelines,
            "lowering_ms": lowering,
        }
        write_json(json, content)


def _microseconds(call: Callable[[], object], calls: int) -> float:
    """The median for one call. The closing wait is counted, so that no deferred work escapes."""

    def once() -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        pykern.synchronize()
        return (time.perf_counter() - start) / calls * 1e6

    _warm_up, *times = (once() for _ in range(1 + _REPEATS))
    return statistics.median(times)


def _call_costs(ops: dict[str, Op]) -> list[Cost]:
    plain = _microseconds(baselines.encode_and_submit(), _CALLS)
    source, target = _floats(256), _floats(256)

    def launch() -> None:
        copy[(1,)](source, target, BLOCK=256)

    with pykern.capture() as graph:
        for _ in range(_CALLS):
            launch()
    costs = [
        Cost("kernel launch", _microseconds(launch, _CALLS), plain),
        Cost("replayed launch", _microseconds(graph.replay, 1) / _CALLS, plain),
    ]
    for name, op in ops.items():
        call = _image_call(name, op, 32, 32)
        costs.append(Cost(f"{short_name(name)} call", _microseconds(call, _CALLS), plain))
    return costs


def _transfer_costs() -> list[Cost]:
    host = np.random.default_rng(0).random(_TRANSFER_BYTES // 4, np.float32)
    tensor = pykern.asarray(host)
    transfers = {
        "read": (tensor.numpy, baselines.read_buffer(_TRANSFER_BYTES)),
        "upload": (lambda: pykern.asarray(host), baselines.write_buffer(_TRANSFER_BYTES)),
    }
    return [
        Cost(f"{name} {_TRANSFER_BYTES >> 20} MiB", _microseconds(ours, 1), _microseconds(plain, 1))
        for name, (ours, plain) in transfers.items()
    ]


def _sample(name: str, op: Op) -> Any:
    """A loaded op that stands in for a built-in one is called as that is."""
    definition = definition_of(op) or BUILT_IN.get(name)
    return definition and definition.sample


def _image_call(name: str, op: Op, height: int, width: int) -> Callable[[], object]:
    arrays, attrs = _sample(name, op)(height, width)
    inputs = [
        pykern.asarray(x) if isinstance(x, np.ndarray) and not op.host_inputs else x for x in arrays
    ]
    return lambda: op.run(*inputs, **attrs)


def _pipelines(name: str, op: Op) -> int:
    before = current().pipelines_compiled
    with progress(short_name(name), _IMAGE_SIZES) as bar:
        for height, width in np.random.default_rng(0).integers(16, 513, (_IMAGE_SIZES, 2)).tolist():
            _image_call(name, op, height, width)()
            bar.update()
    pykern.synchronize()
    return current().pipelines_compiled - before


def _lowering_ms(catalog: Catalog, cases: Sequence[Case]) -> dict[str, list[float]]:
    """For each kernel, the time to lower every launch of it in the cases."""
    times: dict[str, list[float]] = {}
    with progress("lowering", len(cases)) as bar:
        for case in cases:
            try:
                graph = capture_case(catalog.op(case.op), case)
            except Exception as error:
                raise UsageError(f"{case.place}: {describe(error)}") from None
            for launch in graph.launches:
                start = time.perf_counter()
                with shader_cache.bypassed():
                    cast(pykern.Kernel, launch.kernel).wgsl(
                        **launch.arguments, num_warps=launch.num_warps
                    )
                name = f"{short_name(case.op)} {launch.kernel.__name__}"
                times.setdefault(name, []).append((time.perf_counter() - start) * 1e3)
            bar.update()
    return times
