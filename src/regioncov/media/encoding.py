"""Saving pictures, with their depth, alpha and colour profile."""

import io
import zlib
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, PngImagePlugin

from ..runtime.arrays import Array
from .writing import replacing

_SAVING: dict[str, dict[str, object]] = {
    ".png": {"format": "PNG", "compress_level": 2},
    ".jpg": {"format": "JPEG", "quality": 92, "subsampling": 0},
    ".jpeg": {"format": "JPEG", "quality": 92, "subsampling": 0},
    ".webp": {"format": "WEBP", "quality": 92},
    ".tif": {"format": "TIFF"},
    ".tiff": {"format": "TIFF"},
    ".bmp": {"format": "BMP"},
}
WRITABLE_SUFFIXES = tuple(_SAVING)
_PNG_HEADER = 33


def check_holds(target: Path, pixels: Array) -> None:
    """Refuse a format that would lose the alpha or the range of (H, W, channels) pixels."""
    kind = _SAVING[target.suffix.lower()]["format"]
    white = 1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max
    if kind in ("JPEG", "BMP") and pixels.shape[2] == 4 and pixels[..., 3].min() < white:
        raise ValueError(f"{target} cannot hold transparency. Use .png, .tif or .webp.")
    if kind != "TIFF" and pixels.dtype.kind == "f":
        raise ValueError(f"{target} cannot hold floating-point pixels. Use .tif.")
    if kind not in ("TIFF", "PNG") and pixels.dtype != np.uint8 and pixels.max() < white / 4:
        raise ValueError(f"{target} has 8 bits, in which this picture is dark. Use .png or .tif.")


def write_image(pixels: Array, target: Path, software: str, profile: bytes | None = None) -> None:
    """Save in the format of the file's suffix, one of `WRITABLE_SUFFIXES`, as deep as it allows."""
    options = _SAVING[target.suffix.lower()]
    if profile and profile[16:20] != (b"GRAY" if pixels.ndim == 2 else b"RGB "):
        profile = None  # The pixels were converted when they were read.
    exif = Image.Exif()
    exif[ExifTags.Base.Software] = software
    with replacing(target) as partial:
        if pixels.dtype != np.uint8 and options["format"] == "TIFF":
            import tifffile

            colours = "minisblack" if pixels.ndim == 2 else "rgb"
            tifffile.imwrite(
                partial,
                pixels,
                photometric=colours,
                iccprofile=profile,
                metadata=None,
                software=software,
            )
        elif pixels.dtype != np.uint8 and options["format"] == "PNG":
            partial.write_bytes(_deep_png(pixels, profile, exif))
        else:
            pixels = pixels if pixels.dtype == np.uint8 else np.rint(pixels / 257).astype(np.uint8)
            opaque = pixels[..., :3] if options["format"] == "JPEG" and pixels.ndim == 3 else pixels
            Image.fromarray(opaque).save(partial, icc_profile=profile, exif=exif, **options)  # type: ignore[arg-type]
        if options["format"] == "BMP":  # It has no metadata, but readers stop at the last pixel.
            with partial.open("ab") as file:
                file.write(software.encode())


def _deep_png(pixels: Array, profile: bytes | None, exif: Image.Exif) -> bytes:
    """Pillow cannot write 16-bit colour."""
    import av

    layout = {(): "gray16be", (3,): "rgb48be", (4,): "rgba64be"}[pixels.shape[2:]]
    codec = av.CodecContext.create("png", "w")
    codec.height, codec.width, codec.pix_fmt = *pixels.shape[:2], layout
    packets = codec.encode(av.VideoFrame.from_ndarray(pixels, layout)) + codec.encode(None)
    content, chunk = bytes(packets[0]), io.BytesIO()
    PngImagePlugin.putchunk(chunk, b"eXIf", exif.tobytes().removeprefix(b"Exif\0\0"))
    if profile:
        PngImagePlugin.putchunk(chunk, b"iCCP", b"ICC\0\0" + zlib.compress(profile))
    return content[:_PNG_HEADER] + chunk.getvalue() + content[_PNG_HEADER:]
