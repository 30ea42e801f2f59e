"""The same grid on real photographs and screenshots, which no speed was tuned on."""

import itertools

import skimage.data
from PIL import Image

from . import grid

NEEDS_DATA = True


class Real:
    def __init__(self, data):
        self.data = data

    def thing(self, setting):
        if setting.is_screen:
            image = Image.open(self.data / "screens/airtest/template_search.png")
        else:
            image = Image.fromarray(skimage.data.astronaut()[30:230, 130:330])
        image = image.convert("RGBA")
        return grid.in_a_disc(image) if setting.has_alpha else image

    def background(self, setting):
        """Whole images at their own size, in rows, until the area is full."""
        if setting.is_screen:
            paths = sorted(self.data.glob("screens/stb-tester/*.png"))
        else:
            paths = sorted(self.data.glob("plates/*.jpg"))[2::5]  # The fit leaves these out.
        images = (image for image in map(Image.open, itertools.cycle(paths)) if image.height >= 480)
        whole, x, y, height = Image.new("RGB", (setting.width, setting.height)), 0, 0, 10**9
        while y < whole.height:
            whole.paste(image := next(images), (x, y))
            x, height = x + image.width, min(height, image.height)
            if x >= whole.width:
                x, y, height = 0, y + height, 10**9
        return whole


def run(data):
    grid.run(data, Real(data))
