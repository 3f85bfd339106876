from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest
import torch
from toy_ops import SUBTRACT

from pykern.bench import Op, Tolerance
from pykern.bench._inputs import DTYPES
from pykern.bench._verify import check, compare, to_torch

NAN, INF = float("nan"), float("inf")
EXACT, LOOSE = Tolerance(), Tolerance(rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32, np.float64])
@pytest.mark.parametrize(
    ("got", "expected", "tolerance", "ok"),
    [
        (NAN, -NAN, EXACT, True),
        (INF, INF, EXACT, True),
        (NAN, 1, LOOSE, False),
        (1, NAN, LOOSE, False),
        (1, INF, LOOSE, False),
        (-INF, INF, LOOSE, False),
        (INF, 1, Tolerance(atol=INF), False),
        (0.0, -0.0, EXACT, False),
        (0.0, -0.0, LOOSE, True),
        (1.25, 1, Tolerance(rtol=0.125, atol=0.125), True),
        (1.25, 1, Tolerance(rtol=0.125, atol=0.12), False),
    ],
)
def test_one_float(got, expected, tolerance, ok, dtype):
    verdict = compare(np.array(got, dtype), to_torch(np.array(expected, dtype)), tolerance)
    assert verdict.ok == ok


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_integers_too_large_for_a_float_differ_by_one(dtype):
    verdict = compare(np.array([2**62 + 1], dtype), to_torch(np.array([2**62], dtype)), EXACT)
    assert (verdict.ok, verdict.max_error) == (False, 1)


def test_one_wrong_element_among_many_is_named():
    got = np.ones((3, 100_000), np.float32)
    got[2, 99_999] = 1.5
    assert compare(got, torch.ones(3, 100_000), LOOSE) == (
        False,
        0.5,
        "1 of 300000 elements differ; the first, at [2, 99999], is 1.5 and should be 1.0",
    )


def test_bounds_and_alternatives_hold_for_their_own_elements_only():
    tolerance = Tolerance(atol=torch.tensor([0.0, 0.5]), alternatives=(torch.tensor([7.0, 0.0]),))
    assert compare(np.float32([7, 0.5]), torch.zeros(2), tolerance).ok
    assert not compare(np.float32([0.5, 0]), torch.zeros(2), tolerance).ok
    assert not compare(np.float32([0, 7]), torch.zeros(2), tolerance).ok


def test_shape_and_dtype_must_agree():
    assert "expected float32[2, 1]" in compare(np.float32([0, 0]), torch.zeros(2, 1), LOOSE).reason
    assert "got float16[2]" in compare(np.float16([0, 0]), torch.zeros(2), LOOSE).reason


def test_a_slightly_wrong_op_fails():
    inputs = np.random.default_rng(0).random((2, 1000), np.float32)
    op = replace(SUBTRACT, tolerance=lambda *inputs, **attrs: Tolerance(atol=1e-6))
    assert check(op, inputs, {}) == (True, 0, "")
    wrong = check(op, inputs, {"error": 2e-6})
    assert not wrong.ok
    assert wrong.max_error == pytest.approx(2e-6, rel=0.05)


def test_an_unwritten_element_fails_even_where_the_answer_is_zero():
    ones = np.ones(1000, np.float32)
    verdict = check(SUBTRACT, [ones, ones], {"skip": 1})
    assert verdict.reason.startswith("1 of 1000 elements differ; the first, at [999]")


@pytest.mark.parametrize("dtype", DTYPES.values(), ids=DTYPES)
def test_no_expected_value_lets_an_idle_op_pass(dtype):
    patterns = np.repeat(np.uint8([0, 1] if dtype.kind == "b" else [0, 1, 0x7F, 0x80, 0xFF]), 8)
    values = patterns.view(dtype)
    idle = Op("Idle", lambda x, out: None, lambda x: x)
    assert check(idle, [values], {}).reason.startswith(f"{values.size} of {values.size} ")


@pytest.mark.parametrize(
    ("values", "others"), [(np.float32([1, NAN]), [NAN, INF]), (np.int8([0, -128]), [-128, 0])]
)
def test_no_alternative_lets_an_idle_op_pass(values, others):
    tolerance = Tolerance(alternatives=(torch.tensor(others),))
    idle = Op("Idle", lambda x, out: None, lambda x: x, lambda x: tolerance)
    assert check(idle, [values], {}).reason.startswith("2 of 2 ")


def test_further_outputs_must_be_exact():
    def twice(x, out):
        for target in out:
            target.copy_(x)

    op = Op("Twice", twice, lambda x: (x + 1e-4, x + 1e-4), lambda x: LOOSE)
    assert check(op, [np.float32([1])], {}, outputs=2).reason.startswith("output 1: ")
