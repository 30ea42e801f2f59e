import mpmath
import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st
from pyriemann.geometry.distance import distance as their_distance

import regioncov as rc
from tests import reference
from tests.helpers import METRICS, photo, random_boxes, random_spd

each_metric = pytest.mark.parametrize("metric", METRICS)


def singular_batch():
    grey = rc.describe(photo("camera"), random_boxes(12, 512, 512))
    colour = rc.describe(photo(), random_boxes(12, 512, 512))
    few = np.random.default_rng(0).normal(size=(3, 9, 4))
    low_rank = few @ few.transpose(0, 2, 1)
    rounded = low_rank.astype(np.float32)
    return np.concatenate(
        [grey, colour, low_rank, rounded, [rc.describe(np.ones((9, 9))), np.zeros((9, 9))]]
    )


@each_metric
@pytest.mark.parametrize("d", [1, 2, 3, 9, 16, 43])
def test_equals_the_reference_and_pyriemann(metric, d):
    a, b = random_spd(37, d), random_spd(37, d, seed=1)
    expected = [reference.distance(x, y, metric) for x, y in zip(a, b, strict=True)]
    np.testing.assert_allclose(rc.distance(a, b, metric=metric), expected, rtol=1e-9)
    theirs = [their_distance(x, b[0], metric=metric) for x in a]
    np.testing.assert_allclose(rc.distance(a, b[0], metric=metric), theirs, rtol=1e-8)


@each_metric
@given(n=st.integers(0, 150), m=st.integers(0, 70), d=st.integers(1, 6))
def test_pairwise_equals_broadcasting(metric, n, m, d):
    a, b = random_spd(n, d), random_spd(m, d, seed=1)
    table = rc.pairwise_distances(a, b, metric=metric)
    np.testing.assert_allclose(table, rc.distance(a[:, None], b, metric=metric), 1e-7, 1e-9)
    own = rc.pairwise_distances(a, metric=metric)
    np.testing.assert_array_equal(own, own.T)
    np.testing.assert_array_equal(np.diag(own), 0)
    np.testing.assert_allclose(own, rc.distance(a[:, None], a, metric=metric), 1e-7, 1e-9)


@each_metric
def test_singular_matrices_still_form_a_metric(metric):
    batch = singular_batch()
    table = rc.distance(batch[:, None], batch, metric=metric)
    assert np.isfinite(table).all()
    np.testing.assert_array_equal(np.diag(table), 0)
    np.testing.assert_allclose(table, table.T, rtol=1e-6, atol=1e-6)
    assert (table[:, None, :] <= (table[:, :, None] + table) * (1 + 1e-6) + 1e-6).all()
    np.testing.assert_array_equal(
        table[12:24, 12], rc.distance(batch[12:24], batch[12], metric=metric)
    )


@pytest.mark.parametrize("metric", METRICS[1:])
@pytest.mark.parametrize("factor", [1e-12, 1e12, 1e-100])
def test_a_common_factor_changes_nothing(metric, factor):
    for batch, tolerance in ((random_spd(8, 43), 1e-9), (singular_batch()[:27], 1e-5)):
        np.testing.assert_allclose(
            rc.pairwise_distances(batch * factor, metric=metric),
            rc.pairwise_distances(batch, metric=metric),
            rtol=tolerance,
        )


@pytest.mark.parametrize("metric", ["riemann", "logdet"])
def test_affine_invariance(metric):
    a, mixing = random_spd(20, 7), np.random.default_rng(2).normal(size=(7, 7))
    mixing *= np.logspace(-8, 8, 7)[:, None]
    np.testing.assert_allclose(
        rc.pairwise_distances(mixing @ a @ mixing.T, metric=metric),
        rc.pairwise_distances(a, metric=metric),
        rtol=1e-8,
    )


def test_exact_however_each_matrix_scales_its_features():
    scales = 10.0 ** np.random.default_rng(3).uniform(-4.5, 4.5, (2, 6))
    a, b = random_spd(2, 6) * scales[:, :, None] * scales[:, None, :]
    with mpmath.workdps(100):
        logs = []
        for matrix in (a, b):
            values, vectors = mpmath.eigsy(mpmath.matrix(matrix))
            logs.append(vectors * mpmath.diag(values.apply(mpmath.log)) * vectors.T)
        whitener = mpmath.cholesky(mpmath.matrix(a)) ** -1
        values, _ = mpmath.eigsy(whitener * mpmath.matrix(b) * whitener.T)
        riemann = float(mpmath.norm(values.apply(mpmath.log)))
        logeuclid = float(mpmath.mnorm(logs[0] - logs[1], "f"))
    assert rc.distance(a, b) == pytest.approx(riemann, rel=1e-8)
    assert rc.distance(a, b, metric="logeuclid") == pytest.approx(logeuclid, rel=1e-9)


@pytest.mark.parametrize("metric", ["riemann", "logeuclid"])
@given(seed=st.integers(0, 999), spread=st.sampled_from([1e-5, 1e-2, 1, 4]), mixed=st.booleans())
def test_repeated_and_clustered_eigenvalues(metric, seed, spread, mixed):
    rng = np.random.default_rng(seed)
    logs = spread * np.append(rng.integers(-1, 2, 7), 1)
    basis = np.linalg.qr(rng.normal(size=(8, 8)))[0] if mixed else np.eye(8)
    found = rc.distance(np.eye(8), basis * np.exp(logs) @ basis.T, metric=metric)
    assert found == pytest.approx(np.linalg.norm(logs), rel=1e-8)


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        (np.diag([-1, 2]), "negative eigenvalue"),
        ([[1, 2], [2, 1]], "negative eigenvalue"),
        ([[0, 1], [1, 0]], "negative eigenvalue"),
        ([[1, 5], [0, 1]], "not symmetric"),
        ([[1, np.nan], [np.nan, 1]], "NaN"),
        ([[np.inf, 0], [0, 1]], "infinity"),
    ],
)
@pytest.mark.parametrize("metric", METRICS[1:])
def test_a_bad_matrix_is_an_error_that_gives_its_index(matrix, cause, metric):
    batch = np.tile(np.eye(2), (3, 20000, 1, 1))
    batch[2, 19000] = matrix
    with pytest.raises(ValueError, match=rf"b\[2, 19000\] .*{cause}"):
        rc.distance(np.eye(2), batch, metric=metric)


def test_euclid_accepts_indefinite_matrices():
    assert rc.distance(np.diag([-1, 2]), np.eye(2), metric="euclid") == pytest.approx(5**0.5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rc.distance(np.eye(2), np.eye(3)), "same features"),
        (lambda: rc.distance(np.ones((2, 3)), np.eye(3)), "square"),
        (lambda: rc.distance(random_spd(2, 2), random_spd(3, 2)), "pairwise_distances"),
        (lambda: rc.distance(np.eye(2), np.eye(2), metric="airm"), "Unknown metric"),
        (lambda: rc.pairwise_distances(np.ones((50000, 1, 1))), "limit"),
        (lambda: rc.embed(np.eye(2), metric="riemann"), "No vectors"),
        (lambda: rc.kernel(np.eye(2), gamma=-1), "gamma"),
    ],
)
def test_bad_arguments_name_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("metric", METRICS[:2])
def test_embedding_and_kernels_follow_the_metric(metric):
    a = random_spd(40, 5) / 10
    table, vectors = rc.pairwise_distances(a, metric=metric), rc.embed(a, metric=metric)
    np.testing.assert_allclose(np.linalg.norm(vectors[:, None] - vectors, axis=2), table, 1e-10)
    for power in (1, 2):
        gram = rc.kernel(a, gamma=0.1, metric=metric, squared=power == 2)
        np.testing.assert_allclose(gram, np.exp(-0.1 * table**power))
        assert np.linalg.eigvalsh(gram)[0] > 0


@given(seed=st.integers(0, 999), rank=st.integers(1, 6))
def test_independent_features_equal_scipys_pivots(seed, rank):
    factor = np.random.default_rng(seed).normal(size=(7, rank + 2))[:, : max(rank, 3)]
    factor /= np.linalg.norm(factor, axis=1, keepdims=True)
    pivots = scipy.linalg.qr(factor @ factor.T, pivoting=True)[2]
    units = np.logspace(-6, 6, 7)[:, None]
    found = rc.independent_features((units * factor) @ (units * factor).T)
    assert found.tolist() == sorted(pivots[: factor.shape[1]])


@each_metric
def test_dropping_compares_grey_pictures_on_one_channel(metric):
    boxes = random_boxes(6, 512, 512, (20, 60))
    full = rc.describe(photo("camera"), boxes)
    reduced = rc.describe(photo("camera"), boxes, features="xy+r+d1+ixx+iyy")
    np.testing.assert_allclose(
        rc.pairwise_distances(full, metric=metric, singular="drop"),
        rc.pairwise_distances(reduced, metric=metric),
        rtol=1e-8,
    )


def test_a_large_matrix_alone_has_exactly_the_logarithm_that_it_has_in_a_batch():
    matrices = random_spd(5, 30)
    assert np.array_equal(rc.embed(matrices[0]), rc.embed(matrices)[0])
    assert np.array_equal(rc.embed(matrices[:2]), rc.embed(matrices)[:2])


def test_repair_gives_the_matrices_that_the_distances_use():
    sound = random_spd(1, 3)[0]
    repeated = np.array([[4.0, 4, 0], [4, 4, 0], [0, 0, 9]])
    given = np.array([[sound, repeated], [np.diag([5.0, 0, 2]), np.zeros((3, 3))]])
    repaired = rc.repair(given)
    expected = [
        [sound, repeated * (1 + 1e-9 * np.eye(3))],
        [np.diag([5, 5e-12, 2]), 1e-12 * np.eye(3)],
    ]
    np.testing.assert_allclose(repaired, expected, rtol=1e-15)
    assert np.array_equal(rc.repair(repaired), repaired)
    np.testing.assert_allclose(rc.distance(repaired, sound), rc.distance(given, sound), rtol=1e-7)
    assert rc.repair(np.empty((0, 3, 3))).shape == (0, 3, 3)
    with pytest.raises(ValueError, match=r"matrices\[1\] has a negative eigenvalue"):
        rc.repair([np.eye(2), [[1, 2], [2, 1]]])


@each_metric
@pytest.mark.parametrize("d", [1, 3, 4, 9, 30])
def test_a_lone_pair_has_the_distance_that_it_has_in_a_batch(metric, d):
    batch = singular_batch() if d == 9 else random_spd(5, d)
    alone = [rc.distance(batch[1], other, metric=metric) for other in batch]
    np.testing.assert_allclose(alone, rc.distance(batch[1], batch, metric=metric), rtol=1e-14)
    assert rc.distance(batch[:1], batch[:1, None], metric=metric).shape == (1, 1)


@pytest.mark.parametrize("name", ["a", "b"])
def test_a_lone_pair_names_its_bad_matrix(name):
    with pytest.raises(ValueError, match=f"matrix {name} has a negative eigenvalue"):
        rc.distance(**{"a": np.eye(2), "b": np.eye(2), name: [[1, 2], [2, 1]]})


@pytest.mark.parametrize("d", [4, 9, 43, 200])
@pytest.mark.parametrize("shift", [0, -3, 30])
def test_riemann_is_accurate_from_near_pairs_to_far_ones(d, shift):
    """The spreads cross the limits within which the theta function stands in for QR sweeps."""
    rng = np.random.default_rng(d)
    logs = shift + np.geomspace(1e-3, 6, 16)[:, None] * rng.uniform(-1, 1, (16, d))
    basis = np.linalg.qr(rng.normal(size=(d, d)))[0]
    found = rc.distance(np.eye(d), basis * np.exp(logs)[:, None] @ basis.T)
    np.testing.assert_allclose(found, np.linalg.norm(logs, axis=1), rtol=1e-10)
