"""`Picture`: a validated image, from a path, a Pillow image or an array."""

import functools
import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from PIL import Image

from ..runtime.arrays import Array, Progress, real_array
from ..runtime.pool import imap
from .image_reader import read_image
from .pillow import from_pillow
from .resizing import resize
from .sample_types import MAX_PIXELS

LUMA = (0.299, 0.587, 0.114)
"""The weights of red, green and blue in grey (Rec. 601)."""

BACKGROUND = 0.5
"""The grey that shows through transparent pixels: neither black nor white shapes vanish on it."""


class Picture:
    """A validated image: `pixels` is (H, W, channels), and may be the caller's own memory."""

    def __init__(self, image: PictureLike, name: str = "The image") -> None:
        self.pixels: Array
        self.name: str
        if isinstance(image, Picture):
            self.pixels, self.name = image.pixels, image.name
            return
        if isinstance(image, str | os.PathLike):
            name, image = os.fspath(image), read_image(image)
        elif isinstance(image, Image.Image):
            image = from_pillow(image)
        self.pixels, self.name = _checked(image, name), name

    @property
    def width(self) -> int:
        return int(self.pixels.shape[1])

    @property
    def height(self) -> int:
        return int(self.pixels.shape[0])

    @property
    def channels(self) -> int:
        return int(self.pixels.shape[2])

    @property
    def white(self) -> float:
        """The white level: the stored value that stands for 1."""
        return 1.0 if self.pixels.dtype.kind == "f" else float(np.iinfo(self.pixels.dtype).max)

    @functools.cached_property
    def peak(self) -> float:
        """The largest colour value, where white is 1."""
        return float(self.pixels[..., :3].max()) / self.white

    @functools.cached_property
    def is_grey(self) -> bool:
        """Whether there is one channel, or red, green and blue are equal everywhere."""
        return self.channels < 3 or not any(
            (part[..., 0] != part[..., channel]).any()
            for part in (self.pixels[::16, ::16], self.pixels)  # Colour shows in a sample.
            for channel in (1, 2)
        )

    @property
    def is_flat(self) -> bool:
        return bool((self.pixels == self.pixels[0, 0]).all())

    @functools.cached_property
    def alpha(self) -> Array | None:
        """The fourth channel as stored, unless it is opaque throughout."""
        if self.channels != 4 or self.pixels[..., 3].min() >= self.white:
            return None
        return self.pixels[..., 3]

    def with_pixels(self, pixels: Array) -> Picture:
        """An image of the same name, from pixels that need no checks."""
        picture = Picture(self)
        picture.pixels = pixels
        return picture

    def cropped(self, box: tuple[int, int, int, int]) -> Picture:
        return self.with_pixels(self.pixels[box[1] : box[3], box[0] : box[2]])

    def resized(self, width: int, height: int) -> Picture:
        """Resampled with antialiasing, in the same type and with the same channels."""
        if (width, height) == (self.width, self.height):
            return self
        enlarging = width > self.width or height > self.height
        method = Image.Resampling.BILINEAR if enlarging else Image.Resampling.HAMMING
        pixels = np.dstack(
            [resize(p, width, height, method) for p in self.pixels.transpose(2, 0, 1)]
        )
        whole = self.pixels.dtype.kind != "f"
        return self.with_pixels((pixels.round() if whole else pixels).astype(self.pixels.dtype))

    def floats(self, dtype: DTypeLike = np.float64) -> Array:
        """A copy of the pixels in which white is 1."""
        values: Array = np.divide(self.pixels, self.white, dtype=dtype)
        return values

    def check_channels(self) -> None:
        if self.channels not in (1, 3, 4):
            raise ValueError(
                f"{self.name} has the shape {self.pixels.shape}, which is not (H, W), (H, W, 3) or "
                '(H, W, 4). Put channels last; for other bands, use features="channels".'
            )

    def opaque(self) -> Picture:
        """One or three channels, with transparent parts laid over the background."""
        self.check_channels()
        colours = self.pixels[..., :3]
        # Screen grabbers leave the fourth channel at 0 when they do not use it.
        if self.alpha is None or not self.alpha.any():
            return self if self.channels < 4 else self.with_pixels(colours)
        colours = colours.copy()
        for top in range(0, self.height, 256):  # In bands, to keep the floats small.
            band, alpha = (
                colours[top : top + 256],
                self.alpha[top : top + 256, :, None] / self.white,
            )
            blend = band * alpha + BACKGROUND * self.white * (1 - alpha)
            band[:] = blend if band.dtype.kind == "f" else blend.round()
        return self.with_pixels(colours)

    def in_grey(self) -> Picture:
        """The luma of an opaque image."""
        if self.is_grey:
            return self.with_pixels(self.pixels[..., :1])
        luma = np.zeros((self.height, self.width, 1), np.float32)
        for channel, weight in enumerate(LUMA):
            luma[..., 0] += self.pixels[..., channel] * np.float32(weight / self.white)
        return self.with_pixels(luma)


type PictureLike = str | os.PathLike[str] | Image.Image | Picture | ArrayLike


def as_picture(image: PictureLike, name: str = "The image") -> Picture:
    return image if isinstance(image, Picture) else Picture(image, name)


def listed(images: Iterable[PictureLike]) -> list[PictureLike]:
    """An (n, H, W) array is n grey images, unless its last axis is as short as a colour one."""
    shape: tuple[int, ...] = getattr(images, "shape", ())
    one_array = len(shape) == 2 or (len(shape) == 3 and shape[2] in (3, 4))
    if one_array or isinstance(images, str | os.PathLike | Image.Image | Picture):
        raise TypeError("images must be a list of images. For one, write [image].")
    return list(images)


def attempts[Result](
    function: Callable[[Picture], Result],
    images: Sequence[PictureLike],
    progress: Progress | None = None,
    on_error: Callable[[Any, Exception], None] | None = None,
) -> Iterator[tuple[int, Result]]:
    """Yield each image's index and result in order. Without `on_error`, a failure is raised."""

    def attempt(index: int) -> Result | Exception:
        try:
            return function(as_picture(images[index], f"images[{index}]"))
        except (OSError, ValueError) as error:
            return error

    for index, outcome in enumerate(imap(attempt, range(len(images)))):
        if not isinstance(outcome, Exception):
            yield index, outcome
        elif on_error:
            on_error(images[index], outcome)
        else:
            raise outcome
        if progress:
            progress(index + 1, len(images))


def _checked(image: ArrayLike, name: str) -> Array:
    if image is None:
        raise TypeError(f"{name} is None. If cv2.imread returned that, it could not read the file.")
    if isinstance(image, bytes | io.IOBase):
        raise TypeError(f"{name} must be a path, a Pillow image or an array. Use PIL.Image.open.")
    pixels = real_array(image, name)
    if pixels.ndim not in (2, 3) or pixels.size == 0:
        raise ValueError(f"{name} must be (H, W) or (H, W, channels), not {pixels.shape}.")
    if pixels.shape[0] * pixels.shape[1] > MAX_PIXELS:
        raise ValueError(f"{name} is over the limit of {MAX_PIXELS // 10**6} megapixels.")
    pixels = pixels if pixels.ndim == 3 else pixels[..., None]
    kind, size = pixels.dtype.kind, pixels.dtype.itemsize
    if kind == "b":
        return pixels * np.uint8(255)
    if kind == "f":
        check_finite(pixels, name)
        return pixels.astype(np.float32 if size <= 4 else np.float64, copy=False)
    if kind == "i" or size > 2:
        raise ValueError(
            f"{name} has the type {pixels.dtype}, whose white level is unknown. Convert it with "
            "astype(np.uint8) or astype(np.uint16), or divide it into floats from 0 to 1."
        )
    return pixels.astype(np.uint8 if size == 1 else np.uint16, copy=False)


def check_finite(values: Array, name: str) -> None:
    """Refuse (H, W, channels) values with NaN or infinity, naming the first place."""
    if not (np.isfinite(values.min()) and np.isfinite(values.max())):
        bad = ~np.isfinite(values).all(axis=2)
        row, column = np.unravel_index(np.argmax(bad), bad.shape)
        raise ValueError(
            f"{name} has NaN or infinite values in {np.count_nonzero(bad)} pixels, the first at "
            f"x={column}, y={row}. Fill them in, for instance with numpy.nan_to_num."
        )


def check_ranges(example: Picture, picture: Picture) -> None:
    """Floats of 0 to 255 beside an image whose white is 1 would be compared wrongly."""
    for floats, other in ((example, picture), (picture, example)):
        if floats.white == 1 and floats.peak > 16 and (other.white > 1 or other.peak <= 1):
            raise ValueError(
                f"{floats.name} holds floats up to {floats.peak:g}, but the range of floats is "
                "0 to 1. Divide it by its white level, such as 255, or use astype(np.uint8)."
            )
