"""Neighbouring windows along one axis, given as (windows, kernel, stride), that share maxima."""

from typing import Any

import pykern
import pykern.language as tl


@pykern.constexpr_function
def extent(windows: tuple[int, int, int]) -> int:
    """How many elements they cover."""
    count, kernel, stride = windows
    return (count - 1) * stride + kernel


@pykern.jit
def slide(keys: Any, WINDOWS: tl.constexpr, axis: tl.constexpr) -> Any:
    """The maximum of each window over a list of tiles, side by side along the axis.

    The list is cut into runs as long as the kernel. A window is then the end of one run and the
    beginning of the next, so running maxima from both ends of each run serve all windows.
    """
    kernel: tl.constexpr = WINDOWS[1]
    maxima = None
    for first in tl.static_range(0, WINDOWS[0] * WINDOWS[2], WINDOWS[2]):
        cut: tl.constexpr = (first // kernel + 1) * kernel
        best = keys[cut - 1]
        for key in keys[first : cut - 1][::-1]:
            best = tl.maximum(key, best)
        if cut < first + kernel:
            best = tl.maximum(best, max(keys[cut : first + kernel]))
        maxima = best if maxima is None else tl.cat(maxima, best, dim=axis)
    return maxima
