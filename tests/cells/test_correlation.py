import numpy as np
import pytest
import scipy.ndimage
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st

import regioncov as rc
from regioncov.cells.correlation import correlate, local_maxima, padded_cells, parabola_peak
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


def test_the_best_upright_and_rotated_templates():
    scene = rc.Scene(photo("chelsea"))
    appearance = rc.Finder(photo("chelsea")[85:145, 135:205]).matcher.appearances[0]
    radians = np.radians([0, 40, 90, 200, 300])
    templates = Filters([Template(appearance, 0, 4.0, radians, appearance.tone_for(scene))])
    (tile,) = Tile.covering(scene, 4.0, False, [templates])
    scores, radius = next(tile.correlate(scene))[0], templates.radius
    taps, places, starts = templates.bank(scene.coarse_whitening(4.0, False))
    for row, column in [(14, 21), (20, 30)]:
        around = [range(middle - radius, middle + radius + 1) for middle in (row, column)]
        cells = scene.coarse_cells(4.0, False, *around)[:, *places.T].T
        expected = []
        for group in map(slice, starts, starts[1:]):
            sums = np.einsum("pe,pet->et", cells[group], taps[group])
            expected += list(sums[:-1].sum(axis=0) / np.sqrt(sums[-1]))
        rotated = templates.radians != 0
        best = [np.max(expected, where=rotated == kind, initial=0) for kind in (0, 1)]
        np.testing.assert_allclose(scores[:, row + 1, column + 1], best, atol=2e-3)


@given(seed=st.integers(0, 99), size=sides)
def test_local_maxima_are_those_of_a_maximum_filter(seed, size):
    scores = np.random.default_rng(seed).normal(size=size).astype(np.float32)
    y, x = local_maxima(np.pad(scores, ((1, 1), (1, 17))), size[1], 0.0)
    expected = np.argwhere((scores == scipy.ndimage.maximum_filter(scores, 3)) & (scores > 0))
    assert (np.column_stack([y, x]) - 1).tolist() == expected.tolist()


@given(st.floats(-1, 1))
def test_a_parabolas_peak(peak):
    assert parabola_peak(*(5 - (np.arange(-1, 2) - peak) ** 2)) == pytest.approx(peak, abs=1e-9)
