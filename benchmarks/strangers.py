"""Duplicates among the data's own pictures: distinct ones, views of one thing, and frames."""

import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from . import albums
from .duplicates import grouped
from .edits import resized

NEEDS_DATA = True
SETS = {
    "Distinct photographs": lambda data: albums.photographs(data).values(),
    "Views of objects": lambda data: data.glob("eth80/*/*"),
    "Views of faces": lambda data: data.glob("orl/*/*"),
    "Views of materials": lambda data: data.glob("kth-tips/*/*"),
    "Frames 20 apart": lambda data: data.glob("pairs/*.jpg"),
    "Consecutive frames": lambda data: [
        frame for video in data.glob("sequences/*/") for frame in sorted(video.iterdir())[:20]
    ],
}


def each_resized(paths, folder):
    """To between 60% and 100%, after which a retake no longer has the first shot's size."""
    rng = np.random.default_rng(0)
    for path in paths:
        scale, stem = rng.uniform(0.6, 1), folder / f"{path.parent.name}-{path.stem}"
        yield albums.save(resized(albums.read(path), scale, scale, rng), stem, rng)


def report(name, paths):
    groups = grouped(paths)
    kinds = Counter(", ".join(copy.differs) for group in groups for copy in group[1:])
    print(f"| {name} | {len(paths):,} | {len(groups)} groups | {dict(kinds)} |", flush=True)
    for group in [g for g in groups if g[-1].differs != ("identical",)][:8]:
        print("  ", *(f"{copy.path.parent.name}/{copy.path.name}" for copy in group))


def run(data):
    sets = {name: sorted(listed(data.resolve())) for name, listed in SETS.items()}
    for name, paths in sets.items():
        report(name, paths)
    with tempfile.TemporaryDirectory() as folder:
        faces = each_resized(sets["Views of faces"], Path(folder))
        report("Views of faces, each resized", list(faces))
