"""The types that the mathematical functions take and give, and those on integers."""

import ml_dtypes
import numpy as np
import pytest
from library_helpers import elementwise

import pykern
import pykern.language as tl
from pykern.language.extra import libdevice

VALUES = np.array([0.0, -0.0, 1.5, -2.5, 1e-3, 100, np.inf, -np.inf, np.nan])


def integers(dtype, seed=0):
    limits = np.iinfo(dtype)
    rng = np.random.default_rng(seed)
    random = rng.integers(limits.min, limits.max, 200, dtype) >> rng.integers(0, 32, 200, dtype)
    return np.concatenate([np.array([0, 1, limits.min, limits.max], dtype), random])


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_half_types_compute_in_float32_and_round_once(executor, dtype):
    x = np.linspace(-9, 9, 256).astype(dtype)
    expected = elementwise(libdevice.expm1, x.astype(np.float32)).astype(dtype)
    np.testing.assert_array_equal(elementwise(libdevice.expm1, x), expected)


def test_integers_give_float32(executor):
    got = elementwise(tl.sqrt_rn, np.int32([0, 1, 144]), result=np.float32)
    assert got.tolist() == [0, 1, 12]


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize(
    ("name", "reference", "result"),
    [
        ("isnan", np.isnan, bool),
        ("isinf", np.isinf, bool),
        ("finitef", np.isfinite, bool),
        ("signbit", np.signbit, np.int32),
        ("abs", np.abs, None),
    ],
)
def test_classification(executor, name, reference, result, dtype):
    x = VALUES.astype(dtype)
    got = elementwise(getattr(libdevice, name), x, result=result)
    np.testing.assert_array_equal(got, reference(x))


def test_float64_keeps_its_precision_or_is_refused(executor):
    x = np.array([2.0, 1e100, 2.0**40 + 0.5])
    if pykern.limits().float64:
        np.testing.assert_allclose(elementwise(tl.rsqrt, x), x**-0.5, rtol=1e-15)
        x = np.array(
            [2.5, -3.5, -0.3, 0.5 - 2**-54, 2**40 + 0.5, -(2**51) - 1.5, 2**52 + 1, np.inf]
        )
        for name in ("floor", "ceil", "trunc", "rint"):
            got = elementwise(getattr(libdevice, name), x)
            np.testing.assert_array_equal(got, getattr(np, name)(x), name)
        expected = [3, -4, 0, 0, 2**40 + 1, -(2**51) - 2, 2**52 + 1, np.inf]
        assert elementwise(libdevice.round, x).tolist() == expected
    with pytest.raises(pykern.CompileError, match="float64"):
        elementwise(libdevice.tgamma, x)


@pytest.mark.parametrize(
    ("name", "result", "expected"),
    [
        ("llrint", np.int64, [0, 2, 2, -2, -1]),
        ("llround", np.int64, [1, 2, 3, -3, -1]),
        ("float2int_rn", np.int32, [0, 2, 2, -2, -1]),
        ("float2int_rz", np.int32, [0, 1, 2, -2, 0]),
        ("float2int_rd", np.int32, [0, 1, 2, -3, -1]),
        ("float2int_ru", np.int32, [1, 2, 3, -2, 0]),
        ("ilogb", np.int32, [-1, 0, 1, 1, -1]),
    ],
)
def test_floats_to_integers(executor, name, result, expected):
    x = np.float32([0.5, 1.5, 2.5, -2.5, -0.75])
    assert elementwise(getattr(libdevice, name), x, result=result).tolist() == expected


def test_ldexp_spans_the_whole_range(executor):
    x = np.float32([3, 2.0**-120, 2.0**120, 1, -1, 0, np.inf])
    power = np.int32([2, 240, -240, 2**31 - 1, -(2**31), 300, -300])
    expected = [12, 2.0**120, 2.0**-120, np.inf, 0, 0, np.inf]
    assert elementwise(libdevice.ldexp, x, power).tolist() == expected


@pykern.jit
def powers(x_ptr, k_ptr, out_ptr):
    i = tl.arange(0, 4)
    x, k = tl.load(x_ptr + i), tl.load(k_ptr + i)
    results = (x**2.0, x**-1, x**0.5, x**k, 2.0**x, 10000**x, k**0.5, x**21, tl.math.pow(x, 3))
    for row in tl.static_range(len(results)):
        tl.store(out_ptr + 4 * row + i, results[row])


def test_the_power_operator_takes_any_mix_of_tiles_and_numbers(executor):
    x, k, out = np.float32([-2, 0.5, 3, 1.25]), np.int32([3, -2, 0, 4]), np.empty((9, 4), "f4")
    powers[(1,)](x, k, out)
    x = x.astype(np.float64)
    with np.errstate(invalid="ignore"):
        expected = [x**2, 1 / x, x**0.5, x**k, 2**x, 10000**x, k**0.5, x**21, x**3]
    np.testing.assert_allclose(out, expected, rtol=5e-7)


def test_integer_powers_are_exact(executor):
    base, exponent = np.int32([3, -3, 7, 0, 2, 1, -1, -1]), np.int32([19, 5, 40, 0, -1, -5, -3, -4])
    wrapped = (7**40 + 2**31) % 2**32 - 2**31
    expected = [3**19, -243, wrapped, 1, 0, 1, -1, 1]
    assert elementwise(libdevice.pow, base, exponent).tolist() == expected


@pytest.mark.parametrize("dtype", [np.int32, np.uint64])
def test_bit_counts(executor, dtype):
    x = integers(dtype)
    width = 8 * x.itemsize
    digits = [f"{int(value) % 2**width:0{width}b}" for value in x]
    expected = {
        libdevice.clz: [width - len(each.lstrip("0")) for each in digits],
        libdevice.popc: [each.count("1") for each in digits],
        libdevice.ffs: [each[::-1].find("1") + 1 for each in digits],
    }
    for function, counts in expected.items():
        assert elementwise(function, x, result=np.int32).tolist() == counts
    reversed_bits = elementwise(libdevice.brev, x).view(f"u{x.itemsize}")
    assert reversed_bits.tolist() == [int(each[::-1], 2) for each in digits]


@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.int64])
def test_high_products(executor, dtype):
    x, y = integers(dtype), integers(dtype, 1)[::-1].copy()
    width, unsigned = 8 * x.itemsize, f"u{x.itemsize}"
    signed = x.astype(object) * y.astype(object) >> width
    assert elementwise(libdevice.mulhi, x, y).tolist() == signed.tolist()
    plain = x.view(unsigned).astype(object) * y.view(unsigned).astype(object) >> width
    assert elementwise(tl.umulhi, x, y).view(unsigned).tolist() == plain.tolist()


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("fast_sinf", np.sin),
        ("fast_cosf", np.cos),
        ("fast_tanf", np.tan),
        ("fast_logf", np.log),
        ("fast_log2f", np.log2),
        ("fast_log10f", np.log10),
        ("fast_exp10f", lambda x: 10**x),
    ],
)
def test_fast_functions_keep_wgsl_s_bounds(executor, name, reference):
    x = np.linspace(0.1, 1.2, 64, dtype=np.float32)
    got = elementwise(getattr(libdevice, name), x)
    np.testing.assert_allclose(got, reference(x), rtol=2**-9, atol=2**-11)
