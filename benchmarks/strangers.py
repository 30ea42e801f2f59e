"""Duplicates among the data's own pictures: distinct ones, views of one thing, and frames."""

from collections import Counter

from . import albums
from .duplicates import grouped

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


def run(data):
    for name, listed in SETS.items():
        paths = sorted(listed(data.resolve()))
        groups = grouped(paths)
        kinds = Counter(", ".join(copy.differs) for group in groups for copy in group[1:])
        print(f"| {name} | {len(paths):,} | {len(groups)} groups | {dict(kinds)} |", flush=True)
        for group in [g for g in groups if g[-1].differs != ("identical",)][:8]:
            print("  ", *(f"{copy.path.parent.name}/{copy.path.name}" for copy in group))
