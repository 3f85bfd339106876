"""Paths through the compiler that everyday kernels do not take."""

import numpy as np
import pytest

import pykern
import pykern.language as tl


@pykern.jit
def long_address(x_ptr, out_ptr, sizes, ROW: tl.constexpr, COLUMN: tl.constexpr):
    i = tl.arange(0, 4)
    row = (sizes[0] + sizes[1] + sizes[2] + sizes[3] + i).to(tl.int64)
    column = (sizes[4] + sizes[5] + sizes[6] + sizes[7]).to(tl.int64)
    tl.store(out_ptr + i, tl.load(x_ptr + (row * ROW + column * COLUMN)))


@pytest.mark.parametrize(("row", "column"), [(3, 5), (30, -7)])
def test_a_sum_of_many_terms_keeps_its_factors(executor, row, column):
    out = np.zeros(4, np.int32)
    long_address[(1,)](np.arange(999, dtype=np.int32), out, tuple(range(2, 10)), row, column)
    assert out.tolist() == [(14 + i) * row + 30 * column for i in range(4)]


@pykern.jit
def count_down(value):
    while value > 3:
        value -= 2 + tl.program_id(0)
    return value


@pykern.jit
def map_by_program(out_ptr):
    i = tl.arange(0, 8)
    tl.store(out_ptr + tl.program_id(0) * 8 + i, tl.map_elementwise(count_down, i))


def test_a_mapped_function_with_a_loop_may_ask_for_its_program(executor):
    out = np.zeros((2, 8), np.int32)
    map_by_program[(2,)](out)
    assert out.tolist() == [[0, 1, 2, 3, 2, 3, 2, 3], [0, 1, 2, 3, 1, 2, 3, 1]]


@pykern.jit
def doubled_past_ten(value):
    while True:
        if value > 10:
            return value
        value *= 2


@pykern.jit
def leave_by_return(out_ptr, n):
    tl.store(out_ptr, doubled_past_ten(n))


def test_a_helper_may_leave_an_endless_loop_only_by_return(executor):
    out = np.zeros(1, np.int32)
    leave_by_return[(1,)](out, 3)
    assert out[0] == 12


@pykern.jit
def closures(out_ptr, n):
    adders = [lambda v: v + k for k in (1, 2)]  # noqa: B023
    k = 100
    add_k = lambda v: v + k  # noqa: E731
    k = 200
    tl.store(out_ptr, adders[0](n))
    tl.store(out_ptr + 1, sum([add_k(k) for k in (1, 2)]))
    tl.store(out_ptr + 2, (lambda k: add_k(k))(n))
    tl.store(out_ptr + 3, (lambda k: lambda v: v * k)(3)(n))


def test_a_lambda_sees_the_names_of_where_it_was_written(executor):
    out = np.zeros(4, np.int32)
    closures[(1,)](out, 5)
    assert out.tolist() == [7, 403, 205, 15]


@pytest.mark.parametrize("make", [np.array, list, tuple, lambda rows: dict(enumerate(rows))])
def test_an_edit_deep_inside_a_global_is_seen(executor, make):
    table, out = make([[1, 2]]), np.zeros(1, np.int32)

    @pykern.jit
    def look_up(out_ptr):
        tl.store(out_ptr, int(table[0][1]))

    look_up[(1,)](out)
    table[0][1] = 7
    look_up[(1,)](out)
    assert out[0] == 7


@pykern.jit
def rotating_atomics(x_ptr, old_ptr, n, HOW: tl.constexpr):
    i = tl.arange(0, 256)
    for turn in range(n):
        at = x_ptr + (i + turn * 37) % 256
        if HOW == "exchange":
            tl.atomic_xchg(at, turn)
        elif HOW == "ticket":
            tl.store(old_ptr + turn * 256 + i, tl.atomic_add(at, 1))
        else:
            tl.atomic_add(at, 1)


@pytest.mark.parametrize(("how", "last"), [("exchange", 4), ("ticket", 5), ("count", 5)])
def test_the_rounds_of_an_atomic_wait_only_if_their_order_shows(how, last):
    x, old = np.zeros(256, np.int32), np.zeros((5, 256), np.int32)
    assert ("storageBarrier" in rotating_atomics.wgsl(x, old, 5, how)) == (how != "count")
    rotating_atomics[(1,)](x, old, 5, how)
    assert (x == last).all()
    assert old.T.tolist() == [[turn * (how == "ticket") for turn in range(5)]] * 256


@pykern.jit
def extremes(out_ptr, SIZES: tl.constexpr):
    tl.store(out_ptr, max(SIZES, key=abs))
    tl.store(out_ptr + 1, min(SIZES[:0], default=6))


def test_min_and_max_of_constants_keep_their_options(executor):
    out = np.zeros(2, np.int32)
    extremes[(1,)](out, (3, -9, 4))
    assert out.tolist() == [-9, 6]


@pykern.jit
def total(x_ptr, out_ptr):
    tl.store(out_ptr, tl.sum(tl.load(x_ptr + tl.arange(0, 500))))


def test_any_number_of_warps_is_rounded_down_to_a_power_of_two():
    x, out = np.arange(500, dtype=np.int32), np.zeros(1, np.int32)
    assert "@workgroup_size(64)" in total.wgsl(x, out, num_warps=3)
    total[(1,)](x, out, num_warps=3)
    assert out[0] == x.sum()


@pykern.jit
def first_word(bytes_ptr, out_ptr):
    tl.store(out_ptr, tl.load(bytes_ptr.to(tl.pointer_type(tl.int32))))


def test_a_view_that_starts_inside_a_wider_element_is_refused():
    data, out = pykern.asarray(np.arange(16, dtype=np.uint8)), pykern.zeros(1, np.int32)
    first_word[(1,)](data[4:], out)
    assert out.item() == 0x07060504
    with pytest.raises(pykern.CompileError, match="bytes_ptr is a view that may start inside"):
        first_word[(1,)](data[2:], out)


@pykern.jit
def named_like_a_builtin(out_ptr):
    subgroup_lane = tl.arange(0, 256) * 3
    tl.store(out_ptr + subgroup_lane, subgroup_lane)


def test_a_name_does_not_ask_for_the_builtin_that_it_resembles():
    assert "subgroup_invocation_id" not in named_like_a_builtin.wgsl(np.zeros(768, np.int32))
