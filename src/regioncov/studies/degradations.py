"""Changes made to pictures on purpose."""

import numpy as np
from PIL import Image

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
    """Resample with antialiasing, keeping the type and the channels."""
    size = max(round(picture.width * factor), 1), max(round(picture.height * factor), 1)
    if size == (picture.width, picture.height):
        return picture
    planes = (
        Image.fromarray(plane.astype(np.float32)) for plane in picture.pixels.transpose(2, 0, 1)
    )
    pixels = np.dstack(
        [np.asarray(plane.resize(size, Image.Resampling.HAMMING)) for plane in planes]
    )
    whole = picture.pixels.dtype.kind != "f"
    return picture.with_pixels((pixels.round() if whole else pixels).astype(picture.pixels.dtype))
