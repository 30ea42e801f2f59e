"""Two-pass denoising, as in BM3D: block matching, collaborative filtering and aggregation."""

from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Floats, Ints, Singles, aligned, round_up
from ..runtime.compiling import inline, kernel, step
from ..runtime.lanes import full, lanes
from ..runtime.pool import imap
from . import keys as patch_keys
from .block_matching import FAR, PATCH, WINDOW, key_distances, pick_nearest, pixel_distance
from .collaborative_filtering import (
    MATRICES,
    MIXING,
    NOISY,
    PILOT,
    RAMP,
    RESULT,
    SIZE,
    WIDTH,
    confidence,
    threshold,
    wiener,
)

REACH = WINDOW // 2 + PATCH
"""The distance beyond which pixels hardly affect each other."""

_BAND = 120
# Texture counts more than layout, which the pixels will judge anyway.
_KEY_WEIGHTS = np.array([1, 2, *[1] * 10, *[2.5] * 14], np.float32)[:, None]


class Pass(NamedTuple):
    group: int
    shortlist: int
    step: int


FIRST, SECOND = Pass(16, 64, 5), Pass(64, 128, 7)


def denoised(planes: Singles, sigmas: Floats, retrieval: str) -> Singles:
    """(channels, H, W) planes, grouped by the first."""
    return _one_pass(planes, _one_pass(planes, None, sigmas, retrieval), sigmas, retrieval)


def _one_pass(planes: Singles, pilot: Singles | None, sigmas: Floats, retrieval: str) -> Singles:
    channels, height, width = planes.shape
    plan, rows, columns = FIRST if pilot is None else SECOND, max(height, PATCH), max(width, PATCH)
    stride = round_up(columns + WINDOW, 2 * WIDTH) + WIDTH
    # A row above and below serves the keys' derivatives.
    around = ((0, 0), (1, rows - height + 2), (1, stride - width - 1))
    noisy = np.pad(planes, around, "symmetric")
    guide = noisy if pilot is None else np.pad(pilot, around, "symmetric")
    ys, xs = (np.append(np.arange(0, n - PATCH, plan.step), n - PATCH) for n in (rows, columns))

    def band(chosen: Ints) -> tuple[int, Singles]:
        top = max(min(int(chosen[0]) - WINDOW // 2, rows - PATCH + 1 - WINDOW), 0)
        bottom = min(max(int(chosen[-1]) + WINDOW // 2, WINDOW), rows - PATCH + 1)
        source, first = (
            np.ascontiguousarray(
                p[:, top:].reshape(channels, -1)[:, : (bottom - top + PATCH + 2) * stride]
            )
            for p in (noisy, guide)
        )
        keys, offsets = _keys(first[0], (bottom - top + 1) * stride + WIDTH, stride, retrieval)
        sums = aligned(channels + 1, bottom - top + PATCH, stride, dtype=np.float32, zero=True)
        work = aligned(MATRICES, SIZE, SIZE, dtype=np.float32, zero=True)
        work[RAMP] = np.arange(SIZE)
        limits = (bottom - top, columns - PATCH + 1, stride)
        sizes = (plan.group, plan.group if retrieval == "pixels" else plan.shortlist)
        scratch = (
            aligned((WINDOW + 2) * WINDOW, dtype=np.float32),
            np.empty((2, 4 * sizes[1]), np.int64),
        )
        flat = sums.reshape(channels + 1, -1)
        _filter_band(
            source,
            first,
            pilot is None,
            sigmas,
            keys,
            offsets,
            chosen - top,
            xs,
            limits,
            sizes,
            *scratch,
            work,
            flat,
        )
        return top, sums

    totals = np.zeros((channels + 1, rows + 1, stride), np.float32)
    for top, sums in imap(band, np.array_split(ys, -(-rows // _BAND))):
        totals[:, top : top + sums.shape[1]] += sums
    totals = totals[:, 1 : height + 1, 1 : width + 1]
    result: Singles = totals[:-1] / totals[-1]
    return result


def _keys(luma: Singles, count: int, stride: int, retrieval: str) -> tuple[Singles, Ints]:
    """A flat array, and the offsets in it of a key's entries from the patch's place."""
    square = np.add.outer(stride * np.arange(PATCH + 2), np.arange(PATCH + 2))
    if retrieval == "pixels":
        return luma, square[:PATCH, :PATCH].ravel()
    keys = patch_keys.covariance_keys(luma, square, np.ones(PATCH), count - stride - WIDTH)
    if retrieval == "paper":
        keys = patch_keys.paper_keys(keys, float(np.arange(PATCH).std()))
    else:
        keys *= _KEY_WEIGHTS
    return keys.reshape(-1), keys.shape[1] * np.arange(len(keys)) - stride - 1


@step
def _group(
    luma: Singles,
    keys: Singles,
    offsets: Ints,
    y: int,
    x: int,
    limits: tuple[int, int, int],
    sizes: tuple[int, int],
    distances: Singles,
    picks: Ints,
) -> int:
    """Write the places of the patches most like that at (y, x) to `picks[0]`, and count them."""
    rows, columns, stride = min(limits[0], WINDOW), min(limits[1], WINDOW), limits[2]
    top = min(max(y - WINDOW // 2, 0), limits[0] - rows)
    left = min(max(x - WINDOW // 2, 0), limits[1] - columns)
    own, corner = (y + 1) * stride + x + 1, (top + 1) * stride + left + 1
    key_distances(keys, offsets, own, corner, rows, stride, distances)
    for row in range(rows if columns < WINDOW else 0):
        for column in range(columns, WINDOW):
            distances[row * WINDOW + column] = FAR
    distances[(y - top) * WINDOW + x - left] = -1
    listed = pick_nearest(distances, rows * WINDOW, sizes[1], 2 * sizes[1] - sizes[0], picks[1])
    for k in range(listed):
        picks[1, k] = corner + picks[1, k] // WINDOW * stride + picks[1, k] % WINDOW
    for k in range(listed):
        distances[k] = -1 if picks[1, k] == own else pixel_distance(luma, own, picks[1, k], stride)
    count = pick_nearest(distances, listed, sizes[0], sizes[0], picks[0])
    for k in range(count):
        picks[0, k] = picks[1, picks[0, k]]
    return count


@inline
def _gather(
    plane: Singles, places: Ints, stride: int, rows: int, matrix: Singles, mean: Singles
) -> None:
    """Copy patches to the rows of `matrix`, minus their mean, and zero the rest of its `rows`."""
    for k in range(len(places)):
        for row in range(PATCH):
            lanes(matrix, PATCH)[k, row * PATCH] = lanes(plane, PATCH)[places[k] + row * stride]
    patches = lanes(matrix, SIZE)
    total = full(patches, 0.0)
    for k in range(len(places)):
        total += patches[k] - patches[0]
    center = lanes(mean, SIZE)[0] = patches[0] + total * (1 / len(places))
    for k in range(rows):
        patches[k] = patches[k] - center if k < len(places) else full(patches, 0.0)


@kernel
def _filter_band(
    noisy: Singles,
    guide: Singles,
    first: bool,
    sigmas: Floats,
    keys: Singles,
    offsets: Ints,
    ys: Ints,
    xs: Ints,
    limits: tuple[int, int, int],
    sizes: tuple[int, int],
    distances: Singles,
    picks: Ints,
    work: Singles,
    sums: Singles,
) -> None:
    """Add each filtered patch, times its weight, to `sums`, whose last plane takes the weights."""
    stride, size, out = limits[2], sizes[0], lanes(sums, PATCH)
    mean, weights = work[RAMP, 1], work[RAMP, 2]
    for y in ys:
        for x in xs:
            places = picks[
                0, : _group(guide[0], keys, offsets, y, x, limits, sizes, distances, picks)
            ]
            for channel in range(len(noisy)):
                if not first:
                    _gather(guide[channel], places, stride, size, work[PILOT], mean)
                _gather(noisy[channel], places, stride, size, work[NOISY], mean)
                if first:
                    threshold(work, size, sigmas[channel])
                else:
                    wiener(work, size, sigmas[channel])
                for k in range(len(places)):
                    if channel == 0:
                        weights[k] = confidence(work[MIXING], k, size)
                        for row in range(PATCH):
                            out[len(noisy), places[k] + row * stride] += weights[k]
                    for row in range(PATCH):
                        value = (
                            lanes(work[RESULT], PATCH)[k, row * PATCH]
                            + lanes(mean, PATCH)[row * PATCH]
                        )
                        out[channel, places[k] + row * stride] += weights[k] * value
