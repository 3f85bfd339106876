"""Loads, stores and atomics. Cache, eviction and ordering hints are accepted and ignored."""

from __future__ import annotations

import abc
from collections.abc import Callable, Sequence
from typing import Any

from pykern.errors import CompileError
from pykern.language import _tensor
from pykern.language._arithmetic import cast, where
from pykern.language._backend import backend
from pykern.language._dtypes import (
    bfloat16,
    dtype,
    float16,
    float32,
    float64,
    int1,
    int16,
    int32,
    int64,
    pointer_type,
    uint8,
    uint16,
    uint32,
    uint64,
)
from pykern.language._rules import (
    Operand,
    common_shape,
    convert,
    describe,
    expand,
    expand_tile,
)
from pykern.language._tensor import held, held_as, tensor


class BlockAddress(abc.ABC):
    """A pointer to a whole block, such as `make_block_ptr` gives.

    Subclasses are frozen dataclasses, so that loops and branches can carry their fields.
    """

    @abc.abstractmethod
    def _elements(self, boundary_check: Sequence[int]) -> tuple[tensor, tensor | None]:
        """The block as a tile of pointers, and the mask of the checked axes."""


class _Access:
    """A checked access: one masked part for each argument that the pointers may lead into."""

    def __init__(self, target: Any, mask: Any, values: Sequence[Any]) -> None:
        if not isinstance(target, _tensor.pointer):
            hint = "guard it with `if ptr is not None:`" if target is None else "pass a tensor"
            raise CompileError(f"a pointer is needed here, but this is {describe(target)}", hint)
        self.element: dtype = target.dtype.element_ty
        self.stored = uint8 if self.element is int1 or self.element.is_fp8() else self.element
        live = convert(True if mask is None else mask, int1)
        given = [convert(held(convert(value, self.element)), self.stored) for value in values]
        shape = common_shape([tile.shape for tile in (target, live, *given)])
        self.offset = expand(target.offset, shape)
        self.values = [expand_tile(value, shape) for value in given]
        self.parts = [
            (root, live if target.choice is None else live & (target.choice == root))
            for root in target.roots
        ]
        self.parts = [(root, expand_tile(part, shape)) for root, part in self.parts]

    def require_writable(self) -> None:
        for root, _ in self.parts:
            if name := backend().read_only.get(root):
                raise CompileError(
                    f"{name} is annotated with tl.const, so nothing can be written through it",
                    "write to another argument, or remove the annotation",
                )


def _through_block(block: BlockAddress, mask: Any, boundary_check: Any) -> tuple[tensor, Any]:
    if mask is not None:
        raise CompileError("a block pointer takes no mask", "use boundary_check")
    axes = boundary_check if isinstance(boundary_check, tuple | list) else [boundary_check]
    return block._elements(() if boundary_check is None else axes)


def load(
    pointer: tensor | BlockAddress,
    mask: Operand | None = None,
    other: Operand | None = None,
    boundary_check: Sequence[int] = (),
    padding_option: str = "",
    cache_modifier: str = "",
    eviction_policy: str = "",
    volatile: bool = False,
) -> tensor:
    """The values that `pointer` points to. Where `mask` is false: `other`, by default 0."""
    if isinstance(pointer, BlockAddress):
        if padding_option not in ("", None, "zero", "nan"):
            raise CompileError(f'padding_option is "zero" or "nan", not {padding_option!r}')
        pointer, mask = _through_block(pointer, mask, boundary_check)
        other = float("nan") if padding_option == "nan" else other
    access = _Access(pointer, mask, [0 if other is None else other])
    result = access.values[0]
    for root, live in access.parts:
        result = backend().load(root, access.stored, access.offset, live, result)
    return convert(held_as(result, access.element), access.element)


def store(
    pointer: tensor | BlockAddress,
    value: Operand,
    mask: Operand | None = None,
    boundary_check: Sequence[int] = (),
    cache_modifier: str = "",
    eviction_policy: str = "",
) -> None:
    """Write `value`, cast to the pointer's type, where `mask` is true."""
    if isinstance(pointer, BlockAddress):
        pointer, mask = _through_block(pointer, mask, boundary_check)
    access = _Access(pointer, mask, [value])
    access.require_writable()
    if access.offset.numel > pointer.numel == 1 and mask is None:
        raise CompileError(
            f"{access.values[0]!r} cannot be stored through a single pointer",
            "add a tile of offsets to the pointer, or reduce the value",
        )
    for root, live in access.parts:
        backend().store(root, access.offset, live, access.values[0])


def _atomic(name: str, others: Sequence[dtype], target: Any, mask: Any, *values: Any) -> tensor:
    access = _Access(target, mask, values)
    access.require_writable()
    allowed = (int32, uint32, int64, uint64, *others)
    if access.element not in allowed:
        raise CompileError(
            f"atomic_{name} on {access.element} is unsupported",
            f"use a tensor of {', '.join(map(str, allowed))}",
        )
    (root, live), *rest = access.parts
    result = backend().atomic(name, root, access.offset, live, access.values)
    for root, live in rest:
        old = backend().atomic(name, root, access.offset, live, access.values)
        result = where(live, old, result)
    return result


def _update(name: str, meaning: str, *floats: dtype) -> Callable[..., tensor]:
    def update(
        pointer: tensor,
        val: Operand,
        mask: Operand | None = None,
        sem: str | None = None,
        scope: str | None = None,
    ) -> tensor:
        return _atomic(name, floats, pointer, mask, val)

    update.__name__ = update.__qualname__ = f"atomic_{name}"
    update.__doc__ = f"Atomically replace each element with {meaning}, and give its old value."
    return update


atomic_add = _update("add", "its sum with `val`", float16, bfloat16, float32, float64)
atomic_max = _update("max", "the larger of it and `val`", float16, bfloat16, float32, float64)
atomic_min = _update("min", "the smaller of it and `val`", float16, bfloat16, float32, float64)
atomic_and = _update("and", "its bitwise and with `val`")
atomic_or = _update("or", "its bitwise or with `val`")
atomic_xor = _update("xor", "its bitwise exclusive or with `val`")
atomic_xchg = _update("xchg", "`val`", float32, float64)


def atomic_cas(
    pointer: tensor, cmp: Operand, val: Operand, sem: str | None = None, scope: str | None = None
) -> tensor:
    """Atomically write `val` where the element has the bits of `cmp`, and give its old value."""
    element = getattr(getattr(pointer, "dtype", None), "element_ty", None)
    if element in (float16, bfloat16):  # Executors hold halves widened, which keeps no NaN's bits.
        cmp, val = (cast(convert(each, element), uint16, bitcast=True) for each in (cmp, val))
        old = atomic_cas(cast(pointer, pointer_type(uint16)), cmp, val)
        return cast(old, element, bitcast=True)
    others = (int16, uint16, float16, bfloat16, float32, float64)
    return _atomic("cas", others, pointer, None, cmp, val)
