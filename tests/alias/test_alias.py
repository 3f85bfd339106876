"""The alias changes `sys.modules` for good, so it is tried in a process of its own."""

import os
import subprocess
import sys

TRITON_FILE = """
import torch
import triton
import triton.language as tl
import triton.language.extra.cuda.libdevice
from triton import Config, cdiv
from triton.compiler.errors import CompilationError
from triton.language.extra.libdevice import tanh
from triton.language.math import rsqrt
from triton.runtime import driver
from triton.runtime.autotuner import OutOfResources
from triton.runtime.jit import JITFunction
from triton.testing import do_bench
from triton.tools.tensor_descriptor import TensorDescriptor

assert tuple(map(int, triton.__version__.split("."))) >= (3, 0, 0)
DEVICE = driver.active.get_active_torch_device()
PROGRAMS = driver.active.utils.get_device_properties(0)["multiprocessor_count"]
assert PROGRAMS > 0 and driver.active.get_current_target().backend == DEVICE.type
TYPES = {torch.float8_e4m3fn: tl.float8e4nv, torch.float32: tl.float32}
assert all(eval(repr(each)) is each for each in (tl.int1, tl.bfloat16, *TYPES.values()))
assert f"{tl.bfloat16} {tl.pointer_type(tl.float32)!r}" == "bf16 pointer<fp32>"


@triton.constexpr_function
def twice(n):
    return 2 * n


@triton.autotune([Config({"HALF": 32})], key=["n"])
@triton.heuristics({"BACKWARD": lambda args: args["dy_ptr"] is not None})
@triton.jit
def kernel(x_ptr, dy_ptr, out_ptr, n, HALF: tl.constexpr, BACKWARD: tl.constexpr):
    i = tl.program_id(0) * twice(HALF) + tl.arange(0, twice(HALF))
    y = tanh(tl.load(x_ptr + i, i < n))
    if BACKWARD:
        y = (1 - y * y) * tl.load(dy_ptr + i, i < n)
    tl.store(out_ptr + i, y, i < n)


def run(x, dy):
    out = torch.empty_like(x)
    kernel[lambda meta: (cdiv(len(x), 2 * meta["HALF"]),)](x, dy, out, len(x))
    return out


@triton.testing.perf_report(
    triton.testing.Benchmark(["m", "n"], [2, (3, 4)], "k", [1, 10], ["a", "b"], "sums", {"c": 5})
)
def sweep(m, n, k, c):
    return m * n * k + c, 0, 0


@torch.compile
def never_called(x):
    return x


class Tanh(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return run(x, None)

    @staticmethod
    def backward(ctx, dy):
        return run(*ctx.saved_tensors, dy.contiguous())
"""

SCRIPT = """
import importlib.util
import sys

import pykern

assert "triton" not in sys.modules
pykern.alias_triton()
import triton

pykern.alias_triton()
assert sys.modules["triton"] is triton and importlib.util.find_spec("triton")

import torch
from kernels import DEVICE, Tanh, sweep

sweep.run(print_data=True, save_path=sys.path[0])

x, goal = torch.zeros(100, device=DEVICE, requires_grad=True), torch.linspace(-0.5, 0.5, 100)
optimiser = torch.optim.SGD([x], lr=0.5)
for _ in range(20):
    optimiser.zero_grad()
    (Tanh.apply(x) - goal).square().sum().backward()
    optimiser.step()
torch.testing.assert_close(x.detach(), goal.atanh())
assert not x.is_cuda and torch.cuda.Event.__module__ == "torch.cuda.streams"

# Where there is CUDA, these are true, and Dynamo looks for Triton's classes.
from torch.utils import _triton

_triton.has_triton = _triton._device_supports_tma = lambda: True
assert torch.compile(lambda x: x + 1, backend="eager", fullgraph=True)(goal).equal(goal + 1)
"""


def test_a_whole_triton_file_trains(tmp_path):
    (tmp_path / "kernels.py").write_text(TRITON_FILE)
    (tmp_path / "train.py").write_text(SCRIPT)
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(
        [sys.executable, tmp_path / "train.py"], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "sums.csv").read_text().split() == ["m,n,a,b", "2,2,9,45", "3,4,17,125"]
    assert "125" in done.stdout
