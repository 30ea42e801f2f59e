"""Resizing one plane of an image, in floats."""

import numpy as np
from PIL import Image

from ..runtime.arrays import Array, Singles


def resize(plane: Array, width: int, height: int, method: Image.Resampling) -> Singles:
    """Resample with one of Pillow's filters, which antialias. The result is read-only."""
    image = Image.fromarray(plane.astype(np.float32, copy=False))
    return np.asarray(image.resize((width, height), method))
