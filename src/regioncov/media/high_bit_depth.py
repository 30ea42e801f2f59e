"""Decoding images of 10 to 16 bits a sample, which Pillow would cut to 8 or get wrong."""

import logging
import re
from typing import BinaryIO

import numpy as np
from PIL import Image
lazy import imagecodecs
lazy import pillow_heif

from ..runtime.arrays import Array
from .orientation import upright
from .pillow import orientation_of
from .sample_types import to_16_bits, with_rgba

_PNG_DEPTH_AT = 24
_PPM_HEADER = re.compile(rb"P6(?:(?:\s|#[^\r\n]*+)++(\d++)){3}\s")  # The last number is white.
_JPEG2000_START, _JPEG2000_DEPTH_AT = b"\xff\x4f\xff\x51", 42

# libpng's remarks on valid files would otherwise go to standard error.
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())


def decode_16_bit(stream: BinaryIO, header: Image.Image) -> Array | None:
    """The upright uint16 pixels, or None if Pillow reads this file well."""
    decoder = {"HEIF": _heif, "JPEG2000": _jpeg2000, "PNG": _png, "PPM": _ppm}.get(
        header.format or ""
    )
    stream.seek(0)
    pixels = decoder(stream, header) if decoder else None
    return None if pixels is None else upright(with_rgba(pixels), orientation_of(header))


def decode_16_bit_frames(stream: BinaryIO, header: Image.Image) -> list[Array] | None:
    """As `decode_16_bit`, for every frame of a PNG."""
    if header.format != "PNG" or not _is_16_bit_png(stream, header):
        return None
    stream.seek(0)
    frames = imagecodecs.apng_decode(stream.read())
    frames = frames.reshape(-1, header.height, header.width, frames.shape[-1])
    return [upright(with_rgba(frame), orientation_of(header)) for frame in frames]


def _heif(stream: BinaryIO, header: Image.Image) -> Array | None:
    if header.info.get("bit_depth", 8) <= 8:
        return None
    return np.array(pillow_heif.open_heif(stream, convert_hdr_to_8bit=False))


def _is_16_bit_png(stream: BinaryIO, header: Image.Image) -> bool:
    stream.seek(_PNG_DEPTH_AT)
    return header.mode in ("RGB", "RGBA") and stream.read(1) == bytes([16])


def _png(stream: BinaryIO, header: Image.Image) -> Array | None:
    if not _is_16_bit_png(stream, header):
        return None
    stream.seek(0)
    return imagecodecs.png_decode(stream.read())


def _ppm(stream: BinaryIO, header: Image.Image) -> Array | None:
    found = _PPM_HEADER.match(content := stream.read())
    if not found or (white := int(found[1])) <= 255:
        return None
    values = np.frombuffer(content, ">u2", 3 * header.height * header.width, found.end())
    return to_16_bits(values.reshape(header.height, header.width, 3), white)


def _jpeg2000(stream: BinaryIO, header: Image.Image) -> Array | None:
    content = stream.read()
    signed, bits = divmod(content[content.index(_JPEG2000_START) + _JPEG2000_DEPTH_AT], 128)
    bits += 1  # It is stored less one.
    if bits <= 8 or header.mode == "CMYK":
        return None
    values = imagecodecs.jpeg2k_decode(content, planar=False)
    if signed:
        values = values.astype(np.int64) + 2 ** (bits - 1)
    return to_16_bits(values, 2**bits - 1)
