"""Indexing beside ImageHash, and searching beside faiss and pyRiemann."""

import itertools
import tempfile
import time
from functools import partial
from pathlib import Path

import faiss
import imagehash
import numpy as np
from PIL import Image
from pyriemann.geometry.distance import distance_riemann

import regioncov as rc
from regioncov.media.pictures import Picture
from regioncov.retrieval.signatures import signature
from regioncov.retrieval.sketches import sketch
from regioncov.retrieval.store import Entry
from regioncov.spd.stacks import pack

from .inputs import boxes, descriptors, mosaic
from .measuring import compare, duration, peak_megabytes, seconds

QUERY = Path(__file__).parents[1] / "examples/coffee.jpg"


def filled(path, rows, **recipe):
    """An index of rows that have no files behind them."""
    index = rc.Index(path, **recipe)
    views = sketch(Picture(QUERY))
    entries = [Entry(f"photos/{k}.jpg", (0, 0), row, views) for k, row in enumerate(rows)]
    index._store.write(index.recipe, entries)
    return index


def report_command(case, index):
    words = ["search", str(QUERY), "--db", str(index.path)]
    code = f"from regioncov.cli.main import cli; cli({words}, standalone_mode=False)"
    peak_megabytes(code)
    started = time.perf_counter()
    peak = peak_megabytes(code)
    taken, size = duration(time.perf_counter() - started), index.path.stat().st_size / 2**20
    print(
        f"| `search`, {case} | {taken} | {peak:.0f} MB | file {size:.0f} MB |",
        flush=True,
    )


def run(_):
    faiss.omp_set_num_threads(1)
    large, rng = mosaic(), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        paths, names = [f"{folder}/{k}.jpg" for k in range(6)], itertools.count()
        for shift, path in enumerate(paths):
            Image.fromarray(np.roll(large, 99 * shift, 1)).save(path, quality=90)
        ours = seconds(lambda: rc.Index(f"{folder}/{next(names)}.db").add(paths))
        theirs = seconds(lambda: [imagehash.phash(Image.open(path)) for path in paths])
        compare("Indexing a 12-megapixel JPEG", ours / len(paths), phash=theirs / len(paths))

        real = np.array(
            [
                signature(Picture(large[y0:y1, x0:x1]))
                for x0, y0, x1, y1 in boxes(large, 2000, (128, 500))
            ]
        )
        for count in (100_000, 1_000_000):
            rows = np.resize(real, (count, real.shape[1])) + 0.1 * rng.standard_normal(
                (count, real.shape[1]), np.float32
            )
            report_command(f"default, {count:,}", filled(f"{folder}/default{count}.db", rows))

        matrices, queries = descriptors(1_000_000), descriptors(20, seed=1)
        flat = faiss.IndexFlatL2(45)
        flat.add(rc.embed(matrices).astype(np.float32))
        vectors = rc.embed(queries).astype(np.float32)[:, None]
        peers = {
            "logeuclid": {
                "faiss": seconds(lambda: [flat.search(v, 10) for v in vectors]) / len(queries)
            },
            "riemann": {
                "pyRiemann": 50 * seconds(partial(distance_riemann, matrices[:20_000], queries[0]))
            },
        }
        for metric, theirs in peers.items():
            index = filled(f"{folder}/{metric}.db", pack(matrices), metric=metric)
            search = index._contents().nearest_to
            ours = seconds(lambda search=search: [search(query, 10) for query in queries]) / len(
                queries
            )
            compare(f"Top 10 of {len(matrices):,} descriptors, `{metric}`", ours, **theirs)
        report_command("`riemann`, 1,000,000", index)
        report_command(
            "`riemann`, 100,000",
            filled(f"{folder}/small.db", pack(matrices[:100_000]), metric="riemann"),
        )
