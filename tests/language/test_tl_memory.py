"""Loads and stores: masks, alignment, packed types, views, aliasing and pointer arithmetic."""

import numpy as np
import pytest
from tiles import assert_same, bfloat16, name_of, sample

import pykern
import pykern.language as tl

pytestmark = pytest.mark.usefixtures("executor")

STORED = [np.bool_, np.int8, np.uint16, np.float16, bfloat16, np.float32, np.int64]


@pykern.jit
def copy(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, mask=i < n), mask=i < n)


@pytest.mark.parametrize("dtype", STORED, ids=name_of)
@pytest.mark.parametrize(("source", "target", "n"), [(0, 0, 1200), (0, 0, 1201), (3, 1, 1190)])
def test_a_copy_between_views_leaves_the_neighbours(dtype, source, target, n):
    x, before = sample(1216, dtype, -1, 3), sample(1216, dtype, -1, 3, seed=1)
    out = pykern.asarray(before)
    copy[(2,)](pykern.asarray(x)[source:], out[target:], n, BLOCK=1024)
    expected = before.copy()
    expected[target : target + n] = x[source : source + n]
    assert_same(out.numpy(), expected)


@pytest.mark.parametrize("dtype", [np.uint8, np.float16], ids=name_of)
@pytest.mark.parametrize("block", [1, 3, 37])
def test_programs_share_words_of_packed_elements(dtype, block):
    x, out = sample(301, dtype, 1, 99), np.zeros(301, dtype)
    copy[(pykern.cdiv(301, block),)](x, out, 301, BLOCK=block)
    assert_same(out, x)


@pykern.jit(do_not_specialize=["source", "target", "n"])
def shifted_copy(x, out, source, target, n):
    i = tl.arange(0, 512)
    keep = (i < n) & (i % 7 != 3)
    tl.store(out + target + i, tl.load(x + source + i, mask=keep), mask=keep)


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.float32], ids=name_of)
def test_every_alignment_with_holes_in_the_mask(dtype):
    x, i = sample(520, dtype, 1, 99), np.arange(512)
    for source, target, n in [(0, 0, 512), (1, 2, 509), (2, 3, 6), (3, 1, 1), (5, 4, 0)]:
        out, expected = np.zeros(520, dtype), np.zeros(520, dtype)
        shifted_copy[(1,)](x, out, source, target, n)
        kept = i[(i < n) & (i % 7 != 3)]
        expected[target + kept] = x[source + kept]
        assert_same(out, expected, f"{source=} {target=} {n=}")


@pykern.jit
def masked_loads(x, out, n):
    i = tl.arange(0, 8)
    far = tl.where(i < n, i, -(2**30))
    tl.store(out + i, tl.load(x + far, mask=i < n))
    tl.store(out + 8 + i, tl.load(x + i, mask=i < n, other=float("-inf")))
    tl.store(out + 16 + i, tl.load(x + i, mask=i < n, other=i * 10))
    tl.store(out + 24 + i, tl.load(x + 1000, mask=n < 0, other=7) + tl.load(x + 1))


@pytest.mark.parametrize("dtype", [np.float32, np.float16], ids=name_of)
def test_masked_lanes_give_other(dtype):
    out = np.zeros((4, 8), dtype)
    masked_loads[(1,)](np.array([1, 2, 3], dtype), out, 3)
    rows = [[0] * 5, [-np.inf] * 5, [30, 40, 50, 60, 70]]
    assert_same(out, np.array([*([1, 2, 3, *row] for row in rows), [9] * 8], dtype))


@pykern.jit
def permuted(x, order, gathered, scattered, N: tl.constexpr):
    i = tl.arange(0, N)
    j = tl.load(order + i)
    tl.store(gathered + i, tl.load(x + j))
    tl.store(scattered + j, tl.load(x + i))


@pytest.mark.parametrize(
    ("dtype", "index"),
    [(np.int8, np.int64), (bfloat16, np.int32), (np.int64, np.uint8)],
    ids=name_of,
)
def test_loaded_offsets_gather_and_scatter(dtype, index):
    x, order = sample(250, dtype, -99, 99), np.random.default_rng(0).permutation(250).astype(index)
    gathered, scattered = np.zeros_like(x), np.zeros_like(x)
    permuted[(1,)](x, order, gathered, scattered, 250)
    assert_same(gathered, x[order])
    assert_same(scattered[order], x)


@pykern.jit
def strided_copy(x, out, rows, columns, x_row, x_column, out_row, out_column, B: tl.constexpr):
    r = (tl.program_id(0).to(tl.int64) * B + tl.arange(0, B))[:, None]
    c = (tl.program_id(1) * B + tl.arange(0, B))[None, :]
    inside = (r < rows) & (c < columns)
    tile = tl.load(x + r * x_row + c * x_column, mask=inside)
    tl.store(out + r * out_row + c * out_column, tile, mask=inside)


@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float32], ids=name_of)
@pytest.mark.parametrize("shape", [(48, 80), (37, 45)])
def test_transposing_through_strides(dtype, shape):
    x = sample(shape, dtype, 0, 99)
    out = pykern.zeros(shape[::-1], dtype)
    source, target = pykern.asarray(x), out.T
    strided_copy[(2, 3)](source, target, *shape, *source.stride(), *target.stride(), B=32)
    assert_same(out.numpy(), x.T)


def test_arrays_keep_their_strides_and_their_gaps():
    x, out = sample((20, 30)), np.full((20, 20), -50, np.float32)
    expected = out.copy()
    expected[::2, 1:11] = x[18::-2, ::3]
    strided_copy[(1, 1)](x[18::-2, ::3], out[::2, 1:11], 10, 10, -60, 3, 40, 1, B=16)
    assert_same(out, expected)


@pykern.jit
def neighbours(x, out, N: tl.constexpr):
    i = tl.arange(0, N)
    even, odd, following = tl.load(x + 2 * i), tl.load(x + 2 * i + 1), tl.load(x + 2 * i + 2)
    tl.store(out + i, even - odd * 2 + following * 4 + tl.load(x + N - i))


@pytest.mark.parametrize("dtype", [np.int8, np.float16, np.float32], ids=name_of)
def test_overlapping_and_reversed_loads(dtype):
    x, out = sample(1025, dtype), np.zeros(512, dtype)
    neighbours[(1,)](x, out, 512)
    assert_same(out, x[:-1:2] - x[1::2] * 2 + x[2::2] * 4 + x[512:0:-1])


@pykern.jit
def scale(x, out, N: tl.constexpr):
    i = tl.program_id(0) * N + tl.arange(0, N)
    tl.store(out + i, tl.load(x + i) * 2)


@pytest.mark.parametrize("dtype", [np.int8, np.float32], ids=name_of)
def test_one_tensor_as_input_and_output(dtype):
    x = sample(2048, dtype)
    tensor = pykern.asarray(x)
    scale[(2,)](tensor, tensor, 1024)
    scale[(1,)](tensor[:1000], tensor[1001:], 1000)
    expected = x * 2
    expected[1001:2001] = expected[:1000] * 2
    assert_same(tensor.numpy(), expected)


@pykern.jit
def swap_then_clear(a, b, N: tl.constexpr):
    i = tl.arange(0, N)
    first, second = tl.load(a + i), tl.load(b + i)
    tl.store(a + i, second)
    tl.store(b + i, first)
    tl.store(a + i, tl.load(a + i) + first * 100, mask=i % 2 == 0)


def test_a_loaded_value_outlives_a_store_over_it():
    x = sample(1024, np.int32)
    tensor = pykern.asarray(x)
    swap_then_clear[(1,)](tensor[:512], tensor[512:], 512)
    expected = np.roll(x, 512)
    expected[:512:2] += x[:512:2] * 100
    assert_same(tensor.numpy(), expected)


@pykern.jit
def rotate_in_place(x, rounds, N: tl.constexpr):
    i = tl.arange(0, N)
    for _ in range(rounds):
        following = tl.load(x + (i + 1) % N)
        tl.debug_barrier()
        tl.store(x + i, following)
        tl.debug_barrier()


@pytest.mark.parametrize("dtype", [np.uint8, np.float32], ids=name_of)
def test_a_barrier_orders_accesses_by_different_threads(dtype):
    x = sample(700, dtype, 0, 200)
    expected = np.roll(x, -5)
    rotate_in_place[(1,)](x, 5, 700)
    assert_same(x, expected)


@pykern.jit
def fill(start, value):
    tl.store(start + tl.arange(0, 1024), value)


@pykern.jit
def fill_twice(x, shift):
    fill(x, 1)
    fill(x + shift, 2)


def test_two_calls_of_a_helper_store_in_order():
    x = np.zeros(1088, np.int32)
    fill_twice[(1,)](x, 64)
    assert_same(x, [1] * 64 + [2] * 1024)


@pykern.jit
def count_up(counter, out):
    before = tl.load(counter)
    tl.store(counter, before + 1)
    tl.store(out + tl.arange(0, 256), before)


def test_a_scalar_is_read_by_all_threads_before_it_is_overwritten():
    counter, out = np.int32([41]), np.zeros(256, np.int32)
    count_up[(1,)](counter, out)
    assert counter[0] == 42
    assert_same(out, np.full(256, 41))


@pykern.jit
def reinterpret(x, words, halves):
    i = tl.arange(0, 8)
    tl.store(words + i, tl.load((x + 4).to(tl.pointer_type(tl.int32)) + i))
    tl.store(halves.to(tl.pointer_type(tl.uint8)) + 3 + i, tl.load(x + i))


def test_a_pointer_cast_reinterprets_memory():
    x, words, halves = sample(40, np.uint8, 0, 256), np.zeros(8, np.int32), np.zeros(6, np.int16)
    reinterpret[(1,)](x, words, halves)
    assert_same(words, x.view(np.int32)[1:9])
    assert_same(halves.view(np.uint8), [0, 0, 0, *x[:8], 0])


@pykern.jit
def chosen_pointers(a, b, out):
    i = tl.arange(0, 6)
    if tl.program_id(0) == 0:  # noqa: SIM108
        source = a
    else:
        source = b + 1
    mixed = tl.where(i % 2 == 0, a + i, b + i)
    tl.store(out + tl.program_id(0) * 6 + i, tl.load(source + i) + tl.load(mixed) * 100)


def test_pointers_are_chosen_at_run_time():
    a, b, out = sample(7), sample(7, seed=1), np.zeros((2, 6), np.float32)
    chosen_pointers[(2,)](a, b, out)
    mixed = np.where(np.arange(6) % 2 == 0, a[:6], b[:6]) * 100
    assert_same(out, [a[:6] + mixed, b[1:] + mixed])
