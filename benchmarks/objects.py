"""ETH-80 with unseen objects: neighbours, SVM, coding and k-means by metric, and a kernel PCA."""

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.decomposition import KernelPCA
from sklearn.metrics.cluster import contingency_matrix
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import regioncov as rc
from regioncov.learn import (
    CodingClassifier,
    Embedding,
    Kernel,
    KernelKMeans,
    NeighborsClassifier,
    RegionCovariances,
)

from .inputs import labelled
from .measuring import save_figure
from .recognition import METRICS, accuracy, classifier_accuracy, splits

NEEDS_DATA = True


def object_splits(objects, labels):
    """Five objects of each class train, and the other five test."""
    for seed in range(3):
        random = np.random.default_rng(seed)
        chosen = [
            random.permutation(np.unique(objects[labels == k]))[:5] for k in np.unique(labels)
        ]
        train = np.isin(objects, chosen)
        yield np.flatnonzero(train), np.flatnonzero(~train)


def purity(clusters, labels):
    """The share that is right when each cluster stands for a different class."""
    table = contingency_matrix(labels, clusters)
    return f"{table[linear_sum_assignment(table, maximize=True)].sum() / len(labels):.1%}"


def causes(name, matrices, labels, folds):
    """What `euclid` lacks: is it only the units of the features, or the logarithm too?"""
    values, vectors = np.linalg.eigh(matrices.reshape(-1, *matrices.shape[-2:]).mean(axis=0))
    deviations = np.sqrt(np.einsum("...ii->...i", matrices).reshape(-1, len(values)).mean(axis=0))
    white = vectors / np.sqrt(values)
    forms = (matrices, matrices / np.outer(deviations, deviations), white.T @ matrices @ white)
    for metric in ("euclid", "logeuclid", "riemann"):
        cells = (accuracy(NeighborsClassifier(metric), form, labels, folds) for form in forms)
        print(f"| {name}, `{metric}`: as it is, standardised, whitened | {' | '.join(cells)} |")


def run(data):
    paths, pictures, labels = labelled(data / "eth80")
    folds = list(object_splits(np.array([path.name.split("-")[0] for path in paths]), labels))
    with rc.threads(2):
        matrices = RegionCovariances().transform(pictures)
        some = slice(None, None, 3)
        figure = Figure((10, 4.2))
        print("| Metric | Nearest | Kernel SVM | Coding | Kernel k-means | k-means |")
        for metric in METRICS:
            models = (
                NeighborsClassifier(metric),
                make_pipeline(Kernel(metric), SVC(C=100, kernel="precomputed")),
                CodingClassifier(metric=metric),
            )
            cells = [accuracy(model, matrices, labels, folds) for model in models]
            cells.append(
                purity(KernelKMeans(8, metric=metric).fit_predict(matrices[some]), labels[some])
            )
            if metric in ("euclid", "logeuclid"):
                vectors = Embedding(metric).transform(matrices[some])
                cells.append(
                    purity(KMeans(8, n_init=10, random_state=0).fit_predict(vectors), labels[some])
                )
            print(f"| `{metric}` | {' | '.join(cells)} |", flush=True)
        print(f"| The default classifier | {classifier_accuracy('svm', pictures, labels, folds)} |")
        for axes, metric in zip(figure.subplots(1, 2), ("euclid", "logeuclid"), strict=True):
            points = KernelPCA(2, kernel="precomputed").fit_transform(
                Kernel(metric).fit_transform(matrices[some])
            )
            for label in np.unique(labels):
                axes.scatter(*points[labels[some] == label].T, s=7, label=label)
            axes.set(title=f"Kernel PCA, {metric}", xticks=[], yticks=[])
        figure.legend(*axes.get_legend_handles_labels(), loc="center right", markerscale=2)
        save_figure(figure, "kernel-pca.png")
        causes("ETH-80", matrices, labels, folds)
        _, faces, people = labelled(data / "orl")
        causes(
            "ORL",
            RegionCovariances("five", features="rcm1").transform(faces),
            people,
            splits(people, 5),
        )
