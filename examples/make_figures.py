"""Make the pictures in the docs from the bundled ones, and from a NASA portrait."""

import io
import shutil
import tempfile
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image, ImageDraw, ImageFont, ImageOps
from playwright.sync_api import sync_playwright
from scipy.ndimage import convolve
from skimage.transform import ProjectiveTransform, warp

import regioncov as rc
from regioncov.media.drawing import overlay_heat
from regioncov.retrieval.duplicates.review import write_review
from regioncov.tracking.trails import Trails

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

face = Image.fromarray(skimage.data.astronaut()).crop((160, 50, 290, 200)).resize((52, 60))
starts, ends = [(90, 60), (470, 90), (150, 320)], [(440, 270), (110, 230), (400, 40)]
tracker, trails = None, Trails()
for corners in np.linspace(starts, ends, 36).astype(int):
    table = Image.fromarray(coffee)
    for corner in corners.tolist():
        table.paste(face, corner)
    if tracker is None:
        tracker = rc.MultiTracker(table, np.hstack([corners, corners + face.size]))
    else:
        drawn = trails.draw(np.array(table), dict(enumerate(tracker.update(table), 1)))
Image.fromarray(drawn).save(HERE.parent / "docs/tracked.jpg", quality=80)

seen = np.array([[190, 20], [480, 60], [470, 330], [150, 395]])
tilt = ProjectiveTransform.from_estimate(seen, np.array([[0, 0], [600, 0], [600, 400], [0, 400]]))
poster, cup = warp(coffee, tilt, cval=0.85, order=3), coffee[10:250, 160:420]
save_beside(cup, rc.find(cup, poster).draw(poster), "slanted.jpg")

coins, boxes = rc.read_image(HERE / "coins.png"), [[313, 153, 383, 220], [128, 99, 177, 148]]
found = rc.find(coins, coins, box=boxes, alike=True, limit=None)
pair = np.full((124, 70), 255, np.uint8)
pair[:67], pair[75:, :49] = (coins[y0:y1, x0:x1] for x0, y0, x1, y1 in boxes)
save_beside(pair, found.draw(coins), "alike.jpg")


def digits(text, zoom):
    strip = Image.new("RGB", (round(zoom * 44 * len(text)), round(zoom * 80)), (243, 243, 243))
    for index, digit in enumerate(text):
        place, font = (zoom * (22 + 44 * index), zoom * 48), ImageFont.load_default(zoom * 36)
        ImageDraw.Draw(strip).text(place, digit, "black", font, "mm")
    return np.array(strip)


known, number = digits("0123456789", 1), digits("386981", 1.6)
boxes = {str(digit): [6 + 44 * digit, 28, 38 + 44 * digit, 68] for digit in range(10)}
save_beside(known, rc.find(known, number, box=boxes, limit=None).draw(number), "names.png")


def button(label):
    screen = Image.new("RGB", (240, 120), (243, 243, 243))
    pen = ImageDraw.Draw(screen)
    pen.rounded_rectangle((60, 44, 179, 75), 4, (225, 228, 233), (150, 152, 158))
    pen.text((120, 60), label, "black", ImageFont.load_default(15), "mm")
    return screen


explanation = rc.Finder(button("Pay $360").crop((56, 40, 184, 80))).explain(button("Pay $860"))
Image.fromarray(explanation).quantize(128).save(HERE.parent / "docs/explained.png")

clean = skimage.data.astronaut()[60:240, 110:350] / 255
random, bar = np.random.default_rng(0), np.eye(9) / 9
noisy = clean + random.normal(0, 0.1, clean.shape)
blurred = convolve(clean, bar[..., None]) + random.normal(0, 2 / 255, clean.shape)
small = Image.fromarray((255 * clean).astype(np.uint8)).resize((80, 60))
rows = [
    [noisy, blurred, np.array(small.resize((240, 180))) / 255],
    [rc.denoise(noisy), rc.deblur(blurred, bar), rc.upscale(small, 3) / 255],
]
sheet = np.vstack(
    [
        np.hstack([np.pad(p, ((2, 2), (2, 2), (0, 0)), constant_values=1) for p in row])
        for row in rows
    ]
)
Image.fromarray((255 * sheet.clip(0, 1)).astype(np.uint8)).save(
    HERE.parent / "docs/restored.jpg", quality=90
)

with tempfile.TemporaryDirectory() as folder, rc.Index(f"{folder}/photos.db") as index:
    cup, pilot = Image.fromarray(coffee), Image.fromarray(skimage.data.astronaut())
    shared = ImageOps.expand(cup, (0, 0, 0, 70), "white")
    ImageDraw.Draw(shared).text((20, 412), "Monday morning", "black", ImageFont.load_default(36))
    album = {
        "coffee": cup,
        "coffee shared": shared,
        "coffee small": cup.reduce(3),
        "coffee grey": cup.convert("L"),
        "collins": pilot,
        "collins cut": pilot.crop((40, 0, 500, 450)),
        "collins framed": ImageOps.expand(pilot, 30),
        "collins sideways": pilot.reduce(2).rotate(90),
    }
    for name, image in album.items():
        image.save(f"{folder}/{name}.jpg", quality=90)
    index.add(folder)
    write_review(index.copies(), Path(folder, "review.html"))
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 970, "height": 900})
        page.goto(Path(folder, "review.html").as_uri())
        top = page.locator("section").first.bounding_box()["y"]
        shot = Image.open(io.BytesIO(page.screenshot())).crop((20, top + 2, 950, 880))
    shot.convert("RGB").save(HERE.parent / "docs/duplicates.jpg", quality=80)
