"""Sums and extrema over axes, and the normalisations that are made of them."""

import functools
from collections.abc import Sequence
from typing import Any

import pykern.language as tl

from .._fusion.formulas import DIVIDE, apply, cast, exactly, reduce, size, where, widened
from .._fusion.scope import Length, Unsupported, product
from .._fusion.storing import reshape, stored
from .._fusion.values import Value, constant, dense_strides, position
from .._types import TensorType
from .pointwise import compute
from .table import lowers

Axes = Sequence[int] | int | None


def _axes(x: Value, axes: Axes) -> list[int]:
    """No axes stand for all of them."""
    listed = [axes] if isinstance(axes, int) else axes or range(x.ndim)
    return sorted({x.axis(axis) for axis in listed}) if x.shape else []


def _count(x: Value, axes: Sequence[int]) -> Length:
    return product(x.shape[axis] for axis in axes)


def _result(out: TensorType, value: Value) -> Value:
    return reshape(cast(value, out.dtype), out.shape)


def _folded(name: str, out: TensorType, x: Value, axes: Axes = None, *_: Any, **__: Any) -> Value:
    terms = cast(cast(x, out.dtype), widened(out.dtype))
    return _result(out, reduce(name, terms, _axes(x, axes)))


for _name, _names in {
    "sum": "sum prims::sum",
    "prod": "prod prims::prod",
    "max": "amax max.default prims::amax",
    "min": "amin min.default prims::amin",
}.items():
    lowers(_names)(functools.partial(_folded, _name))


@lowers("any")
def some(out: TensorType, x: Value, axes: Axes = None, *_: Any) -> Value:
    truth = cast(x, tl.int1)
    return _result(out, reduce("max", truth, [] if axes == [] else _axes(x, axes)))


def _mean(x: Value, axes: Sequence[int]) -> Value:
    return compute(DIVIDE, x.dtype, reduce("sum", x, axes), size(_count(x, axes)))


@lowers("mean")
def mean(out: TensorType, x: Value, axes: Axes = None, *_: Any, **__: Any) -> Value:
    return _result(
        out, exactly(_mean(cast(cast(x, out.dtype), widened(out.dtype)), _axes(x, axes)))
    )


def _moments(x: Value, axes: Sequence[int], correction: Any) -> tuple[Value, Value]:
    x = cast(x, widened(x.dtype))
    middle = _mean(x, axes)
    squares = reduce("sum", compute("({0} - {1}) * ({0} - {1})", x.dtype, x, middle), axes)
    if correction == 0:
        return compute(DIVIDE, x.dtype, squares, size(_count(x, axes))), middle
    terms = squares, size(_count(x, axes)), 1 if correction is None else correction
    return compute("{0} / tl.maximum({1} - {2}, 0)", x.dtype, *terms), middle


@lowers("var.correction prims::var")
def var(out: TensorType, x: Value, axes: Axes = None, correction: Any = None, **_: Any) -> Value:
    return _result(out, _moments(x, _axes(x, axes), correction)[0])


@lowers("var_mean.correction")
def var_mean(
    outs: Sequence[TensorType], x: Value, axes: Axes = None, correction: Any = None, **_: Any
) -> list[Value]:
    return list(map(_result, outs, _moments(x, _axes(x, axes), correction)))


@lowers("native_layer_norm")
def layer_norm(
    outs: Sequence[TensorType], x: Value, shape: Any, weight: Any, bias: Any, epsilon: float
) -> list[Value]:
    variance, middle = _moments(x, range(x.ndim - len(shape), x.ndim), 0)
    scale = compute("tl.rsqrt({0} + {1})", middle.dtype, variance, epsilon)
    y = compute("({0} - {1}) * {2}", middle.dtype, x, middle, scale)
    y = y if weight is None else compute("{0} * {1}", y.dtype, y, weight)
    y = y if bias is None else compute("{0} + {1}", y.dtype, y, bias)
    return list(map(_result, outs, (y, middle, scale)))


def _softmax(finish: str, out: TensorType, x: Value, axis: int, *_: Any, **__: Any) -> Value:
    if out.dtype == tl.float64:
        raise Unsupported("it has no kernel for float64")
    x, axes = cast(cast(x, out.dtype), tl.float32), _axes(x, axis)
    largest = reduce("max", x, axes)
    below = compute("{0} - {1}", x.dtype, x, largest)
    weights = compute("libdevice.exp({0})", x.dtype, below)
    return _result(
        out, compute(finish, x.dtype, below, weights, reduce("sum", weights, axes), largest)
    )


lowers("_softmax")(functools.partial(_softmax, "{1} / {2}"))
lowers("_safe_softmax")(functools.partial(_softmax, 'tl.where({3} == float("-inf"), 0, {1} / {2})'))
lowers("_log_softmax")(functools.partial(_softmax, "{0} - libdevice.log({2})"))


def first_extremum(name: str, x: Value, axes: Sequence[int], places: Value) -> tuple[Value, Value]:
    """The extremum, and the least of `places` at which it is. x must give the same bits twice."""
    best = reduce(name, cast(x, widened(x.dtype)), axes)
    is_best = apply("({0} == {1}) | ({0} != {0})", tl.int1, cast(x, best.dtype), best)
    return best, reduce("min", where(is_best, places, constant(2**31 - 1, tl.int32)), axes)


def _located(name: str, outs: Any, x: Value, axis: int | None = None, *_: Any) -> Any:
    axes = _axes(x, axis)
    steps = dense_strides(tuple(x.shape[n] if n in axes else 1 for n in range(x.ndim)))
    best, place = first_extremum(name, stored(x), axes, position(x.shape, steps))
    if isinstance(outs, TensorType):
        return _result(outs, place)
    return list(map(_result, outs, (best, place)))


lowers("argmax max.dim", "kernel")(functools.partial(_located, "max"))
lowers("argmin min.dim", "kernel")(functools.partial(_located, "min"))
