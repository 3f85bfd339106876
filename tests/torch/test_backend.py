"""What a compiled function promises its caller."""

import gc
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from compiling import agree, check, compiled, transfers
from torch import nn

import pykern
from pykern.device import executor
from pykern.torch import _internals, _program


def mlp():
    return nn.Sequential(nn.Linear(8, 16), nn.GELU(), nn.LayerNorm(16), nn.Linear(16, 4))


def test_a_warm_call_moves_only_its_input_and_output():
    fast = check(mlp(), x := torch.randn(3, 8))
    assert transfers(lambda: fast(x)) == 2


def test_a_result_never_changes():
    fast = compiled(lambda x: (x + 1, (x * 2).t()))
    results = [fast(torch.full((2, 3), float(n))) for n in range(5)]
    assert [(a.mean(), b.mean()) for a, b in results] == [(n + 1, 2 * n) for n in range(5)]


def test_batch_norm_and_the_activation_are_part_of_the_convolution():
    model = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU()).eval()
    model[1].running_mean.normal_()
    fast = check(model, x := torch.randn(1, 3, 8, 8))
    with torch.no_grad(), pykern.capture() as graph:
        fast(x)
    assert len(graph.launches) == 1


def test_other_sizes_share_their_shaders():
    model = mlp()
    fast = check(model, torch.randn(21, 8), dynamic=True)
    before = executor.current().pipelines_compiled
    for rows in (19, 23, 25):
        agree(fast, model, torch.randn(rows, 8))
    assert executor.current().pipelines_compiled == before
    for rows in (1, 0, 300):
        agree(fast, model, torch.randn(rows, 8))


def test_numbers_that_change():
    def function(x, scale, start):
        return x[start:] * scale, torch.addmm(x[:1], x[None], x[:, None], alpha=start, beta=scale)

    fast = compiled(function, dynamic=True)
    for numbers in ((0.5, 2), (0.25, 3), (-7.0, 4)):
        agree(fast, function, torch.randn(9), *numbers)


def test_a_graph_break():
    def function(x):
        y = x.sin()
        return y + 1 if y.sum() > 0 else y - 1

    fast = check(function, torch.ones(4), fullgraph=False)
    agree(fast, function, -torch.ones(4))


def test_mutated_inputs_and_views_of_them():
    def function(x, y):
        x[1:].mul_(2)
        y.t()[0] += x[:, 0]
        return x[0], y.sum()

    ours = torch.randn(3, 4), torch.randn(3, 2)
    theirs = [each.clone() for each in ours]
    found = compiled(function)(*ours)
    torch.testing.assert_close((found, ours), (function(*theirs), theirs))
    assert found[0].data_ptr() == ours[0].data_ptr()


LAYOUTS = {
    "transposed": lambda x: x.transpose(1, 3),
    "channels last": lambda x: x.contiguous(memory_format=torch.channels_last),
    "sliced": lambda x: x[:, 1:, ::2, 1:],
    "expanded": lambda x: x[:1, :, :1].expand(2, -1, 5, -1),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_input_of_any_layout(layout):
    x = LAYOUTS[layout](torch.randn(2, 4, 6, 4))
    check(lambda x: (F.max_pool2d(x, 2), x.flatten(1).softmax(1), x + 1), x)


def test_integers_and_truth_values():
    def function(x, mask):
        return x * x // 7, (x << 20).sum(), mask & (x > 0), mask.cumsum(0), x.argmax(), x.sort()[0]

    check(function, torch.randint(-(2**31), 2**31, (50,)), torch.rand(50) > 0.5)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_halves(dtype):
    model, x = mlp().to(dtype), torch.randn(5, 8, dtype=dtype)
    with torch.no_grad():
        found, wanted = compiled(model)(x), model.double()(x.double())
    assert found.dtype == dtype
    torch.testing.assert_close(found.double(), wanted, rtol=0, atol=4 * torch.finfo(dtype).eps)


def test_more_tensors_than_one_kernel_can_bind():
    with executor.use("portable"):
        check(lambda *xs: (sum(xs), torch.cat(xs)), *torch.randn(20, 7).clone().unbind())


def test_a_weight_past_one_binding():
    class Tied(nn.Module):
        def __init__(self):
            super().__init__()
            self.table, self.head = nn.Embedding(3000, 32), nn.Linear(32, 3000)
            self.head.weight = self.table.weight

        def forward(self, ids):
            return self.head(self.table(ids)).log_softmax(-1)

    with executor.use("portable", max_binding_bytes=1 << 17):
        check(Tied(), torch.tensor([0, 1023, 1024, 2999]), tolerance=1e-4)


def test_an_index_out_of_range():
    table = nn.Embedding(4, 3)
    fast = check(table, torch.tensor([0, 3]))
    with torch.no_grad(), pytest.raises(IndexError, match="out of range"):
        fast(torch.tensor([0, 4]))
    agree(fast, table, torch.tensor([1, 2]))


def spectrum(x):
    return torch.linalg.svdvals(x.sin()) + 1


def test_a_host_op_says_so_once(monkeypatch):
    monkeypatch.setattr(_program, "_announced", set())
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fast = check(spectrum, torch.randn(3, 3), fallback=True)
        agree(fast, spectrum, torch.randn(4, 4))
    ours = [str(each.message) for each in caught if "pykern" in str(each.message)]
    assert ours == ["pykern runs aten._linalg_svd on the host: it has no kernel"]


def test_a_host_op_without_fallback():
    with pytest.raises(pykern.PykernError, match=r"aten\._linalg_svd cannot run on the device"):
        compiled(spectrum)(torch.randn(3, 3))


def test_an_unknown_option():
    with pytest.raises(Exception, match="'fallback' only, got 'fast'"):
        torch.compile(torch.sin, backend="pykern", options={"fast": True})(torch.ones(1))


def test_threads_share_a_model():
    model, inputs = mlp().requires_grad_(False), torch.randn(40, 3, 8)
    fast = compiled(model)
    fast(inputs[0].clone())  # torch itself cannot compile in two threads at once.
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(fast, [each.clone() for each in inputs]))
    torch.testing.assert_close(torch.stack(found), model(inputs))


def test_memory_stays_flat():
    model = mlp().requires_grad_(False)
    fast, made = compiled(model, dynamic=True), []
    for _ in range(3):
        for rows in range(20, 30):
            fast(torch.randn(rows, 8))
        gc.collect()
        made.append(executor.current().allocated_bytes)
    assert made[1] == made[2]


def test_a_torch_that_has_moved_something():
    with pytest.raises(pykern.PykernError, match=r"torch\._gone.*tested with torch 2\.11"):
        _internals.private("torch:_gone")


def test_importing_pykern_leaves_torch_alone():
    code = "import sys, pykern, pykern.ops; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_repeated_call_is_one_submission_that_was_encoded_ahead(monkeypatch):
    model = nn.Sequential(*(nn.Linear(8, 8) for _ in range(60)))
    fast, queue, events = compiled(model), executor.current().queue, []
    for _ in range(8):
        agree(fast, model, torch.randn(3, 8))

    def noted(method):
        def call(work, *rest):
            launches = sum(type(each) is tuple for each in getattr(work, "commands", work))
            events.extend([(method.__name__, launches)] if launches else [])
            return method(work, *rest)

        return call

    for name in ("encode", "submit"):
        monkeypatch.setattr(queue, name, noted(getattr(queue, name)))
    agree(fast, model, torch.randn(3, 8))
    assert [name for name, _ in events] == ["submit", "encode"]
    assert events[0][1] == events[1][1] >= len(model)


def test_repeated_calls_that_take_turns_and_keep_their_results_stay_right():
    models = [nn.Linear(8, 8), nn.Sequential(nn.Linear(8, 8), nn.ReLU())]
    pairs, kept = [(compiled(each), each) for each in models], []
    with torch.no_grad():
        for round in range(12):
            for fast, model in pairs:
                x = torch.randn(3, 8)
                kept.append((fast(x), model(x)))
            if round == 6:
                models[0].weight.add_(1)
    for found, wanted in kept:
        torch.testing.assert_close(found, wanted)
