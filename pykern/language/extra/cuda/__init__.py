"""Triton's CUDA extras, of which pykern has `libdevice`."""

import functools

from pykern.language import _unsupported
from pykern.language.extra.cuda import libdevice

__all__ = ["libdevice"]
__getattr__ = functools.partial(_unsupported.stand_in, __name__)
