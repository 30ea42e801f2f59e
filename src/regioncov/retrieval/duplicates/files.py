"""What an image file holds besides its pixels."""

import itertools
from pathlib import Path
from typing import NamedTuple

from PIL import ExifTags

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


def examine(path: Path) -> File:
    with opened(path) as stream:
        if tiff := as_tiff(stream):
            size, camera = tiff.size(), False
            several = len(list(itertools.islice(tiff.frames(), 2))) > 1
        else:
            image = pillow.open_image(stream)
            size = upright_size(*image.size, pillow.orientation_of(image))
            camera = ExifTags.Base.Model in pillow.exif_of(image)
            # A phone's JPEG has a second frame for its preview or its depth.
            several = image.format != "MPO" and getattr(image, "is_animated", False)
    status = path.stat()
    return File(path, *size, status.st_size, status.st_mtime_ns, camera, several)
