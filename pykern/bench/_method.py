"""The timing method, which pykern and its peers share."""

import math
import statistics
from collections.abc import Callable

ROTATED_BYTES = 128 << 20
MAX_COPIES = 64

_CALLS = 64  # In one series, so that its fixed cost is a small part of each call's time.
_SERIES_SECONDS = 0.01
_ROUND_SECONDS = 0.1
_TOTAL_SECONDS = 0.03
_REPEATS = (3, 15)

# Replays a recorded series some times, and gives the seconds that each replay took.
Replay = Callable[[int], list[float]]


def copies_for(input_bytes: int) -> int:
    """How many copies of the inputs keep the cache from serving them."""
    return min(MAX_COPIES, math.ceil(ROTATED_BYTES / max(input_bytes, 1)))


def seconds_per_call(record: Callable[[int, int], Replay], input_bytes: int) -> float:
    """The median time of one call. `record(copies, calls)` records a series of calls."""
    estimate = max(min(record(1, 1)(2)), 1e-7)
    # Only calls so slow that the cache cannot matter get fewer copies.
    copies = min(copies_for(input_bytes), math.ceil(_ROUND_SECONDS / estimate))
    rounds = min(math.ceil(_CALLS / copies), math.ceil(_SERIES_SECONDS / (estimate * copies)))
    calls = copies * rounds
    fewest, most = _REPEATS
    repeats = min(max(round(_TOTAL_SECONDS / (estimate * calls)), fewest), most)
    _warm_up, *times = record(copies, calls)(1 + repeats)
    return statistics.median(times) / calls
