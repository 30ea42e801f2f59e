"""Made pictures that share a layout and differ in their contents. None is a copy of another.

Each maker yields a family. Some of a family's members differ in one character or one line only.
"""

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from .edits import colour, phrase, pick, typeface


def _variants(line, count, rng):
    """Lists of lines: unrelated ones, and the first with a line fewer, or one digit or line new."""
    first = [line() for _ in range(count)]
    yield from (first, first[:-1], [*first[:-1], line()])
    for place in rng.permutation(count)[:2]:
        digit = (int(first[place][-1]) + rng.integers(1, 10)) % 10
        yield [*first[:place], f"{first[place][:-1]}{digit}", *first[place + 1 :]]
    for _ in range(3):
        yield [line() for _ in range(count)]


def receipts(rng, _):
    size, shop, scanned = rng.integers(12, 24), phrase(rng, 2, 2).upper(), rng.random() < 0.4
    font = typeface(rng)

    def line():
        return f"{phrase(rng, 1, 2)}|{rng.integers(100, 9999) / 100:.2f}"

    for lines in _variants(line, rng.integers(4, 12), rng):
        page = Image.new("L", (20 * size, 28 * size), 238 if scanned else 255)
        pen = ImageDraw.Draw(page)
        pen.text((10 * size, 2 * size), shop, 20, font(1.3 * size), "mm")
        pen.line((size, 4 * size, 19 * size, 4 * size), 20)
        for row, (item, amount) in enumerate(text.split("|") for text in lines):
            pen.text((size, (5 + 1.6 * row) * size), item, 20, font(size))
            pen.text((19 * size, (5 + 1.6 * row) * size), amount, 20, font(size), "ra")
        pen.text((10 * size, 26 * size), "Thank you", 20, font(size), "mm")
        grain = rng.normal(0, 3 * scanned, (page.height, page.width))
        yield Image.fromarray(np.clip(page + grain, 0, 255).astype(np.uint8)).convert("RGB")


def slides(rng, photos):
    """On a plain or a shaded ground, and every other family with one photograph on all."""
    font = typeface(rng)
    dark, size, title = rng.random() < 0.4, rng.integers(16, 30), phrase(rng, 2, 3)
    ground = np.linspace(0, pick(rng, [0, 50]), 540)[:, None, None] * (1 if dark else -1)
    ground = ground + np.broadcast_to((20, 30, 60) if dark else (255, 255, 255), (540, 960, 3))
    blank, ink = Image.fromarray(ground.astype(np.uint8)), "white" if dark else "black"
    ImageDraw.Draw(blank).rectangle((0, 96, 960, 104), colour(rng))
    if rng.random() < 0.5:
        blank.paste(ImageOps.fit(next(photos), (int(rng.integers(250, 420)), 380)), (530, 130))
    for lines in _variants(lambda: f"{phrase(rng, 2, 3)} {rng.integers(99)}", 4, rng):
        pen = ImageDraw.Draw(page := blank.copy())
        pen.text((40, 30), title, ink, font(44))
        for row, text in enumerate(lines):
            pen.text((50, 140 + 2.2 * size * row), f"- {text}", ink, font(size))
        yield page


def chats(rng, photos):
    """Also scrolled by a message. One family in four has a photograph for its wallpaper."""
    font = typeface(rng)
    size, bar, count = rng.integers(13, 22), colour(rng), rng.integers(5, 11)
    ground, bubble, ink = pick(rng, [("#ece5dd", "white", "black"), ("#101418", "#2a3138", "#ddd")])

    def line():
        return f"{phrase(rng, 1, 3)} {rng.integers(99)}"

    blank = Image.new("RGB", (400, 820), ground)
    if rng.random() < 0.25:
        blank = ImageOps.fit(next(photos), blank.size)
    family = list(_variants(line, count, rng))
    for lines in [*family, [*family[0][1:], line()]]:
        pen = ImageDraw.Draw(page := blank.copy())
        pen.rectangle((0, 0, 400, 70), bar)
        pen.text((20, 24), "Messages", "grey", font(22))
        pen.rounded_rectangle((10, 770, 390, 810), 18, bubble)
        for row, text in enumerate(lines):
            top = 90 + 3 * size * row
            pen.rounded_rectangle((10, top, 320, top + 2.2 * size), 10, bubble)
            pen.text((22, top + 0.5 * size), text, ink, font(size))
        yield page


def products(rng, photos):
    """Different photographs small on white, and the last in other colours and with other labels."""
    side, font = int(rng.uniform(0.15, 0.5) * 600), typeface(rng)

    def shot(photo, label=""):
        page, photo = Image.new("RGB", (600, 600), "white"), ImageOps.fit(photo, (side, side))
        page.paste(photo, ((600 - side) // 2,) * 2)
        ImageDraw.Draw(page).text((300, 330 + side // 2), label, "black", font(20), "mm")
        return page

    yield from (shot(next(photos)) for _ in range(5))
    photo = next(photos).convert("L")
    yield from (shot(ImageOps.colorize(photo, "black", "white", mid)) for mid in ("#b55", "#588"))
    photo = next(photos)
    yield from (shot(photo, label) for label in ("Size 36", "Size 38"))


def posters(rng, photos):
    """One photograph under different words."""
    photo, ink = ImageOps.fit(next(photos), (480, 360)), pick(rng, ["white", "yellow"])
    place, size, font = (20, rng.integers(10, 310)), rng.integers(18, 30), typeface(rng)
    for lines in list(_variants(lambda: f"{phrase(rng, 2, 3)} {rng.integers(99)}", 1, rng))[2:]:
        pen = ImageDraw.Draw(page := photo.copy())
        pen.text(place, lines[0], ink, font(size), stroke_width=1, stroke_fill="black")
        yield page


def visits(rng, photos):
    """A fixed camera's scene, empty and then with something in it."""
    scene = ImageOps.fit(next(photos), (480, 360))
    yield scene
    for _ in range(5):
        size = np.rint(rng.uniform(16, 70) * rng.uniform(0.6, 1.7) ** np.array([1, -1])).astype(int)
        mask, page = Image.new("L", size.tolist()), scene.copy()
        ImageDraw.Draw(mask).ellipse((0, 0, *mask.size), 255)
        place = rng.integers(0, scene.size - size).tolist()
        page.paste(ImageOps.fit(next(photos), mask.size), place, mask)
        yield page


MAKERS = {make.__name__: make for make in (products, receipts, slides, chats, posters, visits)}
