"""Nested arguments, and names for the objects among them that a graph cannot hold."""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, NamedTuple

import torch

from pykern.kernels.descriptor import TensorDescriptor
from pykern.kernels.rules import like

from . import _internals
from ._types import SYMBOLIC

DESCRIPTOR = "<pykern: descriptor>"
# A compiled graph may be run at any time, so these are kept for as long as the process lives.
_objects: dict[str, Any] = {}
_names: dict[int, str] = {}
_numbers = itertools.count()


def name_for(value: Any) -> str:
    # Dynamo guards on what `id` is asked of, and in torch 2.11 passes no object but a constant.
    name: str = _name_at(id(value), getattr(value, "__name__", "object"))
    # Of a function, 2.11 guards only the code, which closures share. So each wears its own name.
    return value.__pykern_name__ if isinstance(value, FunctionType) else name  # type: ignore[attr-defined]


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _name_at(address: int, title: str) -> str:
    if address not in _names:
        value = ctypes.cast(address, ctypes.py_object).value
        name = f"<pykern: {title} {next(_numbers)}>"
        _objects[name], _names[address] = value, name
        if isinstance(value, FunctionType):
            value.__pykern_name__ = name  # type: ignore[attr-defined]
    return _names[address]


def named(name: str) -> Any:
    return _objects[name]


def is_symbolic(value: Any) -> bool:
    """Whether it is a tensor that is being traced, and has no elements."""
    return isinstance(value, torch.Tensor) and _internals.is_fake(value)


def decoded(value: Any) -> Any:
    if isinstance(value, tuple | list):
        items = [decoded(each) for each in value]
        is_descriptor = items and isinstance(items[0], str) and items[0] == DESCRIPTOR
        return TensorDescriptor(*items[1:]) if is_descriptor else like(value, items)
    if isinstance(value, dict):
        return {name: decoded(each) for name, each in value.items()}
    return _objects.get(value, value) if isinstance(value, str) else value


def mapped(change: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, tuple | list):
        return like(value, [mapped(change, each) for each in value])
    if isinstance(value, dict):
        return {name: mapped(change, each) for name, each in value.items()}
    if isinstance(value, TensorDescriptor):
        twin = object.__new__(TensorDescriptor)  # Its checks would refuse a slot.
        vars(twin).update(mapped(change, vars(value)))
        return twin
    return change(value)


class _Slot:
    def __init__(self, is_tensor: bool, place: int) -> None:
        self.is_tensor, self.place = is_tensor, place


class Template(NamedTuple):
    """Arguments without their tensors and their symbolic integers."""

    skeleton: Any

    def filled(self, tensors: Sequence[Any], integers: Sequence[Any]) -> Any:
        def fill(leaf: Any) -> Any:
            is_slot = isinstance(leaf, _Slot)
            return (tensors if leaf.is_tensor else integers)[leaf.place] if is_slot else leaf

        return mapped(fill, self.skeleton)


def taken_apart(arguments: Any) -> tuple[Template, list[torch.Tensor], list[Any]]:
    """A symbolic float or truth value is fixed, so that another one is compiled anew."""
    tensors: list[torch.Tensor] = []
    integers: list[Any] = []

    def take(leaf: Any) -> Any:
        if isinstance(leaf, torch.Tensor | torch.SymInt):
            group: list[Any] = tensors if isinstance(leaf, torch.Tensor) else integers
            group.append(leaf)
            return _Slot(group is tensors, len(group) - 1)
        if isinstance(leaf, SYMBOLIC):
            return float(leaf) if isinstance(leaf, torch.SymFloat) else bool(leaf)
        return leaf

    return Template(mapped(take, arguments)), tensors, integers
