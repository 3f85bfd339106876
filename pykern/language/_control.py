"""Loops' ranges, assertions, printing and hints."""

from __future__ import annotations

import builtins
import functools
from collections.abc import Iterator
from typing import Any

from pykern.errors import CompileError
from pykern.language._backend import backend
from pykern.language._dtypes import int1, int32, int64
from pykern.language._rules import Operand, constant_int, convert, promote, to_tensor
from pykern.language._tensor import pointer, tensor


class range:
    """A run-time loop's range. Triton's pipelining hints are accepted and ignored."""

    def __init__(
        self,
        arg1: Operand,
        arg2: Operand | None = None,
        step: Operand | None = None,
        num_stages: int | None = None,
        loop_unroll_factor: int | None = None,
        disallow_acc_multi_buffer: bool = False,
        flatten: bool = False,
        warp_specialize: bool = False,
        disable_licm: bool = False,
    ) -> None:
        given = [*((0, arg1) if arg2 is None else (arg1, arg2)), 1 if step is None else step]
        bounds = [to_tensor(bound) for bound in given]
        for bound in bounds:
            if bound.numel > 1 or bound.dtype.is_floating():
                raise CompileError(
                    f"a range takes scalar integers, but this is {bound!r}",
                    "reduce a tile with tl.max, or cast a float with .to(tl.int32)",
                )
        element = functools.reduce(promote, [bound.dtype for bound in bounds], int32)
        counts_down = bounds[2].dtype.is_int_signed() and (bounds[2]._known() or -1) < 0
        if counts_down and element.is_int_unsigned():
            element = int64
        self.start, self.end, self.step = (convert(each, element).reshape(()) for each in bounds)
        if not isinstance(step, tensor) and step == 0:
            raise CompileError("a range's step must not be 0")

    def _values(self) -> builtins.range | None:
        """The whole range, if the executor knows it. A step of 0 gives no round."""
        start, end, step = (bound._known() for bound in (self.start, self.end, self.step))
        if start is None or end is None or step is None:
            return None
        return builtins.range(int(start), int(end), int(step)) if step else builtins.range(0)

    def __iter__(self) -> Iterator[tensor]:
        values = self._values()
        if values is None:
            raise CompileError(
                "only a for statement can loop over a run-time range", "use tl.static_range"
            )
        return (convert(value, self.start.dtype) for value in values)


def static_range(arg1: int, arg2: int | None = None, step: int | None = None) -> builtins.range:
    """A range that is unrolled at compile time. The loop's variable is a constexpr."""
    given = [*((0, arg1) if arg2 is None else (arg1, arg2)), 1 if step is None else step]
    return builtins.range(*[constant_int(bound, "static_range's bound") for bound in given])


def static_assert(cond: Any, msg: str = "") -> None:
    """Stop the compilation unless a compile-time condition holds."""
    if not cond:
        raise CompileError(f"static assertion failed: {msg}" if msg else "static assertion failed")


def static_print(*values: Any, **options: Any) -> None:
    """Print at compile time. A tile shows its type and shape."""
    print(*[repr(value) if isinstance(value, tensor) else value for value in values], **options)


def device_assert(cond: Operand, msg: str = "", mask: Operand | None = None) -> None:
    """Check a condition, where `mask` is true. Only the interpreter does."""
    holds = convert(cond, int1)
    backend().device_assert(holds if mask is None else holds | ~convert(mask, int1), msg)


def device_print(prefix: str, *args: Any, hex: bool = False) -> None:
    """Print run-time values. Only the interpreter does."""
    backend().device_print(prefix, args, hex)


def debug_barrier() -> None:
    """Make this program's earlier stores visible to all of its threads."""
    backend().barrier()


def multiple_of(input: Any, values: Any) -> Any:
    """Promise that a scalar is a multiple of `values`, which allows wider accesses.

    The compiler works this out for tiles, and ignores the promise there.
    """
    if not isinstance(input, tensor) or isinstance(input, pointer) or input.shape:
        return input
    divisor = constant_int(values[0] if isinstance(values, tuple | list) else values, "the divisor")
    if divisor <= 1 or input.dtype.kind not in ("int", "uint"):
        return input
    return backend().multiple_of(input, divisor)


def max_contiguous(input: Any, values: Any) -> Any:
    """A hint that the compiler does not need."""
    return input


max_constancy = max_contiguous


def assume(cond: Any) -> None:
    """A hint that the compiler does not need."""
