"""A kernel with its arguments, waiting for tensors."""

from dataclasses import dataclass
from typing import Any

import pykern
from pykern import Tensor

DEFAULT_THREADS = 128


@dataclass
class Launch:
    """Each of the kernel's programs takes BLOCK of the `items`, and at least `least_block`."""

    kernel: pykern.Kernel
    arguments: dict[str, Any]  # Those between the two tensors and BLOCK.
    items: int
    per_thread: int = 1
    least_block: int = 1

    def __post_init__(self) -> None:
        # Passing so many by name would cost each call several microseconds.
        names = self.kernel.arg_names[2 : 2 + len(self.arguments)]
        self._in_order = tuple(self.arguments[name] for name in names)

    def run(self, x: Tensor, y: Tensor, **indices: Any) -> None:
        key = (x.itemsize, self.items.bit_length())
        threads = pykern.tuned(self.kernel, "WORKGROUP_SIZE", DEFAULT_THREADS, key)
        block = max(threads * self.per_thread, self.least_block)
        self.kernel[(-(-self.items // block),)](
            x, y, *self._in_order, block, num_warps=block // self.per_thread // 32, **indices
        )
