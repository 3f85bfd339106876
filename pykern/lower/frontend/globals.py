"""The Python objects that a kernel reads from outside itself, watched so that edits are seen."""

import builtins
import copy
import inspect
import types
from collections.abc import Callable
from functools import partial
from itertools import starmap
from typing import Any

import numpy as np

from pykern.errors import CompileError
from pykern.language._constexpr import constexpr, unwrap
from pykern.language._function import KernelFunction

_MISSING = object()


def is_ours(module_name: Any) -> bool:
    return str(module_name).partition(".")[0] == "pykern"


def _contents(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return _MISSING


def _is_unedited(now: Any, then: Any) -> bool:
    return now.tobytes() == then.tobytes() if isinstance(now, np.ndarray) else bool(now == then)


class Globals:
    def __init__(self) -> None:
        self._watched: dict[tuple[int, str], tuple[Callable[[], Any], Any]] = {}
        self._snapshots: dict[int, tuple[Any, Any]] = {}

    def look_up(self, function: KernelFunction, name: str) -> Any:
        code, namespace = function.fn.__code__, function.fn.__globals__
        if name in code.co_freevars and function.fn.__closure__:
            cell = function.fn.__closure__[code.co_freevars.index(name)]
            value = self._watch(cell, name, partial(_contents, cell))
        elif is_ours(function.fn.__module__) or name not in namespace:
            value = namespace.get(name, getattr(builtins, name, _MISSING))
        else:
            value = self._watch(namespace, name, partial(namespace.get, name, _MISSING))
        if value is _MISSING:
            raise CompileError(f"the name {name!r} is not defined", "pass it as an argument")
        return unwrap(value)

    def note_attribute(self, owner: Any, name: str) -> None:
        """Watch `owner.name`, where the owner is a user's module, class or plain object."""
        module = owner.__name__ if isinstance(owner, types.ModuleType) else type(owner).__module__
        if not is_ours(module) and hasattr(owner, "__dict__"):
            holders = [owner, *type(owner).__mro__]
            for holder in holders:
                if name in vars(holder):
                    self._watch(holder, name, partial(vars(holder).get, name, _MISSING))
                    return

    def note_function(self, function: Any) -> None:
        """Watch the globals that a user's `constexpr_function` may read."""
        if isinstance(function, types.FunctionType) and not is_ours(function.__module__):
            plain = inspect.unwrap(function)
            for name in plain.__code__.co_names:
                if name in plain.__globals__ and (id(plain.__globals__), name) not in self._watched:
                    fetch = partial(plain.__globals__.get, name, _MISSING)
                    self.note_function(self._watch(plain.__globals__, name, fetch))

    def _watch(self, holder: Any, name: str, fetch: Callable[[], Any]) -> Any:
        value = fetch()
        is_library = isinstance(value, types.ModuleType) and is_ours(value.__name__)
        if not is_library and (id(holder), name) not in self._watched:
            self._watched[id(holder), name] = (fetch, value)
            self._watch_inside(value)
        return value

    def _watch_inside(self, value: Any) -> None:
        """Keep a copy of every container in `value` that can be edited in place."""
        if id(value) in self._snapshots:
            return
        if isinstance(value, list | dict | set | constexpr | np.ndarray):
            self._snapshots[id(value)] = (value, copy.copy(value))
        if isinstance(value, constexpr):
            self._watch_inside(value.value)
        elif isinstance(value, list | tuple | dict):
            for item in value.values() if isinstance(value, dict) else value:
                self._watch_inside(item)

    def is_current(self) -> bool:
        for fetch, value in self._watched.values():
            if fetch() is not value:
                return False
        return not self._snapshots or all(starmap(_is_unedited, self._snapshots.values()))
