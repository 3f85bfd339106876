"""Hypothesis helpers that the ops' tests share: values, memory layouts and kinds of array."""

import ml_dtypes
import numpy as np
import torch
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

import pykern

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
FLOATS = [np.dtype(np.float32), np.dtype(np.float16), BFLOAT16]


def quick(examples):
    """Settings for a test that tries the same examples on every run."""
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


def is_float(dtype):
    return np.dtype(dtype).kind not in "iub"


def special_values(dtype):
    """The values at which arithmetic on this dtype tends to break."""
    if not is_float(dtype):
        info = np.iinfo(dtype)
        values = [0, 1, 2, info.max, info.max - 1, info.max // 2 + 1, info.min, info.min + 1]
        return np.array(values + [-1, -2] * (info.min < 0), dtype)
    info = ml_dtypes.finfo(dtype)
    sizes = [0.0, 1.0, np.inf, info.max, info.smallest_normal, info.smallest_subnormal]
    return np.array([np.nan, *(sign * float(size) for size in sizes for sign in (1, -1))], dtype)


@st.composite
def arrays(draw, shape, dtype, specials=None, scale=2.0):
    """Normal floats, or integers of the whole range. Some draws have `specials` mixed in."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    if is_float(dtype):
        values = np.asarray(rng.standard_normal(shape) * scale).astype(dtype)
    else:
        info = np.iinfo(dtype)
        values = np.asarray(rng.integers(info.min, info.max, shape, dtype, endpoint=True))
    specials = special_values(dtype) if specials is None else np.array(specials, dtype)
    if specials.size:
        chosen = np.asarray(rng.random(shape) < draw(st.sampled_from([0.0, 0.05, 0.5])))
        values[chosen] = rng.choice(specials, chosen.sum())
    return values


def to_torch(array):
    """A torch copy of a NumPy array, bfloat16 included."""
    array = np.array(array, order="C")
    if array.dtype == BFLOAT16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def to_numpy(array):
    """Any kind of array as a NumPy array, bfloat16 included."""
    if isinstance(array, torch.Tensor) and array.dtype == torch.bfloat16:
        return array.view(torch.int16).numpy().view(BFLOAT16)
    return np.asarray(array)


KINDS = {"numpy": np.array, "torch": to_torch, "tensor": pykern.asarray}
LAYOUTS = ["contiguous", "offset", "sliced", "transposed", "reversed", "read-only"]


def arrange(values, kind, layout):
    """The same values, as this kind of array and in this layout, where the kind has it."""
    convert = KINDS[kind]
    if layout == "offset":
        return convert(np.concatenate([np.ones(1, values.dtype), values.ravel()]))[1:].reshape(
            values.shape
        )
    if layout == "sliced":
        return convert(np.stack([np.ones_like(values), values], -1))[..., 1]
    if layout == "transposed" and values.ndim > 1:
        array = convert(np.ascontiguousarray(values.swapaxes(0, -1)))
        return array.swapaxes(0, -1) if kind == "numpy" else array.transpose(0, -1)
    if layout == "reversed" and values.ndim and kind != "torch":
        return convert(values[..., ::-1].copy())[..., ::-1]
    array = convert(values)
    if layout == "read-only" and kind == "numpy":
        array.flags.writeable = False
    return array


def arranged(values):
    """The same values, as any kind of array in any layout."""
    kinds, layouts = st.sampled_from(list(KINDS)), st.sampled_from(LAYOUTS)
    return st.builds(arrange, st.just(values), kinds, layouts)


def assert_same_bits(got, expected):
    """Equal in dtype, shape and bits, the sign of zero included. Any NaN matches any other."""
    got, expected = to_numpy(got), to_numpy(expected)
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    bits = f"u{got.itemsize}"
    with np.errstate(invalid="ignore"):
        wrong = (got.view(bits) != expected.view(bits)) & ~((got != got) & (expected != expected))
    assert not wrong.any(), (
        f"{wrong.sum()} differ, first at {np.argwhere(wrong)[:4].tolist()}: "
        f"got {got[wrong][:4]}, expected {expected[wrong][:4]}"
    )
