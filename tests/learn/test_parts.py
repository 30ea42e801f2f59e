import numpy as np
import pytest
from PIL import Image
from pyriemann.classification import MDM, KNearestNeighbor
from pyriemann.tangentspace import TangentSpace
from scipy.signal import fftconvolve
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import Lasso
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import regioncov as rc
from regioncov.learn import (
    CodingClassifier,
    Embedding,
    Kernel,
    KernelCoder,
    KernelKMeans,
    NeighborsClassifier,
    RegionCovariances,
)
from regioncov.learn.coding import learn_atoms, sparse_codes
from tests.helpers import METRICS, photo, random_spd
from tests.learn.samples import textures


def test_gabor_magnitudes_follow_their_formula():
    picture = photo("astronaut", 150)[:140]
    luma = np.pad(rc.feature_map(picture, features="gray")[..., 0], 80, "edge")
    y, x = np.mgrid[-80:81, -80:81]
    for index, plane in enumerate(rc.feature_map(picture, features="gabor").transpose(2, 0, 1)):
        k, angle, s = np.pi / 2 / np.sqrt(2) ** (index // 8), index % 8 * np.pi / 8, 2 * np.pi
        wave = np.exp(1j * k * (x * np.cos(angle) + y * np.sin(angle))) - np.exp(-(s**2) / 2)
        taps = k**2 / s**2 * np.exp(-(k**2) * (x**2 + y**2) / (2 * s**2)) * wave
        np.testing.assert_allclose(plane, abs(fftconvolve(luma, taps, "valid")), atol=3e-4)


def test_gabor_descriptors_of_a_box_use_the_pixels_around_it():
    picture = photo("astronaut", 200)
    pixels = rc.feature_map(picture, features="grcm2")[70:190, 5:60].reshape(-1, 43)
    np.testing.assert_allclose(
        rc.describe(picture, [5, 70, 60, 190], features="grcm2"), np.cov(pixels.T), atol=1e-10
    )
    assert not rc.feature_map(np.full((9, 9), 0.7), features="gabor").any()


def test_the_presets_have_their_sizes():
    presets = ["rcm1", "rcm2", "rcm3", "rcm4", "grcm1", "grcm2", "grcm3"]
    assert [len(rc.feature_names(name)) for name in presets] == [7, 7, 6, 8, 42, 43, 40]


@pytest.mark.parametrize(
    ("regions", "shape"), [("whole", ()), ("five", (5,)), ("grid", (9,)), ("squares", (100,))]
)
def test_regions_of_mixed_sizes_stack(regions, shape):
    transformer = RegionCovariances(regions)
    assert transformer.transform([photo("camera", 20), photo("coffee", 90)]).shape == (
        2,
        *shape,
        9,
        9,
    )
    assert transformer.transform([]).shape == (0, *shape, 9, 9)


def test_a_grid_goes_row_by_row():
    matrices = RegionCovariances("grid", count=2).transform([photo("coffee", 90)])
    np.testing.assert_allclose(matrices[0, 1], rc.describe(photo("coffee", 90), [45, 0, 90, 30]))


@pytest.mark.parametrize(
    ("steps", "grid"),
    [
        ([NeighborsClassifier()], {"neighborsclassifier__metric": ["riemann", "logdet"]}),
        ([Embedding(), SVC(C=100)], {"regioncovariances__regions": ["whole", "five"]}),
        (
            [Kernel(), SVC(C=100, kernel="precomputed")],
            {"kernel__metric": ["riemann", "logeuclid"]},
        ),
        ([KernelCoder(6), SVC(C=100)], {"kernelcoder__alpha": [0.01, 0.05]}),
        ([CodingClassifier(3)], {"codingclassifier__atoms": [2, 9]}),
        ([MDM()], {}),
    ],
)
def test_the_parts_work_in_a_grid_search(steps, grid):
    pipeline = clone(make_pipeline(RegionCovariances(features="gray+d1+d2"), *steps))
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(*textures(8))
    assert search.score(*textures(6, seed=1)) > 0.8


@pytest.mark.parametrize("metric", METRICS)
def test_neighbours_agree_with_pyriemann(metric):
    known, asked, labels = random_spd(40, 4), random_spd(30, 4, 1), np.arange(40) % 5
    expected = KNearestNeighbor(1, metric=metric).fit(known, labels).predict(asked)
    assert np.array_equal(NeighborsClassifier(metric).fit(known, labels).predict(asked), expected)


def test_like_regions_are_added_less_the_worst():
    known, asked = (
        random_spd(60, 3).reshape(12, 5, 3, 3),
        random_spd(100, 3, 1).reshape(20, 5, 3, 3),
    )
    sums = np.sort(rc.distance(asked[:, None], known), axis=2)[..., :4].sum(axis=2)
    assert np.array_equal(
        NeighborsClassifier().fit(known, range(12)).predict(asked), sums.argmin(1)
    )


def test_regions_vote_by_the_majority_of_their_neighbours():
    known, asked = random_spd(60, 3).reshape(6, 10, 3, 3), random_spd(56, 3, 1).reshape(8, 7, 3, 3)
    nearest = rc.distance(asked[:, :, None], known.reshape(60, 3, 3)).argsort(axis=2)[..., :5]
    votes = (nearest >= 30).mean(axis=2) > 0.5
    shares = NeighborsClassifier(k=5, vote=True).fit(known, [0, 0, 0, 1, 1, 1]).predict_proba(asked)
    np.testing.assert_allclose(shares[:, 1], votes.mean(axis=1), atol=1e-5)


@pytest.mark.parametrize("metric", ["logeuclid", "riemann"])
def test_kernel_k_means_finds_the_sources_of_samples(metric):
    labels, noise = np.arange(45) % 3, np.random.default_rng(0).normal(size=(45, 90, 4))
    matrices = rc.covariance(noise @ random_spd(3, 4)[labels])
    model = KernelKMeans(3, metric=metric).fit(matrices)
    assert adjusted_rand_score(labels, model.labels_) == 1
    assert np.array_equal(model.predict(matrices), model.labels_)


def test_coding_with_a_linear_kernel_is_the_lasso():
    atoms, signals = np.split(np.random.default_rng(0).normal(size=(12, 20)), [8])
    expected = Lasso(0.5 / 20, fit_intercept=False, tol=1e-10).fit(atoms.T, signals.T).coef_
    np.testing.assert_allclose(
        sparse_codes(signals @ atoms.T, atoms @ atoms.T, 0.5), expected, atol=1e-6
    )


def test_learnt_atoms_explain_more_than_the_samples_that_they_start_from():
    gram = Kernel().fit_transform(random_spd(60, 3))

    def cost(atoms):
        rows, inner = gram @ atoms, atoms.T @ gram @ atoms
        codes = sparse_codes(rows, inner, 0.01)
        return (1 - (codes * (2 * rows - codes @ inner)).sum(1)).sum() / 2 + 0.01 * abs(codes).sum()

    start = np.eye(60)[:, np.random.default_rng(0).permutation(60)[:6]]
    assert cost(learn_atoms(gram, 6, 0.01, seed=0)) < 0.8 * cost(start)


@pytest.mark.parametrize("features", ["tuzel", "all"])
@pytest.mark.parametrize("side", [64, 1500])
@pytest.mark.parametrize("steps", [[MDM()], [TangentSpace(), SVC(C=100)]])
def test_pyriemann_takes_the_covariances_of_grey_pictures(steps, side, features):
    pipeline = make_pipeline(RegionCovariances(features=features), *steps)
    names = ["camera", "brick", "grass"]
    greys = [np.asarray(Image.fromarray(photo(n)).convert("L").resize((side, side))) for n in names]
    pipeline.fit([*greys, *(grey[:, 3:] for grey in greys)], np.array(names * 2))
    assert pipeline.predict([grey[3:] for grey in greys]).tolist() == names


def test_indefinite_estimates_are_left_as_they_are():
    matrices = RegionCovariances(estimator="comedian-raw").transform([photo("coffee", 40)])
    assert np.array_equal(matrices[0], rc.describe(photo("coffee", 40), estimator="comedian-raw"))


@pytest.mark.parametrize(
    "part",
    [
        *(RegionCovariances(), Embedding(), Kernel(), KernelCoder(2)),
        *(CodingClassifier(2), KernelKMeans(2), NeighborsClassifier()),
    ],
    ids=repr,
)
def test_the_parts_take_scikit_learns_names_and_its_setting_for_tables(part):
    samples, labels = textures(2)
    if not isinstance(part, RegionCovariances):
        samples = RegionCovariances().transform(samples)
    method = "predict" if hasattr(part, "predict") else "transform"
    expected = getattr(clone(part).fit(samples, labels), method)(samples)
    with config_context(transform_output="pandas"):
        result = getattr(clone(part).fit(X=samples, y=labels), method)(X=samples)
    assert np.array_equal(result, expected)


@pytest.mark.parametrize(
    ("part", "last"),
    [(Embedding(), "embedding224"), (Kernel(), "kernel5"), (KernelCoder(4), "kernelcoder3")],
)
def test_a_pipeline_gives_tables(part, last):
    pipeline, pictures = make_pipeline(RegionCovariances("five"), part), textures(2)[0]
    expected = pipeline.fit_transform(pictures)
    table = clone(pipeline).set_output(transform="pandas").fit_transform(pictures)
    assert table.columns[-1] == last
    assert np.array_equal(table, expected)
