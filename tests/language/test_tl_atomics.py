"""Atomics, with many lanes and many programs on one element."""

import numpy as np
import pytest
from tiles import assert_same, bfloat16, name_of, sample

import pykern
import pykern.language as tl

pytestmark = pytest.mark.usefixtures("executor")

UPDATES = {
    "add": (tl.atomic_add, np.add),
    "max": (tl.atomic_max, np.maximum),
    "min": (tl.atomic_min, np.minimum),
    "and": (tl.atomic_and, np.bitwise_and),
    "or": (tl.atomic_or, np.bitwise_or),
    "xor": (tl.atomic_xor, np.bitwise_xor),
}


def skip_without_wide_atomics(dtype):
    limits = pykern.limits()
    has_them = limits.int64_atomics and (limits.float64 or dtype is not np.float64)
    if np.dtype(dtype).itemsize == 8 and not has_them:
        pytest.skip("the adapter has no 64-bit atomics")


@pykern.jit
def scatter(bins, places, values, n, update: tl.constexpr):
    i = tl.program_id(0) * 100 + tl.arange(0, 100)
    inside = i < n
    update(bins + tl.load(places + i, mask=inside), tl.load(values + i, mask=inside), mask=inside)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *[(name, np.int32) for name in UPDATES],
        *[(name, dtype) for name in ("add", "max", "min") for dtype in (np.uint32, np.float32)],
        *[(name, dtype) for name in ("add", "max", "min") for dtype in (np.float16, bfloat16)],
        *[(name, np.int64) for name in ("add", "xor", "min")],
        ("max", np.uint64),
        ("add", np.float64),
    ],
    ids=lambda each: each if isinstance(each, str) else name_of(each),
)
def test_updates_meet_on_few_elements(name, dtype):
    update, reference = UPDATES[name]
    if dtype is not np.int64 or name == "min":
        skip_without_wide_atomics(dtype)
    places = sample(333, np.int32, 0, 61)
    values, bins = (sample(size, np.int64, seed=size).astype(dtype) for size in (333, 63))
    expected = bins.copy()
    reference.at(expected[1:], places, values)
    tensor = pykern.asarray(bins)
    scatter[(4,)](tensor[1:], places, values, 333, update)
    assert_same(tensor.numpy(), expected)


@pytest.mark.parametrize("dtype", [np.float16, bfloat16], ids=name_of)
def test_a_maximum_replaces_a_nan_and_spares_the_other_half_of_its_word(dtype):
    bins = np.uint16([0x7FFF, 0xFFC1, 0x7FC5, 0x7FFF]).view(dtype)
    scatter[(1,)](bins, np.int32([0, 1, 2]), np.array([3, -2, 5], dtype), 3, tl.atomic_max)
    assert_same(bins[:3], np.array([3, -2, 5], dtype))
    assert bins.view(np.uint16)[3] == 0x7FFF


@pykern.jit
def take_tickets(counters, per_program, per_lane):
    program, i = tl.program_id(0), tl.arange(0, 5)
    ticket = tl.atomic_add(counters, 1)
    tl.store(per_program + program * 200 + tl.arange(0, 200), ticket)
    tl.store(per_lane + program * 5 + i, tl.atomic_add(counters + 1 + i * 0, 1, sem="relaxed"))


@pytest.mark.parametrize("dtype", [np.int32, np.float32, np.int64], ids=name_of)
def test_each_element_is_updated_once_however_many_threads_run(dtype):
    skip_without_wide_atomics(dtype)
    counters, per_program, per_lane = (np.zeros(shape, dtype) for shape in (2, (9, 200), 45))
    take_tickets[(9,)](counters, per_program, per_lane)
    assert_same(counters, [9, 45])
    assert_same(np.sort(per_program, axis=0), np.arange(9).repeat(200).reshape(9, 200))
    assert_same(np.sort(per_lane), np.arange(45))


@pykern.jit
def exchange(x, y, old):
    i = tl.arange(0, 4)
    tl.store(old + i, tl.atomic_xchg(x + i, i * 10, mask=i != 2))
    tl.store(old + 4 + i, tl.atomic_cas(y + i, i + 1, -i))


@pytest.mark.parametrize("dtype", [np.int32, np.float32, np.int64, np.float64], ids=name_of)
def test_exchanges_give_the_old_values(dtype):
    skip_without_wide_atomics(dtype)
    x, y, old = np.array([5, 6, 7, 8], dtype), np.array([9, 2, 3, 1], dtype), np.ones(8, dtype)
    exchange[(1,)](x, y, old)
    assert_same(x, [0, 10, 7, 30])
    assert_same(y, [9, -1, -2, 1])
    assert_same(old, [5, 6, 0, 8, 9, 2, 3, 1])


@pykern.jit
def claim(slots, claims):
    i, program = tl.arange(0, 7), tl.program_id(0)
    old = tl.atomic_cas(slots + 1 + i, -2, program + 1)
    tl.store(claims + program * 7 + i, old == -2)


@pytest.mark.parametrize("dtype", [np.float16, bfloat16, np.int16], ids=name_of)
def test_one_program_claims_each_half_of_a_word(dtype):
    slots, claims = np.array([-2, -2, -2, 99, -2, -2, -2, -2, -2], dtype), np.empty((30, 7), bool)
    claim[(30,)](slots, claims)
    assert_same(claims.sum(0), [1, 1, 0, 1, 1, 1, 1])
    assert_same(slots.astype(int), [-2, *np.where(claims.any(0), claims.argmax(0) + 1, 99), -2])


@pykern.jit
def first_to_arrive(flag, winners):
    if tl.atomic_cas(flag, 0, 1) == 0:
        tl.atomic_add(winners, tl.sum(tl.full([300], 1, tl.int32)))


def test_an_atomic_steers_a_branch_that_reduces():
    flag, winners = np.zeros(1, np.int32), np.zeros(1, np.int32)
    first_to_arrive[(20,)](flag, winners)
    assert (flag[0], winners[0]) == (1, 300)


@pykern.jit
def accumulate_columns(x, totals):
    columns = tl.arange(0, 24)
    tile = tl.load(x + (tl.program_id(0) * 8 + tl.arange(0, 8))[:, None] * 24 + columns)
    tl.atomic_add(totals + columns, tl.sum(tile, 0))
    tl.store(totals + 24 + tl.program_id(0), tl.load(totals + 27) + tl.max(tile))


@pytest.mark.parametrize("dtype", [np.float32, np.int64], ids=name_of)
def test_atomics_loads_and_stores_share_a_tensor(dtype):
    x, totals = sample((24, 24), dtype) * 2**30, np.full(28, 2**30, dtype)
    accumulate_columns[(3,)](x, totals)
    assert_same(totals, 2**30 + np.concatenate([x.sum(0), x.reshape(3, -1).max(1), [0]]))
