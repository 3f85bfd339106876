import collections
import dataclasses
import os
import pickle
import subprocess
import sys
import warnings
import zlib

import numpy as np
import pytest

import pykern
import pykern.language as tl
from pykern.device import executor as executors
from pykern.kernels import shader_cache
from pykern.lower.interface import GridSpec, PointerSpec, ScalarSpec, Target

TEXT = "def put(out, n=5, F: tl.constexpr = 1):\n    tl.store(out, TABLE[0] * F + n // n - 1)"


@pytest.fixture(autouse=True)
def lowerings(tmp_path, monkeypatch):
    """The kernels that were really lowered."""
    monkeypatch.setenv("PYKERN_CACHE_DIR", str(tmp_path))
    monkeypatch.delenv("PYKERN_DEBUG", raising=False)
    seen, lower = [], shader_cache.lower
    monkeypatch.setattr(shader_cache, "lower", lambda *args: seen.append(args[0]) or lower(*args))
    with executors.use("device"):
        yield seen


def fresh(table=(2,), text=TEXT):
    return pykern.Kernel.from_source(text, namespace={"TABLE": table})


def result_of(kernel, *args, dtype=np.float32, **kwargs):
    out = np.zeros(1, dtype)
    kernel[(1,)](out, *args, **kwargs)
    return out[0]


def entries(folder):
    return list(folder.glob("shaders/*/*"))


def test_every_field_comes_back(lowerings):
    arguments = {"out": PointerSpec(tl.float32, "out", 1), "n": ScalarSpec(tl.int32), "F": 1}
    shaders = [shader_cache.lowered(fresh(), arguments, GridSpec(), None, Target()) for _ in "ab"]
    assert len(lowerings) == 1
    assert shaders[0] == dataclasses.replace(shaders[1], is_current=shaders[0].is_current)
    shader_cache.lowered(fresh(), arguments, GridSpec(), None, Target(max_threads=64))
    shader_cache.lowered(fresh(), arguments, GridSpec(folded=True), None, Target())
    assert len(lowerings) == 3


@pytest.mark.parametrize("word", ["rules", "variants", "signature", "file", "fn"])
def test_a_field_may_have_the_name_of_a_kernel_s_own_attribute(lowerings, word):
    table = collections.namedtuple("Table", [word])(2)
    text = f"def put(out):\n    tl.store(out, TABLE.{word})"
    assert [result_of(fresh(table, text)) for _ in range(2)] == [2, 2]
    assert len(lowerings) == 1


def test_each_difference_is_a_miss_once(lowerings):
    for _ in range(2):
        assert result_of(fresh()) == result_of(fresh((2.0,))) == result_of(fresh(), 16) == 2
        assert result_of(fresh(), F=3) == result_of(fresh((6,))) == 6
        assert result_of(fresh(), dtype=np.int32) == result_of(fresh(), num_warps=1) == 2
        assert result_of(fresh(), enable_fp_fusion=False) == 2
        assert result_of(fresh(text=TEXT + "  # Said otherwise.")) == 2
        assert len(lowerings) == 9


class Table:
    def __init__(self, items):
        self.items = items

    def __getitem__(self, index):
        return self.items[index]


@pytest.mark.parametrize("wrap", [lambda items: items, Table])
def test_a_shader_from_disk_is_never_stale(lowerings, wrap):
    result_of(fresh(wrap([2])))
    kernel = fresh(wrap(items := [2]))
    assert (result_of(kernel), len(lowerings)) == (2, 1)
    items[0] = 3
    assert result_of(kernel) == 3


def test_another_process_finds_it_unless_the_compiler_differs(lowerings, monkeypatch):
    kernel = f"pykern.Kernel.from_source({TEXT!r}, namespace={{'TABLE': (2,)}})"
    script = f"import numpy, pykern; {kernel}[(1,)](numpy.zeros(1, 'f4'))"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert (result_of(fresh()), len(lowerings)) == (2, 0)
    monkeypatch.setattr(shader_cache, "_COMPILER", "edited")
    assert (result_of(fresh()), len(lowerings)) == (2, 1)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-9],
        lambda data: data[:99] + bytes([data[99] ^ 1]) + data[100:],
        lambda data: zlib.compress(pickle.dumps(("another key", {"wgsl": ""}))),
        lambda data: zlib.compress(pickle.dumps(os.getcwd)),
    ],
)
def test_a_damaged_entry_is_a_miss(tmp_path, lowerings, damage):
    result_of(fresh())
    [path] = entries(tmp_path)
    path.write_bytes(damage(path.read_bytes()))
    assert (result_of(fresh()), result_of(fresh()), len(lowerings)) == (2, 2, 2)


def test_what_was_used_longest_ago_makes_room(tmp_path):
    result_of(fresh())
    [path] = entries(tmp_path)
    path.unlink()
    for age in range(10):
        (old := path.with_name(str(age))).write_bytes(bytes(shader_cache._FOLDER_BYTES // 3))
        os.utime(old, (0, 100 - age))
    result_of(fresh())
    assert {each.name for each in entries(tmp_path)} == {path.name, "0", "1"}


def test_an_unwritable_folder_is_one_warning(tmp_path):
    (tmp_path / "shaders").touch()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert [result_of(fresh((n,))) for n in (1, 2)] == [1, 2]
    assert len([each for each in caught if "cannot write" in str(each.message)]) == 1


def test_it_stands_aside(tmp_path, lowerings, monkeypatch):
    result_of(fresh())
    with shader_cache.bypassed():
        result_of(fresh())
        result_of(fresh((3,)))
    result_of(fresh(text=TEXT + "; tl.static_print(F)"))
    monkeypatch.setenv("PYKERN_DEBUG", "ir")
    result_of(fresh())
    assert (len(lowerings), len(entries(tmp_path))) == (5, 1)
