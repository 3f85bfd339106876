import gc
import os
import re
import subprocess
import sys
import textwrap
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from sample_kernels import scaled

import pykern
import pykern.language as tl
from pykern.device import adapters, baselines
from pykern.device import executor as executors
from pykern.lower.interface import Target


def run_python(code, **environment):
    folders = [Path(pykern.__file__).parent.parent, Path(__file__).parent, *sys.path]
    inherited = {name: value for name, value in os.environ.items() if name != "PYKERN_INTERPRET"}
    return subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env={**inherited, "PYTHONPATH": os.pathsep.join(map(str, folders)), **environment},
        capture_output=True,
        text=True,
        timeout=120,
    )


def test_the_interpreter_needs_neither_wgpu_nor_torch():
    result = run_python(
        """
        import sys, pykern, sample_kernels
        x = pykern.asarray([1.0, 2.0])
        print(sample_kernels.scaled(x, x, 2.0).tolist(), {"wgpu", "torch"} & set(sys.modules))
        """,
        PYKERN_INTERPRET="1",
    )
    assert (result.stdout, result.stderr) == ("[2.0, 4.0] set()\n", "")


def test_exit_with_work_in_flight_is_quiet(tmp_path):
    result = run_python(
        """
        import pykern, sample_kernels
        x = pykern.zeros(1 << 20)
        for _ in range(5):
            sample_kernels.scaled(x, x, 2.0)
        """,
        MESA_SHADER_CACHE_DIR=str(tmp_path),  # Empty, so that the driver is still compiling.
    )
    assert (result.returncode, result.stderr) == (0, "")


def test_without_an_adapter_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setattr(adapters, "list_adapters", list)
    with pytest.raises(pykern.DeviceError, match=r"Install .*driver.*PYKERN_INTERPRET=1"):
        adapters.chosen_adapter()


def test_choosing_an_adapter(monkeypatch):
    best = adapters.list_adapters()[0]
    for wanted in ("", "0", best.name[:6].upper()):
        monkeypatch.setenv("PYKERN_ADAPTER", wanted)
        assert adapters.chosen_adapter() is best
    for wanted in ("no such card", "15"):
        monkeypatch.setenv("PYKERN_ADAPTER", wanted)
        with pytest.raises(pykern.DeviceError, match=r"matches none of the adapters \(0: "):
            adapters.chosen_adapter()


def test_portable_mode_has_only_webgpus_defaults():
    with executors.use("portable") as device:
        assert device.target == Target(limits_loops=device.gpu.adapter.is_lavapipe)
        assert pykern.limits().max_buffer_bytes == 256 << 20
        assert device.gpu.limits["max-storage-buffer-binding-size"] == 128 << 20
        assert not {"subgroup", "shader-int64"} & device.gpu.wrapped.features
        assert device.has_timestamps == ("timestamp-query" in device.gpu.adapter.handle.features)


def test_the_largest_view_binds_at_any_offset():
    count = min(pykern.limits().max_binding_bytes, 128 << 20) // 4
    x = pykern.zeros(count + 1000)
    for start in (63, 1000):
        view = x[start : start + count]
        view[-1:] = 2.0
        last_to_first[(1,)](view, count)
        assert view[0].item() == 2


@pykern.jit
def last_to_first(x, n):
    tl.store(x, tl.load(x + (n - 1)))


@pytest.mark.parametrize("step", [1, 4099, -(2**20) - 1])
def test_accesses_out_of_bounds_harm_no_other_tensor(step):
    @pykern.jit
    def wild(x, step):
        i = (tl.program_id(0) * 128 + tl.arange(0, 128)) * step
        tl.store(x + i, tl.load(x + i) + 1)

    with executors.use("device"):
        tensors = [pykern.zeros(64) for _ in range(9)]
        wild[(16,)](tensors.pop(4), step)
        assert not any(tensor.numpy().any() for tensor in tensors)


def test_memory_stays_flat_as_shapes_change():
    sizes = np.random.default_rng(0).integers(1, 300_000, 10_000).tolist()
    with executors.use("device") as device:

        def churn(sizes):
            for size in sizes:
                scaled(pykern.empty(size)[:7], pykern.empty(size + 7), 2.0)
            pykern.synchronize()
            return device.allocated_bytes

        before = churn(sizes[:8000])
        tracemalloc.start()
        try:
            after = churn(sizes[8000:])
            host_growth, _ = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    assert after - before < 1 << 20
    assert host_growth < 200_000


def test_a_tensor_in_a_reference_cycle_gives_back_a_usable_buffer():
    cycle = [pykern.zeros(12_345)]
    cycle.append(cycle)
    pykern.synchronize()
    del cycle
    gc.collect()
    assert pykern.asarray(np.ones(12_345, np.float32)).numpy().all()


def test_idle_buffers_are_released():
    with executors.use("device", max_binding_bytes=1 << 20) as device:
        for megabytes in range(1, 41):
            pykern.empty(megabytes << 20, np.uint8)
        pykern.synchronize()
        assert device.allocated_bytes <= 64 << 20


def test_running_out_of_memory_loses_nothing():
    # A limit on the address space starves lavapipe; a GPU runs out by itself.
    result = run_python(
        """
        import os, resource, numpy as np, pykern, sample_kernels
        from pykern.device.adapters import chosen_adapter
        x = pykern.asarray([1.0, 2.0])
        sample_kernels.scaled(x, x, 2.0).numpy()
        if chosen_adapter().is_cpu:
            used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (used + (1 << 30), -1))
        hoard = []
        try:
            while True:
                hoard.append(pykern.empty(200 << 20, np.uint8))
                if chosen_adapter().is_cpu and len(hoard) > 20:
                    os._exit(77)
        except pykern.DeviceError as error:
            print(error)
        print(sample_kernels.scaled(x, x, 2.0).tolist())
        hoard.clear()
        print(pykern.zeros(250 << 20, np.uint8)[-1].item())
        """
    )
    if result.returncode == 77:
        pytest.skip("this driver reports success for memory that it did not get, as Mesa 26 does")
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith("out of device memory")
    assert result.stdout.splitlines()[1:] == ["[4.0, 8.0]", "0"]


def test_ctrl_c_at_any_moment_leaves_the_device_usable():
    result = run_python(
        """
        import signal, numpy as np, pykern, sample_kernels
        pykern.device.executor.current().gpu.poll_seconds = 0.02  # As on a GPU.
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        ones = np.ones(1 << 14, np.float32)
        x = pykern.asarray(sample_kernels.scaled(ones, ones, 1.0))
        for attempt in range(300):
            try:
                signal.setitimer(signal.ITIMER_REAL, 1e-5 * (attempt + 1))
                for _ in range(20):
                    sample_kernels.scaled(pykern.asarray(ones), x, 2.0).numpy()
                signal.setitimer(signal.ITIMER_REAL, 0)
            except KeyboardInterrupt:
                pass
            assert (sample_kernels.scaled(pykern.asarray(ones), x, 3.0).numpy() == 3).all()
        """
    )
    assert result.returncode == 0, result.stderr


@pykern.jit
def slowly_fill(out, value, rounds):
    total = 0.0
    for _ in range(rounds):
        total = tl.sin(total + 1)
    tl.store(out + tl.program_id(0), tl.where(total < 2, value, 0))


def test_a_read_after_an_interrupted_one_waits_for_its_own_data(monkeypatch):
    gpu, out = executors.current().gpu, pykern.zeros(256, np.int32)
    monkeypatch.setattr(gpu, "poll_seconds", 1)
    for value in range(2, 12, 2):
        slowly_fill[(256,)](out, value, 2000)
        interrupted = mock.patch.object(gpu, "poll_until", side_effect=KeyboardInterrupt)
        with interrupted, pytest.raises(KeyboardInterrupt):
            out.numpy()
        slowly_fill[(256,)](out, value + 1, 2000)
        assert (out.numpy() == value + 1).all()


def test_ctrl_c_while_buffers_change_hands_leaves_the_pool_usable():
    result = run_python(
        """
        import signal, numpy as np, pykern
        pykern.empty(1, np.uint8)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for attempt in range(300):
            try:
                signal.setitimer(signal.ITIMER_REAL, 1e-4 + 3e-6 * attempt)
                for _ in range(1000):
                    pykern.empty(100, np.uint8)
                signal.setitimer(signal.ITIMER_REAL, 0)
            except KeyboardInterrupt:
                pass
        for mebibytes in range(40, 90, 8):
            pykern.empty(mebibytes << 20, np.uint8)
            pykern.synchronize()
        """
    )
    assert result.returncode == 0, result.stderr


def test_a_forked_child_gets_an_error():
    result = run_python(
        """
        import os, pykern
        x = pykern.zeros(1)
        if os.fork() == 0:
            try:
                x.numpy()
            except pykern.DeviceError as error:
                print(error, flush=True)
            os._exit(0)
        os.wait()
        """
    )
    assert "after fork()" in result.stdout


@pytest.mark.parametrize("kind", ["device", "portable"])
def test_threads_get_their_own_results(kind):
    def work(seed):
        for n in range(60):
            array = np.full(16 * (1 + (seed * n) % 50), seed, np.float32)
            x = pykern.asarray(array) if n % 2 else array
            y = scaled(scaled(x, pykern.empty_like(x), float(n)), pykern.zeros_like(x), 2.0)
            np.testing.assert_array_equal(y, array * n * 2)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with executors.use(kind), ThreadPoolExecutor(6) as pool:
            list(pool.map(work, range(1, 7)))
    finally:
        sys.setswitchinterval(interval)


def test_a_long_loop_is_right_or_reported():
    @pykern.jit
    def spin(out, n):
        value = 1
        for _ in range(n):
            value = value * 3 % 1001
        tl.store(out, value)

    with executors.use("device") as device:
        out = pykern.zeros(1, np.int32)
        spin[(1,)](out, 100_000)
        try:
            assert out.item() == pow(3, 100_000, 1001)
        except pykern.DeviceError as error:
            assert device.target.limits_loops and re.search("cut the loops of .*spin", str(error))
        spin[(1,)](out, 1000)
        assert out.item() == pow(3, 1000, 1001)


def test_baselines_move_the_bytes_asked_for():
    with executors.use("device"):
        baselines.encode_and_submit()()
        baselines.write_buffer(1024)()
        assert baselines.read_buffer(1024)().nbytes == 1024
