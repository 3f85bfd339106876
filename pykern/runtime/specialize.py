"""What the compiler is told about each argument, and the cache keys that follow from it."""

from __future__ import annotations

import inspect
import math
import struct
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pykern import language
from pykern.language import _dtypes
from pykern.language._function import KernelFunction
from pykern.lower.interface import PointerSpec, ScalarSpec
from pykern.runtime import foreign
from pykern.runtime.tensor import DIVISORS, Tensor

if TYPE_CHECKING:
    from pykern._jit import Kernel

FLOAT32 = ScalarSpec(_dtypes.float32)
HOST_ARRAY = object()  # The key of an argument that has yet to be uploaded.

_INTEGER_TYPES = (_dtypes.int32, _dtypes.int64, _dtypes.uint64)
_ANNOTATIONS = {
    "float": _dtypes.float32,
    **{each.name: each for each in _dtypes.ALL},
    **{each.numpy.name: each for each in _dtypes.ALL},
}


@dataclass(frozen=True)
class Rule:
    """How one parameter is specialised."""

    name: str
    constant: bool
    dtype: _dtypes.dtype | None  # From its annotation.
    on_value: bool
    on_alignment: bool

    def number(self, value: bool | int | float) -> tuple[Any, ScalarSpec]:
        """A number as the kernel gets it, and what the compiler may know of it."""
        dtype = self.dtype or self._natural_type(value)
        if dtype.is_floating():
            with np.errstate(over="ignore"):
                return float(dtype.numpy.type(float(value))), ScalarSpec(dtype)
        if dtype.is_bool():
            value = bool(value)
        elif isinstance(value, float):
            raise TypeError(f"{self.name} is annotated as {dtype}, got the float {value}")
        elif not dtype.get_int_min_value() <= value <= dtype.get_int_max_value():
            raise ValueError(f"{self.name} is {value}, which does not fit {dtype}")
        divisor = DIVISORS[value & 15] if self.on_alignment and not dtype.is_bool() else 1
        known = int(value) if self.on_value and value in (0, 1) else None
        return value, ScalarSpec(dtype, divisor, value > 0, known)

    def _natural_type(self, value: bool | int | float) -> _dtypes.dtype:
        if isinstance(value, bool):
            return _dtypes.int1
        if isinstance(value, float):
            return _dtypes.float32
        for dtype in _INTEGER_TYPES:
            if dtype.get_int_min_value() <= value <= dtype.get_int_max_value():
                return dtype
        raise ValueError(f"{self.name} is an integer of {value.bit_length()} bits; 64 are allowed")

    def describe(self, value: Any, buffers: list[Any]) -> tuple[Any, Hashable]:
        """`value` in its plain form, and its cache key. Tensors add their buffers to `buffers`."""
        if self.constant:
            value = plain_constant(value)
            return value, constant_key(self.name, value)
        if isinstance(value, Tensor):
            buffers.append(value._buffer)
            return value, value._key
        if isinstance(value, tuple | list):
            pairs = [self.describe(item, buffers) for item in value]
            return _like(value, [item for item, _ in pairs]), (type(value), *[k for _, k in pairs])
        if isinstance(value, np.generic) and not isinstance(value, str):
            value = value.item()
        if isinstance(value, int | float):
            return self.number(value)
        if isinstance(value, np.ndarray) or foreign.is_torch(value):
            return value, HOST_ARRAY
        if isinstance(value, language.constexpr):
            return value, (language.constexpr, constant_key(self.name, plain_constant(value)))
        is_type = isinstance(value, _dtypes.dtype | _dtypes.pointer_type)
        if value is None or is_type or isinstance(value, str) or callable(value):
            return value, constant_key(self.name, value)
        raise TypeError(
            f"{self.name} must be a Tensor, a NumPy array, a torch tensor, a number, None or a "
            f"tuple of those, got {type(value).__name__}; annotate a constant with tl.constexpr"
        )


def rules_for(
    kernel: KernelFunction, plain: Iterable[str | int], unaligned: Iterable[str | int]
) -> tuple[Rule, ...]:
    # Triton lets these lists name parameters that do not exist, and real kernels do.
    plain, unaligned = ({each} if isinstance(each, str) else {*each} for each in (plain, unaligned))
    rules = []
    for position, (name, parameter) in enumerate(kernel.signature.parameters.items()):
        on_value = not {name, position} & plain
        on_alignment = on_value and not {name, position} & unaligned
        constant = name in kernel.constexpr_names
        rules.append(Rule(name, constant, _annotated_type(parameter), on_value, on_alignment))
    return tuple(rules)


def _annotated_type(parameter: inspect.Parameter) -> _dtypes.dtype | None:
    annotation = parameter.annotation
    text = annotation.__name__ if isinstance(annotation, type) else str(annotation)
    return _ANNOTATIONS.get(text.strip("'\"").rpartition(".")[2])


def _like(sequence: Any, items: list[Any]) -> tuple[Any, ...]:
    """`items` as a tuple, a named one if `sequence` is."""
    return tuple.__new__(type(sequence) if hasattr(sequence, "_fields") else tuple, items)


def plain_constant(value: Any) -> Any:
    if isinstance(value, language.constexpr):
        return plain_constant(value.value)
    if isinstance(value, tuple | list):
        return _like(value, [plain_constant(item) for item in value])
    return value.item() if isinstance(value, np.generic) else value


def constant_key(name: str, value: Any) -> Hashable:
    """A key that, unlike equality, tells 1 from 1.0 and True, and 0.0 from -0.0."""
    kind = type(value)
    if kind is int or kind is str:
        return value  # type: ignore[no-any-return]
    if isinstance(value, float):
        return float, struct.pack("d", math.nan if math.isnan(value) else value)
    if isinstance(value, tuple):
        return kind, *[constant_key(name, item) for item in value]
    is_array = isinstance(value, Tensor | np.ndarray) or foreign.is_torch(value)
    if is_array or not isinstance(value, Hashable):
        raise TypeError(f"{name} is a constexpr, so it cannot be a {kind.__name__}")
    return (kind, value)  # type: ignore[return-value]


def map_arguments(
    kernel: Kernel, values: tuple[Any, ...], convert: Callable[[str, Any, Any], Any]
) -> dict[str, Any]:
    """The arguments by name, each run-time leaf replaced by `convert(name, leaf, spec)`.

    `spec` is a number's ScalarSpec, and for anything else the parameter's Rule.
    """

    def visit(rule: Rule, name: str, value: Any) -> Any:
        if isinstance(value, tuple):
            return _like(value, [visit(rule, f"{name}.{n}", item) for n, item in enumerate(value)])
        is_number = isinstance(value, int | float)
        return convert(name, value, rule.number(value)[1] if is_number else rule)

    return {
        rule.name: value if rule.constant else visit(rule, rule.name, value)
        for rule, value in zip(kernel._rules, values, strict=True)
    }


def leaves(kernel: Kernel, values: tuple[Any, ...]) -> Iterator[tuple[str, Any]]:
    """The run-time arguments and their names, with tuples taken apart."""

    def visit(name: str, value: Any) -> Iterator[tuple[str, Any]]:
        if isinstance(value, tuple):
            for number, item in enumerate(value):
                yield from visit(f"{name}.{number}", item)
        else:
            yield name, value

    for rule, value in zip(kernel._rules, values, strict=True):
        if not rule.constant:
            yield from visit(rule.name, value)


def replaced(kernel: Kernel, values: tuple[Any, ...], new: dict[str, Any]) -> tuple[Any, ...]:
    """`values`, with the leaves that `new` names exchanged."""
    return tuple(map_arguments(kernel, values, lambda name, leaf, _: new.get(name, leaf)).values())


def argument_specs(kernel: Kernel, values: tuple[Any, ...]) -> dict[str, object]:
    """The `arguments` of `lower`, for Tensors whose buffers are bound whole."""
    first_on: dict[object, str] = {}

    def convert(name: str, value: Any, spec: Any) -> object:
        if isinstance(value, Tensor):
            divisor = value._offset and DIVISORS[value._offset & 15]
            buffer = first_on.setdefault(value._buffer, name)
            return PointerSpec(value._element, buffer, divisor if spec.on_alignment else 1)
        return spec if isinstance(spec, ScalarSpec) else plain_constant(value)

    return map_arguments(kernel, values, convert)
