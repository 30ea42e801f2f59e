"""The example's pixels and the picture's, sampled alike under each candidate."""

import numpy as np

from ...cells.appearance import ON_BLACK
from ...cells.candidates import Candidates
from ...runtime.arrays import Array, Floats, Singles, round_up
from ...runtime.products import DOT_WIDTH
from . import settings
from .search import Search


class PixelGrid:
    """The example on about `side` x `side` samples, blurred as suits each of some candidates.

    `defocus` is the variance, in the example's pixels, by which the picture is the more blurred.
    No grid is finer than `finest` of those pixels, unless the example is tiny.

    Attributes
    ----------
    templates : (n, 3, rows, columns)
        A masked example is laid on the mean colour that surrounds each candidate.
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
    ) -> None:
        self.search, appearance = search, search.appearance
        size = appearance.size
        wanted = min(appearance.side / side, size.min() / 8)
        self.spacing = float(max(wanted, size.max() / (12 * side), min(finest, size.min() / 12)))
        self.columns, self.rows = np.maximum(np.rint(size / self.spacing), 3).astype(int).tolist()
        self.length = round_up(self.rows * self.columns, DOT_WIDTH)
        self._colours = search.scene.pyramid.colours(grey=search.tone.grey)
        least = settings.PIXEL_BLUR * np.maximum(max(self.spacing, 1), 1 / candidates.scale)
        blur, self._picture_blur = np.sqrt(least**2 + np.maximum([defocus, -defocus], 0))
        poses = np.tile([0, 0, self.spacing, 0.0], (len(candidates), 1))
        rendering = 0 if appearance.mask is None else ON_BLACK
        shape = self.rows, self.columns
        self.templates = appearance.patches(rendering, poses, blur, *shape, search.tone)
        self.inside = self.weights = covered = appearance.coverage(poses, blur, *shape)
        if appearance.mask is not None:
            wider = appearance.coverage(poses, 2 * blur, *shape)
            self._outside = (wider > 0.02) * (1 - covered) ** 8
            black = appearance.renderings[rendering].colours(search.tone.range)[:, 3, None, None]
            ground = mean_colours(self.patches(candidates), self._outside)
            self.templates = self.templates + (ground - black) * (1 - covered[:, None])
            if appearance.by_outline:
                self.inside, self.weights = covered**4, np.minimum(8 * wider, 1)
            else:
                most = covered.max(axis=(1, 2), keepdims=True) + 1e-9
                self.inside = self.weights = (covered / most) ** 32

    def patches(
        self, candidates: Candidates, which: Array | slice = slice(None), *, colour: bool = False
    ) -> Singles:
        """The picture under the candidates that `which` of the first ones have become.

        It is grey if the example is, unless `colour` is set.
        """
        pyramid, poses = self.search.scene.pyramid, candidates.poses(self.spacing)
        colours = pyramid.colours() if colour else self._colours
        blur = self._picture_blur[which] * candidates.scale
        return pyramid.patches(poses, blur, self.rows, self.columns, colours)

    def shapes(self, patches: Singles) -> Singles:
        """For an example known by its outline, silhouettes, so that the ground's texture goes."""
        if not self.search.appearance.by_outline:
            return patches
        own = mean_colours(patches, self.inside)
        contrast = np.linalg.norm(mean_colours(patches, self._outside) - own, axis=1, keepdims=True)
        distance = np.linalg.norm(patches - own, axis=1, keepdims=True)
        ground = np.minimum(distance / (settings.GROUND_CONTRAST * contrast + 0.02), 1)
        return np.broadcast_to(ground, patches.shape)

    def flat(self, patches: Singles) -> Singles:
        """(n, 3, samples) planes for kernels, with room to read each sample's neighbours."""
        planes = np.zeros((len(patches), 3, self.length + 2 * self.columns + DOT_WIDTH), np.float32)
        planes[:, :, : self.rows * self.columns] = patches.reshape(len(patches), 3, -1)
        return planes

    def flat_weights(self) -> Singles:
        """Weight k belongs to the sample one down and one across from sample k of `flat`.

        An example's corners are mostly background, which may be any colour, so they count less.
        """
        y, x = np.linspace(-1, 1, self.rows)[1:-1, None], np.linspace(-1, 1, self.columns)[1:-1]
        middle = np.clip(settings.CORNER_TAPER * (1.1 - x**2 - y**2), settings.CORNER_WEIGHT, 1)
        planes = np.zeros((len(self.weights), self.length), np.float32)
        grid = planes[:, : self.rows * self.columns].reshape(self.weights.shape)
        grid[:, :-2, :-2] = self.weights[:, 1:-1, 1:-1] * middle + 1e-9
        return planes


def mean_colours(patches: Singles, weights: Singles) -> Singles:
    """(n, 3, 1, 1) weighted means."""
    totals = weights.sum(axis=(1, 2))[:, None] + 1e-9
    means: Singles = (np.einsum("nkyx,nyx->nk", patches, weights) / totals)[:, :, None, None]
    return means


def main_colour_axes(patches: Singles, weights: Singles) -> Singles:
    """(n, 3): the mix of the channels that keeps the most contrast, at a third of their cost."""
    colours, weights = patches[:, :, ::2, ::2], weights[:, ::2, ::2] + 1e-9
    centered = colours - mean_colours(colours, weights)
    scatter = np.einsum("niyx,njyx->nij", centered * weights[:, None], centered)
    return np.ascontiguousarray(np.linalg.eigh(scatter)[1][:, :, -1], np.float32)
