"""Where a piece of work reads its taps from, and on what tiles."""

import pykern
from pykern import cdiv

from .._sizes import alignment, binding_capacity
from .work import Tiling, Variant, Work

# WebGPU does not tell how large a GPU is. About so many threads, or so many programs of those that
# fill their workgroup memory, run at once on a large one. A smaller one takes them in turns.
BUSY_THREADS = 2**17
BUSY_PROGRAMS = 2**7
# Reads that are scattered over more than this are slower than the cache alone would explain.
REACH_BYTES = 8 << 20
NEAR_BYTES = 8 << 10  # And those within this are fast in any order.

BLOCK_POINTS = 256
BLOCK_ROWS = 8
MOST_CHANNELS = 4  # Of a thread that reads planes. It finds its taps once for them all.
TINY_TILE_PIXELS = 384
TILE_PIXELS = (4096, 4352)
LEAST_TILE_POINTS, MOST_TILE_POINTS = 512, 4096
# With fewer reads than this, a first dispatch saves less than it costs.
PREPARED_READS = 6_000_000
# A smaller x is interleaved in less time than it takes to find out whether that is needed.
SURVEY_BYTES = 10_000_000


def choose(work: Work) -> Variant:
    if work.points < BLOCK_POINTS:
        return Variant(_few_points(work))
    prepared = None
    if work.likely.reads * work.likely.planes >= PREPARED_READS:
        prepared = _interleaved(work) or _shared_taps(work)
    return _tile(work, has_rival=prepared is not None) or prepared or Variant(_planes(work))


def _few_points(work: Work) -> Tiling:
    source = "planes" if work.likely.channels >= 16 else "batch"
    points = 16 if work.likely.points <= 16 else 32 * work.per_word
    return Tiling(source, 8, points, 4, work.run(work.per_word))


def _planes(work: Work) -> Tiling:
    """Threads take more channels, and then two points each, as far as enough threads remain."""
    spare = work.likely.planes * work.likely.points // (BUSY_THREADS * work.per_word)
    channels = _evenly(work, _power_of_2(spare // 2 + 1, 1, MOST_CHANNELS))
    per_thread = 2 if spare >= 4 * channels and work.taps <= 8 else work.per_word
    warps = BLOCK_POINTS // per_thread // 32
    return _on_planes(work, channels, warps, work.run(work.per_word), spare >= 4)


def _on_planes(work: Work, channels: int, warps: int, run: int, is_large: bool = True) -> Tiling:
    """A block that is several rows high reads fewer lines of x, if the grid turns or shears."""
    width, points = work.likely.width, work.likely.points
    # With fewer bands, too much of the last would be empty.
    has_room = is_large and width >= 32 and points >= 8 * BLOCK_ROWS * width
    rows = BLOCK_ROWS if has_room and run >= work.per_word else 1
    align = alignment(work.plane, work.per_word)
    return Tiling("planes", channels, BLOCK_POINTS, warps, run, rows, align)


def _tile(work: Work, has_rival: bool) -> Variant | None:
    """Workgroup memory serves random reads several times as fast as the cache does."""
    likely, limits = work.likely, pykern.limits()
    if likely.points < 1024 or likely.reads < 6 * likely.plane:
        return None
    if work.taps <= 8 and work.plane < TINY_TILE_PIXELS:
        pixels, channels, share, threads = TINY_TILE_PIXELS, _evenly(work, MOST_CHANNELS), 1024, 256
    else:
        room, threads = limits.max_workgroup_bytes // 4, limits.max_threads
        pixels = next((each for each in TILE_PIXELS if each <= room and work.plane < each), 0)
        if not pixels:
            return None
        is_busy = likely.planes * likely.points > BUSY_THREADS
        channels = _evenly(work, 2 if is_busy and 2 * pixels <= room else 1)
        groups = likely.batch * cdiv(likely.channels, channels)
        each = BUSY_PROGRAMS * (1 + work.per_word if threads <= 256 else 1) // groups
        if likely.points <= each * MOST_TILE_POINTS:
            share = max(cdiv(likely.points, each), LEAST_TILE_POINTS)
        elif has_rival:
            return None
        else:
            share = cdiv(likely.points, cdiv(likely.points, MOST_TILE_POINTS // 2))
    block = _power_of_2(share, LEAST_TILE_POINTS, MOST_TILE_POINTS)
    warps = min(threads, block // work.per_word) // 32
    has_turns = block > 2 * threads * work.per_word or (channels > work.per_word and block > 512)
    if has_turns and 4 * share <= 3 * block:  # Threads take three turns, where a fourth is idle.
        block, warps = block // 4 * 3, min(warps, block // 4 // work.per_word // 32)
    align = 4 if work.plane % 4 == 0 else 1
    tiling = Tiling("tile", channels, block, warps, work.run(work.per_word), 1, align, pixels)
    return Variant(tiling, share=share)


def _interleaved(work: Work) -> Variant | None:
    """With channels side by side, a tap uses all of the memory that it fetches."""
    likely = work.likely
    if likely.channels == 1 or likely.reads * min(likely.channels, 4) < 8 * likely.plane:
        return None
    if likely.plane_bytes <= NEAR_BYTES and likely.reads <= 8 * likely.plane:
        return None
    group = _power_of_2(likely.channels, 2, 16 * work.per_word)
    if work.batch * cdiv(work.channels, group) * group * work.plane > binding_capacity(work.dtype):
        return None
    # A thread reads 16 bytes of a tap, at as many points as make a warp's stores 64 bytes long.
    threads_per_point = cdiv(group, 4 * work.per_word)
    run = 2 if threads_per_point in (1, 4) and work.taps <= 8 else work.per_word
    points = 128 * run // threads_per_point
    tiling = Tiling("interleaved", group, points, 8 if work.taps > 16 else 4, work.run(run))
    if work.sampling.mode == "linear" and group * likely.plane_bytes > REACH_BYTES:
        tiling = tiling._replace(shared_axes=1)
    if likely.planes * likely.plane_bytes < SURVEY_BYTES or likely.reads > 8 * likely.plane:
        return Variant(tiling)
    channels = int(min(group * points // BLOCK_POINTS, likely.channels))
    return Variant(tiling, _on_planes(work, channels, tiling.warps, tiling.run))


def _shared_taps(work: Work) -> Variant | None:
    """Neighbouring threads take a point's corners, so that one load serves them all."""
    if work.sampling.mode != "linear" or work.likely.plane_bytes <= REACH_BYTES:
        return None
    smooth = _on_planes(work, 1, 4, work.run(work.per_word))
    return Variant(smooth._replace(rows=1, shared_axes=2), smooth)


def _evenly(work: Work, most: int) -> int:
    """The smallest group of channels that needs no more groups than one of `most` does."""
    channels = work.likely.channels
    return next(n for n in range(1, most + 1) if n * cdiv(channels, most) >= channels)


def _power_of_2(wanted: int, least: int, most: int) -> int:
    """The first from `least` to `most` that reaches `wanted`. It is no symbolic size."""
    while least < most and least < wanted:
        least *= 2
    return least
