"""GridSample under torch's signature."""

from .._arrays import Array
from .._checks import choice
from . import grid_sample as onnx_grid_sample


def grid_sample(
    input: Array,
    grid: Array,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Array:
    """`torch.nn.functional.grid_sample`, but "bicubic" also works on volumes."""
    return onnx_grid_sample(
        input,
        grid,
        mode=choice("mode", mode, ("bilinear", "nearest", "bicubic")),
        padding_mode=padding_mode,
        align_corners=False if align_corners is None else align_corners,
    )
