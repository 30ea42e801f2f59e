"""Opening files with Pillow, and converting its images to upright arrays."""

import contextlib
import functools
import io
import os
import struct
import threading
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageFile, PngImagePlugin, UnidentifiedImageError
lazy import pillow_heif
lazy from PIL import ImageCms

from ..runtime.arrays import Array
from .orientation import stated_orientation, upright
from .sample_types import MAX_PIXELS, TOO_LARGE, from_integers, with_rgba

EXIF_ERRORS = (SyntaxError, ValueError, TypeError, KeyError, OSError, struct.error)
"""What Pillow raises for a malformed EXIF block."""

_NO_DECODER = {"BUFR", "EPS", "GRIB", "HDF5", "MPEG", "WMF"}  # EPS would start Ghostscript.
_PNG_SIGNATURE_BYTES = 8
_PNG_METADATA_CHUNKS = (b"eXIf", b"iTXt", b"tEXt", b"zTXt")


class _Limits:
    """Pillow's limits are under a phone's 200 megapixels and a printer's colour profile.

    They can be set only globally, so they are lifted while any of our threads is reading.
    """

    def __init__(self) -> None:
        self._lock, self._readers = threading.Lock(), 0

    @contextlib.contextmanager
    def lifted(self) -> Iterator[None]:
        with self._lock:
            if not self._readers:
                self._theirs = Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK
                Image.MAX_IMAGE_PIXELS = MAX_PIXELS
                PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY
            self._readers += 1
        try:
            yield
        except Image.DecompressionBombError, Image.DecompressionBombWarning:
            raise ValueError(TOO_LARGE) from None
        finally:
            with self._lock:
                self._readers -= 1
                if not self._readers:
                    Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK = self._theirs


_limits = _Limits()


@functools.cache
def _formats() -> list[str]:
    Image.init()
    if "HEIF" not in Image.OPEN:
        pillow_heif.register_heif_opener()
    return [name for name in Image.ID if name not in _NO_DECODER]


def open_image(stream: BinaryIO) -> ImageFile.ImageFile:
    """The image with its metadata. Its pixels are not decoded, unless the metadata follows them."""
    stream.seek(0)
    with _limits.lifted():
        try:
            image = Image.open(stream, formats=("JPEG", "PNG"))  # Spares loading every decoder.
        except UnidentifiedImageError:
            image = Image.open(stream, formats=_formats())
        if image.width * image.height > MAX_PIXELS:
            raise ValueError(TOO_LARGE)
        if image.format == "PNG" and _has_late_metadata(stream):
            image.load()
    return image


def _has_late_metadata(png: BinaryIO) -> bool:
    png.seek(_PNG_SIGNATURE_BYTES)
    after_pixels, kind = False, b""
    while kind != b"IEND" and len(header := png.read(8)) == 8:
        length, kind = struct.unpack(">I4s", header)
        if after_pixels and kind in _PNG_METADATA_CHUNKS:
            return True
        after_pixels |= kind == b"IDAT"
        png.seek(length + 4, os.SEEK_CUR)  # The chunk's data and its checksum.
    return False


def decode(image: Image.Image) -> Array:
    """The current frame of an image from `open_image`."""
    if image.width * image.height > MAX_PIXELS:
        raise ValueError(TOO_LARGE)
    with _limits.lifted():
        return from_pillow(image)


def exif_of(image: Image.Image) -> Image.Exif:
    """Viewers show an image whose EXIF is malformed, so such a block counts as empty."""
    try:
        return Image.Image.getexif(image)  # PNG's own method would decode the pixels.
    except EXIF_ERRORS:
        return Image.Exif()


def xmp_of(image: Image.Image) -> bytes:
    xmp: str | bytes = image.info.get("xmp") or image.info.get("XML:com.adobe.xmp") or b""
    return xmp.encode() if isinstance(xmp, str) else xmp


def orientation_of(image: Image.Image) -> int:
    if image.format in ("TIFF", "HEIF"):  # Their decoders have rotated the image already.
        return 1
    try:
        value = exif_of(image).get(ExifTags.Base.Orientation)
    except EXIF_ERRORS:
        value = None
    return stated_orientation(value, xmp_of(image))


def from_pillow(image: Image.Image) -> Array:
    """Convert a Pillow image of any mode as `read_image` does."""
    image.load()
    if image.mode.startswith("I"):
        pixels = _with_key_as_alpha(from_integers(np.asarray(image)), image)
    elif image.mode == "F":
        pixels = np.array(image)
    elif image.mode == "LAB" or (image.mode == "CMYK" and image.info.get("icc_profile")):
        pixels = np.array(_to_srgb(image))
    else:
        grey = image.mode in ("1", "L")
        mode = "RGBA" if image.has_transparency_data else "L" if grey else "RGB"
        pixels = np.array(image if image.mode == mode else image.convert(mode))
    return upright(pixels, orientation_of(image))


def _with_key_as_alpha(pixels: Array, image: Image.Image) -> Array:
    """Add alpha to 16-bit pixels if the file names one colour as transparent."""
    if "transparency" not in image.info:
        return pixels
    opaque = (np.atleast_3d(pixels) != image.info["transparency"]).any(axis=2)
    return with_rgba(np.dstack([pixels, opaque * np.uint16(65535)]))


def _to_srgb(image: Image.Image) -> Image.Image:
    lab = image.mode == "LAB"
    profile = ImageCms.createProfile("LAB") if lab else io.BytesIO(image.info["icc_profile"])
    try:
        srgb = ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(image, profile, srgb, outputMode="RGB") or image
    except ImageCms.PyCMSError:
        return image.convert("RGB")  # Viewers ignore a broken profile too.
