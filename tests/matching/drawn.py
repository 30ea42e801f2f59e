"""Small screenshots and parts, in fonts and at zooms that the score was not fitted on."""

from pathlib import Path

import matplotlib
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

_BUNDLED = Path(matplotlib.get_data_path(), "fonts", "ttf")
FONTS = {
    "Aileron": None,
    "DejaVu Sans": _BUNDLED / "DejaVuSans.ttf",
    "DejaVu Serif": _BUNDLED / "DejaVuSerif.ttf",
}
CJK = Path("/usr/share/fonts/truetype/droid/DroidSansFallbackFull.ttf")
GROUND, FACE, BORDER, INK = (243, 243, 243), (225, 228, 233), (150, 152, 158), (25, 25, 25)


class Screen:
    """Drawn in units that `zoom` multiplies. With `oversampling`, they may be fractions."""

    def __init__(self, font="Aileron", zoom=1.0, ground=GROUND, oversampling=1, size=(420, 260)):
        if font == CJK and not CJK.exists():
            pytest.skip("needs the package fonts-droid-fallback")
        self.zoom, self._oversampling, self._font = zoom, oversampling, FONTS.get(font, font)
        self._factor = zoom * oversampling
        self._image = Image.new("RGB", [round(s * zoom) * oversampling for s in size], ground)
        self._pen = ImageDraw.Draw(self._image)

    def _scaled(self, values):
        return (np.ravel(values) * self._factor).tolist()

    def text(self, place, text, size=14, ink=INK, anchor="lm"):
        size *= self._factor
        font = ImageFont.truetype(self._font, size) if self._font else ImageFont.load_default(size)
        self._pen.text(np.rint(self._scaled(place)).tolist(), text, ink, font, anchor)

    def button(self, box, text="", size=14, face=FACE, border=BORDER, ink=INK):
        corners, line = np.rint(self._scaled(box)) - [0, 0, 1, 1], int(self._factor)
        self._pen.rounded_rectangle(corners.tolist(), 4 * self._factor, face, border, line)
        self.text(np.reshape(box, (2, 2)).mean(axis=0), text, size, ink, "mm")

    def polygon(self, points, fill=INK, outline=None):
        self._pen.polygon(self._scaled(points), fill, outline, int(self._factor))

    def disc(self, box, fill):
        self._pen.ellipse(self._scaled(box), fill)

    def pointer(self, x, y):
        outline = [(0, 0), (0, 16), (4, 13), (6, 19), (9, 18), (7, 12), (11, 12)]
        self.polygon(np.add(outline, (x, y)), "white", "black")

    def title_bar(self, text="Untitled - Editor"):
        self._pen.rectangle(self._scaled([0, 0, 999, 22]), (214, 220, 230))
        self.text((8, 11), text, 12)

    @property
    def pixels(self):
        return np.array(self._image.reduce(self._oversampling))


def calculator(font, zoom, keys="789/456*123-0.=+"):
    screen = Screen(font, zoom, size=(230, 220))
    screen.title_bar("Calculator")
    for index, key in enumerate(keys):
        x, y = 12 + 52 * (index % 4), 40 + 42 * (index // 4)
        screen.button((x, y, x + 46, y + 36), key, 17)
    return screen.pixels


def part(name, side=120):
    """The coverage, from 0 to 255, of a flat part that looks different at every angle."""
    image = Image.new("L", (480, 480))
    pen = ImageDraw.Draw(image)
    if name == "clip":
        pen.pieslice((40, 40, 440, 440), 40, 320, 255)
        pen.ellipse((115, 95, 405, 385), 0)
        pen.ellipse((95, 210, 155, 270), 255)
    else:
        pen.polygon([(90, 60), (180, 60), (180, 300), (400, 300), (400, 410), (90, 410)], 255)
        pen.ellipse((320, 325, 380, 385), 0)
    return image.resize((side, side))


def backlit(shape, poses, size=(420, 320)):
    """Black silhouettes on white, from rows of centre x, centre y and degrees."""
    picture = Image.new("L", size, 255)
    for x, y, degrees in poses:
        layer = Image.new("L", size)
        layer.paste(shape, (x - shape.width // 2, y - shape.height // 2))
        picture.paste(0, mask=layer.rotate(degrees, Image.Resampling.BICUBIC, center=(x, y)))
    return np.array(picture)
