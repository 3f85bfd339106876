"""2. Fused softmax: reductions.

One program holds a whole row, so the row is read once and written once. Array operations would
pass over it five times.
"""

import numpy as np

import pykern
import pykern.language as tl


@pykern.jit
def softmax_kernel(x_ptr, out_ptr, x_stride, out_stride, width, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    columns = tl.arange(0, BLOCK)
    inside = columns < width
    # Padding of -inf changes neither the maximum nor the sum.
    x = tl.load(x_ptr + row * x_stride + columns, mask=inside, other=float("-inf")).to(tl.float32)
    weights = tl.exp(x - tl.max(x, axis=0))
    tl.store(out_ptr + row * out_stride + columns, weights / tl.sum(weights, axis=0), mask=inside)


def softmax(x, out):
    """The softmax of each row of a matrix."""
    rows, width = x.shape
    block = pykern.next_power_of_2(width)
    # A warp is 32 threads. This gives each thread about 16 elements.
    warps = min(max(block // 512, 1), 16)
    softmax_kernel[(rows,)](x, out, x.stride(0), out.stride(0), width, BLOCK=block, num_warps=warps)
    return out


def main():
    x = np.random.default_rng(0).normal(scale=5, size=(64, 1000)).astype(np.float32)
    out = softmax(pykern.asarray(x), pykern.empty(x.shape))
    weights = np.exp(x.astype(np.float64))
    np.testing.assert_allclose(out.numpy(), weights / weights.sum(1, keepdims=True), rtol=2e-5)
    print("softmax matches NumPy")


if __name__ == "__main__":
    main()
