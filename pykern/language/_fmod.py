"""C's fmod, exactly, which WGSL's `%` is not.

A finite float is significand * 2**exponent, so the remainder is that of two integers, the dividend
shifted left by the gap between the exponents. Floats only guess at the quotient. Every exact step
is taken in integers or on factors of few bits, because an adapter may flush subnormals, split an
fma or reorder a sum.
"""

import pykern.language as tl
from pykern.language._function import KernelFunction
from pykern.language._integers import clz

# The widest gap that one step closes. Its quotient is then under 2**19, so float32 has it to 0.25.
_STEP = tl.constexpr(18)


@KernelFunction
def _shifted_remainder(
    dividend: tl.tensor, gap: tl.tensor, divisor: tl.tensor, quotient: tl.tensor
) -> tl.tensor:
    """(dividend << gap) mod divisor, from a float32 estimate of their quotient."""
    # Adding 2**21 leaves the rounded quotient in the fraction's bits, above the last two.
    rounded = ((quotient + (2**21 + 0.5)).to(tl.int32, bitcast=True) >> 2) & 0x1FFFFF
    # Both terms may wrap; their difference is small, and so comes out right.
    rest = (dividend << (gap & 31)) - rounded * divisor
    return tl.where(rest < 0, rest + divisor, rest)


@KernelFunction
def _unpack(magnitude: tl.tensor, FRACTION: tl.constexpr) -> tuple[tl.tensor, tl.tensor]:
    """The significand and the biased exponent."""
    exponent = tl.maximum(magnitude >> FRACTION, 1)
    return magnitude - ((exponent - 1) << FRACTION), exponent.to(tl.int32)


@KernelFunction
def _long_remainder(x: tl.tensor, y: tl.tensor) -> tl.tensor:
    """x mod y, for the bits of any two non-negative floats."""
    FRACTION: tl.constexpr = 23 if x.dtype == tl.int32 else 52
    INFINITY: tl.constexpr = (0xFF if x.dtype == tl.int32 else 0x7FF) << FRACTION
    LEADING: tl.constexpr = x.dtype.primitive_bitwidth - 1 - FRACTION  # Zeros above a significand.
    result = x
    if (x >= INFINITY) | (y > INFINITY) | (y == 0):
        result = tl.full((), INFINITY | 1 << (FRACTION - 1), x.dtype)
    elif x >= y:
        rest, x_exponent = _unpack(x, FRACTION)
        divisor, exponent = _unpack(y, FRACTION)
        # A subnormal divisor is scaled up, so that the dividend starts below twice it.
        scaling = clz(divisor) - LEADING
        divisor = divisor << scaling
        gap = x_exponent - exponent + scaling
        rest = tl.where(rest < divisor, rest, rest - divisor)
        while gap > 0:
            step = tl.minimum(gap, _STEP)
            quotient = rest.to(tl.float32) / divisor.to(tl.float32) * (1 << step).to(tl.float32)
            rest = _shifted_remainder(rest, step, divisor, quotient)
            gap -= step
        rest = rest >> scaling
        shift = tl.minimum(clz(rest) - LEADING, exponent - 1)
        # A leading bit carries into the exponent's field; a subnormal has none, and leaves it 0.
        packed = ((exponent - 1 - shift).to(x.dtype) << FRACTION) + (rest << shift)
        result = tl.where(rest == 0, rest, packed)
    return result


@KernelFunction
def _one_step_remainder(x: tl.tensor, y: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """x mod y, for the bits of two non-negative float32s, and where that answer holds."""
    exponent = y >> 23
    gap = (x >> 23) - exponent
    quotient = x.to(tl.float32, bitcast=True) / y.to(tl.float32, bitcast=True)
    rest = _shifted_remainder(x & 0x7FFFFF | 0x800000, gap, y & 0x7FFFFF | 0x800000, quotient)
    last_place = ((exponent - 23) << 23).to(tl.float32, bitcast=True)
    remainder = (rest.to(tl.float32) * last_place).to(tl.int32, bitcast=True)
    # Then the divisor's last place is a normal number, and the dividend is finite.
    holds = (gap <= _STEP) & (exponent > 23) & (exponent < 255 - _STEP)
    return tl.where(x < y, x, remainder), holds


@KernelFunction
def _half_remainder(x: tl.tensor, y: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """The same for values of a half type: 11 bits times a quotient of 13 is exact in float32."""
    dividend, divisor = x.to(tl.float32, bitcast=True), y.to(tl.float32, bitcast=True)
    rest = dividend - tl.floor(dividend / divisor + 0.5) * divisor
    remainder = tl.where(rest < 0, rest + divisor, rest).to(tl.int32, bitcast=True)
    holds = (x - y < 13 << 23) & ((y - (24 << 23)).to(tl.uint32) < 200 << 23)
    return tl.where(x < y, x, remainder), holds


@KernelFunction
def _settle(remainder: tl.tensor, holds: tl.tensor, x: tl.tensor, y: tl.tensor) -> tl.tensor:
    if not holds:
        remainder = _long_remainder(x, y)
    return remainder


@KernelFunction
def fmod(a: tl.tensor, b: tl.tensor, HALVES: tl.constexpr = False) -> tl.tensor:
    """The remainder with the sign of `a`, for float32 or float64 tiles of one shape.

    `HALVES` says that both were widened from float16 or bfloat16.
    """
    BITS: tl.constexpr = tl.int32 if a.dtype == tl.float32 else tl.int64
    MAGNITUDE: tl.constexpr = BITS.get_int_max_value()
    signed = a.to(BITS, bitcast=True)
    x, y = signed & MAGNITUDE, b.to(BITS, bitcast=True) & MAGNITUDE
    if a.dtype == tl.float32:
        guess, holds = (_half_remainder if HALVES else _one_step_remainder)(x, y)
        remainder = tl.map_elementwise(_settle, guess, holds, x, y)
    else:
        remainder = tl.map_elementwise(_long_remainder, x, y)
    return tl.cast(remainder | signed & ~MAGNITUDE, a.dtype, bitcast=True)
