"""Faulkner's study on the portraits, and its memory at the paper's 2,387 pictures."""

import itertools
import tempfile
import time

from PIL import Image

import regioncov as rc
from regioncov.media.folders import list_pictures

from .measuring import duration, peak_megabytes

NEEDS_DATA = True


def run(data):
    started = time.perf_counter()
    with rc.threads(2):
        result = rc.study(data / "portraits", crop=319)
    print(f"{result.pictures} pictures on two threads: {duration(time.perf_counter() - started)}")
    for key, rows in itertools.groupby(
        result.among, lambda row: (row["transform"], row["features"])
    ):
        print("|", *key, "|", " / ".join(f"{row['map']:.1f}" for row in rows), "|")
    with tempfile.TemporaryDirectory() as folder:
        variants = itertools.product(range(7), list_pictures([data / "portraits"]))
        for index, (flip, path) in zip(range(2387), variants, strict=False):
            Image.open(path).transpose(flip).save(f"{folder}/{index}.jpg", quality=90)
        call = f"rc.study('{folder}', crop=319, queries=140, out='{folder}/out')"
        peak = peak_megabytes(f"import regioncov as rc\nwith rc.threads(2): {call}")
    print(f"| Peak memory with 2,387 pictures, 140 of them queries | {peak:.0f} MB |")
