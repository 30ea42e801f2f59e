"""Degrading images on purpose: impulse noise and rescaling."""

import numpy as np

from ..media.pictures import Picture


def with_impulse_noise(picture: Picture, fraction: float, rng: np.random.Generator) -> Picture:
    """Salt-and-pepper noise: set about `fraction` of the colour values to black or white."""
    pixels = picture.pixels.copy()
    colours = pixels[..., :3]
    draws = rng.random(colours.shape)
    colours[draws < fraction] = 0
    colours[draws < fraction / 2] = picture.white * (
        1 if pixels.dtype == np.uint8 else picture.peak
    )
    return picture.with_pixels(pixels)


def rescaled(picture: Picture, factor: float) -> Picture:
    return picture.resized(*(max(round(v * factor), 1) for v in (picture.width, picture.height)))
