"""One usual call of each job, to compare processors; see docs/benchmarks.md for AVX2."""

import functools

import numpy as np

import regioncov as rc
from regioncov.learn import ImageClassifier

from . import inputs
from .measuring import duration, seconds


def run(data):
    picture, matrices, box = inputs.vga(), inputs.descriptors(10_000), (300, 200, 364, 264)
    example = picture[box[1] : box[3], box[0] : box[2]] // 8 * 7
    classifier = ImageClassifier().fit([example, picture], [0, 1])
    calls = {
        "10,000 `riemann` distances": (rc.distance, matrices[0], matrices),
        "`describe`, 10,000 boxes": (rc.describe, picture, inputs.boxes(picture, 10_000)),
        "`kendall`, 1000 x 100": (
            functools.partial(rc.covariance, estimator="kendall"),
            np.random.default_rng(0).random((1000, 100)),
        ),
        "`find`": (rc.find, example, picture),
        "`Tracker.update`": (rc.Tracker(picture, box).update, picture),
        "`ImageClassifier.predict`": (classifier.predict, [picture]),
        "`denoise`": (functools.partial(rc.denoise, sigma=0.05), picture),
        "`upscale`": (rc.upscale, picture),
    }
    for name, call in calls.items():
        print(f"| {name} | {duration(seconds(functools.partial(*call), 0.5))} |", flush=True)
