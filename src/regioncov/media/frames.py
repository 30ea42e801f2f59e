"""Frames that come from image files: a folder of them, or the pages of one."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from ..runtime.arrays import Array
from .folders import list_pictures
from .image_reader import read_pages
from .pictures import attempts

USUAL_RATE = Fraction(25)


class Frame(NamedTuple):
    number: int
    """From 0."""
    time: Fraction
    """Seconds after frame 0."""
    pixels: Array


class ColourTags(NamedTuple):
    """What a video's RGB values mean, in the codes of ITU-T H.273. 1 is BT.709."""

    primaries: int = 1
    transfer: int = 1


class Source:
    """`count` is what is known of the length beforehand, and 0 if nothing is."""

    def __init__(self, path: Path, rate: Fraction | None) -> None:
        self.path, self.rate, self.files = path, rate or USUAL_RATE, [path]
        self.count, self.colours = 0, ColourTags()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def frames(self, start: int = 0) -> Iterator[Frame]:
        """Every frame that can be had, and then an error if any could not."""
        if not isinstance(start, int | np.integer) or start < 0:
            raise ValueError(f"start must be a frame's number, from 0, not {start!r}.")
        frames = self._from(start)
        if (first := next(frames, None)) is None:
            raise ValueError(f"{self.path} has {self.count} frames, so it has no frame {start}.")
        yield first
        yield from frames

    def _from(self, start: int) -> Iterator[Frame]:
        raise NotImplementedError


class FrameFolder(Source):
    def __init__(self, path: Path, rate: Fraction | None) -> None:
        super().__init__(path, rate)
        self.files = list_pictures([path], below=False)
        self.count = len(self.files)

    def _from(self, start: int) -> Iterator[Frame]:
        faults: list[Exception] = []
        read = attempts(
            lambda picture: picture.pixels,
            self.files[start:],
            None,
            lambda _, error: faults.append(error),
        )
        for index, pixels in read:
            yield Frame(
                start + index,
                (start + index) / self.rate,
                pixels[..., 0] if pixels.shape[2] == 1 else pixels,
            )
        if faults:
            more = f" So did {len(faults) - 1} more." * (len(faults) > 1)
            raise ValueError(f"A frame had to be left out: {str(faults[0]).rstrip('.')}.{more}")


class Pages(Source):
    """A TIFF stack, or an animated GIF, PNG or WebP. A page with no duration lasts one frame."""

    def __init__(self, path: Path, rate: Fraction | None) -> None:
        super().__init__(path, rate)
        self._timed = rate is None

    def _from(self, start: int) -> Iterator[Frame]:
        time = Fraction(0)
        for pixels, milliseconds in read_pages(self.path):
            self.count += 1
            length = Fraction(round(milliseconds) * self._timed, 1000)
            if length and self.count == 1:
                self.rate = 1 / length
            if self.count > start:
                yield Frame(self.count - 1, time, pixels)
            time += length or 1 / self.rate
