"""Graphs of every shape give, in the browser, what they give in Python."""

import json

import numpy as np
import pytest
from export_kernels import add, count, keep_positive, total
from numpy.testing import assert_array_equal

import pykern
import pykern.language as tl
from pykern.language import _dtypes


def ints(*values):
    return np.array(values, np.int32)


def stored_bytes(folder):
    return sum(path.stat().st_size for path in folder.glob("*.bin"))


def test_intermediates_and_constants(browser, executor):
    x, weights = pykern.asarray(ints(0, 0, 0)), pykern.asarray(ints(10, 20, 30))
    with pykern.capture() as graph:
        y = pykern.empty_like(x)
        total[(1,)]((add(add(add(x, 1), 2), 3), weights, pykern.asarray(ints(0, 0, 500))), y, 3)
    folder = browser.export(graph, inputs={"x": x}, outputs={"y": y})
    assert stored_bytes(folder) == 32
    [result] = browser.run(folder, {"x": ints(1, 2, 3)})
    assert_array_equal(result["y"], [17, 28, 539])


def test_overlapping_runs_each_start_from_zeros(browser, executor):
    x = pykern.asarray(ints(0, 0, 0, 0))
    with pykern.capture() as graph:
        counts = pykern.zeros(4, np.int32)
        count[(1,)](x, counts, 4)
    folder = browser.export(graph, inputs={"x": x}, outputs={"counts": counts})
    samples = np.random.default_rng(0).integers(0, 4, (20, 4), np.int32)
    results = browser.run(folder, *({"x": sample} for sample in samples))
    for sample, result in zip(samples, results, strict=True):
        assert_array_equal(result["counts"], np.bincount(sample, minlength=4))


def test_a_kernel_in_place(browser, executor):
    x = pykern.asarray(ints(0, 0, 0))
    with pykern.capture() as graph:
        add(x, 5, out=x)
        add(x[1:], 10, out=x[1:])
    folder = browser.export(graph, inputs={"x": x}, outputs={"x": x, "again": x})
    for result in browser.run(folder, *[{"x": ints(1, 2, 3)}] * 2):
        assert [result[name].tolist() for name in ("x", "again")] == [[6, 17, 18]] * 2
    assert x.tolist() == [5, 15, 15]


def test_an_output_from_before_the_capture_is_not_stored(browser, executor):
    x, between, y = (pykern.asarray(np.arange(1000, dtype=np.int32) + n) for n in range(3))
    with pykern.capture() as graph:
        add(add(x, 1, out=between), 1, out=y)
    folder = browser.export(graph, inputs={"x": x}, outputs={"y": y})
    assert stored_bytes(folder) == 0
    assert_array_equal(browser.run(folder, {"x": np.full(1000, 7, np.int32)})[0]["y"], 9)


@pytest.mark.parametrize("fill", [0, -1])
def test_what_a_masked_store_skips_is_reset_for_each_run(browser, executor, fill):
    x, y = pykern.asarray(ints(0, 0, 0)), pykern.asarray(ints(fill, fill, fill))
    with pykern.capture() as graph:
        keep_positive[(1,)](x, y, 3)
    folder = browser.export(graph, inputs={"x": x}, outputs={"y": y})
    results = browser.run(folder, {"x": ints(4, 5, 0)}, {"x": ints(0, 0, 6)})
    assert [each["y"].tolist() for each in results] == [[4, 5, fill], [fill, fill, 6]]


def test_one_tensor_holds_an_input_a_constant_and_an_output(browser, executor):
    arena = pykern.asarray(np.arange(1000, dtype=np.int32))
    x, weights, y = arena[501:504], arena[504:507], arena[510:513]
    with pykern.capture() as graph:
        total[(1,)]((x, weights), y, 3)
    before = arena.numpy()
    folder = browser.export(graph, inputs={"x": x}, outputs={"y": y})
    assert_array_equal(arena.numpy(), before)
    assert stored_bytes(folder) <= 64
    results = browser.run(folder, {"x": ints(1, 1, 1)}, {"x": ints(-504, 0, 2)})
    assert [each["y"].tolist() for each in results] == [[505, 506, 507], [0, 505, 508]]


def test_a_constant_border_around_what_is_written(browser, executor):
    x, padded = pykern.asarray(ints(0, 0)), pykern.asarray(ints(7, 7, 7, 7))
    with pykern.capture() as graph:
        padded[1:3] = x
        y = add(padded, 1)
    folder = browser.export(graph, inputs={"x": x}, outputs={"y": y})
    assert browser.run(folder, {"x": ints(1, 2)})[0]["y"].tolist() == [8, 2, 3, 8]


def test_strided_views_travel_in_row_major_order(browser, executor):
    pairs, matrix = pykern.zeros(6, np.int32), pykern.zeros((3, 2), np.int32)
    with pykern.capture() as graph:
        y, z = add(pairs, 100), add(matrix.reshape(-1), 0)
    inputs = {"even": pairs[::2], "odd": pairs[::-2], "m": matrix.T}
    outputs = {"y": y, "back": y[::-1], "z": z, "t": z.reshape(3, 2).T, "twice": y[1].expand(2)}
    values = {"even": ints(0, 2, 4), "odd": ints(5, 3, 1), "m": ints([1, 2, 3], [4, 5, 6])}
    [result] = browser.run(browser.export(graph, inputs=inputs, outputs=outputs), values)
    assert {name: array.tolist() for name, array in result.items()} == {
        "y": [100, 101, 102, 103, 104, 105],
        "back": [105, 104, 103, 102, 101, 100],
        "z": [1, 4, 2, 5, 3, 6],
        "t": [[1, 2, 3], [4, 5, 6]],
        "twice": [101, 101],
    }


@pytest.mark.parametrize("element", _dtypes.ALL, ids=str)
def test_every_dtype_at_an_odd_length_and_offset(browser, element):
    dtype = element.numpy
    raw = np.random.default_rng(0).integers(0, 2 if dtype.kind == "b" else 256, 7 * dtype.itemsize)
    values = raw.astype(np.uint8).view(dtype)
    x, constant = pykern.zeros(7, dtype), pykern.asarray(values[:3])
    with pykern.capture() as graph:
        y = pykern.empty(10, dtype)
        y[:7], y[7:] = x[::-1], constant
    folder = browser.export(graph, inputs={"x": x}, outputs={"y": y, "part": y[1:4]})
    [result] = browser.run(folder, {"x": values})
    expected = np.concatenate([values[::-1], values[:3]])
    assert result["y"].tobytes() == expected.tobytes()
    assert result["part"].tobytes() == expected[1:4].tobytes()


def test_numbers_of_every_width_are_kept(browser):
    @pykern.jit
    def kernel(wide_ptr, real_ptr, small, large, real, flag, divisor):
        tl.store(wide_ptr, large + small // divisor)
        tl.store(real_ptr, tl.where(flag, real, 0.0))

    def launch():
        wide, real = pykern.empty((), np.int64), pykern.empty((), np.float32)
        kernel[(1,)](wide, real, -70, -(2**40) - 3, float("-inf"), True, 7)
        return wide, real

    assert [each.item() for each in browser.call(launch)] == [-(2**40) - 13, -np.inf]


def test_a_folded_grid(browser):
    @pykern.jit
    def number(out_ptr):
        i = tl.program_id(0) * tl.num_programs(1) + tl.program_id(1)
        tl.store(out_ptr + i, i)

    def launch():
        out = pykern.empty(2 * 70_001, np.int32)
        number[(70_001, 2)](out, num_warps=1)
        return out

    assert_array_equal(browser.call(launch)[0], np.arange(2 * 70_001))


def test_more_views_of_one_tensor_than_a_browser_has_bindings(browser):
    def launch(x):
        out = pykern.empty(4, np.int32)
        total[(1,)](tuple(x), out, 4)
        return out

    x = np.arange(48, dtype=np.int32).reshape(12, 4)
    assert_array_equal(browser.call(launch, x)[0], x.sum(0))


def test_a_tensor_larger_than_a_binding_is_bound_in_parts(browser):
    x = pykern.asarray(ints(0, 0, 0))
    with pykern.capture() as graph:
        large = pykern.empty(33 << 20, np.int32)
        add(add(x, 1, out=large[1:4]), 1, out=large[4:7])
        y = add(add(add(large[4:7], 1), 1, out=large[-3:]), 1)
    folder = browser.export(graph, inputs={"x": x}, outputs={"y": y})
    limits = json.loads((folder / "pykern.json").read_bytes())["limits"]
    assert limits["maxStorageBufferBindingSize"] <= 128 << 20 < limits["maxBufferSize"]
    assert browser.run(folder, {"x": ints(1, 2, 3)})[0]["y"].tolist() == [6, 7, 8]


def test_tensors_without_elements(browser, executor):
    @pykern.jit
    def first_or_nine(x_ptr, out_ptr, n):
        tl.store(out_ptr, tl.load(x_ptr, mask=n > 0, other=9))

    def launch(x):
        out = pykern.empty((), np.int32)
        pykern.jit(first_or_nine, do_not_specialize=["n"])[(1,)](x, out, 0)
        return out, add(x, 1)

    first, nothing = browser.call(launch, ints())
    assert (first.item(), nothing.shape) == (9, (0,))


def test_a_graph_replayed_inside_another(browser, executor):
    x = pykern.asarray(ints(0, 0))
    with pykern.capture() as step:
        x.copy_(add(x, 3))
    with pykern.capture() as graph:
        for _ in range(4):
            step.replay()
    folder = browser.export(graph, inputs={"x": x}, outputs={"x": x})
    assert len(list(folder.glob("*.wgsl"))) == 2
    assert browser.run(folder, {"x": ints(1, 2)})[0]["x"].tolist() == [13, 14]


def test_subgroups_are_used_only_on_request(browser):
    @pykern.jit
    def running_total(x_ptr, out_ptr):
        x = tl.load(x_ptr + tl.arange(0, 512))
        tl.store(out_ptr + tl.arange(0, 512), tl.cumsum(x, 0) + tl.max(x, 0))

    values = np.random.default_rng(0).integers(-99, 99, 512, np.int32)
    x, y = pykern.asarray(values), pykern.empty(512, np.int32)
    with pykern.capture() as graph:
        running_total[(1,)](x, y)
    for features in ([], ["subgroups"]):
        folder = browser.export(graph, inputs={"x": x}, outputs={"y": y}, features=features)
        assert json.loads((folder / "pykern.json").read_bytes())["features"] == features
        assert ("subgroup" in next(folder.glob("*.wgsl")).read_text()) == bool(features)
        assert_array_equal(
            browser.run(folder, {"x": -values})[0]["y"], -values.cumsum() - min(values)
        )
    message = browser.script(
        folder, "return failure((await import(`./${url}/pykern.js`)).load(device))"
    )
    assert 'needs the feature "subgroups"' in message


def test_names_stay_text(browser):
    names = ["__proto__", "constructor", "then", "", "../é 漢\n", "\"'`${x}</script>*/"]
    tensors = {name: pykern.asarray(ints(0)) for name in names}
    with pykern.capture() as graph:
        outputs = {name: add(tensor, 1) for name, tensor in tensors.items()}
    folder = browser.export(graph, inputs=tensors, outputs=outputs)
    [result] = browser.run(folder, {name: ints(number) for number, name in enumerate(names)})
    assert [result[name].item() for name in names] == [1, 2, 3, 4, 5, 6]


def random_steps(rng, count):
    """Each step's source and target: an array's number, and a slice of four of its elements."""

    def view(array):
        step = rng.choice([1, 1, 2, -1])
        start = rng.integers(6, 16)
        return array, slice(start, start + 4 * step, step)

    pairs = (rng.choice(4, 2, replace=False) for _ in range(count))
    return [(view(source), view(target)) for source, target in pairs]


@pytest.mark.parametrize("seed", range(4))
def test_random_graphs_of_views_are_right_or_refused(browser, seed):
    rng, exported = np.random.default_rng(seed), 0
    while exported < 8:
        steps, arrays = random_steps(rng, rng.integers(1, 5)), rng.integers(1, 99, (4, 24), np.int8)
        arrays[3] = 0
        tensors = [pykern.asarray(array) for array in arrays[:3]]
        with pykern.capture() as graph:
            tensors.append(pykern.zeros(24, np.int8))
            for (source, read), (target, written) in steps:
                add(tensors[source][read], 1, out=tensors[target][written])
        (first, given), (last, _) = steps[0][0], steps[-1][1]
        try:
            inputs, outputs = {"x": tensors[first][given]}, {"y": tensors[last][3:]}
            folder = browser.export(graph, inputs=inputs, outputs=outputs)
        except ValueError as error:
            assert "before it writes it" in str(error) or first == 3
            continue
        exported += 1
        samples = rng.integers(-99, 0, (2, 4), np.int8)
        for x, result in zip(
            samples, browser.run(folder, *({"x": x} for x in samples)), strict=True
        ):
            model = arrays.copy()
            model[first][given] = x
            for (source, read), (target, written) in steps:
                model[target][written] = model[source][read] + 1
            assert_array_equal(result["y"], model[last][3:], str(steps))
