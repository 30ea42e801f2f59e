"""An image at every power-of-two size, from which patches of any size and angle are sampled.

All levels lie in one buffer of 16-bit values, with their edge pixels repeated all round. A pixel's
depth is 1 in a grey image, and otherwise 4: red, green, blue and a spare.
A level's memory is touched only once a patch needs it.
"""

import functools
import threading
from typing import Any

import numpy as np

from ..media.pictures import LUMA, Picture
from ..runtime.arrays import Array, Floats, Ints, Singles, plain, round_up
from ..runtime.compiling import inline, kernel, step
from ..runtime.elementary import maximum, minimum
from ..runtime.lanes import lanes, narrowed, to_float, to_int
from ..runtime.pool import run_with_helpers, thread_scratch
from ..runtime.tiling import spans
from . import settings
from .homographies import homography
from .interpolation import FRAME_SIZE, place_frame, sample, sampling_scratch

_WHITE = 4080  # 255 x 16, which leaves room for values 16 times the white.
_BEFORE, _AFTER = 1, 2  # The reach of a sample's 4 x 4 taps.
_RIM = _BEFORE + _AFTER
_BAND = 64
_FOUR_SINGLES = np.zeros(4, np.float32)
_UNMIXED, _TO_GREY = np.eye(3), np.array([LUMA] * 3)

WIDTH = 16


def tonal_range(picture: Picture) -> tuple[float, float]:
    """The black and the white that an image really uses, where its type's white is 1."""
    if picture.pixels.dtype == np.uint8:
        return 0.0, 1.0
    stride = max(1, round((picture.width * picture.height / 20_000) ** 0.5))
    sample = picture.pixels[::stride, ::stride]
    low, high = (float(v) / picture.white for v in np.quantile(sample, [0.001, 0.999]))
    black = low if low < 0 or 0.5 * high < low < 0.999 * high else 0.0
    white = max(high, black + (picture.peak - black) / 16)
    return black, white if white > black else black + 1


def blur_at(spacing: Any) -> Any:
    """The blur, in pixels, that suits samples this far apart."""
    return np.maximum(settings.BLUR * spacing, settings.FINEST_BLUR)


def upright_poses(centers: Floats, spacing: float) -> Floats:
    return np.column_stack([centers, np.full(len(centers), spacing), np.zeros(len(centers))])


def spread_over(count: int) -> Floats:
    """Points that cover the unit square evenly without following any grid (the R2 sequence)."""
    points: Floats = (0.5 + np.arange(count)[:, None] * [0.7548776662, 0.5698402910]) % 1
    return points


class Pyramid:
    """Levels of an opaque image, built on demand."""

    def __init__(self, picture: Picture, tones: tuple[float, float] | None = None) -> None:
        self.picture, self.tones = picture, tones or tonal_range(picture)
        self.depth = 1 if picture.is_grey else 4
        self._layout, start = _layout(picture.width, picture.height, self.depth)
        self.buffer = np.empty(start + WIDTH, np.uint16)  # Lanes may read a little past the end.
        self._finest, self._lock = len(self._layout), threading.Lock()

    def colours(self, tones: tuple[float, float] | None = None, *, grey: bool = False) -> Singles:
        """The (3, 4) map from stored values to RGB that runs from 0 to 1 over `tones`."""
        (own_black, own_white), (black, white) = self.tones, tones or self.tones
        gain = (own_white - own_black) / (white - black) / _WHITE
        colours = np.empty((3, 4), np.float32)
        colours[:, :3] = gain * (_TO_GREY if grey else _UNMIXED)
        colours[:, 3] = (own_black - black) / (white - black)
        return colours

    def levels(self, blurs: Floats) -> Ints:
        """Build the level that suits each blur. Give its row of `_layout`."""
        octaves = np.log2(np.maximum(2 * blurs, 1.0)).astype(np.int64)
        levels = self._layout.take(octaves, axis=0, mode="clip")
        self._build(int(levels[:, -1].min(initial=self._finest)))
        return levels

    def frames(self, poses: Floats, blur: Floats | float, rows: int, columns: int) -> Floats:
        """Say how to sample grids, from rows of centre x, centre y, pixel spacing and radians.

        Four more columns may give a slant, as `Candidates` has it but for each sample.
        `blur` is the standard deviation of each sample's footprint, in the image's pixels.
        """
        blurs, frames = np.full(len(poses), blur, float), np.empty((len(poses), FRAME_SIZE))
        _place_each(self.levels(blurs), plain(poses), blurs, rows, columns, frames)
        return frames

    def patches(
        self, poses: Floats, blur: Floats | float, rows: int, columns: int, colours: Singles
    ) -> Singles:
        """Sample (n, planes, rows, columns) patches, with a plane for each row of `colours`."""
        out = np.empty((len(poses), len(colours), rows * columns + WIDTH), np.float32)
        frames, scratch = self.frames(poses, blur, rows, columns), thread_scratch(sampling_scratch)
        _sample_each(self.buffer, frames, colours, rows, columns, scratch, out)
        return out[:, :, : rows * columns].reshape(-1, len(colours), rows, columns)

    def _build(self, wanted: int) -> None:
        with self._lock:
            if wanted >= self._finest:
                return
            first = min(wanted, 1)
            self._convert(first)
            levels = self._layout[first:] if self._finest > 1 else self._layout[:1]
            _complete(self.buffer, levels)
            self._finest = first

    def _convert(self, index: int) -> None:
        """Fill level 0, or level 1 without keeping level 0."""
        pixels, (start, stride, _, height) = self.picture.pixels, self._layout[index, :4].tolist()
        level = self.buffer[start : start + stride * (height + _RIM)].reshape(-1, stride)
        black, white = (tone * self.picture.white for tone in self.tones)
        rows_at_once = round_up(max(_BAND, 2**18 // pixels.shape[1]), 2)

        def convert(rows: range) -> None:
            band = plain(pixels[rows.start : rows.stop], pixels.dtype)
            target, gain = level[_BEFORE + (rows.start >> index) :], _WHITE / (white - black)
            two_rows = np.empty((2, self._layout[0, 1]), np.uint16)
            _quantize(band, black, gain, self.depth, bool(index), two_rows, target)

        run_with_helpers(convert, spans(len(pixels), rows_at_once))


@functools.lru_cache(64)
def _layout(width: int, height: int, depth: int) -> tuple[Ints, int]:
    """Each level's start, row length, width, height, depth and octave; and where the last ends."""
    levels, start = [], 0
    for octave in range(max(width, height).bit_length() + 1):
        levels.append([start, depth * (width + _RIM), width, height, depth, octave])
        start += depth * (width + _RIM) * (height + _RIM)
        width, height = (width + 1) // 2, (height + 1) // 2
    return np.array(levels), start


@kernel
def _place_each(
    levels: Ints, poses: Floats, blurs: Floats, rows: int, columns: int, frames: Floats
) -> None:
    for k in range(len(poses)):
        place_frame(levels[k], homography(poses[k]), blurs[k], rows, columns, frames[k])


@kernel
def _quantize(
    pixels: Array,
    black: float,
    gain: float,
    depth: int,
    halved: bool,
    two_rows: Array,
    level: Array,
) -> None:
    width, inside = pixels.shape[1], depth * _BEFORE
    for y in range(len(pixels)):
        row = two_rows[y % 2] if halved else level[y, inside:]
        _quantize_row(pixels[y].reshape(-1), width, black, np.float32(gain), depth, row)
        if halved and (y % 2 or y == len(pixels) - 1):
            for channel in range(depth):
                two_rows[0, depth * width + channel] = two_rows[0, depth * (width - 1) + channel]
                row[depth * width + channel] = row[depth * (width - 1) + channel]
            _halve_row(two_rows[0], row, (width + 1) // 2, depth, level[y // 2, inside:])


@step
def _quantize_row(
    source: Array, width: int, black: float, gain: np.float32, depth: int, target: Array
) -> None:
    """Each layout has a loop of its own, since only constant strides are vectorised."""
    if depth == 4:
        first = width - 1 if source.itemsize == 1 else 0
        for x in range(first):  # A pixel at a time. The next one's red is the spare.
            values = to_float(lanes(source, 4)[3 * x], lanes(_FOUR_SINGLES, 4))
            scaled = minimum(maximum((values - black) * gain + 0.5, 0.0), 65535.0)
            lanes(target, 4)[4 * x] = narrowed(to_int(scaled), lanes(target, 4))
        for x in range(first, width):
            for channel in range(3):
                target[4 * x + channel] = _stored(source[3 * x + channel], black, gain)
            target[4 * x + 3] = 0
    elif len(source) == width:
        for x in range(width):
            target[x] = _stored(source[x], black, gain)
    else:
        for x in range(width):
            target[x] = _stored(source[3 * x], black, gain)


@inline
def _stored(value: float, black: float, gain: np.float32) -> int:
    scaled = np.float32(value - black) * gain + np.float32(0.5)
    return int(np.int32(min(max(scaled, np.float32(0)), np.float32(65535))))


@step
def _halve_row(upper: Array, lower: Array, width: int, depth: int, out: Array) -> None:
    if depth == 1:
        for x in range(width):
            out[x] = (2 + upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]) >> 2
        return
    above, below, means = lanes(upper, 4), lanes(lower, 4), lanes(out, 4)
    for k in range(0, 8 * width, 8):
        total = to_int(above[k]) + to_int(above[k + 4]) + to_int(below[k]) + to_int(below[k + 4])
        means[k // 2] = narrowed((total + 2) >> 2, means)


@kernel
def _complete(buffer: Array, levels: Ints) -> None:
    """Given the inside of the first of some levels, halve it into the others, and rim them all."""
    for index in range(len(levels)):
        start, stride, width, height, depth, _ = levels[index]
        for y in range(height):
            row = buffer[start + (y + _BEFORE) * stride :]
            if index:
                finer, finer_stride = levels[index - 1, 0], levels[index - 1, 1]
                upper = buffer[finer + (2 * y + _BEFORE) * finer_stride + depth * _BEFORE :]
                _halve_row(upper, upper[finer_stride:], width, depth, row[depth * _BEFORE :])
            for k in range(depth):
                row[k] = row[depth + k]
            for k in range(depth * (_BEFORE + width), stride):
                row[k] = row[k - depth]
        for k in range(start, start + stride):
            buffer[k] = buffer[k + stride]
        for k in range(start + (_BEFORE + height) * stride, start + (_RIM + height) * stride):
            buffer[k] = buffer[k - stride]


@kernel
def _sample_each(
    buffer: Array,
    frames: Floats,
    colours: Singles,
    rows: int,
    columns: int,
    scratch: Singles,
    out: Singles,
) -> None:
    for index in range(len(frames)):
        sample(buffer, frames[index], colours, (0, 0, rows, columns), scratch, out[index])
