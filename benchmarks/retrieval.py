"""How often the original of a changed copy comes first, beside pHash, dHash and PDQ.

Each hash gets all eight turns and mirrors of a query.
"""

import tempfile

import imagehash
import numpy as np
import pdqhash
from PIL import Image

import regioncov as rc

from .albums import read
from .copies import CHANGES, collection
from .hashes import hamming, turned

NEEDS_DATA = True
HASHES = "phash", "dhash", "pdq"


def bits(image, turns=8):
    """For each hash, those of each turn. The first is upright."""
    views = turned(image.convert("L"))[:turns]
    own = [[f(view).hash.ravel() for view in views] for f in (imagehash.phash, imagehash.dhash)]
    return [*own, pdqhash.compute_dihedral(np.array(image))[0]]


def run(data):
    originals, distractors = collection(data.resolve())
    paths, rows = originals + distractors, []
    upright = (bits(read(path), turns=1) for path in paths)
    stored = [np.array(part)[:, 0] for part in zip(*upright, strict=True)]
    with tempfile.TemporaryDirectory() as folder, rc.Index(f"{folder}/index.db") as index:
        index.add(paths)
        for number, path in enumerate(originals):
            # Each original gets a third of the changes. A hash's tie counts as its share.
            rng, picture = np.random.default_rng([1, number]), np.array(read(path))
            for kind, change in list(enumerate(CHANGES.values()))[number % 3 :: 3]:
                copy = np.ascontiguousarray(change(picture, rng))
                gaps = [
                    g.min(axis=0)
                    for g in map(hamming, bits(Image.fromarray(copy)), stored, strict=True)
                ]
                theirs = [(gap[number] == gap.min()) / np.sum(gap == gap.min()) for gap in gaps]
                rows.append([kind, index.search(copy, 1)[0].path == path, *theirs])
    rows = np.array(rows)
    print(f"{len(originals)} originals, {len(distractors)} distractors, {len(rows)} copies")
    print("| Change | regioncov |", " | ".join(HASHES), "|")
    for kind, name in enumerate([*CHANGES, "All"]):
        shares = rows[(rows[:, 0] == kind) | (name == "All"), 1:].mean(axis=0)
        print(f"| {name} |", " | ".join(f"{share:.1%}" for share in shares), "|")
