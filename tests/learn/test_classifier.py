import itertools
from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from sklearn import config_context
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

import regioncov as rc
from regioncov.learn import ImageClassifier
from regioncov.learn.summary import summary
from regioncov.media.pictures import Picture
from tests import reference
from tests.helpers import photo
from tests.learn.samples import textures

METHODS = ["svm", "coding", "texture", "gabor"]


@pytest.mark.parametrize("method", METHODS)
def test_it_learns_textures_and_predicts_the_same_once_saved(method, tmp_path):
    model, (pictures, labels) = ImageClassifier(method).fit(*textures()), textures(seed=1)
    shares = model.predict_proba(pictures)
    assert model.score(pictures, labels) > 0.9
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert model.predict([]).shape == (0,)
    model.save(tmp_path / "model")
    with rc.threads(1):
        assert np.array_equal(rc.load(tmp_path / "model").predict_proba(pictures), shares)


@pytest.mark.parametrize("method", METHODS)
def test_a_version_1_model_predicts_as_it_did(method):
    folder = Path(__file__).parent / "version-1"
    shares = rc.load(folder / f"{method}.model").predict_proba(textures(2, seed=1)[0])
    np.testing.assert_allclose(shares, np.loadtxt(folder / f"{method}.txt"), atol=0.011)


def test_the_default_also_knows_shapes_by_their_layout():
    digits = load_digits()
    model = ImageClassifier().fit(digits.images[:150] / 16, digits.target[:150])
    assert model.score(digits.images[150:300] / 16, digits.target[150:300]) > 0.93


@pytest.mark.parametrize("method", METHODS)
def test_single_pictures_mixed_sizes_grey_alpha_and_flat_ones_all_work(method):
    rgba = np.dstack([photo("chelsea", 70), np.full((47, 70), 200, np.uint8)])
    pictures = [photo("camera", 40), photo("coffee", 300), rgba, np.zeros((9, 30), np.uint16)]
    assert ImageClassifier(method).fit(pictures, [7, 3, 5, 1]).predict(pictures).tolist() == [
        7,
        3,
        5,
        1,
    ]


RANGES = [
    lambda p: p,
    lambda p: p.astype(np.uint16) * 4,
    lambda p: p * np.uint16(257),
    lambda p: p * 1.0,
    lambda p: p / 255,
]


@pytest.mark.parametrize("training", RANGES)
def test_training_and_prediction_may_be_in_any_ranges(training):
    (known, labels), asked = textures(), textures(seed=1)[0]
    model = ImageClassifier().fit(map(training, known), labels)
    for prediction in RANGES:
        assert model.score(map(prediction, asked), labels) == 1


def test_the_method_can_be_searched_for():
    search = GridSearchCV(
        ImageClassifier(), {"method": ["svm", "texture"]}, cv=2, error_score="raise"
    )
    assert search.fit(*textures()).best_score_ > 0.9


def test_mistakes_are_explained():
    pictures, labels = textures(2)
    with pytest.raises(NotFittedError):
        ImageClassifier().predict(pictures)
    with pytest.raises(ValueError, match="two classes"):
        ImageClassifier().fit(pictures, ["a"] * 6)
    with pytest.raises(ValueError, match="6 samples"):
        ImageClassifier().fit(pictures, labels[1:])
    with pytest.raises(ValueError, match="take features"):
        ImageClassifier(features="rgb").fit(pictures, labels)
    model = ImageClassifier().fit(pictures, labels)
    with pytest.raises(TypeError, match=r"\[image\]"):
        model.predict(photo())
    with pytest.raises(ValueError, match="label at 5 is missing"):
        model.fit(pictures, [*labels[:5], np.nan])


def test_the_texture_summary_is_the_logarithm_of_its_features_moments():
    picture, features = photo("coffee", 100) / 255, []
    for blur in (0, 1, 2, 4, 8):
        grey = gaussian_filter(rc.feature_map(picture, features="gray")[..., 0], blur)
        values = rc.feature_map(grey, features="gray+d1+d2")
        features.append(np.sqrt(values * (1 + blur) ** np.array([0, 1, 1, 2, 2, 2])))
    features += [-np.diff(np.sqrt(picture)), np.ones_like(grey)]
    samples = np.dstack(features).reshape(-1, 33)
    expected = rc.embed(samples.T @ samples / len(samples) + 1e-4 * np.eye(33))
    np.testing.assert_allclose(summary(Picture(picture))[: len(expected)], expected, atol=2e-3)


def test_the_layout_summary_is_the_logarithm_of_each_boxs_moments():
    picture = photo("coffee", 200)[40:104, 70:134] / 255
    plain = reference.features(picture)
    planes = [plain["x"] / 64, plain["y"] / 64, plain["r"], plain["g"], plain["b"]]
    orders = {"signed_ix": 1, "signed_iy": 1, "ix": 1, "iy": 1, "ixx": 2, "iyy": 2, "ixy": 2}
    for blur in (0, 2):
        blurred = reference.features(gaussian_filter(picture, (blur, blur, 0)))
        for name, order in orders.items():
            values = blurred[name] * (1 + blur) ** order
            planes.append(np.sign(values) * np.sqrt(abs(values)))
    features, expected = np.dstack([*planes, np.ones((64, 64))]), []
    for y, x in itertools.product((0, 12, 25, 38), repeat=2):
        samples = features[y : y + 26, x : x + 26].reshape(-1, 20)
        moments = samples.T @ samples / len(samples) + 1e-3 * np.eye(20)
        logarithm = reference.matrix_function(moments, np.log)
        expected += list((logarithm * np.where(np.eye(20), 1, np.sqrt(2)))[np.tril_indices(20)])
    np.testing.assert_allclose(summary(Picture(picture))[33 * 34 // 2 :], expected, atol=2e-3)


def test_it_takes_scikit_learns_name_for_the_labels_and_ignores_its_setting_for_tables():
    pictures, labels = textures(2)
    expected = ImageClassifier().fit(pictures, labels=labels).predict_proba(pictures)
    with config_context(transform_output="pandas"):
        shares = ImageClassifier().fit(pictures, y=labels).predict_proba(pictures)
    assert np.array_equal(shares, expected)
    with pytest.raises(TypeError, match="once, as labels or as y"):
        ImageClassifier().fit(pictures)
