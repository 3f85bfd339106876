"""MaxPool's results, through every kernel and every way of splitting."""

import itertools
from unittest import mock

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from strategies import (
    FLOATS,
    arranged,
    arrays,
    assert_same_bits,
    is_float,
    quick,
    special_values,
    to_torch,
)

import pykern
from pykern.device import executor as executors
from pykern.ops import max_pool
from pykern.ops._max_pool import patches, schedule
from pykern.ops._max_pool.problem import DTYPES
from pykern.ops._max_pool.reference import reference
from pykern.ops._windows import check_window

F32, F16, BF16, I8, U8 = DTYPES


def tricky(shape, dtype, seed=0):
    """Mostly negative values among zeros of both signs, subnormals, infinities and a few NaNs."""
    rng = np.random.default_rng(seed)
    if not is_float(dtype):
        info = np.iinfo(dtype)
        return rng.integers(info.min, info.max, shape, dtype, endpoint=True)
    values = (rng.standard_normal(shape) - 2.5).astype(dtype)
    for share, specials in [(0.1, [0.0, -0.0]), (0.02, special_values(dtype)), (0.001, [-np.nan])]:
        chosen = rng.random(shape) < share
        values[chosen] = rng.choice(np.array(specials, dtype), chosen.sum())
    return values


def assert_matches_reference(got, values, attrs):
    expected = reference(to_torch(values), **attrs)
    if not attrs.get("return_indices"):
        got, expected = [got], [expected]
    for result, right in zip(got, expected, strict=True):
        assert_same_bits(result, right)


def check(values, **attrs):
    """Compare with the reference, and give the kernels that ran."""
    x = pykern.asarray(values)
    with pykern.capture() as graph:
        got = max_pool(x, **attrs)
    assert_matches_reference(got, values, attrs)
    return [launch.kernel.__name__.removeprefix("pool_") for launch in graph.launches]


def window(kernel, stride=1, pad=0, **others):
    rank = len(kernel)
    return {"kernel_shape": kernel, "strides": [stride] * rank, "pads": [pad] * 2 * rank, **others}


@st.composite
def poolings(draw, most_length=14, most_kernel=5):
    rank = draw(st.integers(1, 3))

    def entries(choices, count=rank):
        return draw(st.lists(choices, min_size=count, max_size=count))

    attrs = {
        "kernel_shape": entries(st.integers(1, most_kernel)),
        "strides": entries(st.sampled_from([1, 2, 2, 3, 5])),
        "dilations": entries(st.sampled_from([1, 1, 1, 1, 2, 3])),
        "auto_pad": draw(st.sampled_from(["NOTSET"] * 4 + ["SAME_UPPER", "SAME_LOWER", "VALID"])),
        "ceil_mode": draw(st.integers(0, 1)),
        "storage_order": draw(st.integers(0, 1)),
        "return_indices": draw(st.booleans()),
    }
    if attrs["auto_pad"] == "NOTSET":
        attrs["pads"] = entries(st.sampled_from([0, 0, 1, 1, 2, 6]), 2 * rank)
    shape = (*entries(st.sampled_from([1, 2, 3]), 2), *entries(st.integers(1, most_length)))
    shaping = {name: attrs[name] for name in attrs.keys() - {"storage_order", "return_indices"}}
    try:
        axes = check_window(**shaping).axes(shape)
    except ValueError:
        assume(False)
    assume(all(axis.out for axis in axes))
    return draw(arrays(shape, draw(st.sampled_from(DTYPES)))), attrs


@quick(30)
@given(poolings(), st.data())
def test_any_attributes_dtype_and_layout(pooling, data):
    values, attrs = pooling
    assert_matches_reference(max_pool(data.draw(arranged(values)), **attrs), values, attrs)


@pytest.mark.interpreter_only
@quick(100)
@given(poolings(most_length=20, most_kernel=7))
def test_every_access_is_in_bounds(pooling):
    with executors.use("interpreter"):
        check(pooling[0], **pooling[1])


@st.composite
def overlapping(draw, kernels, most_pads):
    """Values and attributes. `kernels` has the least and largest kernel for each rank."""
    rank = draw(st.sampled_from(list(kernels)))

    def each(low, high):
        return [draw(st.integers(low, high)) for _ in range(rank)]

    attrs = {
        "kernel_shape": each(*kernels[rank]),
        "strides": each(1, 3),
        "ceil_mode": draw(st.booleans()),
        "pads": each(0, most_pads[0]) + each(0, most_pads[1]),
    }
    return tricky((1, 5 - rank, *each(12, 27)), draw(st.sampled_from(DTYPES))), attrs


@pytest.mark.interpreter_only
@quick(60)
@given(overlapping({2: (2, 7), 3: (2, 4)}, (1, 3)))
def test_patches_of_any_shape(pooling):
    with executors.use("interpreter"), mock.patch.object(patches, "ENOUGH_BLOCKS", 0):
        check(pooling[0], **pooling[1])


@pytest.mark.interpreter_only
@quick(30)
@given(overlapping({2: (4, 12), 3: (4, 5)}, (3, 5)), st.booleans())
def test_strips_of_any_shape(pooling, zeros_win):
    values, attrs = pooling
    if zeros_win:
        values = np.where(values <= 0, values, 0).astype(values.dtype)
    with executors.use("interpreter"), mock.patch.object(schedule, "patches", return_value=None):
        check(values, **attrs)


VARIANTS = [
    # Rows of x and of the result that begin on a vector, on a word, or anywhere.
    ((2, 2, 9, 16), F32, window([3, 3], 2, 1), ["patches"]),
    ((2, 2, 9, 13), F32, window([3, 3], 2, 1), ["patches"]),
    ((1, 3, 9, 11), F32, window([4, 5], 1, 2), ["patches"]),
    ((2, 2, 9, 16), F16, window([3, 3], 2, 1), ["patches"]),
    ((2, 4, 9, 13), BF16, window([3, 3], 2, 1), ["patches"]),
    ((1, 3, 9, 11), F16, window([3, 2], 1, 1), ["patches"]),
    ((1, 2, 12, 24), I8, window([7, 7], 2, 3), ["patches"]),
    ((1, 3, 9, 11), U8, window([3, 3], 1, 1), ["patches"]),
    ((1, 3, 41), I8, window([4], 3, 2), ["patches"]),
    # Volumes, whose last layer of slices overlaps the one before.
    ((1, 2, 7, 6, 8), F16, window([3, 3, 3], 1, 1), ["patches"]),
    ((2, 1, 13, 7, 9), F32, window([3, 2, 3], 2, 1), ["patches"]),
    ((1, 2, 10, 7, 11), I8, window([2, 3, 3], 2), ["patches"]),
    ((1, 2, 6, 7, 8), F32, window([5, 5, 5], 1, 2), ["strips"]),
    ((1, 3, 9, 11), F32, window([5, 5], 1, 2), ["strips"]),
    ((2, 1, 13, 7, 9), F16, window([3, 3, 3], 2, 1), ["strips"]),
    ((1, 3, 23, 100), F32, window([11, 11], 2, 5), ["strips"]),
    ((2, 4, 19, 19), F16, window([13, 13], 1, 6), ["strips"]),
    ((1, 3, 14, 25), I8, window([12, 11], 3, 4), ["strips"]),
    ((1, 1, 13, 12, 12), F32, window([11, 11, 3], 1, 1), ["strips", "patches"]),
    ((2, 2, 6, 16), F32, window([2, 2], 2), ["direct"]),
    ((2, 2, 6, 14), F16, window([2, 2], 2), ["direct"]),
    ((1, 2, 4, 5, 7), U8, window([2, 2, 2], 2, ceil_mode=1), ["direct"]),
    ((1, 2, 9, 9), BF16, window([3, 3], 1, 2, dilations=[2, 3]), ["direct"]),
    ((1, 2, 9, 9), F32, window([3, 3], 2, 1, return_indices=True), ["direct"]),
    ((1, 2, 9, 9), I8, window([7, 6], 2, 3, return_indices=True, storage_order=1), ["direct"] * 2),
    ((1, 3, 31, 33), I8, window([31, 33]), ["scan"]),
    ((3, 5, 7, 7), F16, window([7, 7]), ["scan"]),
    ((1, 3, 400), F32, window([200], 7, 150), ["scan"]),
    ((1, 3, 400), F16, window([40], 3, 60, dilations=[4], return_indices=True), ["scan"]),
    ((1, 2, 200, 3), U8, window([180, 1]), ["scan"]),
    ((1, 2, 20000), F16, window([17000], 3000), ["scan"]),
    ((1, 2, 17, 32, 32), F32, window([17, 32, 32]), ["scan", "scan"]),
    ((1, 2, 131, 131), BF16, window([131, 131], return_indices=True), ["scan", "scan"]),
]


@pytest.mark.parametrize(("shape", "dtype", "attrs", "kernels"), VARIANTS)
def test_each_variant(executor, shape, dtype, attrs, kernels):
    values = tricky(shape, dtype)
    assert check(values, **attrs) == kernels
    if is_float(dtype):
        # A long window nearly always holds a NaN or an infinity, which would hide the rest.
        for ceiling in (1e3, 0):
            check(np.where(values <= ceiling, values, -1).astype(dtype), **attrs)


@pytest.mark.parametrize(
    ("shape", "dtype", "attrs"),
    [
        ((1, 150, 67, 68), F32, window([4, 5], 1, 2)),
        ((1, 90, 125, 124), BF16, window([5, 5], 2, 2)),
        ((1, 90, 125, 125), U8, window([7, 7], 2, 3)),
    ],
)
def test_enough_outputs_for_blocks_of_several_rows(shape, dtype, attrs):
    assert check(tricky(shape, dtype), **attrs) == ["patches"]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    "attrs", [window([3], 3), window([3], 1), window([3], 3, return_indices=1)]
)
def test_every_order_of_special_values(dtype, attrs):
    specials = np.append(special_values(dtype), np.array(-np.nan, dtype))
    check(np.array(list(itertools.product(specials, repeat=3)), dtype).reshape(1, 1, -1), **attrs)


@pytest.mark.parametrize("dtype", [F16, BF16])
def test_every_half_precision_value(dtype):
    values = np.random.default_rng(0).permutation(2**16).astype(np.uint16).view(dtype)
    beside_lowest = np.stack([values, np.full_like(values, -np.inf)], -1)
    assert_same_bits(max_pool(beside_lowest.reshape(1, 1, -1), [2], strides=[2]).ravel(), values)
    check(values.reshape(1, 1, -1), **window([2], 2))


def test_indices_name_the_first_maximum_and_the_last_nan():
    x = np.array([[[-0.0, 0.0, 5, 5, np.nan, np.nan, -np.inf]]], F32)
    values, indices = max_pool(x, [2], strides=[2], pads=[0, 3], return_indices=True)
    assert_same_bits(values, np.array([[[-0.0, 5, np.nan, -np.inf, -np.inf]]], F32))
    assert indices.tolist() == [[[0, 2, 5, 6, -1]]]


def test_a_lowest_integer_beats_the_padding():
    x = np.full((1, 1, 1), -128, I8)
    values, indices = max_pool(x, [2], pads=[2, 0], return_indices=True)
    assert (values.tolist(), indices.tolist()) == ([[[-128, -128]]], [[[-1, 0]]])


def test_a_huge_window_costs_only_its_real_taps():
    x = np.array([[[3, 9, 4]]], F32)
    size = 10**9
    values, indices = max_pool(x, [size], pads=[size - 1, 0], return_indices=True)
    assert (values.tolist(), indices.tolist()) == ([[[3, 9, 9]]], [[[0, 1, 1]]])


@pytest.mark.parametrize("shape", [(0, 2, 4, 4), (2, 0, 4, 4), (1, 2, 0, 4), (1, 1, 4, 0)])
@pytest.mark.parametrize("pad", [0, 2])
def test_empty_inputs(shape, pad):
    check(np.zeros(shape, F16), **window([1, 1], 1, pad, return_indices=True))


SPLITS = [
    ((5, 9, 8, 8), F32, window([3, 3], 2, 1)),
    ((1, 2, 91, 23), F16, window([3, 3], 2, 1)),
    ((1, 1, 9001), I8, window([5], 2, 2)),
    ((1, 2, 50, 30), F32, window([3, 2], 2, 1, return_indices=True, storage_order=1)),
    ((1, 1, 6, 40, 30), F32, window([3, 4, 4], 4, 1, return_indices=True)),
    ((1, 2, 70, 70), F32, window([70, 70], return_indices=True)),
    ((1, 1, 300, 20), F32, window([300, 1])),
    ((1, 1, 3000), F32, window([2500], 200)),
    ((1, 1, 3, 3), F32, window([2, 2], 1, 30, return_indices=True)),
]


@pytest.mark.parametrize(("shape", "dtype", "attrs"), SPLITS)
def test_work_is_split_over_bindings(executor, shape, dtype, attrs):
    values = tricky(shape, dtype)
    with executors.use(executor, max_binding_bytes=4096):
        assert len(check(np.where(values == values, values, -1).astype(dtype), **attrs)) > 1


@pytest.mark.interpreter_only
@quick(40)
@given(poolings(most_length=12))
def test_any_pooling_can_be_split(pooling):
    values, attrs = pooling
    with executors.use("interpreter", max_binding_bytes=2048):
        try:
            check(values, **attrs)
        except ValueError as error:
            assert "cannot be split" in str(error)
            assume(False)


@pytest.mark.parametrize("shape", [(80, 64, 112, 112), (1, 1, 6002, 6000)])
def test_an_input_larger_than_a_default_binding(shape):
    x = np.random.default_rng(0).random(shape, F32)
    rows = np.maximum(x[..., ::2, :], x[..., 1::2, :])
    expected = np.maximum(rows[..., ::2], rows[..., 1::2])
    assert np.array_equal(max_pool(x, [2, 2], strides=[2, 2]), expected)


def test_one_window_larger_than_a_default_binding():
    x = np.zeros((1, 1, 6001, 6001), F32)
    x[0, 0, 5900, 17] = x[0, 0, 6000, 3] = 1
    values, indices = max_pool(x, x.shape[2:], return_indices=True)
    assert (values.item(), indices.item()) == (1, 5900 * 6001 + 17)


@pytest.mark.parametrize("dtype", [F32, F16])
@pytest.mark.parametrize("attrs", [window([2, 2], 2), window([3, 3], 2, 1), None])
def test_image_sizes_share_their_pipelines(dtype, attrs):
    before = executors.current().pipelines_compiled
    for size in range(20, 120):
        shape = [size, size + size // 7]
        max_pool(pykern.zeros((1, 3, *shape), dtype), **(attrs or window(shape)))
    assert executors.current().pipelines_compiled - before <= 12
