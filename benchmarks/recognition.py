"""Classifying textures and faces, beside local binary patterns, PCA and LDA; and its speed."""

import functools
import time

import cv2
import numpy as np
from pyriemann.geometry.distance import pairwise_distance
from skimage.feature import local_binary_pattern
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics.pairwise import chi2_kernel
from sklearn.model_selection import GridSearchCV, StratifiedShuffleSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import regioncov as rc
from regioncov.learn import ImageClassifier, NeighborsClassifier, RegionCovariances

from .inputs import labelled
from .measuring import compare, duration, seconds

NEEDS_DATA = True
METRICS = ("riemann", "logeuclid", "logdet", "euclid")


def splits(labels, each):
    splitter = StratifiedShuffleSplit(
        10,
        train_size=each * len(set(labels)),
        test_size=len(labels) - each * len(set(labels)),
        random_state=0,
    )
    return list(splitter.split(labels, labels))


def accuracy(model, samples, labels, folds):
    return f"{cross_val_score(model, samples, labels, cv=folds).mean():.1%}"


def classifier_accuracy(method, pictures, labels, folds):
    """Describing takes no account of the labels, so it is done once for all the splits."""
    model = ImageClassifier(method)
    descriptors, right = model.first_descriptors(pictures)[0], []
    for train, test in folds:
        shares = model.fit_descriptors(descriptors[train], labels[train]).proba_of_descriptors(
            descriptors[test]
        )
        right.append(np.mean(model.classes_[shares.argmax(axis=1)] == labels[test]))
    return f"{np.mean(right):.1%}"


def binary_patterns(picture):
    """Uniform patterns at three radii. They are not made invariant to rotation."""
    codes = (local_binary_pattern(picture, 8, radius, "nri_uniform") for radius in (1, 2, 4))
    return np.concatenate(
        [np.bincount(c.astype(int).ravel(), minlength=59) / c.size for c in codes]
    )


def numpy_squares(picture, random):
    grey = picture / 255
    orders = ((1, 0), (0, 1), (2, 0), (0, 2))
    features = np.dstack([grey, *(abs(cv2.Sobel(grey, -1, *order)) for order in orders)])
    matrices = []
    for side in random.integers(16, min(128, *grey.shape) + 1, 100):
        y, x = random.integers(0, np.subtract(grey.shape, side) + 1)
        matrices.append(np.cov(features[y : y + side, x : x + side].reshape(-1, 5).T))
    return np.array(matrices) + 1e-10 * np.eye(5)


def speed(pictures, labels, train, test):
    def ours(method):
        model = ImageClassifier(method).fit([pictures[i] for i in train], labels[train])
        return model.predict([pictures[i] for i in test])

    started, random = time.perf_counter(), np.random.default_rng(0)
    known = np.concatenate([numpy_squares(pictures[i], random) for i in train])
    describing = (time.perf_counter() - started) * len(pictures) / len(train)
    searching = (
        seconds(lambda: pairwise_distance(known[:20], known, metric="riemann")) * 5 * len(test)
    )
    rival = {"NumPy and pyRiemann, from 20 test squares": describing + searching}
    compare("`texture`: train and predict", seconds(lambda: ours("texture")), **rival)
    patterns = seconds(lambda: [binary_patterns(picture) for picture in pictures[::10]]) * 10
    rival = {"LBP histograms, from every tenth image": patterns}
    compare("The default: train and predict", seconds(lambda: ours("svm")), **rival)
    print(f"| Of the rival's time, describing | {duration(describing)} |")


def run(data):
    _, textures, kinds = labelled(data / "kth-tips")
    _, faces, people = labelled(data / "orl")
    sets = (textures, kinds, splits(kinds, 40)), (faces, people, splits(people, 5))
    with rc.threads(2):
        for method in ("svm", "coding", "texture", "gabor"):
            cells = map(
                functools.partial(classifier_accuracy, method),
                *zip(*sets, strict=True),
                strict=True,
            )
            print(f"| `{method}` | {' | '.join(cells)} |", flush=True)
        histograms = np.array([binary_patterns(picture) for picture in textures])
        rival = GridSearchCV(SVC(kernel="precomputed"), {"C": [1, 10, 100, 1000]})
        print(
            f"| LBP, chi-squared SVM | {accuracy(rival, chi2_kernel(histograms), *sets[0][1:])} | |"
        )
        print(f"\n| ORL | {' | '.join(METRICS)} |")
        for preset in ("rcm1", "rcm2", "rcm3", "rcm4", "grcm1", "grcm2", "grcm3"):
            matrices = RegionCovariances("five", features=preset).transform(faces)
            cells = (accuracy(NeighborsClassifier(m), matrices, *sets[1][1:]) for m in METRICS)
            print(f"| `{preset}` | {' | '.join(cells)} |", flush=True)
        pixels = np.reshape(faces, (len(faces), -1)) / 255
        for name, steps in (("PCA", []), ("LDA", [LinearDiscriminantAnalysis()])):
            model = make_pipeline(PCA(60, random_state=0), *steps, KNeighborsClassifier(1))
            print(f"| {name} | {accuracy(model, pixels, *sets[1][1:])} |", flush=True)
    speed(textures, kinds, *sets[0][2][0])
