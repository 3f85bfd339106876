"""Products in loops, which add in place and wait a round for the next loads."""

import numpy as np
import pytest
from targets import TARGETS

import pykern
import pykern.language as tl
from pykern.device import executor
from pykern.lower import lower
from pykern.lower.interface import GridSpec, PointerSpec, ScalarSpec


@pykern.jit
def _operands(a_ptr, b_ptr, step, SIZES: tl.constexpr):
    M, K, N = SIZES
    rows, inner, columns = tl.arange(0, M)[:, None], tl.arange(0, K), tl.arange(0, N)
    a = tl.load(a_ptr + step * M * K + rows * K + inner)
    return a, tl.load(b_ptr + step * K * N + inner[:, None] * N + columns), rows * N + columns


@pykern.jit
def looped(a_ptr, b_ptr, out_ptr, rounds, WAY: tl.constexpr, SIZES: tl.constexpr):
    total, before = tl.full([SIZES[0], SIZES[2]], 1, tl.float32), 0.0
    for step in range(rounds):
        if WAY == "skips" and step == 1:
            continue
        a, b, _ = _operands(a_ptr, b_ptr, step, SIZES)
        old = total
        total = total + tl.dot(a, b) if WAY == "adds" else tl.dot(a, b, total)
        if WAY == "leaves" and step == 1:
            break
        if WAY == "reads":
            before += tl.sum(total)
        if WAY == "remembers":
            before += tl.sum(old)
        if WAY == "scales":
            total *= 2
    tl.store(out_ptr + _operands(a_ptr, b_ptr, 0, SIZES)[2], total + before)


def expected(a, b, rounds, way):
    total, before = np.ones((a.shape[1], b.shape[2])), 0.0
    for step in range(min(rounds, 2) if way == "leaves" else rounds):
        if not (way == "skips" and step == 1):
            old, total = total, total + a[step] @ b[step]
            before += {"reads": total.sum(), "remembers": old.sum()}.get(way, 0)
            total = total * (2 if way == "scales" else 1)
    return total + before


def check_looped(way, sizes, num_warps=4):
    m, k, n = sizes
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-3, 4, (3, *shape)).astype(np.float32) for shape in ((m, k), (k, n)))
    for rounds in (0, 3):
        out = np.zeros((m, n), np.float32)
        looped[(1,)](a, b, out, rounds, way, sizes, num_warps=num_warps)
        np.testing.assert_array_equal(out, expected(a, b, rounds, way))


@pytest.mark.parametrize("way", ["adds", "skips", "leaves", "reads", "remembers", "scales"])
def test_a_loop_may_do_anything_around_its_product(way):
    check_looped(way, (12, 8, 20))


@pytest.mark.parametrize(("sizes", "num_warps"), [((32, 8, 32), 1), ((8, 600, 8), 8)], ids=str)
def test_tall_blocks_and_deep_operands(sizes, num_warps):
    check_looped("plain", sizes, num_warps)


@pytest.mark.parametrize("device", ["device", "portable"])
@pytest.mark.parametrize(
    "sizes", [(64, 24, 80), (48, 40, 48), (112, 28, 96), (40, 80, 20)], ids=str
)
def test_sizes_between_powers_of_two(device, sizes):
    with executor.use(device):
        check_looped("scales", sizes, num_warps=8)


def shader(kernel, **arguments):
    tensors = {name: PointerSpec(tl.float32, name, 0) for name in ("a_ptr", "b_ptr", "out_ptr")}
    arguments = tensors | {"rounds": ScalarSpec(tl.int32)} | arguments
    return lower(kernel, arguments, GridSpec(), 4, TARGETS["portable"])


@pytest.mark.parametrize("way", ["plain", "adds"])
def test_the_total_is_not_copied_and_loads_come_before_the_last_round_s_products(way):
    wgsl = shader(looped, WAY=way, SIZES=(32, 16, 32)).wgsl
    assert wgsl.count("array<f32, 8>") == 1
    body = wgsl[wgsl.index("loop {") :]
    assert body.index("b_ptr_data[") < body.index("fma(") < body.index("workgroupBarrier")


def test_no_products_are_spent_on_padding_that_shorter_runs_avoid():
    wgsl = shader(looped, WAY="scales", SIZES=(32, 20, 80)).wgsl
    assert wgsl.count("fma(") == 32 * 20 * 80 // 128


@pykern.jit
def crowded(a_ptr, b_ptr, out_ptr, rounds):
    """The panels and the table do not fit together."""
    total, i = tl.zeros([64, 64], tl.float32), tl.arange(0, 2560)
    for step in range(rounds):
        a, b, _ = _operands(a_ptr, b_ptr, step, (64, 16, 64))
        total = tl.dot(a, b, total)
        tl.store(out_ptr + 4096 + i, tl.gather(tl.load(a_ptr + step + i), i * 7 % 2560, 0))
    tl.store(out_ptr + tl.arange(0, 4096).reshape(64, 64), total)


def test_a_kernel_short_of_workgroup_memory_gives_up_the_overlap():
    assert 2560 * 4 <= shader(crowded).workgroup_bytes <= 16384


@pykern.jit
def fold_product(a_ptr, b_ptr, out_ptr, AXIS: tl.constexpr, SIZES: tl.constexpr):
    a, b, at = _operands(a_ptr, b_ptr, 0, SIZES)
    total = tl.dot(a, b)
    tl.store(out_ptr + at, tl.cumsum(total, AXIS) + tl.max(total, AXIS, keep_dims=True))


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize(("sizes", "dtype"), [((32, 8, 8), "float32"), ((18, 22, 30), "float16")])
def test_a_product_is_reduced_and_scanned_along_either_axis(axis, sizes, dtype):
    m, k, n = sizes
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-3, 4, shape).astype(dtype) for shape in ((m, k), (k, n)))
    out, total = np.zeros((m, n), np.float32), a.astype(int) @ b.astype(int)
    fold_product[(1,)](a, b, out, axis, sizes, num_warps=2)
    np.testing.assert_array_equal(out, total.cumsum(axis) + total.max(axis, keepdims=True))


@pykern.jit
def in_halves(a_ptr, b_ptr, out_ptr):
    a, b, _ = _operands(a_ptr, b_ptr, 0, (128, 8, 128))
    left, right = tl.split(tl.dot(a, b).reshape(128, 2, 64).permute(0, 2, 1))
    at = out_ptr + tl.arange(0, 128)[:, None] * 128 + tl.arange(0, 64)
    tl.store(at, left)
    tl.store(at + 64, right + 1)


def test_a_product_larger_than_workgroup_memory_is_stored_in_halves():
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-3, 4, shape).astype(np.float32) for shape in ((128, 8), (8, 128)))
    out = np.zeros((128, 128), np.float32)
    in_halves[(1,)](a, b, out)
    np.testing.assert_array_equal(out, a @ b + (np.arange(128) >= 64))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_halves_stay_packed_where_they_would_not_fit_otherwise(dtype):
    rng, sizes = np.random.default_rng(0), (32, 64, 38)
    a, b = (rng.integers(-3, 4, (3, *shape)) for shape in (sizes[:2], sizes[1:]))
    out = np.zeros((32, 38), np.float32)
    with executor.use("portable"):
        operands = [pykern.asarray(each, dtype) for each in (a, b)]
        looped[(1,)](*operands, out, 3, "plain", sizes)
        assert "array<vec2<u32>" in looped.wgsl(*operands, out, 3, "plain", sizes)
    np.testing.assert_array_equal(out, expected(a, b, 3, "plain"))
