"""Enlarging planes: an interpolation, and the detail that a dictionary says it lacks."""

import numpy as np
from PIL import Image

from ..runtime.arrays import Singles
from ..runtime.pool import for_slices, imap
from .atoms import SIDE, Atoms, block_of

REACH = SIDE // 2
_PATCHES_AT_ONCE = 2048


def interpolated(plane: Singles, factor: int) -> Singles:
    size = (factor * plane.shape[1], factor * len(plane))
    return np.array(Image.fromarray(plane).resize(size, Image.Resampling.LANCZOS))


def upscaled(planes: Singles, atoms: Atoms, retrieval: str) -> Singles:
    """(channels, H, W) planes. The first, which spans about 0 to 1, chooses the filters of all."""
    channels, height, width = planes.shape
    factor, padded = (
        atoms.factor,
        np.pad(planes, ((0, 0), (REACH, REACH), (REACH, REACH)), "symmetric"),
    )
    result = np.stack(list(imap(lambda plane: interpolated(plane, factor), planes)))
    squares = result.reshape(channels, height, factor, width, factor).transpose(0, 1, 3, 2, 4)

    def work(rows: slice) -> None:
        blocks = [block_of(plane, rows.start, rows.stop) for plane in padded]
        chosen = atoms.retrieve(blocks[0], retrieval)
        for block, out in zip(blocks, squares[:, rows], strict=True):
            out += atoms.detail(block, chosen)[: len(out) * width].reshape(out.shape)

    for_slices(work, height, max(1, _PATCHES_AT_ONCE // width))
    return result
