"""Timing a graph on the device's own clock."""

import itertools
from dataclasses import replace
from time import perf_counter
from typing import Any, cast

import numpy as np

from pykern.runtime import executor
from pykern.runtime.commands import Encoder, Pipeline
from pykern.runtime.device import Device
from pykern.runtime.graph import Graph
from pykern.runtime.native import Usage, checked, ffi, lib

_REPEATS_PER_QUERY_SET = 1024


def has_timestamps() -> bool:
    """Whether `time_graph` reads the device's clock. If not, it reads the wall clock."""
    device = executor.current()
    return isinstance(device, Device) and "timestamp-query" in device.gpu.features


def time_graph(graph: Graph, repeats: int, before: Graph | None = None) -> list[float]:
    """The seconds that each of `repeats` runs of `graph` takes, its launches in series.

    `before` runs ahead of each, and is not counted.
    """
    untimed = before._commands if before is not None else []
    runner = graph._executor
    commands = graph._commands
    # A CPU driver runs one dispatch at a time anyway, and a lone launch follows itself in series.
    if isinstance(runner, Device) and not runner.gpu.adapter.is_cpu and len(commands) > 1:
        commands = in_series(runner, graph)
    runner.synchronize()
    times: list[float] = []
    while len(times) < repeats:
        if has_timestamps():
            count = min(repeats - len(times), _REPEATS_PER_QUERY_SET)
            times += _by_timestamps(cast(Device, runner), untimed, commands, count)
        else:
            runner.enqueue(untimed)
            runner.synchronize()
            start = perf_counter()
            runner.enqueue(commands)
            runner.synchronize()
            times.append(perf_counter() - start)
    runner.synchronize()
    return times


def _by_timestamps(
    device: Device, untimed: list[Any], commands: list[Any], repeats: int
) -> list[float]:
    gpu, queue = device.gpu, device.queue
    descriptor = ffi.new(
        "WGPUQuerySetDescriptor *", {"type": lib.WGPUQueryType_Timestamp, "count": 2 * repeats}
    )
    queries = ffi.gc(
        checked.wgpuDeviceCreateQuerySet(gpu.device, descriptor), lib.wgpuQuerySetRelease
    )
    stamps = gpu.buffer(16 * repeats, Usage.QUERY_RESOLVE | Usage.COPY_SRC)
    # Only a pass can take a timestamp, so the first and last run are passes, even if empty.
    runs = [list(run) for _, run in itertools.groupby(commands, type)]
    if not runs or type(runs[0][0]) is not tuple:
        runs.insert(0, [])
    if runs[-1] and type(runs[-1][0]) is not tuple:
        runs.append([])
    never = lib.WGPU_QUERY_SET_INDEX_UNDEFINED
    with queue.lock:
        # All are encoded before any is submitted, so that the device never waits for the host.
        encoder = Encoder(gpu)
        for repeat, (number, run) in itertools.product(range(repeats), enumerate(runs)):
            begin = 2 * repeat if number == 0 else never
            end = 2 * repeat + 1 if number == len(runs) - 1 else never
            if number == 0:
                encoder.add(untimed)
            if begin == end:
                encoder.add(run)
                continue
            writes = ffi.new("WGPUPassTimestampWrites *", (ffi.NULL, queries, begin, end))
            encoder.add_pass(
                run, ffi.new("WGPUComputePassDescriptor *", {"timestampWrites": writes})
            )
        queue.flush()
        queue.submit(encoder)
        queue.finish()
        encoder = Encoder(gpu)
        lib.wgpuCommandEncoderResolveQuerySet(
            encoder.handle, queries, 0, 2 * repeats, stamps.handle, 0
        )
        queue.submit(encoder)
        ticks = queue.read(stamps, 0, stamps.size).view(np.int64)
    seconds_per_tick = lib.wgpuQueueGetTimestampPeriod(gpu.queue) * 1e-9
    return [float(elapsed) * seconds_per_tick for elapsed in ticks[1::2] - ticks[::2]]


def in_series(device: Device, graph: Graph) -> list[Any]:
    """The graph's commands, changed so that no dispatch can overlap the one before it.

    wgpu puts a barrier between dispatches that write the same buffer, so each gets one more binding
    for a buffer that no shader touches.
    """
    gpu = device.gpu
    shaders = [launch.shader for launch in graph._launches if launch.shader]
    if any(len(shader.bindings) == gpu.target.max_bindings for shader in shaders):
        return graph._commands
    layout = gpu.group_layout(["Storage"])
    baton = gpu.group(layout, [gpu.buffer(16, Usage.STORAGE)])
    commands = []
    for command in graph._commands:
        if type(command) is tuple:
            pipeline: Pipeline
            pipeline, group, extra_groups, *box = command
            if pipeline.in_series is None:
                layouts = (*pipeline.layouts, layout)
                handle = gpu.pipeline(pipeline.wgsl, layouts)
                pipeline.in_series = replace(pipeline, handle=handle, layouts=layouts)
            extra_groups = (*extra_groups, (len(pipeline.layouts), baton, 0, ffi.NULL))
            command = (pipeline.in_series, group, extra_groups, *box)
        commands.append(command)
    return commands
