"""Kernels that wgpu accepts, and that a browser's stricter compiler could refuse."""

import numpy as np
import pytest

import pykern
import pykern.language as tl


def test_the_browser_refuses_what_wgpu_lets_pass(browser):
    code = """@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) thread: u32) {
        if thread == 0u { workgroupBarrier(); }
    }"""
    assert "uniform" in browser.compile_errors(code)


@pykern.jit
def before_the_start(x_ptr, out_ptr, first):
    i = tl.arange(0, 128)
    tl.store(out_ptr + i, tl.load(x_ptr + i) + tl.load(x_ptr - 1, mask=first < 0, other=3))
    tl.store(out_ptr - 5, 1, mask=first < 0)


@pykern.jit
def atomic_before_the_start(x_ptr, out_ptr, first):
    i = tl.arange(0, 128)
    tl.store(out_ptr + i, tl.load(x_ptr + i))
    tl.atomic_add(out_ptr - 1, 1, mask=first < 0)


@pykern.jit
def constants_that_overflow(x_ptr, out_ptr, first):
    i, most, huge, zero = tl.arange(0, 128), 2**31 - 1, 3e38, 0
    integer = tl.load(x_ptr + i).to(tl.int32)
    tl.store(out_ptr + i, most * most + (first << 40) + integer // zero + (huge * huge > 1 / zero))


@pykern.jit
def barriers_under_what_threads_computed(x_ptr, out_ptr, first):
    i = tl.arange(0, 128)
    tl.store(out_ptr + i, tl.load(x_ptr + i))
    rounds = 0
    if tl.load(out_ptr + 1) > 0:
        rounds = tl.max(tl.load(out_ptr + i)).to(tl.int32)
    for done in range(rounds):
        if tl.min(tl.load(out_ptr + i)) > first:
            return
        tl.store(out_ptr + i, tl.load(out_ptr + 127 - i) + done)


@pytest.mark.parametrize(
    ("kernel", "dtype"),
    [
        *((before_the_start, dtype) for dtype in (np.float32, np.int8, np.int64)),
        (atomic_before_the_start, np.int32),
        (constants_that_overflow, np.int32),
        (barriers_under_what_threads_computed, np.int32),
    ],
)
def test_the_browser_agrees_with_the_device(browser, kernel, dtype):
    def launch(x):
        out = pykern.empty_like(x)
        kernel[(1,)](x, out, 7)
        return out

    x = np.arange(128).astype(dtype)
    np.testing.assert_array_equal(browser.call(launch, x)[0], launch(pykern.asarray(x)).numpy())
