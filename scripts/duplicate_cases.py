"""Pairs of one photograph that differ in one place, from which to learn what added text is."""

import itertools

import numpy as np
from PIL import Image, ImageDraw, ImageOps, ImageStat

from benchmarks import albums
from benchmarks.edits import WORDS, lettered, phrase, pick, typeface
from benchmarks.lookalikes import posters, visits

LETTER_CASES = str, str, str, str.title, str.upper


def reworded(photo, rng):
    """Under two lines of legible text in one place, which may start with the same word."""
    photo, size = ImageOps.fit(photo, (480, 360)), rng.uniform(14, 32)
    (x, y), font = rng.integers(10, (120, 310)).tolist(), typeface(rng)(size)
    dark = ImageStat.Stat(photo.crop((x, y, x + 8 * size, y + size)).convert("L")).mean[0] < 128
    ink = pick(rng, ["white", "yellow", "cyan"] if dark else ["black", "navy", "maroon"])
    start = pick(rng, ["", f"{phrase(rng, 1, 1)} "])
    for words in rng.choice(WORDS, (2, 2), replace=False):
        ImageDraw.Draw(page := photo.copy()).text((x, y), start + " ".join(words), ink, font)
        yield page


def crossed(photo, other, rng):
    """Without and with something long and low in it, such as a pen or a distant train."""
    photo, height = ImageOps.fit(photo, (480, 360)), int(rng.integers(6, 24))
    size = int(height * rng.uniform(3, 9)), height
    mask, page = Image.new("L", size), photo.copy()
    ImageDraw.Draw(mask).rounded_rectangle((0, 0, *size), height // 2, 255)
    page.paste(
        ImageOps.fit(other, size), rng.integers(0, np.subtract(page.size, size)).tolist(), mask
    )
    return photo, page


def cases(data, folder):
    """For each tuning original: its number, a kind, and two files. Only "lettered" are copies."""
    paths = albums.originals(data, albums.TUNING)
    others = map(albums.read, itertools.cycle(np.random.default_rng(0).permutation(paths)))
    for number, path in enumerate(paths):
        rng, photo = np.random.default_rng([1, number]), albums.read(path)
        stems = (folder / f"case-{number}-{k}" for k in itertools.count())
        for case in LETTER_CASES:
            copy = albums.save(lettered(photo, rng, case), next(stems), rng)
            yield number, "lettered", path, copy
        families = [
            ("reworded", reworded(photo, rng)),
            ("reworded", itertools.islice(posters(rng, iter([photo])), 3)),
            ("visited", itertools.islice(visits(rng, itertools.chain([photo], others)), 4)),
            ("visited", crossed(photo, next(others), rng)),
        ]
        for kind, images in families:
            files = [albums.save(image, next(stems), rng) for image in images]
            yield from ((number, kind, *pair) for pair in itertools.combinations(files, 2))
