"""What an image file records besides its pixels, read so that a changed copy can keep it."""

import contextlib
import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

from PIL import Image
from PIL.ExifTags import IFD, Base

from . import pillow
from .image_reader import as_tiff, opened
from .orientation import XMP_ORIENTATION
lazy from .tiff import Tiff

IPTC_RESOURCE = 0x0404
"""The number of the IPTC record among the Photoshop resources of a JPEG."""

# The other tags of the main directory say how the old pixels were stored.
_DESCRIPTIVE_TAGS = (
    *(Base.DocumentName, Base.ImageDescription, Base.Make, Base.Model, Base.DateTime),
    *(Base.Artist, Base.Copyright, Base.Software, Base.Rating, Base.RatingPercent),
    *(Base.XPTitle, Base.XPComment, Base.XPAuthor, Base.XPKeywords, Base.XPSubject),
    *(Base.XResolution, Base.YResolution, Base.ResolutionUnit),
)
_STALE_TAGS = (IFD.Interop, Base.ExifImageWidth, Base.ExifImageHeight)
_PNG_KEYWORDS = (
    "Title",
    "Author",
    "Description",
    "Copyright",
    "Creation Time",
    "Source",
    "Comment",
)
_INCH, _CENTIMETRE = 2, 3


@dataclasses.dataclass(frozen=True)
class Metadata:
    """`exif` holds values by tag, with a dictionary for each subdirectory. `text` is PNG's."""

    profile: bytes | None = None
    exif: Mapping[int, Any] = dataclasses.field(default_factory=dict)
    xmp: bytes = b""
    iptc: bytes = b""
    text: Mapping[str, str] = dataclasses.field(default_factory=dict)

    @property
    def software(self) -> str:
        return str(self.exif.get(Base.Software, ""))

    @property
    def dpi(self) -> tuple[float, float] | None:
        scale = {_INCH: 1, _CENTIMETRE: 2.54}.get(self.exif.get(Base.ResolutionUnit, _INCH), 0)
        x, y = (scale * float(self.exif.get(t, 0)) for t in (Base.XResolution, Base.YResolution))
        return (x, y) if 0 < x < 2**16 and 0 < y < 2**16 else None  # JPEG holds no more.

    def made_by(self, software: str) -> Metadata:
        return dataclasses.replace(self, exif={**self.exif, Base.Software: software})


def read_metadata(path: Path) -> Metadata:
    """The metadata that is true of the upright image, as `read_image` gives it."""
    with opened(path) as stream:
        tiff = as_tiff(stream)
        found, orientation = _of_tiff(tiff, stream) if tiff else _of(pillow.open_image(stream))
    exif = {**found.exif, Base.Orientation: 1}
    if orientation > 4 and Base.XResolution in exif and Base.YResolution in exif:
        across, down = exif[Base.YResolution], exif[Base.XResolution]
        exif |= {Base.XResolution: across, Base.YResolution: down}
    return dataclasses.replace(found, exif=exif, xmp=XMP_ORIENTATION.sub(rb"\g<1>1", found.xmp))


def _of(image: Image.Image) -> tuple[Metadata, int]:
    tags, info = _kept_tags(pillow.exif_of(image)), image.info
    # Pillow makes up 72 dpi for a JPEG whose own header gives no resolution.
    if "dpi" in info and (image.format not in ("JPEG", "MPO") or info.get("jfif_unit")):
        x, y = info["dpi"]
        tags |= {Base.XResolution: x, Base.YResolution: y, Base.ResolutionUnit: _INCH}
    metadata = Metadata(
        info.get("icc_profile"),
        tags,
        pillow.xmp_of(image),
        info.get("photoshop", {}).get(IPTC_RESOURCE, b""),
        {keyword: info[keyword] for keyword in _PNG_KEYWORDS if keyword in info},
    )
    return metadata, pillow.orientation_of(image)


def _of_tiff(tiff: Tiff, stream: BinaryIO) -> tuple[Metadata, int]:
    page, exif = tiff.first, Image.Exif()
    exif.bigtiff, exif.endian = tiff.file.is_bigtiff, tiff.file.byteorder
    with contextlib.suppress(*pillow.EXIF_ERRORS):
        exif.load_from_fp(stream, page.offset)
    tags = _kept_tags(exif)
    if page.is_imagej or page.is_ome or page.is_shaped:  # Their descriptions give the old layout.
        tags.pop(Base.ImageDescription, None)
    profile, xmp, iptc = map(tiff.tag_bytes, (Base.InterColorProfile, Base.XMLPacket, Base.IPTCNAA))
    return Metadata(profile or None, tags, xmp, iptc), tiff.orientation


def _kept_tags(exif: Image.Exif) -> dict[int, Any]:
    tags: dict[int, Any] = {}
    with contextlib.suppress(*pillow.EXIF_ERRORS):
        tags |= _writable({tag: exif[tag] for tag in _DESCRIPTIVE_TAGS if tag in exif})
    for directory in (IFD.Exif, IFD.GPSInfo):
        with contextlib.suppress(*pillow.EXIF_ERRORS):
            inside = {t: v for t, v in exif.get_ifd(directory).items() if t not in _STALE_TAGS}
            if kept := _writable(inside, directory):
                tags[directory] = kept
    return tags


class _StoredText(str):
    """Pillow reads EXIF's text as Latin-1 but writes it as ASCII, which would lose a ©."""

    def encode(self, encoding: str = "", errors: str = "") -> bytes:
        return super().encode("latin-1")


def _writable(tags: dict[int, Any], directory: int | None = None) -> dict[int, Any]:
    """Less the values of a wrong type, which some cameras write and Pillow then cannot."""
    kept = {}
    for tag, value in tags.items():
        stored = _StoredText(value) if isinstance(value, str) else value
        with contextlib.suppress(*pillow.EXIF_ERRORS, AttributeError):
            exif_block({directory: {tag: stored}} if directory else {tag: stored})
            kept[tag] = stored
    return kept


def exif_block(tags: Mapping[int, Any]) -> bytes:
    exif = Image.Exif()
    exif.update(tags)
    return exif.tobytes()
