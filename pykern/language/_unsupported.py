"""Triton's names that pykern lacks. A file may mention one; a kernel that uses it is refused."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, NoReturn

from pykern.errors import CompileError
from pykern.language._backend import _active

_DESCRIPTORS = r"\w*descriptor\w*|experimental_device_tensormap\w+"  # Those before Triton 3.4.
_ALTERNATIVES = {
    _DESCRIPTORS: "use tl.make_tensor_descriptor",
    r"float8\w+|convert_custom_float8\w+": "use tl.float8e4nv or tl.float8e5",
    r"inline_asm_elementwise|extern\w*|builtin": "write it in a @pykern.jit function",
    r"void|function_type|tuple_type": "leave it out, or annotate with tl.constexpr",
    r"async_tasks?": "leave it out: the result is the same without it",
    r"globaltimer": "time the launch with pykern.testing.do_bench",
    r"smid": "use tl.program_id",
    r"num_threads|num_warps": "pass it as a tl.constexpr argument",
    r"\w+_r[nzdu]|rcp64h": "use the plain operator or .to(dtype), after tl.floor or tl.ceil",
    r"byte_perm|mul24|sad|r?hadd|hiloint2double|double2(lo|hi)int": "use integer operators",
    r"r?norm[34]d": "use hypot",
    r"[jy]n": "step up from the orders 0 and 1 in a @pykern.jit function",
}


@dataclass(frozen=True, repr=False)
class Unsupported:
    """Stands in for a function or a type."""

    name: str
    alternative: str

    def __repr__(self) -> str:
        return f"{self.name}, which is unsupported ({self.alternative})"

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise CompileError(f"{self.name} is unsupported", self.alternative)

    @property
    def scalar(self) -> NoReturn:
        self()

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(name if name.startswith("_") else f"{self!r}, has no {name!r}")


def stand_in(module: str, name: str) -> Unsupported:
    """What a module's `__getattr__` gives."""
    for pattern, alternative in _ALTERNATIVES.items():
        if re.fullmatch(pattern, name):
            missing = Unsupported(name, alternative)
            # Host code asks `hasattr` for these, and has a way without them.
            if pattern == _DESCRIPTORS and _active.get() is None:
                raise AttributeError(f"{module} lacks {missing!r}")
            return missing
    raise AttributeError(f"module {module!r} has no attribute {name!r}")
