"""1. Vector add: programs, tiles and masks.

A launch starts one program for each point of a grid. A program works on tiles, small arrays whose
sizes are fixed at compile time, and the compiler spreads each tile over a workgroup's threads.
"""

import numpy as np

import pykern
import pykern.language as tl


@pykern.jit
def add_kernel(x_ptr, y_ptr, out_ptr, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    # The last tile reaches past the end, so every access is masked.
    inside = i < n
    x = tl.load(x_ptr + i, mask=inside)
    y = tl.load(y_ptr + i, mask=inside)
    tl.store(out_ptr + i, x + y, mask=inside)


def add(x, y, out):
    """out = x + y, for contiguous tensors of one shape."""
    n = out.numel()
    add_kernel[(pykern.cdiv(n, 1024),)](x, y, out, n, BLOCK=1024)
    return out


def main():
    x, y = np.random.default_rng(0).normal(size=(2, 100_000)).astype(np.float32)
    # Tensors live on the device. Launches on them return at once, and .numpy() waits.
    out = add(pykern.asarray(x), pykern.asarray(y), pykern.empty(x.shape))
    np.testing.assert_array_equal(out.numpy(), x + y)
    print("add matches NumPy")


if __name__ == "__main__":
    main()
