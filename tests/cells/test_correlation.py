import numpy as np
import pytest
import scipy.ndimage
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st

import regioncov as rc
from regioncov.cells.correlation import correlate, local_maxima, padded_cells, parabola_peak
from regioncov.cells.descriptor import cell_maps, project
from regioncov.cells.sampling import blur_at
from regioncov.cells.templates import Filters, Template, Tile
from tests.helpers import photo

sides = st.tuples(st.integers(1, 9), st.integers(1, 40))


@given(seed=st.integers(0, 99), shifts=sides, size=sides)
def test_a_filters_responses_are_scipys_correlation(seed, shifts, size):
    random, (rows, columns) = np.random.default_rng(seed), np.add(shifts, size) - 1
    cells, taps = padded_cells(rows, columns), random.random((16, *size), np.float32)
    cells[:16, :rows] = random.random((16, rows, columns))
    expected = scipy.signal.correlate(cells[:16, :rows], taps, "valid")[0]
    np.testing.assert_allclose(correlate(cells, taps, shifts), expected, rtol=1e-4)


def tile_and_template(picture, example, spacing, degrees):
    scene, appearance = rc.Scene(picture), rc.Finder(example).matcher.appearances[0]
    template = Template(appearance, 0, spacing, np.radians(degrees), appearance.tone_for(scene))
    (tile,) = Tile.covering(scene, spacing, False, [Filters([template])])
    return scene, tile, template


def test_the_best_upright_and_rotated_correlations_are_near_those_in_floats():
    cat = photo("chelsea")
    scene, tile, template = tile_and_template(cat, cat[85:145, 135:205], 4.0, [0, 40, 90, 200, 300])
    scores = next(tile.correlate(scene, screened=False)).scores
    whitening, shape = scene.coarse_whitening(4.0, False), template.weights.shape[1:]
    for row, column in [(14, 21), (20, 30)]:
        pose, colours = np.array([[8 * column, 8 * row, 4.0, 0]]), scene.pyramid.colours()
        seen = cell_maps(scene.pyramid, pose, blur_at(4.0), shape, colours, whitening)[0]
        expected = []
        for raw, shares in zip(template.maps, template.weights, strict=True):
            own = project(raw.reshape(len(raw), -1), whitening).reshape(seen.shape)
            lengths = np.sqrt((shares * own[-1]).sum() * (shares * seen[-1]).sum())
            expected.append((shares * own[:-1] * seen[:-1]).sum() / lengths)
        rotated = template.radians != 0
        best = [np.max(expected, where=rotated == kind, initial=0) for kind in (0, 1)]
        np.testing.assert_allclose(scores[:, row + 1, column + 1], best, atol=0.015)


@pytest.mark.parametrize("name", ["astronaut", "coffee"])
def test_screening_keeps_the_highest_rotated_peaks_as_they_are(name):
    example = np.rot90(photo(name)[150:186, 200:236])
    scene, tile, _ = tile_and_template(photo(name), example, 2.0, np.arange(0, 360, 22.5))
    full, screened = (tile.peaks(scene, screened=flag).T for flag in (False, True))
    assert len(screened) < 0.8 * len(full)
    full, screened = (peaks[np.argsort(-peaks[:, 3])[:5]] for peaks in (full, screened))
    np.testing.assert_array_equal(screened[:, 2:], full[:, 2:])
    np.testing.assert_allclose(screened[0], full[0])


@given(seed=st.integers(0, 99), size=sides)
def test_local_maxima_are_those_of_a_maximum_filter(seed, size):
    scores = np.random.default_rng(seed).normal(size=size).astype(np.float32)
    y, x = local_maxima(np.pad(scores, ((1, 1), (1, 17))), size[1], 0.0)
    expected = np.argwhere((scores == scipy.ndimage.maximum_filter(scores, 3)) & (scores > 0))
    assert (np.column_stack([y, x]) - 1).tolist() == expected.tolist()


@given(st.floats(-1, 1))
def test_a_parabolas_peak(peak):
    assert parabola_peak(*(5 - (np.arange(-1, 2) - peak) ** 2)) == pytest.approx(peak, abs=1e-9)
