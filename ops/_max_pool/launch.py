"""A kernel with its arguments, waiting for tensors."""

from typing import Any, NamedTuple

import pykern
from pykern import Tensor

DEFAULT_THREADS = 128


class Launch(NamedTuple):
    """Each of the kernel's programs takes BLOCK of the `items`, and at least `least_block`."""

    kernel: pykern.Kernel
    arguments: dict[str, Any]
    items: int
    per_thread: int = 1
    least_block: int = 1

    def run(self, x: Tensor, y: Tensor, **indices: Any) -> None:
        key = (x.itemsize, self.items.bit_length())
        threads = pykern.tuned(self.kernel, "WORKGROUP_SIZE", DEFAULT_THREADS, key)
        block = max(threads * self.per_thread, self.least_block)
        self.kernel[(pykern.cdiv(self.items, block),)](
            x, y, **self.arguments, **indices, BLOCK=block, num_warps=block // self.per_thread // 32
        )
