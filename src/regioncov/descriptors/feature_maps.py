"""Feature maps, computed a band of rows at a time so that no whole map need be held."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from ..media.pictures import LUMA, Picture, PictureLike, as_picture, check_finite
from ..runtime.arrays import Floats, aligned, plain, real_array, round_up
from ..runtime.compiling import kernel
from ..runtime.pool import for_slices
from ..spd.stacks import MAX_DIMENSION
from .feature_kernels import WIDTH, fill_features, fill_lab
from .features import FIRST_BAND, FIRST_GABOR, LAB_B, LAB_L, Features, feature_codes
from .gabor import REACH, fill_gabor

_BAND_VALUES = 2**16  # A band, and the windows that end in it, then stay in cache.


class FeatureSource:
    """An image's features, for any part of it."""

    def __init__(self, picture: Picture, features: Features) -> None:
        if callable(features):
            values = picture.floats()
            given = features(values[..., 0] if picture.channels == 1 else values)
            picture, features = _own_features(picture, given), "channels"
        self.codes = feature_codes(features, picture.channels)
        self.d = len(self.codes)
        if self.d > MAX_DIMENSION:
            raise ValueError(f"There are {self.d} features; the limit is {MAX_DIMENSION}.")
        self.picture = picture if max(self.codes) >= FIRST_BAND else picture.opaque()
        self._slots = np.full(max(FIRST_BAND, max(self.codes) + 1), -1)
        self._slots[self.codes] = np.arange(self.d)
        self._has_lab = any(LAB_L <= code <= LAB_B for code in self.codes)
        self._has_gabor = any(FIRST_GABOR <= code < FIRST_BAND for code in self.codes)
        # Then a feature that looks flat is flat. The others can vary by any amount.
        smooth = picture.pixels.dtype.kind == "f" or self._has_lab or self._has_gabor
        self.varies_in_steps = not smooth

    def bands(
        self, x0: int, y0: int, x1: int, y1: int, values: int = _BAND_VALUES
    ) -> Iterator[tuple[int, Floats]]:
        """Yield each band's first row and its (d, rows, padded width) planes, which are reused."""
        width = round_up(x1 - x0, WIDTH)
        height = min(max(values // (self.d * width), 2 * REACH if self._has_gabor else 8), y1 - y0)
        ramp = np.arange(x0, x0 + width, dtype=np.float64)
        bands = luma = planes = ramp[:0]
        for top in range(y0, y1, height):
            rows = min(height, y1 - top)
            if top == y0 or rows < height:
                bands = aligned(self.picture.channels, rows + 2, width + WIDTH, zero=True)
                luma, planes = aligned(rows + 2, width + WIDTH), aligned(self.d, rows, width)
            self._copy_with_margin(x0, top, bands[:, :, : x1 - x0 + 2])
            fill_features(bands, luma, ramp, float(top), self._slots, planes)
            if self._has_lab:
                fill_lab(bands, self._slots, planes)
            if self._has_gabor:
                wide = self._luma(x0 - REACH, top - REACH, x0 + width + REACH, top + rows + REACH)
                fill_gabor(wide, self._slots[FIRST_GABOR:FIRST_BAND], planes)
            yield top, planes

    def _luma(self, x0: int, y0: int, x1: int, y1: int) -> Floats:
        """Of a box that may go past the image's edge, whose pixels are then repeated."""
        part = self.picture.pixels[max(y0, 0) : y1, max(x0, 0) : x1]
        weights = np.divide(LUMA if part.shape[2] >= 3 else [1], self.picture.white)
        luma = sum(part[..., k].astype(np.float64) * weight for k, weight in enumerate(weights))
        top, left = max(-y0, 0), max(-x0, 0)
        after = y1 - y0 - top - part.shape[0], x1 - x0 - left - part.shape[1]
        return plain(np.pad(luma, ((top, after[0]), (left, after[1])), "edge"))

    def _copy_with_margin(self, x0: int, y0: int, out: Floats) -> None:
        """Past the image's edge, the margin repeats the edge's pixels."""
        left, top = int(x0 == 0), int(y0 == 0)
        part = self.picture.pixels[
            y0 - 1 + top : y0 - 1 + out.shape[1], x0 - 1 + left : x0 - 1 + out.shape[2]
        ]
        bottom, right = top + part.shape[0], left + part.shape[1]
        np.copyto(out[:, top:bottom, left:right], part.transpose(2, 0, 1))
        if left:
            out[:, :, 0] = out[:, :, 1]
        if right < out.shape[2]:
            out[:, :, right] = out[:, :, right - 1]
        if top:
            out[:, 0] = out[:, 1]
        if bottom < out.shape[1]:
            out[:, bottom] = out[:, bottom - 1]
        if self.picture.white != 1:
            out *= 1 / self.picture.white


def _own_features(picture: Picture, given: ArrayLike) -> Picture:
    values = real_array(given, "The result of the features callable")
    if values.ndim not in (2, 3) or values.shape[:2] != picture.pixels.shape[:2] or not values.size:
        raise ValueError(
            f"The features callable must return ({picture.height}, {picture.width}, d) for this "
            f"image, not {values.shape}."
        )
    values = np.atleast_3d(values if values.dtype.kind == "f" else values.astype(np.float64))
    check_finite(values, "The result of the features callable")
    return picture.with_pixels(values)


def feature_map(image: PictureLike, *, features: Features = "tuzel") -> Floats:
    """Compute the features of every pixel.

    Parameters
    ----------
    image : path, Pillow image or array
    features : str, sequence of str or callable
        See `feature_names`. A callable gets the image as floats from 0 to 1, (H, W) or
        (H, W, channels), and returns (H, W, d).

    Returns
    -------
    (H, W, d) ndarray

    Examples
    --------
    >>> feature_map(np.zeros((4, 6)), features="xy+gray")[2, 5]
    array([5., 2., 0.])
    """
    source = FeatureSource(as_picture(image), features)
    height, width = source.picture.height, source.picture.width
    result = np.empty((height, width, source.d))

    def work(rows: slice) -> None:
        for top, planes in source.bands(0, rows.start, width, rows.stop):
            _interleave(planes, result[top : top + planes.shape[1]])

    for_slices(work, height, 128)
    return result


@kernel
def _interleave(planes: Floats, out: Floats) -> None:
    for y in range(len(out)):
        for x in range(out.shape[1]):
            for i in range(len(planes)):
                out[y, x, i] = planes[i, y, x]
