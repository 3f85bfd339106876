"""Elements as 32-bit integers that compare as MaxPool needs.

A GPU's float comparisons may flush subnormals, drop NaN and pick either zero, so no kernel here
makes one. "Bits" are a float's bits at the top of an int32, or an integer's value.
"""

from typing import Any

import pykern
import pykern.language as tl

INT_MIN = tl.constexpr(-(2**31))
INT_MAX = tl.constexpr(2**31 - 1)
# Keys can tell this many positions apart.
POSITIONS = 2**14


@pykern.jit
def infinity(dtype: tl.constexpr) -> Any:
    """The bits of +inf."""
    return 2**31 - 2 ** (dtype.fp_mantissa_width + 32 - dtype.primitive_bitwidth)


@pykern.jit
def lowest(dtype: tl.constexpr) -> Any:
    """The bits of what padding counts as."""
    if dtype.is_floating():
        return tl.cast(infinity(dtype) | INT_MIN, tl.int32)
    return dtype.get_int_min_value()


@pykern.jit
def encode(bits: tl.tensor, position: tl.tensor, dtype: tl.constexpr) -> tl.tensor:
    """A key whose maximum is NaN if any is, and else the first of the largest elements.

    Only -0.0 and +0.0 tie and yet differ, so only their keys need the position.
    """
    if not dtype.is_floating():
        return bits
    sign = bits >> 31
    if dtype.primitive_bitwidth == 16:
        # The low half is free to hold position and sign. The bias puts -inf at the bottom of
        # int32, so that negative NaNs wrap to the top.
        bias = INT_MIN + infinity(dtype) + 2 * (POSITIONS - position)
        return tl.add(bits ^ (sign & INT_MAX), bias)
    # Negative NaNs wrap onto the positive ones, which leaves 2**23 keys free for the zeros.
    nonzero = tl.where(bits < 0, infinity(dtype) - bits, bits)
    return tl.where((bits & INT_MAX) == 0, sign - 2 * position, nonzero)


@pykern.jit
def decode(key: tl.tensor, dtype: tl.constexpr) -> tl.tensor:
    """The bits that `encode` was given."""
    if not dtype.is_floating():
        return key
    if dtype.primitive_bitwidth == 16:
        signed = (key - (INT_MIN + infinity(dtype))) & -(2**16)
        return tl.maximum(signed, -signed) | (key << 31)
    return tl.where(key > 0, key, tl.where(key > -(2**23), key << 31, infinity(dtype) - key))


@pykern.jit
def rank(bits: tl.tensor, dtype: tl.constexpr) -> tl.tensor:
    """Above INT_MIN, equal for equal elements, and INT_MAX for every NaN."""
    if not dtype.is_floating():
        return bits
    magnitude = bits & INT_MAX
    return tl.where(magnitude > infinity(dtype), INT_MAX, tl.where(bits < 0, -magnitude, magnitude))


@pykern.jit
def as_integers(ptr: tl.tensor) -> tuple[tl.tensor, int]:
    """The pointer with an integer type, and how far its elements lie below their bits."""
    dtype: tl.constexpr = ptr.dtype.element_ty
    if not dtype.is_floating():
        return ptr, 0
    if dtype.primitive_bitwidth == 16:
        return ptr.to(tl.pointer_type(tl.int16)), 16
    return ptr.to(tl.pointer_type(tl.int32)), 0


@pykern.jit
def load_bits(ptr: tl.tensor, offset: tl.tensor, mask: tl.tensor) -> tl.tensor:
    """Masked elements count as padding."""
    integer_ptr, shift = as_integers(ptr)
    padding = lowest(ptr.dtype.element_ty) >> shift
    bits: tl.tensor = tl.load(integer_ptr + offset, mask=mask, other=padding).to(tl.int32) << shift
    return bits


@pykern.jit
def store_bits(ptr: tl.tensor, offset: tl.tensor, bits: tl.tensor, mask: tl.tensor) -> None:
    integer_ptr, shift = as_integers(ptr)
    tl.store(integer_ptr + offset, bits >> shift, mask=mask)
