"""9. Export: a picture that the pointer bends, live in a browser.

    python examples/warp.py site
    python -m http.server --bind 127.0.0.1 --directory site

Two kernels and GridSample are captured as one graph. The page gives it four numbers a frame, and
gets the pixels of its canvas back.
"""

import argparse
from pathlib import Path

import numpy as np

import pykern
import pykern.language as tl
from pykern import ops

SIZE = 512


@pykern.jit
def swirl_kernel(controls_ptr, grid_ptr, SIZE: tl.constexpr):
    """For each pixel of a row, the point of the picture that it shows."""
    centre_x, centre_y, twist, bulge = [tl.load(controls_ptr + k) for k in tl.static_range(4)]
    row, columns = tl.program_id(0), tl.arange(0, SIZE)
    x = (2 * columns + 1) / SIZE - 1 - centre_x
    y = (2 * row + 1) / SIZE - 1 - centre_y
    nearness = tl.exp(-5 * (x * x + y * y))
    angle, scale = twist * nearness, 1 - bulge * nearness
    cos, sin = scale * tl.cos(angle), scale * tl.sin(angle)
    point = tl.join(centre_x + cos * x - sin * y, centre_y + sin * x + cos * y)
    tl.store(grid_ptr + 2 * (row * SIZE + columns[:, None]) + tl.arange(0, 2), point)


@pykern.jit
def to_rgba_kernel(planes_ptr, rgba_ptr, SIZE: tl.constexpr):
    """From three planes of floats to a canvas's four bytes a pixel."""
    pixels = tl.program_id(0) * SIZE + tl.arange(0, SIZE)[:, None]
    channels = tl.arange(0, 4)
    value = tl.load(planes_ptr + channels * SIZE * SIZE + pixels, mask=channels < 3, other=1.0)
    tl.store(rgba_ptr + 4 * pixels + channels, (255 * tl.clamp(value, 0.0, 1.0) + 0.5).to(tl.uint8))


def make_picture():
    """Coloured tiles with a dot on each, as (1, 3, SIZE, SIZE) floats."""
    y, x = (np.mgrid[:SIZE, :SIZE] + 0.5) * 12 / SIZE
    hue = (np.floor(x) + 0.6 * np.floor(y)) / 3 + np.array([0, 2.1, 4.2])[:, None, None]
    colour = (0.55 + 0.4 * np.cos(hue)) * np.where((np.floor(x) + np.floor(y)) % 2, 0.6, 1)
    dot = np.clip((0.2 - np.hypot(x % 1 - 0.5, y % 1 - 0.5)) * SIZE / 12, 0, 1)
    return (colour + (1 - colour) * dot)[None].astype(np.float16)


def warp(picture, controls):
    """controls: the centre's x and y in [-1, 1], the twist in radians, and the bulge."""
    grid, rgba = pykern.empty((1, SIZE, SIZE, 2)), pykern.empty((SIZE, SIZE, 4), np.uint8)
    swirl_kernel[(SIZE,)](controls, grid, SIZE)
    to_rgba_kernel[(SIZE,)](ops.grid_sample(picture, grid, padding_mode="reflection"), rgba, SIZE)
    return rgba


def main(folder):
    picture, controls = pykern.asarray(make_picture()), pykern.zeros(4)
    with pykern.capture() as graph:
        rgba = warp(picture, controls)
    # With no twist and no bulge, the picture comes back.
    expected = 255 * picture.numpy()[0].astype(np.float32).transpose(1, 2, 0)
    np.testing.assert_allclose(rgba.numpy()[..., :3], expected, atol=1)

    page, copy = Path(__file__).with_suffix(".html").read_bytes(), folder / "index.html"
    if copy.exists() and copy.read_bytes() != page:
        raise SystemExit(f"{copy} is another page; choose another folder")
    # The picture is not named, so it is stored as a constant.
    graph.export(folder, inputs={"controls": controls}, outputs={"rgba": rgba})
    copy.write_bytes(page)
    print(f"Serve it with: python -m http.server --bind 127.0.0.1 --directory {folder}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Export a page that bends a picture.")
    parser.add_argument("folder", type=Path, help="where to write the page")
    main(parser.parse_args().folder)
