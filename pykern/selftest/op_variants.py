"""Calls that between them reach every kernel of the ops, and each variant of it."""

from collections.abc import Callable
from typing import Any

import numpy as np

import pykern
from pykern.ops._core.definition import BY_NAME
from pykern.ops._grid_sample.contract import Sampling
from pykern.ops._grid_sample.dispatch import launch
from pykern.ops._grid_sample.work import Tiling, Variant, Work
from pykern.selftest import inputs
from pykern.selftest.comparison import Array, Check, against_interpreter

# Of results no larger than a few units: the documented bound, twice over, since the interpreter
# may be as far off.
_TOLERANCES = {"float32": 1e-4, "float16": 2.0**-8, "bfloat16": 2.0**-5}
_INTERLEAVED = Tiling("interleaved", 16, 64, 4, run=2)
_ROWS = Tiling("planes", 4, 256, 4, run=2, rows=8)


def _check(name: str, call: Callable[[], Any], tolerance: float = 0) -> Check:
    def results() -> dict[str, Array]:
        given = call()
        outputs = given if isinstance(given, tuple) else (given,)
        return {f"output {n}": pykern.asarray(each).numpy() for n, each in enumerate(outputs)}

    return Check(name, against_interpreter(results, tolerance))


def _max_pool(
    variant: str, dtype: str, shape: tuple[int, ...], window: list[int], **attributes: Any
) -> Check:
    def call() -> Any:
        return pykern.ops.max_pool(inputs.wild("x", dtype, *shape), window, **attributes)

    return _check(f"MaxPool, {variant}, {dtype}", call)


def _grid_sample(
    variant: str, dtype: str, shape: tuple[int, ...], points: tuple[int, ...], *sampling: str
) -> Check:
    mode, padding = sampling

    def call() -> Any:
        x = inputs.uniform("x", dtype, 1, *shape)
        grid = inputs.uniform("grid", "float32", 1.2, shape[0], *points, len(points))
        # Positions are then exact, so `nearest` breaks its ties in one way.
        grid = np.round(grid * 256) / 256
        return pykern.ops.grid_sample(x, grid, mode=mode, padding_mode=padding)

    tolerance = 0 if mode == "nearest" else _TOLERANCES[dtype]
    return _check(f"GridSample, {variant}, {mode}, {padding}, {dtype}", call, tolerance)


def _large_grid_sample(name: str, dtype: str, variant: Variant, is_smooth: bool = False) -> Check:
    """A variant that only large calls get, on a small one."""

    def call() -> Any:
        x = pykern.asarray(inputs.uniform("x", dtype, 1, 2, 5, 18, 30))
        grid = inputs.uniform("grid", "float32", 0.01 if is_smooth else 1.2, 2, 12, 32, 2)
        out = pykern.empty((2, 5, 12, 32), x.dtype)
        work = Work(2, 5, (30, 18), 540, 384, 32, 384, x.dtype, Sampling("linear", "zeros", False))
        launch(work, variant, x, pykern.asarray(grid), out)
        return out

    return _check(f"GridSample, {name}, {dtype}", call, _TOLERANCES[dtype])


def _mod(dtype: str, a: tuple[int, ...], b: tuple[int, ...], fmod: int) -> Check:
    def call() -> Any:
        return pykern.ops.mod(inputs.wild("a", dtype, *a), inputs.wild("b", dtype, *b), fmod=fmod)

    return _check(f"Mod, {a} by {b}, fmod={fmod}, {dtype}", call)


def _range(dtype: str, *scalars: float) -> Check:
    return _check(
        f"Range, {scalars}, {dtype}",
        lambda: pykern.ops.arange(*scalars, dtype=pykern.as_dtype(dtype)),
    )


def _bias_split_gelu(dtype: str, rows: int, width: int) -> Check:
    def call() -> Any:
        x, bias = (
            inputs.uniform("x", dtype, 1.5, rows, width),
            inputs.uniform("b", dtype, 0.5, width),
        )
        return pykern.ops.bias_split_gelu(x, bias)

    return _check(f"BiasSplitGelu, width {width}, {dtype}", call, _TOLERANCES[dtype])


def _backward(
    name: str,
    dtype: str,
    shapes: list[tuple[int, ...]],
    slack: int,
    deterministic: bool = False,
    **attributes: Any,
) -> Check:
    """`slack` widens the tolerance, for gradients that are sums of many terms."""

    def call() -> Any:
        op = BY_NAME[name]
        names = op.inputs[: len(shapes)]
        # Multiples of 1/64, so that positions and quotients are rounded in one way.
        arrays = [
            pykern.asarray(np.round(inputs.uniform(label, "float32", 1.2, *shape) * 64) / 64, dtype)
            for label, shape in zip(names, shapes, strict=True)
        ]
        y, saved = op.forward(*arrays, **attributes)
        dy = pykern.asarray(inputs.uniform("dy", dtype, 1, *y.shape))
        assert op.gradient is not None
        return tuple(op.gradient.backward(dy, saved, names, deterministic=deterministic).values())

    described = ", ".join(map(str, [*shapes, *attributes.values(), dtype]))
    return _check(f"{name}'s gradient, {described}", call, slack * _TOLERANCES[dtype])


def _product(name: str, dtype: str, *shapes: tuple[int, ...], **attributes: Any) -> Check:
    def call() -> Any:
        operands = (inputs.uniform(str(n), dtype, 0.5, *shape) for n, shape in enumerate(shapes))
        return pykern.ops.run(name, *operands, **attributes)

    return _check(f"{name} of {', '.join(map(str, shapes))}, {dtype}", call, _TOLERANCES[dtype])


_PADDED = {"strides": [2, 2], "pads": [1, 1, 1, 1]}

CHECKS = [
    _max_pool("patches", "float32", (2, 3, 24, 32), [3, 3], **_PADDED),
    _max_pool("patches with odd rows", "float16", (1, 3, 13, 21), [3, 3], **_PADDED),
    _max_pool("patches of a volume", "float16", (1, 2, 7, 6, 12), [3, 3, 3], pads=[1] * 6),
    _max_pool("strips", "float16", (1, 4, 19, 19), [13, 13], pads=[6] * 4),
    _max_pool("direct", "int8", (2, 3, 16, 32), [2, 2], strides=[2, 2]),
    _max_pool("direct, a volume", "bfloat16", (1, 2, 6, 7, 9), [2, 2, 2], dilations=[1, 2, 1]),
    _max_pool("direct, indices", "float32", (2, 3, 11, 14), [3, 3], return_indices=True, **_PADDED),
    _max_pool("scan of whole planes", "float16", (2, 9, 16, 16), [16, 16]),
    _max_pool("scans in stages, indices", "float32", (1, 2, 20, 23), [9, 7], return_indices=True),
    _max_pool("scan of a long window", "uint8", (1, 2, 20001), [20001]),
    _grid_sample("few points", "float32", (2, 20, 5, 7), (3, 4), "cubic", "reflection"),
    _grid_sample("planes", "float32", (2, 2, 9, 10, 11), (4, 5, 6), "linear", "zeros"),
    _grid_sample("planes with odd rows", "float16", (1, 3, 30, 31), (17, 19), "linear", "border"),
    _grid_sample("small tile", "bfloat16", (1, 3, 8, 9), (32, 32), "nearest", "zeros"),
    _grid_sample("large tile", "float32", (1, 2, 20, 24), (32, 32), "linear", "border"),
    _large_grid_sample("interleaved", "float16", Variant(_INTERLEAVED)),
    _large_grid_sample("found scattered", "float32", Variant(_INTERLEAVED, _ROWS)),
    _large_grid_sample("found smooth", "float32", Variant(_INTERLEAVED, _ROWS), is_smooth=True),
    _large_grid_sample("shared taps", "float32", Variant(_ROWS._replace(shared_axes=2), _ROWS)),
    _mod("float32", (40, 64), (40, 64), 0),
    _mod("float16", (7, 1, 33), (5, 1), 1),
    _mod("float64", (300,), (300,), 0),
    _mod("int8", (9, 111), (111,), 0),
    _mod("int32", (1000,), (1,), 1),
    _mod("int64", (20, 1), (20,), 0),
    _range("int16", 3000, -3000, -7),
    _range("int64", -(2**62), 2**62, 3**34),
    _range("float32", -100.0, 100.0, 0.1),
    _range("float32", -500.0, 400.0, 0.1),
    _range("float32", -1e-38, 1e-38, 3e-41),
    _range("bfloat16", 0.0, 50.0, 0.3),
    _bias_split_gelu("float32", 9, 256),
    _bias_split_gelu("bfloat16", 5, 100),
    _bias_split_gelu("float16", 7, 70),
    _product("MatMul", "float32", (2, 61, 200), (200, 52)),
    _product("MatMul", "bfloat16", (150,), (150, 70)),
    _product("Gemm", "float16", (30, 40), (27, 40), (27,), transB=1),
    _product("Conv", "float32", (2, 5, 9, 11), (16, 5, 3, 3), (16,), **_PADDED),
    _product("Conv", "float16", (1, 6, 8, 16), (6, 1, 3, 3), group=6, pads=[1, 1, 1, 1]),
    _product("Attention", "float32", (1, 4, 20, 24), (1, 2, 70, 24), (1, 2, 70, 24), is_causal=1),
    _product("Attention", "float16", (1, 2, 1, 32), (1, 2, 300, 32), (1, 2, 300, 32), (300,)),
    _product("ConvTranspose", "float32", (1, 6, 5, 7), (6, 8, 4, 4), **_PADDED),
    _backward("BiasSplitGelu", "float32", [(40, 136), (136,)], 1),
    _backward("GridSample", "float32", [(2, 9, 5, 7), (2, 6, 5, 2)], 8, mode="cubic"),
    _backward("GridSample", "float16", [(1, 3, 3, 4, 5), (1, 2, 3, 9, 3)], 4, True),
    _backward("MaxPool", "float16", [(2, 3, 12, 16)], 1, kernel_shape=[3, 3], strides=[2, 2]),
    _backward("MaxPool", "float32", [(1, 2, 20, 23)], 1, kernel_shape=[4, 11]),
    _backward("Attention", "float32", [(1, 2, 9, 8), (1, 1, 20, 8), (1, 1, 20, 8)], 1, softcap=2.0),
    _backward("Mod", "float32", [(7, 1, 33), (5, 1)], 8),
]
