import json

import numpy as np
import pytest

from pykern.cli import main


@pytest.fixture
def cases(tmp_path):
    case = {
        "name": "pairs",
        "attrs": {"kernel_shape": [2], "strides": [2]},
        "inputs": {"X": {"dtype": "float32", "shape": [1, 1, 4]}},
        "outputs": {
            "Indices": {"dtype": "int64", "shape": [1, 1, 2]},
            "Y": {"dtype": "float32", "shape": [1, 1, 2]},
        },
    }
    path = tmp_path / "MaxPool.json"
    path.write_text(json.dumps({"cases": [case]}))
    return path


def test_a_case_runs_in_the_browser_under_its_own_names(browser, cases, capsys):
    folder = browser.new_folder()
    assert main(["export", "--cases", str(cases), "--case", "pairs", str(folder)]) == 0
    assert "output Indices: int64[1, 1, 2]" in capsys.readouterr().out
    [result] = browser.run(folder, {"X": np.array([1, 5, 4, 2], np.float32)})
    assert (result["Y"].tolist(), result["Indices"].tolist()) == ([[[5, 4]]], [[[1, 2]]])


def test_an_op_that_reads_its_inputs_on_the_host_has_none(browser, tmp_path):
    scalars = zip(("start", "limit", "delta"), (3, 10, 3), strict=True)
    case = {
        "name": "threes",
        "inputs": {name: scalar(value) for name, value in scalars},
        "outputs": {"output": {"dtype": "int32", "shape": [3]}},
    }
    (tmp_path / "Range.json").write_text(json.dumps({"cases": [case]}))
    folder = browser.new_folder()
    assert main(["export", "--cases", str(tmp_path / "Range.json"), str(folder)]) == 0
    assert browser.run(folder, {})[0]["output"].tolist() == [3, 6, 9]


def scalar(value):
    return {"dtype": "int32", "shape": [], "data": {"kind": "values", "values": [value]}}


def test_it_takes_one_case(tmp_path, capsys):
    assert main(["export", "--op", "MaxPool", str(tmp_path / "out")]) == 2
    assert "choose one with --op and --case" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_file_in_the_way_is_named_and_kept(cases, capsys):
    before = cases.read_bytes()
    assert main(["export", "--cases", str(cases), str(cases)]) == 2
    assert str(cases) in capsys.readouterr().err
    assert cases.read_bytes() == before


def test_a_case_that_fails_is_not_exported(cases, tmp_path, capsys):
    cases.write_text(cases.read_text().replace("[1, 1, 4]", "[1, 1, 6]"))
    assert main(["export", "--cases", str(cases), str(tmp_path / "out")]) == 1
    assert "FAILED pairs" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
