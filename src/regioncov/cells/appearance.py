"""An example made ready for sampling at any size and angle."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..media.pictures import Picture
from ..runtime.arrays import Array, Floats, Singles
from . import settings
from .constants import CELL, STRIDE
from .descriptor import cell_maps
from .example import Example
from .graphics import graphic_share, two_tone_share, without_impulses
from .sampling import Pyramid, tonal_range
from .scene import Scene

INSIDE, ON_BLACK, ON_WHITE = range(3)
"""The renderings of a masked example: on its own mean colour, black and white. Others have one."""

_CENTER = np.array([[0, 0, 1.0, 0]])


class Tone(NamedTuple):
    """The black and the white to see an example between, and whether to see it in grey."""

    range: tuple[float, float]
    grey: bool


class Appearance:
    """The part of an example that counts, as opaque renderings and the fraction that they cover.

    Attributes
    ----------
    full_size, tight_size, size
        Width and height: as given, of the part that counts, and of the renderings.
    offset
        From the centre of the renderings to that of the example as given.
    literal
        The pixels of an exact copy and which of them count, if those are enough to tell one.
    by_outline
        Whether the inside is too thin or plain to be known by.
    has_colour
        Whether it was stored in colour, so that grey in it is known to be grey.
    graphic, two_tone
        From 0 for a photograph to 1 for a drawing; and to 1 for a silhouette.
    cache
        What later stages have worked out from it, such as templates for each kind of search.
    """

    def __init__(self, example: Example) -> None:
        picture, weights = example.picture, example.weights()
        self.full_size = self.tight_size = self.size = np.array(
            [picture.width, picture.height], float
        )
        self.offset, self._dtype = np.zeros(2), picture.pixels.dtype
        self.mask: Pyramid | None = None
        self.by_outline = self.is_thin = False
        self.has_colour = picture.channels > 1
        self.cache: dict[object, Any] = {}
        if weights is None:
            colours = picture.opaque()
            if colours.is_flat:
                raise example.flat_error()
            self.renderings = [Pyramid(without_impulses(colours), tonal_range(colours))]
            self.literal: tuple[Array, Array | None] | None = colours.pixels, None
            self.graphic = graphic_share(colours.pixels, None)
            self.is_grey, self.inner_side = colours.is_grey, math.sqrt(self.size.prod())
        else:
            self._cut_out(picture, weights)
        self.two_tone = two_tone_share(self.renderings[0].picture.pixels)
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
        self.graphic = graphic_share(colours.pixels[box], weights[box] > 0.5)
        margin = max(2, round(settings.MASK_MARGIN * math.sqrt(self.tight_size.prod())))
        self.size = self.tight_size + 2 * margin
        around = ((margin, margin), (margin, margin), (0, 0))
        alpha, pixels = np.pad(weights[box][..., None], around), np.pad(colours.pixels[box], around)
        seen = colours.with_pixels(pixels[alpha[..., 0] > 0.9][None])
        self.is_grey, tones = seen.is_grey, tonal_range(seen)
        values = colours.with_pixels(pixels).floats(np.float32) * alpha
        grounds = (seen.floats().mean(axis=(0, 1)), *tones)
        laid = (values + (1 - alpha) * np.float32(ground) for ground in grounds)
        self.renderings = [Pyramid(colours.with_pixels(view), tones) for view in laid]
        self.mask = Pyramid(colours.with_pixels(alpha), (0.0, 1.0))
        blur = max(1.0, math.sqrt(alpha.size) / 42)
        solid = self.coverage(_CENTER, blur, len(alpha), alpha.shape[1])[0] > 0.97
        contrast = seen.floats().std(axis=(0, 1)).max() / (tones[1] - tones[0])
        opaque_share = weights[exact].sum() / weights.sum()
        telling = contrast > settings.MIN_EXACT_CONTRAST and opaque_share > settings.MIN_EXACT_SHARE
        self.literal = (colours.pixels[box], exact[box]) if telling else None
        # Alpha follows an object's outline. A mask may only say where to look.
        thin = picture.alpha is not None and solid.sum() < settings.MIN_SOLID_SHARE * alpha.sum()
        self.by_outline = bool(thin or contrast < settings.MIN_INNER_CONTRAST)
        # So thin a mask blurs into what it hides, and its cells are little evidence.
        self.is_thin = not self.by_outline and bool(
            solid.sum() < settings.MIN_SOLID_SHARE * alpha.sum()
        )
        self.inner_side = max(math.sqrt(solid.sum()), 0.4 * math.sqrt(alpha.size))

    def rendering_indices(self) -> range:
        return range(1) if self.mask is None else range(self.by_outline, ON_WHITE + 1)

    def tone_for(self, scene: Scene) -> Tone:
        """See the example in the image's range, unless the two are nothing like each other."""
        (black, white), own = scene.pyramid.tones, self.renderings[0].tones
        alike = 1 / 24 < (own[1] - black) / (white - black) < 4
        shared = alike or (scene.pixels.dtype == self._dtype and black == 0)
        return Tone((black, white) if shared else own, self.is_grey or scene.shown.is_grey)

    def _from_center(self, poses: Floats) -> Floats:
        shifted: Floats = poses + np.array([*self.size / 2, 0, 0])
        return shifted

    def patches(
        self,
        rendering: int,
        poses: Floats,
        blur: Floats | float,
        rows: int,
        columns: int,
        tone: Tone,
    ) -> Singles:
        """As `Pyramid.patches`, with poses counted from the example's centre."""
        colours = self.renderings[rendering].colours(tone.range, grey=tone.grey)
        return self.renderings[rendering].patches(
            self._from_center(poses), blur, rows, columns, colours
        )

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
        rendering: int,
        spacing: float,
        blur: float,
        radians: Floats,
        shape: tuple[int, int],
        tone: Tone,
    ) -> tuple[Singles, Singles]:
        """Raw cell maps of the example turned by each angle, and how much each cell counts."""
        poses = np.zeros((len(radians), 4))
        poses[:, 2], poses[:, 3] = spacing, -radians
        colours = self.renderings[rendering].colours(tone.range, grey=tone.grey)
        maps = cell_maps(self.renderings[rendering], self._from_center(poses), blur, shape, colours)
        y, x = (STRIDE * spacing * (np.arange(count) - (count - 1) / 2) for count in shape)
        cosine, sine = np.cos(radians)[:, None, None], np.sin(radians)[:, None, None]
        u, v = cosine * x - sine * y[:, None], sine * x + cosine * y[:, None]
        reach = np.maximum(self.size / 2 - (CELL / 2 - 1.01) * spacing, 1.01 * spacing)
        weights = ((np.abs(u) <= reach[0]) & (np.abs(v) <= reach[1])).astype(np.float32)
        if self.mask is not None:
            poses[:, 2] *= STRIDE
            covered = self.coverage(poses, CELL * spacing / math.sqrt(12), *shape)
            if rendering == INSIDE:
                weights *= (covered > 0.6) * covered**6
            else:
                weights *= (covered > 0.1) * np.minimum(2 * covered, 1)
        return maps, weights
