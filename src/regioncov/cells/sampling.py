"""An image at every power-of-two size, from which patches of any size and angle are sampled.

All levels lie in one buffer of 16-bit red, green, blue and a spare, with their edge pixels
repeated all round. A level's memory is touched only once a patch needs it.
"""

import threading
from typing import Any

import numpy as np

from ..media.pictures import LUMA, Picture
from ..runtime.arrays import Array, Floats, Ints, Singles, aligned, plain, round_up
from ..runtime.blocks import TILE, eight_from, store_tile, transposed_tile
from ..runtime.compiling import inline, kernel, step
from ..runtime.elementary import maximum, minimum
from ..runtime.lanes import Lanes, floor, lanes, to_float
from ..runtime.pool import thread_scratch
from ..runtime.tiling import spans
from . import settings
from .homographies import Homography, homography, product, similarity

_WHITE = 4080  # 255 x 16, which leaves room for values 16 times the white.
_BEFORE, _AFTER = 1, 2  # The reach of a sample's 4 x 4 taps.
_BAND = 64
_UNMIXED, _TO_GREY = np.eye(3), np.array([LUMA] * 3)

FRAME_SIZE = 13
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
        depth = max(picture.width, picture.height).bit_length() + 1
        self._sizes = -(
            -np.array([picture.width, picture.height]) // (1 << np.arange(depth))[:, None]
        )
        self._padded = self._sizes + _BEFORE + _AFTER
        self._starts = np.cumsum([0, *(4 * self._padded.prod(axis=1))])
        self._layout: Ints = np.column_stack(
            [self._starts[:-1], 4 * self._padded[:, 0], self._sizes, np.arange(depth)]
        )
        self.buffer = np.empty(self._starts[-1], np.uint16)
        self._finest, self._lock = depth, threading.Lock()

    def colours(self, tones: tuple[float, float] | None = None, *, grey: bool = False) -> Singles:
        """The (3, 4) map from stored values to RGB that runs from 0 to 1 over `tones`."""
        (own_black, own_white), (black, white) = self.tones, tones or self.tones
        gain = (own_white - own_black) / (white - black) / _WHITE
        colours = np.empty((3, 4), np.float32)
        colours[:, :3] = gain * (_TO_GREY if grey else _UNMIXED)
        colours[:, 3] = (own_black - black) / (white - black)
        return colours

    def levels(self, blurs: Floats) -> Ints:
        """Build the level that suits each blur. Give its start, row length, size and octave."""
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
        """Sample (n, 3, rows, columns) patches."""
        out = np.empty((len(poses), 3, rows * columns + WIDTH), np.float32)
        frames, scratch = self.frames(poses, blur, rows, columns), thread_scratch(sampling_scratch)
        _sample_each(self.buffer, frames, colours, rows, columns, scratch, out)
        return out[:, :, : rows * columns].reshape(-1, 3, rows, columns)

    def _level(self, index: int) -> Array:
        columns, rows = self._padded[index]
        return self.buffer[self._starts[index] : self._starts[index + 1]].reshape(rows, columns, 4)

    def _build(self, wanted: int) -> None:
        with self._lock:
            if wanted >= self._finest:
                return
            first = min(wanted, 1)
            self._convert(first)
            for index in range(first, len(self._sizes) if self._finest > 1 else 1):
                level = self._level(index)
                if index > first:
                    _halve(self._level(index - 1), level, 0, int(self._sizes[index, 1]))
                level[:, :_BEFORE], level[:, -_AFTER:] = (
                    level[:, _BEFORE, None],
                    level[:, -_AFTER - 1, None],
                )
                level[:_BEFORE], level[-_AFTER:] = level[_BEFORE], level[-_AFTER - 1]
            self._finest = first

    def _convert(self, index: int) -> None:
        """Fill level 0, or level 1 without keeping level 0."""
        pixels, level = self.picture.pixels, self._level(index)
        black, white = (tone * self.picture.white for tone in self.tones)

        # Not on the pool: its workers may be waiting for the lock that this call holds.
        for rows in spans(len(pixels), round_up(max(_BAND, 2**18 // pixels.shape[1]), 2)):
            band, count = plain(pixels[rows.start : rows.stop], pixels.dtype), len(rows)
            target = (
                np.empty((count + 2, self._padded[0, 0], 4), np.uint16)
                if index
                else level[rows.start :]
            )
            _quantize(band, black, _WHITE / (white - black), target)
            if index:
                target[count + 1] = target[count]
                target[:, -_AFTER] = target[:, -_AFTER - 1]
                _halve(target, level, rows.start // 2, (count + 1) // 2)


@step
def place_frame(
    level: Ints, grid: Homography, blur: float, rows: int, columns: int, frame: Floats
) -> None:
    """Fill a frame, given the homography from a grid's samples, about its middle, to the image.

    A frame is the level's start, row length, last column and last row; the first sample's place in
    it; the steps along a row and down a column; the variance that the taps must add; and the steps
    of the divisor of perspective, which is 1 at the first sample.
    """
    shrink = 0.5 ** level[4]
    from_corner = similarity((1 - columns) / 2, (1 - rows) / 2, 1.0, 0.0)
    m = product(similarity(-0.5, -0.5, shrink, 0.0), product(grid, from_corner))
    frame[0], frame[1], frame[2], frame[3] = level[0], level[1], level[2] - 1, level[3] - 1
    frame[4], frame[6], frame[8] = m[2] / m[8], m[0] / m[8], m[1] / m[8]
    frame[5], frame[7], frame[9] = m[5] / m[8], m[3] / m[8], m[4] / m[8]
    frame[10], frame[11], frame[12] = (blur * shrink) ** 2 - 1 / 12, m[6] / m[8], m[7] / m[8]


@kernel
def _place_each(
    levels: Ints, poses: Floats, blurs: Floats, rows: int, columns: int, frames: Floats
) -> None:
    for k in range(len(poses)):
        place_frame(levels[k], homography(poses[k]), blurs[k], rows, columns, frames[k])


@kernel
def _quantize(pixels: Array, black: float, gain: float, level: Array) -> None:
    scale, shift = np.float32(gain), np.float32(0.5)
    for y in range(len(pixels)):
        source, target = pixels[y].reshape(-1), level[y + _BEFORE, _BEFORE:].reshape(-1)
        if pixels.shape[2] == 3:
            for x in range(pixels.shape[1]):
                for channel in range(3):
                    target[4 * x + channel] = _stored(source[3 * x + channel], black, scale, shift)
                target[4 * x + 3] = 0
        else:
            for x in range(pixels.shape[1]):
                value = _stored(source[x], black, scale, shift)
                for channel in range(4):
                    target[4 * x + channel] = value


@inline
def _stored(value: float, black: float, scale: np.float32, shift: np.float32) -> int:
    scaled = np.float32(value - black) * scale + shift
    return int(np.int32(min(max(scaled, np.float32(0)), np.float32(65535))))


@kernel
def _halve(source: Array, target: Array, top: int, rows: int) -> None:
    for y in range(rows):
        upper, lower = source[2 * y + _BEFORE, _BEFORE:], source[2 * y + _BEFORE + 1, _BEFORE:]
        out = target[top + y + _BEFORE, _BEFORE:]
        a, b, c = upper.reshape(-1), lower.reshape(-1), out.reshape(-1)
        for x in range(target.shape[1] - _BEFORE - _AFTER):
            for k in range(4):
                total = np.uint32(a[8 * x + k]) + a[8 * x + 4 + k] + b[8 * x + k] + b[8 * x + 4 + k]
                c[4 * x + k] = (total + 2) >> 2


def sampling_scratch() -> Singles:
    scratch = aligned(2 * WIDTH + 7, WIDTH, dtype=np.float32, zero=True)
    scratch[-1] = np.arange(WIDTH)
    return scratch


@inline
def _taps(place: Lanes, variance: float) -> tuple[Lanes, ...]:
    """Linear interpolation, widened so that its variance is the same between any two pixels."""
    right = place - floor(place)
    left = 1.0 - right
    side = minimum(maximum(0.5 * (variance - left * right), 0.0), 1 / 3)
    return (
        side * left,
        left + side * (right - 2.0 * left),
        right + side * (left - 2.0 * right),
        side * right,
    )


@step
def sample(
    buffer: Array,
    frame: Floats,
    colours: Singles,
    top: int,
    left: int,
    rows: int,
    columns: int,
    scratch: Singles,
    out: Singles,
) -> None:
    """Write part of a frame's grid to `out[channel]`, row after row, and a little beyond."""
    stored, work, planes = lanes(buffer, WIDTH), lanes(scratch, WIDTH), lanes(out, WIDTH)
    start, stride, ramp = int(frame[0]), int(frame[1]), work[len(scratch) - 1]
    for v in range(top, top + rows):
        for first in range(0, columns, WIDTH):
            u = left + first
            x = (frame[4] + frame[6] * u + frame[8] * v) + frame[6] * ramp
            y = (frame[5] + frame[7] * u + frame[9] * v) + frame[7] * ramp
            if frame[11] or frame[12]:
                divisor = maximum((1 + frame[11] * u + frame[12] * v) + frame[11] * ramp, 1e-3)
                x, y = x / divisor, y / divisor
            x, y = minimum(maximum(x, 0.0), frame[2]), minimum(maximum(y, 0.0), frame[3])
            work[32], work[33] = floor(x), floor(y)
            work[34], work[35], work[36], work[37] = _taps(y, frame[10])
            # One vector holds four neighbouring pixels, so a sample's four rows are four loads.
            for lane in range(min(WIDTH, columns - first)):
                at = start + int(scratch[33, lane]) * stride + 4 * int(scratch[32, lane])
                total = scratch[34, lane] * to_float(stored[at], work)
                for tap in range(1, 4):
                    total += scratch[34 + tap, lane] * to_float(stored[at + tap * stride], work)
                work[lane] = total
            for lane in (0, TILE):
                for entry in (0, TILE):
                    tile = transposed_tile(lanes(scratch, TILE), eight_from(lane), entry)
                    store_tile(lanes(scratch, TILE), WIDTH + entry, lane, tile)
            w0, w1, w2, w3 = _taps(x, frame[10])
            red = w0 * work[16] + w1 * work[20] + w2 * work[24] + w3 * work[28]
            green = w0 * work[17] + w1 * work[21] + w2 * work[25] + w3 * work[29]
            blue = w0 * work[18] + w1 * work[22] + w2 * work[26] + w3 * work[30]
            for channel in range(3):
                mix = colours[channel]
                value = mix[0] * red + mix[1] * green + mix[2] * blue + mix[3]
                planes[channel, (v - top) * columns + first] = value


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
        sample(buffer, frames[index], colours, 0, 0, rows, columns, scratch, out[index])
