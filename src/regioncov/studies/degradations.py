"""Changes made to pictures on purpose."""

import numpy as np

from ..media.pictures import Picture


def with_impulse_noise(picture: Picture, share: float, rng: np.random.Generator) -> Picture:
    """Send about `share` of the colour values to black or to white."""
    pixels = picture.pixels.copy()
    colours = pixels[..., :3]
    dice = rng.random(colours.shape)
    colours[dice < share] = 0
    colours[dice < share / 2] = picture.white * (1 if pixels.dtype == np.uint8 else picture.peak)
    return picture.with_pixels(pixels)


def resized(picture: Picture, factor: float) -> Picture:
    return picture.resized(*(max(round(v * factor), 1) for v in (picture.width, picture.height)))
