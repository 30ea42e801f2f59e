"""`find` with nothing set, beside `matchTemplate` over nine scales, in easy searches and hard."""

import itertools
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
import skimage.data
from PIL import Image, ImageDraw
from scipy.stats import gmean

import regioncov as rc

from .inputs import mosaic, recompressed, screenshot
from .measuring import cpu_seconds, duration
from .rivals import match_template

SEARCHES = ("present", "changed", "absent", "all")
PLACES = np.array([[0.52, 0.47], [0.2, 0.25], [0.8, 0.22], [0.23, 0.76], [0.78, 0.77]])


class Setting(NamedTuple):
    is_screen: bool
    width: int
    height: int
    side: int
    has_alpha: bool = False

    def __str__(self):
        picture = f"{self.width} x {self.height} {'screenshot' if self.is_screen else 'photograph'}"
        return f"{self.side} px{' with alpha' * self.has_alpha} in a {picture}"


SETTINGS = [
    Setting(False, 320, 240, 40),
    Setting(False, 640, 480, 64),
    Setting(False, 1280, 720, 40, has_alpha=True),
    Setting(False, 1920, 1080, 150),
    Setting(False, 3840, 2160, 400),
    Setting(True, 320, 240, 24),
    Setting(True, 1280, 720, 48, has_alpha=True),
    Setting(True, 1920, 1080, 24),
    Setting(True, 3840, 2160, 96),
]


class Made:
    """The images that the speed of `find` was tuned on."""

    def thing(self, setting):
        """A large RGBA image of the object, which is in none of the backgrounds."""
        if setting.is_screen:
            image = Image.new("RGBA", (400, 400), (243, 244, 246, 255 * (not setting.has_alpha)))
            pen = ImageDraw.Draw(image)
            pen.rounded_rectangle((30, 30, 370, 370), 90, (20, 110, 200))
            pen.ellipse((90, 80, 260, 250), outline="white", width=36)
            pen.line((230, 220, 320, 320), (255, 200, 40), 50)
            return image
        grey = skimage.data.camera()[60:260, 140:340]
        image = Image.fromarray(cv2.applyColorMap(grey, cv2.COLORMAP_PINK)).convert("RGBA")
        return in_a_disc(image) if setting.has_alpha else image

    def background(self, setting):
        size = setting.width, setting.height
        return Image.fromarray(screenshot(*size)[0] if setting.is_screen else mosaic(*size))


def in_a_disc(image):
    alpha = Image.new("L", image.size)
    ImageDraw.Draw(alpha).ellipse(tuple(np.outer([0.02, 0.98], image.size).ravel()), 255)
    image.putalpha(alpha)
    return image


MADE = Made()


def inputs(setting, search, grey, images=MADE):
    """The example, the picture, and the centres of the copies in it."""
    picture, thing = images.background(setting), images.thing(setting)
    side = setting.side * 3 // 2 if search == "changed" else setting.side
    copy = thing.resize((side, side), Image.Resampling.LANCZOS)
    if search == "changed" and not setting.is_screen:
        copy = copy.rotate(25, Image.Resampling.BICUBIC, expand=True)
    centers = (PLACES[: {"absent": 0, "all": 5}.get(search, 1)] * picture.size).astype(int)
    for corner in (centers - copy.width // 2).tolist():
        if setting.is_screen:
            picture.paste((243, 244, 246), (*corner, *np.add(corner, copy.width)))
        picture.paste(copy, corner, copy)
    relit = (np.array(picture) * (0.99 if setting.is_screen else 0.9) + 2).astype(np.uint8)
    picture = Image.fromarray(relit if setting.is_screen else recompressed(relit))
    example = thing.resize((setting.side,) * 2, Image.Resampling.LANCZOS)
    mode = "L" if grey else "RGB"
    example = example.convert(f"{mode}A").convert("RGBA" if setting.has_alpha else mode)
    return np.array(example), np.array(picture.convert(mode)), centers


def rival(setting, example, picture):
    if not setting.has_alpha:
        return partial(match_template, example, picture)
    colours = example[..., :3] if picture.ndim == 3 else example[..., 0]
    return partial(match_template, colours.copy(), picture, mask=example[..., 3].copy())


def is_right(matches, centers, side):
    gaps = np.linalg.norm(matches.corners.mean(axis=1)[:, None] - centers, axis=2)
    return len(matches) == len(centers) and (gaps < side / 8).any(axis=0).all()


def run(_, images=MADE):
    print(f"| Example and image | OpenCV | {' | '.join(SEARCHES)} |")
    ratios, wrong = [], 0
    for setting, grey in itertools.product(SETTINGS, (False, True)):
        cases = [inputs(setting, search, grey, images) for search in SEARCHES]
        # OpenCV takes as long whatever is there.
        theirs = cpu_seconds(rival(setting, *cases[0][:2]))
        for search, (example, picture, centers) in zip(SEARCHES, cases, strict=True):
            find = partial(rc.find, example, picture, limit=None if search == "all" else 1)
            wrong += not is_right(find(), centers, setting.side)
            ratios.append(theirs / cpu_seconds(find))
        cells = " | ".join(f"{ratio:.2f}x" for ratio in ratios[-len(SEARCHES) :])
        print(f"| {setting}{', grey' * grey} | {duration(theirs)} | {cells} |", flush=True)
    slower = np.count_nonzero(np.less(ratios, 1))
    print(
        f"\nGeometric mean {gmean(ratios):.2f}x; worst {min(ratios):.2f}x. "
        f"Of {len(ratios)} searches, {slower} are slower than OpenCV and {wrong} are wrong."
    )
