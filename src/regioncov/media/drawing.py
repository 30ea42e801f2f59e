"""Drawing outlines on images."""

import colorsys
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..runtime.arrays import Array, Floats
from .pictures import Picture

type Colour = tuple[int, int, int]

GREEN, RED = (0, 230, 118), (255, 96, 80)
_SIDE_PER_WIDTH = 16  # Pixels of an object's side for each pixel of its outline's width.
_FEW_LABELS, _MAX_LABELS = 3, 60  # So few are always drawn; more are clutter, and none is.
_MAX_HIDDEN = 0.1  # The fraction of another outline or label that a label may cover.
_HEAT = np.array([(0.2, 0, 0, 10), (0.45, 110, 20, 130), (0.7, 255, 130, 0), (0.9, 255, 255, 220)])


def displayable(picture: Picture) -> Array:
    """8-bit RGB. 16-bit and float images that would look black or saturated are stretched."""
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
    """Lay an (H, W) map of 0 to 1 over an image: dark, purple, orange, white."""
    levels = np.linspace(0, 1, 256)
    palette = np.column_stack([np.interp(levels, _HEAT[:, 0], _HEAT[:, k]) for k in (1, 2, 3)])
    colours = Image.fromarray(palette.astype(np.uint8)[(255 * heat).astype(np.uint8)])
    return np.array(Image.blend(Image.fromarray(pixels).convert("L").convert("RGB"), colours, 0.75))


def draw_outlines(
    pixels: Array,
    corners: Floats | Sequence[Floats],
    labels: Sequence[str] = (),
    color: Colour | Sequence[Colour] = GREEN,
) -> Array:
    """Return 8-bit RGB `pixels` with (n, 4, 2) outlines, in one colour or one each.

    A label marks its outline's first corner, unless it would hide another outline or label.
    """
    image = Image.fromarray(pixels)
    _draw(image, np.reshape(corners, (-1, 4, 2)), labels, color)
    return np.array(image)


def draw_named(pixels: Array, corners: Floats, names: Array, labels: Sequence[str]) -> Array:
    """The same with a colour for each name, and a key to them if a label had to be left out."""
    image = Image.fromarray(pixels)
    distinct, kinds, counts = np.unique(names, return_inverse=True, return_counts=True)
    colours = [colour_of(kind) for kind in kinds.tolist()]
    if not _draw(image, corners, labels, colours) and any(distinct):
        _draw_key(image, [f"{n}: {c}" for n, c in zip(distinct, counts, strict=True)], corners)
    return np.array(image)


def colour_of(index: int) -> Colour:
    """Green, and then light colours whose hues are a golden angle apart."""
    if not index:
        return GREEN
    red, green, blue = colorsys.hsv_to_rgb((0.42 + 0.382 * index) % 1, 0.7, 1)
    return round(255 * red), round(255 * green), round(255 * blue)


def _usual_width(image: Image.Image) -> int:
    return 2 * max(1, round(max(image.size) / 1000)) + 1


def _draw(image: Image.Image, corners: Floats, labels: Sequence[str], color: Any) -> bool:
    """Say whether every label had room."""
    pen, boxes = ImageDraw.Draw(image), np.hstack([corners.min(axis=1), corners.max(axis=1)])
    colours = np.broadcast_to(np.reshape(color, (-1, 3)), (len(corners), 3)).tolist()
    sides = np.sqrt(np.prod(boxes[:, 2:] - boxes[:, :2], axis=1))
    widths = np.clip(sides // _SIDE_PER_WIDTH, 1, _usual_width(image)).astype(int).tolist()
    for index in reversed(range(len(corners))):  # The best goes on top.
        points = [(round(x), round(y)) for x, y in corners[index].tolist()]
        for shade, thickness in (((0, 0, 0), widths[index] + 2), (colours[index], widths[index])):
            pen.line([*points, *points[:2]], tuple(shade), thickness, joint="curve")
    if len(labels) > _MAX_LABELS:
        return False
    taken, margin = boxes, _usual_width(image)
    font = ImageFont.load_default(5 * margin)
    for index, label in enumerate(labels):
        _, _, right, bottom = pen.textbbox((0, 0), label, font)
        x = max(0, min(round(corners[index, 0, 0]), image.width - right - 2 * margin))
        y = max(0, min(round(corners[index, 0, 1]), image.height) - bottom - 2 * margin)
        tag = (x, y, x + right + 2 * margin, y + bottom + margin)
        if len(labels) <= _FEW_LABELS or np.delete(_hidden(taken, tag), index).max() < _MAX_HIDDEN:
            pen.rectangle(tag, tuple(colours[index]))
            pen.text((x + margin, y), label, (0, 0, 0), font)
            taken = np.vstack([taken, tag])
    return len(taken) == len(boxes) + len(labels)


def _hidden(boxes: Floats, cover: Sequence[float]) -> Floats:
    """The fraction of each box that lies under another."""
    sides = np.minimum(boxes[:, 2:], cover[2:]) - np.maximum(boxes[:, :2], cover[:2])
    areas = np.prod(boxes[:, 2:] - boxes[:, :2], axis=1) + 1e-9
    shares: Floats = np.maximum(sides, 0).prod(axis=1) / areas
    return shares


def _draw_key(image: Image.Image, lines: list[str], corners: Floats) -> None:
    """In the corner where it hides least."""
    pen, margin = ImageDraw.Draw(image), _usual_width(image)
    font, pitch = ImageFont.load_default(4 * margin), 5 * margin
    lines = lines[: image.height // pitch]
    width = max((pen.textlength(line, font) for line in lines), default=0) + 2 * margin
    height, boxes = pitch * len(lines), np.hstack([corners.min(axis=1), corners.max(axis=1)])
    places = [(x, y) for y in (0, image.height - height) for x in (0, image.width - width)]
    x, y = min(places, key=lambda p: _hidden(boxes, (*p, p[0] + width, p[1] + height)).sum())
    for index, line in enumerate(lines):
        pen.rectangle((x, y + pitch * index, x + width, y + pitch * (index + 1)), colour_of(index))
        pen.text((x + margin, y + pitch * index), line, (0, 0, 0), font)
