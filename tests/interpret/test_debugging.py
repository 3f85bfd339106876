"""The interpreter runs the Python function itself, so Python's own tools work."""

import os
import subprocess
import sys
import traceback

import numpy as np
import pytest

import pykern
import pykern.language as tl


@pykern.jit
def chatty(x):
    tile = tl.load(x + tl.arange(0, 3))
    print("tile", tile, f"{tl.sum(tile):.2f}", np.asarray(tile).mean())
    tl.device_print("id", tl.program_id(0))
    tl.device_print("bits", tile[1], hex=True)
    tl.static_print(tile)


def test_printing_shows_values(capsys):
    chatty[(1,)](np.float32([0, 1, 2]))
    assert capsys.readouterr().out.splitlines() == [
        "tile [0. 1. 2.] 3.00 1.0",
        "pid (0, 0, 0) id 0",
        "pid (0, 0, 0) bits 0x3f800000",
        "fp32[3]",
    ]


SCRIPT = """\
import sys
import pykern
import pykern.language as tl

@pykern.jit
def kernel(n):
    tile = tl.arange(0, 4) * n
    if tl.program_id(0) == 2:
        breakpoint()
        tile += 1
        tile += 1

kernel[(4,)](10)
print("wgpu" in sys.modules)
"""


def test_the_debugger_steps_through_the_kernels_own_lines_without_wgpu(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(SCRIPT)
    paths = os.pathsep.join(sys.path)
    done = subprocess.run(
        [sys.executable, script],
        input="until 11\nprint(tile, tl.sum(tile))\ncontinue\n",
        env={**os.environ, "PYKERN_INTERPRET": "1", "PYTHONBREAKPOINT": "", "PYTHONPATH": paths},
        capture_output=True,
        text=True,
        check=True,
    )
    assert f"{script}(11)kernel()" in done.stdout
    assert "[ 1 11 21 31] 64" in done.stdout
    assert done.stdout.endswith("False\n")


@pykern.jit
def overreach(x):
    offsets = tl.arange(0, 4) * 2
    tl.load(x + offsets)


def test_a_fault_keeps_the_kernels_frame_for_a_post_mortem():
    with pytest.raises(pykern.KernelFault) as caught:
        overreach[(1,)](np.zeros(4, np.float32))
    frames = {frame.f_code.co_name: frame for frame, _ in traceback.walk_tb(caught.tb)}
    assert np.asarray(frames["overreach"].f_locals["offsets"]).tolist() == [0, 2, 4, 6]


@pykern.jit
def triangle(n):
    total = 0
    for _ in range(n):
        total += tl.sum(tl.arange(0, 3) * n)
    return total


@pykern.jit
def tiles_in_a_scalar_function(out):
    i = tl.arange(0, 3)
    tl.store(out + i, tl.map_elementwise(triangle, i))


def test_lanes_are_not_mistaken_for_a_tiles_elements():
    out = np.zeros(3, np.int32)
    tiles_in_a_scalar_function[(1,)](out)
    assert out.tolist() == [0, 3, 12]
