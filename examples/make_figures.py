"""Make the pictures in the docs from the bundled ones."""

from pathlib import Path

import numpy as np
from PIL import Image

import regioncov as rc
from regioncov.media.drawing import overlay_heat

HERE = Path(__file__).parent


def save_beside(example, result, name):
    figure = Image.new("RGB", (example.shape[1] + 16 + result.shape[1], len(result)), "white")
    figure.paste(Image.fromarray(example), (0, (len(result) - len(example)) // 2))
    figure.paste(Image.fromarray(result), (example.shape[1] + 16, 0))
    figure.save(HERE.parent / "docs" / name, quality=82)


spoon, coffee = rc.read_image(HERE / "spoon.jpg"), rc.read_image(HERE / "coffee.jpg")
finder = rc.Finder(spoon)
save_beside(spoon, finder.find(coffee).draw(coffee), "found.jpg")
save_beside(spoon, overlay_heat(coffee, finder.heatmap(coffee)), "heatmap.jpg")

table = Image.fromarray(coffee)
for corner, side, angle in [((15, 270), 80, 0), ((470, 20), 60, 60), ((470, 250), 90, 200)]:
    copy = Image.fromarray(spoon).convert("RGBA").resize((side, round(1.2 * side)))
    copy = copy.rotate(angle, Image.Resampling.BICUBIC, expand=True)
    table.paste(copy, corner, copy)
save_beside(spoon, finder.find(np.array(table), limit=None).draw(table), "all.jpg")
