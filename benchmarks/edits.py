"""Everyday edits of a picture, each by a random amount. They take and return Pillow images."""

import functools
import io
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

WORDS = (  # noqa: SIM905
    "summer holiday with the family near old harbour monday meeting budget growth plan review "
    "coffee bread apples cheese thanks see you later train ticket photo by studio north river"
).split()


def pick(rng, options):
    return options[rng.integers(len(options))]


def phrase(rng, fewest, most):
    return " ".join(rng.choice(WORDS, rng.integers(fewest, most + 1))).capitalize()


def typeface(rng):
    """A function from a size to a font: Pillow's own, or one of those that come with Matplotlib."""
    name = pick(rng, [None, None, "Sans", "Sans-Bold", "SansMono", "Serif"])
    path = Path(matplotlib.get_data_path(), f"fonts/ttf/DejaVu{name}.ttf")
    load = functools.partial(ImageFont.truetype, path) if name else ImageFont.load_default
    return functools.cache(lambda size: load(max(round(size), 8)))


def colour(rng):
    """White, black or any other, equally often."""
    return pick(rng, [(255, 255, 255), (0, 0, 0), tuple(rng.integers(0, 256, 3).tolist())])


def resized(image, across, down, rng):
    size = max(round(image.width * across), 1), max(round(image.height * down), 1)
    return image.resize(size, pick(rng, [Image.BILINEAR, Image.BICUBIC, Image.LANCZOS]))


def shrunk(image, rng):
    scale = rng.uniform(0.25, 0.8)
    return resized(image, scale, scale, rng)


def lettered(image, rng, case=str):
    """A line of text anywhere on it, 3% to 9% of its height, sometimes outlined or translucent."""
    marked, size = image.copy(), rng.uniform(0.03, 0.09) * image.height
    pen, text, font = ImageDraw.Draw(marked), case(phrase(rng, 2, 4)), typeface(rng)
    room = max(image.width - pen.textlength(text, font(size)), 0), image.height - 1.3 * size
    outline = max(round(size / 14), 1) * (rng.random() < 1 / 3)
    ink = "white" if outline else colour(rng)
    place = tuple(rng.random(2) * room)
    pen.text(place, text, ink, font(size), stroke_width=outline, stroke_fill="black")
    return Image.blend(image, marked, rng.uniform(0.5, 0.9)) if rng.random() < 0.25 else marked


def grey(image, rng):
    weights = pick(rng, [(0.299, 0.587, 0.114), (0.2126, 0.7152, 0.0722), (1 / 3,) * 3])
    return image.convert("L", (*weights, 0))


def stretched(image, rng):
    """To 4:3, or if it is that already, to something from 1:1 to 16:9."""
    aspect = image.width / image.height
    change = (rng.uniform(1, 16 / 9) if abs(aspect - 4 / 3) < 0.05 else 4 / 3) / aspect
    return resized(image, *pick(rng, [(change, 1), (1, 1 / change)]), rng)


def bordered(image, rng):
    """By 2% to 15% all round, or on two sides."""
    width = max(round(rng.uniform(0.02, 0.15) * min(image.size)), 1)
    widths = pick(rng, [(width, width), (width, width), (0, width), (width, 0)])
    return ImageOps.expand(image, widths, colour(rng))


def captioned(image, rng):
    """With a band of text above or below, 8% to 25% of its height."""
    band, above = round(rng.uniform(0.08, 0.25) * image.height), rng.random() < 0.3
    ground, ink = pick(rng, [("white", "black"), ("black", "white")])
    page = ImageOps.expand(image, (0, band * above, 0, band * (not above)), ground)
    middle = page.width / 2, band / 2 + image.height * (not above)
    size, font = rng.uniform(0.3, 0.55) * band, typeface(rng)
    ImageDraw.Draw(page).text(middle, phrase(rng, 2, 5), ink, font(size), "mm")
    return page


def _cut(image, shares, rng):
    size = np.rint(np.multiply(image.size, shares)).astype(int)
    start = rng.integers(0, image.size - size + 1)
    return image.crop((*start.tolist(), *(start + size).tolist()))


def cropped(image, rng):
    """To between 85% and 95% a side, anywhere."""
    return _cut(image, rng.uniform(0.85, 0.95), rng)


def halved(image, rng):
    """To about half of its width, its height or both, anywhere."""
    share = rng.uniform(0.48, 0.6)
    return _cut(image, pick(rng, [(share, share), (share, share), (share, 1), (1, share)]), rng)


def mirrored(image, rng):
    return pick(rng, [ImageOps.mirror, ImageOps.mirror, ImageOps.flip])(image)


def turned(image, rng):
    return image.rotate(pick(rng, [90, 180, 270]), expand=True)


def on_a_phone(image, rng):
    """A screenshot of it in a gallery or a feed, between bars and lines of text."""
    ground, ink = pick(rng, [("white", "black"), ("black", "white"), ("#202428", "#dddddd")])
    page, margin = Image.new("RGB", (540, 1170), ground), pick(rng, [0, 0, 16, 30])
    image, pen = ImageOps.contain(image, (540 - 2 * margin, 760)), ImageDraw.Draw(page)
    top, font = int(rng.integers(170, 1000 - image.height)), typeface(rng)
    page.paste(image, ((540 - image.width) // 2, top))
    for y in (0, 1090):
        pen.rectangle((0, y, 540, y + 80), pick(rng, [ground, colour(rng)]))
        pen.text((20, y + 25), f"9:{rng.integers(10, 60)}  {phrase(rng, 2, 4)}", ink, font(24))
    if rng.random() < 0.6:
        pen.ellipse((16, top - 64, 64, top - 16), colour(rng))
        pen.text((80, top - 54), phrase(rng, 1, 2), ink, font(22))
        for y in range(top + image.height + 16, 1060, 30)[: rng.integers(1, 6)]:
            pen.text((16, y), phrase(rng, 3, 7), ink, font(20))
    return page


def encoded(image, rng):
    """A suffix and a file: one time in four a PNG, and otherwise a JPEG of quality 60 to 95."""
    file, lossless = io.BytesIO(), rng.random() < 0.25
    quality = int(rng.integers(60, 96))
    image.save(file, "PNG" if lossless else "JPEG", quality=quality, compress_level=1)
    return ".png" if lossless else ".jpg", file.getvalue()


EDITS = {
    edit.__name__: edit
    for edit in (shrunk, lettered, grey, stretched, bordered, captioned, cropped, mirrored, turned)
}
