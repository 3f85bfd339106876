"""The functions that take float64, and Bessel's in both widths, against mpmath."""

import functools

import mpmath
import numpy as np
import pytest
from library_helpers import elementwise
from tiles import check, name_of, sample

import pykern
import pykern.language as tl
from pykern.language.extra import libdevice

INF, NAN = np.inf, np.nan
NEAREST_TO_A_QUARTER_TURN = 6381956970095103 * 2.0**797


@pytest.fixture
def float64(executor):
    if not pykern.limits().float64:
        pytest.skip("the adapter has no float64")


def spread(dtype, count):
    """Positive numbers of every size, and more of them where the functions change their method."""
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    parts = [2 ** rng.uniform(*span, count) for span in ((info.minexp, info.maxexp - 1), (-8, 24))]
    parts += [rng.uniform(0, reach, count) for reach in (2, 20, np.log(info.max))]
    return np.concatenate([*parts, 1 + rng.normal(0, 1e-6, 8), [8, 18, info.tiny]]).astype(dtype)


@functools.cache
def exact(reference, values):
    with mpmath.workprec(80):
        return np.array([float(reference(mpmath.mpf(each))) for each in values])


def assert_within(units, function, reference, x, at_least=0.0):
    info, expected = np.finfo(x.dtype), exact(reference, tuple(x.tolist()))
    np.testing.assert_allclose(
        elementwise(function, x),
        np.where(np.abs(expected) > info.max, np.copysign(INF, expected), expected),
        rtol=units * info.eps,
        atol=units * info.eps * at_least + info.tiny,
    )


def held(reference):
    """mpmath would work out the digits of a result that is far beyond any float."""
    return lambda x: reference(max(-2000, min(x, 2000)))


# The function, its reference, and its results at 0, infinity and minus infinity.
ELEMENTARY = {
    "exp": (tl.exp, held(mpmath.exp), [1, INF, 0]),
    "libdevice.exp": (libdevice.exp, held(mpmath.exp), [1, INF, 0]),
    "exp2": (tl.exp2, held(lambda x: mpmath.power(2, x)), [1, INF, 0]),
    "sigmoid": (tl.sigmoid, held(mpmath.sigmoid), [0.5, 1, 0]),
    "erf": (tl.erf, held(mpmath.erf), [0, 1, -1]),
    "log": (tl.log, mpmath.log, [-INF, INF, NAN]),
    "log2": (tl.log2, lambda x: mpmath.log(x, 2), [-INF, INF, NAN]),
    "log10": (libdevice.log10, mpmath.log10, [-INF, INF, NAN]),
    "sin": (tl.sin, mpmath.sin, [0, NAN, NAN]),
    "cos": (tl.cos, mpmath.cos, [1, NAN, NAN]),
    "tan": (libdevice.tan, mpmath.tan, [0, NAN, NAN]),
}
# The reference, the sign that a negative argument gives, and the results at 0 and infinity.
BESSEL = {
    "j0": (functools.partial(mpmath.besselj, 0), 1, [1, 0]),
    "j1": (functools.partial(mpmath.besselj, 1), -1, [0, 0]),
    "y0": (functools.partial(mpmath.bessely, 0), NAN, [-INF, 0]),
    "y1": (functools.partial(mpmath.bessely, 1), NAN, [-INF, 0]),
    "cyl_bessel_i0": (held(functools.partial(mpmath.besseli, 0)), 1, [1, INF]),
    "cyl_bessel_i1": (held(functools.partial(mpmath.besseli, 1)), -1, [0, INF]),
}


@pytest.mark.parametrize("name", ELEMENTARY)
def test_elementary_functions(float64, name):
    function, reference, at_the_ends = ELEMENTARY[name]
    x = np.r_[spread(np.float64, 150), np.arange(1, 30) * np.pi / 2, NEAREST_TO_A_QUARTER_TURN]
    assert_within(4, function, reference, np.r_[x, 5e-324] if "log" in name else np.r_[x, -x])
    ends = elementwise(function, np.array([0, INF, -INF, NAN]))
    np.testing.assert_array_equal(ends, [*at_the_ends, NAN])


def test_softmax(float64):
    x = sample((3, 5), np.float64) / 3
    check(tl.softmax, [x], np.exp(x) / np.exp(x).sum(1, keepdims=True), 1, rtol=1e-14)


@pytest.mark.parametrize("dtype", [np.float32, np.float64], ids=name_of)
@pytest.mark.parametrize("name", BESSEL)
def test_bessel_functions(request, executor, name, dtype):
    if dtype is np.float64:
        request.getfixturevalue("float64")
    function, (reference, sign, at_the_ends) = getattr(libdevice, name), BESSEL[name]
    x, oscillates = spread(dtype, 12), "bessel" not in name
    assert_within(4 if oscillates else 16, function, reference, x, at_least=oscillates)
    np.testing.assert_array_equal(elementwise(function, -x), sign * elementwise(function, x))
    ends = elementwise(function, np.resize(dtype([0, INF, NAN]), x.size))
    np.testing.assert_array_equal(ends[:3], [*at_the_ends, NAN])
