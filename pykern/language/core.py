"""Triton's inner module: the names of `pykern.language`, and `get_int_dtype`."""

import functools

from pykern.language import *  # noqa: F403
from pykern.language import _unsupported
from pykern.language._dtypes import get_int_dtype as get_int_dtype

__getattr__ = functools.partial(_unsupported.stand_in, __name__)
