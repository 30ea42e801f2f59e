"""Telling from an example's pixels whether it is a drawing, and whether it is speckled."""

import functools

import numpy as np

from ..media.pictures import Picture
from ..runtime.arrays import Array
from . import settings

_EXAMINED = 256
_PHOTOGRAPHED_SHARE = 0.15


def graphic_share(pixels: Array, counted: Array | None) -> float:
    """From 0 for a photograph to 1 for a drawing, whose pixels, away from edges, repeat exactly."""
    top, left = (max(0, (side - _EXAMINED) // 2) for side in pixels.shape[:2])
    part = np.s_[top : top + _EXAMINED, left : left + _EXAMINED]
    values = pixels[part].astype(np.float32)
    here = values[:-1, :-1]
    steps = np.maximum(np.abs(here - values[:-1, 1:]), np.abs(here - values[1:, :-1]))
    change = functools.reduce(np.maximum, steps.transpose(2, 0, 1))  # Quicker than a short axis.
    inside = (
        np.ones(change.shape, bool)
        if counted is None
        else counted[part][:-1, :-1] & counted[part][1:, 1:]
    )
    if not inside.any():
        return 0.0
    if np.mean(~_widened(change == 0)[inside]) > _PHOTOGRAPHED_SHARE:
        return 0.0  # Such as an object photographed on white.
    calm = inside & ~_widened(change > max(change[inside].max(), np.ptp(values)) / 16)
    same, gentle = (float(part[inside].mean()) for part in (change == 0, calm & (change > 0)))
    return min(max((same - 0.08) / 0.08, 0), 1) * min(
        max((same / (same + 6 * gentle + 1e-9) - 0.65) / 0.2, 0), 1
    )


def two_tone_share(pixels: Array) -> float:
    """The fraction of the lightness's variance that two levels explain: near 1 for a silhouette."""
    stride = 1 + max(pixels.shape[:2]) // 48
    values = np.sort(pixels[::stride, ::stride].sum(axis=2, dtype=np.float64), axis=None)
    values -= values.mean()
    below = np.arange(1, len(values))
    between = np.cumsum(values)[:-1] ** 2 / (below * below[::-1])  # Otsu's criterion.
    return float(between.max(initial=0) / (values.var() + 1e-12))


def _widened(marks: Array) -> Array:
    """By three pixels, which is as far as resampling rings around an edge."""
    for _ in range(2):  # Down the columns, and then along the rows.
        wider = marks.copy()
        for reach in (1, 2, 3):
            wider[reach:] |= marks[:-reach]
            wider[:-reach] |= marks[reach:]
        marks = wider.T
    return marks


def without_impulses(picture: Picture) -> Picture:
    """Replace salt and pepper, if the image has it, by the median of the other values near it."""
    pixels = picture.pixels
    if min(pixels.shape[:2]) < 2:
        return picture
    middle = pixels[len(pixels) // 2 - min(len(pixels) // 2, 48) :][:96, :256]
    low, high = middle.min(), middle.max()
    lonely = (middle == low) | (middle == high)
    if lonely.mean() < settings.IMPULSE_SHARE:
        return picture
    for neighbour in _neighbours(middle):
        lonely &= np.abs(middle.astype(np.float32) - neighbour) > 0.1 * (float(high) - float(low))
    if lonely.mean() < settings.IMPULSE_SHARE:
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
