import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import toy_ops
from toy_ops import subtract_case

import pykern
from pykern.bench import _overhead, _peers, _timing
from pykern.bench._catalog import Catalog
from pykern.bench._neighbours import neighbours
from pykern.bench._results import Report, Result, save
from pykern.bench._run import Trial
from pykern.cli import main
from pykern.device.adapters import chosen_adapter
from pykern.kernels import shader_cache

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(_timing, "_COPY_BYTES", 1 << 20)


def toy(*cases, **file):
    Path("cases.json").write_text(json.dumps({"op": "Subtract", "cases": cases, **file}))
    return ["bench", "--load", toy_ops.__file__, "--cases", "cases.json"]


def saved():
    return json.loads(Path("run.json").read_text())


def spawn(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
    return subprocess.Popen([sys.executable, ROOT / "bench.py", *arguments], **options)


def test_failing_cases_get_no_figure_and_do_not_stop_the_others(capsys):
    formula = {"primary": True, "metrics": [{"type": "bandwidth", "value": "numel(shapes.y)"}]}
    command = toy(
        subtract_case("wrong", attrs={"error": 1e-6}),
        subtract_case("raises", attrs={"raises": True}),
        subtract_case("shape", outputs={"y": {"dtype": "float32", "shape": [999]}}),
        subtract_case("dtype", outputs={"y": {"dtype": "float16", "shape": [1000]}}),
        subtract_case("formula", bench=formula),
        subtract_case("plain"),
    )
    assert main([*command, "--json", "run.json"]) == 1
    report = saved()
    *failed, formula, plain = report["results"]
    assert [(r["ok"], r["time_us"], r["gbps"]) for r in failed] == [(False, None, None)] * 4
    assert (report["adapter"], plain["op"]) == (str(chosen_adapter()), "Subtract")
    assert formula["gbps"] * formula["time_us"] == pytest.approx(1)
    assert plain["gbps"] * plain["time_us"] == pytest.approx(12)
    assert plain["copy_share"] == pytest.approx(plain["gbps"] / report["copy_gbps"])
    out, err = capsys.readouterr()
    assert "formula *" in out
    assert "FAILED raises: cases.json: ValueError: asked to fail" in out
    assert "declares outputs float32[999], and the op gives float32[1000]" in out
    assert "2 of 6 cases match" in out
    assert err == ""

    assert main(["bench", "--from", "run.json"]) == 1
    assert capsys.readouterr().out == out


def test_a_second_output_asks_max_pool_for_its_indices():
    shape = [1, 2, 3]
    outputs = {"i": {"dtype": "int64", "shape": shape}, "y": {"dtype": "float32", "shape": shape}}
    inputs = {"X": {"dtype": "float32", "shape": [1, 2, 5]}}
    case = {"name": "a", "attrs": {"kernel_shape": [3]}, "inputs": inputs, "outputs": outputs}
    assert main(toy(case, op="maxpool")) == 0


def built_in(op, attrs, output, **inputs):
    def tensor(given):
        if isinstance(given, list):
            return {"dtype": "float32", "shape": given}
        return {"dtype": "float32", "shape": [], "data": {"kind": "constant", "value": given}}

    inputs = {name: tensor(given) for name, given in inputs.items()}
    case = {"name": "a", "attrs": attrs, "inputs": inputs, "outputs": {"y": tensor(output)}}
    return toy(case, op=op)


def test_whole_attributes_may_be_written_as_floats():
    attrs = {"kernel_shape": [2.0], "strides": [2.0], "ceil_mode": 1.0}
    assert main([*built_in("MaxPool", attrs, [1, 1, 3], x=[1, 1, 5]), "--check"]) == 0


@pytest.mark.parametrize(
    ("op", "attrs", "inputs", "complaint"),
    [
        (
            "MaxPool",
            {"kernel_shape": [2], "stride": [1]},
            {"x": [1, 1, 4]},
            "no attribute 'stride'",
        ),
        ("MaxPool", {"kernel_shape": [2.5]}, {"x": [1, 1, 4]}, "kernel_shape must be a sequence"),
        ("MaxPool", {}, {"x": [1, 1, 4]}, "lack kernel_shape, which MaxPool needs"),
        ("GridSample", {}, {"x": [1, 1, 4, 4]}, "lack grid, which GridSample needs"),
        ("GridSample", {}, {"x": [1, 1, 4, 4], "grid": [2, 2, 2, 2]}, "grid must have shape (1,"),
        ("Mod", {}, {"a": [3], "b": [4]}, "the shapes of a and b must broadcast"),
        ("Mod", {}, {"a": [4], "b": [4]}, "outputs float32[3], and the op gives float32[4]"),
        ("Range", {}, {"start": 0, "limit": 3, "delta": 0}, "delta must be positive or negative"),
        ("Range", {}, {"start": 0, "limit": 1e12, "delta": 1}, "32-bit indexing allows"),
        ("Range", {"dtype": "int32"}, {"start": 0, "limit": 3, "delta": 1}, "it takes none"),
        ("BiasSplitGelu", {}, {"x": [2, 3], "bias": [3]}, "x must have a last axis of even size"),
    ],
)
def test_a_case_that_does_not_suit_its_op_fails_by_name(op, attrs, inputs, complaint):
    assert main([*built_in(op, attrs, [3], **inputs), "--check", "--json", "run.json"]) == 1
    assert complaint in saved()["results"][0]["error"]


def test_check_times_nothing():
    assert main([*toy(subtract_case("a")), "--check", "--json", "run.json"]) == 0
    assert [(r["ok"], r["time_us"]) for r in saved()["results"]] == [(True, None)]


def test_a_table_fits_the_terminal(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert main(toy(subtract_case("long_" * 20))) == 0
    table = capsys.readouterr().out.split("\n\n")[1]
    assert "long_long" in table
    assert max(map(len, table.splitlines())) <= 80


def test_a_peers_crash_or_hang_costs_only_its_figure(capsys, monkeypatch):
    monkeypatch.setitem(_peers.PATIENCE, "torch", 5)
    kinds = ["crash", "hang", "refuse", "fine"]
    command = toy(*(subtract_case(kind, attrs={"peer": kind}) for kind in kinds))
    assert main([*command, "--vs", "torch", "--json", "run.json"]) == 0
    *lost, fine = saved()["results"]
    assert [r["peers"] for r in lost] == [{"torch": None}] * 3
    reasons = ["crashed with exit status 7", "gave no answer in 5 s", "not this one"]
    assert [r["peer_errors"]["torch"] for r in lost] == reasons
    assert fine["peers"]["torch"] > 0
    assert "torch cannot run refuse: not this one" in capsys.readouterr().out

    assert main(["bench", "--from", "run.json", "--plot", "run.svg"]) == 0
    assert "over torch eager" in Path("run.svg").read_text()


def test_tuning_reaches_the_op(capsys, monkeypatch):
    def seconds(op, *_):
        kernel = op.run.__globals__["subtract_kernel"]
        return {32: 4e-6, 64: 3e-6, 128: 1e-6, 256: 2e-6}[
            pykern.tuned(kernel, "WORKGROUP_SIZE", 32)
        ]

    monkeypatch.setenv("PYKERN_CACHE_DIR", "cache")
    monkeypatch.setattr("pykern.bench._run.time_op", seconds)
    command = toy(subtract_case("a"), tunableSpace={"WORKGROUP_SIZE": [64, 128, 256]})
    assert main([*command, "--tune"]) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["a", "4.00", "3.00", "1.00", "2.00"] in rows
    assert "@workgroup_size(128" in spawn(*command[1:], "--show-wgsl").communicate()[0]


@pytest.mark.parametrize("count", ["1e308", "1e-300"])
def test_an_absurd_formula_gives_a_figure(capsys, count):
    bench = {"metrics": [{"type": "bandwidth", "value": count}]}
    assert main([*toy(subtract_case("a", bench=bench)), "--json", "run.json"]) == 0
    [result] = saved()["results"]
    assert result["gbps"] / float(count) * result["time_us"] == pytest.approx(1e-3, rel=1e-3)
    assert main(["bench", "--from", "run.json"]) == 0
    assert capsys.readouterr().out.count(f"{result['gbps']:.2e}") == 2


@pytest.mark.parametrize(("ours", "theirs"), [(5e-324, 1e308), (1e308, 5e-324), (1, 1.7e308)])
def test_absurd_saved_times_are_shown_and_not_drawn(capsys, ours, theirs):
    result = Result("Op", "a", True, time_us=ours, copy_share=1e308, peers={"torch": theirs})
    save(Report("any", False, "wall clock", ours, {"torch": "eager"}, [result]), Path("run.json"))
    assert main(["bench", "--from", "run.json"]) == 0
    assert f"{ours:.2f}" in (out := capsys.readouterr().out) or f"{ours:.2e}" in out
    assert main(["bench", "--from", "run.json", "--plot", "run.svg"]) == 2


def test_the_median_and_the_losses_stand_beside_each_mean(capsys):
    results = [
        Result("Op", f"case {us}", True, time_us=10, peers={"torch": us}) for us in (5, 8, 200)
    ]
    save(Report("any", False, "wall clock", 1, {"torch": "eager"}, results), Path("run.json"))
    assert main(["bench", "--from", "run.json", "--plot", "run.svg"]) == 0
    assert "over torch, all 2.00x 0.800x 2 of 3" in " ".join(capsys.readouterr().out.split())
    assert ", median 0.80\N{MULTIPLICATION SIGN}, slower in 2 of 3" in Path("run.svg").read_text()


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("positions_4096", ["limit + 1"]),
        ("biassplitgelu-f16-compact-vec4-validation-gap", ["X [1, 1, 10], bias [10]"]),
        (
            "1x3x256x256_to_256_linear",
            [
                *["x [1, 4, 256, 256]", "x [1, 3, 257, 256]", "x [1, 3, 256, 257]"],
                *["grid [1, 257, 256, 2]", "grid [1, 256, 257, 2]"],
            ],
        ),
    ],
)
def test_a_case_has_a_neighbour_along_each_axis(name, changes):
    catalog = Catalog()
    case = catalog.bind(*catalog.select(patterns=[name]))
    found = neighbours(catalog.op(case.op), case)
    assert [each.name for each in found] == [f"{name}, {change}" for change in changes]


def test_neighbours_are_compared_by_their_time_per_output(capsys, monkeypatch):
    monkeypatch.setattr(Trial, "seconds", lambda trial: trial.case.outputs[0].shape[-1] ** 2)
    assert main(["bench", "--case", "compact-vec4", "--neighbours"]) == 0
    assert "1 X [1, 1, 10], bias [10] 1.25x" in " ".join(capsys.readouterr().out.split())


def test_overhead():
    command = ["bench", "--op", "Range", "--case", "positions", "--overhead", "--json", "run.json"]
    assert main(command) == 0
    report = saved()
    names = ["kernel launch", "replayed launch", "Range call", "read 64 MiB", "upload 64 MiB"]
    assert [cost["name"] for cost in report["costs"]] == names
    assert report["pipelines"]["Range"] <= 12
    assert [len(times) for times in report["lowering_ms"].values()] == [1]


def test_lowering_is_timed_though_the_shader_is_cached(monkeypatch):
    catalog, calls, lower = Catalog(), [], shader_cache.lower
    cases = catalog.select(ops=["Range"], patterns=["positions"])
    _overhead._lowering_ms(catalog, cases)
    monkeypatch.setattr(shader_cache, "lower", lambda *args: calls.append(args) or lower(*args))
    _overhead._lowering_ms(catalog, cases)
    assert len(calls) == 1


def test_info(capsys):
    assert main(["info"]) == 0
    out = capsys.readouterr().out
    assert f"Chosen: {chosen_adapter()}" in out
    assert f"{pykern.limits().max_binding_bytes:,}" in out
    assert os.environ["PYKERN_CACHE_DIR"] in out


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("--op Relu", "'Relu' is not one of "),
        ("--preset fast", "these cases have: edge, layers, model, real, smoke, stress"),
        ("--case nothing", "no case matches 'nothing'"),
        ("--cases absent.json", "absent.json: No such file"),
        ("--load absent.py", "absent.py is not a file"),
        ("--load broken.py", "broken.py, line 2: ZeroDivisionError"),
        ("--load empty.py", "defines no pykern.bench.Op"),
        ("--vs jax", "'jax' is not one of torch, compile, ort"),
        ("--plot a.png", "name the peers with --vs"),
        ("--vs torch --plot a.txt", "a.txt must end in one of"),
        ("--check --vs torch", "--vs cannot be used with --check"),
        ("--backward --tune", "--backward cannot be used with --tune"),
        ("--backward --vs ort", "only torch has a backward pass"),
        ("--backward --op Range", "none of these cases has float inputs and an op with a gradient"),
        ("--json absent/run.json", "a folder that exists"),
        ("--json .", "must name a regular file"),
        ("--cases empty.py --json empty.py", "would be overwritten"),
        ("--op Range --tune", "no tunableSpace"),
        ("--from empty.py", "empty.py: is not valid JSON"),
    ],
)
def test_a_mistake_gets_one_line(arguments, complaint, capsys):
    Path("broken.py").write_text("x = 1\nx / 0\n")
    Path("empty.py").touch()
    assert main(["bench", *arguments.split()]) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert complaint in err


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    process = spawn("--list", stdout=writer)
    os.close(writer)
    assert (process.communicate()[1], process.returncode) == ("", 141)


def test_ctrl_c_is_quiet_and_keeps_the_results_so_far():
    process = spawn("--check", "--json", "run.json", "--case", "compact-vec4", "--case", "nchw")
    assert any(line.startswith("biassplitgelu-f16") for line in process.stdout)
    process.send_signal(signal.SIGINT)
    assert (process.communicate()[1], process.returncode) == ("", -signal.SIGINT)
    assert saved()["results"][0]["case"].startswith("biassplitgelu-f16")
