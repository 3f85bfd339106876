"""libdevice's functions on the bits of integers."""

from __future__ import annotations

from pykern.errors import CompileError
from pykern.language._arithmetic import where
from pykern.language._dtypes import UNSIGNED, int32, uint32
from pykern.language._elementary import umulhi
from pykern.language._rules import Operand, apply, convert, to_tensor
from pykern.language._tensor import tensor


def _unsigned(x: Operand) -> tensor:
    tile = to_tensor(x)
    if tile.dtype.is_floating() or tile.dtype.primitive_bitwidth < 32:
        raise CompileError(
            f"an integer of 32 or 64 bits is needed here, but this is {tile!r}",
            "cast it with .to(tl.int32)",
        )
    return convert(tile, UNSIGNED[tile.dtype.primitive_bitwidth])


def _counted(name: str, x: Operand) -> list[tensor]:
    """The primitive on each 32-bit word, from the highest."""
    whole = _unsigned(x)
    words = [whole] if whole.dtype is uint32 else [whole >> 32, whole]
    return [convert(apply(name, convert(word, uint32)), int32) for word in words]


def clz(x: Operand) -> tensor:
    """The number of leading zero bits."""
    high, *low = _counted("clz", x)
    return where(high == 32, high + low[0], high) if low else high


def popc(x: Operand) -> tensor:
    """The number of set bits."""
    high, *low = _counted("popc", x)
    return sum(low, high)


def ffs(x: Operand) -> tensor:
    """The place of the lowest set bit, counted from 1; 0 if none is set."""
    whole = _unsigned(x)
    return where(whole == 0, 0, popc(whole ^ (whole - 1)))


def brev(x: Operand) -> tensor:
    """The bits in reverse order."""
    whole = _unsigned(x)
    for level in range(whole.dtype.primitive_bitwidth.bit_length() - 1):
        width = 1 << level
        alternate = whole.dtype.get_int_max_value() // ((1 << width) + 1)
        whole = ((whole >> width) & alternate) | ((whole & alternate) << width)
    return convert(whole, to_tensor(x).dtype)


def mulhi(x: Operand, y: Operand) -> tensor:
    """The upper half of the double-width product, signed if the operands are."""
    high = umulhi(x, y)
    if high.dtype.is_int_unsigned():
        return high
    a, b = convert(x, high.dtype), convert(y, high.dtype)
    return high - where(a < 0, b, 0) - where(b < 0, a, 0)
