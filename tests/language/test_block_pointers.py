import numpy as np
import pytest

import pykern
import pykern.language as tl


@pykern.jit
def window(x_ptr, out_ptr, top, left, row_stride, column_stride, PADDING: tl.constexpr):
    block = tl.make_block_ptr(
        x_ptr, (5, 6), (row_stride, column_stride), (top, left), (4, 8), order=(1, 0)
    )
    whole = tl.make_block_ptr(out_ptr, [4, 8], [8, 1], [0, 0], [4, 8], [1, 0])
    values = tl.load(block, boundary_check=(0, 1), padding_option=PADDING)
    tl.store(whole, values.to(whole.dtype.element_ty).to(whole.type.element_ty))


@pytest.mark.parametrize(("padding", "fill"), [("zero", 0), ("nan", np.nan)])
@pytest.mark.parametrize(("top", "left"), [(3, 3), (-3, -1)])
def test_a_window_is_padded_on_every_side(executor, top, left, padding, fill):
    x, out = np.arange(1, 31, dtype=np.float32).reshape(6, 5).T, np.empty((4, 8), np.float16)
    window[(1,)](x, out, top, left, 1, 5, padding)
    padded = np.pad(x, 8, constant_values=fill)
    np.testing.assert_array_equal(out, padded[8 + top : 12 + top, 8 + left : 16 + left])


@pykern.jit
def double(x_ptr, n, skip):
    block = tl.make_block_ptr(x_ptr, (n,), (1,), (0,), (16,), (0,))
    tl.advance(block, (5,))
    if skip > 0:
        block = block.advance([skip])
    for _ in range(tl.cdiv(n, 16)):
        tl.store(block, 2 * tl.load(block, boundary_check=(0,)), boundary_check=(0,))
        block = tl.advance(block, (16,))


def test_loops_and_branches_carry_a_block_pointer(executor):
    x = np.ones(64, np.int32)
    double[(1,)](x, 50, 3)
    assert x.tolist() == [1] * 3 + [2] * 47 + [1] * 14


@pykern.jit
def misuse(x_ptr, FAULT: tl.constexpr):
    base = x_ptr + tl.arange(0, 4) if FAULT == "base" else x_ptr
    strides: tl.constexpr = (1,) if FAULT == "strides" else (4, 1)
    order: tl.constexpr = (0, 0) if FAULT == "order" else (1, 0)
    block = tl.make_block_ptr(base, (4, 4), strides, (0, 0), (4, 4), order)
    block = tl.advance(x_ptr if FAULT == "plain" else block, (0.5 if FAULT == "float" else 0, 0))
    tl.load(block, boundary_check=(2,))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("base", "base is one pointer"),
        ("strides", "strides has 1 items, but the block has 2 axes"),
        ("order", "not an order"),
        ("plain", "advance takes a block pointer"),
        ("float", "offsets must hold scalar integers"),
        ("axis", "no axis 2"),
    ],
)
def test_misuse_is_named(executor, fault, message):
    with pytest.raises(pykern.CompileError, match=message):
        misuse[(1,)](np.zeros(16, np.float32), fault)
