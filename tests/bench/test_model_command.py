"""`bench.py --model`, on a model that is small enough for a software adapter."""

import json

import pytest
import torch

from pykern.bench._models import NAMES, startup, workloads
from pykern.cli import main


@pytest.fixture
def small(monkeypatch):
    def use(*layers):
        make = lambda: torch.nn.Sequential(torch.nn.Embedding(30000, 8), *layers)  # noqa: E731
        monkeypatch.setitem(workloads._WORKLOADS, "minilm", (make, workloads._tokens))

    return use


def test_every_name_has_a_model():
    assert tuple(workloads._WORKLOADS) == NAMES


def test_it_verifies_times_and_exports(small, tmp_path, capsys):
    small(torch.nn.Softmax(2))
    assert main(["bench", "--model", "MiniLM", "--exported", "--json", f"{tmp_path}/run"]) == 0
    (result,) = json.loads((tmp_path / "run").read_text())["models"]
    assert result["ok"] and min(result[key] for key in ("ms", "device_ms", "exported_ms")) > 0
    assert result["download_bytes"] > result["weight_bytes"] == 30000 * 8 * 4
    assert "over native" in capsys.readouterr().out


def test_it_reports_two_starts_and_memory_that_stays_flat(small, tmp_path, capsys, monkeypatch):
    small(torch.nn.Softmax(2))
    # A new process would not have the small model.
    monkeypatch.setattr(startup, "_started", lambda name, calls, _: startup._measure(name, 9))
    assert main(["bench", "--model", "minilm", "--startup", "--json", f"{tmp_path}/run"]) == 0
    _, second = json.loads((tmp_path / "run").read_text())["models"][0]["processes"]
    assert second["calls"] == 9 and second["last_bytes"] == second["first_bytes"]
    assert second["needed_bytes"] == (30000 + 2 * 128) * 8 * 4 + 128 * 8
    assert "sooner" in capsys.readouterr().out


class ByPrecision(torch.nn.Module):
    def forward(self, x):
        return x + x.element_size()


def test_a_wrong_result_gets_no_time(small, capsys):
    small(ByPrecision())
    assert main(["bench", "--model", "minilm"]) == 1
    assert "differs from torch" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--model bert", "is not one of resnet18"),
        ("--model vit --op Mod", "--op cannot be used with --model"),
        ("--startup", "--startup needs --model"),
        ("--exported", "--exported needs --model"),
    ],
)
def test_a_mistake_in_the_flags(flags, message, capsys):
    assert main(["bench", *flags.split()]) == 2
    assert message in capsys.readouterr().err
