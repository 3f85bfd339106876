import itertools

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from strategies import (
    BFLOAT16,
    FLOATS,
    arranged,
    arrays,
    assert_same_bits,
    quick,
    special_values,
    to_numpy,
    to_torch,
)

import pykern
from pykern.bench import _verify
from pykern.bench._catalog import Catalog
from pykern.device import executor as executors
from pykern.ops import functional, grid_sample
from pykern.ops._grid_sample import dispatch, variants
from pykern.ops._grid_sample.survey import survey

OP = Catalog().op("GridSample")
MODES = ["nearest", "linear", "cubic"]
PADDINGS = ["zeros", "border", "reflection"]
ODD_COORDINATES = [np.nan, np.inf, -np.inf, 6e4, -1001.25, -2.5, -1.0, -0.5, 0.0, 0.25, 1.0, 3.0]


def random_inputs(batch, channels, sizes, points, dtype=np.float32, grid_dtype=np.float32):
    """Normal values, with odd coordinates among them."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((batch, channels, *sizes), np.float32)
    grid = rng.standard_normal((batch, *points, len(sizes)), np.float32)
    odd = rng.random(grid.shape) < 0.1
    grid[odd] = rng.choice(ODD_COORDINATES, odd.sum())
    return x.astype(dtype), grid.astype(grid_dtype)


def assert_right(x, grid, **attrs):
    verdict = _verify.check(OP, (x, grid), attrs)
    assert verdict.ok, verdict.reason


def variants_of(x, grid, **attrs):
    """For each launch that samples, its source; and whether it may find the grid smooth."""
    with pykern.capture() as graph:
        grid_sample(pykern.asarray(x), pykern.asarray(grid), **attrs)
    return [variant_of(launch) for launch in graph.launches if "TILING" in launch.arguments]


def variant_of(launch):
    tiling, smooth = launch.arguments["TILING"], launch.arguments["SMOOTH"]
    notes = {"in rows": tiling.rows > 1, "shared": tiling.shared_axes, "or smooth": smooth}
    return " ".join([tiling.source, *(note for note, applies in notes.items() if applies)])


def shrink_thresholds(monkeypatch):
    """Small calls then take the variants of large ones."""
    for name in ("BUSY_THREADS", "PREPARED_READS", "REACH_BYTES", "SURVEY_BYTES"):
        monkeypatch.setattr(variants, name, getattr(variants, name) // 128)
    monkeypatch.setattr(dispatch, "SURVEY_PROGRAMS", 4)


def smooth_grid(like):
    axes = np.meshgrid(*[np.linspace(-1.1, 1.07, n) for n in like.shape[1:-1]], indexing="ij")
    grid = np.stack(axes[::-1], -1)
    return np.broadcast_to(grid + 0.1 * grid[..., ::-1], like.shape).astype(like.dtype, "C")


@pytest.mark.parametrize("rank", [2, 3])
@pytest.mark.parametrize("align_corners", [0, 1])
@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("mode", MODES)
def test_every_way_of_sampling(mode, padding, align_corners, rank):
    for sizes in [(6, 5, 8), (1, 2, 1), (2, 1, 2), (3, 3, 3)]:
        x, grid = random_inputs(2, 1, sizes[:rank], (11, 13, 1)[:rank])
        assert_right(x, grid, mode=mode, padding_mode=padding, align_corners=align_corners)


@pytest.mark.parametrize(
    ("variant", "shapes", "mode", "padding", "dtype"),
    [
        ("batch", (7, 3, (9, 14), (5, 3)), "linear", "zeros", np.float16),
        ("batch", (11, 1, (9, 14), (9, 9)), "cubic", "border", np.float32),
        ("planes", (3, 19, (9, 14), (5, 8)), "linear", "zeros", np.float16),
        ("planes", (2, 3, (9, 14), (13, 39)), "linear", "zeros", np.float16),
        ("planes", (1, 2, (9, 14), (3, 87)), "nearest", "zeros", BFLOAT16),
        ("planes in rows", (2, 5, (60, 70), (67, 35)), "nearest", "border", np.float32),
        ("planes in rows", (1, 4, (60, 70), (66, 41)), "linear", "reflection", np.float16),
        ("tile", (2, 5, (5, 7), (41, 27)), "linear", "zeros", np.float32),
        ("tile", (1, 4, (4, 4, 4), (9, 11, 14)), "linear", "border", np.float16),
        ("tile", (2, 3, (4, 4, 5), (9, 11, 13)), "cubic", "zeros", np.float32),
        ("tile", (2, 3, (20, 20), (99, 51)), "linear", "reflection", BFLOAT16),
        ("tile", (130, 1, (19, 21), (50, 50)), "linear", "zeros", np.float32),
        ("interleaved", (2, 19, (70, 71), (50, 55)), "cubic", "zeros", np.float32),
        ("interleaved", (1, 35, (70, 71), (51, 53)), "cubic", "zeros", np.float16),
        ("interleaved", (1, 7, (9, 9, 9), (7, 7, 7)), "cubic", "zeros", BFLOAT16),
        ("interleaved", (1, 2, (70, 71), (101, 101)), "linear", "border", np.float32),
        ("interleaved shared", (1, 3, (70, 71), (101, 101)), "linear", "border", np.float32),
        (
            "interleaved shared or smooth",
            (2, 21, (66, 71), (67, 50)),
            "linear",
            "zeros",
            np.float32,
        ),
        ("interleaved or smooth", (3, 3, (66, 71), (67, 71)), "linear", "border", np.float16),
        (
            "planes shared or smooth",
            (1, 1, (20, 30, 33), (9, 21, 35)),
            "linear",
            "zeros",
            np.float32,
        ),
        ("planes shared or smooth", (2, 2, (190, 180), (66, 47)), "linear", "border", np.float16),
    ],
)
def test_every_variant(monkeypatch, variant, shapes, mode, padding, dtype):
    shrink_thresholds(monkeypatch)
    x, grid = random_inputs(*shapes, dtype)
    x[-1, -1].flat[::29] = np.inf
    assert variants_of(x, grid, mode=mode, padding_mode=padding) == [variant]
    assert_right(x, grid, mode=mode, padding_mode=padding)
    if "smooth" in variant:
        assert_right(x, smooth_grid(grid), mode=mode, padding_mode=padding)


@pytest.mark.parametrize("sizes", [(300, 400), (40, 50, 60)])
def test_the_survey_tells_smooth_grids_from_scattered_ones(sizes):
    _, noise = random_inputs(2, 0, sizes, sizes)
    verdict = pykern.empty(1, np.int32)
    for grid, is_scattered in [(noise, 1), (smooth_grid(noise), 0)]:
        survey[(1,)](grid, verdict, sizes[::-1], grid[..., 0].size - 1)
        assert verdict.numpy() == is_scattered


@pytest.mark.parametrize("points", [(13, 39), (13, 40)])
def test_a_half_precision_output_at_an_odd_offset_spares_its_neighbours(points):
    x, grid = random_inputs(2, 3, (9, 14), points, np.float16)
    expected = grid_sample(x, grid)
    memory = pykern.asarray(np.full(expected.size + 2, 7, np.float16))
    grid_sample(x, grid, out=memory[1:-1].reshape(expected.shape))
    assert_same_bits(memory, np.pad(expected.ravel(), 1, constant_values=7))


@quick(30)
@given(st.data())
def test_any_shape_dtype_and_layout(data):
    def pick(*options):
        return data.draw(st.sampled_from(options))

    rank = pick(2, 2, 3)
    sizes = [pick(4, 1, 2, 7, 16, 33) for _ in range(rank)]
    points = [pick(8, 1, 3, 40, 37, 2, 0) for _ in range(2)] + [pick(1, 2)] * (rank - 2)
    batch, channels = pick(1, 2, 3, 1, 2, 0), pick(3, 1, 2, 5, 8, 19, 0)
    x = data.draw(arrays((batch, channels, *sizes), pick(*FLOATS), specials=[0.0, 1000.0]))
    grid = data.draw(arrays((batch, *points, rank), pick(*FLOATS), ODD_COORDINATES, scale=1.0))
    attrs = {"mode": pick(*MODES), "padding_mode": pick(*PADDINGS), "align_corners": pick(0, 1)}

    got = grid_sample(data.draw(arranged(x)), data.draw(arranged(grid)), **attrs)
    expectation = _verify.expect(OP, (x, grid), attrs, 1)
    verdict = _verify.compare(to_numpy(got), *expectation.outputs, *expectation.tolerances)
    assert verdict.ok, verdict.reason


def sample_row(row, coordinates, **attrs):
    x = np.reshape(row, (1, 1, 1, -1))
    grid = np.float32([[[[coordinate, 0] for coordinate in coordinates]]])
    return grid_sample(x, grid, **attrs).ravel()


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_nearest_copies_bits(dtype):
    row = special_values(dtype)
    centres = np.linspace(-1, 1, row.size)
    assert_same_bits(sample_row(row, centres, mode="nearest", align_corners=1), row)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("padding", PADDINGS)
def test_nan_and_huge_coordinates(mode, padding):
    row = np.float32([1, 2, 4, 8, 16])
    got = sample_row(row, [np.nan, -np.inf, -3e38, 3e9, np.inf], mode=mode, padding_mode=padding)
    far = {"zeros": [0, 0, 0, 0], "border": [1, 1, 16, 16], "reflection": [4, 4, 4, 4]}[padding]
    at_nan = np.nan if mode != "nearest" else 0 if padding == "zeros" else 1
    np.testing.assert_array_equal(got, [at_nan, *far])


def test_reflection_loses_no_digits_far_outside():
    row = np.arange(1000, dtype=np.float32)
    got = sample_row(row, [0.375, 4096.375, -4094.375, 2**20 + 0.375], padding_mode="reflection")
    np.testing.assert_array_equal(got, [687] * 4)


@pytest.mark.parametrize("padding", PADDINGS)
def test_a_tap_past_the_last_pixel_adds_nothing(padding):
    got = sample_row(np.float32([1, 2, np.inf]), [1, -1], padding_mode=padding, align_corners=1)
    np.testing.assert_array_equal(got, [np.inf, 1])


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize(
    "shapes",
    [
        pytest.param((9, 3, (9, 11), (7, 5)), id="images"),
        pytest.param((2, 23, (9, 11), (7, 5)), id="channels by x"),
        pytest.param((2, 9, (3, 3), (15, 17)), id="channels by output"),
        pytest.param((2, 3, (5, 5), (27, 23)), id="points by grid"),
        pytest.param((1, 2, (3, 4, 5), (13, 13, 13)), id="points by output"),
    ],
)
def test_work_is_split_over_bindings(shapes, dtype):
    x, grid = random_inputs(*shapes, dtype)
    with executors.use("device", max_binding_bytes=4096):
        assert len(variants_of(x, grid)) > 1
        assert_right(x, grid)


def test_a_channel_larger_than_a_binding_is_refused():
    x, grid = random_inputs(1, 1, (40, 40), (2, 2))
    with (
        executors.use("device", max_binding_bytes=4096),
        pytest.raises(ValueError, match=r"one channel of x takes 6,400 bytes.*4,096"),
    ):
        grid_sample(x, grid)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_hundred_sizes_need_few_pipelines(dtype):
    before = executors.current().pipelines_compiled
    for size in range(8, 408, 4):
        shape = (size + size // 4 % 2, size + size // 8 % 2)
        grid_sample(pykern.empty((1, 12, *shape), dtype), pykern.zeros((1, *shape, 2), dtype))
    assert executors.current().pipelines_compiled - before <= 12


def test_older_mode_names():
    x, grid = random_inputs(1, 1, (4, 4), (3, 3))
    for old, new in [("bilinear", "linear"), (b"bicubic", "cubic")]:
        assert_same_bits(grid_sample(x, grid, mode=old), grid_sample(x, grid, mode=new))


def test_functional_follows_torch():
    x, grid = map(to_torch, random_inputs(2, 1, (6, 5), (11, 13)))
    grid = grid.nan_to_num(0.1, 0.1, 0.1).clamp(-3, 3) + 0.01
    for arguments in itertools.product(["bilinear", "nearest", "bicubic"], PADDINGS, [False, True]):
        got = functional.grid_sample(x, grid, *arguments)
        torch.testing.assert_close(got, F.grid_sample(x, grid, *arguments))
    default = functional.grid_sample(input=x, grid=grid)
    torch.testing.assert_close(default, F.grid_sample(x, grid, align_corners=False))
    with pytest.raises(ValueError, match="input must have rank 4"):
        functional.grid_sample(x[0], grid)
    with pytest.raises(ValueError, match="'bilinear', 'nearest' or 'bicubic', got 'linear'"):
        functional.grid_sample(x, grid, "linear")


@pytest.mark.parametrize(
    ("x_shape", "grid_shape", "attrs", "error", "message"),
    [
        ((1, 2, 3), (1, 3, 1), {}, ValueError, r"x must have rank 4 .* or 5 .*\(1, 2, 3\)"),
        ((1, 2, 3, 3), (1, 3, 2), {}, ValueError, r"grid must have shape \(1, H_out, W_out, 2\)"),
        ((1, 2, 3, 3), (2, 3, 3, 2), {}, ValueError, r"grid must .* got \(2, 3, 3, 2\)"),
        ((1, 2, 3, 3, 3), (1, 3, 3, 3, 2), {}, ValueError, r"\(1, D_out, H_out, W_out, 3\)"),
        ((1, 2, 0, 3), (1, 3, 3, 2), {}, ValueError, "spatial size of x must be from 1"),
        ((1, 1, 1, 2**24 + 1), (1, 3, 3, 2), {}, ValueError, "to 16,777,216"),
        ((1, 2**16, 1, 1), (1, 2**8, 2**8, 2), {}, ValueError, "output.*4,294,967,296 elements"),
        ((1, 1, 1, 1), (1, 1, 1, 2), {"mode": "area"}, ValueError, "mode must be 'linear'.*'area'"),
        ((1, 1, 1, 1), (1, 1, 1, 2), {"mode": 1}, TypeError, "mode must be"),
        ((1, 1, 1, 1), (1, 1, 1, 2), {"padding_mode": "wrap"}, ValueError, "padding_mode.*'wrap'"),
        ((1, 1, 1, 1), (1, 1, 1, 2), {"align_corners": 2}, ValueError, "align_corners.*got 2"),
    ],
)
def test_bad_arguments(x_shape, grid_shape, attrs, error, message):
    x, grid = (np.broadcast_to(np.float32(0), shape) for shape in (x_shape, grid_shape))
    with pytest.raises(error, match=message):
        grid_sample(x, grid, **attrs)


def test_bad_dtypes():
    x, grid = random_inputs(1, 1, (2, 2), (2, 2))
    with pytest.raises(TypeError, match="x must be float32, float16 or bfloat16, got float64"):
        grid_sample(x.astype(float), grid)
    with pytest.raises(TypeError, match=r"grid must be .*, got int32"):
        grid_sample(x, np.zeros(grid.shape, np.int32))


def test_a_tap_past_the_border_never_meets_a_pixel_at_the_end_of_a_tile():
    x = np.full((1, 1, 19, 20), np.inf, np.float32)
    x[..., -1, -1] = 5
    grid = np.full((1, 64, 64, 2), 3, np.float32)
    assert (grid_sample(x, grid, padding_mode="border") == 5).all()
