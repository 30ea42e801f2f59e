"""Faulkner's five transforms. Each yields an image per value, which the next may overwrite."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...cells.sampling import Pyramid
from ...media.blur import gaussian_blur
from ...media.pictures import Picture
from ...runtime.arrays import Floats, Singles

_NOISE_MEAN = 0.1


@dataclass(frozen=True)
class Subject:
    """An image, and the square of it that is studied."""

    picture: Picture
    box: tuple[int, int, int, int]
    seed: Sequence[int]

    def planes(self) -> Singles:
        """The square as (3, side, side) floats."""
        square = self.picture.cropped(self.box).floats(np.float32).transpose(2, 0, 1)
        return np.ascontiguousarray(np.broadcast_to(square, (3, *square.shape[1:])))

    def square(self) -> Picture:
        return self.as_picture(self.planes())

    def as_picture(self, planes: Singles) -> Picture:
        return self.picture.with_pixels(planes.transpose(1, 2, 0))


type Series = Callable[[Subject, Sequence[float]], Iterator[Picture]]
type CustomTransform = Callable[[Floats, float], ArrayLike]


def side_for_rotation(side: int) -> int:
    """The side of the image that a square needs, to rotate without leaving it."""
    return math.ceil((side - 1) * math.sqrt(2)) + 1


def rotation(subject: Subject, degrees: Sequence[float]) -> Iterator[Picture]:
    """Anticlockwise. The whole image is rotated, and then the same square is taken."""
    x0, y0, x1, y1 = subject.box
    pyramid = Pyramid(subject.picture, (0.0, 1.0))
    for angle in degrees:
        pose = np.array([[(x0 + x1) / 2, (y0 + y1) / 2, 1, -math.radians(angle)]])
        yield subject.as_picture(pyramid.patches(pose, 0.0, y1 - y0, x1 - x0, pyramid.colours())[0])


def blur(subject: Subject, sigmas: Sequence[float]) -> Iterator[Picture]:
    """A Gaussian, cut off at a window of about sigma pixels. Edge pixels repeat."""
    planes = subject.planes()
    for sigma in sigmas:
        blurred = [gaussian_blur(plane, sigma, math.ceil(sigma / 2), "edge") for plane in planes]
        yield subject.as_picture(np.array(blurred))


def noise(subject: Subject, variances: Sequence[float]) -> Iterator[Picture]:
    """Gaussian with a mean of 0.1, clipped. One draw is scaled to every variance."""
    planes = subject.planes() + np.float32(_NOISE_MEAN)
    draw = np.random.default_rng(subject.seed).standard_normal(planes.shape, np.float32)
    out = np.empty_like(planes)
    for variance in variances:
        np.multiply(draw, math.sqrt(variance), out=out)
        out += planes
        yield subject.as_picture(np.clip(out, 0, 1, out=out))


def _hsv_series(subject: Subject, changes: Sequence[tuple[float, float]]) -> Iterator[Picture]:
    """Add to HSV's saturation and value, using RGB = V (1 - S H), where H depends on hue alone."""
    planes = subject.planes()
    value = planes.max(axis=0)
    chroma = value - planes.min(axis=0)
    saturation = chroma / np.where(value > 0, value, 1)
    hue = (value - planes) / np.where(chroma > 0, chroma, 1)
    hue[1:, chroma == 0] = 1  # Grey has the hue 0, which is red.
    out = np.empty_like(planes)
    for more_saturation, more_value in changes:
        changed = np.clip(value + more_value, 0, 1)
        np.multiply(hue, np.clip(saturation + more_saturation, 0, 1) * changed, out=out)
        yield subject.as_picture(np.subtract(changed, out, out=out))


def brightness(subject: Subject, amounts: Sequence[float]) -> Iterator[Picture]:
    return _hsv_series(subject, [(0.0, amount) for amount in amounts])


def saturation(subject: Subject, amounts: Sequence[float]) -> Iterator[Picture]:
    return _hsv_series(subject, [(amount, 0.0) for amount in amounts])


def custom(
    function: CustomTransform, subject: Subject, values: Sequence[float]
) -> Iterator[Picture]:
    square = subject.planes().transpose(1, 2, 0)
    for value in values:
        yield Picture(
            function(square.astype(np.float64, order="C"), value), "The transform's result"
        )


def _steps(first: float, last: float, step: float) -> tuple[float, ...]:
    return tuple((np.arange(first, last + step / 2, step).round(6) + 0.0).tolist())


TRANSFORMS: dict[str, tuple[Series, tuple[float, ...], str]] = {
    "rotation": (rotation, _steps(5, 355, 5), "Degrees"),
    "blur": (blur, _steps(2, 100, 2), "Sigma in pixels"),
    "noise": (noise, _steps(0.05, 0.75, 0.05), "Variance"),
    "brightness": (brightness, _steps(-1, 1, 0.1), "Added to HSV's value"),
    "saturation": (saturation, _steps(-1, 1, 0.1), "Added to HSV's saturation"),
}
"""Each with the paper's values, and what they measure."""
