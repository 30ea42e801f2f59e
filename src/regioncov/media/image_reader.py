"""Decoding image files into the upright arrays that a viewer would show."""

import contextlib
import io
import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from PIL import ImageSequence, UnidentifiedImageError

from ..runtime.arrays import Array
from . import pillow
from .high_bit_depth import decode_16_bit, decode_16_bit_frames
from .orientation import upright_size
lazy from .tiff import Tiff

_DECODING_ERRORS = (
    OSError,
    SyntaxError,
    ValueError,
    EOFError,
    RuntimeError,
    struct.error,
    LookupError,
    ArithmeticError,
    TypeError,
)
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def read_image(path: str | os.PathLike[str]) -> Array:
    """Read an image file as an upright array; of many frames, the first.

    Returns
    -------
    ndarray
        (H, W) grey, (H, W, 3) RGB or (H, W, 4) RGBA; uint8, uint16 or floats, as it was stored.

    Raises
    ------
    OSError
        If the file cannot be opened.
    ValueError
        If it is not a whole image, or has more than 250 megapixels.
    """
    return read_reduced(Path(path), None)


def read_reduced(path: Path, least: int | None) -> Array:
    """As `read_image`, but a JPEG is decoded smaller, with at least `least` pixels each way."""
    with opened(path) as stream:
        if tiff := as_tiff(stream):
            return tiff.picture()
        image = pillow.open_image(stream)
        if least and image.format in ("JPEG", "MPO"):
            image.draft(None, (least, least))
        deep = decode_16_bit(stream, image)
        return pillow.decode(image) if deep is None else deep


def read_pages(path: Path) -> Iterator[tuple[Array, float]]:
    """Each page or frame of an image file, and its duration in milliseconds or 0."""
    with opened(path) as stream:
        if tiff := as_tiff(stream):
            yield from ((pixels, 0) for pixels in tiff.frames())
            return
        image = pillow.open_image(stream)
        deep = decode_16_bit_frames(stream, image)
        for number, page in enumerate(ImageSequence.Iterator(image)):
            pixels = deep[number] if deep else pillow.decode(page)
            yield pixels, page.info.get("duration") or 0


def image_size(path: Path) -> tuple[int, int]:
    """The upright width and height, from the file's header where that is enough."""
    with opened(path) as stream:
        if tiff := as_tiff(stream):
            return tiff.size()
        image = pillow.open_image(stream)
        return upright_size(*image.size, pillow.orientation_of(image))


def as_tiff(stream: BinaryIO) -> Tiff | None:
    stream.seek(0)
    if stream.read(4) not in _TIFF_SIGNATURES:
        return None
    return Tiff(stream)


@contextlib.contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """A stream, and errors in decoding it that name the file."""
    with path.open("rb") as file:
        stream = file if file.seekable() else io.BytesIO(file.read())
        try:
            yield stream
        except UnidentifiedImageError:
            empty = stream.seek(0, os.SEEK_END) == 0
            cause = "is empty" if empty else "is not an image in a known format"
            raise ValueError(f"{path} {cause}.") from None
        except _DECODING_ERRORS as error:
            raise ValueError(f"{path} cannot be read: {str(error).rstrip('.')}.") from error
