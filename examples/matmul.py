"""5. Matrix multiplication: tiles of two axes, `tl.dot` and autotuning.

Each program computes one tile of the result, and walks along the axis that the operands share.
The best tile size depends on the device, so the first launch at each size times a few.
"""

import numpy as np

import pykern
import pykern.language as tl

CONFIGS = [
    pykern.Config({"BLOCK_M": 128, "BLOCK_N": 128, "BLOCK_K": 16}, num_warps=4),
    pykern.Config({"BLOCK_M": 128, "BLOCK_N": 128, "BLOCK_K": 32}, num_warps=8),
    pykern.Config({"BLOCK_M": 64, "BLOCK_N": 64, "BLOCK_K": 16}, num_warps=4),
]


@pykern.autotune(configs=CONFIGS, key=["M", "N", "K"])
@pykern.jit
def matmul_kernel(
    a_ptr,
    b_ptr,
    c_ptr,
    M,
    N,
    K,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
    BLOCK_K: tl.constexpr,
):
    # Programs that run at the same time take nearby tiles, and so share operands in the cache.
    tiles_m, tiles_n = tl.cdiv(M, BLOCK_M), tl.cdiv(N, BLOCK_N)
    program = tl.program_id(0)
    tile_m, tile_n = tl.swizzle2d(program // tiles_n, program % tiles_n, tiles_m, tiles_n, 8)
    rows = tile_m * BLOCK_M + tl.arange(0, BLOCK_M)[:, None]
    columns = tile_n * BLOCK_N + tl.arange(0, BLOCK_N)[None, :]
    total = tl.zeros([BLOCK_M, BLOCK_N], tl.float32)
    for first in range(0, K, BLOCK_K):
        k = first + tl.arange(0, BLOCK_K)
        a = tl.load(a_ptr + rows * K + k[None, :], (rows < M) & (k[None, :] < K), other=0.0)
        b = tl.load(b_ptr + k[:, None] * N + columns, (k[:, None] < K) & (columns < N), other=0.0)
        # pykern always multiplies in full float32. Triton must be asked to.
        total = tl.dot(a, b, total, input_precision="ieee")
    tl.store(c_ptr + rows * N + columns, total, mask=(rows < M) & (columns < N))


def matmul(a, b, out):
    """out = a @ b, for contiguous matrices."""
    (M, K), N = a.shape, b.shape[1]

    # The grid depends on the configuration, so it is a function of the arguments by name.
    def grid(args):
        return (pykern.cdiv(M, args["BLOCK_M"]) * pykern.cdiv(N, args["BLOCK_N"]),)

    matmul_kernel[grid](a, b, out, M, N, K)
    return out


def main():
    rng = np.random.default_rng(0)
    a, b = (rng.normal(size=shape).astype(np.float32) for shape in ((200, 100), (100, 136)))
    out = matmul(pykern.asarray(a), pykern.asarray(b), pykern.empty((200, 136)))
    np.testing.assert_allclose(out.numpy(), a.astype(np.float64) @ b, atol=1e-4)
    print("matmul matches NumPy, with", matmul_kernel.best_config)


if __name__ == "__main__":
    main()
