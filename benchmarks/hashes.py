"""Duplicates beside pHash, ImageHash's crop-resistant hash and PDQ.

Each hash gets all eight turns and mirrors of a query, and the threshold with the best F1 on these
very pictures. The album is an eighth of that of `duplicates`, since one hash is slow.
"""

import tempfile
from pathlib import Path

import imagehash
import numpy as np
import pdqhash
from PIL import Image

from . import albums
from .duplicates import grouped, joined_by, scores, show
from .lookalikes import MAKERS

NEEDS_DATA = True


def turned(image):
    return [image, *map(image.transpose, Image.Transpose)]


def hamming(queries, stored):
    """Between bits along the last axes."""
    first, second = (2 * np.asarray(part, np.float32) - 1 for part in (queries, stored))
    return (first.shape[-1] - first @ second.T) / 2


def phash(images):
    hashes = np.array([[imagehash.phash(v).hash.ravel() for v in turned(i)] for i in images])
    return [hamming(hashes, hashes[:, 0]).min(axis=1)]


def pdq(images):
    hashes = np.array([pdqhash.compute_dihedral(np.array(image))[0] for image in images])
    return [hamming(hashes, hashes[:, 0]).min(axis=1)]


def crop_resistant(images):
    """A table for each number of segments, 1 to 3, that must match.

    A turned query has the upright one's segments, turned, which spares seven segmentations.
    """

    def segments(image):
        found = []

        def every_turn(segment):
            found.append(
                [imagehash.dhash(view).hash.ravel() for view in turned(segment.convert("L"))]
            )

        imagehash.crop_resistant_hash(image, every_turn)
        return np.array(found)

    hashes = list(map(segments, images))
    stored, starts = np.vstack([own[:, 0] for own in hashes]), np.cumsum([0, *map(len, hashes)])
    tables = np.full((3, len(hashes), len(hashes)), np.inf)
    for row, own in enumerate(hashes):
        gaps = np.minimum.reduceat(hamming(own, stored), starts[:-1], axis=2)
        nearest = np.sort(gaps, axis=0)[:3].min(axis=1)
        tables[: len(nearest), row] = nearest
    return tables


def at_best_threshold(tables, items):
    trials = (scores(t <= limit, items) for t in tables for limit in np.unique(t[t < np.inf]))
    return max(
        trials, key=lambda trial: trial[0] * trial[1].mean() / (trial[0] + trial[1].mean() + 1e-9)
    )


def run(data):
    with tempfile.TemporaryDirectory() as folder:
        items = albums.album(data, albums.REPORTED, Path(folder).resolve(), every=8)
        paths = [item.path for item in items]
        joined = joined_by(grouped(paths), items)
        rivals = {f.__name__: f(map(albums.read, paths)) for f in (phash, crop_resistant, pdq)}
    photographs = sum(item.kind not in MAKERS for item in items)  # They come first.
    for count in (len(items), photographs):
        some, part = items[:count], np.s_[:count, :count]
        results = {"regioncov": scores(joined[part], some)}
        for name, tables in rivals.items():
            results[name] = at_best_threshold([table[part] for table in tables], some)
        show(results, some)
