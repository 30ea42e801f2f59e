"""Make the bundled pictures from scikit-image's CC0 photograph of a coffee cup."""

from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image

HERE = Path(__file__).parent

photograph = Image.fromarray(skimage.data.coffee())
photograph.save(HERE / "coffee.jpg", quality=85)

# The spoon, turned, enlarged, dimmed and tinted, so that it is no plain crop of the picture.
spoon = photograph.crop((312, 215, 412, 335)).rotate(90, expand=True).resize((156, 130))
relit = 255 * (np.asarray(spoon) / 255) ** 1.1 * [0.85, 0.87, 0.92]
Image.fromarray(relit.round().astype(np.uint8)).save(HERE / "spoon.jpg", quality=80)
