"""The places most like an example, which show how things of its kind look in this image."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...cells.candidates import Candidates
from ...cells.sampling import blur_at
from ...runtime.arrays import Floats, Singles
from ..default.search import Search
from ..default.voting import Voter
from . import settings


class Seeds(NamedTuple):
    poses: Candidates
    shares: Floats
    """How much each counts, up to 1."""

    @classmethod
    def among(cls, search: Search, poses: Candidates) -> "Seeds":
        penalties = settings.OCTAVE_PENALTY * search.poses.octaves(poses.scale)
        poses, size = replace(poses, score=poses.score - penalties), 3 * search.appearance.size
        seeds = poses[poses.distinct(size, settings.SEEDS, math.inf, math.inf)]
        # The best may be the example itself, so it is taken down to the second.
        seeds = replace(seeds, score=np.minimum(seeds.score, seeds.score[:2].min()))
        return cls(seeds, np.exp((seeds.score - seeds.score[0]) / settings.SEED_SOFTNESS))

    @property
    def rank(self) -> float:
        return float(np.average(self.poses.score, weights=self.shares))

    @property
    def octave(self) -> float:
        """The usual log of the scale, the example's included."""
        return float(np.average(np.log2([1, *self.poses.scale]), weights=[1, *self.shares]))


def compare_with_seeds(
    search: Search, voter: Voter, seeds: Seeds, poses: Candidates
) -> dict[str, Any]:
    """Evidence on each of `poses`, and on how much things of the kind differ among themselves."""
    own = _thumbnails(search, None, int(poses.rendering[0]))
    known = np.concatenate([own, _thumbnails(search, seeds.poses)])
    known_pixels, known_contrast = _standardised(known)
    pixels, contrast = _standardised(_thumbnails(search, poses))
    correlations, shares = pixels @ known_pixels.T, np.concatenate([[1], seeds.shares])
    fading = np.average(np.log(known_contrast), weights=shares) - np.log(contrast)
    # A seed is no witness for its own place.
    apart = np.linalg.norm(poses.centers[:, None] - seeds.poses.centers, axis=2)
    is_elsewhere = apart > settings.SAME_PLACE * search.appearance.side
    witnesses = shares * np.column_stack([np.ones(len(poses)), is_elsewhere])

    maps = np.concatenate([voter.cells[None], voter.patches(seeds.poses)])
    cells = (maps[:, :-1] * np.sqrt(voter.weights)).reshape(len(maps), -1)
    cells /= np.linalg.norm(cells, axis=1, keepdims=True) + 1e-6
    rows, columns = (slice(side // 4, side - side // 4) for side in known.shape[2:])
    middles = known[:, :, rows, columns].mean(axis=(2, 3))
    colour_gaps = np.linalg.norm(middles[:, None] - middles, axis=2) / known_contrast.mean()
    pairs = np.outer(shares, shares) * (1 - np.eye(len(shares))) + 1e-9
    return {
        "example's pixels": correlations[:, 0],
        "seeds' pixels": np.average(correlations, axis=1, weights=witnesses),
        "fainter": np.maximum(fading, 0),
        "stronger": np.maximum(-fading, 0),
        "usual correlation": np.average(cells @ cells.T, weights=pairs),
        "usual colour gap": np.average(np.log(colour_gaps + 0.3), weights=pairs),
    }


def _thumbnails(search: Search, poses: Candidates | None, rendering: int = 0) -> Singles:
    """Of the image under each pose, or else of the example."""
    appearance, pyramid = search.appearance, search.scene.pyramid
    spacing = min(appearance.side / settings.PIXEL_SIDE, appearance.size.min() / 5)
    columns, rows = np.rint(appearance.size / spacing).astype(int).tolist()
    if poses is None:
        pose = np.array([[0, 0, spacing, 0]])
        return appearance.patches(rendering, pose, blur_at(spacing), rows, columns, search.tone)
    blur, colours = blur_at(spacing) * poses.scale, pyramid.colours(grey=search.tone.grey)
    return pyramid.patches(poses.poses(spacing), blur, rows, columns, colours)


def _standardised(patches: Singles) -> tuple[Singles, Singles]:
    """Rows whose dot products are correlations, and each patch's contrast."""
    pixels = (patches - patches.mean(axis=(2, 3), keepdims=True)).reshape(len(patches), -1)
    lengths = np.linalg.norm(pixels, axis=1) + 1e-6
    return pixels / lengths[:, None], lengths / math.sqrt(patches[0, 0].size) + 0.01
