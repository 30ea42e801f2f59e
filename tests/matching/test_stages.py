"""Each stage of the cell matcher against its plain definition."""

import numpy as np
import pytest
import scipy.ndimage
from hypothesis import given
from hypothesis import strategies as st

import regioncov as rc
from regioncov.cells.candidates import Candidates
from regioncov.cells.descriptor import cell_maps
from regioncov.matching.default import settings
from regioncov.matching.default.agreement import measure_agreement
from regioncov.matching.default.alignment import align
from regioncov.matching.default.differences import measure_differences
from regioncov.matching.default.exact import exact_copies
from regioncov.matching.default.gauss_newton import gauss_newton
from regioncov.matching.default.neighbourhoods import dilated, eroded, padded, smoothed
from regioncov.matching.default.pixels import PixelGrid
from regioncov.matching.default.scoring import score
from regioncov.matching.default.screenshots import picture_cues
from regioncov.matching.default.selection import Outline, is_taken
from regioncov.matching.default.tile_fit import residuals
from regioncov.matching.default.vote_kernels import _KERNEL
from regioncov.matching.default.voting import voter_for
from regioncov.matching.default.warping import THOROUGHLY, warped
from tests.helpers import photo

MATCHER = rc.Finder(photo("chelsea")[85:145, 135:205]).matcher
SEARCH = MATCHER.begin(rc.Scene(photo("chelsea")), None, None)[0]


def one_at(x, y, scale=1.0, radians=0.0):
    return Candidates(*np.array([[x, y, scale, radians]], float).T, np.zeros(1, int), np.zeros(1))


@pytest.mark.parametrize("channels", [slice(None), 1], ids=["colour", "grey"])
def test_correlation_and_votes_are_near_those_in_floats(channels):
    picture = photo("chelsea")[..., channels]
    (search,) = rc.Finder(picture[85:145, 135:205]).matcher.begin(rc.Scene(picture), None, None)
    voter, candidate = voter_for(search, 0, 0), one_at(173, 112)
    found = voter._maps(candidate, 4, mirrored=False)[:, 0]
    patch, codebook = cell_maps(*voter._sampling(candidate, 4))[0].astype(float), voter._codebook
    windows = np.lib.stride_tricks.sliding_window_view(patch, voter.shape, (1, 2))
    sums = np.einsum("eyxrc,erc->eyx", windows, [*voter._template, voter.weights])
    np.testing.assert_allclose(found[0], sums[:-1].sum(axis=0) / np.sqrt(sums[-1]), atol=3e-3)

    cells = patch[:-1].reshape(len(patch) - 1, -1).T
    own = voter.cells[:-1, *codebook.places.T].T
    nearest = np.linalg.norm(cells[:, None] - own, axis=2).argmin(axis=1)
    along = np.maximum((cells * own[nearest]).sum(axis=1), 0) / np.linalg.norm(cells, axis=1)
    commonness = codebook.commonness[nearest] + 0.03 * np.bincount(nearest)[nearest]
    accumulator = np.zeros((99, 99))
    shifts = np.argwhere(np.ones(patch.shape[1:])) - codebook.places[nearest] + 40
    np.add.at(accumulator, tuple(shifts.T), codebook.shares[nearest] * along / np.sqrt(commonness))
    expected = scipy.ndimage.correlate(accumulator, _KERNEL[:, :-1])[40:49, 40:49]
    np.testing.assert_allclose(found[1], expected, rtol=3e-2)


def test_alignment_recovers_the_pose_and_agreement_is_a_correlation():
    start = one_at(173, 112, 1.08, 0.1)
    grid = PixelGrid(SEARCH, 24, start, np.zeros(1))
    end = gauss_newton(grid, start, 15)[0]
    np.testing.assert_allclose(
        [end.x, end.y, end.scale, end.radians], [[170], [115], [1], [0]], atol=0.1
    )
    agreement = measure_agreement(grid, end)
    measures = [agreement.edges, agreement.own_edges, agreement.tint]
    assert np.ravel(measures) == pytest.approx([1, 1, 0], abs=0.02)
    slopes, weights = [], grid.flat_weights[0, : grid.rows * grid.columns].reshape(grid.rows, -1)
    for patch in (grid.templates[0], grid.patches(start)[0]):
        paler = 0.4 * patch + 0.6 * np.tensordot([0.299, 0.587, 0.114], patch, 1)
        gradient = np.array(np.gradient(paler, axis=(1, 2)))[..., 1:-1, 1:-1]
        energy = np.square(gradient).sum(axis=0)
        knee = np.average(energy.mean(axis=0), weights=weights[:-2, :-2])
        slopes.append((gradient * np.sqrt(weights[:-2, :-2] / (energy + knee))).ravel())
    expected = 2 * slopes[0] @ slopes[1] / np.square(slopes).sum()
    assert measure_agreement(grid, start).edges[0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("blur", [1.5, 3])
def test_alignment_measures_the_defocus_and_differences_the_contrast(blur):
    picture = scipy.ndimage.gaussian_filter(photo("chelsea"), (blur, blur, 0)) // 2
    search = MATCHER.begin(rc.Scene(picture), None, None)[0]
    alignment = align(search, one_at(172, 114), 0.4)
    assert np.sqrt(alignment.defocus[0]) == pytest.approx(blur, rel=0.25)
    differences = measure_differences(search, alignment.candidates, alignment.defocus)
    assert differences.gain[0] == pytest.approx(0.5, rel=0.15)


@given(seed=st.integers(0, 99), rows=st.integers(1, 9), columns=st.integers(1, 40))
def test_the_small_filters_are_scipys(seed, rows, columns):
    maps = np.random.default_rng(seed).normal(size=(2, rows, columns)).astype(np.float32)
    for ours, name in ((smoothed, "uniform"), (dilated, "maximum"), (eroded, "minimum")):
        expected = getattr(scipy.ndimage, f"{name}_filter")(maps, 3, axes=(1, 2))
        np.testing.assert_allclose(ours(maps), expected, atol=1e-6)
    for edge, mode in ((True, "edge"), (False, "constant")):
        expected = np.pad(maps, ((0, 0), (0, 2), (3, 1)), mode)
        np.testing.assert_array_equal(padded(maps, (0, 3), (2, 1), edge=edge), expected)


@pytest.mark.parametrize("turns", [0, 1])
def test_thin_lines_are_strokes_and_rules_until_noise_covers_them(turns):
    def cues(picture):
        return picture_cues(MATCHER.begin(rc.Scene(np.rot90(picture, turns)), None, None)[0])

    lines, bands = (np.tile(np.arange(200) % 8 < width, (200, 1)) * 0.8 for width in (1, 4))
    assert cues(lines) == pytest.approx((1, 1, 1), abs=0.02)
    assert cues(bands) == pytest.approx((1, 0, 1), abs=0.02)
    assert cues(lines + np.random.default_rng(0).uniform(0, 0.2, lines.shape)) == (0, 0, 0)


def test_a_sure_copy_takes_the_candidates_that_lie_on_it_and_no_others():
    places = [
        one_at(175, 110, radians=3),
        one_at(260, 115),
        one_at(262, 115),
        one_at(170, 115, 0.4),
    ]
    taken = is_taken(Outline.of(SEARCH.appearance), Candidates.joined(places), one_at(170, 115))
    assert taken.tolist() == [True, False, False, True]


def slow_residuals(template, patch):
    """The definition: a ridge regression in each tile."""
    padded, floor = np.pad(template, 4, "edge").astype(float), settings.CONTRAST_FLOOR**2
    total, count = np.zeros((2, *patch.shape))
    ridges = np.repeat([settings.GAIN_RIDGE, settings.SHIFT_RIDGE, settings.BLUR_RIDGE], [1, 2, 2])
    for top, left in np.ndindex(patch.shape[0] // 4 - 1, patch.shape[1] // 4 - 1):
        part = np.s_[4 * top : 4 * top + 8, 4 * left : 4 * left + 8]

        def at(down, across, part=part):
            return np.roll(padded, (-4 - down, -4 - across), (0, 1))[part].ravel()

        seen = patch[part].ravel() - patch[part].mean()
        here, sides = at(0, 0), [(at(0, -1), at(0, 1)), (at(-1, 0), at(1, 0))]
        terms = np.array(
            [here, *((b - a) / 2 for a, b in sides), *(a + b - 2 * here for a, b in sides)]
        )
        terms -= terms.mean(axis=1, keepdims=True)
        target = seen / np.sqrt(seen.var() + floor) - terms[0] / np.sqrt(here.var() + floor)
        normal = terms @ terms.T / 64 + np.diag(ridges * here.var())
        residual = (target - np.linalg.solve(normal, terms @ target / 64) @ terms).reshape(8, 8)
        total[part] += residual**2 / (residual.var() + 0.003)
        count[part] += 1 / (residual.var() + 0.003)
    return total / count


@given(seed=st.integers(0, 999), rows=st.sampled_from([8, 12, 20]), shift=st.floats(-0.5, 0.5))
def test_the_tile_fit_is_a_ridge_regression(seed, rows, shift):
    template, extra = 4 * scipy.ndimage.gaussian_filter(
        np.random.default_rng(seed).normal(size=(2, rows, 24)), (0, 1, 1)
    ).astype(np.float32)
    patch = scipy.ndimage.shift(template, (0, shift), mode="nearest") + 0.3 * extra
    fitted = residuals(template[None], patch[None], np.ones((1, rows, 24), np.float32))[0][0]
    np.testing.assert_allclose(np.sqrt(fitted), np.sqrt(slow_residuals(template, patch)), atol=0.03)


@given(seed=st.integers(0, 999), gap=st.integers(-2, 2), lift=st.integers(-2, 2))
def test_warping_undoes_a_wider_gap_and_a_lift_but_not_a_missing_stroke(seed, gap, lift):
    glyphs = np.zeros((2, 24, 24), np.float32)
    glyphs[:, 7:17, 7:17] = 4 * (np.random.default_rng(seed).random((2, 10, 10)) < 0.5)
    first, second = scipy.ndimage.gaussian_filter(glyphs, (0, 0.7, 0.7))
    template = np.hstack([first, second])[None]
    patch = np.roll(np.hstack([first, np.roll(second, gap, 1)]), lift, 0)[None]
    redrawn = warped(template, patch, np.ones_like(patch), THOROUGHLY)
    assert np.abs(redrawn - patch).mean() <= 0.25 * np.abs(template - patch).mean() + 1e-6
    patch[:, :12, :24] = 0
    assert np.abs(warped(template, patch, np.ones_like(patch)) - patch).max() > 1


def test_ways_add_their_odds_and_a_check_is_asked_of_each_region_that_there_is():
    evidence = {"constant": np.ones((2, 1)), "peak": np.log([[3, 1], [4, np.nan]])}
    evidence["votes"] = np.array([[0], [np.nan]])
    weights = {
        "screen": {"screen": {"constant": 0}},
        "copy": {"one": {"constant": np.log(2)}, "other": {"screen": 2 * np.log(7)}},
        "view": {"view": {"votes": 1}},
        "detail in a photograph": {"slight": {"constant": 0}},
        "detail": {"slight": {"peak": -1}},
    }
    scores = score(evidence, weights)
    np.testing.assert_allclose(scores.copy, [0.9, 0.9])
    np.testing.assert_allclose(scores.view, [0.5, 0])
    np.testing.assert_allclose(scores.screen_checks["detail"], [1 / 4 * 1 / 2, 1 / 5])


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
