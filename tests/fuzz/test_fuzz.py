"""A short run of the fuzzer. PYKERN_FUZZ_COUNT and PYKERN_FUZZ_SEED choose another."""

import fuzz
import pytest
from fuzz_kernels import Kernel
from fuzz_shrink import shrunk


@pytest.mark.parametrize("device", ["device", "portable"])
def test_the_device_agrees_with_the_interpreter(device):
    runs = list(fuzz.fuzz(fuzz.COUNT // 2, f"{fuzz.SEED} {device}", [device]))
    reports = [text for _, texts in runs for text in texts]
    assert not reports, "\n".join(reports)
    assert sum(tally["agreed"] for tally, _ in runs) >= 0.8 * (fuzz.COUNT // 2)


def test_a_wrong_element_is_noticed(monkeypatch):
    honest = fuzz.results

    def one_wrong(source, kind):
        tensors = honest(source, "interpreter")
        tensors["counters"][-1] += kind == "device"
        return tensors

    monkeypatch.setattr(fuzz, "results", one_wrong)
    assert fuzz.compare(Kernel(0).source(4, 4), "device").kind == "differed"


def test_shrinking_keeps_only_what_fails():
    source = "def kernel():\n    a = 1\n    if a:\n        b = (c % 7 + d).to(e) * 2\n"
    assert shrunk(source, lambda text: "%" in text) == "def kernel():\n    b = c % 7\n"
