"""All that a kernel could read, whatever its arguments, found without tracing it."""

import ast
import collections
import functools
import hashlib
import os
import sys
import types
from collections.abc import Callable, Hashable
from typing import Any

from pykern.errors import CompileError
from pykern.language._function import KernelFunction
from pykern.language._tensor import tensor
from pykern.lower.reads.guards import Guards
from pykern.lower.reads.origins import Origin, home, is_definition, is_ours, origin
from pykern.lower.reads.paths import Key, Path, of_code, of_kernel
from pykern.lower.reads.values import BARE, MISSING, attributes, contents, exact_key, spelling

_MAX_OBJECTS = 5000
_MAX_TENSOR_ELEMENTS = 1 << 16
# Types of Python's own whose instances are these attributes and no more.
_PARTS: dict[type, tuple[str, ...]] = {
    property: ("fget",),
    classmethod: ("__func__",),
    staticmethod: ("__func__",),
    functools.cached_property: ("func",),
    functools.partial: ("func", "args", "keywords"),
    types.MemberDescriptorType: ("__name__",),
    types.CodeType: ("co_code", "co_consts", "co_names", "co_varnames", "co_freevars"),
}
_NATIVE_METHODS = (types.WrapperDescriptorType, types.MethodDescriptorType)
_FIELD = type(Key.value)  # Of a named tuple.
_TRANSPARENT = (
    *(object, types.SimpleNamespace, collections.OrderedDict, collections.defaultdict, _FIELD),
    *(int, float, str, *BARE),
)
_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8


def _syntax(kernel: KernelFunction) -> str:
    return ast.dump(ast.Module(kernel.tree.body, [])) + ast.dump(kernel.tree.args)


class Fingerprint:
    """A description of some values and of all that they lead to, the same in every process.

    `guards` hold for as long as it is true. `unknown` names something whose behaviour it could not
    cover, such as a clock; if that is None, equal digests mean equal behaviour.
    """

    def __init__(self, *roots: Any) -> None:
        self.guards = Guards()
        self.unknown: str | None = None
        self.has_objects = False  # Whether it lists the attributes of some class, module or helper.
        self._parts: list[str | KernelFunction] = []
        self._numbers: dict[int, int] = {}
        self._objects: list[Any] = []
        self._described = 0
        self._words: set[str] = set()
        self._mention(roots)
        self._describe_the_mentioned()
        for each in self._objects:
            if isinstance(each, KernelFunction):
                self._tags(each)
                self._describe_the_mentioned()
        if self.leads_to(os.environ) or self.leads_to(os.getenv):
            for name in sorted(filter(str.isidentifier, self._words)):
                self._mention(self.guards.item(os.environ, name))
        self._describe_the_mentioned()

    def digest(self, spell: Callable[[KernelFunction], str] = _syntax) -> str:
        """By default it does not depend on a kernel's name, place, comments or layout."""
        texts = [part if isinstance(part, str) else spell(part) for part in self._parts]
        return hashlib.sha256("\n".join(texts).encode(errors="surrogatepass")).hexdigest()

    def leads_to(self, value: Any) -> bool:
        return id(value) in self._numbers

    def _give_up(self, what: str) -> None:
        self.unknown = self.unknown or what

    def _mention(self, value: Any) -> None:
        if (text := spelling(value)) is not None:
            self._parts.append(text)
            if type(value) is str:
                self._words.add(value)
        elif type(value) is tuple:
            self._parts.append(f"tuple of {len(value)}")
            for item in value:
                self._mention(item)
        else:
            if id(value) not in self._numbers:
                self._numbers[id(value)] = len(self._objects)
                self._objects.append(value)
            self._parts.append(f"#{self._numbers[id(value)]}")

    def _describe_the_mentioned(self) -> None:
        while self._described < len(self._objects):
            if self._described == _MAX_OBJECTS:
                self._give_up(f"more than {_MAX_OBJECTS:,} objects")
                return
            self._parts.append(f"#{self._described} is")
            self._describe(self._objects[self._described])
            self._described += 1

    def _describe(self, value: Any) -> None:
        if isinstance(value, KernelFunction):
            self._kernel(value)
        elif is_definition(value):
            self._definition(value)
        elif type(value) in _PARTS:
            self._mention((type(value), *[getattr(value, name) for name in _PARTS[type(value)]]))
        elif isinstance(value, _NATIVE_METHODS) and origin(value.__objclass__) is Origin.PURE:
            self._mention((value.__objclass__, value.__name__))
        elif not isinstance(value, tensor):
            self._instance(value)

    def _kernel(self, kernel: KernelFunction) -> None:
        if origin(kernel.fn) is Origin.LANGUAGE:
            self._mention(kernel.fn)
            return
        try:
            ways = of_kernel(kernel)
        except CompileError:  # It has no source, and may never be called.
            self._give_up(kernel.__name__)
            return
        self._parts.append(kernel)
        self._mention(kernel.defaults)
        self._words |= ways.words
        for path in ways.paths:
            self._follow(kernel.fn, path)

    def _tags(self, kernel: KernelFunction) -> None:
        """Attributes that were set on a helper. They lie among pykern's, so they go by name."""
        may_ask_in_vain = self.leads_to(getattr) or self.leads_to(hasattr)
        self.has_objects |= may_ask_in_vain
        for name in self.guards.listing(_public, kernel) if may_ask_in_vain else _public(kernel):
            if name in self._words and name not in kernel.bookkeeping:
                self._mention((name, self.guards.item(vars(kernel), name)))

    def _follow(self, function: Any, path: Path) -> None:
        """Mention what a path leads to, and nothing else of the objects on the way."""
        value = self.guards.outer_name(function, path[0])
        for step in path[1]:
            if isinstance(step, Key):
                if type(value) is not dict:
                    break
                value = self.guards.item(value, step.value)
            elif type(value) in BARE or spelling(value) is not None:
                break
            elif isinstance(value, types.ModuleType) and is_ours(value.__name__):
                value = getattr(value, step, MISSING)
            else:
                try:
                    value = self.guards.attribute(value, step)
                except Exception:  # The kernel may never come to this read.
                    self._give_up(f"{path[0]}.{step}")
                    break
            self._parts.append(repr(step))
        self._mention(value)

    def _definition(self, value: Any) -> None:
        whose = origin(value)
        is_function = isinstance(value, types.FunctionType)
        name = value.__code__.co_qualname if is_function else value.__name__
        self._parts.append(f"{'' if whose is Origin.USER else home(value)} {name}")
        if whose is Origin.FOREIGN or (whose is Origin.PURE and value is sys.modules["numpy"]):
            is_record = isinstance(value, type) and issubclass(value, tuple)
            if not (is_record and is_ours(home(value))):
                self._give_up(f"{home(value)}.{name}")
        if is_function and whose is Origin.USER:
            self._function(value)
        elif is_function and whose is Origin.LANGUAGE:
            # One factory makes several of these, and `constexpr_function` holds the user's.
            held = [cell.cell_contents for cell in value.__closure__ or ()]
            self._mention((value.__code__.co_firstlineno, value.__defaults__, *held))
        elif is_function:
            self._mention(_flat(vars(value)))  # A decorator keeps `__wrapped__` there.
        elif whose is Origin.USER and isinstance(value, type | types.ModuleType):
            self.has_objects = True
            self._mention(self.guards.listing(_members, value))
        elif whose is Origin.USER:
            self._give_up(f"{home(value)}.{name}")

    def _function(self, function: types.FunctionType) -> None:
        self._mention(self.guards.listing(_function_state, function))
        ways = of_code(function.__code__)
        self._words |= ways.words
        for path in ways.paths:
            self._follow(function, path)
        for name in ways.imports:
            module = sys.modules.get(name)
            if module is None or origin(module) not in (Origin.PURE, Origin.LANGUAGE):
                self._give_up(name)
            for each in sorted(ways.words) if module else ():
                self._mention(self.guards.item(vars(module), each))

    def _instance(self, value: Any) -> None:
        kind, items = type(value), contents(value)
        self._mention(kind)
        if items is not None:
            self.guards.container(value)
            if isinstance(value, set | frozenset):
                items = tuple(sorted(items, key=lambda item: spelling(item) or kind.__name__))
            self._mention(items)
        if kind in BARE or value is os.environ:
            return
        if origin(kind) is not Origin.FOREIGN or isinstance(value, tuple):
            self._mention(self.guards.listing(_own_state, value))
        if isinstance(value, collections.defaultdict):
            self._mention(value.default_factory)
        if not all(base in _TRANSPARENT or _is_python(base) for base in kind.__mro__):
            self._give_up(f"a {kind.__name__}")
        if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
            self._mention(self.guards.listing(_tensor_state, value))
        elif kind.__module__ in ("decimal", "pathlib", "re", "torch"):
            self._parts.append(repr(value).partition(" at 0x")[0])


class Digests:
    """The digests of values that are asked for again and again, each as it is now."""

    def __init__(self) -> None:
        self._known: dict[Hashable, tuple[Guards, str]] = {}

    def of(self, value: Any) -> str:
        # A kernel keeps its own: the guards lead back to it, and would keep it alive.
        table: dict[Any, tuple[Guards, str]]
        is_kernel = isinstance(value, KernelFunction)
        table, key = (vars(value), "_digest") if is_kernel else (self._known, exact_key(value))
        known = table.get(key)
        if known is None or not known[0].hold():
            reach = Fingerprint(value)
            known = table[key] = reach.guards, reach.digest()
        return known[1]


def _is_python(kind: type) -> bool:
    """Whether a class statement made it, so that its instances hide no state."""
    return kind.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE) == _HEAP_TYPE


def _public(value: Any) -> tuple[str, ...]:
    return tuple(name for name in vars(value) if name[0] != "_" and not hasattr(type(value), name))


def _flat(named: dict[str, Any]) -> tuple[Any, ...]:
    return (*named, *named.values())


def _members(holder: Any) -> tuple[Any, ...]:
    """A class's or module's attributes, without Python's own bookkeeping."""
    named = {
        name: value
        for name, value in vars(holder).items()
        if (callable(value) and name != "__hash__") or not name.startswith(("__", "_abc_"))
    }
    return (*_flat(named), type(holder), *getattr(holder, "__bases__", ()))


def _function_state(function: types.FunctionType) -> tuple[Any, ...]:
    own = _flat(vars(function))
    return function.__code__, function.__defaults__, function.__kwdefaults__, *own


def _own_state(value: Any) -> tuple[Any, ...]:
    for base in (int, float, str):
        if isinstance(value, base):
            return (base.__repr__(value), *_flat(attributes(value)))
    return _flat(attributes(value))


def _tensor_state(value: Any) -> tuple[Any, ...]:
    is_readable = value.numel() <= _MAX_TENSOR_ELEMENTS and not value.is_meta
    return value.dtype, tuple(value.shape), *(value.flatten().tolist() if is_readable else ())
