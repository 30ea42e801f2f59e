"""The example's pixels and the image's, sampled alike under each candidate."""

import functools

import numpy as np

from ...cells.appearance import ON_BLACK
from ...cells.candidates import Candidates
from ...runtime.arrays import Array, Floats, Singles, round_up
from ...runtime.products import DOT_WIDTH
from . import settings
from .search import Search


class PixelGrid:
    """The example on about `side` x `side` samples, blurred as suits each of some candidates.

    `defocus` is the variance, in the example's pixels, by which the image is the more blurred.
    No grid is finer than `finest` of those pixels, unless the example is tiny.

    Attributes
    ----------
    templates : (n, 3, rows, columns)
        A masked example is laid on the usual colour that surrounds each candidate.
    weights, inside : (n, rows, columns)
        How much each sample counts for the shape, and for the object's own colour.
    """

    def __init__(
        self,
        search: Search,
        side: float,
        candidates: Candidates,
        defocus: Floats,
        finest: float = 1,
        least_blur: float = settings.PIXEL_BLUR,
    ) -> None:
        self.search, self._start, appearance = search, candidates, search.appearance
        size = appearance.size
        wanted = min(appearance.side / side, size.min() / 8)
        self.spacing = float(max(wanted, size.max() / (12 * side), min(finest, size.min() / 12)))
        self.columns, self.rows = np.maximum(np.rint(size / self.spacing), 3).astype(int).tolist()
        self.length = round_up(self.rows * self.columns, DOT_WIDTH)
        self.colours = search.scene.pyramid.colours(grey=search.tone.grey)
        least = least_blur * np.maximum(max(self.spacing, 1), 1 / candidates.scale)
        blur, self.picture_blur = np.sqrt(least**2 + np.maximum([defocus, -defocus], 0))
        poses = np.tile([0, 0, self.spacing, 0.0], (len(candidates), 1))
        rendering = 0 if appearance.mask is None else ON_BLACK
        shape = self.rows, self.columns
        self.templates = appearance.patches(rendering, poses, blur, *shape, search.tone)
        self.inside = self.weights = covered = appearance.coverage(poses, blur, *shape)
        if appearance.mask is not None:
            wider = appearance.coverage(poses, 2 * blur, *shape)
            self._outside = (wider > 0.02) * (1 - covered) ** 8
            black = appearance.renderings[rendering].colours(search.tone.range)[:, 3, None, None]
            ground = median_colours(self.start_patches, self._outside)
            self.templates = self.templates + (ground - black) * (1 - covered[:, None])
            if appearance.by_outline:
                self.inside, self.weights = covered**4, np.minimum(8 * wider, 1)
            else:
                most = covered.max(axis=(1, 2), keepdims=True) + 1e-9
                self.inside = (covered / most) ** 32
                # On a coarse grid, too little of a plain inside is left to hold the pose.
                self.weights = covered / most if side <= settings.COARSE_GRID else self.inside

    def patches(self, candidates: Candidates, *, colour: bool = False) -> Singles:
        """The image under the candidates: grey if the example is, unless `colour` is set."""
        pyramid, poses = self.search.scene.pyramid, candidates.poses(self.spacing)
        colours = pyramid.colours() if colour else self.colours
        blur = self.picture_blur * candidates.scale
        return pyramid.patches(poses, blur, self.rows, self.columns, colours)

    @functools.cached_property
    def start_patches(self) -> Singles:
        """Those under the candidates that the grid was made for."""
        return self.patches(self._start)

    def shapes(self, patches: Singles) -> Singles:
        """For an example known by its outline, silhouettes, so that the ground's texture goes."""
        if not self.search.appearance.by_outline:
            return patches
        own = mean_colours(patches, self.inside)
        contrast = _lengths(mean_colours(patches, self._outside) - own)
        distance = _lengths(patches - own)
        ground = np.minimum(distance / (settings.GROUND_CONTRAST * contrast + 0.02), 1)
        return np.broadcast_to(ground[:, None], patches.shape)

    def flat(self, patches: Singles) -> Singles:
        """(n, 3, samples) planes for kernels, with room to read each sample's neighbours."""
        length = self.length + round_up(2 * self.columns, DOT_WIDTH) + DOT_WIDTH
        planes = np.zeros((len(patches), 3, length), np.float32)
        planes[:, :, : self.rows * self.columns] = patches.reshape(len(patches), 3, -1)
        return planes

    @functools.cached_property
    def flat_weights(self) -> Singles:
        """Weight k belongs to the sample one down and one across from sample k of `flat`."""
        planes = np.zeros((len(self.weights), self.length), np.float32)
        grid = planes[:, : self.rows * self.columns].reshape(self.weights.shape)
        grid[:, :-2, :-2] = (self.weights * self._taper())[:, 1:-1, 1:-1] + 1e-9
        return planes

    def _taper(self) -> Array | float:
        """An example's corners are mostly background, so they count less if that has changed."""
        if self.search.appearance.mask is not None:
            return 1.0
        middle, inner_less_outer = _middle(self.rows, self.columns)
        change = np.einsum("nkyx,yx->nk", self.start_patches - self.templates, inner_less_outer)
        ground = np.sqrt(np.square(change).sum(axis=1))[:, None, None]
        contrast = np.sqrt(self.templates.var(axis=(2, 3)).sum(axis=1))[:, None, None] + 1e-3
        least = 1 - ground / (settings.CHANGED_GROUND * contrast)
        taper: Array = np.maximum(middle, np.maximum(least, settings.CORNER_WEIGHT))
        return taper


@functools.lru_cache(16)
def _middle(rows: int, columns: int) -> tuple[Singles, Singles]:
    """A map that falls to 0 in the corners, and weights that give its mean less the corners'."""
    y, x = np.linspace(-1, 1, rows)[:, None], np.linspace(-1, 1, columns)
    middle = np.clip(settings.CORNER_TAPER * (1.1 - x**2 - y**2), 0, 1).astype(np.float32)
    corners = (middle == 0).astype(np.float32)
    return middle, middle / middle.sum() - corners / corners.sum()


def _lengths(colours: Singles) -> Singles:
    """(n, rows, columns), of (n, 3, rows, columns)."""
    lengths: Singles = np.sqrt(np.einsum("nkyx,nkyx->nyx", colours, colours))
    return lengths


def mean_colours(patches: Singles, weights: Singles) -> Singles:
    """(n, 3, 1, 1) weighted means."""
    totals = weights.sum(axis=(1, 2))[:, None] + 1e-9
    means: Singles = (np.einsum("nkyx,nyx->nk", patches, weights) / totals)[:, :, None, None]
    return means


def median_colours(patches: Singles, weights: Singles) -> Singles:
    """The same for the geometric median, by a few of Weiszfeld's steps."""
    middle = mean_colours(patches, weights)
    for _ in range(3):
        middle = mean_colours(patches, weights / (_lengths(patches - middle) + 0.02))
    return middle


def main_colour_axes(patches: Singles, weights: Singles) -> Singles:
    """(n, 3): the mix of the channels that keeps the most contrast, at a third of their cost."""
    colours, weights = patches[:, :, ::2, ::2], weights[:, ::2, ::2] + 1e-9
    centered = colours - mean_colours(colours, weights)
    scatter = np.einsum("niyx,njyx->nij", centered * weights[:, None], centered)
    return np.ascontiguousarray(np.linalg.eigh(scatter)[1][:, :, -1], np.float32)
