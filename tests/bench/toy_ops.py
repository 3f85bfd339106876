"""Ops for the benchmark's own tests, also used as a file for --load."""

import os
import time

import torch

import pykern
import pykern.language as tl
from pykern.bench import Op


@pykern.jit
def subtract_kernel(a, b, out, n, error, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = i < n
    difference = tl.load(a + i, mask=inside) - tl.load(b + i, mask=inside)
    tl.store(out + i, difference + error, mask=inside)


def subtract(left, right, *, out, error=0.0, skip=0, raises=False, peer=None):
    if raises:
        raise ValueError("asked to fail")
    warps = pykern.tuned(subtract_kernel, "WORKGROUP_SIZE", 32) // 32
    n = out.numel() - skip
    grid = (pykern.cdiv(n, 256),)
    subtract_kernel[grid](left, right, out, n, error, BLOCK=256, num_warps=warps)


def subtract_peer(left, right, peer=None, **attrs):
    print("peers may print")
    if peer == "crash":
        os._exit(7)
    if peer == "hang":
        time.sleep(600)
    if peer == "refuse":
        raise NotImplementedError("not this one")
    return torch.sub


SUBTRACT = Op(
    "test.Subtract", subtract, lambda left, right, **attrs: left - right, peer=subtract_peer
)


def subtract_case(name, size=1000, **more):
    tensor = {"dtype": "float32", "shape": [size]}
    # Not in the op's order, which must not matter.
    inputs = {"right": dict(tensor), "left": dict(tensor)}
    return {"name": name, "inputs": inputs, "outputs": {"y": dict(tensor)}, **more}
