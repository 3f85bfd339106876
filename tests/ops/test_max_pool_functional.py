"""max_pool1d, 2d and 3d against torch's own."""

import inspect

import pytest
import torch
import torch.nn.functional as F
from strategies import assert_same_bits

from pykern.ops import functional

CALLS = [
    ("max_pool1d", (2, 3, 11), (3,), {}),
    ("max_pool1d", (3, 11), ([3], 2, 1), {"ceil_mode": True}),
    ("max_pool2d", (2, 3, 9, 8), (2,), {"stride": []}),
    ("max_pool2d", (3, 9, 8), ((3, 2), (2, 1), (1, 0), (1, 2)), {}),
    ("max_pool2d", (0, 3, 9, 8), ([3],), {}),
    ("max_pool3d", (2, 2, 5, 6, 7), (2,), {"padding": 1, "ceil_mode": True}),
    ("max_pool3d", (2, 5, 6, 7), (4, 1), {}),
]


@pytest.mark.parametrize(("name", "shape", "args", "kwargs"), CALLS)
def test_results_are_torchs(name, shape, args, kwargs):
    x = torch.randint(-4, 4, shape, generator=torch.Generator().manual_seed(0)).float()
    ours, torchs = getattr(functional, name), getattr(F, name)
    values, indices = torchs(x, *args, **kwargs, return_indices=True)
    got = ours(x, *args, **kwargs, return_indices=True)
    assert_same_bits(got[0], values)
    assert_same_bits(got[1], indices)
    assert torch.equal(ours(x, *args, **kwargs), values)


@pytest.mark.parametrize("name", ["max_pool1d", "max_pool2d", "max_pool3d"])
def test_signatures_are_torchs(name):
    def parameters(function):
        return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]

    assert parameters(getattr(functional, name)) == parameters(getattr(F, f"_{name}"))


@pytest.mark.parametrize(
    ("shape", "kwargs", "fault", "message"),
    [
        ((8, 8), {}, ValueError, r"input must have rank 3 or 4, got shape \(8, 8\)"),
        ((1, 8, 8), {"padding": 2}, ValueError, "padding must be at most half of kernel_size"),
        ((1, 2, 8), {}, ValueError, "too small for one window"),
        ((1, 8, 8), {"stride": (1, 1, 1)}, ValueError, "stride must be one integer or a sequence"),
        ((1, 8, 8), {"dilation": 0}, ValueError, "dilation must be at least 1"),
        ((1, 8, 8), {"stride": 1.5}, TypeError, "stride must be one integer or a sequence of 2"),
    ],
)
def test_faults_use_torchs_names(shape, kwargs, fault, message):
    with pytest.raises(fault, match=message):
        functional.max_pool2d(torch.zeros(shape), 3, **kwargs)
