"""`pykern.jit`: a function in the kernel language that can be launched."""

import functools
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, overload

from pykern._compiled import CompiledKernel
from pykern._fingerprint import fingerprint
from pykern.language._function import KernelFunction
from pykern.runtime import launch
from pykern.runtime.binder import make_binder
from pykern.runtime.rules import Rule, rules_for
from pykern.runtime.variant import Variant

Grid = int | Sequence[int] | Callable[[dict[str, Any]], int | Sequence[int]]

_IGNORED_OPTIONS = frozenset({"version", "repr", "launch_metadata", "debug", "noinline"})


class Kernel(KernelFunction):
    """A kernel: `kernel[grid](...)` launches it, and other kernels may call it as a helper."""

    def __init__(
        self,
        fn: Callable[..., Any],
        do_not_specialize: Iterable[str | int] = (),
        do_not_specialize_on_alignment: Iterable[str | int] = (),
    ) -> None:
        super().__init__(fn)
        self._rules: tuple[Rule, ...] = rules_for(
            self, do_not_specialize, do_not_specialize_on_alignment
        )
        self._variants: dict[Hashable, Variant] = {}
        self.__globals__ = fn.__globals__  # For code generators, which paste `src` elsewhere.

    def __getitem__(self, grid: Grid) -> Callable[..., None]:
        return functools.partial(self._launch, grid)

    def run(self, *args: Any, grid: Grid, warmup: bool = False, **kwargs: Any) -> None:
        """Triton's other spelling of a launch. With `warmup`, the kernel is only compiled."""
        if warmup:
            self.warmup(*args, grid=grid, **kwargs)
        else:
            self._launch(grid, *args, **kwargs)

    def warmup(self, *args: Any, grid: Grid, **kwargs: Any) -> CompiledKernel:
        """Compile for these arguments without running."""
        return make_binder(self, CompiledKernel)(grid, *args, **kwargs)  # type: ignore[no-any-return]

    @property
    def cache_key(self) -> str:
        """A digest of the source, helpers included. Libraries name generated files by it."""
        return fingerprint(self)

    def wgsl(self, /, *args: Any, **kwargs: Any) -> str:
        """The WGSL that a launch with these arguments would run.

        It depends on the grid only if an axis passes 65,535; to see that, add `grid=`.
        """
        grid = 1 if "grid" in self.arg_names else kwargs.pop("grid", 1)
        text: str = make_binder(self, launch.shader_text)(grid, *args, **kwargs)
        return text

    @functools.cached_property
    def _launch(self) -> Callable[..., None]:
        return make_binder(self, launch.launch)


@overload
def jit(fn: Callable[..., Any], **options: Any) -> Kernel: ...
@overload
def jit(fn: None = None, **options: Any) -> Callable[[Callable[..., Any]], Kernel]: ...
def jit(fn: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Make a kernel of a function.

    A kernel is compiled anew for integer arguments that are 0 or 1, or multiples of 2, 4 or 16.
    `do_not_specialize` lists the parameters, by name or position, to leave out of that;
    `do_not_specialize_on_alignment` leaves them out of the multiples only. Triton's other options
    are accepted and ignored.
    """
    plain = options.pop("do_not_specialize", None) or ()
    unaligned = options.pop("do_not_specialize_on_alignment", None) or ()
    if unknown := options.keys() - _IGNORED_OPTIONS:
        raise TypeError(f"jit() got an unexpected keyword argument {min(unknown)!r}")

    def decorate(function: Callable[..., Any]) -> Kernel:
        inner = function.fn if isinstance(function, KernelFunction) else function
        return Kernel(inner, plain, unaligned)

    return decorate if fn is None else decorate(fn)
