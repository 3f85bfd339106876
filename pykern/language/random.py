"""Counter-based random numbers: Philox, with the same streams as Triton."""

from __future__ import annotations

import math
from typing import NamedTuple

from pykern.errors import CompileError
from pykern.language._arithmetic import maximum
from pykern.language._dtypes import SIGNED, UNSIGNED, dtype, float32, uint32, uint64
from pykern.language._elementary import sqrt, umulhi
from pykern.language._exponentials import log
from pykern.language._rules import Operand, constant_int, convert, to_tensor
from pykern.language._tensor import tensor
from pykern.language._trigonometry import cos, sin

__all__ = [
    "pair_uniform_to_normal",
    "philox",
    "philox_impl",
    "rand",
    "rand4x",
    "randint",
    "randint4x",
    "randn",
    "randn4x",
    "uint_to_uniform_float",
]

_Four = tuple[tensor, tensor, tensor, tensor]


class _Constants(NamedTuple):
    multipliers: tuple[int, int]
    key_steps: tuple[int, int]


_PHILOX = {
    uint32: _Constants((0xD2511F53, 0xCD9E8D57), (0x9E3779B9, 0xBB67AE85)),
    uint64: _Constants(
        (0xD2E7470EE14C6C93, 0xCA5A826395121157), (0x9E3779B97F4A7C15, 0xBB67AE8584CAA73B)
    ),
}


def _integer(value: Operand, what: str) -> tensor:
    tile = to_tensor(value)
    if tile.dtype.is_floating():
        raise CompileError(f"{what} must be an integer, but is {tile!r}", "cast it to tl.int32")
    return tile


def _word_type(value: Operand, what: str) -> dtype:
    return UNSIGNED[max(_integer(value, what).dtype.primitive_bitwidth, 32)]


def philox_impl(
    c0: Operand, c1: Operand, c2: Operand, c3: Operand, k0: Operand, k1: Operand, n_rounds: int = 10
) -> _Four:
    """Philox of a counter of four words and a key of two, all as wide as `c0`."""
    word = _word_type(c0, "the counter")
    multipliers, key_steps = _PHILOX[word]
    a, b, c, d, *keys = (convert(each, word) for each in (c0, c1, c2, c3, k0, k1))
    for _ in range(constant_int(n_rounds, "n_rounds")):
        a, b, c, d = (
            umulhi(c, multipliers[1]) ^ b ^ keys[0],
            c * multipliers[1],
            umulhi(a, multipliers[0]) ^ d ^ keys[1],
            a * multipliers[0],
        )
        keys = [key + step for key, step in zip(keys, key_steps, strict=True)]
    return a, b, c, d


def philox(
    seed: Operand, c0: Operand, c1: Operand, c2: Operand, c3: Operand, n_rounds: int = 10
) -> _Four:
    """Four random unsigned words from a seed and a counter of four words."""
    key = convert(_integer(seed, "the seed"), uint64)
    upper = key >> 32 if _word_type(c0, "the counter") is uint32 else 0
    return philox_impl(c0, c1, c2, c3, key, upper, n_rounds)


def randint4x(seed: Operand, offset: Operand, n_rounds: int = 10) -> _Four:
    """Four tiles of random uint32, for the price of one."""
    upper = to_tensor(offset) >> 32 if _word_type(offset, "the offset") is uint64 else 0
    return philox(seed, convert(offset, uint32), upper, 0, 0, n_rounds)


def randint(seed: Operand, offset: Operand, n_rounds: int = 10) -> tensor:
    """A random uint32 for each offset. One seed and offset always give the same number."""
    return randint4x(seed, offset, n_rounds)[0]


def uint_to_uniform_float(x: Operand) -> tensor:
    """A random word as a float32 in [0, 1)."""
    width = _word_type(x, "the random word").primitive_bitwidth
    signed = convert(x, SIGNED[width])
    magnitude = signed ^ (signed >> (width - 1))
    # The conversion may round up to 2 ** (width - 1), so the scale is a little short.
    shortfall = 2.0**-24 if width == 32 else 2.0**-23
    return convert(magnitude, float32) * math.ldexp(1 - shortfall, 1 - width)


def rand4x(seed: Operand, offsets: Operand, n_rounds: int = 10) -> _Four:
    """Four tiles of float32, uniform in [0, 1)."""
    a, b, c, d = map(uint_to_uniform_float, randint4x(seed, offsets, n_rounds))
    return a, b, c, d


def rand(seed: Operand, offset: Operand, n_rounds: int = 10) -> tensor:
    """A float32 for each offset, uniform in [0, 1)."""
    return uint_to_uniform_float(randint(seed, offset, n_rounds))


def pair_uniform_to_normal(u1: tensor, u2: tensor) -> tuple[tensor, tensor]:
    """Two standard normal numbers from two uniform ones, by Box and Muller's method."""
    radius, angle = sqrt(-2.0 * log(maximum(u1, 1e-7))), u2 * math.tau
    return radius * cos(angle), radius * sin(angle)


def randn4x(seed: Operand, offset: Operand, n_rounds: int = 10) -> _Four:
    """Four tiles of standard normal float32."""
    a, b, c, d = rand4x(seed, offset, n_rounds)
    return (*pair_uniform_to_normal(a, b), *pair_uniform_to_normal(c, d))


def randn(seed: Operand, offset: Operand, n_rounds: int = 10) -> tensor:
    """A standard normal float32 for each offset."""
    return pair_uniform_to_normal(*rand4x(seed, offset, n_rounds)[:2])[0]
