"""The checks pass, reach what they claim to, and fail without a workaround."""

import dataclasses
import importlib
import pkgutil

import numpy as np
import pytest

import pykern
import pykern.lower
from pykern.device import executor
from pykern.device.adapters import chosen_adapter
from pykern.kernels import shader_cache
from pykern.language._function import KernelFunction
from pykern.lower.interface import Target, Workaround
from pykern.selftest import comparison, op_variants
from pykern.selftest.sections import PLATFORM_FAULTS

# A device for which the compiler uses every workaround.
FAULTY = Target(int64=True, exact_half_packing=True, limits_loops=True, max_threads=1024)


def faults_of_this_adapter():
    adapter, target = chosen_adapter(), executor.current().target
    shown = {Workaround.FLOAT_ALGEBRA, Workaround.SPECIAL_CONSTANTS}
    if adapter.is_nvidia_vulkan:
        shown |= {Workaround.SIGNED_REMAINDER}
        shown |= {Workaround.HALF_ROUNDING} if target.exact_half_packing else set()
        return shown | (
            {Workaround.WIDE_FACTOR, Workaround.WIDE_QUOTIENT} if target.int64 else set()
        )
    if adapter.is_lavapipe:
        by_version = {"Mesa 22": {Workaround.CUT_LOOPS}, "Mesa 26": {Workaround.NAN_IN_EXTREMA}}
        return shown | by_version.get(adapter.driver.partition(".")[0], set())
    if "SwiftShader" in adapter.name:
        own = {Workaround.NAN_IN_EXTREMA, Workaround.DOMAIN_EDGES, Workaround.UNSIGNED_TO_FLOAT}
        return shown | own
    return set()


@pytest.fixture
def new_device(monkeypatch, tmp_path):
    """A device for which nothing has been compiled."""
    monkeypatch.setenv("PYKERN_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(executor, "_made", {})
    with executor.use("device") as device:
        yield device


@pytest.fixture
def lowered(monkeypatch, new_device):
    """The arguments of each call of the compiler."""
    calls, lower = [], shader_cache.lower
    monkeypatch.setattr(shader_cache, "lower", lambda *args: calls.append(args) or lower(*args))
    return calls


@pytest.mark.parametrize("check", PLATFORM_FAULTS, ids=lambda check: check.name)
def test_no_known_fault_shows(check):
    outcome = check.run()
    assert outcome.verdict == "agreed", outcome.detail


@pytest.mark.parametrize("workaround", Workaround, ids=lambda each: each.name)
def test_a_check_differs_without_the_workaround(new_device, workaround):
    if workaround not in faults_of_this_adapter():
        pytest.skip("this adapter is not known to have the fault")
    new_device.target = dataclasses.replace(new_device.target, disabled=frozenset({workaround}))
    assert any(check.run().verdict == "differed" for check in PLATFORM_FAULTS)


def test_every_workaround_is_in_the_shader_of_some_check(lowered):
    """So a fault that this adapter lacks would still be met."""
    missing = set(Workaround)
    for check in PLATFORM_FAULTS:
        check.run()
        launches = [args[:-1] for args in lowered]
        for launch in launches:
            whole = pykern.lower.lower(*launch, FAULTY).wgsl
            for each in list(missing):
                without = dataclasses.replace(FAULTY, disabled=frozenset({each}))
                if pykern.lower.lower(*launch, without).wgsl != whole:
                    missing.remove(each)
        lowered.clear()
        if not missing:
            break
    assert not missing


def kernels_of_the_ops():
    """Helpers too: a variant of a kernel calls its own."""
    for found in pkgutil.walk_packages(pykern.ops.__path__, "pykern.ops."):
        for value in vars(importlib.import_module(found.name)).values():
            if isinstance(value, KernelFunction) and value.fn.__module__ == found.name:
                yield value


def test_the_variants_agree_and_reach_every_kernel_of_the_ops(monkeypatch, lowered):
    helpers, call = set(), KernelFunction.__call__

    def noted(helper, *args, **kwargs):
        if not executor.interpreting():
            helpers.add(helper.fn)
        return call(helper, *args, **kwargs)

    monkeypatch.setattr(KernelFunction, "__call__", noted)
    outcomes = {check.name: check.run() for check in op_variants.CHECKS}
    assert {name: each.detail for name, each in outcomes.items() if each.verdict != "agreed"} == {}
    reached = helpers | {args[0].fn for args in lowered}
    kernels = list(kernels_of_the_ops())
    assert kernels
    assert [kernel for kernel in kernels if kernel.fn not in reached] == []


@pytest.mark.parametrize(
    ("actual", "expected", "options", "agrees"),
    [
        ([float("nan"), -0.0], [-float("nan"), 0.0], {}, True),
        ([-0.0], [0.0], {"signed_zeros": True}, False),
        ([1.25], [1.0], {"tolerance": 0.25}, True),
        ([1.5], [1.0], {"tolerance": 0.25}, False),
        ([float("nan")], [1.0], {"tolerance": 0.25}, False),
        ([1.0], [float("inf")], {"tolerance": float("inf")}, False),
        ([2**62 + 1], [2**62], {}, False),
        ([1, 1], [1], {}, False),
    ],
)
def test_what_counts_as_a_difference(actual, expected, options, agrees):
    found = comparison.differences("x", np.array(actual), np.array(expected), **options)
    assert (not found) == agrees
