"""A detector's arrays in its file. Version 1 has one class with no name, and no refiner."""

import math
from collections.abc import Sequence

import numpy as np

from ..cells.constants import SIZE
from ..cells.correlation import CHANNELS
from ..media.archives import Archive
from ..runtime.arrays import Array, Singles
from . import refiner, strips
from .cascade import Cascade, Sizes
from .cascade_version_1 import Version1Cascade
from .perceptron import Perceptron
from .refiner import Refiner
from .sliding_windows import Layout

Cascades = Sequence[Cascade | Version1Cascade]


def to_archive(classes: list[str], cascades: Cascades, seed: int) -> Archive:
    arrays: dict[str, Array] = {"whitening": cascades[0].layout.whitening}
    if isinstance(cascades[0], Version1Cascade):
        return Archive("Detector", {"seed": seed}, arrays | _arrays(cascades[0]))
    for code, cascade in enumerate(cascades):
        arrays |= {f"{code}/{name}": values for name, values in _arrays(cascade).items()}
    return Archive("Detector", {"seed": seed, "classes": classes}, arrays, version=2)


def from_archive(archive: Archive) -> tuple[list[str], Cascades]:
    whitening = archive.array("whitening", np.float32, CHANNELS, SIZE + 1)
    if archive.version == 1:
        return [""], [Version1Cascade(*_stages(archive, "", whitening))]
    classes = archive.settings["classes"]
    if not (isinstance(classes, list) and {type(name) for name in classes} == {str}):
        raise ValueError("its classes are not names")
    prefixes = [f"{code}/" for code in range(len(classes))]
    return classes, [
        Cascade(*_stages(archive, p, whitening), _refiner(archive, p)) for p in prefixes
    ]


def _arrays(cascade: Cascade | Version1Cascade) -> dict[str, Array]:
    arrays = {
        "aspects": cascade.layout.aspects,
        "sides": np.array([cascade.sizes.least, cascade.sizes.median]),
        **{f"filter{kind}": weights for kind, weights in enumerate(cascade.filters)},
        **cascade.strips._asdict(),
    }
    if isinstance(cascade, Cascade):
        learnt = cascade.refiner
        arrays |= {f"cell_{name}": layer for name, layer in learnt.perceptron._asdict().items()}
        arrays["regression"] = learnt.regression
        arrays["spread_and_overlap"] = np.array([learnt.size_spread, learnt.max_overlap])
    return arrays


def _stages(
    archive: Archive, prefix: str, whitening: Singles
) -> tuple[Layout, Sizes, list[Singles], Perceptron]:
    """What both versions have."""
    layout = Layout(_positive(archive, f"{prefix}aspects", None), whitening)
    sizes = Sizes(*_positive(archive, f"{prefix}sides", 2).tolist())
    lengths = [CHANNELS * math.prod(layout.shape(kind)) + 1 for kind in range(len(layout.aspects))]
    filters = [archive.array(f"{prefix}filter{k}", np.float32, n) for k, n in enumerate(lengths)]
    last = _perceptron(archive, prefix, strips.SIZE + len(layout.aspects))
    return layout, sizes, filters, last


def _refiner(archive: Archive, prefix: str) -> Refiner:
    return Refiner(
        _perceptron(archive, f"{prefix}cell_", refiner.SIZE),
        archive.array(f"{prefix}regression", np.float32, refiner.SIZE + 1, 4),
        *_positive(archive, f"{prefix}spread_and_overlap", 2).tolist(),
    )


def _perceptron(archive: Archive, prefix: str, inputs: int) -> Perceptron:
    hidden = archive.array(f"{prefix}hidden", np.float32, inputs + 1, None)
    return Perceptron(hidden, archive.array(f"{prefix}output", np.float32, hidden.shape[1] + 1))


def _positive(archive: Archive, name: str, length: int | None) -> Array:
    values = archive.array(name, np.float64, length)
    if values.min() <= 0:
        raise ValueError("its sizes are impossible")
    return values
