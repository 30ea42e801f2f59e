"""Saving images, with their bit depth, alpha and metadata."""

import dataclasses
import io
import struct
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from PIL import Image, PngImagePlugin, TiffImagePlugin, TiffTags
from PIL.ExifTags import Base
lazy import imagecodecs

from ..runtime.arrays import Array
from .atomic_files import replacing
from .metadata import IPTC_RESOURCE, Metadata, exif_block


class _Format(NamedTuple):
    name: str
    options: dict[str, Any]
    longest_side: int = 1_000_000


_JPEG = _Format("JPEG", {"quality": 92, "subsampling": 0}, 65_500)
_FORMATS = {
    ".png": _Format("PNG", {"compress_level": 2}),
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".webp": _Format("WEBP", {"quality": 92}, 16_383),
    ".tif": _Format("TIFF", {}, 2**32 - 1),
    ".tiff": _Format("TIFF", {}, 2**32 - 1),
    ".bmp": _Format("BMP", {}),
}
WRITABLE_SUFFIXES = tuple(_FORMATS)

_PNG_HEADER_BYTES = 33
_JPEG_SEGMENT_BYTES = 65_533
_BIG_TIFF_BYTES = 2**32 - 2**27  # Offsets have 32 bits, and the metadata needs room too.


def check_size(target: Path, width: int, height: int) -> None:
    if max(width, height) > (limit := _FORMATS[target.suffix.lower()].longest_side):
        raise ValueError(
            f"{target} would be {width} x {height} pixels, but its format holds at most {limit:,} "
            "a side. Use .png or .tif."
        )


def check_holds(target: Path, pixels: Array, metadata: Metadata) -> None:
    """Refuse a format that would lose the alpha or the range of (H, W, channels) pixels.

    So too one in which the metadata does not fit.
    """
    form = _FORMATS[target.suffix.lower()]
    kind, white = form.name, 1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max
    if kind in ("JPEG", "BMP") and pixels.shape[2] == 4 and pixels[..., 3].min() < white:
        raise ValueError(f"{target} cannot hold transparency. Use .png, .tif or .webp.")
    if kind != "TIFF" and pixels.dtype.kind == "f":
        raise ValueError(f"{target} cannot hold floating-point pixels. Use .tif.")
    if kind not in ("TIFF", "PNG") and pixels.dtype != np.uint8 and pixels.max() < white / 4:
        raise ValueError(f"{target} has 8 bits, in which this image is dark. Use .png or .tif.")
    if kind == "JPEG":
        try:
            _write_8_bits(io.BytesIO(), np.zeros((1, 1), np.uint8), form, metadata)
        except ValueError as error:
            raise ValueError(
                f"{target} cannot hold the metadata: {error}. Use .png or .tif."
            ) from None


def write_image(pixels: Array, target: Path, metadata: Metadata) -> None:
    """Save in the format of the suffix, one of `WRITABLE_SUFFIXES`, at its highest bit depth."""
    form = _FORMATS[target.suffix.lower()]
    check_size(target, pixels.shape[1], pixels.shape[0])
    if metadata.profile and metadata.profile[16:20] != (b"GRAY" if pixels.ndim == 2 else b"RGB "):
        # The pixels were converted when they were read.
        metadata = dataclasses.replace(metadata, profile=None)
    with replacing(target) as partial, partial.open("wb") as file:
        if form.name == "TIFF":
            _write_tiff(file, pixels, metadata)
        elif pixels.dtype == np.uint8:
            _write_8_bits(file, pixels, form, metadata)
        elif form.name == "PNG":
            _write_16_bit_png(file, pixels, form, metadata)
        else:
            _write_8_bits(file, np.rint(pixels / 257).astype(np.uint8), form, metadata)


def _write_8_bits(file: BinaryIO, pixels: Array, form: _Format, metadata: Metadata) -> None:
    options = form.options | {"icc_profile": metadata.profile, "exif": exif_block(metadata.exif)}
    if metadata.dpi:
        options["dpi"] = metadata.dpi
    if form.name == "PNG":
        options["pnginfo"] = _png_text(metadata)
    elif metadata.xmp:
        options["xmp"] = metadata.xmp
    if form.name == "JPEG":
        pixels = pixels[..., :3] if pixels.ndim == 3 else pixels
        options["extra"] = _iptc_segment(metadata.iptc) if metadata.iptc else b""
    Image.fromarray(pixels).save(file, form.name, **options)
    if form.name == "BMP":  # It has no place for the program's name, but readers stop before this.
        file.write(metadata.software.encode())


def _png_text(metadata: Metadata) -> PngImagePlugin.PngInfo:
    text = PngImagePlugin.PngInfo()
    for keyword, value in metadata.text.items():
        text.add_text(keyword, value)
    if metadata.xmp:
        text.add_itxt("XML:com.adobe.xmp", metadata.xmp)
    return text


def _iptc_segment(iptc: bytes) -> bytes:
    """A JPEG's APP13 segment, with one nameless Photoshop resource of an even length."""
    header = b"Photoshop 3.0\08BIM" + struct.pack(">HHI", IPTC_RESOURCE, 0, len(iptc))
    content = header + iptc + bytes(len(iptc) % 2)
    if len(content) > _JPEG_SEGMENT_BYTES:
        raise ValueError("IPTC data is too long")
    return b"\xff\xed" + struct.pack(">H", len(content) + 2) + content


def _write_16_bit_png(file: BinaryIO, pixels: Array, form: _Format, metadata: Metadata) -> None:
    """Pillow cannot write 16-bit colour, and imagecodecs no metadata, so each gives its chunks."""
    deep = imagecodecs.png_encode(
        np.ascontiguousarray(pixels), level=form.options["compress_level"]
    )
    _write_8_bits(stream := io.BytesIO(), np.zeros((1, 1), np.uint8), form, metadata)
    tiny = stream.getvalue()
    file.write(deep[:_PNG_HEADER_BYTES])
    file.write(tiny[_PNG_HEADER_BYTES : tiny.rindex(b"IDAT") - 4])  # A length precedes the name.
    file.write(memoryview(deep)[_PNG_HEADER_BYTES:])


def _write_tiff(file: BinaryIO, pixels: Array, metadata: Metadata) -> None:
    """One directory, and then the samples in one strip.

    Pillow's own writer takes no 16-bit colour, and tifffile's no EXIF or GPS directory.
    """
    big = pixels.nbytes > _BIG_TIFF_BYTES
    header = b"II+\0" + struct.pack("<HHQ", 8, 0, 16) if big else b"II*\0" + struct.pack("<I", 8)
    tags = TiffImagePlugin.ImageFileDirectory_v2(header)
    for tag in (Base.StripOffsets, Base.StripByteCounts):
        tags.tagtype[tag] = TiffTags.LONG8 if big else TiffTags.LONG
    height, width, channels = np.atleast_3d(pixels).shape
    tags.update(metadata.exif)
    tags.update(
        {
            Base.ImageWidth: width,
            Base.ImageLength: height,
            Base.SamplesPerPixel: channels,
            Base.BitsPerSample: (8 * pixels.itemsize,) * channels,
            Base.SampleFormat: (3 if pixels.dtype.kind == "f" else 1,) * channels,
            Base.PhotometricInterpretation: 1 if channels == 1 else 2,  # Grey or RGB.
            Base.Compression: 1,  # None.
            Base.RowsPerStrip: height,
            Base.StripOffsets: 0,  # Pillow counts it from the directory's end.
            Base.StripByteCounts: pixels.nbytes,
        }
    )
    if channels == 4:
        tags[Base.ExtraSamples] = 2  # Alpha, not premultiplied.
    blocks = {
        Base.InterColorProfile: metadata.profile,
        Base.XMLPacket: metadata.xmp,
        Base.IPTCNAA: metadata.iptc,
    }
    tags.update({tag: block for tag, block in blocks.items() if block})
    tags.save(file)
    file.write(np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("<")).data)
