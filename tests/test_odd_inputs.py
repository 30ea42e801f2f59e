"""Every public function, on odd shapes, types and strides: a sound result or a clear error."""

import functools
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import regioncov as rc
from regioncov import learn
from tests.helpers import METRICS, photo, random_spd

MODELS = Path(__file__).parent / "learn/version-1"
loaded = functools.cache(lambda name: rc.load(MODELS / f"{name}.model"))


@st.composite
def laid_out(draw, array):
    """The same values in another order in memory, or in the other byte order, and read-only."""
    layout = draw(st.sampled_from(["plain", "fortran", "reversed", "sparse", "swapped"]))
    if layout == "fortran":
        array = np.asfortranarray(array)
    elif layout == "reversed":
        array = np.flip(np.flip(array).copy())
    elif layout == "sparse":
        array = np.stack([array, array], axis=-1)[..., 0]
    elif layout == "swapped":
        array = array.astype(array.dtype.newbyteorder())
    array.flags.writeable = False
    return array


@st.composite
def pictures(draw):
    side = st.one_of(st.integers(0, 9), st.integers(10, 75))
    shape = (
        draw(side),
        draw(side),
        *draw(st.sampled_from([(), (), (1,), (2,), (3,), (3,), (4,), (6,)])),
    )
    values = np.random.default_rng(0).random(shape) * draw(st.sampled_from([1, 1, 1, 0, 1e-30]))
    dtype = np.dtype(draw(st.sampled_from(["u1", "u1", "u2", "f2", "f4", "f8", "?", "i8"])))
    return draw(laid_out((values * (255 if dtype.kind in "ui" else 1)).round(3).astype(dtype)))


boxes = st.tuples(*[st.integers(-5, 20)] * 2, *[st.one_of(st.integers(0, 40), st.floats())] * 2)

PICTURE_CALLS = {
    "feature_map": lambda p, b: rc.feature_map(p, features="all+gabor+channels"),
    "describe": lambda p, b: rc.describe(p, [b, b], estimator="comedian"),
    "describe whole": lambda p, b: rc.describe(p, features="all"),
    "find in": lambda p, b: rc.find(photo("coffee", 30), p, threshold=0).corners,
    "find it": lambda p, b: rc.find(p, photo("coffee", 90), threshold=0, region=b).corners,
    "find itself": lambda p, b: rc.find(p, p, box=b, method="classic", threshold=0).score,
    "heatmap": lambda p, b: rc.Finder(photo("coffee", 30)).heatmap(rc.Scene(p)),
    "track": lambda p, b: rc.Tracker(p, b).update(p[::-1]).xyxy,
    "porikli": lambda p, b: rc.Tracker(p, b, method="porikli").update(p[::-1]).xyxy,
    "ictl": lambda p, b: rc.Tracker(p, b, method="ictl").update(p[::-1]).xyxy,
    "regions": lambda p, b: learn.RegionCovariances("squares", count=3).transform([p]),
    "svm": lambda p, b: loaded("svm").predict_proba([p]),
    "texture": lambda p, b: loaded("texture").predict_proba([p]),
    "gabor": lambda p, b: loaded("gabor").predict_proba([p]),
    "detect": lambda p, b: loaded("detector").find(p, threshold=0).score,
    "denoise": lambda p, b: rc.denoise(p),
    "deblur": lambda p, b: rc.deblur(p, np.ones((2, 5))),
    "upscale": lambda p, b: rc.upscale(p, 3),
}

MATRIX_CALLS = {
    "distance": lambda m, metric: rc.distance(m, m[::-1], metric=metric),
    "drop": lambda m, metric: rc.pairwise_distances(m, metric=metric, singular="drop"),
    "pairwise": lambda m, metric: rc.pairwise_distances(m, m[:3], metric=metric),
    "nearest": lambda m, metric: rc.nearest(m, m, k=2, metric=metric)[0],
    "mean": lambda m, metric: rc.mean(m, metric=metric),
    "kernel": lambda m, metric: rc.kernel(m, gamma=0.1, metric=metric),
    "embed": lambda m, metric: learn.Embedding(metric).transform(m),
    "Kernel": lambda m, metric: learn.Kernel(metric).fit(m).transform(m[:0]),
    "covariance": lambda m, metric: rc.covariance(m, estimator="kendall"),
}


def outcome(call, array, other):
    """The result must be the one that a plain copy gives, and an error must be one of ours."""
    results = []
    for version in (array, np.array(array, array.dtype.newbyteorder("="), order="C")):
        try:
            results.append(call(version, other))
        except (ValueError, TypeError) as error:
            return str(error)
    np.testing.assert_allclose(*results, rtol=1e-4, atol=1e-6, equal_nan=False)
    return "Sound."


@pytest.mark.parametrize("name", PICTURE_CALLS)
@given(pictures(), boxes)
def test_pictures(name, picture, box):
    assert outcome(PICTURE_CALLS[name], picture, box).endswith(".")


@pytest.mark.parametrize("name", MATRIX_CALLS)
@given(
    st.integers(0, 40),
    st.integers(1, 11),
    st.sampled_from(["f4", "f8", "i8"]),
    st.sampled_from(METRICS),
    st.data(),
)
def test_matrices(name, count, d, dtype, metric, data):
    matrices = (random_spd(count, d) + d * np.eye(d)) * (np.arange(count) % 5)[:, None, None]
    matrices = data.draw(laid_out(matrices.astype(dtype)))
    assert outcome(MATRIX_CALLS[name], matrices, metric).endswith(".")
