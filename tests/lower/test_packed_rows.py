"""Rows of 8- and 16-bit elements that start inside a word."""

import numpy as np
import pytest

import pykern
import pykern.language as tl


@pykern.jit
def copy_rows(x, keep, out, start, pitch, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    row, column = tl.arange(0, ROWS)[:, None], tl.arange(0, COLUMNS)[None, :]
    value, mask = tl.load(x + row * COLUMNS + column), tl.load(keep + row * COLUMNS + column)
    # The remainder changes no real address, but wraps those of the tile's padding.
    tl.store(out + start + row * pitch + column % (COLUMNS + 1), value, mask)


@pytest.mark.parametrize("dtype", ["uint8", "float16"])
@pytest.mark.parametrize("shape", [(1, 1024), (16, 64), (5, 22), (3, 302)], ids=str)
def test_exactly_the_unmasked_elements_are_written(dtype, shape):
    random = np.random.default_rng(0)
    x, pitch = random.integers(1, 200, shape).astype(dtype), shape[1] + 1
    for start, share in [(1, 1.0), (2, 0.5), (3, 0.9)]:
        keep = random.random(shape) < share
        out = np.full(start + shape[0] * pitch + 8, 255, dtype)
        expected = out.copy()
        np.copyto(expected[start:-8].reshape(-1, pitch)[:, :-1], x, where=keep)
        copy_rows[(1,)](x, keep, out, start, pitch, *shape)
        assert out.tolist() == expected.tolist()


@pykern.jit
def write_then_read(out, seen, start):
    i = start + tl.arange(0, 2048)
    tl.store(out + i, i.to(tl.int16))
    tl.store(seen + tl.arange(0, 2048), tl.load(out + i))


def test_a_thread_waits_for_the_neighbour_that_wrote_its_element():
    out, seen = np.zeros(2060, np.int16), np.zeros(2048, np.int16)
    write_then_read[(1,)](out, seen, 3)
    assert seen.tolist() == list(range(3, 2051))
    assert "storageBarrier" in write_then_read.wgsl(out, seen, 3)
