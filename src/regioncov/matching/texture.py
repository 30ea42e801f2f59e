"""Telling from an example's pixels whether it is a drawing, and whether it is speckled."""

import numpy as np

from ..media.pictures import Picture
from ..runtime.arrays import Array

_IMPULSE_SHARE = 0.015


def drawnness(pixels: Array, counted: Array | None) -> float:
    """From 0 for a photograph to 1 for a drawing, whose pixels repeat exactly or jump."""
    stride = 1 + max(pixels.shape[:2]) // 128
    here = pixels[:-1:stride, :-1:stride].astype(np.float32)
    right, below = pixels[:-1:stride, 1::stride], pixels[1::stride, :-1:stride]
    change = np.maximum(np.abs(here - right), np.abs(here - below)).max(axis=2)
    if counted is not None:
        change = change[counted[:-1:stride, :-1:stride] & counted[1::stride, 1::stride]]
    if not change.size:
        return 1.0
    same, gentle = np.mean(change == 0), np.mean((change > 0) & (change < change.max() / 24))
    return float(np.clip((same - 2 * gentle - 0.25) / 0.2, 0, 1))


def without_impulses(picture: Picture) -> Picture:
    """Replace salt and pepper, if the picture has it, by the median of the other values near it."""
    pixels = picture.pixels
    if min(pixels.shape[:2]) < 2:
        return picture
    middle = pixels[len(pixels) // 2 - min(len(pixels) // 2, 48) :][:96, :256]
    low, high = middle.min(), middle.max()
    lonely = np.ones(middle.shape, bool)
    for neighbour in _neighbours(middle):
        lonely &= np.abs(middle.astype(np.float32) - neighbour) > 0.1 * (float(high) - float(low))
    if np.mean(lonely & ((middle == low) | (middle == high))) < _IMPULSE_SHARE:
        return picture
    suspect = (pixels == low) | (pixels == high)
    around = np.sort([neighbour[suspect] for neighbour in _neighbours(pixels)], axis=0)
    cleaned = pixels.copy()
    cleaned[suspect] = (around[3] + around[4].astype(np.float64)) / 2
    return picture.with_pixels(cleaned)


def _neighbours(pixels: Array) -> list[Array]:
    padded = np.pad(pixels, ((1, 1), (1, 1), (0, 0)), mode="reflect")
    height, width = pixels.shape[:2]
    return [
        padded[y : y + height, x : x + width]
        for y in range(3)
        for x in range(3)
        if (y, x) != (1, 1)
    ]
