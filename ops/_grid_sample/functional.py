"""GridSample under torch's signature."""

from .._arrays import FLOATS, Array, describe
from .._checks import choice
from .._plan import execute
from .contract import check_attributes
from .pieces import plan


def grid_sample(
    input: Array,
    grid: Array,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Array:
    """`torch.nn.functional.grid_sample`, but "bicubic" also works on volumes."""
    specs = describe("input", input, FLOATS), describe("grid", grid, FLOATS)
    sampling = check_attributes(
        choice("mode", mode, ("bilinear", "nearest", "bicubic")),
        padding_mode,
        False if align_corners is None else align_corners,
    )
    return execute(plan(*specs, sampling, "input"), (input, grid), None, like=input)
