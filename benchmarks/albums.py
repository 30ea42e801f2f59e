"""Collections with known duplicates: one to choose settings on, and one to report on.

They share no original, video, object, material or person, and their edits have other seeds.
"""

import csv
import itertools
import shutil
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from .edits import EDITS, encoded, shrunk
from .lookalikes import MAKERS

TUNING, REPORTED = 0, 1
SEEDS = 0, 4
FAMILIES = 10


class Item(NamedTuple):
    """Files with the same `source` show the same picture. `edit` is "" for the source itself."""

    path: Path
    kind: str
    source: str
    edit: str = ""


def _half_of(name):
    return zlib.crc32(name.encode()) // 7 % 2


def photographs(data):
    """Distinct photographs by their subject: one for each video, person, object or material."""
    with (data / "pairs/cases.csv").open() as table:
        found = {row["group"]: data / "pairs" / row["image"] for row in csv.DictReader(table)}
    found |= {path.name.split("-")[0]: path for path in sorted(data.glob("eth80/*/*"))}
    for pattern in ("orl/*/*", "kth-tips/*/*"):
        found |= {path.parent.name: path for path in sorted(data.glob(pattern))}
    for pattern in ("portraits/*", "plates/*.jpg", "set*/*", "blood/JPEG*/*", "objects/scene*"):
        found |= {f"{path.parent.name}/{path.name}": path for path in sorted(data.glob(pattern))}
    return found


def originals(data, half, most_of_a_kind=40):
    """One half of the photographs, less those of a data set that would swamp the others."""
    paths = [path for name, path in photographs(data).items() if _half_of(name) == half]
    paths = [paths[k] for k in np.random.default_rng(half).permutation(len(paths))]
    kinds = itertools.groupby(sorted(paths, key=lambda p: _kind(p, data)), lambda p: _kind(p, data))
    return [path for _, same in kinds for path in itertools.islice(same, most_of_a_kind)]


def retakes(data, half):
    """Every photograph of one half of the people, objects and materials. None is a copy."""
    subjects = {path: path.name.split("-")[0] for path in data.glob("eth80/*/*")}
    for pattern in ("orl/*/*", "kth-tips/*/*"):
        subjects |= {path: path.parent.name for path in data.glob(pattern)}
    paths = sorted(path for path, subject in subjects.items() if _half_of(subject) == half)
    return [Item(path, _kind(path, data), str(path)) for path in paths]


def _kind(path, data):
    return path.relative_to(data).parts[0]


def read(path):
    with Image.open(path) as image:
        return image.convert("RGB")


def save(image, stem, rng):
    suffix, content = encoded(image, rng)
    stem.with_suffix(suffix).write_bytes(content)
    return stem.with_suffix(suffix)


def album(data, half, folder, every=1):
    return [*_edited(data, half, folder, every), *_made(data, half, folder, every)]


def _edited(data, half, folder, every):
    """Each original, and a copy of it for each edit."""
    for number, path in list(enumerate(originals(data, half)))[::every]:
        rng, image, kind = (
            np.random.default_rng([SEEDS[half], number]),
            read(path),
            _kind(path, data),
        )
        own = folder / f"{number}{path.suffix}"
        yield Item(shutil.copyfile(path, own), kind, str(number))
        for name, edit in EDITS.items():
            copy = save(edit(image, rng), folder / f"{number}-{name}", rng)
            yield Item(copy, kind, str(number), name)


def _made(data, half, folder, every):
    """Families of look-alikes. The first of each also has three true copies, which are smaller."""
    paths = sorted(set(originals(data, half, 999)) - set(originals(data, half)))
    photos = map(read, itertools.cycle(np.random.default_rng(half).permutation(paths)))
    for (kind, maker), family in itertools.product(MAKERS.items(), range(0, FAMILIES, every)):
        rng = np.random.default_rng([SEEDS[half], family, zlib.crc32(kind.encode())])
        for number, image in enumerate(maker(rng, photos)):
            name = f"{kind}-{family}-{number}"
            yield Item(save(image, folder / name, rng), kind, name)
            for k in range(0 if number else 3):
                copy = save(shrunk(image, rng), folder / f"{name}-shrunk-{k}", rng)
                yield Item(copy, kind, name, f"document {k}")
