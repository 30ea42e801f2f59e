"""Reading TIFF files, of any layout, byte order and sample type."""

import logging
import math
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
import tifffile
from PIL import ExifTags

from ..runtime.arrays import Array
from ..runtime.pool import thread_count
from . import pillow
from .orientation import stated_orientation, upright, upright_size
from .sample_types import MAX_PIXELS, TOO_LARGE, from_integers, with_rgba

_COLOUR_CHANNELS = {
    tifffile.PHOTOMETRIC.MINISWHITE: 1,
    tifffile.PHOTOMETRIC.MINISBLACK: 1,
    tifffile.PHOTOMETRIC.RGB: 3,
}

# Its remarks on odd tags would otherwise go to standard error.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


class Tiff:
    """The images in a file, without its thumbnails and masks."""

    def __init__(self, stream: BinaryIO) -> None:
        stream.seek(0)
        self._stream, self.file = stream, tifffile.TiffFile(stream)
        if not self.file.pages:
            raise ValueError("it is cut short before its first image")
        self.first: Any = next(self._pages(), self.file.pages.first)
        self.orientation = _orientation(self.first)

    def _pages(self) -> Iterator[Any]:
        page: Any
        for page in self.file.pages:
            # A thumbnail may hold the image itself in a subdirectory.
            for candidate in (page.pages or ()) if page.keyframe.is_reduced else (page,):
                if not (candidate.keyframe.is_reduced or candidate.keyframe.is_mask):
                    yield candidate

    def size(self) -> tuple[int, int]:
        _check_size(self.first)
        return upright_size(self.first.imagewidth, self.first.imagelength, self.orientation)

    def tag_bytes(self, code: int) -> bytes:
        """A tag's value as it is stored, whatever type the file gives it."""
        if (tag := self.first.tags.get(code)) is None:
            return b""
        self._stream.seek(tag.valueoffset)
        return self._stream.read(tag.valuebytecount)

    def picture(self) -> Array:
        pixels = next(self._frames_of(self.first))
        return from_integers(pixels) if _lacks_white_level(pixels) else pixels

    def frames(self) -> Iterator[Array]:
        for pixels in self._all_frames():
            # Not by their values, as in `picture`: every frame must have the same type.
            yield pixels.astype(np.float32) if _lacks_white_level(pixels) else pixels

    def _all_frames(self) -> Iterator[Array]:
        pages = self.file.pages
        if len(pages) == 1 and (series := self.file.series[0]).is_truncated:
            # ImageJ describes only the first frame of a large stack. The rest follow its pixels.
            page, start = self.first, series.dataoffset or 0
            _check_size(page)
            for offset in range(start, start + series.nbytes, page.nbytes):
                self.file.filehandle.seek(offset)
                stored = self.file.byteorder + page.dtype.char
                samples = self.file.filehandle.read_array(stored, page.size)
                yield from _as_shown(samples.reshape(page.shaped), page)
            return
        yield from self._frames_of(self.first)
        for page in self._pages():
            if page.offset != self.first.offset:
                yield from self._frames_of(page)
        self._stream.seek(pages.next_page_offset or 0)
        stated = (self.file.imagej_metadata or {}).get("images", 0)
        if any(self._stream.read(self.file.tiff.offsetsize)) or stated > len(pages):
            raise ValueError(f"it is cut short after {len(pages)} pages")

    def _frames_of(self, page: Any) -> Iterator[Array]:
        layout = page.keyframe
        _check_size(layout)
        ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))
        if max(ends, default=0) > self.file.filehandle.size and not layout.is_contiguous:
            raise ValueError("it is cut short")
        if layout.photometric in _COLOUR_CHANNELS and np.min(layout.bitspersample) >= 8:
            samples = page.asarray(maxworkers=thread_count())
            yield from _as_shown(samples.reshape(layout.shaped), layout)
        elif page.is_subifd:
            raise ValueError("it holds a camera's raw data, or another unknown kind of colour")
        else:  # Palettes, CMYK, Lab, YCbCr and samples of a few bits, which Pillow converts.
            image = pillow.open_image(self._stream)
            image.seek(page.index)
            yield pillow.decode(image)


def _check_size(page: Any) -> None:
    pixels = page.imagedepth * page.imagelength * page.imagewidth
    if pixels > MAX_PIXELS or math.prod(page.shaped) > 4 * MAX_PIXELS:
        raise ValueError(TOO_LARGE)


def _lacks_white_level(pixels: Array) -> bool:
    return pixels.dtype.kind == "i" or (pixels.dtype.kind == "u" and pixels.itemsize > 2)


def _orientation(page: Any) -> int:
    xmp = page.tags.valueof(ExifTags.Base.XMLPacket)
    return stated_orientation(
        page.tags.valueof(ExifTags.Base.Orientation), xmp if isinstance(xmp, bytes) else b""
    )


def _as_shown(samples: Array, page: Any) -> Iterator[Array]:
    """Upright images from tifffile's (planes, depth, H, W, interleaved samples)."""
    if samples.dtype.kind not in "uif" or not samples.size:
        raise ValueError("its samples are not real numbers")
    if samples.dtype == np.float16:
        samples = samples.astype(np.float32)
    for layer in np.moveaxis(samples, 0, -1):
        pixels = with_rgba(_colours_and_alpha(layer.reshape(*layer.shape[:2], -1), page))
        pixels = np.ascontiguousarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
        yield upright(pixels, _orientation(page))


def _colours_and_alpha(samples: Array, page: Any) -> Array:
    """Extra samples other than alpha are left out, as viewers leave them."""
    count = _COLOUR_CHANNELS[page.photometric]
    white = 1 if samples.dtype.kind == "f" else 2**page.bitspersample - 1
    colours = samples[..., :count]
    # tifffile also says "min is white" of a file that does not say.
    if page.tags.valueof("PhotometricInterpretation") == tifffile.PHOTOMETRIC.MINISWHITE:
        colours = ~colours if samples.dtype.kind == "i" else white - colours
    extra = page.extrasamples[0] if page.extrasamples else tifffile.EXTRASAMPLE.UNASSALPHA
    if samples.shape[2] <= count or extra == tifffile.EXTRASAMPLE.UNSPECIFIED:
        return colours
    alpha = samples[..., count : count + 1]
    if extra == tifffile.EXTRASAMPLE.ASSOCALPHA:  # The colours are premultiplied.
        straight = colours * (white / np.where(alpha > 0, alpha, 1))
        colours = straight if white == 1 else np.minimum(straight.round(), white)
    return np.dstack([colours.astype(samples.dtype), alpha])
