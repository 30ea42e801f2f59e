import numpy as np
from pyriemann.geometry.distance import distance_riemann
from pyriemann.geometry.mean import mean_riemann

import regioncov as rc
from regioncov.media.pictures import Picture
from regioncov.tracking.correlation_filter import CorrelationFilter
from regioncov.tracking.ictl import FORGETTING, IctlTracker, IncrementalCovariance
from regioncov.tracking.porikli import updated_model
from tests.helpers import assert_covariances_equal, crop, photo, random_spd


def test_porikli_takes_the_intrinsic_mean_weighted_by_inverse_distance():
    model, *matches = random_spd(21, 7)
    weights = [1 / distance_riemann(model, match) for match in matches]
    expected = mean_riemann(np.array(matches), sample_weight=weights, tol=1e-12)
    assert distance_riemann(updated_model(model, np.array(matches)), expected) < 1e-3


def test_the_incremental_covariance_is_that_of_all_past_samples_weighted_by_age():
    rng, model = np.random.default_rng(0), IncrementalCovariance(4)
    batches = [rng.normal(k, 1 + k, (rng.integers(20, 90), 4)) for k in range(12)]
    for batch in batches:
        result = model.add(len(batch), batch.mean(axis=0), np.cov(batch.T))
    weights = np.repeat(FORGETTING ** np.arange(12)[::-1], list(map(len, batches)))
    np.testing.assert_allclose(result, np.cov(np.vstack(batches).T, aweights=weights))


def test_ictl_models_the_pixels_of_its_past_boxes_in_their_own_coordinates():
    frames = [photo()[k : 200 + k, 100 + 2 * k : 350 + 2 * k] for k in range(5)]
    first = np.array([70, 60, 170, 170])
    tracker = IctlTracker(Picture(frames[0]), first)
    boxes = [first, *(tracker.update(Picture(frame)).xyxy.astype(int) for frame in frames[1:])]
    batches = []
    for frame, box in zip(frames, boxes, strict=True):
        pixels = crop(rc.feature_map(frame), box).reshape(-1, 9)
        pixels[:, :2] = (pixels[:, :2] + 0.5 - box[:2]) * [100, 110] / (box[2:] - box[:2])
        batches.append(pixels)
    weights = np.repeat(FORGETTING ** np.arange(5)[::-1], list(map(len, batches)))
    assert_covariances_equal(
        tracker.expected[0], np.cov(np.vstack(batches).T, aweights=weights), 1e-6
    )


def test_the_filter_is_the_ridge_regression_on_every_shift_of_every_window():
    windows = np.random.default_rng(0).normal(size=(2, 3, 12, 15)).astype(np.float32)
    learnt = CorrelationFilter(3, (12, 15), np.array([3.0, 5.0]))
    learnt.learn(windows[0], 1.0, 0)
    learnt.learn(windows[1], 0.25, 80)
    _, rows, columns = learnt.taps.shape
    top, left = (12 - rows) // 2, (15 - columns) // 2
    shifts = [(y, x) for y in range(-6, 6) for x in range(-7, 8)]
    designs = [
        np.array(
            [
                np.roll(w, (-y, -x), (1, 2))[:, top : top + rows, left : left + columns].ravel()
                for y, x in shifts
            ]
        )
        for w in windows * learnt.taper
    ]
    peak = np.exp(-np.square(shifts).sum(axis=1) / (2 * 0.1**2 * 15))
    normal = 0.75 * designs[0].T @ designs[0] + 0.25 * designs[1].T @ designs[1]
    normal += np.diag(np.tile(learnt.penalty.ravel(), 3))
    expected = np.linalg.solve(normal, (0.75 * designs[0] + 0.25 * designs[1]).T @ peak)
    np.testing.assert_allclose(learnt.taps.ravel(), expected, atol=1e-5)
    np.testing.assert_allclose(learnt.respond(windows[0]).ravel(), designs[0] @ expected, atol=1e-4)
