"""Bringing the samples that a decoder gives into the library's layouts and types."""

import numpy as np

from ..runtime.arrays import Array

MAX_PIXELS = 250_000_000
TOO_LARGE = f"it is over the limit of {MAX_PIXELS // 10**6} megapixels"


def from_integers(values: Array) -> Array:
    """Signed and 32-bit samples have no white level. They keep their values, in a new type."""
    return values.astype(np.float32 if values.min() < 0 or values.max() > 65535 else np.uint16)


def to_16_bits(values: Array, white: int) -> Array:
    """Scale samples that run from 0 to `white` so that they span uint16."""
    if white != 65535:
        values = (np.minimum(values, white) * (65535 / white)).round()
    return values.astype(np.uint16, copy=False)


def with_rgba(pixels: Array) -> Array:
    """Grey with alpha becomes RGBA. Other layouts are returned as they are."""
    return np.take(pixels, [0, 0, 0, 1], axis=2) if pixels.shape[2:] == (2,) else pixels
