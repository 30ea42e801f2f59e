"""Drawing outlines on pictures."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..runtime.arrays import Array, Floats
from .pictures import Picture

GREEN, RED = (0, 230, 118), (255, 96, 80)
_HEAT = np.array([(0.2, 0, 0, 10), (0.45, 110, 20, 130), (0.7, 255, 130, 0), (0.9, 255, 255, 220)])


def displayable(picture: Picture) -> Array:
    """8-bit RGB. Deep pictures that would look black or burnt out are stretched."""
    bands = (
        picture if picture.channels in (1, 3, 4) else picture.with_pixels(picture.pixels[..., :1])
    )
    opaque = bands.opaque()
    pixels = opaque.pixels
    if pixels.dtype != np.uint8:
        top = 1.0 if 0.25 < opaque.peak <= 1 or opaque.peak <= 0 else opaque.peak
        scaled = pixels * np.float32(255 / (top * opaque.white))
        pixels = np.clip(scaled + 0.5, 0, 255).astype(np.uint8)
    return np.ascontiguousarray(np.broadcast_to(pixels, (*pixels.shape[:2], 3)))


def overlay_heat(pixels: Array, heat: Array) -> Array:
    """Lay an (H, W) map of 0 to 1 over a picture: dark, purple, orange, white."""
    levels = np.linspace(0, 1, 256)
    palette = np.column_stack([np.interp(levels, _HEAT[:, 0], _HEAT[:, k]) for k in (1, 2, 3)])
    colours = Image.fromarray(palette.astype(np.uint8)[(255 * heat).astype(np.uint8)])
    return np.array(Image.blend(Image.fromarray(pixels).convert("L").convert("RGB"), colours, 0.75))


def draw_outlines(
    pixels: Array,
    corners: Floats | Sequence[Floats],
    labels: Sequence[str] = (),
    color: tuple[int, int, int] = GREEN,
) -> Array:
    """Return 8-bit RGB `pixels` with (n, 4, 2) outlines. A label marks its first corner."""
    image = Image.fromarray(pixels)
    pen = ImageDraw.Draw(image)
    width = 2 * max(1, round(max(image.size) / 1000)) + 1
    font = ImageFont.load_default(5 * width)
    for index in reversed(range(len(corners))):  # The best goes on top.
        points = [(round(x), round(y)) for x, y in corners[index].tolist()]
        for shade, thickness in (((0, 0, 0), width + 2), (color, width)):
            pen.line([*points, *points[:2]], shade, thickness, joint="curve")
        if labels:
            _, _, right, bottom = pen.textbbox((0, 0), labels[index], font)
            x = max(0, min(points[0][0], image.width - right - 2 * width))
            y = max(0, min(points[0][1], image.height) - bottom - 2 * width)
            pen.rectangle((x, y, x + right + 2 * width, y + bottom + width), color)
            pen.text((x + width, y), labels[index], (0, 0, 0), font)
    return np.array(image)
