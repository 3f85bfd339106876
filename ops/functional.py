"""The ops with the signatures and results of `torch.nn.functional`."""

from ._grid_sample.functional import grid_sample
from ._max_pool.functional import max_pool1d, max_pool2d, max_pool3d

__all__ = ["grid_sample", "max_pool1d", "max_pool2d", "max_pool3d"]
