"""Laying out a few images side by side, with titles and a caption."""

import textwrap

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..runtime.arrays import Array

_PANEL = 260  # Pixels along a panel's longer side.
_GAP, _LINE, _LETTER = 14, 22, 8


def captioned_panels(panels: dict[str, Array], caption: str) -> Array:
    """The 8-bit RGB panels are all shown at the shape of the first, without smoothing."""
    height, width = next(iter(panels.values())).shape[:2]
    size = [max(round(_PANEL * side / max(width, height)), 1) for side in (width, height)]
    room = _GAP + 3 * (_PANEL + _GAP)
    lines, font = textwrap.wrap(caption, room // _LETTER), ImageFont.load_default(15)
    bottom = _GAP + _LINE + size[1] + _GAP
    sheet = Image.new("RGB", (room, bottom + _LINE * len(lines) + _GAP // 2), (236, 238, 241))
    pen = ImageDraw.Draw(sheet)
    for index, (title, pixels) in enumerate(panels.items()):
        left = _GAP + index * (_PANEL + _GAP)
        method = Image.Resampling.NEAREST if max(width, height) < _PANEL else None
        pen.text((left, _GAP), title, "black", font)
        sheet.paste(
            Image.fromarray(pixels).resize((size[0], size[1]), method), (left, _GAP + _LINE)
        )
    for index, line in enumerate(lines):
        pen.text((_GAP, bottom + index * _LINE), line, "black", font)
    return np.array(sheet)
