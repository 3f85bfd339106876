"""7. A histogram: atomics.

Programs run in no set order, so only atomics may write one element from several of them. Atomics
on one address take turns. Each program therefore counts its own tile first, and adds once a bin.
"""

import numpy as np

import pykern
import pykern.language as tl


@pykern.jit
def histogram_kernel(x_ptr, counts_ptr, n, low, high, BINS: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + i, mask=i < n)
    bins = ((x - low) * (BINS / (high - low))).to(tl.int32)
    counted = (i < n) & (x >= low) & (x < high)
    counts = tl.histogram(tl.minimum(bins, BINS - 1), BINS, mask=counted)
    tl.atomic_add(counts_ptr + tl.arange(0, BINS), counts, mask=counts > 0)


def histogram(x, counts, low=0.0, high=1.0):
    """Add to counts, int32, how many values lie in each of its equal parts of [low, high)."""
    n = x.numel()
    histogram_kernel[(pykern.cdiv(n, 1024),)](x, counts, n, low, high, counts.numel(), BLOCK=1024)
    return counts


def main():
    x = np.random.default_rng(0).normal(4, size=50_000).astype(np.float32)
    counts = histogram(pykern.asarray(x), pykern.zeros(16, np.int32), low=0.0, high=8.0).numpy()
    np.testing.assert_array_equal(counts, np.histogram(x, bins=16, range=(0, 8))[0])
    for start, count in zip(np.arange(0, 8, 0.5), counts, strict=True):
        print(f"{start:3} {count:5} {'#' * (count // 200)}")


if __name__ == "__main__":
    main()
