"""Comparing two image files: align them, then measure what they share and what only one has."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from ...media.drawing import displayable
from ...media.image_reader import read_reduced
from ...media.pictures import Picture
from ...runtime.arrays import Array, Floats, Ints
from ..alignment import align
from ..sketches import onto
from .differences import TILE, Differences, measure_differences
from .files import File
from .printing import print_share

_LEAST_SIDE = 1024  # Pixels: a JPEG is decoded no smaller, which keeps a page's print legible.
_MOST_SAMPLES = 3e6
_SPACING = 1.5  # Pixels of the coarser image. Finer detail is mostly its resampler's.
_FEW_SAMPLES = 130  # A side. A smaller image gets one a pixel, or its letters would be blots.
_FILTER = Image.Resampling.BICUBIC
_FIRST_LEVEL, _LEVEL_RATIO, _STEPS = 40, 3, 4  # Samples a side; a level corrects a sample or so.
_DOUBTFUL = 0.08, 0.2  # A usual difference that may be a weave too fine for the reduced levels.
_RIM = 1.5  # Samples at the rim of the overlap, into which a border bleeds.
_RINGING = 4  # Pixels beside an edge.
_SAME, _INK = 4, 24  # Levels from a band's own colour.
_TINT = 71, 23, 97  # Levels added to the background, for a colour that nobody draws in.
_UNIT = np.array([0.0, 0, 1, 1])
_ONE_PAIR = np.zeros((1, 2), np.int64)


def _on_tinted_backdrop(picture: Picture) -> Array:
    """On the usual grey, all grey emblems with transparent surroundings would be alike."""
    if picture.alpha is None or not picture.alpha.any():
        return displayable(picture)
    pixels, clear = displayable(picture).copy(), 1 - picture.alpha / np.float32(picture.white)
    for channel, tint in enumerate(_TINT):
        pixels[..., channel] = np.clip(pixels[..., channel] + tint * clear + 0.5, 0, 255)
    return pixels


def _as_rgb(picture: Picture) -> Image.Image:
    if picture.channels == 1 and picture.pixels.dtype == np.uint8:  # NumPy repeats it slowly.
        return Image.fromarray(picture.pixels[..., 0]).convert("RGB")
    return Image.fromarray(_on_tinted_backdrop(picture))


class Decoded:
    """An image file's pixels, ready for sampling."""

    def __init__(self, file: File) -> None:
        picture = Picture(read_reduced(file.path, _LEAST_SIDE), str(file.path))
        if picture.channels not in (1, 3, 4):
            raise ValueError(f"{file.path} has more bands than are compared.")
        self.deep = picture.pixels.dtype != np.uint8
        self.colour = _as_rgb(picture)
        self.grey, self.extent = self.colour.convert("L"), np.array(self.colour.size)
        self._corner = np.array(2 * self.colour.size)
        self.size, self.printed = np.array([file.width, file.height]), print_share(self.grey)

    def sides(self, pose: Floats) -> Floats:
        """The decoded pixels along each axis of the square that `pose` brings here."""
        sides: Floats = self.extent @ np.abs(pose[:2, :2])
        return sides

    def sample(self, pose: Floats, shape: Ints, *, colour: bool = False) -> Array:
        """`shape` is columns and rows. Colour is YCbCr.

        Not by the matcher's pyramid, whose aliasing is as strong as a changed digit in small print.
        """
        swapped = pose[0, 0] == 0
        box = (_within(pose) * self._corner).tolist()
        size = (shape[::-1] if swapped else shape).tolist()
        if colour:
            image = self.colour.resize(size, _FILTER, box, 3).convert("YCbCr")
        else:
            image = self.grey.resize(size, Image.Resampling.BILINEAR, box, 2)
        if swapped:
            image = image.transpose(Image.Transpose.TRANSPOSE)
        flips = Image.Transpose.FLIP_LEFT_RIGHT, Image.Transpose.FLIP_TOP_BOTTOM
        for flip, direction in zip(flips, pose[0, :2] + pose[1, :2], strict=True):
            image = image.transpose(flip) if direction < 0 else image
        return np.array(image)


class Strip(NamedTuple):
    """What one image has beyond one side of the overlap."""

    end: float
    """The fraction of its outermost line that is of one grey."""
    ground: float
    """The fraction of all of it that is."""
    ink: float
    """The fraction that is far from that grey."""
    edge: float
    """The fraction of the overlap's rim that is not of that grey."""


class Extent(NamedTuple):
    """How one of the two images holds their overlap."""

    share: float
    """Of the image's area."""
    sides: list[float]
    """In the file's pixels, along the first image's axes."""
    strips: list[Strip]
    printed: float
    """The fraction of all the image's detail that is print."""


class Comparison(NamedTuple):
    pose: Floats
    extents: tuple[Extent, Extent]
    differences: Differences
    same_size: bool
    """Whether the files have the same width and height, either way round."""


def compare(first: Decoded, second: Decoded, pose: Floats) -> Comparison | None:
    """`pose` is rough, from the first to the second. None if it leaves too little to compare."""
    if _share_a_grid(first, second):
        return _measured(first, second, _nearest_turn(pose))
    sides = _overlap(first, second, pose)[1]
    levels = int(math.log(max(math.sqrt(sides.prod()) / 2 / _FIRST_LEVEL, 1), _LEVEL_RATIO))
    for level in range(levels, -1, -1):
        pose = _aligned(first, second, pose, 2 * _LEVEL_RATIO**level)
    found = _measured(first, second, pose)
    if found and _DOUBTFUL[0] < found.differences.usual < _DOUBTFUL[1]:
        return _measured(first, second, _aligned(first, second, pose, 1))
    return found


def _same_size(first: Decoded, second: Decoded) -> bool:
    return sorted(first.size) == sorted(second.size)


def _share_a_grid(first: Decoded, second: Decoded) -> bool:
    """A copy of the same size lies pixel on pixel, unless a reduced decoding padded its last one.

    Aligning it would only follow added text or another recipe for grey, or hide a camera's shake.
    """
    padded = any((each.size % each.extent).any() for each in (first, second))
    return _same_size(first, second) and not padded


def _nearest_turn(pose: Floats) -> Floats:
    """The rotation or mirroring of the whole unit square, without the shift and the stretch."""
    turn = np.sign(pose)
    turn[:2, 2] = turn[:2, :2].sum(axis=1) < 0
    return turn


def _aligned(first: Decoded, second: Decoded, pose: Floats, reduction: int) -> Floats:
    frame, sides = _overlap(first, second, pose)
    if not sides.any():
        return pose
    shape = np.minimum(sides, np.maximum(sides / reduction, _FIRST_LEVEL)).astype(np.int64)
    fixed, moving = first.sample(frame, shape), second.sample(pose @ frame, shape)
    correction = align(fixed[None], moving[None], _ONE_PAIR, np.eye(3)[None], _STEPS)[0][0]
    improved: Floats = pose @ frame @ correction @ np.linalg.inv(frame)
    return improved


def _measured(first: Decoded, second: Decoded, pose: Floats) -> Comparison | None:
    frame, sides = _overlap(first, second, pose)
    if not sides.any():
        return None
    inner = frame @ onto(np.concatenate([_RIM / sides, 1 - _RIM / sides]))
    shape = (sides - 2 * _RIM - 2).astype(np.int64) // TILE * TILE + 2
    a, b = first.sample(inner, shape, colour=True), second.sample(pose @ inner, shape, colour=True)
    extents = _extent(first, frame), _extent(second, pose @ frame)
    return Comparison(pose, extents, measure_differences(a, b), _same_size(first, second))


def _bounds(pose: Array) -> Floats:
    """The box to which a pose takes the unit square."""
    (a, b, x0), (c, d, y0), _ = pose.tolist()  # Python's floats are quicker for so few.
    x1, y1 = x0 + a + b, y0 + c + d
    return np.array([min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)])


def _within(pose: Array) -> Floats:
    """The part of that box that is in the unit square."""
    return np.minimum(np.maximum(_bounds(pose), 0), 1)


def _overlap(first: Decoded, second: Decoded, pose: Floats) -> tuple[Floats, Floats]:
    """The matrix from the unit square to the part of the first that the second also shows.

    Also the samples that it deserves each way, or zeros if they are too few.
    """
    frame = onto(_within(np.linalg.inv(pose)))
    sides = np.minimum(first.sides(frame), second.sides(pose @ frame))
    side = math.sqrt(sides[0] * sides[1])
    sides /= max(1, min(side / _FEW_SAMPLES, _SPACING), side / math.sqrt(_MOST_SAMPLES))
    return frame, sides * (min(sides) >= 2 * TILE + 2 * _RIM)


def _extent(picture: Decoded, frame: Floats) -> Extent:
    box, strips = _bounds(frame), []
    for side in range(4):
        axis, pixel = side % 2, (1 if side > 1 else -1) / picture.extent[side % 2]
        if (width := (_UNIT[side] - box[side]) / pixel) < 2:
            continue
        beyond, rim = _UNIT.copy(), box.copy()
        beyond[[axis, axis + 2]] = box[side] + min(_RINGING, width - 1) * pixel, _UNIT[side]
        rim[[axis, axis + 2]] = box[side] - 2 * pixel, box[side] - 4 * pixel
        outer, inner = (_coarsely(picture, onto(part)) for part in (beyond, rim))
        last = outer.take(-1, axis=1 - axis)
        ground = np.int16(np.sort(last)[len(last) // 2])
        end, outside, inside = (np.abs(part - ground) for part in (last, outer, inner))
        shares = end <= _SAME, outside <= _SAME, outside > _INK, inside > _SAME
        strips.append(Strip(*(np.count_nonzero(part) / part.size for part in shares)))
    sides = picture.size @ np.abs(frame[:2, :2])
    return Extent(float((box[2:] - box[:2]).prod()), sides.tolist(), strips, picture.printed)


def _coarsely(picture: Decoded, frame: Floats) -> Array:
    """Samples two pixels apart, which no print is too fine for."""
    return picture.sample(frame, np.ceil(picture.sides(frame) / 2).astype(np.int64))
