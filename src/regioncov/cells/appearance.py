"""An example made ready for sampling at any size and angle."""

import math
from typing import NamedTuple

import numpy as np

from ..media.pictures import Picture
from ..runtime.arrays import Array, Floats, Singles
from .descriptor import CELL, STRIDE, cell_maps
from .example import Example
from .graphics import drawnness, without_impulses
from .sampling import Pyramid, tonal_range
from .scene import Scene

INSIDE, ON_BLACK, ON_WHITE = range(3)
"""The views of a masked example. Any other has only the first."""

_LEAST_SOLID_SHARE = 0.3
_LEAST_INNER_CONTRAST, _PLAIN = 0.04, 0.008
_LEAST_EXACT_SHARE = 0.6
_BLURRABLE = (20, 200)
_CENTER = np.array([[0, 0, 1.0, 0]])


class Tone(NamedTuple):
    """The black and the white to see an example between, and whether to see it in grey."""

    range: tuple[float, float]
    grey: bool


class Appearance:
    """The part of an example that counts, as opaque views and the share that they cover.

    Attributes
    ----------
    full_size, tight_size, size
        Width and height: as given, of the part that counts, and of the views.
    offset
        From the centre of the views to that of the example as given.
    literal
        The pixels of an exact copy and which of them count, if those are enough to tell one.
    by_outline
        Whether the inside is too thin or plain to be known by.
    """

    def __init__(self, example: Example) -> None:
        picture, weights = example.picture, example.weights()
        self.full_size = self.tight_size = self.size = np.array(
            [picture.width, picture.height], float
        )
        self.offset, self._dtype = np.zeros(2), picture.pixels.dtype
        self.mask: Pyramid | None = None
        self.by_outline = self.is_thin = False
        if weights is None:
            colours = picture.opaque()
            if colours.is_flat:
                raise example.flat_error()
            self.views = [Pyramid(without_impulses(colours), tonal_range(colours))]
            self.literal: tuple[Array, Array | None] | None = colours.pixels, None
            self.drawn = drawnness(colours.pixels, None)
            self.is_grey, self.inner_side = colours.is_grey, math.sqrt(self.size.prod())
        else:
            self._cut_out(picture, weights)
        self.side = math.sqrt(self.size.prod())

    def _cut_out(self, picture: Picture, weights: Singles) -> None:
        colours = picture.with_pixels(picture.pixels[..., :3])
        exact = (weights > 0) & (True if picture.alpha is None else picture.alpha >= picture.white)
        # What most of the weight lies at counts in full, so that a soft mask still has an inside.
        level = np.quantile(weights, 0.4, weights=weights, method="inverted_cdf")
        weights = np.minimum(weights / level, 1)
        rows, columns = (np.flatnonzero(weights.any(axis=axis)) for axis in (1, 0))
        box = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        self.offset = (self.full_size - [columns[0] + columns[-1] + 1, rows[0] + rows[-1] + 1]) / 2
        self.tight_size = np.array(weights[box].shape[::-1], float)
        self.drawn = drawnness(colours.pixels[box], weights[box] > 0.5)
        margin = max(2, round(0.1 * math.sqrt(self.tight_size.prod())))  # Room for the outline.
        self.size = self.tight_size + 2 * margin
        around = ((margin, margin), (margin, margin), (0, 0))
        alpha, pixels = np.pad(weights[box][..., None], around), np.pad(colours.pixels[box], around)
        seen = colours.with_pixels(pixels[alpha[..., 0] > 0.9][None])
        self.is_grey, tones = seen.is_grey, tonal_range(seen)
        values = colours.with_pixels(pixels).floats(np.float32) * alpha
        grounds = (seen.floats().mean(axis=(0, 1)), *tones)
        laid = (values + (1 - alpha) * np.float32(ground) for ground in grounds)
        self.views = [Pyramid(colours.with_pixels(view), tones) for view in laid]
        self.mask = Pyramid(colours.with_pixels(alpha), (0.0, 1.0))
        blur = max(1.0, math.sqrt(alpha.size) / 42)
        solid = self.coverage(_CENTER, blur, len(alpha), alpha.shape[1])[0] > 0.97
        contrast = seen.floats().std(axis=(0, 1)).max() / (tones[1] - tones[0])
        telling = contrast > _PLAIN and weights[exact].sum() > _LEAST_EXACT_SHARE * weights.sum()
        self.literal = (colours.pixels[box], exact[box]) if telling else None
        # Alpha follows an object's outline. A mask may only say where to look.
        thin = picture.alpha is not None and solid.sum() < _LEAST_SOLID_SHARE * alpha.sum()
        self.by_outline = bool(thin or contrast < _LEAST_INNER_CONTRAST)
        # So thin a mask blurs into what it hides, and its cells are little evidence.
        self.is_thin = not self.by_outline and bool(solid.sum() < _LEAST_SOLID_SHARE * alpha.sum())
        self.inner_side = max(math.sqrt(solid.sum()), 0.4 * math.sqrt(alpha.size))

    def view_indices(self) -> range:
        return range(1) if self.mask is None else range(self.by_outline, ON_WHITE + 1)

    def tone_for(self, scene: Scene) -> Tone:
        """See the example in the picture's range, unless the two are nothing like each other."""
        (black, white), own = scene.pyramid.tones, self.views[0].tones
        alike = 1 / 24 < (own[1] - black) / (white - black) < 4
        shared = alike or (scene.pixels.dtype == self._dtype and black == 0)
        return Tone((black, white) if shared else own, self.is_grey or scene.shown.is_grey)

    def out_of_focus(self) -> Picture | None:
        """The example blurred, unless it is masked, or too small or large for that to tell."""
        if self.mask is not None or not _BLURRABLE[0] <= self.side <= _BLURRABLE[1]:
            return None
        (columns, rows), blur = self.size.astype(int).tolist(), min(max(self.side / 28, 1.5), 3.5)
        patch = self.patches(0, _CENTER, blur, rows, columns, Tone((0, 1), False))[0]
        blurred = self.views[0].picture.with_pixels(patch.transpose(1, 2, 0))
        return None if blurred.is_flat else blurred

    def _from_center(self, poses: Floats) -> Floats:
        shifted: Floats = poses + np.array([*self.size / 2, 0, 0])
        return shifted

    def patches(
        self, view: int, poses: Floats, blur: Floats | float, rows: int, columns: int, tone: Tone
    ) -> Singles:
        """As `Pyramid.patches`, with poses counted from the example's centre."""
        colours = self.views[view].colours(tone.range, grey=tone.grey)
        return self.views[view].patches(self._from_center(poses), blur, rows, columns, colours)

    def coverage(self, poses: Floats, blur: Floats | float, rows: int, columns: int) -> Singles:
        """(n, rows, columns) shares of each sample that the example covers."""
        if self.mask is None:
            return np.ones((len(poses), rows, columns), np.float32)
        shares = self.mask.patches(
            self._from_center(poses), blur, rows, columns, self.mask.colours()
        )
        return np.clip(shares[:, 0], 0, 1)

    def cells(
        self,
        view: int,
        spacing: float,
        blur: float,
        radians: Floats,
        shape: tuple[int, int],
        tone: Tone,
    ) -> tuple[Singles, Singles]:
        """Raw cell maps of the example turned by each angle, and how much each cell counts."""
        poses = np.zeros((len(radians), 4))
        poses[:, 2], poses[:, 3] = spacing, -radians
        colours = self.views[view].colours(tone.range, grey=tone.grey)
        maps = cell_maps(self.views[view], self._from_center(poses), blur, shape, colours)
        y, x = (STRIDE * spacing * (np.arange(count) - (count - 1) / 2) for count in shape)
        cosine, sine = np.cos(radians)[:, None, None], np.sin(radians)[:, None, None]
        u, v = cosine * x - sine * y[:, None], sine * x + cosine * y[:, None]
        reach = np.maximum(self.size / 2 - (CELL / 2 - 1.01) * spacing, 1.01 * spacing)
        weights = ((np.abs(u) <= reach[0]) & (np.abs(v) <= reach[1])).astype(np.float32)
        if self.mask is not None:
            poses[:, 2] *= STRIDE
            covered = self.coverage(poses, CELL * spacing / math.sqrt(12), *shape)
            if view == INSIDE:
                weights *= (covered > 0.6) * covered**6
            else:
                weights *= (covered > 0.1) * np.minimum(2 * covered, 1)
        return maps, weights
