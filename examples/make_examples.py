"""Make the bundled pictures from scikit-image's photographs of a coffee cup and of coins."""

from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image

HERE = Path(__file__).parent

Image.fromarray(skimage.data.coins()).save(HERE / "coins.png", optimize=True)

photograph = Image.fromarray(skimage.data.coffee())
photograph.save(HERE / "coffee.jpg", quality=85)

# The spoon, turned, enlarged, dimmed and tinted, so that it is no plain crop of the picture.
turned = photograph.rotate(35, Image.Resampling.BICUBIC, center=(362, 275))
spoon = turned.crop((312, 215, 412, 335)).resize((130, 156))
relit = 255 * (np.asarray(spoon) / 255) ** 1.1 * [0.85, 0.87, 0.92]
Image.fromarray(relit.round().astype(np.uint8)).save(HERE / "spoon.jpg", quality=80)
