"""Contiguous, aligned accesses become wide ones without the kernel's asking."""

import re

import numpy as np
import pytest
from tiles import name_of

import pykern
import pykern.language as tl


@pykern.jit
def increment(x, out, n, STEP: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i * STEP, tl.load(x + i, mask=i < n) + 1, mask=i < n)


def words_per_access(shader):
    """For the read-only binding and the writable one, the 32-bit words in an element."""
    bindings = re.findall(r"var<storage(, *read_write)?[^>]*> *\w+: *array<(?:vec(\d))?", shader)
    return [int(width or 1) for _, width in sorted(bindings[:2], key=lambda each: bool(each[0]))]


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.float16, np.uint8], ids=name_of)
def test_aligned_accesses_are_sixteen_bytes_wide(dtype):
    x, out = pykern.zeros(8192, dtype), pykern.zeros(8192, dtype)
    shader = increment.wgsl(x, out, 8192, STEP=1, BLOCK=2048)
    assert words_per_access(shader) == [4, 4]
    assert "atomicAnd" not in shader and "atomicCompareExchange" not in shader


def test_a_store_is_narrow_where_a_wide_one_could_touch_a_neighbour():
    x, out = pykern.zeros(8192), pykern.zeros(16384)
    assert words_per_access(increment.wgsl(x, out, 8191, STEP=1, BLOCK=2048))[1] == 1
    assert words_per_access(increment.wgsl(x, out[1:], 8192, STEP=1, BLOCK=2048))[1] == 1
    assert words_per_access(increment.wgsl(x, out, 8192, STEP=2, BLOCK=2048))[1] == 1


def test_a_huge_tile_is_a_loop():
    x, out = pykern.zeros(65536), pykern.zeros(65536)
    assert len(increment.wgsl(x, out, 65536, STEP=1, BLOCK=65536).splitlines()) < 1000
