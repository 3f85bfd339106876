"""The way into and out of an op: any kind of array outside, contiguous Tensors inside."""

import math
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import ml_dtypes
import numpy as np

import pykern
from pykern import Tensor

from ._checks import listing
from ._sizes import check_size

# A Tensor, a NumPy array or a torch tensor. torch is optional, so no type can name all three.
Array: TypeAlias = Any
DType: TypeAlias = np.dtype[Any]


class Spec(NamedTuple):
    """All that a plan may know of an array."""

    shape: tuple[int, ...]
    dtype: DType


def dtypes(*names: str) -> tuple[DType, ...]:
    return tuple(pykern.as_dtype(name) for name in names)


FLOATS = dtypes("float32", "float16", "bfloat16")


def is_torch(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def is_array(value: object) -> bool:
    return isinstance(value, (Tensor, np.ndarray, np.generic)) or is_torch(value)


def is_number(value: object) -> bool:
    """Whether this is a Python int or float, which has no dtype of its own."""
    return type(value) in (int, float)


def describe(name: str, array: Array, allowed: Sequence[DType]) -> Spec:
    """Check an argument's kind and dtype, without touching its data."""
    if not isinstance(array, Tensor):
        _check_host_array(name, array)
    elif array.dtype in allowed:
        return Spec(array.shape, array.dtype)
    return Spec(tuple(array.shape), check_dtype(f"the dtype of {name}", array.dtype, allowed))


def check_dtype(name: str, given: Any, allowed: Sequence[DType]) -> DType:
    """The dtype, in any library's spelling, if it is among the allowed."""
    if isinstance(given, np.dtype) and given in allowed:
        return given
    try:
        given = pykern.as_dtype(given)
    except TypeError:
        given = repr(given) if isinstance(given, str) else given
    else:
        if given in allowed:
            return allowed[allowed.index(given)]
    raise TypeError(f"{name} must be {listing(allowed)}, got {given}")


def check_fits(name: str, number: float, dtype: DType) -> float:
    """The number, if the dtype holds it: exactly for integers, and without overflow for floats."""
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        if info.min <= number <= info.max and number == int(number):
            return int(number)
        allowed = f"a whole number from {info.min} to {info.max}"
    else:
        floats = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
        # Half a unit past the largest value, rounding gives infinity.
        overflow = 2**floats.maxexp - 2 ** (floats.maxexp - floats.nmant - 2)
        if not overflow <= abs(number) < math.inf:
            return float(number)
        allowed = f"at most {float(floats.max):g} in size"
    raise ValueError(f"{name} must be {allowed} to fit {dtype}, got {number}")


def _check_host_array(name: str, array: Array) -> None:
    if not is_array(array):
        raise TypeError(
            f"{name} must be a pykern.Tensor, a NumPy array or a torch tensor, "
            f"got {type(array).__name__}"
        )
    if is_torch(array) and array.requires_grad and sys.modules["torch"].is_grad_enabled():
        raise ValueError(
            f"{name} requires a gradient, but pykern's ops have no backward pass; "
            f"pass {name}.detach(), or call the op under torch.no_grad()"
        )


def check_sizes(**specs: Spec) -> None:
    """Refuse any of the named arrays that the device cannot hold."""
    for name, spec in specs.items():
        check_size(name, *spec)


def check_same_dtype(**specs: Spec) -> None:
    if len({spec.dtype for spec in specs.values()}) > 1:
        given = " and ".join(str(spec.dtype) for spec in specs.values())
        raise TypeError(f"{' and '.join(specs)} must have the same dtype, got {given}")


def destinations(out: Any, specs: Sequence[Spec]) -> Sequence[Array]:
    """The arrays of `out=`, checked against the results that they are to take."""
    arrays = out if isinstance(out, (tuple, list)) else (out,)
    if len(arrays) != len(specs):
        wanted = "one array" if len(specs) == 1 else f"a tuple of {len(specs)} arrays"
        raise ValueError(f"out must be {wanted}, got {len(arrays)}")
    for place, spec in enumerate(specs):
        _check_destination("out" if len(specs) == 1 else f"out[{place}]", arrays[place], spec)
    return arrays


def _check_destination(name: str, array: Array, spec: Spec) -> None:
    shape = describe(name, array, (spec.dtype,)).shape
    if shape != spec.shape:
        raise ValueError(f"{name} must have shape {spec.shape}, got {shape}")
    is_numpy = isinstance(array, (np.ndarray, np.generic))
    if is_numpy and not array.flags.writeable:
        raise ValueError(f"{name} must be writable, got a read-only array")
    strides = array.strides if is_numpy else array.stride()
    repeats = any(size > 1 and step == 0 for size, step in zip(shape, strides, strict=True))
    if repeats and 0 not in shape:
        raise ValueError(f"{name} must have room for every element, got a broadcast view")


def deliver(result: Tensor, destination: Array) -> None:
    """Copy a result into an array of any kind and layout."""
    if isinstance(destination, Tensor):
        destination.copy_(result)
    elif isinstance(destination, np.ndarray):
        destination[...] = result.numpy()
    else:
        destination.copy_(result.torch())


def same_kind(result: Tensor, model: Array) -> Array:
    """The result as the kind of array that `model` is; a Tensor if it is none."""
    if isinstance(model, (np.ndarray, np.generic)):
        return result.numpy()
    return result.torch().to(model.device) if is_torch(model) else result
