import ml_dtypes
import numpy as np
import pytest
import torch
from sample_kernels import put, scale, scaled, strided_scale

import pykern
import pykern.language as tl
from pykern.device import executor as executors

RAMP = np.arange(100, dtype=np.float32)


def test_tensors_at_every_offset(executor):
    x = pykern.asarray(RAMP)
    for start in (0, 1, 2, 4, 16, 3, 0):
        out = pykern.zeros(100)
        scaled(x[start : start + 70], out[start:], 2.0)
        inside = (start <= RAMP) & (start + 70 > RAMP)
        np.testing.assert_array_equal(out, np.where(inside, 2 * RAMP, 0))


@pytest.mark.parametrize("kind", ["device", "portable"])
def test_queued_launches_keep_their_own_numbers(kind):
    with executors.use(kind):
        out = pykern.zeros(2500, np.int32)
        for n in range(2500):
            put[(1,)](out[n:], n * 16 + 3)
        np.testing.assert_array_equal(out, np.arange(2500) * 16 + 3)


def test_host_arrays_keep_their_strides(executor):
    out = np.zeros(100, np.float32)
    strided_scale[(1,)](RAMP[::-2], out[1::3], -2, 3, 2.0, 33)
    expected = np.zeros(100, np.float32)
    expected[1::3] = 2 * RAMP[::-2][:33]
    np.testing.assert_array_equal(out, expected)


def test_host_arrays_of_either_byte_order(executor):
    out = np.zeros(100, ">f4")
    np.testing.assert_array_equal(scaled(RAMP.astype(">f4"), out, 2.0), 2 * RAMP)


def test_read_only_arrays(executor):
    frozen = RAMP.copy()
    frozen.flags.writeable = False
    np.testing.assert_array_equal(scaled(frozen, np.empty_like(RAMP), 2.0), 2 * RAMP)
    with pytest.raises(ValueError, match="writes to out, which is a read-only"):
        scaled(RAMP, frozen, 2.0)
    np.testing.assert_array_equal(frozen, RAMP)


def test_torch_tensors_that_need_a_gradient(executor):
    x = torch.arange(100, dtype=torch.bfloat16).requires_grad_()
    out = torch.zeros(100, dtype=torch.bfloat16, requires_grad=True)
    assert torch.equal(scaled(x, out, 2.0), 2 * x)


@pytest.mark.parametrize("place", [np.array, torch.tensor, pykern.asarray])
def test_one_array_as_input_and_output(executor, place):
    x = place(RAMP)
    np.testing.assert_array_equal(np.asarray(scaled(x, x, 2.0)), 2 * RAMP)
    # The same kernel again, now on separate arrays.
    np.testing.assert_array_equal(np.asarray(scaled(x, place(RAMP), 2.0)), 4 * RAMP)


@pytest.mark.parametrize("place", [np.array, torch.tensor, pykern.asarray])
def test_overlapping_views_see_each_others_writes(executor, place):
    @pykern.jit
    def relay(whole, tail):
        tl.store(tail, -5.0)
        tl.store(whole, tl.load(whole + 3))

    x = place(RAMP)
    relay[(1,)](x, x[3:])
    assert np.asarray(x)[:5].tolist() == [-5, 1, 2, -5, 4]


def test_interleaved_host_views_are_both_written(executor):
    @pykern.jit
    def both(even, odd):
        i = tl.arange(0, 4) * 2
        tl.store(even + i, 1)
        tl.store(odd + i, 2)

    x = np.zeros(8, np.int8)
    both[(1,)](x[::2], x[1::2])
    assert x.tolist() == [1, 2] * 4


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        (np.int32, [0, 1, 2, 16, -1, -16, 2**31 - 1, -(2**31), True, False, np.int8(-3)]),
        (np.int64, [2**31, -(2**31) - 1, 2**63 - 1, -(2**63), 5, np.int64(2**40)]),
        (np.uint64, [2**63, 2**64 - 1]),
        (np.float32, [1.0, 1, -0.0, 0.0, 0.1, np.inf, np.float16(2.5), ml_dtypes.bfloat16(3)]),
        (np.bool_, [True, False, np.True_]),
    ],
)
def test_numbers_arrive_exactly(executor, dtype, values):
    out = pykern.zeros(1, dtype)
    for value in values * 2:
        put[(1,)](out, value)
        assert out.numpy().tobytes() == np.array([value], dtype).tobytes()


def test_a_float_beyond_float32_is_infinite(executor):
    out = pykern.zeros(1)
    for value in [-1e300] * 2:
        put[(1,)](out.zero_(), value)
        assert out.item() == -np.inf


def test_a_list_may_change_between_launches(executor):
    @pykern.jit
    def first(out, values, MORE: tl.constexpr):
        tl.store(out, values[0][0] + MORE[0][0])

    out, inner = pykern.zeros(1, np.int32), [0]
    nested = (inner,)
    for inner[0] in (1, 16, 7):
        first[(1,)](out, nested, nested)
        assert out.item() == 2 * inner[0]


def test_equal_constants_are_told_apart(executor):
    @pykern.jit
    def describe(out, VALUES: tl.constexpr):
        tl.store(out, VALUES[0])
        tl.store(out + 1, tl.full((), VALUES[0], tl.float32))
        tl.store(out + 2, isinstance(VALUES[0], float) + 2 * isinstance(VALUES[0], bool))

    out = pykern.zeros(3)
    for value, kind in [(1, 0), (1.0, 1), (True, 2), (0.0, 1), (-0.0, 1)]:
        describe[(1,)](out, (value,))
        assert out.numpy()[1:].tobytes() == np.float32([value, kind]).tobytes()


def test_none_defaults_tuples_and_keywords(executor):
    @pykern.jit
    def total(out, pair, bias=None, *, weight=2, NAME: tl.constexpr = "plain"):
        value = (tl.load(pair[0]) + pair[1][0] * pair[1][1]) * weight
        if bias is not None:
            value += tl.load(bias)
        tl.store(out, -value if NAME == "negated" else value)

    out, one = pykern.zeros(1, np.int32), pykern.asarray([1], np.int32)
    total[(1,)](out, (one, (3, 4)))
    assert out.item() == 26
    total[(1,)](pair=[np.int32([2]), (5, 7)], out=out, bias=one, weight=3, NAME="negated")
    assert out.item() == -112


def test_annotations_set_a_numbers_type(executor):
    @pykern.jit
    def annotated(out: tl.tensor, wide: tl.int64, real: float, plain: int, half: "tl.float16"):
        tl.static_assert(wide.dtype == tl.int64 and real.dtype == tl.float32)
        tl.static_assert(plain.dtype == tl.int32 and half.dtype == tl.float16)
        tl.store(out, (wide + plain).to(tl.float32) + real + half)

    out = pykern.zeros(1)
    annotated[(1,)](out, 5, 7, 9, 0.1)
    assert out.item() == np.float32(21) + np.float16(0.1)
    with pytest.raises(TypeError, match="wide is annotated as int64, got the float"):
        annotated[(1,)](out, 5.5, 7, 9, 0.1)
    with pytest.raises(ValueError, match="does not fit int64"):
        annotated[(1,)](out, 2**63, 7, 9, 0.1)


def test_parameters_may_have_any_name(executor):
    @pykern.jit
    def names(self, grid, type, int, num_warps: tl.constexpr, num_stages: tl.constexpr):
        tl.store(self, grid + type + int + num_warps + num_stages)

    out = pykern.zeros(1, np.int32)
    names[(1,)](self=out, grid=10, type=200, int=3000, num_warps=2, num_stages=3)
    assert out.item() == 3215


def test_grid_forms(executor):
    numbers = [2, [2], (2, 1, 1), (np.int64(2),), (torch.tensor(2),), np.array([2, 1])]
    for grid in [*numbers, lambda meta: (meta["n"] // meta["BLOCK"] + 1,)]:
        out = pykern.zeros(100)
        scale[grid](RAMP, out, 2.0, 100, num_warps=64, num_stages=4, maxnreg=None)
        scale[grid](RAMP, out, 2.0, 100, arch="sm80", enable_reflect_ftz=False)
        np.testing.assert_array_equal(out, 2 * RAMP)


def test_empty_grids_and_tensors(executor):
    out = pykern.zeros(1)
    put[(0,)](out, 1.0)
    put[(5, 0)](out, 1.0)
    scale[(1,)](pykern.empty(0), out, 2.0, 0)
    scale[(1,)](np.empty((0, 3), np.float32), torch.empty(0), 2.0, 0)
    assert out.item() == 0


@pytest.mark.parametrize("grid", [(70_001,), (2, 65_536), (3, 1, 66_000)])
def test_grids_past_the_dispatch_limit(grid):
    @pykern.jit
    def count(out):
        row = tl.program_id(2) * tl.num_programs(1) + tl.program_id(1)
        place = row * tl.num_programs(0) + tl.program_id(0)
        tl.atomic_add(out + place, place + 1)

    size = int(np.prod(grid))
    out = pykern.zeros(size + 70_000, np.int32)
    count[grid](out, num_warps=1)
    np.testing.assert_array_equal(out, np.pad(np.arange(size) + 1, (0, 70_000)))


def test_specialisation_decides_how_many_pipelines_there_are():
    def ramp(out, n):
        i = tl.arange(0, 64)
        tl.store(out + i, i + 12345, mask=i < n)

    kernel = pykern.jit(do_not_specialize=["n"], noinline=True)(ramp)
    with executors.use("device") as device:
        before = device.pipelines_compiled
        for n in range(1, 50):
            out = pykern.zeros(64, np.int32)
            kernel[(1,)](out, n)
            assert np.count_nonzero(out) == n
        assert device.pipelines_compiled == before + 1
        pykern.jit(ramp, do_not_specialize=[1])[(1,)](out, 16)
        assert device.pipelines_compiled == before + 1
    assert kernel.wgsl(out, 1) == kernel.wgsl(out, 7) != pykern.jit(ramp).wgsl(out, 1)


def test_wgsl_is_what_runs():
    x = pykern.asarray(RAMP)
    with pykern.capture() as graph:
        scale[(2,)](x, x, 2.0, 100, num_warps=2)
    assert graph.shaders() == {"scale": scale.wgsl(RAMP, RAMP, 2.0, 100, num_warps=2)}


OFFSET = tl.constexpr(1)


def test_an_edited_global_is_seen(executor, monkeypatch):
    @pykern.jit
    def offset(out):
        tl.store(out, OFFSET)

    out = pykern.zeros(1, np.int32)
    offset[(1,)](out)
    monkeypatch.setitem(globals(), "OFFSET", tl.constexpr(2))
    offset[(1,)](out)
    assert out.item() == 2


@pytest.mark.parametrize("kind", ["device", "interpreter"])
def test_views_of_a_buffer_larger_than_a_binding(kind):
    with executors.use(kind, max_binding_bytes=4096):
        array = np.arange(10_000, dtype=np.float32)
        x = pykern.asarray(array)
        for source, target in [(1001, 1001), (63, 9000), (5000, 5100), (8976, 0)]:
            size = 100 if target == 5100 else 1000
            scaled(x[source : source + size], x[target : target + size], 2.0)
            array[target : target + size] = 2 * array[source : source + size]
        np.testing.assert_array_equal(x, array)
        with pytest.raises(pykern.DeviceError, match=r"x spans 8,000 bytes.* at most 4,096"):
            scaled(x[:2000], pykern.empty(1000), 2.0)
        with pytest.raises(pykern.DeviceError, match="x and out overlap"):
            scaled(x[:1000], x[500:1500], 2.0)
        with pytest.raises(pykern.DeviceError, match="40,000 bytes"):
            scaled(array, array, 2.0)


@pytest.mark.parametrize(
    ("action", "error", "text"),
    [
        (lambda x: put[(1,)](x), TypeError, r"put\(\) missing .* 'value'"),
        (lambda x: put[(1,)](x, 1, colour=2), TypeError, "unexpected keyword argument 'colour'"),
        (lambda x: put[(1,)](x, {}), TypeError, "value must be .* got dict"),
        (lambda x: put[(1,)](x, 2**64), ValueError, "value is an integer of 65 bits"),
        (lambda x: put[(1,)](x, -(2**63) - 1), OverflowError, "value is an integer of 65 bits"),
        (lambda x: put[(1,)](np.zeros(1, complex), 1), TypeError, "out: dtype complex128"),
        (lambda x: put[(1,)](np.zeros(2, "i1,f4")["f1"], 1), ValueError, "no whole number"),
        (lambda x: put[(1,)](x, 1, num_warps=0), ValueError, "num_warps"),
        (lambda x: put[(1,)](x, 1, num_warps="4"), TypeError, "num_warps"),
        (lambda x: put[(-1,)](x, 1), ValueError, "none negative"),
        (lambda x: put[()](x, 1), ValueError, "1 to 3"),
        (lambda x: put[(1, 1, 1, 1)](x, 1), ValueError, "1 to 3"),
        (lambda x: put[(1.5,)](x, 1), TypeError, "a grid must be integers"),
        (lambda x: put[(2**16, 2**16)](x, 1), ValueError, "4,294,967,296 programs"),
        (lambda x: scale[(1,)](x, x, 1, 1, BLOCK=x), TypeError, "BLOCK is a constexpr"),
        (lambda x: pykern.jit(colour=2), TypeError, "colour"),
        (lambda x: put(x, 1), pykern.CompileError, "outside a kernel"),
    ],
)
def test_bad_launches_are_refused(executor, action, error, text):
    x = pykern.zeros(1)
    with pytest.raises(error, match=text):
        action(x)
    put[(1,)](x, 3.0)
    assert x.item() == 3


def test_a_tensor_stays_with_its_executor():
    with executors.use("device"):
        x = pykern.zeros(1)
        put[(1,)](x, 3.0)
    other = executors.use("device", max_binding_bytes=4096)
    with other, pytest.raises(ValueError, match="out belongs to another"):
        put[(1,)](x, 3.0)
