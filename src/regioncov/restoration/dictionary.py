"""`PatchDictionary`: the trained filters that `upscale` applies."""

import functools
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..cells.sampling import tonal_range
from ..media.archives import Archive, read_archive
from ..media.pictures import Picture, PictureLike, attempts, listed
from ..runtime.arrays import Array, Progress, Singles, aligned
from .atoms import OUTPUTS, SIDE, TAPS, Atoms, empty_block, keys_of
from .dictionary_training import ATOMS, fitted, training_pairs
from .keys import check_retrieval

FACTORS = (2, 3, 4)
_SHIPPED = Path(__file__).with_name("default.dictionary")
_PATCHES = 3_000_000


class PatchDictionary:
    """Keys of typical patches, each with a filter for the detail that enlarging it lacks.

    A new one is the dictionary that ships, and `fit` adapts it to your kind of image.

    Parameters
    ----------
    retrieval : {"descriptor", "pixels", "paper"}
        What the keys are. The last two are for comparison, and must be fitted before use.
    """

    def __init__(self, *, retrieval: str = "descriptor") -> None:
        check_retrieval(retrieval)
        self.retrieval = retrieval
        self._atoms: dict[int, Atoms] = {}

    def atoms(self, factor: int) -> Atoms:
        if not self._atoms and self.retrieval != "descriptor":
            raise ValueError(
                f'A dictionary with retrieval="{self.retrieval}" must be fitted first.'
            )
        return (self._atoms or _shipped()._atoms)[factor]

    def fit(
        self,
        images: Iterable[PictureLike],
        *,
        afresh: bool = False,
        seed: int = 0,
        on_error: Callable[[Any, Exception], None] | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Learn from sharp, clean images, by downsampling them and enlarging them again.

        With `afresh`, nothing is kept of the shipped dictionary; that needs many megapixels.
        `on_error` is called with each image that cannot be used, and its error.
        """
        images, learnt = listed(images), {}
        for factor in FACTORS:

            def pairs_of(
                picture: Picture, factor: int = factor, count: int = len(images)
            ) -> tuple[Singles, Singles]:
                if min(picture.width, picture.height) < SIDE * max(FACTORS):
                    raise ValueError(f"{picture.name} is too small to learn from.")
                shown = picture.opaque()
                black, white = tonal_range(shown)
                luma = shown.in_grey().floats(np.float32)[..., 0]
                luma -= black
                luma /= white - black
                random = np.random.default_rng([seed, factor])
                return training_pairs(luma, factor, _PATCHES // count, random)

            parts = dict(attempts(pairs_of, images, on_error=on_error))
            if not (images := [images[index] for index in parts]):
                raise ValueError("There are no images to learn from.")
            patches, details = map(np.concatenate, zip(*parts.values(), strict=True))
            prior = None if afresh or self.retrieval != "descriptor" else _shipped().atoms(factor)
            if prior is None and len(patches) < 10 * ATOMS:
                raise ValueError("The images have too little detail to learn from afresh.")
            atoms = fitted(patches, details, factor, self.retrieval, prior, seed)
            learnt[factor] = _unpacked(factor, atoms.keys, _packed(atoms))
            if progress:
                progress(len(learnt), len(FACTORS))
        self._atoms = learnt
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that `rc.load` opens."""
        arrays: dict[str, Array] = {}
        for factor in FACTORS:
            atoms = self.atoms(factor)
            arrays |= {f"keys{factor}": atoms.keys, f"filters{factor}": _packed(atoms)}
        Archive("PatchDictionary", {"retrieval": self.retrieval}, arrays).save(path)

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        dictionary = cls(retrieval=archive.settings["retrieval"])
        entries = len(keys_of(empty_block(1), dictionary.retrieval)[0])
        for factor in FACTORS:
            keys = archive.array(f"keys{factor}", np.float32, ATOMS, entries)
            filters = archive.array(f"filters{factor}", np.float16, ATOMS, TAPS, factor**2)
            dictionary._atoms[factor] = _unpacked(factor, keys, filters)
        return dictionary


@functools.cache
def _shipped() -> PatchDictionary:
    return PatchDictionary.from_archive(read_archive(_SHIPPED))


def _packed(atoms: Atoms) -> Array:
    return atoms.filters[:, :, : atoms.factor**2].astype(np.float16)


def _unpacked(factor: int, keys: Singles, filters: Array) -> Atoms:
    padded = aligned(ATOMS, TAPS, OUTPUTS, dtype=np.float32, zero=True)
    padded[:, :, : factor**2] = filters
    return Atoms(factor, keys, padded)
