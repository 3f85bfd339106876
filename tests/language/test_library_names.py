"""The small helpers, Triton's other import paths, and the names that pykern lacks."""

import numpy as np
import pytest
import torch

import pykern
import pykern.language as tl
from pykern.language.standard import _log2


@pykern.jit
def softmax(x_ptr, DIM: tl.constexpr):
    at = x_ptr + tl.arange(0, 6)[:, None] * 6 + tl.arange(0, 6)
    tl.store(at, tl.softmax(tl.load(at), DIM))


@pytest.mark.parametrize("dim", [None, 1])
def test_softmax(executor, dim):
    x = torch.randn(6, 6, generator=torch.manual_seed(0)) + 500
    expected = x.softmax(dim or 0)
    softmax[(1,)](x, dim)
    torch.testing.assert_close(x, expected)


@pykern.jit
def swizzled(out_ptr):
    i, j = tl.program_id(0), tl.program_id(1)
    row, column = tl.swizzle2d(i, j, tl.num_programs(0), 3, 3)
    tl.store(out_ptr + row * 3 + column, i * 3 + j)


def test_swizzle2d_with_a_short_last_group(executor):
    out = np.empty((5, 3), np.int32)
    swizzled[(5, 3)](out)
    assert out.tolist() == [[0, 3, 6], [1, 4, 7], [2, 5, 8], [9, 11, 13], [10, 12, 14]]


@tl.constexpr_function
def digits(number, base=10):
    return len(np.base_repr(number, base))


@pykern.jit
def by_other_paths(x_ptr: tl.const, out_ptr):
    size = 9
    i = tl.core.arange(0, digits(size, base=2))
    x = tl.load(x_ptr + i).to(tl.core.get_int_dtype(bitwidth=32, signed=True))
    y = tl.math.fma(x, 2.0, _log2(8)) + tl.extra.cuda.libdevice.floor(0.5) + tl.math.max(x, 2)
    while tl.condition(size > 0, disable_licm=True):
        size -= 4
    tl.store(out_ptr + i, y + tl.standard.sum(x) + size)


def test_other_import_paths(executor):
    x, out = np.int8([1, 2, 3, 4]), np.empty(4, np.float32)
    by_other_paths[(1,)](x, out)
    np.testing.assert_array_equal(out, 2 * x + 3 + np.maximum(x, 2) + 10 - 3)


@pykern.jit
def lacking(x_ptr, WHAT: tl.constexpr):
    x = tl.load(x_ptr)
    if x.dtype == tl.float8e5b16:
        x = x * 2
    if WHAT == "descriptor":
        tl._experimental_descriptor_load(x_ptr, [0], [1], tl.float32)
    if WHAT == "cast":
        x = x.to(tl.float8e4b15)
    if WHAT == "zeros":
        x = tl.zeros([4], tl.float8e4b15)
    if WHAT == "assembly":
        x = tl.inline_asm_elementwise("mov.b32 $0, $1;", "=r,r", [x], tl.float32, True, 1)
    if WHAT == "bessel":
        x = tl.extra.libdevice.jn(2, x)
    tl.store(x_ptr, x + 1)


@pytest.mark.parametrize(
    ("what", "name", "alternative"),
    [
        ("descriptor", "_experimental_descriptor_load", "make_tensor_descriptor"),
        ("cast", "float8e4b15", "tl.float8e5"),
        ("zeros", "float8e4b15", "tl.float8e5"),
        ("assembly", "inline_asm_elementwise", "@pykern.jit"),
        ("bessel", "jn", "orders 0 and 1"),
    ],
)
def test_using_a_lacking_name_says_what_to_use(executor, what, name, alternative):
    with pytest.raises(pykern.CompileError, match=f"{name}.* unsupported") as raised:
        lacking[(1,)](np.zeros(1, np.float32), what)
    assert alternative in f"{raised.value.message} {raised.value.hint}"


def test_mentioning_a_lacking_name_is_harmless(executor):
    assert {tl.float8e4b15: 8, tl.float16: 16}[tl.float8e4b15] == 8
    assert not hasattr(tl, "_experimental_descriptor_load")
    assert not hasattr(tl, "laod")
    x = np.ones(1, np.float32)
    lacking[(1,)](x, "nothing")
    assert x[0] == 2
