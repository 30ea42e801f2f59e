"""The second stage: compare the example's full cell map with the image around each candidate.

Two measures result. The correlation of the maps rewards the right layout. Votes forgive a changed
one: each of the image's cells votes for the window in which it would sit where its nearest
example cell does, and the rarer that cell is in the image, the more the vote weighs.
"""

import functools

import numpy as np

from ...cells.appearance import Appearance, Tone
from ...cells.candidates import Candidates
from ...cells.constants import CELL, SIZE, STRIDE
from ...cells.descriptor import cell_maps, mirror, project, quantised_cells
from ...cells.sampling import Pyramid, blur_at
from ...cells.scene import Scene
from ...runtime.arrays import Floats, Singles, round_up
from ...runtime.pool import for_slices
from ...runtime.products import ROWS
from . import settings
from .search import Search
from .vote_kernels import (
    Codebook,
    Codewords,
    FlatTemplate,
    add_votes,
    correlations,
    nearest_codewords,
)

_BATCH = 12


class Voter:
    """One rendering of the example, whitened for an image at about one scale.

    With one whitening an octave it shares the first stage's, which saves making another.
    """

    def __init__(
        self,
        appearance: Appearance,
        rendering: int,
        scale: float,
        scene: Scene,
        tone: Tone,
        side: int = settings.FINE_SIDE,
        whitenings_per_octave: int = 1,
    ) -> None:
        size = appearance.size
        extent = max(min(max(appearance.side, side / 3), 3 * size.min()), size.max() / 7)
        self.scene, self.spacing = scene, float(extent / side)
        self.colours = scene.pyramid.colours(grey=tone.grey)
        # Whichever of the two has fewer pixels sets how sharply both are seen.
        self.blur = float(max(blur_at(self.spacing), blur_at(self.spacing * scale) / scale))
        columns, rows = np.maximum(np.rint((size / self.spacing - CELL) / STRIDE) + 1, 1)
        self.shape = int(rows), int(columns)
        self.statistics = scene.statistics(self.spacing * scale, tone.grey, whitenings_per_octave)
        raw, weights = (
            part[0]
            for part in appearance.cells(
                rendering, self.spacing, self.blur, np.zeros(1), self.shape, tone
            )
        )
        self.weights: Singles = weights if weights.any() else np.ones_like(weights)
        self.cells, self._mirrored = (self.whitened(part) for part in (raw, mirror(raw)))

        # Things are often seen from the other side, so the mirror image counts for something.
        weights, cells = self.weights, self.cells[:-1]
        template = weights * (
            cells + settings.MIRROR_SHARE * weights[:, ::-1] * self._mirrored[:-1]
        )
        length = np.sqrt((weights * self.cells[-1]).sum())
        own = max(float((template * cells).sum()), 0.5 * length**2)
        self._template = template * np.float32(length / own)

    def whitened(self, raw: Singles) -> Singles:
        cells = project(raw.reshape(SIZE + 1, -1), self.statistics.whitening)
        return cells.reshape(-1, *raw.shape[1:])

    @functools.cached_property
    def _codebook(self) -> Codebook:
        return self._codebook_of(self.cells, self.weights)

    @functools.cached_property
    def _mirrored_codebook(self) -> Codebook:
        return self._codebook_of(self._mirrored, self.weights[:, ::-1])

    def _codebook_of(self, cell_map: Singles, weights: Singles) -> Codebook:
        used = np.flatnonzero(weights)
        padded = np.resize(used, round_up(len(used), ROWS))  # A repeat never beats its original.
        cells = cell_map.reshape(len(cell_map), -1)[:, padded]
        codewords = Codewords.of(cells)
        nearest = nearest_codewords(self.statistics.whitened, codewords)
        counts = np.bincount(nearest, minlength=len(padded))
        commonness = counts / len(nearest) * len(used) + settings.MIN_COMMONNESS
        shares = weights.ravel()[padded] / (weights.sum() * np.sqrt(cells[-1]))
        places = np.column_stack(np.divmod(padded, self.shape[1]))
        return Codebook(codewords, places, shares, commonness.astype(np.float32))

    def patches(self, candidates: Candidates) -> Singles:
        """The image's whitened cells under each candidate."""
        return cell_maps(*self._sampling(candidates, 0))

    def _sampling(
        self, candidates: Candidates, margin: int
    ) -> tuple[Pyramid, Floats, Floats, tuple[int, int], Singles, Singles]:
        shape = (self.shape[0] + 2 * margin, self.shape[1] + 2 * margin)
        poses, blur = candidates.poses(self.spacing), self.blur * candidates.scale
        return self.scene.pyramid, poses, blur, shape, self.colours, self.statistics.whitening

    def examine(
        self, candidates: Candidates, margin: int, *, mirrored: bool
    ) -> tuple[Candidates, Floats]:
        """Move each candidate to the middle of its peak; give the correlation and the votes there.

        Shifts run up to `margin` cells, which is one more than a multiple of three.
        """
        maps = np.maximum(self._maps(candidates, margin, mirrored), 1e-3).astype(np.float64)
        product = maps[0] * maps[1]
        flat, each = product.reshape(len(product), -1), np.arange(len(product))
        peak = flat.argmax(axis=1)
        mass = np.maximum(product - settings.PEAK_SHARE * flat[each, peak][:, None, None], 0)
        offsets = STRIDE * self.spacing * np.arange(-margin, margin + 1)
        u, v = (mass.sum(axis=axis) @ offsets / mass.sum(axis=(1, 2)) for axis in (1, 2))
        return candidates.moved(u, v), maps.reshape(2, len(each), -1)[:, each, peak].T

    def _maps(self, candidates: Candidates, margin: int, mirrored: bool) -> Singles:
        """(2, n, shifts, shifts): correlations and votes."""
        template = FlatTemplate.of(self._template, self.weights, self.shape[1] + 2 * margin)
        codebooks = [(self._codebook, 1.0)]
        if mirrored:
            codebooks.append((self._mirrored_codebook, settings.MIRROR_SHARE))
        maps = np.zeros((2, len(candidates), 2 * margin + 1, 2 * margin + 1), np.float32)

        def work(part: slice) -> None:
            patches = quantised_cells(*self._sampling(candidates[part], margin))
            correlations(patches, template, maps[0, part])
            for codebook, share in codebooks:
                add_votes(patches, codebook, share, maps[1, part])

        for_slices(work, len(candidates), _BATCH)
        return maps


def voter_for(search: Search, rendering: int, octave: float) -> Voter:
    if (key := (Voter, rendering, octave)) not in search.cache:
        search.cache[key] = Voter(
            search.appearance, rendering, 2**octave, search.scene, search.tone
        )
    voter: Voter = search.cache[key]
    return voter
