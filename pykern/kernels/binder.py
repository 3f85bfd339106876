"""Generates, for one kernel, the function that takes a launch's arguments.

It has the kernel's own signature, so Python binds the arguments, and it finds the usual ones'
cache keys without a call. Everything else goes to `Rule.describe`, which defines them all.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from pykern.kernels.recording import recording
from pykern.kernels.specialize import Launchable
from pykern.kernels.tensor import Tensor

CUDA_HINTS = frozenset(
    {
        "arch",
        "cluster_dims",
        "debug",
        "enable_fp_fusion",
        "enable_reflect_ftz",
        "enable_warp_specialization",
        "extern_libs",
        "ir_override",
        "kpack",
        "launch_cooperative_grid",
        "launch_pdl",
        "matrix_instr_nonkdim",
        "maxnreg",
        "num_buffers_warp_spec",
        "num_consumer_groups",
        "num_ctas",
        "num_stages",
        "reg_dec_producer",
        "reg_inc_consumer",
        "sanitize_overflow",
        "waves_per_eu",
    }
)

# `$` marks the binder's own names, which must not clash with a parameter's.
_FUNCTION = """
def $launch($grid, /, {parameters}**$hints):
    $launched = $with_hints($hints) if $hints else $kernel
    if $recording.planner is not None:
        return $recording.planner.add_launch($launched, $grid, ({values}), num_warps)
    $buffers = []
{body}
    return $finish($launched, $grid, ({values}), ({keys}), $buffers, num_warps)
"""
_CONSTANT = """
    $type = $type_of({name})
    if $type is $int or $type is $str: $key{n} = {name}
    else: {name}, $key{n} = $describe{n}({name}, $buffers)
"""
_VARIABLE = """
    $type = $type_of({name})
    if $type is $Tensor: $key{n} = {name}.launch_key; $buffers.append({name}.buffer)
    elif $type is $int and 0 <= {name} < 2147483648 and $ints{n}:
        $key{n} = $ints{n}[{name} & 15 if {name} > 1 else 16 + {name}]
    elif $type is $float and -3e38 < {name} < 3e38 and $floats{n}: $key{n} = $floats{n}
    else: {name}, $key{n} = $describe{n}({name}, $buffers)
"""


def make_binder(
    kernel: Launchable, finish: Callable[..., Any], launches: bool = False
) -> Callable[..., Any]:
    """A function of the grid and the kernel's arguments.

    It returns `finish(kernel, grid, values, keys, buffers, num_warps)`. If that `launches`, a
    planner takes its place while there is one.
    """

    def with_hints(hints: dict[str, object]) -> Launchable:
        if not CUDA_HINTS.issuperset(hints):
            unknown = min(hints.keys() - CUDA_HINTS)
            raise TypeError(f"{kernel.__name__}() got an unexpected keyword argument {unknown!r}")
        return kernel if hints.get("enable_fp_fusion", True) else kernel.unfused

    scope: dict[str, Any] = {
        **{each.__name__: each for each in (int, str, float, Tensor)},
        "type_of": type,
        "with_hints": with_hints,
        "kernel": kernel,
        "finish": finish,
        "recording": recording if launches else SimpleNamespace(planner=None),
    }
    body = []
    for n, rule in enumerate(kernel.rules):
        body.append((_CONSTANT if rule.constant else _VARIABLE).format(name=rule.name, n=n))
        scope[f"describe{n}"] = rule.describe
        scope[f"ints{n}"] = rule.size_keys
        scope[f"floats{n}"] = rule.float_key
    source = _FUNCTION.format(
        parameters=_parameters(kernel, scope),
        body="".join(body),
        values="".join(f"{name}, " for name in kernel.arg_names),
        keys="".join(f"$key{n}, " for n in range(len(body))),
    )
    scope = {f"_pykern_{name}": value for name, value in scope.items()}
    exec(compile(source.replace("$", "_pykern_"), f"<launch of {kernel.__name__}>", "exec"), scope)
    binder: Callable[..., Any] = scope["_pykern_launch"]
    binder.__qualname__ = kernel.__name__
    return binder


def _parameters(kernel: Launchable, scope: dict[str, Any]) -> str:
    positional, keyword_only = [], []
    for name, parameter in kernel.signature.parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            raise TypeError(f"{kernel.__name__} cannot be launched: it takes {parameter}")
        text = name
        if parameter.default is not inspect.Parameter.empty:
            scope[f"default_{name}"] = parameter.default
            text = f"{name}=$default_{name}"
        if parameter.kind is parameter.KEYWORD_ONLY:
            keyword_only.append(text)
        else:
            positional.append(text)
    if "num_warps" not in kernel.arg_names:
        keyword_only.append("num_warps=None")
    return "".join(f"{text}, " for text in positional + ["*"] * bool(keyword_only) + keyword_only)
