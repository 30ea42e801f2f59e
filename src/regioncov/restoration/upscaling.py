"""Super-resolution: Lanczos interpolation, plus the detail that a dictionary predicts."""

import numpy as np
from PIL import Image

from ..media.resizing import resize
from ..runtime.arrays import Singles
from ..runtime.pool import for_slices, imap
from .atoms import SIDE, Atoms, block_of

REACH = SIDE // 2
_PATCHES_AT_ONCE = 2048


def interpolated(plane: Singles, factor: int) -> Singles:
    return resize(plane, factor * plane.shape[1], factor * len(plane), Image.Resampling.LANCZOS)


def upscaled(planes: Singles, atoms: Atoms, retrieval: str) -> Singles:
    """(channels, H, W) planes. Only the first, which spans about 0 to 1, gains from the atoms."""
    _, height, width = planes.shape
    factor, padded = atoms.factor, np.pad(planes[0], REACH, "symmetric")
    result = np.stack(list(imap(lambda plane: interpolated(plane, factor), planes)))
    squares = result[0].reshape(height, factor, width, factor).swapaxes(1, 2)

    def work(rows: slice) -> None:
        block, out = block_of(padded, rows.start, rows.stop), squares[rows]
        detail = atoms.detail(block, atoms.retrieve(block, retrieval))
        out += detail[: len(out) * width].reshape(out.shape)

    for_slices(work, height, max(1, _PATCHES_AT_ONCE // width))
    return result
