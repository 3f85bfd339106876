"""The types of a kernel's values."""

from __future__ import annotations

import enum
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import ml_dtypes
import numpy as np

from pykern.errors import CompileError

Kind = Literal["bool", "int", "uint", "float"]


class dtype:
    """An element type, such as `dtype("fp32")`. Each exists once, so compare with `is` or `==`."""

    SINT_TYPES: ClassVar = ["int8", "int16", "int32", "int64"]
    UINT_TYPES: ClassVar = ["int1", "uint8", "uint16", "uint32", "uint64"]
    STANDARD_FP_TYPES: ClassVar = ["fp16", "bf16", "fp32", "fp64"]
    FP_TYPES: ClassVar = ["fp8e4nv", "fp8e5", *STANDARD_FP_TYPES]
    OTHER_TYPES: ClassVar[list[str]] = []

    class SIGNEDNESS(enum.Enum):
        SIGNED = 0
        UNSIGNED = 1

    name: str
    kind: Kind
    primitive_bitwidth: int
    numpy: np.dtype[Any]
    itemsize: int

    def __new__(cls, name: str) -> dtype:
        if not cls.is_dtype(name):
            raise CompileError(f"the type {name!r} is unsupported", f"use {', '.join(_BY_NAME)}")
        return _BY_NAME[str(getattr(name, "value", name))]

    @staticmethod
    def is_dtype(type_str: str) -> bool:
        return str(getattr(type_str, "value", type_str)) in _BY_NAME

    def __str__(self) -> str:
        return self.name

    __repr__ = __str__

    def codegen_name(self) -> str:
        """Its name in the language, such as "float32"."""
        return self.name.replace("fp", "float").replace("bf", "bfloat")

    def __reduce__(self) -> tuple[Any, ...]:
        return from_numpy, (self.numpy,)

    @property
    def scalar(self) -> dtype:
        return self

    @property
    def int_bitwidth(self) -> int:
        return self.primitive_bitwidth

    @property
    def int_signedness(self) -> SIGNEDNESS:
        return self.SIGNEDNESS(self.kind != "int")

    def with_element_ty(self, element_ty: dtype) -> dtype:
        return element_ty

    @property
    def fp_mantissa_width(self) -> int:
        return int(ml_dtypes.finfo(self.numpy).nmant)  # type: ignore[no-untyped-call]

    @property
    def exponent_bias(self) -> int:
        return 1 - int(ml_dtypes.finfo(self.numpy).minexp)  # type: ignore[no-untyped-call]

    def get_int_max_value(self) -> int:
        return (1 << (self.primitive_bitwidth - (self.kind == "int"))) - 1

    def get_int_min_value(self) -> int:
        return -(1 << (self.primitive_bitwidth - 1)) if self.kind == "int" else 0

    def is_floating(self) -> bool:
        return self.kind == "float"

    def is_standard_floating(self) -> bool:
        return self.is_floating() and not self.is_fp8()

    def is_int(self) -> bool:
        return self.kind != "float"

    def is_int_signed(self) -> bool:
        return self.kind == "int"

    def is_int_unsigned(self) -> bool:
        return self.kind in ("uint", "bool")

    def is_bool(self) -> bool:
        return self is int1

    is_int1 = is_bool

    def is_ptr(self) -> bool:
        return False

    is_block = is_const = is_void = is_fp8e4b8 = is_fp8e4b15 = is_fp8e5b16 = is_ptr

    def is_fp8(self) -> bool:
        return self is float8e4nv or self is float8e5

    def is_fp8e4nv(self) -> bool:
        return self is float8e4nv

    def is_fp8e5(self) -> bool:
        return self is float8e5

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


_BY_NAME: dict[str, dtype] = {}


def _define(name: str, kind: Kind, bits: int, numpy_type: Any) -> dtype:
    made = _BY_NAME[name] = object.__new__(dtype)
    made.name, made.kind, made.primitive_bitwidth = name, kind, bits
    made.numpy = np.dtype(numpy_type)
    made.itemsize = made.numpy.itemsize
    return made


int1 = _define("int1", "bool", 1, np.bool_)
int8 = _define("int8", "int", 8, np.int8)
int16 = _define("int16", "int", 16, np.int16)
int32 = _define("int32", "int", 32, np.int32)
int64 = _define("int64", "int", 64, np.int64)
uint8 = _define("uint8", "uint", 8, np.uint8)
uint16 = _define("uint16", "uint", 16, np.uint16)
uint32 = _define("uint32", "uint", 32, np.uint32)
uint64 = _define("uint64", "uint", 64, np.uint64)
float8e4nv = _define("fp8e4nv", "float", 8, ml_dtypes.float8_e4m3fn)
float8e5 = _define("fp8e5", "float", 8, ml_dtypes.float8_e5m2)
float16 = _define("fp16", "float", 16, np.float16)
bfloat16 = _define("bf16", "float", 16, ml_dtypes.bfloat16)
float32 = _define("fp32", "float", 32, np.float32)
float64 = _define("fp64", "float", 64, np.float64)

SIGNED = {8: int8, 16: int16, 32: int32, 64: int64}
UNSIGNED = {8: uint8, 16: uint16, 32: uint32, 64: uint64}
ALL = tuple(_BY_NAME.values())
BY_NUMPY = {each.numpy: each for each in ALL}


def from_numpy(numpy_type: np.dtype[Any]) -> dtype:
    return BY_NUMPY[numpy_type]


def get_int_dtype(bitwidth: int, signed: bool) -> dtype:
    """The integer type of this width and signedness."""
    return int1 if bitwidth == 1 else (SIGNED if signed else UNSIGNED)[bitwidth]


class _Compound:
    """A type that is no element type. Like Triton's, it still answers `is_fp16` and its kin."""

    def _is_not(self) -> bool:
        return False

    is_ptr = is_block = is_floating = is_int = _is_not


for _question in [name for name in vars(dtype) if name.startswith("is_") and name != "is_dtype"]:
    setattr(_Compound, _question, _Compound._is_not)


@dataclass(frozen=True, init=False)
class pointer_type(_Compound):
    """The type of a pointer to `element_ty`. There is one address space."""

    element_ty: dtype

    def __init__(self, element_ty: dtype, address_space: int = 1, const: bool = False) -> None:
        object.__setattr__(self, "element_ty", element_ty)

    def __repr__(self) -> str:
        return f"pointer<{self.element_ty}>"

    @property
    def scalar(self) -> pointer_type:
        return self

    def is_ptr(self) -> bool:
        return True


@dataclass(frozen=True, init=False)
class block_type(_Compound):
    """The type of a tile: its element type and its shape."""

    element_ty: dtype | pointer_type
    shape: tuple[int, ...]

    def __init__(self, element_ty: dtype | pointer_type, shape: Sequence[int]) -> None:
        object.__setattr__(self, "element_ty", element_ty)
        object.__setattr__(self, "shape", tuple(shape))

    def __repr__(self) -> str:
        return f"{self.element_ty}{list(self.shape)}"

    @property
    def numel(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.numel * getattr(self.element_ty, "itemsize", 8)

    def get_block_shapes(self) -> tuple[int, ...]:
        return self.shape

    def with_element_ty(self, scalar_ty: dtype | pointer_type) -> block_type:
        return block_type(scalar_ty, self.shape)

    @property
    def scalar(self) -> dtype | pointer_type:
        return self.element_ty

    def is_block(self) -> bool:
        return True


@dataclass(frozen=True, eq=False)
class constexpr_type(_Compound):
    """The type of a compile-time value, which is that value."""

    value: Any

    def __repr__(self) -> str:
        return f"constexpr_type[{self.value}]"

    def __eq__(self, other: object) -> bool:
        """A tuple's `.type` is the tuple of its items' types, so that is equal too."""
        if isinstance(other, tuple) and isinstance(self.value, tuple | list):
            return other == tuple(map(constexpr_type, self.value))
        return isinstance(other, constexpr_type) and (self.value,) == (other.value,)

    def __hash__(self) -> int:
        return hash(self.value)
