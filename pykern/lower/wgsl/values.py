"""How types, constants and changes of type are written. Without the feature, 64 bits are a pair."""

from __future__ import annotations

import math

import numpy as np

from pykern.language._dtypes import (
    UNSIGNED,
    dtype,
    float32,
    float64,
    int1,
    int32,
    int64,
    uint32,
    uint64,
)
from pykern.lower.interface import Target, Workaround

_TYPES = {
    int1: "bool",
    int32: "i32",
    uint32: "u32",
    float32: "f32",
    int64: "i64",
    uint64: "u64",
    float64: "f64",
}
_SUFFIXES = {int32: "i", uint32: "u", int64: "li", uint64: "lu"}


def is_ordinary(value: float) -> bool:
    return 2.0**-126 <= abs(value) < math.inf


def _bracket_negative(text: str) -> str:
    return f"({text})" if text.startswith("-") else text


class Values:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.features: set[str] = set()
        self.needs: set[str] = set()  # The builtins, helpers and `opaque_zero`, as they are used.

    def needing(self, name: str) -> str:
        self.needs.add(name)
        return name

    def is_pair(self, type: dtype) -> bool:
        target = self.target
        return type.itemsize == 8 and not (target.int64 and (type is not float64 or target.float64))

    def type(self, type: dtype, width: int = 1) -> str:
        if self.is_pair(type):
            return "vec2<u32>"
        if type.itemsize == 8:
            self.features |= {"int64", "float64"} if type is float64 else {"int64"}
        return _TYPES[type] if width == 1 else f"vec{width}<{_TYPES[type]}>"

    def literal(self, value: float, type: dtype) -> str:
        if type is int1:
            return "true" if value else "false"
        if type.kind == "float":
            return self._float(value, type)
        number = int(value)
        if type.itemsize == 8 and self.type(type) == "vec2<u32>":
            return f"vec2({number & 0xFFFFFFFF}u, {number >> 32 & 0xFFFFFFFF}u)"
        suffix = _SUFFIXES[type]
        if number >= 0:
            return f"{number:#x}{suffix}" if number > 1 << 20 else f"{number}{suffix}"
        return (
            f"({number + 1}{suffix} - 1)"
            if number == type.get_int_min_value()
            else f"({number}{suffix})"
        )

    def _float(self, value: float, type: dtype) -> str:
        if type is float32 and is_ordinary(value):
            # A shortest decimal may lie past the last float.
            text = str(np.float32(value)) if abs(value) < 2.0**127 else repr(value)
            return _bracket_negative(f"{text}f")
        unsigned = UNSIGNED[type.primitive_bitwidth]
        bits = int(np.array(value, type.numpy).view(unsigned.numpy))
        if is_ordinary(value) or self.is_pair(type):
            return self.bitcast(self.literal(bits, unsigned), unsigned, type)
        return self.special_float(bits, type)

    def special_float(self, bits: int, type: dtype) -> str:
        """Drivers fold `x * 0.0` and `x / 0.0` wrongly, and browsers refuse a constant infinity."""
        text = self.literal(bits, UNSIGNED[type.primitive_bitwidth])
        if not self.target.works_round(Workaround.SPECIAL_CONSTANTS):
            return f"bitcast<{self.type(type)}>({text})"
        if bits or type is float64:
            return self.hidden(text, type)
        return f"bitcast<f32>({self.needing('opaque_zero')})"

    def hidden(self, bits: str, type: dtype, symbol: str = "|") -> str:
        """The number with these bits, by way of a zero that the driver cannot see."""
        zero = self.needing("opaque_zero")
        zero = zero if type is float32 else f"u64({zero})"
        return f"bitcast<{self.type(type)}>({bits} {symbol} {zero})"

    def pair(self, low: str, high: str) -> str:
        if self.is_pair(uint64):
            return f"vec2({low}, {high})"
        return f"({self.type(uint64)}({low}) | (u64({high}) << 32u))"

    def bitcast(self, text: str, source: dtype, type: dtype) -> str:
        if self.type(source) == self.type(type):
            return text
        if self.is_pair(source):
            return self.bitcast(self.pair(f"{text}.x", f"{text}.y"), uint64, type)
        if self.is_pair(type):
            bits = self.bitcast(text, source, uint64)
            return f"vec2(u32({bits}), u32({bits} >> 32u))"
        return f"bitcast<{self.type(type)}>({text})"
