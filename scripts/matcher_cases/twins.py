"""Families of widgets that differ in one detail: a character, a stroke, a direction or a hue."""

import functools
import string
from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from .case import pick, read_photograph
from .widgets import load_font

WORDS = [
    "Save",
    "Open",
    "Close",
    "Print",
    "Export",
    "Import",
    "Delete",
    "Cancel",
    "Apply",
    "Next",
    "Back",
    "Item",
    "Row",
    "Page",
    "Order",
    "Invoice",
    "Report",
    "Server",
    "Node",
    "Room",
    "Channel",
    "Track",
    "Level",
    "Option",
    "Profile",
    "Account",
    "Folder",
    "Layer",
    "Send",
    "Sent",
    "Start",
    "Stop",
    "Login",
    "Search",
    "Filter",
    "Upload",
    "Download",
    "Settings",
    "Network",
    "Display",
    "Volume",
]
CONFUSABLE = ["6853", "089", "17", "27", "eco", "nhu", "mn", "bdpq", "EF", "PRB", "CG", "vy", "tf"]
ICON_FONTS = {"FontAwesome": range(0xF000, 0xF2E0), "Material Icons": range(0xE000, 0xE900)}
CJK_FONTS = ["Noto Sans CJK SC", "Noto Serif CJK SC", "WenQuanYi Micro Hei"]
CJK = [
    bytes([row, cell]).decode("gb2312") for row in range(176, 215) for cell in range(161, 255, 2)
]
ARROWS = {"FontAwesome": "\uf061\uf054\uf04b\uf0a9\uf105\uf101\uf178\uf0da\uf138\uf051"}
ARROWS["Material Icons"] = "\ue5c8\ue5cc\ue037\ue315\ue163\ue044\ue01f\ue5dd\ue941"
LEAST_DIFFERENCE = 0.1  # Of two glyphs' ink. Any closer, and a person might call them the same.


@functools.cache
def glyph_table(family):
    """The font's characters, and how much each pair's blurred bitmaps differ."""
    characters = CJK if family in CJK_FONTS else list(map(chr, ICON_FONTS[family]))
    bitmaps = []
    for character in characters:
        image = Image.new("L", (28, 28))
        ImageDraw.Draw(image).text((14, 14), character, 255, load_font(family, 22), "mm")
        bitmaps.append(np.asarray(image.filter(ImageFilter.GaussianBlur(0.7)), float).ravel())
    # Missing glyphs all look alike, as do aliases.
    bitmaps, first, counts = np.unique(bitmaps, axis=0, return_index=True, return_counts=True)
    kept = (counts < 4) & bitmaps.any(axis=1)
    products = bitmaps[kept] @ bitmaps[kept].T
    energies = np.add.outer(products.diagonal(), products.diagonal())
    return [characters[k] for k in first[kept]], np.sqrt(np.abs(1 - 2 * products / energies))


def look_alikes(family, count, random):
    characters, differences = glyph_table(family)
    chosen = []
    for index in np.argsort(pick(random, differences), kind="stable"):
        if all(differences[index, other] > 2 * LEAST_DIFFERENCE for other in chosen):
            chosen.append(index)
        if len(chosen) == count:
            break
    return [characters[index] for index in chosen]


def misspelt(text, random):
    letters = list(text)
    places = [k for k, letter in enumerate(letters) if letter.isalnum()]
    digits = [k for k in places if letters[k].isdigit()]
    for _ in range(pick(random, [1, 1, 2])):
        place = pick(random, digits if digits and random.random() < 0.8 else places)
        old = letters[place]
        pools = (string.digits, "abcdefghkmnopqrstuvwxyz", "ABCDEFGHKLMNPRSTUVWXYZ")
        pools = [pool for pool in (*pools, *CONFUSABLE) if old in pool] or [pools[1]]
        letters[place] = pick(random, pick(random, pools).replace(old, ""))
    return "".join(letters)


def with_texts(widget, texts, padding):
    font = load_font(widget.family, widget.size, widget.bold)
    width = round(max(map(font.getlength, texts))) + padding
    return [replace(widget, text=text, identity=text, width=width) for text in dict.fromkeys(texts)]


def keys(widget, random, _):
    pool = pick(random, [string.digits, string.digits + "+-=%/*()", "ABCEFGHLMNPRSTUWZ"])
    width = widget.size + pick(random, [6, 14, 30] if widget.face else [-2, 2, 8])
    return [replace(widget, text=key, identity=key, width=width) for key in pool]


def labels(widget, random, _):
    word, other, number = pick(random, WORDS), pick(random, WORDS), random.integers(10, 10**4)
    forms = [word, f"{word} {number % 100}", f"{word} {other.lower()}", f"{word}_{number}.pdf"]
    text = pick(random, [*forms, f"{word} {other.lower()} no. {number}"])
    texts = [text, *(misspelt(text, random) for _ in range(7))]
    widget = replace(widget, centered=random.random() < 0.5)
    return with_texts(widget, texts, pick(random, [10, 24, 70]))


def captions(widget, random, _):
    family, length = pick(random, CJK_FONTS), random.integers(2, 7)
    columns = [look_alikes(family, 4, random) for _ in range(length)]
    texts = ["".join(column[0] for column in columns)]
    for place in random.integers(0, length, 7):
        other = pick(random, [*columns[place][1:], *(pick(random, CJK) for _ in range(3))])
        texts.append(texts[0][:place] + other + texts[0][place + 1 :])
    widget = replace(widget, family=family, size=max(widget.size, 14), bold=False)
    return with_texts(widget, texts, pick(random, [8, 24]))


def as_icon(widget, random):
    size = pick(random, [16, 18, 20, 24, 32, 44])
    side, family = size + pick(random, [4, 8, 16]), pick(random, list(ICON_FONTS))
    return replace(widget, family=family, size=size, bold=False, width=side, height=side)


def icons(widget, random, _):
    icon = as_icon(widget, random)
    return [replace(icon, text=text, identity=text) for text in look_alikes(icon.family, 8, random)]


def arrows(widget, random, _):
    icon = as_icon(widget, random)
    text = pick(random, ARROWS[icon.family])
    return [replace(icon, text=text, identity=(text, k), quarter_turns=k) for k in range(4)]


def paintings(widget, random, paths):
    """Icons as games have them: the same painting with other emblems, or in other hues."""
    side, family = pick(random, [48, 64, 80, 104]), pick(random, list(ICON_FONTS))
    emblems = [pick(random, glyph_table(family)[0]) for _ in range(5)]
    ring, size = random.permutation([230, 120, 20]), random.integers(40, 70)
    grounds = [Image.fromarray(read_photograph(pick(random, paths), 300)) for _ in range(3)]
    variants = [(0, 0, emblem) for emblem in dict.fromkeys(emblems)]
    variants += [(0, 1, emblems[0]), (0, 2, emblems[0]), (1, 0, emblems[0]), (2, 0, emblems[1])]
    stencil = Image.new("L", (160, 160))
    ImageDraw.Draw(stencil).rounded_rectangle((2, 2, 157, 157), pick(random, [80, 80, 30]), 255)
    result = []
    for ground, hue, emblem in variants:
        colours = np.asarray(grounds[ground].resize((160, 160))) * (0.25 + 0.5 * ring / 255)
        colours[np.asarray(stencil.filter(ImageFilter.MinFilter(15))) == 0] = ring
        art = Image.fromarray(np.roll(colours, hue, axis=2).astype(np.uint8))
        ImageDraw.Draw(art).text((80, 76), emblem, (225, 225, 225), load_font(family, size), "mm")
        art.putalpha(stencil)
        shape = {"width": side, "height": side, "face": None, "border": None}
        result.append(replace(widget, art=art, identity=(ground, hue, emblem), **shape))
    return result


FAMILIES = [keys, labels, captions, icons, paintings, labels, keys, arrows, labels, icons]
TEXTS = {keys, labels, captions}
