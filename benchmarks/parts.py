"""How often `search` puts first the original of a half, a captioned copy or a screenshot."""

import io
import tempfile
import time

import numpy as np

import regioncov as rc

from . import albums
from .copies import collection
from .edits import captioned, encoded, halved, on_a_phone

NEEDS_DATA = True


def run(data, half=albums.REPORTED, every=2):
    data = data.resolve()
    originals = albums.originals(data, half)[::every]
    indexed = {*albums.photographs(data).values(), *collection(data)[1]}
    with tempfile.TemporaryDirectory() as folder, rc.Index(f"{folder}/index.db") as index:
        index.add(sorted(indexed))
        print(f"{len(originals)} originals among {len(index)} pictures")
        for edit in (halved, captioned, on_a_phone):
            rng, first, started = np.random.default_rng(half), [], time.process_time()
            for path in originals:
                copy = albums.read(io.BytesIO(encoded(edit(albums.read(path), rng), rng)[1]))
                first.append(index.search(copy, 1)[0].path == path)
            taken = (time.process_time() - started) / len(originals)
            print(f"| {edit.__name__} | {np.mean(first):.1%} | {1000 * taken:.0f} ms |", flush=True)
