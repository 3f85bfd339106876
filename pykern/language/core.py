"""Triton's inner module: the names of `pykern.language`, and two that kernels take from it."""

import functools

from pykern.language import *  # noqa: F403
from pykern.language import _unsupported
from pykern.language._dtypes import get_int_dtype as get_int_dtype

CONSTEXPR_0 = 0
__getattr__ = functools.partial(_unsupported.stand_in, __name__)
