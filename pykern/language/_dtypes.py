"""The types of a kernel's values."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import ml_dtypes
import numpy as np

Kind = Literal["bool", "int", "uint", "float"]


class dtype:
    """An element type. Each exists once, so compare with `is` or `==`."""

    def __init__(self, name: str, kind: Kind, bits: int, numpy_type: Any) -> None:
        self.name = name
        self.kind = kind
        self.primitive_bitwidth = bits
        self.numpy: np.dtype[Any] = np.dtype(numpy_type)
        self.itemsize = self.numpy.itemsize

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return from_numpy, (self.numpy,)

    @property
    def scalar(self) -> dtype:
        return self

    @property
    def int_bitwidth(self) -> int:
        return self.primitive_bitwidth

    @property
    def fp_mantissa_width(self) -> int:
        return int(ml_dtypes.finfo(self.numpy).nmant)  # type: ignore[no-untyped-call]

    @property
    def exponent_bias(self) -> int:
        return int(ml_dtypes.finfo(self.numpy).maxexp) - 1  # type: ignore[no-untyped-call]

    def get_int_max_value(self) -> int:
        return (1 << (self.primitive_bitwidth - (self.kind == "int"))) - 1

    def get_int_min_value(self) -> int:
        return -(1 << (self.primitive_bitwidth - 1)) if self.kind == "int" else 0

    def is_floating(self) -> bool:
        return self.kind == "float"

    is_standard_floating = is_floating

    def is_int(self) -> bool:
        return self.kind != "float"

    def is_int_signed(self) -> bool:
        return self.kind == "int"

    def is_int_unsigned(self) -> bool:
        return self.kind in ("uint", "bool")

    def is_bool(self) -> bool:
        return self is int1

    is_int1 = is_bool

    def is_fp8(self) -> bool:
        return False

    is_ptr = is_block = is_fp8

    def is_fp16(self) -> bool:
        return self is float16

    def is_bf16(self) -> bool:
        return self is bfloat16

    def is_fp32(self) -> bool:
        return self is float32

    def is_fp64(self) -> bool:
        return self is float64

    def is_int8(self) -> bool:
        return self is int8

    def is_int16(self) -> bool:
        return self is int16

    def is_int32(self) -> bool:
        return self is int32

    def is_int64(self) -> bool:
        return self is int64

    def is_uint8(self) -> bool:
        return self is uint8

    def is_uint16(self) -> bool:
        return self is uint16

    def is_uint32(self) -> bool:
        return self is uint32

    def is_uint64(self) -> bool:
        return self is uint64


int1 = dtype("int1", "bool", 1, np.bool_)
int8 = dtype("int8", "int", 8, np.int8)
int16 = dtype("int16", "int", 16, np.int16)
int32 = dtype("int32", "int", 32, np.int32)
int64 = dtype("int64", "int", 64, np.int64)
uint8 = dtype("uint8", "uint", 8, np.uint8)
uint16 = dtype("uint16", "uint", 16, np.uint16)
uint32 = dtype("uint32", "uint", 32, np.uint32)
uint64 = dtype("uint64", "uint", 64, np.uint64)
float16 = dtype("fp16", "float", 16, np.float16)
bfloat16 = dtype("bf16", "float", 16, ml_dtypes.bfloat16)
float32 = dtype("fp32", "float", 32, np.float32)
float64 = dtype("fp64", "float", 64, np.float64)

SIGNED = {8: int8, 16: int16, 32: int32, 64: int64}
UNSIGNED = {8: uint8, 16: uint16, 32: uint32, 64: uint64}
ALL = (int1, *SIGNED.values(), *UNSIGNED.values(), float16, bfloat16, float32, float64)
BY_NUMPY = {each.numpy: each for each in ALL}


def from_numpy(numpy_type: np.dtype[Any]) -> dtype:
    return BY_NUMPY[numpy_type]


def get_int_dtype(bitwidth: int, signed: bool) -> dtype:
    """The integer type of this width and signedness."""
    return int1 if bitwidth == 1 else (SIGNED if signed else UNSIGNED)[bitwidth]


@dataclass(frozen=True)
class pointer_type:
    """The type of a pointer to `element_ty`."""

    element_ty: dtype

    def __repr__(self) -> str:
        return f"pointer<{self.element_ty}>"

    @property
    def scalar(self) -> pointer_type:
        return self

    def is_ptr(self) -> bool:
        return True

    def is_block(self) -> bool:
        return False

    is_floating = is_int = is_block


@dataclass(frozen=True)
class block_type:
    """The type of a tile: its element type and its shape."""

    element_ty: dtype | pointer_type
    shape: tuple[int, ...]

    @property
    def scalar(self) -> dtype | pointer_type:
        return self.element_ty

    def is_block(self) -> bool:
        return True

    def is_ptr(self) -> bool:
        return False
