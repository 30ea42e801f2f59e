"""Grouping 100,000 pictures of which 5% are copies: time and memory of the command.

Every picture is a real JPEG file of 320 x 240, four random parts of photographs side by side. To
save time, the index gets their sketches but no search descriptors, which grouping does not read.
"""

import io
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import regioncov as rc
from regioncov.media.pictures import Picture
from regioncov.retrieval.missing_files import stamp_of
from regioncov.retrieval.sketches import sketch
from regioncov.retrieval.store import Entry

from . import albums
from .edits import EDITS

NEEDS_DATA = True
COUNT, COPIED_EVERY, WIDTH, HEIGHT = 100_000, 19, 320, 240


def collage(photos, rng):
    x, y = (rng.uniform(0.2, 0.8, 2) * [WIDTH, HEIGHT]).astype(int)
    picture = np.empty((HEIGHT, WIDTH, 3), np.uint8)
    parts = picture[:y, :x], picture[:y, x:], picture[y:, :x], picture[y:, x:]
    for part, (which, down, across) in zip(parts, rng.random((4, 3)), strict=True):
        photo, (rows, columns, _) = photos[int(which * len(photos))], part.shape
        top, left = int(down * (len(photo) - rows)), int(across * (photo.shape[1] - columns))
        part[:] = photo[top : top + rows, left : left + columns]
    return Image.fromarray(picture)


def pictures(data):
    """Names and images. A copy's name starts with its original's."""
    paths = (p for p in albums.photographs(data).values() if p.parent.name in ("plates", "pairs"))
    photos = [np.array(ImageOps.cover(albums.read(path), (480, 360))) for path in paths]
    rng, edits = np.random.default_rng(0), list(EDITS.items())
    for number in range(COUNT * COPIED_EVERY // (COPIED_EVERY + 1)):
        yield f"{number // 1000}/{number}.jpg", (image := collage(photos, rng))
        if number % COPIED_EVERY == 0:
            name, edit = edits[number // COPIED_EVERY % len(edits)]
            yield f"{number // 1000}/{number}-{name}.jpg", edit(image, rng)


def build(data, folder):
    entries = []
    with rc.Index(folder / "index.db") as index:
        row = np.zeros((), index.recipe.row_type)
        for name, image in pictures(data):
            image.save(file := io.BytesIO(), "JPEG", quality=85)
            (path := folder / name).parent.mkdir(exist_ok=True)
            path.write_bytes(file.getvalue())
            # A copy is read back, so that its sketch has its own compression's noise.
            picture = index.recipe.read(path) if "-" in name else Picture(np.asarray(image))
            entries.append(Entry(name, stamp_of(path), row, sketch(picture)))
        index._store.write(index.recipe, entries)


def measure(folder):
    words = ["search", "--duplicates", "--db", folder / "index.db", "--threads", "2", "--json"]
    report = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"
    code = f"{report}; from regioncov.cli.main import main; main()"
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    output = subprocess.run([sys.executable, "-c", code, *words], capture_output=True, check=True)
    taken, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    groups, printed = {}, output.stdout.decode()
    for row in (json.loads(line) for line in printed.splitlines() if line.startswith("{")):
        groups.setdefault(row["group"], set()).add(Path(row["path"]).stem.split("-")[0])
    true = sum(len(sources) == 1 for sources in groups.values())
    busy, peak = sum(after[:2]) - sum(before[:2]), int(printed.split("VmHWM:")[1].split()[0]) / 1024
    print(f"| {taken:.0f} s, {busy:.0f} s of CPU | {peak:.0f} MB |", end=" ")
    print(f"{true:,} of {COUNT // (COPIED_EVERY + 1):,} found | {len(groups) - true} false |")


def run(data):
    with tempfile.TemporaryDirectory() as folder:
        build(data, Path(folder))
        measure(Path(folder))
