"""Duplicates: how many copies join their original, and whether different pictures ever do."""

import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

import regioncov as rc

from . import albums
from .edits import EDITS

NEEDS_DATA = True


def grouped(paths):
    with tempfile.TemporaryDirectory() as folder, rc.Index(f"{folder}/index.db") as index:
        index.add(paths)
        return index.copies()


def joined_by(groups, items):
    """Whether each pair of items is in one group."""
    places = {item.path: k for k, item in enumerate(items)}
    joined = np.zeros((len(items),) * 2, bool)
    for group in groups:
        members = [places[copy.path] for copy in group]
        joined[np.ix_(members, members)] = True
    return joined


def scores(joined, items):
    """Precision over the pairs joined, and which edited photographs join their original."""
    sources = np.unique([item.source for item in items], return_inverse=True)[1]
    joined = joined | joined.T
    np.fill_diagonal(joined, False)
    precision = (joined & (sources[:, None] == sources)).sum() / max(joined.sum(), 1)
    original = {item.source: k for k, item in enumerate(items) if not item.edit}
    found = [joined[k, original[item.source]] for k, item in enumerate(items) if item.edit in EDITS]
    return precision, np.array(found)


def show(results, items):
    edits = np.array([item.edit for item in items if item.edit in EDITS])
    print(len(items), "files; sources:", dict(Counter(i.kind for i in items if not i.edit)))
    print("| |", " | ".join(results), "|")
    for name in [*EDITS, "all"]:
        chosen = (edits == name) | (name == "all")
        shares = (f"{found[chosen].mean():.1%}" for _, found in results.values())
        print(f"| Recall, {name} |", " | ".join(shares), "|")
    print("| Precision |", " | ".join(f"{share:.1%}" for share, _ in results.values()), "|")


def run(data):
    with tempfile.TemporaryDirectory() as folder:
        items = albums.album(data, albums.REPORTED, Path(folder).resolve())
        groups = grouped([item.path for item in items])
    joined, by_path = joined_by(groups, items), {item.path: item for item in items}
    show({"regioncov": scores(joined, items)}, items)
    print("Kept:", dict(Counter(by_path[g[0].path].edit or "original" for g in groups)))
    reduced = [k for k, item in enumerate(items) if item.edit.startswith("document")]
    print(f"Reduced look-alikes in a group: {joined[reduced].any(axis=1).sum()} of {len(reduced)}")
    for group in groups:
        if len({by_path[copy.path].source for copy in group}) > 1:
            print("False:", *(f"{copy.path.name} {copy.differs}" for copy in group))
