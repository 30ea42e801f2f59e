"""Training a dictionary's atoms on clean images, each downsampled and interpolated again."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from scipy.ndimage import uniform_filter
lazy from sklearn.cluster import MiniBatchKMeans

from ..media.resizing import resize
from ..runtime.arrays import Array, Ints, Singles, aligned
from ..runtime.compiling import kernel
from ..runtime.conjugate_gradient import conjugate_gradient_steps
from ..runtime.lanes import lanes
from ..runtime.pool import imap, limit_openmp
from .atoms import OUTPUTS, SIDE, TAPS, VIEWS, Atoms, empty_block, keys_of, views
from .upscaling import REACH, interpolated

ATOMS = 256

_BLOCK, _TASK = 2048, 64
_CLUSTERED = 100_000
_TEXTURED_CONTRAST = 0.04  # The contrast below which patches are thinned out.
_STEPS = 5
_RIDGE, _PRIOR_RIDGE = 0.1, 1.0


class TrainingBatch(NamedTuple):
    """Patches, and the detail that their interpolation lacks."""

    block: Singles
    detail: Singles


def training_pairs(
    luma: Singles, factor: int, most: int, random: np.random.Generator
) -> tuple[Singles, Singles]:
    """Up to `most` (TAPS,) patches of a downsampled image, and their (factor^2,) details."""
    rows, columns = (side // factor for side in luma.shape)
    luma = luma[: factor * rows, : factor * columns]
    small = resize(luma, columns, rows, Image.Resampling.BICUBIC)
    small = np.rint(255 * small.clip(0, 1)) / np.float32(255)
    contrast = np.sqrt(np.maximum(uniform_filter(small**2, 3) - uniform_filter(small, 3) ** 2, 0))
    textured = np.flatnonzero(random.random(small.shape) < contrast / _TEXTURED_CONTRAST + 0.02)
    y, x = np.divmod(random.permutation(textured)[:most], columns)
    patches = sliding_window_view(np.pad(small, REACH, "symmetric"), (SIDE, SIDE))[y, x]
    details = (luma - interpolated(small, factor)).reshape(rows, factor, columns, factor)[y, :, x]
    return patches.reshape(-1, TAPS) - small[y, x, None], details.reshape(-1, factor**2)


def fitted(
    patches: Singles, details: Singles, factor: int, retrieval: str, prior: Atoms | None, seed: int
) -> Atoms:
    """Least squares for the average of the views, by conjugate gradients from the `prior`."""
    batches = list(_in_batches(patches, details))
    atoms = prior or Atoms(factor, _clustered(batches, retrieval, seed), _zeros(ATOMS))
    choices = list(imap(lambda batch: atoms.retrieve(batch.block, retrieval), batches))
    for batch, chosen in zip(batches, choices, strict=True):
        batch.detail[:] -= atoms.detail(batch.block, chosen)
        # Otherwise the strongest edges would decide the filters of faint ones too.
        weights = (0.1 / (batch.block.std(axis=0) + 0.02)) ** 0.5
        batch.block[:] *= weights
        batch.detail[:] *= weights[: len(batch.detail), None]

    def apply_transpose(filters: Singles | None) -> Singles:
        """The patches times the wanted details, or times those that `filters` give."""

        def work(start: int) -> Singles:
            sums, spread = _zeros(len(atoms.keys)), aligned(OUTPUTS, dtype=np.float32, zero=True)
            for batch, chosen in zip(batches[start : start + _TASK], choices[start:], strict=False):
                detail = (
                    batch.detail
                    if filters is None
                    else atoms._replace(filters=filters).detail(batch.block, chosen)
                )
                _add_products(batch.block, chosen, views(SIDE), views(factor), detail, spread, sums)
            return sums

        return sum(imap(work, range(0, len(batches), _TASK)), _zeros(len(atoms.keys)))

    ridge = _PRIOR_RIDGE if prior else _RIDGE
    inverses = np.linalg.inv(
        _grams(batches, choices, len(atoms.keys)) + ridge * np.eye(TAPS)
    ).astype(np.float32)
    filters = atoms.filters.copy()
    for length, direction in conjugate_gradient_steps(
        lambda direction: apply_transpose(direction) + ridge / VIEWS * direction,
        apply_transpose(None),
        _STEPS,
        precondition=lambda residual: inverses @ residual,
    ):
        filters += length * direction
    return atoms._replace(filters=filters)


def _zeros(count: int) -> Singles:
    return aligned(count, TAPS, OUTPUTS, dtype=np.float32, zero=True)


def _in_batches(patches: Singles, details: Singles) -> Iterator[TrainingBatch]:
    for start in range(0, len(patches), _BLOCK):
        part = patches[start : start + _BLOCK]
        batch = TrainingBatch(empty_block(_BLOCK), np.zeros((_BLOCK, details.shape[1]), np.float32))
        batch.block[:, : len(part)], batch.detail[: len(part)] = (
            part.T,
            details[start : start + _BLOCK],
        )
        yield batch


def _clustered(batches: list[TrainingBatch], retrieval: str, seed: int) -> Singles:
    some = batches[:: 1 + len(batches) * _BLOCK // _CLUSTERED]
    keys = np.hstack([keys_of(batch.block, retrieval)[k % VIEWS] for k, batch in enumerate(some)])
    with limit_openmp():
        clusters = MiniBatchKMeans(ATOMS, batch_size=4096, n_init=1, random_state=seed).fit(keys.T)
    return np.ascontiguousarray(clusters.cluster_centers_, np.float32)


def _grams(batches: list[TrainingBatch], choices: list[Array], count: int) -> Array:
    """Each atom's sum of products of its patches, which preconditions the descent."""
    grams = np.zeros((count, TAPS, TAPS))
    for start in range(0, len(batches), _TASK):
        patches = np.vstack([batch.block[:, :_BLOCK].T for batch in batches[start : start + _TASK]])
        for view, chosen in zip(
            views(SIDE), np.hstack(choices[start : start + _TASK]), strict=True
        ):
            ends = np.cumsum(np.bincount(chosen, minlength=count))
            groups = np.split(patches[np.argsort(chosen, kind="stable")], ends[:-1])
            grams += np.array([group.T @ group for group in groups])[:, view[:, None], view]
    return grams


@kernel
def _add_products(
    block: Singles,
    chosen: Array,
    sources: Ints,
    targets: Ints,
    detail: Singles,
    spread: Singles,
    sums: Singles,
) -> None:
    """The transpose of applying the filters."""
    rows = lanes(sums, OUTPUTS)
    for k in range(len(detail)):
        for view in range(VIEWS):
            for pixel in range(detail.shape[1]):
                spread[pixel] = detail[k, targets[view, pixel]]
            values, atom = lanes(spread, OUTPUTS)[0], chosen[view, k]
            for tap in range(TAPS):
                rows[atom, tap] += block[np.uint64(sources[view, tap]), k] * values
