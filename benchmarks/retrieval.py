"""How often the original of a changed copy comes first, beside ImageHash's hashes."""

import tempfile

import cv2
import imagehash
import numpy as np
from PIL import Image

import regioncov as rc
from regioncov.runtime.pool import imap

from .copies import CHANGES, collection

NEEDS_DATA = True
HASHES = [
    imagehash.phash,
    imagehash.dhash,
    imagehash.whash,
    imagehash.average_hash,
    imagehash.colorhash,
]


def bits(picture):
    return [function(Image.fromarray(picture)).hash.ravel() for function in HASHES]


def read(path):
    return cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)


def run(data):
    originals, distractors = collection(data.resolve())
    with (
        tempfile.TemporaryDirectory() as folder,
        rc.Index(f"{folder}/index.db") as index,
        rc.threads(2),
    ):
        index.add(originals + distractors)
        stored = [
            np.array(part)
            for part in zip(*imap(lambda p: bits(read(p)), originals + distractors), strict=True)
        ]

        def trial(number):
            """Each original gets a third of the changes. A hash's tie counts as its share."""
            rng, picture, rows = np.random.default_rng([1, number]), read(originals[number]), []
            for kind, change in list(enumerate(CHANGES.values()))[number % 3 :: 3]:
                copy = np.ascontiguousarray(change(picture, rng))
                gaps = [
                    (table != own).sum(axis=1)
                    for table, own in zip(stored, bits(copy), strict=True)
                ]
                theirs = [(gap[number] == gap.min()) / np.sum(gap == gap.min()) for gap in gaps]
                rows.append([kind, index.search(copy, 1)[0].path == originals[number], *theirs])
            return rows

        rows = np.vstack(list(imap(trial, range(len(originals)))))
    print(f"{len(originals)} originals, {len(distractors)} distractors, {len(rows)} copies")
    print("| Change | regioncov |", " | ".join(function.__name__ for function in HASHES), "|")
    for name, chosen in [
        *((n, rows[:, 0] == k) for k, n in enumerate(CHANGES)),
        ("All", slice(None)),
    ]:
        print(
            f"| {name} |",
            " | ".join(f"{share:.1%}" for share in rows[chosen, 1:].mean(axis=0)),
            "|",
        )
