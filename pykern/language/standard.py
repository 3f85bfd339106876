"""Triton's inner module: the names of `pykern.language`, and two that kernels import from it."""

from pykern.language import *  # noqa: F403
from pykern.language._helpers import constexpr_function


@constexpr_function
def _log2(i: int) -> int:
    return (i | 1).bit_length() - 1


@constexpr_function
def _is_power_of_two(i: int) -> bool:
    return i > 0 and i & (i - 1) == 0
