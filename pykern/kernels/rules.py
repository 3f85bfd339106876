"""How one argument is specialised, and the cache key that follows from that."""

import functools
import inspect
import math
import struct
import weakref
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pykern import language
from pykern.device import foreign
from pykern.kernels.descriptor import TensorDescriptor
from pykern.kernels.tensor import DIVISORS, Tensor
from pykern.language import _dtypes
from pykern.language._function import KernelFunction
from pykern.lower.interface import ScalarSpec
from pykern.lower.reads.values import exact_key

_HOST_ARRAY = object()  # The key of an argument that has yet to be uploaded.

_MAX_RECENT = 1024
_FROZEN = frozenset({int, float, bool, str, type(None), _dtypes.dtype})
_INTEGER_TYPES = (_dtypes.int32, _dtypes.int64, _dtypes.uint64)
_NUMBER_TYPES = [each for each in _dtypes.ALL if not each.is_fp8()]
_ANNOTATIONS = {
    "float": _dtypes.float32,
    **{each.name: each for each in _NUMBER_TYPES},
    **{each.numpy.name: each for each in _NUMBER_TYPES},
}


class IntegerOverflow(ValueError, OverflowError):
    """A bad value like any other here, and what Triton's callers catch."""


@dataclass(frozen=True)
class Rule:
    """How one parameter is specialised."""

    name: str
    constant: bool
    dtype: _dtypes.dtype | None  # From its annotation.
    on_value: bool
    on_alignment: bool
    _recent: dict[int, tuple[Any, tuple[Any, Hashable]]] = field(
        default_factory=dict, compare=False
    )
    _tokens: dict[Hashable, object] = field(default_factory=dict, compare=False)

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
        bits = (~value).bit_length() + 1 if value < 0 else value.bit_length()
        raise IntegerOverflow(f"{self.name} is an integer of {bits} bits; 64 are allowed")

    def describe(self, value: Any, buffers: list[Any]) -> tuple[Any, Hashable]:
        """`value` in its plain form, and its cache key. Tensors add their buffers to `buffers`."""
        if recent := self._recent.get(id(value)):
            return recent[1]
        if isinstance(value, KernelFunction):
            return value, weakref.ref(value)
        plain, key = self._constant(value) if self.constant else self._variable(value, buffers)
        if _is_frozen(value):
            if len(self._recent) >= _MAX_RECENT:
                self._recent.clear()
            # The entry holds `value` itself, so no other object can take its id.
            self._recent[id(value)] = value, (plain, key)
        return plain, key

    def _constant(self, value: Any) -> tuple[Any, Hashable]:
        if not _is_frozen(value):
            value = plain_constant(value)
        is_own_key = type(value) in (int, str)
        return value, value if is_own_key else self._token(_constant_key(self.name, value))

    def _variable(self, value: Any, buffers: list[Any]) -> tuple[Any, Hashable]:
        if type(value) is int and 0 <= value < 2**31 and self.size_keys:
            return value, self.size_keys[value & 15 if value > 1 else 16 + value]
        if isinstance(value, Tensor):
            buffers.append(value.buffer)
            return value, value.launch_key
        if isinstance(value, tuple | list):
            pairs = [self._variable(item, buffers) for item in value]
            key = self._token(
                (tuple if type(value) is list else type(value), *[key for _, key in pairs])
            )
            return like(value, [item for item, _ in pairs]), key
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, int | float):
            value, spec = self.number(value)
            return value, self._token(spec)
        if isinstance(value, np.ndarray) or foreign.is_torch(value):
            return value, _HOST_ARRAY
        if isinstance(value, TensorDescriptor):
            return self._variable(value._argument(), buffers)
        is_type = isinstance(value, _dtypes.dtype | _dtypes.pointer_type)
        if (
            value is None
            or is_type
            or isinstance(value, str | language.constexpr)
            or callable(value)
        ):
            return value, self._token(("constant", _constant_key(self.name, plain_constant(value))))
        raise TypeError(
            f"{self.name} must be a Tensor, a NumPy array, a torch tensor, a number, None or a "
            f"tuple of those, got {type(value).__name__}; annotate a constant with tl.constexpr"
        )

    def _token(self, key: Hashable) -> Hashable:
        """An object that stands for `key`, and is quicker to hash."""
        return self._tokens.setdefault(key, object())

    @functools.cached_property
    def size_keys(self) -> tuple[Hashable, ...]:
        """The keys of the int32s above 1, by their last four bits, and then those of 0 and 1."""
        if self.dtype is not None and (self.dtype.is_floating() or self.dtype.itemsize < 4):
            return ()
        return tuple(self._token(self.number(value)[1]) for value in (*range(16, 32), 0, 1))

    @functools.cached_property
    def float_key(self) -> Hashable:
        """The key of every float, if they arrive as float32."""
        return self.dtype in (None, _dtypes.float32) and self._token(ScalarSpec(_dtypes.float32))


def _is_frozen(value: Any) -> bool:
    """Whether `value` is in its plain form, holds no tensor or helper, and cannot change."""
    if isinstance(value, tuple):
        return _FROZEN.issuperset(map(type, value)) or all(map(_is_frozen, value))
    return type(value) in _FROZEN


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


def like(sequence: Any, items: list[Any]) -> tuple[Any, ...]:
    """`items` as a tuple, a named one if `sequence` is."""
    return tuple.__new__(type(sequence) if hasattr(sequence, "_fields") else tuple, items)


def plain_constant(value: Any) -> Any:
    if isinstance(value, language.constexpr):
        return plain_constant(value.value)
    if isinstance(value, tuple | list):
        return like(value, [plain_constant(item) for item in value])
    return value.item() if isinstance(value, np.generic) else value


def _constant_key(name: str, value: Any) -> Hashable:
    """A key that, unlike equality, tells 1 from 1.0 and True, and 0.0 from -0.0."""
    kind = type(value)
    if kind is int or kind is str:
        return value  # type: ignore[no-any-return]
    if isinstance(value, float):
        return float, struct.pack("d", math.nan if math.isnan(value) else value)
    if isinstance(value, tuple):
        return kind, *[_constant_key(name, item) for item in value]
    if isinstance(value, KernelFunction):
        return weakref.ref(value)  # A kernel must not keep the helpers that it was once given.
    is_array = isinstance(value, Tensor | np.ndarray | TensorDescriptor) or foreign.is_torch(value)
    if is_array or not isinstance(value, Hashable):
        raise TypeError(f"{name} is a constexpr, so it cannot be a {kind.__name__}")
    return exact_key(value)
