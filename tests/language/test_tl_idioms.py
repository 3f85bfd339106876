"""The Python that real Triton kernels are written in."""

import linecache
import math
from typing import NamedTuple

import numpy as np
import pytest
from tiles import assert_same, check, sample

import pykern
import pykern.language as tl

pytestmark = pytest.mark.usefixtures("executor")

SCALE = tl.constexpr(3)
SHIFT: tl.constexpr = 0.5
SIZES = (tl.constexpr(2), 4)
WORKING_TYPE = tl.float16


@pykern.jit
def double(x):
    return x * 2


@pykern.jit
def affine(x, scale=SCALE, *, shift: tl.constexpr = 1):
    return x * scale + shift, x


@pykern.jit
def globals_and_defaults(x):
    scaled, same = affine(x)
    block = tl.full(SIZES, SCALE.value * SHIFT, WORKING_TYPE)
    return scaled, affine(same, shift=SHIFT, scale=2)[0], block, x * tl.constexpr(2).value


def test_globals_defaults_and_keywords():
    x = sample(5)
    check(globals_and_defaults, [x], [x * 3 + 1, x * 2 + 0.5, np.full((2, 4), 1.5, "f2"), x * 2])


@pykern.jit
def configurable(
    x,
    bias,
    out,
    n: int,
    factor: float,
    negate,
    MODE: tl.constexpr,
    OUT: "tl.constexpr" = tl.float32,
    ACTIVATION: tl.constexpr = None,
):
    i: tl.tensor = tl.arange(0, 8)
    value = tl.load(x + i, mask=i < n, eviction_policy="evict_last", cache_modifier=".ca") * factor
    if bias is not None:
        value += tl.load(bias)
    if MODE == "square":
        value *= value
    elif MODE not in ("plain", "none"):
        tl.static_assert(False, "unknown mode")
    if ACTIVATION:
        value = ACTIVATION(value)
    if negate:
        value = -value
    tl.store(out + i, value.to(OUT).to(out.dtype.element_ty), mask=i < n)


def test_none_bools_strings_types_and_functions_as_arguments():
    x, bias, out = sample(6), np.float32([0.25]), np.zeros(6, np.float32)
    configurable[(1,)](x, None, out, 6, 1.5, False, "plain")
    assert_same(out, x * 1.5)
    configurable[(1,)](x, bias, out, 6, 2.0, True, "square", OUT=tl.int32, ACTIVATION=double)
    assert_same(out, np.trunc(-2 * (x * 2 + 0.25) ** 2))


@pykern.jit
def introspect(x, out):
    tile = tl.load(x + tl.arange(0, 3)[:, None] + tl.arange(0, 2))
    facts = (
        tile.shape[0],
        len(tile.shape),
        tile.numel,
        tile.dtype.primitive_bitwidth,
        tile.dtype.is_floating(),
        tile.dtype.is_int(),
        tile.dtype == tl.float16,
        x.dtype.element_ty is tile.dtype,
        x.type.element_ty.is_fp16(),
        tile.type.scalar.is_bf16(),
        x.dtype.is_ptr(),
        isinstance(tile, tl.tensor),
    )
    for k, fact in enumerate(facts):
        tl.store(out + k, fact)


def test_types_and_shapes_are_constants():
    out = np.full(12, -1, np.int32)
    introspect[(1,)](np.zeros(4, np.float16), out)
    assert out.tolist() == [3, 2, 6, 16, 1, 0, 1, 1, 1, 0, 1, 1]


@pykern.jit
def local_constants(x, N: tl.constexpr):
    HALF: tl.constexpr = N // 2
    NAME: tl.constexpr = "wide" if N > 4 else "narrow"
    blocks = pykern.cdiv(N, 4)
    padded = tl.zeros([pykern.next_power_of_2(N)], tl.int32)
    assert N % 2 == 0, "N must be even"
    return x[:HALF], tl.arange(0, blocks), padded + len(NAME), x * math.sqrt(N - 2) + min(N, 9)


def test_constants_are_computed_in_python():
    x = sample(6)
    expected = [x[:3], np.int32([0, 1]), np.full(8, 4, np.int32), x * 2 + 6]
    check(local_constants, [x], expected, 6)


@pykern.jit
def conditions(x, n, missing: tl.constexpr):
    both = n > 0 and n < 5
    guarded = missing is not None and missing > 3
    chosen = x if n > 2 else -x
    return 0 <= x < n, x if x > 0 else 0.0, chosen, x * both + guarded, x > 3 or not n, int(x / 2)


def test_conditions_on_tiles_scalars_and_constants():
    x = sample(20)
    expected = [(x >= 0) & (x < 4), np.maximum(x, 0), x, x, x > 3, np.int32(x / 2)]
    check(conditions, [x, np.int32(4)], expected, None)


@pykern.jit
def total(*terms):
    return terms[0] if len(terms) == 1 else terms[0] + total(*terms[1:])


@pykern.jit
def containers(x, rounds):
    powers = [x**k for k in tl.static_range(3)]
    weighted = [w * power for w, power in zip((5, 3, 2), powers, strict=True) if w != 3]
    first, *rest = [*weighted, x]
    state = (first, rest[0])
    for _ in range(rounds):
        state = (state[1], state[0] + 1)
    return total(first, *rest), state[0], state[1]


def test_tuples_and_lists_of_tiles():
    x = sample(7)
    check(containers, [x, np.int32(3)], [5 + 2 * x * x + x, 2 * x * x + 1, x * 0 + 7])


class Layout(NamedTuple):
    rows: int
    strides: tuple


@pykern.jit
def with_tuples(tensors, layout):
    source, target = tensors
    i = tl.arange(0, 4)
    values = tl.load(source + i * layout.strides[0], mask=i < layout.rows)
    tl.store(target + i * layout.strides[1], values, mask=i < layout.rows)


def test_tuples_as_arguments():
    x, out = sample(9), np.zeros(5, np.float32)
    with_tuples[(1,)]((x, out), Layout(3, (3, 2)))
    assert_same(out, [x[0], 0, x[3], 0, x[6]])


@pykern.jit
def scalars(integers, floats, small, unsigned, large, real, flag):
    for k, value in enumerate((small, unsigned, large, flag, large * 2 + small)):
        tl.store(integers + k, value)
    tl.store(floats, real)


def test_numbers_keep_their_values_as_arguments():
    integers, floats = np.zeros(5, np.int64), np.zeros(1, np.float32)
    scalars[(1,)](integers, floats, -3, 2**31 + 5, -(2**40) - 1, float("-inf"), True)
    assert integers.tolist() == [-3, 2**31 + 5, -(2**40) - 1, 1, -(2**41) - 5]
    assert floats[0] == -np.inf


@pykern.jit
def ignore_labels(logits, labels, out, stride, ignored):
    row = tl.program_id(0).to(tl.int64)
    label = tl.load(labels + row)
    if label == ignored:
        tl.store(out + row, 0.0)
        return
    logits += row * stride
    columns = tl.arange(0, 8)
    others = tl.load(logits + columns, mask=columns != label, other=-float("inf"))
    tl.store(out + row, tl.load(logits + label) - tl.max(others))


def test_int64_labels_and_offsets():
    logits, labels, out = sample((3, 8)), np.int64([7, -100, 2]), np.ones(3, np.float32)
    ignore_labels[(3,)](logits, labels, out, 8, -100)
    margins = [logits[r, c] - np.delete(logits[r], c).max() for r, c in [(0, 7), (2, 2)]]
    assert_same(out, [margins[0], 0, margins[1]])


@pykern.jit
def hinted(x, out, start):
    """A docstring is allowed."""
    tl.assume(start >= 0)
    start = tl.multiple_of(start, 8)
    i = tl.max_contiguous(tl.multiple_of(start + tl.arange(0, 8), 8), 8)
    tl.device_assert(i >= 0, "negative")
    assert start < 100
    tl.static_print("tile:", i)
    tl.store(out + i, tl.load(x + i, volatile=True), cache_modifier=".cs")


def test_hints_change_nothing():
    x, out = sample(32), np.zeros(32, np.float32)
    hinted[(1,)](x, out, 24, num_warps=32, num_stages=4)
    assert_same(out, np.r_[np.zeros(24), x[24:]])


@pykern.jit
def shadowing(loop, var, fn, let):
    main, select, f32, größe, _, __x = loop + 1, var * 2, fn - 1, let * let, loop, var
    return main + select + f32 + größe + _ + __x


def test_names_that_wgsl_reserves():
    x = sample(4)
    check(shadowing, [x, x, x, x], 6 * x + x * x)


@pykern.jit
def add_all(out, terms):
    i = tl.arange(0, 4)
    tl.store(out + i, total(*[tl.load(term + i) for term in terms]))


def test_fourteen_pointers_where_the_device_allows(executor):
    terms, out = tuple(sample(4, seed=k) for k in range(13)), np.zeros(4, np.float32)
    if executor == "interpreter" or pykern.limits().max_bindings >= 14:
        add_all[(1,)](out, terms)
        assert_same(out, sum(terms))
    else:
        with pytest.raises(pykern.CompileError, match=rf"14\D+{pykern.limits().max_bindings}"):
            add_all[(1,)](out, terms)


def test_closures_and_jit_as_a_call():
    def make(amount):
        def add(x):
            return double(x) + amount

        return pykern.jit(add)

    x = sample(4)
    check(make(1), [x], x * 2 + 1)
    check(make(tl.constexpr(5)), [x], x * 2 + 5)


@pykern.jit
def uses_globals(x):
    return double(x) * SCALE


def test_an_edited_global_or_helper_is_never_stale(monkeypatch):
    x = sample(4)
    check(uses_globals, [x], x * 6)
    monkeypatch.setitem(globals(), "SCALE", tl.constexpr(5))
    check(uses_globals, [x], x * 10)
    monkeypatch.setitem(globals(), "double", total)
    check(uses_globals, [x], x * 5)


def test_a_kernel_from_a_notebook_cell(monkeypatch):
    cell, name = "@pykern.jit\ndef triple(x):\n    return x * 3\n", "<ipython-input-1-0a1b>"
    monkeypatch.setitem(linecache.cache, name, (len(cell), None, cell.splitlines(True), name))
    namespace = {"pykern": pykern}
    exec(compile(cell, name, "exec"), namespace)
    x = sample(4)
    check(namespace["triple"], [x], x * 3)
