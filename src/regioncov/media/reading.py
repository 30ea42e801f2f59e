"""Decoding picture files into the upright arrays that a viewer would show."""

import contextlib
import functools
import io
import os
import struct
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, TypeVar

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageSequence, UnidentifiedImageError

from ..runtime.arrays import Array

Result = TypeVar("Result")

MAX_PIXELS = 250_000_000

_DECODING_ERRORS = (
    OSError,
    SyntaxError,
    ValueError,
    EOFError,
    RuntimeError,
    struct.error,
    IndexError,
    TypeError,
)
_NO_DECODER = {"BUFR", "EPS", "GRIB", "HDF5", "MPEG", "WMF"}  # EPS would start Ghostscript.

# EXIF orientation: whether to flip the rows, flip the columns, and then exchange the two.
_ORIENTATIONS = {
    2: (False, True, False),
    3: (True, True, False),
    4: (True, False, False),
    5: (False, False, True),
    6: (True, False, True),
    7: (True, True, True),
    8: (False, True, True),
}

_pillow_limit = threading.RLock()


def read_image(path: str | os.PathLike[str]) -> Array:
    """Read a picture file as an upright array; of many frames, the first.

    Returns
    -------
    ndarray
        (H, W) grey, (H, W, 3) RGB or (H, W, 4) RGBA; uint8, uint16 or float32, as it was stored.

    Raises
    ------
    OSError
        If the file cannot be opened.
    ValueError
        If it is not a whole picture, or has more than 250 megapixels.
    """
    return _read(Path(path), _decode)


def read_pages(path: Path) -> Iterator[tuple[Array, float]]:
    """Each page or frame of a picture file, and its duration in milliseconds or 0."""
    with _opened(path) as stream:
        for page in ImageSequence.Iterator(_open(stream)):
            if page.width * page.height > MAX_PIXELS:
                raise ValueError(f"it is over the limit of {MAX_PIXELS // 10**6} megapixels")
            pixels = from_pillow(page)
            yield pixels, page.info.get("duration") or 0


def read_reduced(path: Path, least: int) -> Array:
    """As `read_image`, but a JPEG is decoded smaller, with at least `least` pixels each way."""
    return _read(path, lambda stream: _decode(stream, least))


def image_size(path: Path) -> tuple[int, int]:
    """The upright width and height, from the file's header alone."""

    def size(stream: BinaryIO) -> tuple[int, int]:
        image = _open(stream)
        # The TIFF and HEIF decoders have turned it already. PNG would decode to look for EXIF.
        stored = image.format not in ("TIFF", "HEIF") and "exif" in image.info
        sideways = stored and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return (image.height, image.width) if sideways else image.size

    return _read(path, size)


def colour_profile(path: Path) -> bytes | None:
    """The file's ICC profile, if it has one."""
    profile: bytes | None = _read(path, lambda stream: _open(stream).info.get("icc_profile"))
    return profile


def software(path: Path) -> str:
    """The program that the file's EXIF says made it."""
    return str(_read(path, lambda stream: _open(stream).getexif().get(ExifTags.Base.Software, "")))


def _read(path: Path, decode: Callable[[BinaryIO], Result]) -> Result:
    with _opened(path) as stream:
        return decode(stream)


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    """A stream, and errors in decoding it that name the file."""
    with path.open("rb") as file:
        stream = file if file.seekable() else io.BytesIO(file.read())
        try:
            yield stream
        except UnidentifiedImageError:
            empty = stream.seek(0, os.SEEK_END) == 0
            cause = "is empty" if empty else "is not a picture in a known format"
            raise ValueError(f"{path} {cause}.") from None
        except _DECODING_ERRORS as error:
            raise ValueError(f"{path} cannot be read: {str(error).rstrip('.')}.") from error


@functools.cache
def _formats() -> list[str]:
    import pillow_heif

    Image.init()
    if "HEIF" not in Image.OPEN:
        pillow_heif.register_heif_opener()
    return [name for name in Image.ID if name not in _NO_DECODER]


@contextlib.contextmanager
def _our_size_limit() -> Iterator[None]:
    """Lift Pillow's limit, which is under a phone's 200 megapixels and is set only globally."""
    with _pillow_limit:
        theirs, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PIXELS
        try:
            yield
        except (Image.DecompressionBombError, Image.DecompressionBombWarning):
            raise ValueError(f"it is over the limit of {MAX_PIXELS // 10**6} megapixels") from None
        finally:
            Image.MAX_IMAGE_PIXELS = theirs


def _open(stream: BinaryIO) -> ImageFile.ImageFile:
    stream.seek(0)
    with _our_size_limit():
        try:
            image = Image.open(stream, formats=("JPEG", "PNG"))  # Spares loading every decoder.
        except UnidentifiedImageError:
            image = Image.open(stream, formats=_formats())
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
    return image


def _loaded(image: ImageFile.ImageFile) -> Image.Image:
    large = image.width * image.height > (Image.MAX_IMAGE_PIXELS or MAX_PIXELS)
    with _our_size_limit() if large else contextlib.nullcontext():
        image.load()
    return image


def _decode(stream: BinaryIO, least: int | None = None) -> Array:
    image = _open(stream)
    if least and image.format in ("JPEG", "MPO"):
        image.draft(None, (least, least))
    if image.format == "HEIF" and image.info.get("bit_depth", 8) > 8:
        import pillow_heif

        stream.seek(0)
        return _with_rgba(np.array(pillow_heif.open_heif(stream, convert_hdr_to_8bit=False)))
    if layout := _deep_colour_layout(image):
        return _decode_deep_colour(stream, image, layout)
    return from_pillow(_loaded(image))


def _deep_colour_layout(image: ImageFile.ImageFile) -> str | None:
    """Pillow's name for the stored pixels, if they are 16-bit colour, which it cuts to 8 bits."""
    if image.mode not in ("RGB", "RGBA") or image.format not in ("PNG", "TIFF", "PPM"):
        return None
    settings = image.tile[0].args
    layout, *rest = settings if isinstance(settings, tuple) else (settings,)
    if image.tile[0].codec_name == "ppm":
        return "RGB;16B" if int(rest[0]) > 255 else None
    return layout if ";16" in layout else None


def _decode_deep_colour(stream: BinaryIO, image: ImageFile.ImageFile, layout: str) -> Array:
    """Pillow keeps each sample's high byte. Told the opposite byte order, it keeps the low one."""

    def read_as(layout: str) -> Array:
        again = _open(stream)
        again.info.pop("transparency", None)
        again.tile = [
            tile._replace(codec_name="raw", args=layout)
            if tile.codec_name == "ppm"
            else tile._replace(
                args=(layout, *tile.args[1:]) if isinstance(tile.args, tuple) else layout
            )
            for tile in again.tile
        ]
        return from_pillow(_loaded(again))

    if layout == "LA;16B":
        return _with_rgba(read_as("RGBA").view(">u2").astype(np.uint16))
    stored = layout.replace("RGBa", "RGBA").replace("N", sys.byteorder[0].upper())
    opposite = stored[:-1] + ("L" if stored.endswith("B") else "B")
    pixels: Array = read_as(stored).astype(np.uint16) << 8 | read_as(opposite)
    if layout.startswith("RGBa"):  # Premultiplied by alpha.
        straight = pixels[..., :3] * (65535 / np.maximum(pixels[..., 3:], 1))
        pixels[..., :3] = np.minimum(straight.round(), 65535)
    if image.format == "PPM":
        white = int(image.tile[0].args[1])  # type: ignore[index]
        pixels = (np.minimum(pixels, white) * (65535 / white)).round().astype(np.uint16)
    return _with_key_as_alpha(pixels, image)


def from_pillow(image: Image.Image) -> Array:
    """Convert a Pillow image of any mode as `read_image` does."""
    image.load()
    if image.mode.startswith("I"):
        pixels = _from_integers(image)
    elif image.mode == "F":
        pixels = np.array(image)
    elif image.mode == "LAB" or (image.mode == "CMYK" and image.info.get("icc_profile")):
        pixels = np.array(_to_srgb(image))
    else:
        grey = image.mode in ("1", "L")
        mode = "RGBA" if image.has_transparency_data else "L" if grey else "RGB"
        pixels = np.array(image if image.mode == mode else image.convert(mode))
    return upright(pixels, image.getexif().get(ExifTags.Base.Orientation, 1))


def _from_integers(image: Image.Image) -> Array:
    values = np.asarray(image)
    if values.min() < 0 or values.max() > 65535:
        return values.astype(np.float32)
    return _with_key_as_alpha(values.astype(np.uint16), image)


def _with_key_as_alpha(pixels: Array, image: Image.Image) -> Array:
    """Add alpha to 16-bit pixels if the file names one colour as transparent."""
    if "transparency" not in image.info:
        return pixels
    opaque = (np.atleast_3d(pixels) != image.info["transparency"]).any(axis=2)
    return _with_rgba(np.dstack([pixels, opaque * np.uint16(65535)]))


def _with_rgba(pixels: Array) -> Array:
    return np.take(pixels, [0, 0, 0, 1], axis=2) if pixels.shape[2:] == (2,) else pixels


def _to_srgb(image: Image.Image) -> Image.Image:
    from PIL import ImageCms

    lab = image.mode == "LAB"
    profile = ImageCms.createProfile("LAB") if lab else io.BytesIO(image.info["icc_profile"])
    try:
        srgb = ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(image, profile, srgb, outputMode="RGB") or image
    except ImageCms.PyCMSError:
        return image.convert("RGB")  # Viewers ignore a broken profile too.


def upright(pixels: Array, orientation: int) -> Array:
    """Undo an EXIF orientation."""
    if orientation not in _ORIENTATIONS:
        return pixels
    flip_rows, flip_columns, exchange = _ORIENTATIONS[orientation]
    pixels = np.ascontiguousarray(pixels)
    # Moving whole pixels as single items is several times quicker than moving their channels.
    cells = pixels.reshape(*pixels.shape[:2], -1).view(f"V{pixels[0, 0].nbytes}")
    cells = cells[:: -1 if flip_rows else 1, :: -1 if flip_columns else 1]
    cells = np.ascontiguousarray(cells.swapaxes(0, 1) if exchange else cells)
    return cells.view(pixels.dtype).reshape(*cells.shape[:2], *pixels.shape[2:])
