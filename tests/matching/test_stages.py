"""Each stage of the cell matcher against its plain definition."""

import numpy as np
import pytest
import scipy.ndimage
from hypothesis import given
from hypothesis import strategies as st

import regioncov as rc
from regioncov.cells.candidates import Candidates, Freedom
from regioncov.cells.templates import Templates, tiles
from regioncov.matching.default.agreement import PixelGrid
from regioncov.matching.default.aligning import align
from regioncov.matching.default.exact import exact_copies
from regioncov.matching.default.voting import _KERNEL, Voter
from tests.helpers import photo

SCENE = rc.Scene(photo("chelsea"))
APPEARANCE = rc.Finder(photo("chelsea")[85:145, 135:205]).matcher.appearance
TONE = APPEARANCE.tone_for(SCENE)


def one_at(x, y, scale=1.0, radians=0.0):
    return Candidates(*np.array([[x, y, scale, radians]], float).T, np.zeros(1, int), np.zeros(1))


def test_coarse_correlation():
    templates = Templates(APPEARANCE, 0, 4.0, np.radians([0, 40, 90, 200, 300]), TONE)
    (tile,) = tiles(SCENE, 1.0, templates)
    scores = tile.correlate(SCENE, grey=False)[0]
    filters, radius = templates.filters(SCENE.coarse_whitening(4.0, False)), templates.radius
    for row, column in [(14, 21), (20, 30)]:
        around = [range(middle - radius, middle + radius + 1) for middle in (row, column)]
        cells = SCENE.coarse_cells(4.0, False, *around)[:, *templates.places.T].T
        expected = []
        for group in map(slice, templates.starts, templates.starts[1:]):
            sums = np.einsum("pe,pet->et", cells[group], filters[group])
            expected += list(sums[:-1].sum(axis=0) / np.sqrt(sums[-1]))
        best = [
            np.max(expected, where=(templates.radians != 0) == turned, initial=0)
            for turned in (0, 1)
        ]
        np.testing.assert_allclose(scores[:, row + 1, column + 1], best, atol=2e-3)


def test_correlation_and_votes():
    voter, candidate = Voter(APPEARANCE, 0, 1.0, SCENE, TONE), one_at(173, 112)
    found = voter._maps(candidate, 4, mirrored=False)[0]
    patch, ballot = voter.patches(candidate, 4)[0].astype(float), voter._ballot
    windows = np.lib.stride_tricks.sliding_window_view(patch, voter.shape, (1, 2))
    sums = np.einsum("eyxrc,erc->eyx", windows, voter._template)
    np.testing.assert_allclose(found[0], sums[:-1].sum(axis=0) / np.sqrt(sums[-1]), atol=1e-4)

    cells = patch[:-1].reshape(len(patch) - 1, -1).T
    nearest = np.linalg.norm(cells[:, None] - ballot.cells, axis=2).argmin(axis=1)
    along = np.maximum((cells * ballot.cells[nearest]).sum(axis=1), 0) / np.linalg.norm(
        cells, axis=1
    )
    commonness = ballot.commonness[nearest] + 0.03 * np.bincount(nearest)[nearest]
    urn = np.zeros((99, 99))
    shifts = np.argwhere(np.ones(patch.shape[1:])) - ballot.places[nearest] + 40
    np.add.at(urn, tuple(shifts.T), ballot.shares[nearest] * along / np.sqrt(commonness))
    expected = scipy.ndimage.correlate(urn, _KERNEL[:, :-1])[40:49, 40:49]
    np.testing.assert_allclose(found[1], expected, rtol=1e-2)


def test_alignment_recovers_the_pose_and_agreement_is_a_correlation():
    start = one_at(173, 112, 1.08, 0.1)
    grid = PixelGrid(APPEARANCE, 24, start, SCENE, TONE)
    end = align(grid, start, 15, Freedom(None, None))
    np.testing.assert_allclose(
        [end.x, end.y, end.scale, end.radians], [[170], [115], [1], [0]], atol=0.1
    )
    assert np.ravel(grid.agreement(end)[:3]) == pytest.approx([1, 1, 0], abs=0.02)
    slopes = []
    for patch in (grid.templates[0], grid.patches(start)[0]):
        paler = 0.4 * patch + 0.6 * np.tensordot([0.299, 0.587, 0.114], patch, 1)
        slopes.append(np.array(np.gradient(paler, axis=(1, 2)))[..., 1:-1, 1:-1].ravel())
    expected = slopes[0] @ slopes[1] / np.linalg.norm(slopes, axis=1).prod()
    assert grid.agreement(start).slopes[0] == pytest.approx(expected, abs=1e-3)


@given(seed=st.integers(0, 999), masked=st.booleans())
def test_exact_copies_are_those_of_brute_force(seed, masked):
    rng = np.random.default_rng(seed)
    picture, counted = (
        rng.integers(0, 2, (40, 50, 1), np.uint8),
        rng.random((2, 4)) < (0.7 if masked else 2),
    )
    example, counted[0, 0] = picture[5:7, 9:13], True
    windows = np.lib.stride_tricks.sliding_window_view(picture, example.shape)[:, :, 0]
    expected = []
    for y, x in np.argwhere((windows == example)[:, :, counted].all(axis=(2, 3))).tolist():
        if all(y != other[1] or x - other[0] >= 2 for other in expected):
            expected.append([x, y])
    assert exact_copies(example, counted, picture, None).tolist() == expected
