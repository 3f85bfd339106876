import numpy as np
import pytest

import pykern
import pykern.language as tl

# What Triton 3.6 gives for the kernel below: seed, offsets, words, uniform and normal numbers.
TRITON = [
    (
        123,
        np.int32([0, 2147483647]),
        "11237CDC 4BADE635 66FF3DD8 C0B1F6BD BFB09D90 46DF8F23 30DB7E52 9B494B5B",
        "0.13389549 0.5912444 0.8046643 0.49456894 0.5024226 0.5536974 0.38169837 0.78682566",
        "0.67530435 -1.0246112 -1.888215 0.034977708 -0.8638191 0.24934874 0.794005 -1.0583472",
    ),
    (
        -5,
        np.int32([1, -1]),
        "697FB707 7204A024 0CC759C7 78842D7B B8039F69 0A496A2D A8572171 8FA18DA5",
        "0.82421 0.8907661 0.09983369 0.9415337 0.5623894 0.080365434 0.6848409 0.87788224",
        "0.50344443 0.44889426 0.3649706 -0.17274484 -0.4270854 1.6163125 -0.9842356 -1.5588061",
    ),
    (
        2**40 + 7,
        np.int64([3, 8589934595]),
        "8A50E7D9 EC8C3B0D 0CB1D75D 4E16112E 1F3F13EE A7B31169 70995A28 06899C5F",
        "0.9194059 0.15197049 0.09917728 0.61004835 0.24411246 0.6898477 0.87967986 0.051074546",
        "0.33289397 -1.4953206 0.23924223 -1.2378023 1.2218865 0.81773204 -1.1520616 0.2718146",
    ),
]


@pykern.jit
def streams(offsets_ptr, words_ptr, floats_ptr, seed):
    i = tl.arange(0, 2)
    offsets = tl.load(offsets_ptr + i)
    words = tl.randint4x(seed, offsets)
    uniform, normal = tl.rand4x(seed, offsets), tl.randn4x(seed, offsets)
    for k in tl.static_range(4):
        tl.store(words_ptr + 2 * k + i, words[k])
        tl.store(floats_ptr + 2 * k + i, uniform[k])
        tl.store(floats_ptr + 8 + 2 * k + i, normal[k])


@pytest.mark.parametrize(("seed", "offsets", "words", "uniform", "normal"), TRITON)
def test_the_streams_are_triton_s(executor, seed, offsets, words, uniform, normal):
    got_words, floats = np.empty(8, np.uint32), np.empty(16, np.float32)
    streams[(1,)](offsets, got_words, floats, seed)
    assert got_words.tolist() == [int(word, 16) for word in words.split()]
    np.testing.assert_array_equal(floats[:8], np.float32(uniform.split()))
    np.testing.assert_allclose(floats[8:], np.float32(normal.split()), atol=2e-6)


@pykern.jit
def single(out_ptr):
    tl.store(out_ptr, (tl.randint(123, 0) >> 8).to(tl.float32))
    tl.store(out_ptr + 1, tl.rand(123, 0))
    tl.store(out_ptr + 2, tl.randn(123, 0))
    tl.store(out_ptr + 3, tl.uint_to_uniform_float(0x7FFFFFFF))
    tl.store(out_ptr + 4, tl.uint_to_uniform_float(0x80000000))


def test_single_numbers_start_the_streams_and_stay_below_one(executor):
    out = np.empty(5, np.float32)
    single[(1,)](out)
    word, uniform, normal = (each.split()[0] for each in TRITON[0][2:])
    assert out[0] == int(word, 16) >> 8
    np.testing.assert_allclose(out[1:3], np.float32([uniform, normal]), atol=2e-6)
    assert out[3] == out[4] == np.nextafter(np.float32(1), 0)


@pykern.jit
def wide(counter_ptr, out_ptr):
    counter = tl.load(counter_ptr)
    words = tl.philox(2**63 + 5, counter, 0, 0, 0)
    for k in tl.static_range(4):
        tl.store(out_ptr + k, words[k])


def test_philox_on_64_bit_counters_is_numpy_s(executor):
    out = np.empty(4, np.uint64)
    wide[(1,)](np.uint64([2**50 + 1]), out)
    # NumPy steps its counter before it draws.
    np.testing.assert_array_equal(out, np.random.Philox(counter=2**50, key=2**63 + 5).random_raw(4))
