"""Kernels that index their output as one flat run, so that its stores are aligned and wide."""

from collections.abc import Callable, Sequence
from typing import Any

import pykern
import pykern.language as tl

from ._arrays import DType
from ._sizes import alignment

WIDEST_ACCESS_BYTES = 16
DEFAULT_THREADS = 256  # With fewer, an H200 starts workgroups more slowly than it fills memory.


@pykern.jit
def flat_block(n: tl.tensor, N_ALIGN: tl.constexpr, BLOCK: tl.constexpr) -> Any:
    """This program's indices, and which of them are among the `n`."""
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    return i, i < tl.multiple_of(n, N_ALIGN)


def row_alignment(width: int, dtype: DType) -> int:
    """How many elements one access can take, in rows of this width."""
    return alignment(width, WIDEST_ACCESS_BYTES // dtype.itemsize)


def flat_launcher(
    kernel: pykern.Kernel, n: int, width: int, dtype: DType, *fixed: Any
) -> Callable[..., None]:
    """A function of tensors that runs `kernel(*tensors, *fixed, n, N_ALIGN, BLOCK)`.

    The output has `n` elements of `dtype`, in rows of `width`.
    """
    # Of n's alignments, only the widest and the rows' own get a pipeline.
    widest = WIDEST_ACCESS_BYTES // dtype.itemsize
    n_align = row_alignment(width, dtype) if n % widest else widest
    key, per_thread = (dtype.name, n.bit_length()), max(widest, 4)
    arguments = (*fixed, n, n_align)

    def launch(*tensors: pykern.Tensor) -> None:
        threads = pykern.tuned(kernel, "WORKGROUP_SIZE", DEFAULT_THREADS, key)
        block = threads * per_thread
        kernel[(-(-n // block),)](*tensors, *arguments, block, num_warps=threads // 32)

    return launch


def in_pieces(
    pieces: Sequence[tuple[Callable[..., None], tuple[slice, ...]]],
) -> Callable[..., None]:
    """A function of tensors that runs each launcher on its own ranges of them, flattened."""
    if len(pieces) == 1:
        return pieces[0][0]

    def launch(*tensors: pykern.Tensor) -> None:
        flat = [tensor.reshape(-1) for tensor in tensors]
        for launcher, ranges in pieces:
            launcher(*[tensor[part] for tensor, part in zip(flat, ranges, strict=True)])

    return launch
