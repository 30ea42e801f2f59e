"""The example to look for: its pixels, which of them count, and what surrounds them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..media.boxes import pixel_box
from ..media.pictures import Picture, as_picture
from ..runtime.arrays import Singles

MIN_SIDE = 4
_SURROUNDINGS = 12


@dataclass(frozen=True)
class Example:
    picture: Picture
    """A copy of the crop, so that the caller may reuse its own array."""
    mask: Singles | None
    """The caller's mask, from 0 to 1, without the alpha."""
    frame: tuple[Picture, tuple[int, int, int, int]] | None = None
    """A copy of the image around a `box`, and the box in it."""
    label: str = ""
    """The name of the thing that it shows, where several things compete."""

    @classmethod
    def cut(
        cls, whole: Picture, box: ArrayLike | None, mask: ArrayLike | None, *, framed: bool = True
    ) -> Example:
        bounds = (0, 0, whole.width, whole.height) if box is None else pixel_box(box, whole, "box")
        crop = whole.with_pixels(whole.cropped(bounds).pixels.copy())
        if min(crop.width, crop.height) < MIN_SIDE:
            raise ValueError(
                f"{crop.name} is {crop.width} x {crop.height} pixels, which is too small to match. "
                f"It needs {MIN_SIDE} each way."
            )
        weights = None if mask is None else _checked_mask(mask, whole, bounds)
        if not framed or crop.pixels.shape == whole.pixels.shape:
            return cls(crop, weights)
        reach = round(_SURROUNDINGS * (crop.width * crop.height) ** 0.5)
        left, top = max(bounds[0] - reach, 0), max(bounds[1] - reach, 0)
        around = whole.cropped((left, top, bounds[2] + reach, bounds[3] + reach))
        inner = (bounds[0] - left, bounds[1] - top, bounds[2] - left, bounds[3] - top)
        return cls(crop, weights, (around.with_pixels(around.pixels.copy()), inner))

    def weights(self) -> Singles | None:
        """How much each pixel counts, by the mask and the alpha; None when all count in full."""
        weights = self.mask
        if (alpha := self.picture.alpha) is not None:
            opacity = np.clip(alpha / np.float32(self.picture.white), 0, 1, dtype=np.float32)
            weights = opacity if weights is None else weights * opacity
        if weights is not None and not weights.any():
            raise ValueError(
                f"{self.picture.name} is fully transparent or masked, so there is nothing to match."
            )
        return None if weights is None or weights.min() == 1 else weights

    def flat_error(self) -> ValueError:
        return ValueError(
            f"{self.picture.name} is one flat colour, so there is nothing to match. Crop it to "
            "include the object's outline."
        )


def _checked_mask(mask: ArrayLike, whole: Picture, bounds: tuple[int, int, int, int]) -> Singles:
    if isinstance(mask, np.ndarray | list) and np.asarray(mask).dtype.kind in "iu":
        mask = np.asarray(mask, np.float32)  # Only its ratios matter, so any integers will do.
    given = as_picture(mask, "The mask")
    if (given.width, given.height) == (whole.width, whole.height):
        given = given.cropped(bounds)
    size = (bounds[2] - bounds[0], bounds[3] - bounds[1])
    if (given.width, given.height) != size:
        raise ValueError(
            f"The mask is {given.width} x {given.height}, but the example is {size[0]} x {size[1]}."
        )
    values = given.pixels[..., :3].max(axis=2) if given.alpha is None else given.alpha
    weights: Singles = np.maximum(values, 0, dtype=np.float32)
    return weights / (weights.max() or np.float32(1))
