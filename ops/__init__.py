"""Five ONNX operators, written as pykern kernels.

Each takes `pykern.Tensor`s, NumPy arrays or torch tensors, and gives the kind that its first array
argument is. Each also takes `out=`. `pykern.ops.functional` has torch's spellings.
"""

from . import functional
from ._bias_split_gelu import bias_split_gelu
from ._by_name import run
from ._grid_sample import grid_sample
from ._max_pool import max_pool
from ._mod import mod
from ._range import arange

__all__ = ["arange", "bias_split_gelu", "functional", "grid_sample", "max_pool", "mod", "run"]
