"""How well the example's pixels agree with the picture's under each candidate."""

import numpy as np

from ..descriptors.stencils import sobel
from ..runtime.arrays import Array, Floats, Singles, round_up
from ..runtime.compiling import kernel
from ..runtime.lanes import full, lanes, sqrt, sum_lanes
from ..runtime.products import DOT_WIDTH
from .appearance import ON_BLACK, Appearance, Tone
from .candidates import Candidates
from .scene import Scene

_BLUR = 0.65
_UNLIKE = 0.6  # Past this share of the way to the ground's mean colour, a colour is just ground.


class PixelGrid:
    """The example on about `side` x `side` samples, blurred as suits each of some candidates.

    Kernels get flat planes, in which weight k belongs to the sample one down and one across from
    sample k, amid its eight neighbours.
    """

    def __init__(
        self, appearance: Appearance, side: float, candidates: Candidates, scene: Scene, tone: Tone
    ) -> None:
        self.appearance, self.scene, size = appearance, scene, appearance.size
        wanted = min(appearance.side / side, size.min() / 8)
        self.spacing = float(max(wanted, size.max() / (12 * side), min(1, size.min() / 12)))
        self.columns, self.rows = np.maximum(np.rint(size / self.spacing), 3).astype(int).tolist()
        self.length = round_up(self.rows * self.columns, DOT_WIDTH)
        self._colours = scene.pyramid.colours(grey=tone.grey)
        self._blur = _BLUR * np.maximum(max(self.spacing, 1), 1 / candidates.scale)
        poses = np.tile([0, 0, self.spacing, 0.0], (len(candidates), 1))
        view = 0 if appearance.mask is None else ON_BLACK
        self.templates = appearance.patches(view, poses, self._blur, self.rows, self.columns, tone)
        self.weights = appearance.coverage(poses, self._blur, self.rows, self.columns)
        if appearance.mask is not None:
            # Lay the example on the mean colour that surrounds each candidate.
            wider = appearance.coverage(poses, 2 * self._blur, self.rows, self.columns)
            self._inside, self._outside = self.weights**4, (wider > 0.02) * (1 - self.weights) ** 8
            black = appearance.views[view].colours(tone.range)[:, 3, None, None]
            ground = _mean(self.patches(candidates), self._outside)
            self.templates = self.templates + (ground - black) * (1 - self.weights[:, None])
            self.weights = np.minimum(8 * wider, 1) if appearance.by_outline else self.weights**32

    def patches(self, candidates: Candidates, which: Array | slice = slice(None)) -> Singles:
        """The picture under the candidates that `which` of the first ones have become."""
        poses, blur = candidates.poses(self.spacing), self._blur[which] * candidates.scale
        return self.scene.pyramid.patches(poses, blur, self.rows, self.columns, self._colours)

    def flat(self, patches: Singles) -> Singles:
        planes = np.zeros((len(patches), 3, self.length + 2 * self.columns + DOT_WIDTH), np.float32)
        planes[:, :, : self.rows * self.columns] = patches.reshape(len(patches), 3, -1)
        return planes

    def flat_weights(self) -> Singles:
        planes = np.zeros((len(self.weights), self.length), np.float32)
        grid = planes[:, : self.rows * self.columns].reshape(self.weights.shape)
        grid[:, :-2, :-2] = self.weights[:, 1:-1, 1:-1] + 1e-9
        return planes

    def agreement(self, candidates: Candidates) -> Floats:
        """(n, 3): the correlation of colours, that of edges, and how far the mean tints differ."""
        both = [self.templates, self.patches(candidates)]
        own = self._inside if self.appearance.by_outline else self.weights
        tint = self._tint_change(candidates, both[1], own)
        if self.appearance.by_outline:
            both = [self._silhouettes(part) for part in both]
        sums = np.empty((len(candidates), 5))
        _compare(self.flat(both[0]), self.flat(both[1]), self.flat_weights(), self.columns, sums)
        own_variance, variance, shared, edges, own_edges = sums.T + 1e-9
        return np.column_stack(
            [(shared - 1e-9) / np.sqrt(own_variance * variance), (edges - 1e-9) / own_edges, tint]
        )

    def _tint_change(self, candidates: Candidates, patches: Singles, weights: Singles) -> Floats:
        if self.appearance.is_grey and not self.scene.shown.is_grey:
            # They are compared in grey, but of two like shapes the grey one is the better match.
            pyramid, poses = self.scene.pyramid, candidates.poses(self.spacing)
            blur = self._blur * candidates.scale
            patches = pyramid.patches(poses, blur, self.rows, self.columns, pyramid.colours())
        own, seen = (
            np.maximum(_mean(part, weights), 0) + 0.08 for part in (self.templates, patches)
        )
        change: Floats = np.log(seen / own).std(axis=(1, 2, 3), dtype=np.float64)
        return change

    def _silhouettes(self, patches: Singles) -> Singles:
        """How unlike the object's own colour each sample is, so that the ground's texture goes."""
        own = _mean(patches, self._inside)
        contrast = np.linalg.norm(_mean(patches, self._outside) - own, axis=1, keepdims=True)
        unlike = np.linalg.norm(patches - own, axis=1, keepdims=True) / (_UNLIKE * contrast + 0.02)
        return np.broadcast_to(np.minimum(unlike, 1), patches.shape)


def _mean(patches: Singles, weights: Singles) -> Singles:
    """(n, 3, 1, 1) weighted mean colours."""
    totals = np.einsum("nkyx,nyx->nk", patches, weights) / (
        weights.sum(axis=(1, 2))[:, None] + 1e-9
    )
    means: Singles = totals[:, :, None, None]
    return means


@kernel
def _compare(
    templates: Singles, patches: Singles, weights: Singles, columns: int, sums: Floats
) -> None:
    """Over all channels: both variances, the covariance, and the like for saturated gradients."""
    length = weights.shape[1]
    for index in range(len(templates)):
        weight, out = lanes(weights[index], DOT_WIDTH), sums[index]
        slope = patch_slope = total = edges = both = full(weight, 0.0)
        for k in range(0, length, DOT_WIDTH):
            total += weight[k]
        share = 1 / sum_lanes(total)
        out[:] = 0
        for channel in range(3):
            template = lanes(templates[index, channel], DOT_WIDTH)
            patch = lanes(patches[index, channel], DOT_WIDTH)
            t = p = tt = pp = tp = full(weight, 0.0)
            origin, patch_origin = (
                templates[index, channel, columns + 1],
                patches[index, channel, columns + 1],
            )
            for k in range(0, length, DOT_WIDTH):
                w, at = weight[k], k + columns + 1
                a, b = template[at] - origin, patch[at] - patch_origin
                t, p, tt, pp, tp = (
                    t + w * a,
                    p + w * b,
                    tt + w * a * a,
                    pp + w * b * b,
                    tp + w * a * b,
                )
                (ax, ay), (bx, by) = sobel(template, k, columns), sobel(patch, k, columns)
                slope += w * sqrt(ax * ax + ay * ay)
                patch_slope += w * sqrt(bx * bx + by * by)
            mean, patch_mean = share * sum_lanes(t), share * sum_lanes(p)
            out[0] += abs(share * sum_lanes(tt) - mean**2)
            out[1] += abs(share * sum_lanes(pp) - patch_mean**2)
            out[2] += share * sum_lanes(tp) - mean * patch_mean
        # Gradients saturate past their mean length, so that no strong edge outweighs the rest.
        knee = (share * sum_lanes(slope) / 3) ** 2 + 1e-7
        patch_knee = (share * sum_lanes(patch_slope) / 3) ** 2 + 1e-7
        for channel in range(3):
            template = lanes(templates[index, channel], DOT_WIDTH)
            patch = lanes(patches[index, channel], DOT_WIDTH)
            for k in range(0, length, DOT_WIDTH):
                (ax, ay), (bx, by) = sobel(template, k, columns), sobel(patch, k, columns)
                a2, b2 = ax * ax + ay * ay, bx * bx + by * by
                a, b = 1.0 / (a2 + knee), 1.0 / (b2 + patch_knee)
                edges += weight[k] * (ax * bx + ay * by) * sqrt(a * b)
                both += weight[k] * 0.5 * (a * a2 + b * b2)
        out[3], out[4] = share * sum_lanes(edges), share * sum_lanes(both)
