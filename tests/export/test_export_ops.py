"""Every variant of every op, captured as on a large GPU, meets its reference in the browser."""

import numpy as np
import pytest
import test_edge_inputs as edges
import test_grid_sample as sampling
import test_max_pool as pooling
from strategies import FLOATS, special_values

import pykern
from pykern import ops
from pykern.bench import _verify
from pykern.bench._catalog import Catalog
from pykern.bench._inputs import DTYPES, generate
from pykern.bench._timing import empty_outputs
from pykern.device import executor as executors

pytestmark = pytest.mark.usefixtures("large_gpu")
INTEGERS = [np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]


def check(browser, name, *inputs, **attrs):
    """Gives the names of the kernels that were exported."""
    op = Catalog().op(name)
    if op.host_inputs:
        results = browser.call(lambda: op.run(*map(pykern.asarray, inputs), **attrs))
    else:
        results = browser.call(lambda *tensors: op.run(*tensors, **attrs), *inputs)
    expected = _verify.expect(op, inputs, attrs, len(results))
    for result, *wanted in zip(results, *expected, strict=True):
        verdict = _verify.compare(result, *wanted)
        assert verdict.ok, verdict.reason
    return [launch.kernel.__name__ for launch in browser.launches]


@pytest.mark.parametrize(("shape", "dtype", "attrs", "kernels"), pooling.VARIANTS)
def test_max_pool(browser, shape, dtype, attrs, kernels):
    exported = check(browser, "MaxPool", pooling.tricky(shape, dtype), **attrs)
    assert exported == [f"pool_{kernel}" for kernel in kernels]


@pytest.mark.parametrize(*sampling.test_every_variant.pytestmark[0].args)
def test_grid_sample(browser, monkeypatch, variant, shapes, mode, padding, dtype):
    sampling.shrink_thresholds(monkeypatch)
    x, grid = sampling.random_inputs(*shapes, dtype)
    check(browser, "GridSample", x, grid, mode=mode, padding_mode=padding)
    assert sampling.variant_of(browser.launches[-1]) == variant


@pytest.mark.parametrize(("rank", "mode"), [(2, "nearest"), (3, "nearest"), (3, "cubic")])
def test_grid_sample_s_other_modes(browser, rank, mode):
    x, grid = sampling.random_inputs(2, 1, (6, 5, 8)[:rank], (11, 13, 1)[:rank])
    check(browser, "GridSample", x, grid, mode=mode, align_corners=1)


@pytest.mark.parametrize("fmod", [0, 1])
@pytest.mark.parametrize("dtype", [*FLOATS, *INTEGERS], ids=str)
def test_mod(browser, dtype, fmod):
    random = np.random.default_rng(0).integers(0, 256, 50 * dtype.itemsize, np.uint8).view(dtype)
    values = np.concatenate([special_values(dtype), random])
    a, b = values[:, None], values[None, :]
    # Half of the calls broadcast.
    check(browser, "Mod", *(np.broadcast_arrays(a, b) if fmod else (a, b)), fmod=fmod)


@pytest.mark.parametrize("dtype", [*FLOATS, *INTEGERS[1:4]], ids=str)
def test_range(browser, dtype):
    delta = -3 if dtype.kind == "i" else -0.3
    check(browser, "Range", *(np.array(value, dtype) for value in (900, -333, delta)))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("width", [14, 640])
def test_bias_split_gelu(browser, dtype, width):
    values = np.random.default_rng(0).normal(scale=3, size=(7, width)).astype(dtype)
    check(browser, "BiasSplitGelu", values[1:].reshape(2, 3, width), values[0])


def test_an_op_that_was_split_for_a_browser_s_bindings(browser):
    count, middle = 33 << 20, 32 << 20
    with executors.use("portable"):
        with pykern.capture() as graph:
            y = ops.arange(0, count, 1, dtype=np.int32)
        assert len(graph) > 1
        folder = browser.export(graph, outputs={"seam": y[middle - 999 : middle], "end": y[-9:]})
    [result] = browser.run(folder, {})
    assert result["seam"].tolist() == list(range(middle - 999, middle))
    assert result["end"].tolist() == list(range(count - 9, count))


@edges.each_edge
def test_edge_inputs(browser, edge):
    inputs = edges.arrays(edge["inputs"])

    def run(*arguments):
        return ops.run(edge["op"], *arguments, outputs=len(edge["outputs"]), **edge["attrs"])

    if edges.op_of(edge).host_inputs:
        edges.assert_right(edge, browser.call(lambda: run(*map(pykern.asarray, inputs))))
    else:
        edges.assert_right(edge, browser.call(run, *inputs))


@pytest.mark.parametrize("case", Catalog().select(), ids=lambda case: case.name)
def test_every_benchmark_case_fits_a_browser(browser, case):
    """Large shapes get larger tiles than the ones above. Chromium compiles them, and runs none."""
    op, case = Catalog().op(case.op), Catalog().bind(case)
    if op.host_inputs:
        arguments, inputs = [generate(spec)[()] for spec in case.inputs], {}
    else:
        inputs = {spec.name: pykern.empty(spec.shape, DTYPES[spec.dtype]) for spec in case.inputs}
        arguments = list(inputs.values())
    with pykern.capture() as graph:
        results = empty_outputs(case)
        _verify.launch(op, arguments, case.attrs, results)
    outputs = {spec.name: result for spec, result in zip(case.outputs, results, strict=True)}
    shaders = browser.export(graph, inputs=inputs, outputs=outputs).glob("*.wgsl")
    assert {browser.compile_errors(path.read_text()) for path in shaders} == {""}
