"""Learn the dictionary that ships, from scikit-image's CC0 and public-domain photographs.

The photographs are turned and reduced at random. Drawings of overlapping shapes add clean edges.
"""

from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

import regioncov as rc

NAMES = [
    "astronaut",
    "camera",
    "astronaut",
    "camera",
    "coffee",
    "chelsea",
    "rocket",
    "brick",
    "gravel",
]
LANCZOS = Image.Resampling.LANCZOS


def photograph(index):
    return Image.fromarray(getattr(skimage.data, NAMES[index % len(NAMES)])()).convert("F")


def varied(index):
    random, image = np.random.default_rng(index), photograph(index)
    size = np.multiply(image.size, random.uniform(0.45, 1))
    if index >= 2 * len(NAMES):
        image = image.resize((2 * image.width, 2 * image.height), LANCZOS)
        image = image.rotate(random.uniform(-45, 45), Image.Resampling.BICUBIC)
        left, top = image.width // 6, image.height // 6
        image, size = image.crop((left, top, image.width - left, image.height - top)), size * 2 / 3
    return np.asarray(image.resize(size.astype(int).tolist(), LANCZOS))


def shapes(index):
    random, image = np.random.default_rng(index), Image.new("F", (768, 768), 128)
    pen = ImageDraw.Draw(image)
    for radius in np.sort(8 / random.uniform(0.002, 1, random.integers(200, 900)) ** 0.6)[::-1]:
        angles = np.linspace(0, 2 * np.pi, random.choice([4, 5, 40, 40]))
        stretch = np.exp(random.uniform(0, 1.2) if random.random() < 0.7 else random.uniform(1, 2))
        outline = radius * (stretch * np.cos(angles) + 1j * np.sin(angles) / stretch)
        outline = outline * np.exp(1j * random.uniform(0, np.pi)) + complex(
            *random.uniform(0, 768, 2)
        )
        pen.polygon(list(zip(outline.real, outline.imag, strict=True)), random.uniform(0, 255))
    blurred = Image.fromarray(gaussian_filter(np.asarray(image), random.uniform(0.5, 2.2)))
    drawing = np.asarray(blurred.resize((256, 256), LANCZOS))
    x, y = random.integers(0, 30, 2).tolist()
    grain = photograph(index).resize((256, 256), LANCZOS, (x, y, x + 270, y + 270))
    return random.uniform(0.4, 0.8) * drawing + 0.35 * np.asarray(grain)


def training_pictures(count=600):
    pictures = [varied(index) for index in range(count // 3)]
    pictures += [shapes(index) for index in range(count - len(pictures))]
    return [np.clip(picture / 255, 0, 1, dtype=np.float32) for picture in pictures]


if __name__ == "__main__":
    target = Path(__file__).parents[1] / "src/regioncov/restoration/default.dictionary"
    rc.PatchDictionary().fit(training_pictures(), afresh=True).save(target)
