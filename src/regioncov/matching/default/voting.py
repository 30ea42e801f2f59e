"""The second stage: compare the example's full cell map with the image around each candidate.

Two measures result. The correlation of the maps rewards the right layout. Votes forgive a changed
one: each of the image's cells votes for the window in which it would sit where its nearest
example cell does, and the rarer that cell is in the image, the more the vote weighs.
"""

import functools
from typing import NamedTuple

import numpy as np

from ...cells.appearance import Appearance, Tone
from ...cells.candidates import Candidates
from ...cells.correlation import CELL_UNIT
from ...cells.descriptor import CELL, SIZE, STRIDE, cell_maps, mirror, project, with_margin
from ...cells.sampling import blur_at
from ...cells.scene import Scene
from ...runtime.arrays import Array, Floats, Ints, Singles, aligned, plain, round_up
from ...runtime.compiling import kernel
from ...runtime.elementary import maximum
from ...runtime.fixed_point import fill_pairs, pair_row_products, paired
from ...runtime.lanes import full, lanes, sum_lanes, to_float, where
from ...runtime.pool import for_slices
from ...runtime.products import ROWS, SINGLES
from . import settings
from .search import Search

_BATCH = 12

_REACH = settings.VOTE_REACH
_KERNEL_WIDTH = 2 * _REACH + 2
_FALLOFF = 1 / (1 + np.hypot(*np.mgrid[-_REACH : _REACH + 1, -_REACH : _REACH + 2]) / 2)
_KERNEL = (np.maximum(_FALLOFF - 0.2, 0) / 0.8).astype(np.float32)
"""How much a vote counts for the windows near its own."""


class Codebook(NamedTuple):
    """The example's cells that may be voted for."""

    cells: Array
    """(n, SIZE / 2) pairs in fixed point."""
    lengths2: Singles
    places: Ints
    shares: Singles
    commonness: Singles


class Voter:
    """One rendering of the example, whitened for an image at about one scale."""

    def __init__(
        self,
        appearance: Appearance,
        rendering: int,
        scale: float,
        scene: Scene,
        tone: Tone,
        side: int = settings.FINE_SIDE,
    ) -> None:
        size = appearance.size
        extent = max(min(max(appearance.side, side / 3), 3 * size.min()), size.max() / 7)
        self.scene, self.spacing = scene, float(extent / side)
        self.colours = scene.pyramid.colours(grey=tone.grey)
        # Whichever of the two has fewer pixels sets how sharply both are seen.
        self.blur = float(max(blur_at(self.spacing), blur_at(self.spacing * scale) / scale))
        columns, rows = np.maximum(np.rint((size / self.spacing - CELL) / STRIDE) + 1, 1)
        self.shape = int(rows), int(columns)
        self.statistics = scene.statistics(self.spacing * scale, tone.grey, per_octave=2)
        raw, weights = (
            part[0]
            for part in appearance.cells(
                rendering, self.spacing, self.blur, np.zeros(1), self.shape, tone
            )
        )
        self.weights: Singles = weights if weights.any() else np.ones_like(weights)
        self.cells, self._mirrored = (self.whitened(part) for part in (raw, mirror(raw)))

        # Things are often seen from the other side, so the mirror image counts for something.
        weights, cells = self.weights, self.cells[:SIZE]
        template = weights * (
            cells + settings.MIRROR_SHARE * weights[:, ::-1] * self._mirrored[:SIZE]
        )
        length = np.sqrt((weights * self.cells[SIZE]).sum())
        own = max(float((template * cells).sum()), 0.5 * length**2)
        self._template = np.concatenate([template * np.float32(length / own), weights[None]])

    def whitened(self, raw: Singles) -> Singles:
        return project(raw.reshape(SIZE + 1, -1), self.statistics.whitening).reshape(raw.shape)

    @functools.cached_property
    def _codebook(self) -> Codebook:
        return self._codebook_of(self.cells, self.weights)

    @functools.cached_property
    def _mirrored_codebook(self) -> Codebook:
        return self._codebook_of(self._mirrored, self.weights[:, ::-1])

    def _codebook_of(self, cell_map: Singles, weights: Singles) -> Codebook:
        used = np.flatnonzero(weights)
        padded = np.resize(used, round_up(len(used), ROWS))  # A repeat never beats its original.
        flat = cell_map.reshape(SIZE + 1, -1)
        cells, lengths2 = _rows_of_pairs(flat[:SIZE, padded]), flat[SIZE, padded]
        counts = np.bincount(
            _nearest_cells(self.statistics.whitened, cells, lengths2), minlength=len(cells)
        )
        commonness = (counts / counts.sum() * len(used) + settings.MIN_COMMONNESS).astype(
            np.float32
        )
        shares = weights.ravel()[padded] / (weights.sum() * np.sqrt(lengths2))
        return Codebook(
            cells, lengths2, np.column_stack(np.divmod(padded, self.shape[1])), shares, commonness
        )

    def patches(self, candidates: Candidates, margin: int = 0) -> Singles:
        """The image's whitened cells under each candidate, and `margin` more all round."""
        shape = (self.shape[0] + 2 * margin, self.shape[1] + 2 * margin)
        poses, blur = candidates.poses(self.spacing), self.blur * candidates.scale
        return cell_maps(
            self.scene.pyramid, poses, blur, shape, self.colours, self.statistics.whitening
        )

    def examine(
        self, candidates: Candidates, margin: int, *, mirrored: bool
    ) -> tuple[Candidates, Floats]:
        """Move each candidate to the middle of its peak; give the correlation and the votes there.

        Shifts run up to `margin` cells, which is one more than a multiple of three.
        """
        maps = np.maximum(self._maps(candidates, margin, mirrored), 1e-3).astype(np.float64)
        product = maps[:, 0] * maps[:, 1]
        flat, each = product.reshape(len(product), -1), np.arange(len(product))
        peak = flat.argmax(axis=1)
        mass = np.maximum(product - settings.PEAK_SHARE * flat[each, peak][:, None, None], 0)
        offsets = STRIDE * self.spacing * np.arange(-margin, margin + 1)
        u, v = (mass.sum(axis=axis) @ offsets / mass.sum(axis=(1, 2)) for axis in (1, 2))
        return candidates.moved(u, v), maps.reshape(len(maps), 2, -1)[each, :, peak]

    def _maps(self, candidates: Candidates, margin: int, mirrored: bool) -> Singles:
        (rows, columns), shifts = self.shape, 2 * margin + 1
        stride = columns + 2 * margin
        template = aligned(SIZE + 1, round_up(rows * stride, SINGLES), dtype=np.float32, zero=True)
        template[:, : rows * stride].reshape(SIZE + 1, rows, stride)[:, :, :columns] = (
            self._template
        )
        codebooks = [
            (self._codebook, 1.0),
            *([(self._mirrored_codebook, settings.MIRROR_SHARE)] if mirrored else []),
        ]
        result = np.zeros((len(candidates), 2, shifts, shifts), np.float32)

        def work(part: slice) -> None:
            patches = self.patches(candidates[part], margin)
            _correlate(with_margin(patches), patches.shape, template, result[part])
            accumulator = np.empty((shifts + 2 * _REACH, shifts + _KERNEL_WIDTH), np.float32)
            pairs, choices = _choice_scratch(patches[0, 0].size)
            for codebook, share in codebooks:
                _vote(
                    patches,
                    *codebook,
                    settings.COMMONNESS_PER_VOTE,
                    np.float32(share) * _KERNEL,
                    pairs,
                    choices,
                    accumulator,
                    result[part],
                )

        for_slices(work, len(candidates), _BATCH)
        return result


def voter_for(search: Search, rendering: int, octave: float) -> Voter:
    if (key := (Voter, rendering, octave)) not in search.cache:
        search.cache[key] = Voter(
            search.appearance, rendering, 2**octave, search.scene, search.tone
        )
    voter: Voter = search.cache[key]
    return voter


def _rows_of_pairs(planes: Singles) -> Array:
    return plain(paired(planes, CELL_UNIT).T, np.int32)


def _choice_scratch(count: int) -> tuple[Array, Singles]:
    # An odd number of cache lines between planes keeps them out of each other's cache sets.
    length = round_up(count, 2 * SINGLES) + 16
    return aligned(SIZE // 2, length, dtype=np.int32, zero=True), np.empty((3, length), np.float32)


def _nearest_cells(planes: Singles, cells: Array, lengths2: Singles) -> Ints:
    pairs, choices = _choice_scratch(planes.shape[1])
    _choose(plain(planes, np.float32), cells, lengths2, pairs, choices)
    return choices[0, : planes.shape[1]].astype(np.int64)


@kernel
def _choose(
    planes: Singles, cells: Array, lengths2: Singles, pairs: Array, choices: Singles
) -> None:
    """For each column of (SIZE + 1, n) planes: the nearest cell, and the dot product with it."""
    fill_pairs(planes, CELL_UNIT, pairs)
    source, chosen = lanes(pairs, SINGLES), lanes(choices, SINGLES)
    for first in range(0, planes.shape[1], SINGLES):
        best, index = full(chosen, -np.inf), full(chosen, 0.0)
        for cell in range(0, len(cells), ROWS):
            dots = pair_row_products(cells, cell, source, first)
            for row in range(ROWS):
                half_length2 = np.float32(0.5 * CELL_UNIT**2) * lengths2[cell + row]
                nearness = to_float(dots[row], chosen) - half_length2
                index, best = where(nearness > best, cell + row, index), maximum(nearness, best)
        chosen[0, first], chosen[1, first] = index, best * (1 / CELL_UNIT**2)
    for k in range(planes.shape[1]):
        choices[1, k] += 0.5 * lengths2[int(choices[0, k])]


@kernel
def _correlate(
    patches: Singles, shape: tuple[int, ...], template: Singles, result: Singles
) -> None:
    """The template has the patch's row length, so each shift is one flat dot product."""
    weights, plane, columns = lanes(template, SINGLES), shape[2] * shape[3], shape[3]
    for index in range(shape[0]):
        patch, out = lanes(patches[index * shape[1] * plane :], SINGLES), result[index, 0]
        for y in range(0, len(out), 3):  # Three rows of shifts share each load of the template.
            for x in range(len(out)):
                a = b = c = full(patch, 0.0)
                for entry in range(SIZE + 1):
                    if entry == SIZE:  # The last plane sums the window's squared length.
                        out[y, x], out[y + 1, x], out[y + 2, x] = (
                            sum_lanes(a),
                            sum_lanes(b),
                            sum_lanes(c),
                        )
                        a = b = c = full(patch, 1e-9)
                    for k in range(0, template.shape[1], SINGLES):
                        weight, at = weights[entry, k], entry * plane + k + y * columns + x
                        a += weight * patch[at]
                        b += weight * patch[at + columns]
                        c += weight * patch[at + 2 * columns]
                out[y, x] /= np.sqrt(sum_lanes(a))
                out[y + 1, x] /= np.sqrt(sum_lanes(b))
                out[y + 2, x] /= np.sqrt(sum_lanes(c))


@kernel
def _vote(
    patches: Singles,
    cells: Array,
    lengths2: Singles,
    places: Ints,
    shares: Singles,
    commonness: Singles,
    per_vote: float,
    softening: Singles,
    pairs: Array,
    choices: Singles,
    accumulator: Singles,
    result: Singles,
) -> None:
    _, _, rows, columns = patches.shape
    chosen, dots, nearby = choices[0], choices[1], choices[2]
    for index in range(len(patches)):
        planes = patches[index].reshape(SIZE + 1, -1)
        _choose(planes, cells, lengths2, pairs, choices)
        accumulator[:], nearby[:] = 0, 0
        for k in range(rows * columns):
            nearby[int(chosen[k])] += per_vote
        for row in range(rows):
            for column in range(columns):
                k = row * columns + column
                cell = int(chosen[k])
                y, x = row - places[cell, 0] + _REACH, column - places[cell, 1] + _REACH
                if 0 <= y < accumulator.shape[0] and 0 <= x < accumulator.shape[1]:
                    divisor = np.sqrt(planes[SIZE, k] * (commonness[cell] + nearby[cell]))
                    accumulator[y, x] += shares[cell] * max(dots[k], 0.0) / divisor
        votes, soft = lanes(accumulator, _KERNEL_WIDTH), lanes(softening, _KERNEL_WIDTH)
        for y in range(result.shape[2]):
            for x in range(result.shape[3]):
                total = full(votes, 0.0)
                for row in range(len(softening)):
                    total += soft[row] * votes[y + row, x]
                result[index, 1, y, x] += sum_lanes(total)
