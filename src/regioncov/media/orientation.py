"""EXIF orientations: finding an image's, and undoing it."""

import re

import numpy as np

from ..runtime.arrays import Array

XMP_ORIENTATION = re.compile(rb"""(tiff:Orientation(?:\s*=\s*["']|>\s*))(\d)""")

# EXIF orientation: whether to flip the rows, flip the columns, and then exchange the two.
_ORIENTATIONS = {
    2: (False, True, False),
    3: (True, True, False),
    4: (True, False, False),
    5: (False, False, True),
    6: (True, False, True),
    7: (True, True, True),
    8: (False, True, True),
}


def stated_orientation(exif_value: object, xmp: bytes) -> int:
    """EXIF's orientation if it has a valid one, or else XMP's. 1 means upright."""
    if isinstance(exif_value, int) and 1 <= exif_value <= 8:
        return int(exif_value)
    found = XMP_ORIENTATION.search(xmp)
    return int(found[2]) if found else 1


def upright_size(width: int, height: int, orientation: int) -> tuple[int, int]:
    return (height, width) if orientation in (5, 6, 7, 8) else (width, height)


def upright(pixels: Array, orientation: int) -> Array:
    """Undo an EXIF orientation."""
    if orientation not in _ORIENTATIONS:
        return pixels
    flip_rows, flip_columns, exchange = _ORIENTATIONS[orientation]
    pixels = np.ascontiguousarray(pixels)
    # Moving whole pixels as single items is several times quicker than moving their channels.
    cells = pixels.reshape(*pixels.shape[:2], -1).view(f"V{pixels[0, 0].nbytes}")
    cells = cells[:: -1 if flip_rows else 1, :: -1 if flip_columns else 1]
    cells = np.ascontiguousarray(cells.swapaxes(0, 1) if exchange else cells)
    return cells.view(pixels.dtype).reshape(*cells.shape[:2], *pixels.shape[2:])
