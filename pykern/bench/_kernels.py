"""The benchmark's own kernels. Their grids cover their tensors exactly."""

import pykern
import pykern.language as tl


@pykern.jit
def copy(source: tl.tensor, target: tl.tensor, BLOCK: tl.constexpr) -> None:
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + i, tl.load(source + i))


@pykern.jit
def scramble(target: tl.tensor, BLOCK: tl.constexpr) -> None:
    """Fill with varied bits: some hardware moves zeros faster than it moves data."""
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + i, (i ^ (i >> 7)) * 1540483477)
