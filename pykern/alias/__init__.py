"""Lets a file that imports `triton` run on pykern unchanged."""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace
from typing import Any

from pykern import language
from pykern._integers import cdiv, next_power_of_2
from pykern._version import __version__
from pykern.alias import driver, knobs, torch_library
from pykern.device import foreign
from pykern.errors import CompileError, KernelFault, PykernError
from pykern.kernels.compiled import CompiledKernel
from pykern.kernels.descriptor import TensorDescriptor
from pykern.kernels.jit import Kernel, jit
from pykern.kernels.tuning.autotune import Autotuner, autotune
from pykern.kernels.tuning.config import Config
from pykern.kernels.wrappers import Heuristics, heuristics
from pykern.language._unsupported import Unsupported
from pykern.testing import do_bench

# The release whose language pykern follows. Files compare this to choose their import paths.
_TRITON_VERSION = "3.6.0"

_HARDWARE_QUERIES = ("get_dram_gbps", "get_max_simd_tflops", "get_max_tensorcore_tflops", "nvsmi")
_SHARED = (Config, autotune, cdiv, heuristics, jit, next_power_of_2)
_LANGUAGE_MODULES = (
    *("core", "math", "random", "standard", "target_info"),
    *("extra", "extra.libdevice", "extra.cuda", "extra.cuda.libdevice"),
)


def _reinterpret(tensor: Any, dtype: Any) -> Any:
    """The same memory as elements of another type."""
    numpy_type = foreign.as_dtype(dtype)
    is_torch = foreign.is_torch(tensor)
    return tensor.view(getattr(sys.modules["torch"], numpy_type.name) if is_torch else numpy_type)


def _as_source(self: language.dtype) -> str:
    """Code generators paste a type's `repr` into the kernels that they write."""
    return f"triton.language.{self.codegen_name()}"


def _set_allocator(allocator: object) -> None:
    """Triton's descriptors need scratch memory. pykern's do not."""


def _testing() -> dict[str, Any]:
    # Imported late, to keep tabulate out of `import pykern`.
    from pykern.alias.testing import Benchmark, assert_close, perf_report

    def do_bench_cudagraph(fn: Any, rep: float = 20, *args: Any, **kwargs: Any) -> Any:
        return do_bench(fn, rep, rep, *args, **kwargs)

    advice = "WebGPU does not tell; measure with do_bench"
    return {
        **{name: Unsupported(f"triton.testing.{name}", advice) for name in _HARDWARE_QUERIES},
        "do_bench": do_bench,
        "do_bench_cudagraph": do_bench_cudagraph,
        "Benchmark": Benchmark,
        "assert_close": assert_close,
        "perf_report": perf_report,
    }


def _contents() -> dict[str, dict[str, Any]]:
    """What each of Triton's modules outside its language holds. Parents come first."""
    shared = {each.__name__: each for each in _SHARED}
    functions = {
        "JITFunction": Kernel,
        "KernelInterface": Kernel,
        "constexpr_function": language.constexpr_function,
        "reinterpret": _reinterpret,
    }
    errors = {
        "TritonError": PykernError,
        "CompilationError": CompileError,
        "OutOfResources": CompileError,
        "InterpreterError": KernelFault,
    }
    tuners = {"Autotuner": Autotuner, "Heuristics": Heuristics}
    drivers = {"active": driver.active, "default": driver.active}
    compiler = {"compile": Unsupported("triton.compile", "launch the kernel, or use its warmup")}
    return {
        "triton": {
            **shared,
            **functions,
            **errors,
            **compiler,
            "__version__": _TRITON_VERSION,
            "language": language,
            "aggregate": language.aggregate,
            "must_use_result": lambda fn, message=None: fn,
            "set_allocator": _set_allocator,
        },
        "triton.testing": _testing(),
        "triton.errors": errors,
        "triton.knobs": {**knobs.groups(), "refresh_knobs": lambda: None},
        "triton.runtime": {**shared, **functions, **errors, **tuners},
        # In Triton, `triton.runtime.driver` is a module to import from, and its `driver` too.
        "triton.runtime.driver": {**drivers, "driver": SimpleNamespace(**drivers)},
        "triton.runtime.autotuner": {**shared, **errors, **tuners},
        "triton.runtime.errors": errors,
        "triton.runtime.jit": {"jit": jit, **functions},
        "triton.compiler": {**errors, **compiler, "CompiledKernel": CompiledKernel},
        "triton.compiler.errors": errors,
        "triton.tools": {},
        "triton.tools.tensor_descriptor": {"TensorDescriptor": TensorDescriptor},
        # torch imports these wherever it finds a Triton, even to make an optimiser.
        "triton.compiler.compiler": {"triton_key": lambda: f"pykern {__version__}"},
        "triton.backends": {"backends": {}},
        "triton.backends.compiler": {"GPUTarget": driver.GPUTarget},
    }


def alias_triton(*, cuda: bool = False) -> None:
    """Make later `import triton` and `from triton... import` statements give pykern.

    Call it before importing the files that hold the kernels. Modules that have already imported
    the real Triton keep it. With `cuda`, code that asks torch for CUDA gets CPU tensors.
    """
    if sys.modules.get("triton.language") is not language:
        _replace_modules()
        torch_library.install()
        language.dtype.__repr__ = _as_source  # type: ignore[assignment, method-assign]
    if cuda and not driver.active.is_cuda:
        _pretend_cuda()


def _pretend_cuda() -> None:
    from pykern.alias import cuda_runtime, cuda_tensors  # These import torch.

    cuda_runtime.install()
    cuda_tensors.install()
    driver.active.is_cuda = True
    print(
        "pykern: pretending to be CUDA. Tensors stay on the CPU, where torch's own ops run, "
        "and timings of kernels include the transfers to the GPU and back.",
        file=sys.stderr,
    )


def _replace_modules() -> None:
    for name in [name for name in sys.modules if name.partition(".")[0] == "triton"]:
        del sys.modules[name]
    for name, contents in _contents().items():
        module = sys.modules[name] = ModuleType(name, "pykern, under Triton's name.")
        vars(module).update(contents, __spec__=ModuleSpec(name, None, is_package=True), __path__=[])
        parent, _, child = name.rpartition(".")
        if parent:
            setattr(sys.modules[parent], child, module)
    for name in ("language", *[f"language.{each}" for each in _LANGUAGE_MODULES]):
        sys.modules[f"triton.{name}"] = sys.modules[f"pykern.{name}"]
