"""Made cases of screen automation: a page of look-alikes, seen again after something changed."""

from dataclasses import replace
from functools import partial

import numpy as np
from PIL import Image, ImageFont
from scipy.ndimage import gaussian_filter

from regioncov.media.pictures import LUMA

from .case import (
    Case,
    crop,
    log_uniform,
    noisy,
    photograph_paths,
    pick,
    read_photograph,
    recompressed,
    resized,
    to_bytes,
)
from .twins import FAMILIES, TEXTS, WORDS
from .widgets import Widget, draw_badge, draw_pointer, draw_with_browser, draw_with_pillow

SEARCHED_PAGES, SEARCHES_PER_PAGE = 120, 3
COMPARED_PAGES, RIVALS_COMPARED = 1000, 4  # On these, each widget is compared with a few others.
HINTED_PAGES = 600  # Those of them with text are the hardest case: hinted, at another zoom.
ROOM = (440, 300)
FONTS = [
    *("Liberation Sans", "Liberation Serif", "Liberation Mono", "Roboto", "Open Sans", "Inter"),
    *("Lato", "Carlito", "Cantarell", "Fira Code", "FreeSans"),
]
ZOOMS = [1, 1, 1, 1, 1.1, 1.25, 1.25, 1.25, 1.5, 1.5, 1.5, 1.75, 2]
STATES = {
    "plain": 0.5,
    "disabled": 0.08,
    "recoloured": 0.08,
    "shaded": 0.1,
    "pointer": 0.16,
    "badge": 0.08,
}


def jobs(data):
    paths = photograph_paths(data)
    count = SEARCHED_PAGES + COMPARED_PAGES
    hinted = [seed for seed in range(count, count + HINTED_PAGES) if FAMILIES[seed % 10] in TEXTS]
    return [
        *(partial(page_cases, paths, seed) for seed in range(count)),
        *(partial(page_cases, paths, seed, hinted=True) for seed in hinted),
    ]


def colour(values):
    return tuple(to_bytes(np.asarray(values, float)).tolist())


def shifted(values, random, most):
    """Towards mid grey, so that white and black can shift too."""
    change = random.uniform(0.3, 1) * most * np.sign(128 - np.mean(values))
    return colour(np.add(values, change * random.uniform(0.5, 1, 3)))


def theme(random):
    """The page's colour, and a widget that stands for all."""
    dark = random.random() < 0.3
    level = random.uniform(15, 60) if dark else pick(random, [255, random.uniform(215, 252)])
    ground = colour(level + random.uniform(-5, 5, 3) * (level < 255))
    ink = colour(np.full(3, random.uniform(190, 255) if dark else random.uniform(0, 80)))
    accent = colour(random.permutation([200, random.uniform(60, 140), 30]))
    face, border = shifted(ground, random, 30), shifted(ground, random, 130)
    looks = [
        {"ink": ink},
        {"ink": pick(random, [ink, ink, accent])},
        {"ink": ink, "face": face, "border": border},
        {"ink": ink, "face": pick(random, [face, ground]), "border": pick(random, [border, ink])},
        {"ink": (255, 255, 255), "face": accent},
    ]
    size = pick(random, [12, 13, 14, 14, 16, 16, 18, 22, 28])
    height = round(1.3 * size) + pick(random, [2, 8, 16])
    style = {"family": pick(random, FONTS), "size": size, "bold": random.random() < 0.2}
    radius = pick(random, [0, 3, 6])
    return ground, Widget(0, 0, 0, height, radius=radius, **style, **pick(random, looks))


def furniture(model, font, ground, paths, random):
    """Whatever else is on the page: nothing, bars and prose, or a wallpaper."""
    if random.random() < 0.25:
        return []
    ink = (220, 220, 220) if np.mean(ground) < 128 else (40, 40, 40)
    plain = Widget(0, 0, ROOM[0], 26, family=font, ink=ink, centered=False)
    face, border = shifted(ground, random, 25), shifted(ground, random, 70)
    menu = "    ".join(["File", "Edit", "View", "Tools", "Help"])
    prose = " ".join(pick(random, WORDS).lower()[::-1] for _ in range(10))
    things = [
        replace(plain, text=menu, face=face, border=border),
        replace(plain, y=ROOM[1] - 26, text=prose, face=pick(random, [None, face])),
    ]
    if (model.face or model.art) and random.random() < 0.3:
        art = Image.fromarray(read_photograph(pick(random, paths))).convert("RGBA")
        things.insert(0, replace(plain, height=ROOM[1], art=art))
    return things


def arranged(widgets, gap, random, *, fractional):
    """In a grid between the two bars, as many as fit."""
    pitch = np.array([widgets[0].width, widgets[0].height]) + gap
    columns, rows = np.maximum((np.subtract(ROOM, (20, 64)) + gap) // pitch, 1).astype(int)
    columns = max(min(columns, 10), 1)
    placed = []
    for index, widget in enumerate(widgets[: columns * rows]):
        x, y = [12, 32] + pitch * [index % columns, index // columns]
        dx, dy = random.random(2) * fractional
        placed.append(replace(widget, x=x + dx, y=y + dy))
    return placed


def recoloured(widget, random):
    """In another hue of about the same lightness. That makes it another thing."""
    part = "face" if widget.face and random.random() < 0.7 else "ink"
    old, hue = np.array(getattr(widget, part)), random.uniform(0, 2 * np.pi)
    chroma = random.uniform(0, 110) * np.cos(hue + np.array([0, 2, 4]) * np.pi / 3)
    new = colour(old @ LUMA + chroma - chroma @ LUMA)
    if widget.art or np.ptp(np.subtract(new, old)) < (70 if part == "face" else 110):
        return widget
    return replace(widget, identity=None, **{part: new})


def in_state(widget, state, ground, random):
    if state == "shaded" and widget.face:
        return replace(widget, face=shifted(widget.face, random, 22))
    if state == "recoloured":
        return recoloured(widget, random)
    if state != "disabled":
        return widget
    if widget.art or random.random() < 0.5:
        return replace(widget, opacity=random.uniform(0.3, 0.6))
    face = widget.face
    if face and np.ptp(face) > 60:
        face = colour(np.full(3, np.mean([face, ground]) + random.uniform(-20, 20)))
        return replace(widget, face=face)
    behind, strength = np.array(face or ground), random.uniform(0.25, 0.55)
    return replace(widget, ink=colour(behind + strength * (np.mean(widget.ink) - behind)))


def covered(pixels, widgets, states, zoom, random):
    image = Image.fromarray(pixels)
    for widget, state in zip(widgets, states, strict=True):
        x0, y0, x1, y1 = widget.box * zoom
        if state == "pointer":
            x, y = random.uniform([x0, y0], [x1 - 6 * zoom, max(y1 - 12 * zoom, y0)])
            draw_pointer(image, x, y, zoom * random.uniform(0.9, 1.2), dark=random.random() < 0.3)
        elif widget.art and state != "badge" and random.random() < 0.5:  # A quantity, as in games.
            size, number = (y1 - y0) * random.uniform(0.18, 0.28), str(random.integers(1, 30) ** 2)
            x, y = [x1, y1] - (y1 - y0) * random.uniform([0.15, 0.12], [0.32, 0.24])
            draw_badge(image, x, y, size, (20, 20, 20, random.integers(120, 256)), number, radius=6)
        elif state == "badge":
            size = min(x1 - x0, y1 - y0) * random.uniform(0.3, 0.5) * (0.7 if widget.art else 1)
            inset = size * random.uniform(0.1, 0.9 if widget.art else 0.5)
            fill = pick(random, [(225, 40, 40), (225, 40, 40), (20, 110, 230), (35, 35, 35)])
            number = str(random.integers(1, 500 if widget.art else 10))
            y = pick(random, [y0 + inset, y1 - inset])
            draw_badge(image, x1 - inset, y, size, fill, number)
    return np.array(image)


def captured(pixels, random):
    """As a remote desktop or a capture card might deliver it. Also returns each axis's scale."""
    scale, dice = np.ones(2), random.random()
    if dice < 0.12:
        scale *= random.uniform(0.8, 1.5)
        if dice < 0.04:  # On a screen of another shape.
            scale *= log_uniform(random, 0.75, 1.33) ** np.array([0.5, -0.5])
        pixels = resized(pixels, scale, pick(random, [2, 3, 1]))
    elif dice < 0.2:
        gain = random.uniform(0.86, 1)
        pixels = noisy(pixels * gain + random.uniform(0, 12), random.uniform(0, 2), random)
    elif dice < 0.23:
        pixels = gaussian_filter(pixels, (*[random.uniform(0.5, 1.1)] * 2, 0))
    if random.random() < 0.25:
        pixels = recompressed(pixels, random.uniform(55, 95))
    return pixels, np.tile(scale, 2)


def renderer(random, hinted=False):
    if hinted:
        draw = partial(draw_with_pillow, layout=pick(random, list(ImageFont.Layout)))
    elif random.random() < 0.55:
        draw = partial(draw_with_browser, hinting=pick(random, ["none", "slight", "full"]))
    else:
        layout = pick(random, list(ImageFont.Layout))
        draw = partial(draw_with_pillow, oversampling=pick(random, [1, 1, 1, 4]), layout=layout)
    return lambda widgets, ground, zoom: draw(widgets, ROOM, ground, zoom)[..., :3].copy()


def cut_example(widget, page, ground, zoom, margins, random):
    """A crop of the page as a user would draw it; or the icon's own file, which has alpha."""
    if (widget.art or not widget.face) and widget.width == widget.height and random.random() < 0.4:
        alone = replace(widget, x=0, y=0)
        behind = pick(random, [(0, 0, 0, 0), (0, 0, 0, 255)]) if widget.art else (0, 0, 0, 0)
        return draw_with_pillow([alone], (widget.width,) * 2, behind, zoom, 4), np.zeros(4)
    box = np.rint((widget.box + margins) * zoom)
    return crop(page, box), box / zoom - widget.box


def rough_places(boxes, scale, random):
    """As the first stage would propose them: a little off, and at the nearest quarter octave."""
    centers = (boxes[:, :2] + boxes[:, 2:]) / 2 + random.normal(0, 0.7, (len(boxes), 2))
    return np.column_stack([centers, np.full(len(boxes), 2 ** (round(4 * np.log2(scale)) / 4))])


def page_cases(paths, seed, hinted=False):
    random = np.random.default_rng([6, seed])
    ground, model = theme(random)
    if hinted:
        model = replace(model, family=pick(random, [*FONTS, "FreeSerif", "FreeMono"]))
    family = FAMILIES[seed % len(FAMILIES)](model, random, paths)
    family = [family[index] for index in random.permutation(len(family))]
    others, draw = furniture(family[0], model.family, ground, paths, random), renderer(random)
    grid = {"gap": pick(random, [6, 10, 16]), "fractional": random.random() < 0.5}
    first_zoom, zoom = 1, pick(random, ZOOMS)
    if random.random() < 0.15:
        first_zoom, zoom = pick(random, [(zoom, 1), (zoom, zoom)])
    if hinted:
        draw, first_zoom, zoom = renderer(random, hinted=True), 1, random.uniform(1.1, 1.8)
    originals = arranged(family, random=random, **grid)
    first_page = draw(others + originals, ground, first_zoom)

    searched = seed < SEARCHED_PAGES
    wanted = originals[: SEARCHES_PER_PAGE if searched else 8]
    pool = family[1:]  # The first one is absent for sure.
    count = pick(random, [2, 5, 8, 12, 20] if searched else [10, 16])
    shown = [pool[index] for index in np.resize(random.permutation(len(pool)), count)]
    shown = arranged(shown, random=random, **grid)
    states = random.choice(list(STATES), len(shown), p=list(STATES.values())).tolist()
    if random.random() < 0.35 or hinted:
        states = ["plain"] * len(shown)
    if min(shown[0].width, shown[0].height) < 24:  # A pointer would hide it, and its neighbours.
        states = [state.replace("pointer", "plain") for state in states]
    if random.random() < 0.2:
        ground = shifted(ground, random, 22)
    shown = [in_state(*pair, ground, random) for pair in zip(shown, states, strict=True)]
    page = covered(draw(others + shown, ground, zoom), shown, states, zoom, random)
    dimmed = random.random() < 0.06
    if dimmed:
        page = to_bytes(page * random.uniform(0.35, 0.68))
    page, scale = captured(page, random)

    cases = []
    for widget in wanted:
        margins = random.integers(0, 4, 4) * [-1, -1, 1, 1] * (random.random() < 0.7)
        example, margins = cut_example(widget, first_page, ground, first_zoom, margins, random)
        if example.shape[2] == 3 and random.random() < 0.04 and "recoloured" not in states:
            example = np.array(Image.fromarray(example).convert("L"))
        boxes, undecidable = [], []
        for other, state in zip(shown, states, strict=True):
            box = (other.box + margins) * zoom * scale
            if other.identity == widget.identity and state != "disabled" and not dimmed:
                boxes.append(box)
            elif state == "pointer" and other.identity not in (None, widget.identity):
                undecidable.append(box)  # The pointer may hide the very detail that differs.
        case = Case("made screens", model.family, example, page, boxes, undecidable, is_screen=True)
        if not searched:
            twins = [other for other in shown if other.text != widget.text or other.art]
            chosen = [*(other for other in shown if other not in twins), *twins[:RIVALS_COMPARED]]
            chosen += [
                other for other in twins[RIVALS_COMPARED:] if other.identity == widget.identity
            ]
            frames = np.array([(other.box + margins) * zoom * scale for other in chosen])
            places = rough_places(frames, zoom * scale.mean() / first_zoom, random)
            case = replace(case, source="made twins", places=places)
        cases.append(case)
    return cases
