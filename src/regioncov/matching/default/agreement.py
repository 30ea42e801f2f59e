"""How well the example's pixels agree with the picture's under each candidate."""

from typing import NamedTuple

import numpy as np

from ...cells.appearance import ON_BLACK, Appearance, Tone
from ...cells.candidates import Candidates
from ...cells.scene import Scene
from ...media.pictures import LUMA
from ...runtime.arrays import Array, Floats, Singles, round_up
from ...runtime.compiling import inline, kernel
from ...runtime.lanes import Lanes, View, full, lanes, sqrt, sum_lanes
from ...runtime.products import DOT_WIDTH

_BLUR = 0.65
_UNLIKE = 0.6  # Past this share of the way to the ground's mean colour, a colour is just ground.
_PALER = (0.4 * np.eye(3) + 0.6 * np.array([LUMA])).astype(np.float32)  # JPEG smears colour.


class Agreement(NamedTuple):
    """Parallel arrays. The last two say how hard the example is to match by chance."""

    slopes: Floats
    """The correlation of the two gradients."""
    edges: Floats
    """The same with long gradients cut short, so that a hidden part cannot outweigh the rest."""
    tint: Floats
    """How far the mean colours differ, brightness aside."""
    intricacy: Floats
    """The log of about how many separate details the example has."""
    roundness: Floats
    """0 when its edges run every way, and negative when they all run one way."""

    def take(self, indices: Array) -> "Agreement":
        return Agreement(*(part[indices] for part in self))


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
            inner = (self.weights / (self.weights.max(axis=(1, 2), keepdims=True) + 1e-9)) ** 32
            self.weights = np.minimum(8 * wider, 1) if appearance.by_outline else inner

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

    def agreement(self, candidates: Candidates) -> Agreement:
        both = [self.templates, self.patches(candidates)]
        own = self._inside if self.appearance.by_outline else self.weights
        tint = self._tint_change(candidates, both[1], own)
        if self.appearance.by_outline:
            both = [self._silhouettes(part) for part in both]
        templates, patches = (self.flat(np.einsum("ij,njyx->niyx", _PALER, part)) for part in both)
        sums = np.empty((8, len(candidates)))
        _compare(templates, patches, self.flat_weights(), self.columns, sums)
        count, variance, xx, xy, yy, theirs, shared, edges = sums
        energy = xx + yy + 1e-12
        return Agreement(
            slopes=shared / np.sqrt(energy * (theirs + 1e-12)),
            edges=edges,
            tint=tint,
            intricacy=np.log(count * energy / (variance + 1e-3 * energy) + 1e-3),
            roundness=np.log(4 * np.maximum(xx * yy - xy**2, 0) / energy**2 + 0.02),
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


@inline
def _slope(plane: View, k: int, columns: int) -> tuple[Lanes, Lanes]:
    return plane[k + columns + 2] - plane[k + columns], plane[k + 2 * columns + 1] - plane[k + 1]


@kernel
def _compare(
    templates: Singles, patches: Singles, weights: Singles, columns: int, sums: Floats
) -> None:
    """Fill each column of `sums` as `PixelGrid.agreement` unpacks it."""
    for index in range(len(templates)):
        weight = lanes(weights[index], DOT_WIDTH)
        total = xx = xy = yy = theirs = shared = edges = both = full(weight, 0.0)
        for k in range(0, weights.shape[1], DOT_WIDTH):
            total += weight[k]
        count, variance = sum_lanes(total), 0.0
        for channel in range(3):
            template = lanes(templates[index, channel], DOT_WIDTH)
            patch = lanes(patches[index, channel], DOT_WIDTH)
            first = second = full(weight, 0.0)
            for k in range(0, weights.shape[1], DOT_WIDTH):
                w, value = weight[k], template[k + columns + 1]
                first, second = first + w * value, second + w * value * value
                (ax, ay), (bx, by) = _slope(template, k, columns), _slope(patch, k, columns)
                xx, xy, yy = xx + w * ax * ax, xy + w * ax * ay, yy + w * ay * ay
                theirs += w * (bx * bx + by * by)
                shared += w * (ax * bx + ay * by)
            variance += abs(sum_lanes(second) - sum_lanes(first) ** 2 / count)
        knee = sum_lanes(xx + yy) / (3 * count) + 1e-7
        patch_knee = sum_lanes(theirs) / (3 * count) + 1e-7
        for channel in range(3):
            template = lanes(templates[index, channel], DOT_WIDTH)
            patch = lanes(patches[index, channel], DOT_WIDTH)
            for k in range(0, weights.shape[1], DOT_WIDTH):
                (ax, ay), (bx, by) = _slope(template, k, columns), _slope(patch, k, columns)
                a2, b2 = ax * ax + ay * ay, bx * bx + by * by
                a, b = 1.0 / (a2 + knee), 1.0 / (b2 + patch_knee)
                edges += weight[k] * (ax * bx + ay * by) * sqrt(a * b)
                both += weight[k] * 0.5 * (a * a2 + b * b2)
        out = sums[:, index]
        out[0], out[1], out[2], out[3] = count, variance, sum_lanes(xx), sum_lanes(xy)
        out[4], out[5], out[6] = sum_lanes(yy), sum_lanes(theirs), sum_lanes(shared)
        out[7] = sum_lanes(edges) / (sum_lanes(both) + 1e-9)
