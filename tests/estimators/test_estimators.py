import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import regioncov as rc
from regioncov.estimators.covariance import ESTIMATORS
from tests import reference
from tests.helpers import assert_covariances_equal, crop, photo, random_boxes

each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS)


def samples(n, d, kind, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, d)) @ rng.normal(size=(d, d))
    if kind == "tied":
        x = np.round(x / np.linspace(0.2, 4, d))
    if kind == "constant":
        x[:, 0] = 0.1
    return x + 1000 if kind == "offset" else x


@each_estimator
@pytest.mark.parametrize("kind", ["plain", "tied", "constant", "offset"])
@pytest.mark.parametrize(("n", "d"), [(2, 3), (3, 1), (5, 11), (64, 9), (301, 5), (2600, 3)])
def test_equals_scipy_scikit_learn_or_the_formula(estimator, kind, n, d):
    x = samples(n, d, kind)
    found, expected = rc.covariance(x, estimator=estimator), reference.ESTIMATORS[estimator](x)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-10 * max(abs(expected).max(), 1e-3))
    np.testing.assert_array_equal(found, found.T)
    if estimator != "comedian-raw":
        assert np.linalg.eigvalsh(found)[0] >= -1e-12 * abs(found).max()
    if kind == "constant" and estimator != "ledoit-wolf-identity":
        assert not found[0].any()


@given(
    values=st.lists(
        st.floats(-1e100, 1e100) | st.sampled_from([0.0, 1.0, -2.0]), min_size=2, max_size=200
    )
)
def test_medians_are_exact_on_any_values(values):
    x = np.array([values, values[::-1]]).T
    np.testing.assert_array_equal(
        rc.covariance(x, estimator="comedian-raw"), reference.comedian_raw(x)
    )


@pytest.mark.parametrize("kind", ["plain", "tied"])
def test_kendall_in_several_parts(kind):
    x = samples(700, 150, kind)
    some = [0, 3, 77, 148, 149]
    assert_covariances_equal(
        rc.covariance(x, estimator="kendall")[np.ix_(some, some)],
        reference.ESTIMATORS["kendall"](x[:, some]),
        1e-10,
    )


@each_estimator
def test_batches_layouts_and_threads(estimator):
    batch = np.array([samples(500, 4, ["plain", "tied"][k % 2], k) for k in range(150)], np.float32)
    batch = batch.reshape(3, 50, 500, 4)[:, ::-1]
    batch.flags.writeable = False
    with rc.threads(3):
        found = rc.covariance(batch, estimator=estimator)
    for index in [(0, 0), (2, 49)]:
        np.testing.assert_allclose(
            found[index], rc.covariance(batch[index], estimator=estimator), 1e-12
        )
    assert rc.covariance(batch[:0], estimator=estimator).shape == (0, 50, 4, 4)


@pytest.mark.parametrize("estimator", ["comedian", "kendall-mad", "spearman-mad"])
def test_outliers_hardly_move_the_robust_ones(estimator):
    clean = samples(2000, 4, "plain")
    dirty = np.where(np.random.default_rng(1).random(clean.shape) < 0.01, 1e6, clean)
    assert_covariances_equal(*(rc.covariance(x, estimator=estimator) for x in (dirty, clean)), 0.15)


@each_estimator
def test_bad_samples_are_named(estimator):
    x = np.ones((2, 5, 3))
    x[1, 4, 2] = np.nan
    with pytest.raises(ValueError, match=r"samples\[1, 4, 2\] is NaN"):
        rc.covariance(x, estimator=estimator)
    with pytest.raises(ValueError, match="two rows or more"):
        rc.covariance(x[:, :1], estimator=estimator)


@each_estimator
def test_describe_applies_the_estimator_to_each_box(estimator):
    boxes, features = random_boxes(40, 512, 512, (8, 12)), rc.feature_map(photo())
    expected = [
        rc.covariance(crop(features, box).reshape(-1, 9), estimator=estimator) for box in boxes
    ]
    assert_covariances_equal(rc.describe(photo(), boxes, estimator=estimator), np.array(expected))
