"""A Python function that is written in the kernel language."""

import ast
import functools
import inspect
import linecache
import re
from collections.abc import Callable
from typing import Any

from pykern.errors import CompileError
from pykern.language._backend import backend

_CONST = re.compile(r"\bconst\b|\*k")  # `tl.const`, or Triton's "*kfp32".


def assigns(expression: ast.expr) -> bool:
    """Whether there is a `:=` in it."""
    return any(isinstance(node, ast.NamedExpr) for node in ast.walk(expression))


class KernelFunction:
    """A kernel or helper. Calling it from a kernel runs it on that kernel's executor."""

    __name__: str
    fuses = True  # A product and a sum may be rounded once. Triton's `enable_fp_fusion`.
    bookkeeping = ("signature", "rules", "variants")  # Attributes that mean nothing to a kernel.

    def __init__(self, fn: Callable[..., Any]) -> None:
        if not inspect.isfunction(fn):
            raise TypeError(f"jit takes a function defined with def, got {type(fn).__name__}")
        functools.update_wrapper(self, fn)
        self.fn = fn
        self.signature = inspect.signature(fn)
        self.arg_names = list(self.signature.parameters)
        self.constexpr_names = frozenset(
            name
            for name, parameter in self.signature.parameters.items()
            if "constexpr" in str(parameter.annotation)
        )
        parameters = self.signature.parameters.values()
        self.const_names = frozenset(
            each.name for each in parameters if _CONST.search(str(each.annotation))
        )
        self.defaults = tuple(each.default for each in parameters if each.default is not each.empty)
        self.file = fn.__code__.co_filename
        # Read now: the file may be edited before the first launch.
        linecache.checkcache(self.file)
        self._file_lines = linecache.getlines(self.file, fn.__globals__)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return backend(self.__name__).call(self, args, kwargs)

    def __repr__(self) -> str:
        return f"<kernel {self.__name__}>"

    def line(self, number: int) -> str:
        """A line of the function's file, as it was when the function was made."""
        return self._file_lines[number - 1]

    @property
    def src(self) -> str:
        """The source from `def` on, unindented, as Triton gives it to code generators."""
        decorator_lines = self.tree.lineno - self.fn.__code__.co_firstlineno
        lines = self._source.split("\n")[decorator_lines:]
        indent = lines[0][: self.tree.col_offset]
        return "\n".join([line.removeprefix(indent) for line in lines])

    @functools.cached_property
    def _source(self) -> str:
        """The function's source, decorators included."""
        lines = self._file_lines[self.fn.__code__.co_firstlineno - 1 :]
        if not lines or self.__name__ == "<lambda>":
            raise CompileError(
                f"the source of {self.__name__} cannot be read from {self.file}",
                "define it with def, in a file or a notebook cell",
            )
        return "".join(inspect.getblock(lines))

    @functools.cached_property
    def tree(self) -> ast.FunctionDef:
        """The function's syntax, shared by all who ask. Never mutate it."""
        return self.parse()

    def parse(self) -> ast.FunctionDef:
        """The function's syntax, with the lines and columns of its file."""
        first_line = self.fn.__code__.co_firstlineno
        indented = self._source[0].isspace()
        module = ast.parse("if 1:\n" + self._source if indented else self._source)
        ast.increment_lineno(module, first_line - 1 - indented)
        for node in ast.walk(module):
            if isinstance(node, ast.FunctionDef):
                return node
        raise CompileError(f"{self.__name__} is not a plain function", "define it with def")
