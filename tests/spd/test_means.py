import numpy as np
import pytest
from pyriemann.geometry import mean as theirs

import regioncov as rc
from tests import reference
from tests.helpers import METRICS, assert_covariances_equal, photo, random_boxes, random_spd


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("d", [1, 3, 9, 43])
def test_equals_pyriemann(metric, d):
    matrices, weights = random_spd(12, d), np.arange(12.0)
    tight = {"tol": 1e-11, "maxiter": 500} if metric in ("riemann", "logdet") else {}
    expected = getattr(theirs, f"mean_{metric}")(matrices, sample_weight=weights, **tight)
    found = rc.mean(matrices, metric=metric, weights=weights)
    assert_covariances_equal(found, expected)
    np.testing.assert_array_equal(found, found.T)


def test_the_mean_of_two_diagonal_matrices():
    np.testing.assert_allclose(rc.mean([np.diag([np.e**2, 1]), np.eye(2)]), np.diag([np.e, 1]))


@pytest.mark.parametrize(
    ("metric", "pull"), [("riemann", np.log), ("logdet", lambda v: (v - 1) / (v + 1))]
)
def test_converges_on_widely_spread_tiny_matrices(metric, pull):
    matrices = 1e-12 * np.array([np.linalg.matrix_power(m, 4) for m in random_spd(9, 43)])
    whitener = np.linalg.inv(np.linalg.cholesky(rc.mean(matrices, metric=metric)))
    pulls = [reference.matrix_function(whitener @ m @ whitener.T, pull) for m in matrices]
    assert np.linalg.norm(np.mean(pulls, axis=0)) < 1e-7


@pytest.mark.parametrize("metric", METRICS)
def test_the_mean_of_singular_matrices_beats_each_of_them(metric):
    grey = rc.describe(photo("camera"), random_boxes(20, 512, 512))
    matrices = np.concatenate([grey, [rc.describe(np.ones((9, 9)))]])
    cost = np.square(rc.distance(rc.mean(matrices, metric=metric), matrices, metric=metric)).sum()
    assert cost < np.square(rc.pairwise_distances(matrices, metric=metric)).sum(axis=1).min()


@pytest.mark.parametrize("weights", [[1], [0, 0], [2, -1], [1, np.nan]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="weights"):
        rc.mean(random_spd(2, 2), weights=weights)
