"""Operations that combine many elements: reductions, scans, matrix products and scalar maps."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from pykern.errors import CompileError
from pykern.language import _dtypes
from pykern.language._arithmetic import add, maximum, minimum, mul, where
from pykern.language._backend import ScalarFunction, backend
from pykern.language._creation import arange, zeros
from pykern.language._dtypes import float32, float64, int32
from pykern.language._rules import (
    checked_axis,
    checked_dtype,
    common_shape,
    constant_int,
    convert,
    expand,
    promote,
    to_tensor,
    widened,
)
from pykern.language._shapes import ravel, reshape
from pykern.language._tensor import held, held_as, tensor

Tiles = tensor | Sequence[tensor]


def _listed(values: Any) -> list[Any]:
    return list(values) if isinstance(values, tuple | list) else [values]


def _together(values: Any) -> list[tensor]:
    tiles = [to_tensor(value) for value in _listed(values)]
    if not tiles:
        raise CompileError("at least one tile is needed here")
    shape = common_shape([tile.shape for tile in tiles])
    return [expand(tile, shape) for tile in tiles]


def _like(given: Any, results: list[tensor]) -> Any:
    return tuple(results) if isinstance(given, tuple | list) else results[0]


def _typed_like(tiles: Sequence[tensor], given: Sequence[tensor]) -> list[tensor]:
    """What an executor gives, in the types of `tiles`."""
    return [held_as(each, tile.dtype) for each, tile in zip(given, tiles, strict=True)]


def _combiner(function: Callable[..., Any], tiles: list[tensor]) -> ScalarFunction:
    def combine(*scalars: tensor) -> list[tensor]:
        results = _listed(function(*_typed_like(tiles * 2, scalars)))
        if len(results) != len(tiles):
            raise CompileError(
                f"the combine function gives {len(results)} values for {len(tiles)} tiles"
            )
        pairs = zip(results, tiles, strict=True)
        return [held(convert(result, tile.dtype)) for result, tile in pairs]

    return combine


def reduce(
    input: Tiles, axis: int | None, combine_fn: Callable[..., Any], keep_dims: bool = False
) -> Any:
    """Combine the elements along an axis, or all of them. `combine_fn` is associative and
    commutative, and takes one scalar of each tile, twice over."""
    tiles = _together(input)
    shape = tiles[0].shape
    axes = range(len(shape)) if axis is None else [checked_axis(axis, len(shape))]
    for each in reversed(axes):
        combine = _combiner(combine_fn, tiles)
        tiles = _typed_like(tiles, backend().reduce([*map(held, tiles)], each, combine))
    if keep_dims:
        kept = [1 if each in axes else size for each, size in enumerate(shape)]
        tiles = [reshape(tile, kept) for tile in tiles]
    return _like(input, tiles)


def associative_scan(
    input: Tiles, axis: int, combine_fn: Callable[..., Any], reverse: bool = False
) -> Any:
    """Each element combined with all before it along an axis (after it, with `reverse`)."""
    tiles = _together(input)
    axis = checked_axis(axis, len(tiles[0].shape))
    results = backend().scan([*map(held, tiles)], axis, _combiner(combine_fn, tiles), bool(reverse))
    return _like(input, _typed_like(tiles, results))


def _accumulated(input: Any, dtype: Any, fold: Callable[[tensor], tensor]) -> tensor:
    """Narrow integers give 32 bits. Narrow floats accumulate in float32, and are rounded once."""
    own = to_tensor(input).dtype
    element = checked_dtype(dtype) if dtype else own if own.is_floating() else widened(own)
    wide = fold(convert(convert(input, element), widened(element)))
    # A cast to int1 tests for zero, where a cast to any other integer wraps.
    return convert(wide & 1 if element.is_bool() else wide, element)


def sum(
    input: tensor,
    axis: int | None = None,
    keep_dims: bool = False,
    dtype: _dtypes.dtype | None = None,
) -> tensor:
    """The sum along an axis, or of all elements."""
    return _accumulated(input, dtype, lambda tile: reduce(tile, axis, add, keep_dims))


def xor_sum(input: tensor, axis: int | None = None, keep_dims: bool = False) -> tensor:
    """The exclusive or along an axis, or of all elements."""
    return to_tensor(reduce(input, axis, lambda a, b: a ^ b, keep_dims))


def reduce_or(input: tensor, axis: int | None = None, keep_dims: bool = False) -> tensor:
    """The bitwise or along an axis, or of all elements."""
    return to_tensor(reduce(input, axis, lambda a, b: a | b, keep_dims))


def _unpacked_bfloat(input: tensor) -> tensor:
    return convert(input, float32) if to_tensor(input).dtype.is_bf16() else input


def cumsum(
    input: tensor, axis: int = 0, reverse: bool = False, dtype: _dtypes.dtype | None = None
) -> tensor:
    """The running sum along an axis."""
    return _accumulated(
        _unpacked_bfloat(input), dtype, lambda tile: associative_scan(tile, axis, add, reverse)
    )


def cumprod(input: tensor, axis: int = 0, reverse: bool = False) -> tensor:
    """The running product along an axis."""
    tile = to_tensor(_unpacked_bfloat(input))
    return _accumulated(tile, tile.dtype, lambda wide: associative_scan(wide, axis, mul, reverse))


def _extremum(largest: bool, input: Any, axis: Any, indices: bool, keep_dims: bool) -> Any:
    tile = to_tensor(_unpacked_bfloat(input))
    if not indices:
        narrow_integer = tile.dtype.is_int() and tile.dtype.primitive_bitwidth < 32
        tile = convert(tile, int32 if narrow_integer else widened(tile.dtype))
        return reduce(tile, axis, maximum if largest else minimum, keep_dims)

    def better(a: tensor, a_index: tensor, b: tensor, b_index: tensor) -> tuple[tensor, tensor]:
        first = a_index < b_index
        wins = (a > b if largest else a < b) | ((a == b) & first)
        if a.dtype.is_floating():
            wins |= (b != b) & ((a == a) | first)
        return where(wins, a, b), where(wins, a_index, b_index)

    if axis is None:
        positions = reshape(arange(0, ravel(tile).numel), tile.shape)
    else:
        along = checked_axis(axis, len(tile.shape))
        sizes = [size if each == along else 1 for each, size in enumerate(tile.shape)]
        positions = reshape(arange(0, tile.shape[along]), sizes)
    return reduce((tile, positions), axis, better, keep_dims)


def max(
    input: tensor,
    axis: int | None = None,
    return_indices: bool = False,
    return_indices_tie_break_left: bool = True,
    keep_dims: bool = False,
) -> Any:
    """The largest element along an axis, NaN aside; with `return_indices`, also its first index."""
    return _extremum(True, input, axis, return_indices, keep_dims)


def min(
    input: tensor,
    axis: int | None = None,
    return_indices: bool = False,
    return_indices_tie_break_left: bool = True,
    keep_dims: bool = False,
) -> Any:
    """The smallest element along an axis, NaN aside; with `return_indices`, its first index too."""
    return _extremum(False, input, axis, return_indices, keep_dims)


def argmax(
    input: tensor, axis: int | None = None, tie_break_left: bool = True, keep_dims: bool = False
) -> tensor:
    """The first index of the largest element along an axis."""
    return to_tensor(_extremum(True, input, axis, True, keep_dims)[1])


def argmin(
    input: tensor, axis: int | None = None, tie_break_left: bool = True, keep_dims: bool = False
) -> tensor:
    """The first index of the smallest element along an axis."""
    return to_tensor(_extremum(False, input, axis, True, keep_dims)[1])


def dot(
    input: tensor,
    other: tensor,
    acc: tensor | None = None,
    input_precision: str | None = None,
    allow_tf32: bool | None = None,
    max_num_imprecise_acc: int | None = None,
    out_dtype: _dtypes.dtype = float32,
) -> tensor:
    """The matrix product of two tiles of rank 2, or of batches along leading axes, plus `acc`.

    Floats multiply and accumulate in float32, whatever precision is asked for; integers in int32.
    """
    a, b = to_tensor(input), to_tensor(other)
    if len(a.shape) < 2 or b.shape[:-1] != (*a.shape[:-2], a.shape[-1]):
        raise CompileError(
            f"dot cannot multiply {a!r} by {b!r}",
            "it takes [M, K] and [K, N], or [B, M, K] and [B, K, N]",
        )
    operand = promote(a.dtype, b.dtype)
    wide = widened(operand) if operand.is_floating() else promote(widened(operand), int32)
    result = checked_dtype(out_dtype) if operand.is_floating() and wide is not float64 else wide
    shape = (*a.shape[:-1], b.shape[-1])
    start = zeros(shape, wide)
    if acc is not None:
        start, result = expand(convert(acc, wide), shape), to_tensor(acc).dtype
    a, b = (
        each if widened(each.dtype) is wide and not each.dtype.is_fp8() else convert(each, wide)
        for each in (a, b)
    )
    if len(shape) > 3:  # Executors know one batch axis.
        a, b, start = (reshape(each, -1, *each.shape[-2:]) for each in (a, b, start))
    return convert(reshape(backend().dot(a, b, start), shape), result)


def map_elementwise(scalar_fn: Callable[..., Any], *args: Any, pack: int = 1) -> Any:
    """Run a function of scalars on each element, or on `pack` elements at a time.

    Its `if` and `while` may go a different way for each element. It cannot store.
    """
    tiles, count = _together(args), constant_int(pack, "pack")
    shape = tiles[0].shape
    if count < 1 or tiles[0].numel % count:
        raise CompileError(f"pack={count} does not divide the {tiles[0].numel} elements")
    if count > 1:
        tiles = [reshape(tile, -1, count)[:, lane] for tile in tiles for lane in range(count)]

    samples: list[tensor] = []

    def function(*scalars: tensor) -> list[tensor]:
        samples[:] = map(to_tensor, _listed(scalar_fn(*_typed_like(tiles, scalars))))
        return [*map(held, samples)]

    results = _typed_like(samples, backend().map([*map(held, tiles)], function))
    if count > 1:
        if len(results) % count:
            raise CompileError(f"the function must give {count} values for each result")
        lanes = arange(0, count)[None, :]
        packs, results = [results[at : at + count] for at in range(0, len(results), count)], []
        for parts in packs:
            merged = parts[0][:, None]
            for lane in range(1, count):
                merged = where(lanes == lane, parts[lane][:, None], merged)
            results.append(reshape(merged, shape))
    return results[0] if len(results) == 1 else tuple(results)
