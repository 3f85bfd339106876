"""4. Seeded dropout: random numbers.

`tl.rand` is a function of a seed and an offset. A backward pass can therefore make the same mask
again, and no mask is stored. The numbers are the same as Triton's, on every adapter.
"""

import numpy as np

import pykern
import pykern.language as tl


# Kernels are compiled anew for integers such as 1 or multiples of 16. A seed gains nothing by that.
@pykern.jit(do_not_specialize=["seed"])
def dropout_kernel(x_ptr, out_ptr, n, p, seed, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + i, mask=i < n)
    kept = tl.rand(seed, i) >= p
    tl.store(out_ptr + i, tl.where(kept, x / (1 - p), 0.0), mask=i < n)


def dropout(x, out, p=0.5, seed=0):
    """Zero each element with probability p, and scale the others to keep the mean."""
    n = x.numel()
    dropout_kernel[(pykern.cdiv(n, 1024),)](x, out, n, p, seed, BLOCK=1024)
    return out


def main():
    x = pykern.asarray(np.ones(100_000, np.float32))
    first, again, other = (
        dropout(x, pykern.empty_like(x), p=0.25, seed=seed).numpy() for seed in (7, 7, 8)
    )
    np.testing.assert_array_equal(first, again)
    np.testing.assert_allclose(first.mean(), 1, atol=0.01)
    print(f"dropped {np.mean(first == 0):.1%}; another seed changes {np.mean(first != other):.1%}")


if __name__ == "__main__":
    main()
