"""What an image file holds besides its pixels."""

import itertools
import re
from pathlib import Path
from typing import NamedTuple

from PIL import ExifTags, Image

from ...media import pillow
from ...media.image_reader import as_tiff, opened
from ...media.orientation import upright_size


class File(NamedTuple):
    path: Path
    width: int
    height: int
    bytes: int
    modified: int
    from_camera: bool
    """Whether it still says what took it."""
    several_frames: bool
    taken: str
    """The time of the exposure as EXIF writes it, with any fraction of a second, or ""."""


def examine(path: Path) -> File:
    with opened(path) as stream:
        if tiff := as_tiff(stream):
            size, exif = tiff.size(), Image.Exif()
            several = len(list(itertools.islice(tiff.frames(), 2))) > 1
        else:
            image = pillow.open_image(stream)
            size = upright_size(*image.size, pillow.orientation_of(image))
            exif = pillow.exif_of(image)
            # A phone's JPEG has a second frame for its preview or its depth.
            several = image.format != "MPO" and getattr(image, "is_animated", False)
        camera, taken = ExifTags.Base.Model in exif, _time_taken(exif)
    status = path.stat()
    return File(path, *size, status.st_size, status.st_mtime_ns, camera, several, taken)


def taken_apart(first: File, second: File) -> bool:
    """Whether they are two exposures by their own account. An editor may drop the fraction."""
    return not (first.taken.startswith(second.taken) or second.taken.startswith(first.taken))


def _time_taken(exif: Image.Exif) -> str:
    try:
        tags = exif.get_ifd(ExifTags.IFD.Exif)
    except pillow.EXIF_ERRORS:
        return ""
    names = ExifTags.Base.DateTimeOriginal, ExifTags.Base.SubsecTimeOriginal
    second, fraction = (re.sub(r"\D", "", str(tags.get(name, ""))) for name in names)
    return second and second + fraction
