import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import convolve

import regioncov as rc
from regioncov.restoration import (
    atoms,
    block_matching,
    collaborative_filtering,
    deblurring,
    dictionary_training,
    keys,
)
from regioncov.runtime.compiling import kernel
from tests.helpers import photo

RANDOM = np.random.default_rng(0)
nearest = kernel(lambda *given: block_matching.pick_nearest(*given))


def test_keys_are_the_region_covariance():
    picture, window = (
        photo("camera")[200:206, 230:260].astype(np.float32) / 255,
        np.array([1.0, 3, 3, 1]),
    )
    found = keys.covariance_keys(
        picture.ravel(), np.add.outer(30 * np.arange(6), np.arange(6)), window, 16
    )[:, 5]
    patch = picture[:, 5:11].astype(float)
    here, (y, x) = patch[1:-1, 1:-1], np.mgrid[:4, :4] / 0.75**0.5
    left, right, up, down = patch[1:-1, :-2], patch[1:-1, 2:], patch[:-2, 1:-1], patch[2:, 1:-1]
    features = [
        x,
        y,
        here,
        (right - left) / 2,
        (down - up) / 2,
        (right + left) / 2 - here,
        (down + up) / 2 - here,
    ]
    weights = np.outer(window, window).ravel()
    matrix = np.cov(np.reshape(features, (7, -1)), aweights=weights, ddof=0)
    contrast = np.sqrt(matrix[2, 2] + 1e-4)
    rest = matrix[2:, 2:][np.tril_indices(5)][1:] / contrast
    expected = [np.average(here.ravel(), weights=weights), contrast, *matrix[2:, :2].ravel(), *rest]
    np.testing.assert_allclose(found, expected, atol=1e-6)


@given(st.lists(st.integers(0, 30), min_size=1, max_size=90), st.integers(1, 20))
def test_the_nearest_are_picked_however_they_tie(values, count):
    distances, picks = np.zeros(128, np.float32), np.empty(count, np.int64)
    distances[: len(values)] = values
    picked = picks[: nearest(distances, len(values), count, count, picks)]
    assert len(set(picked)) == len(picked)
    assert sorted(distances[picked]) == sorted(values)[:count]


@pytest.mark.parametrize("first", [True, False])
def test_a_group_is_filtered_by_its_formula(first):
    count, sigma = 16 if first else 64, 0.1
    pilot = RANDOM.normal(size=(count, 3)) @ RANDOM.normal(0, 0.1, (3, 64))
    noisy = pilot + RANDOM.normal(0, sigma, pilot.shape)
    work = np.zeros((collaborative_filtering.MATRICES, 64, 64), np.float32)
    (
        work[collaborative_filtering.NOISY, :count],
        work[collaborative_filtering.PILOT, :count],
        work[collaborative_filtering.RAMP],
    ) = (
        noisy,
        pilot,
        np.arange(64),
    )
    step = collaborative_filtering.threshold if first else collaborative_filtering.wiener
    kernel(lambda *given: step(*given))(work, count, sigma)
    u, s, vt = np.linalg.svd(noisy if first else pilot, full_matrices=False)
    gains = s**2 / (s**2 + (3.2 if first else 0.4) * 64 * sigma**2)
    for _ in range(2 * first):
        gains = 3 * gains**2 - 2 * gains**3
    expected = (u * gains) @ u.T @ noisy @ (np.eye(64) if first else (vt.T * gains) @ vt)
    np.testing.assert_allclose(work[collaborative_filtering.RESULT, :count], expected, atol=2e-5)


def test_the_data_step_is_least_squares_with_nothing_assumed_past_the_border(monkeypatch):
    monkeypatch.setattr(deblurring, "_BORDER_STEPS", 80)
    psf, blurred = RANDOM.random((2, 3)), RANDOM.random((1, 5, 6), np.float32)
    blur = deblurring._Blur(psf, (5, 6))
    prior = RANDOM.random((1, *blur.shape), np.float32)
    basis = np.eye(prior.size).reshape(-1, *blur.shape)
    design = np.array([convolve(one, psf, mode="wrap")[:5, :6].ravel() for one in basis]).T
    normal = design.T @ design + 0.5 * np.eye(prior.size)
    expected = np.linalg.solve(normal, design.T @ blurred.ravel() + 0.5 * prior.ravel())
    np.testing.assert_allclose(
        blur.fitted(blurred, prior, np.float32(0.5)).ravel(), expected, atol=1e-4
    )


def test_a_patch_gets_the_average_of_its_views_nearest_filters():
    known, padded = (
        rc.PatchDictionary().atoms(3),
        photo("camera")[200:208, 230:260].astype(np.float32) / 255,
    )
    block = atoms.block_of(padded, 0, 2)
    chosen = known.retrieve(block, "descriptor")
    patch, answers = padded[1:8, 4:11] - padded[4, 7], []
    for view, found in enumerate(atoms.keys_of(block, "descriptor")):
        nearest = np.square(known.keys - found[:, 28]).sum(axis=1).argmin()
        assert chosen[view, 28] == nearest
        seen = np.rot90(patch.T if view >= 4 else patch, view)
        answer = np.rot90((seen.ravel() @ known.filters[nearest, :, :9]).reshape(3, 3), -view)
        answers.append(answer.T if view >= 4 else answer)
    np.testing.assert_allclose(
        known.detail(block, chosen)[28], np.mean(answers, 0).ravel(), atol=1e-6
    )

    sums, wanted = np.zeros_like(known.filters), RANDOM.random((chosen.shape[1], 9), np.float32)
    dictionary_training._add_products(
        block, chosen, atoms.views(7), atoms.views(3), wanted, np.zeros(16, np.float32), sums
    )
    assert (sums * known.filters).sum() / 8 == pytest.approx(
        (known.detail(block, chosen) * wanted).sum(), abs=1e-4
    )
