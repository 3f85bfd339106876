"""What a launch tells the compiler, and what it gets back."""

import enum
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pykern.language._dtypes import dtype

MAX_GROUPS_PER_AXIS = 65535


class Workaround(enum.Enum):
    """A fault of some platform that the compiler works round."""

    FLOAT_ALGEBRA = "floats are regrouped and cancelled as if they were real numbers"
    SPECIAL_CONSTANTS = "arithmetic with a constant zero, infinity or NaN is folded wrongly"
    NAN_IN_EXTREMA = "min and max may give NaN"
    NAN_TEST = "x != x is false for NaN"
    SIGNED_REMAINDER = "% is wrong for negative integers"
    HALF_ROUNDING = "a rounding to float16 that is unpacked at once is dropped"
    WIDE_FACTOR = "a 64-bit product with a constant near 2**31 has the wrong sign"
    WIDE_QUOTIENT = "a 64-bit remainder in a loop comes out wrong"
    DOMAIN_EDGES = "exp and log give numbers for NaN, and log for zero and below"
    UNSIGNED_TO_FLOAT = "a large u32 is rounded twice on its way to f32"
    CUT_LOOPS = "loops stop silently after 65,535 rounds in all"


@dataclass(frozen=True)
class Target:
    """What a shader may rely on. The defaults are standard WebGPU's."""

    max_threads: int = 256
    max_workgroup_bytes: int = 16384
    max_bindings: int = 8
    subgroup_size: int = 0  # The smallest that the adapter may use; 0 without subgroups.
    int64: bool = False
    float64: bool = False
    float32_atomics: bool = False
    int64_atomics: bool = False
    exact_half_packing: bool = False  # pack2x16float and its inverse are known to be exact.
    reads_zero_outside: bool = False  # A read past a binding gives 0, and touches no memory.
    extrema_drop_nan: bool = False  # min and max give the other operand if one is NaN.
    ieee_builtins: bool = False  # exp and log have every special value; f32(u32) rounds once.
    limits_loops: bool = False  # lavapipe cuts loops short after 65,535 rounds in all.
    browser: bool = False  # Browsers need `enable subgroups;`, which wgpu refuses.
    disabled: frozenset[Workaround] = frozenset()  # Only to show that a fault is noticed.

    def works_round(self, fault: Workaround) -> bool:
        return fault not in self.disabled


class PointerSpec(NamedTuple):
    """A tensor argument. Arguments with the same `buffer`, an argument's name, share a binding."""

    dtype: dtype
    buffer: str
    offset_divisor: int  # Divides the element offset into the binding; 0 if that offset is 0.


class ScalarSpec(NamedTuple):
    """A number that is passed at run time, with what is known of it."""

    dtype: dtype
    divisor: int = 1  # A power of two.
    positive: bool = False
    value: int | None = None


class GridSpec(NamedTuple):
    """What is known of a launch's grid.

    Each axis has at most `2 ** bits[axis]` programs. An unfolded grid is dispatched as it is. A
    folded one is dispatched as any box of at least as many groups as it has programs.
    """

    bits: tuple[int, int, int] = (16, 16, 16)
    folded: bool = False


class Binding(NamedTuple):
    """A storage buffer of group 0, at the binding number that is its place in the list."""

    buffer: str
    writable: bool
    read: bool = True  # False if the kernel only stores to it.


class Field(NamedTuple):
    """A member of the parameter block. The block is its fields, packed little-endian in order.

    value: the argument. offset: a pointer argument's element offset into its binding.
    multiplier, shift: `division_magic` of the argument. grid: the grid's size along `source`.
    """

    kind: Literal["value", "offset", "multiplier", "shift", "grid"]
    source: str | int
    format: str  # A `struct` code: i, I, f, q, Q or d. Booleans and narrow integers travel widened.


@dataclass(frozen=True)
class Shader:
    """A lowered kernel, with the entry point `main`."""

    wgsl: str
    threads: int
    bindings: tuple[Binding, ...]
    read: frozenset[str]  # The pointer arguments that the kernel may load from.
    written: frozenset[str]  # The pointer arguments that the kernel may write through.
    fields: tuple[Field, ...]  # If there are any, they are a uniform at group 1, binding 0.
    watchdog: bool  # One more storage binding follows: a u32, set to 1 if loops were cut short.
    features: frozenset[str]  # The optional fields of Target that the shader relies on.
    workgroup_bytes: int
    local_bytes: int  # Of the variables of the entry point and of its functions.
    is_current: Callable[[], bool]  # False once a global or helper that it was built from changed.


def division_magic(divisor: int) -> tuple[int, int]:
    """(m, s) such that x // divisor == (x + (x * m >> 32)) >> s for 0 <= x <= 2**31."""
    shift = (divisor - 1).bit_length()
    return (((1 << shift) - divisor) << 32) // divisor + 1, shift
