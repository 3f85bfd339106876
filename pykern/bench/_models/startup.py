"""A model in two new processes, the first with empty caches: its first call, and its memory."""

import json
import os
import subprocess
import sys
import tempfile
import time
import weakref
from dataclasses import asdict, dataclass
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from pykern.bench._models.workloads import compiled, workload
from pykern.device import executor

# The drivers cache their own part of the compiling.
_CACHES = "PYKERN_CACHE_DIR", "__GL_SHADER_DISK_CACHE_PATH", "MESA_SHADER_CACHE_DIR"
_CALLS, _MOST_SECONDS = 1000, 20


@dataclass
class Process:
    first_call_s: float
    calls: int
    first_bytes: int  # On the device, after one call.
    last_bytes: int
    needed_bytes: int


def two_processes(name: str) -> list[Process]:
    with tempfile.TemporaryDirectory() as folder:
        settings = dict.fromkeys(_CACHES, folder) | {"PYTHONPATH": os.pathsep.join(sys.path)}
        return [_started(name, calls, settings) for calls in (1, _CALLS)]


def _started(name: str, calls: int, settings: dict[str, str]) -> Process:
    command = [sys.executable, "-P", "-m", __name__, name, str(calls)]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"a new process failed: {done.stderr.strip().splitlines()[-1:]}")
    return Process(**json.loads(done.stdout.splitlines()[-1]))


class _LiveBytes(TorchFunctionMode):
    """The most memory that the arguments and results of torch's functions hold at once."""

    def __init__(self) -> None:
        self._sizes = weakref.WeakKeyDictionary[torch.UntypedStorage, int]()
        self.peak = 0

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **kwargs or {})
        for each in (*args, result):
            if isinstance(each, torch.Tensor):
                self._sizes[each.untyped_storage()] = each.untyped_storage().nbytes()
        self.peak = max(self.peak, sum(self._sizes.values()))
        return result


def needed_bytes(model: torch.nn.Module, x: torch.Tensor) -> int:
    """The weights, and the activations that are live together in an eager call."""
    live = _LiveBytes()
    with live:
        for weight in model.state_dict().values():
            weight.detach()
        model(x)
    return live.peak


def _measure(name: str, most_calls: int) -> Process:
    model, x = workload(name)
    start = time.perf_counter()
    fast = compiled(model)
    fast(x)
    seconds, device, calls = time.perf_counter() - start, executor.current(), 1
    first_bytes = device.allocated_bytes  # type: ignore[attr-defined]
    while calls < most_calls and time.perf_counter() < start + seconds + _MOST_SECONDS:
        fast(x)
        calls += 1
    last_bytes = device.allocated_bytes  # type: ignore[attr-defined]
    return Process(seconds, calls, first_bytes, last_bytes, needed_bytes(model, x))


if __name__ == "__main__":
    print(json.dumps(asdict(_measure(sys.argv[1], int(sys.argv[2])))))
