"""Every public function, on odd shapes, types and strides: a sound result or a clear error.

Valid inputs must give the result, invalid ones the error, and those on the border either.
"""

import functools
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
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


DTYPES = ["u1", "u2", "f2", "f4", "f8", "?"]
CHANNELS = [(), (1,), (3,), (4,)]


def noise(shape, dtype, gain=1):
    values = np.random.default_rng(0).random(shape) * gain
    if dtype == "?":
        return values > 0.5
    return (values * (255 if np.dtype(dtype).kind in "ui" else 1)).round(3).astype(dtype)


@st.composite
def pictures(draw):
    side = st.one_of(st.integers(0, 9), st.integers(10, 75))
    shape = (draw(side), draw(side), *draw(st.sampled_from([*CHANNELS, (2,), (6,)])))
    dtype, gain = draw(st.sampled_from([*DTYPES, "i8"])), draw(st.sampled_from([1, 1, 1, 0]))
    return draw(laid_out(noise(shape, dtype, gain)))


@st.composite
def valid_pictures_and_boxes(draw, least_side, channels):
    """A picture that is not flat, and a box in it with sides of at least `least_side`."""
    side = st.one_of(st.integers(least_side, least_side + 5), st.integers(least_side, 75))
    height, width = draw(side), draw(side)
    picture = noise(
        (height, width, *draw(st.sampled_from(channels))), draw(st.sampled_from(DTYPES))
    )
    x0, y0 = (draw(st.integers(0, length - least_side)) for length in (width, height))
    x1, y1 = draw(st.integers(x0 + least_side, width)), draw(st.integers(y0 + least_side, height))
    return draw(laid_out(picture)), (x0, y0, x1, y1)


boxes = st.tuples(*[st.integers(-5, 20)] * 2, *[st.one_of(st.integers(0, 40), st.floats())] * 2)

PICTURE_CALLS = {
    "feature_map": lambda p, b: rc.feature_map(p, features="all+gabor+channels"),
    "describe": lambda p, b: rc.describe(p, [b, b], estimator="comedian"),
    "describe whole": lambda p, b: rc.describe(p, features="all"),
    "find in": lambda p, b: rc.find(photo("coffee", 30), p, threshold=0).corners,
    "find it": lambda p, b: rc.find(p, photo("coffee", 90), threshold=0).corners,
    "find within": lambda p, b: rc.find(photo("coffee", 12), p, threshold=0, region=b).corners,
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

# The sides below which a call may refuse a picture or a box. The rest take a single pixel.
LEAST_SIDES = {"describe": 2, "describe whole": 2, "regions": 5, "texture": 5} | dict.fromkeys(
    ["find it", "find itself", "track", "porikli", "ictl"], 4
)
INVALID_PICTURES = {
    "must be": np.zeros((0, 30), np.uint8),
    "int64": noise((30, 30), "i8"),
    "NaN": np.full((30, 30), np.nan),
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


def assert_sound(call, array, other):
    """The result must be finite, and the one that a plain copy gives."""
    result = call(array, other)
    plain = np.array(array, array.dtype.newbyteorder("="), order="C")
    assert np.isfinite(result).all()
    np.testing.assert_allclose(result, call(plain, other), rtol=1e-4, atol=1e-6)


def assert_sound_or_explained(call, array, other):
    try:
        assert_sound(call, array, other)
    except (ValueError, TypeError) as error:
        if not str(error).endswith("."):  # Ours are sentences; NumPy's and Numba's are not.
            raise


@pytest.mark.parametrize("name", PICTURE_CALLS)
@settings(max_examples=20)
@given(st.data())
def test_valid_pictures_work(name, data):
    channels = CHANNELS[:-1] if name == "find itself" else CHANNELS  # Classic takes no mask.
    picture, box = data.draw(valid_pictures_and_boxes(LEAST_SIDES.get(name, 1), channels))
    assert_sound(PICTURE_CALLS[name], picture, box)


@pytest.mark.parametrize("name", PICTURE_CALLS)
def test_invalid_pictures_are_refused(name):
    for cause, picture in INVALID_PICTURES.items():
        with pytest.raises(ValueError, match=cause):
            PICTURE_CALLS[name](picture, (5, 5, 20, 20))


@pytest.mark.parametrize("name", PICTURE_CALLS)
@settings(max_examples=20)
@given(pictures(), boxes)
def test_any_picture_works_or_is_refused_clearly(name, picture, box):
    assert_sound_or_explained(PICTURE_CALLS[name], picture, box)


@pytest.mark.parametrize("name", MATRIX_CALLS)
@given(
    st.integers(0, 40),
    st.integers(1, 11),
    st.sampled_from(["f4", "f8", "i8"]),
    st.sampled_from(METRICS),
    st.data(),
)
def test_matrices_work_if_there_are_three_or_more(name, count, d, dtype, metric, data):
    matrices = (random_spd(count, d) + d * np.eye(d)) * (np.arange(count) % 5)[:, None, None]
    matrices = data.draw(laid_out(matrices.astype(dtype)))
    no_vectors = name == "embed" and metric in ("riemann", "logdet")
    one_sample = name == "covariance" and d == 1
    check = assert_sound_or_explained if count < 3 or no_vectors or one_sample else assert_sound
    check(MATRIX_CALLS[name], matrices, metric)
