"""Every function and command on tiny, usual and ten times larger inputs, beside a peer."""

import functools
import subprocess
import sys
import tempfile
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd
from PIL import Image
from pyriemann.geometry import distance as their_distances
from pyriemann.geometry.base import logm
from pyriemann.geometry.mean import gmean
from scipy import stats
from skimage import restoration
from sklearn.covariance import ledoit_wolf

import regioncov as rc
from regioncov.learn import Detector, ImageClassifier, KernelKMeans
from regioncov.media.csv_writer import write_table
from regioncov.media.video_writer import recording

from . import inputs
from .measuring import duration, seconds
from .recognition import binary_patterns
from .rivals import match_template
from .tracking import Rival

partial = functools.partial
SIZES = ((96, 64), (800, 600), (2560, 1920))
BELL = np.outer(*[cv2.getGaussianKernel(9, 1.5)] * 2)


def row(case, peer, inputs, make):
    """`make(input)` gives our call and the peer's, which may be None."""
    cells = []
    for item in inputs:
        ours, theirs = make(item)
        taken = seconds(ours, 0.1)
        cells += [duration(taken), f"{seconds(theirs, 0.1) / taken:.2g}x" if theirs else ""]
    print(f"| {case} | {peer} | {' | '.join(cells)} |", flush=True)


@functools.cache
def scene(size, kind="colour"):
    if kind == "screenshot":
        return inputs.screenshot(size[0] + 250, size[1] + 50)[0][: size[1], : size[0]].copy()
    picture = np.ascontiguousarray(inputs.mosaic(size[0] + 90, size[1] + 130)[130:, 90:][::-1])
    return picture if kind == "colour" else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


def middle(size):
    """A box that holds an icon of the screenshot."""
    x, y, side = size[0] // 400 * 200 + 8, size[1] // 80 * 40 + 8, max(24, size[1] // 10)
    return x, y, x + side, y + side


def geometry():
    for d in (3, 9, 43):
        matrices = inputs.descriptors(2000, d, seed=5)
        for metric in ("riemann", "logeuclid", "logdet", "euclid"):
            theirs = getattr(their_distances, f"distance_{metric}")

            def many(count, metric=metric, theirs=theirs, matrices=matrices):
                a, b = matrices[0], matrices[1 : 1 + count] if count > 1 else matrices[1]
                return partial(rc.distance, a, b, metric=metric), partial(
                    theirs, np.broadcast_to(a, b.shape), b
                )

            row(
                f"`distance`, `{metric}`, d = {d}; 1, 100, 1,000", "pyRiemann", (1, 100, 1000), many
            )
    matrices = inputs.descriptors(20_000, seed=5)
    counts, text = (3, 200, 2000), "3, 200, 2,000"
    for metric in ("riemann", "logeuclid", "logdet", "euclid"):
        calls = rc.mean, gmean
        row(
            f"`mean`, `{metric}`; {text}",
            "pyRiemann",
            counts,
            lambda n, m=metric, c=calls: [partial(f, matrices[:n], metric=m) for f in c],
        )
    row(
        f"`embed`; {text}",
        "pyRiemann",
        counts,
        lambda n: [partial(f, matrices[:n]) for f in (rc.embed, logm)],
    )
    table = partial(their_distances.pairwise_distance, matrices[-10:], metric="riemann")
    row(
        f"`nearest` to 10; {text}",
        "pyRiemann",
        counts,
        lambda n: (partial(rc.nearest, matrices[-10:], matrices[:n]), partial(table, matrices[:n])),
    )
    table = partial(their_distances.pairwise_distance, metric="logeuclid")
    row(
        "`kernel`; 3, 200, 630",
        "pyRiemann",
        (3, 200, 630),
        lambda n: (
            partial(rc.kernel, matrices[:n], gamma=1),
            lambda: np.exp(-(table(matrices[:n]) ** 2)),
        ),
    )
    row(
        "`KernelKMeans`; 9, 200, 2,000",
        "",
        (9, 200, 2000),
        lambda n: (partial(KernelKMeans(3).fit, matrices[:n]), None),
    )


def comedian(samples):
    deviations = (samples - np.median(samples, axis=0)).T
    return np.median(deviations[:, None] * deviations, axis=2)


def estimators():
    samples = rc.feature_map(scene(SIZES[1]), features="all").reshape(-1, 15)
    peers = {
        "sample": ("NumPy", lambda x: np.cov(x.T)),
        "spearman": ("SciPy", stats.spearmanr),
        "kendall": ("pandas", lambda x: pd.DataFrame(x).corr("kendall")),
        "comedian": ("NumPy, raw", comedian),
        "ledoit-wolf": ("scikit-learn", ledoit_wolf),
    }
    for name, (peer, theirs) in peers.items():

        def calls(count, name=name, theirs=theirs):
            some = samples[np.random.default_rng(0).choice(len(samples), count)]
            return partial(rc.covariance, some, estimator=name), partial(theirs, some)

        row(f"`covariance`, `{name}`; 20, 5,000, 50,000 x 15", peer, (20, 5000, 50_000), calls)


def classic_search(size):
    x0, y0, x1, y1 = middle(size)
    example, picture = scene(size)[y0:y1, x0:x1], scene(size) // 8 * 7
    scales = [2 ** (k / 4) for k in range(-4, 5)]
    return partial(rc.find, example, picture, method="classic"), partial(
        match_template, example, picture, scales
    )


def tracking(method, size):
    frames = [np.roll(scene(size), shift, axis=1) for shift in (0, 2)]
    trackers = (
        rc.Tracker(frames[0], middle(size), method=method),
        Rival(cv2.TrackerCSRT_create, frames[0], middle(size)),
    )
    return [partial(tracker.update, frames[1]) for tracker in trackers]


def numpy_covariance(features):
    return np.cov(features.reshape(-1, features.shape[2]).T)


def pictures(folder):
    for size in SIZES:
        Image.fromarray(scene(size)).save(folder / f"{size[0]}.jpg", quality=90)
        with recording(folder / f"{size[0]}.mp4", size, Fraction(25)) as add:
            for index in range(20):
                add(np.roll(scene(size), index, axis=1), Fraction(index, 25))

    def decode(path):
        with av.open(path) as file:
            file.streams.video[0].thread_count = 1
            return [frame.to_ndarray(format="rgb24").shape for frame in file.decode(video=0)]

    row(
        "`read_image`",
        "Pillow",
        SIZES,
        lambda s: (
            partial(rc.read_image, folder / f"{s[0]}.jpg"),
            lambda: np.array(Image.open(folder / f"{s[0]}.jpg")),
        ),
    )
    row(
        "`read_video`, 20 frames",
        "PyAV",
        SIZES,
        lambda s: (
            lambda: sum(1 for _ in rc.read_video(folder / f"{s[0]}.mp4")),
            partial(decode, folder / f"{s[0]}.mp4"),
        ),
    )
    row(
        "`feature_map`",
        "copying the result",
        SIZES,
        lambda s: (partial(rc.feature_map, scene(s)), rc.feature_map(scene(s)).copy),
    )
    for features in ("rgb", "all"):
        row(
            f"`describe`, `{features}`",
            "`numpy.cov` on ready features",
            SIZES,
            lambda s, f=features: (
                partial(rc.describe, scene(s), features=f),
                partial(numpy_covariance, rc.feature_map(scene(s), features=f)),
            ),
        )
    bank = [
        cv2.getGaborKernel(
            (8 * int(4 * 2 ** (v / 2)) + 1,) * 2,
            4 * 2 ** (v / 2),
            k * np.pi / 8,
            4 * 2 ** (v / 2),
            1,
            phase,
        )
        for v in range(5)
        for k in range(8)
        for phase in (0, np.pi / 2)
    ]
    row(
        "`describe`, `grcm2`",
        "OpenCV's filters alone",
        SIZES,
        lambda s: (
            partial(rc.describe, scene(s), features="grcm2"),
            None
            if s == SIZES[2]
            else lambda: [cv2.filter2D(scene(s, "grey"), cv2.CV_32F, taps) for taps in bank],
        ),
    )
    row("`find`, `classic`", "`matchTemplate`, nine scales", SIZES, classic_search)
    for method in ("cells", "porikli", "ictl"):
        row(f"`Tracker.update`, `{method}`", "CSRT", SIZES, partial(tracking, method))


def learning():
    classifier = ImageClassifier().fit([scene(SIZES[0]), scene(SIZES[0], "screenshot")], [0, 1])
    detector = Detector().fit([scene(SIZES[1])], [[middle(SIZES[1])]])
    row(
        "`ImageClassifier.predict`",
        "LBP histograms",
        SIZES,
        lambda s: (
            partial(classifier.predict, [scene(s)]),
            partial(binary_patterns, scene(s, "grey")),
        ),
    )
    row("`Detector.find`", "", SIZES, lambda s: (partial(detector.find, scene(s)), None))
    rivals = {
        "denoise": (
            "OpenCV's non-local means",
            partial(rc.denoise, sigma=0.05),
            partial(cv2.fastNlMeansDenoising, h=12),
        ),
        "deblur": (
            "Richardson-Lucy",
            partial(rc.deblur, psf=BELL),
            lambda p: restoration.richardson_lucy(p / 255, BELL),
        ),
        "upscale": (
            "Lanczos",
            partial(rc.upscale, factor=2),
            lambda p: Image.fromarray(p).resize((2 * p.shape[1], 2 * len(p)), 1),
        ),
    }
    for name, (peer, *calls) in rivals.items():
        row(
            f"`{name}`, grey; 0.004, 0.1, 1 MP",
            peer,
            ((64, 64), (360, 280), (1150, 880)),
            lambda s, c=calls: [partial(f, scene(s, "grey")) for f in c],
        )
    return detector


def command_in(folder, *words, replacing=None):
    """A call of the command, which first deletes the output that it is `replacing`, and no peer."""

    def call():
        for name in [replacing, f"{replacing}/progress.sqlite"] if replacing else []:
            if (folder / name).is_file():
                (folder / name).unlink()
        line = [sys.executable, "-m", "regioncov", *map(str, words)]
        result = subprocess.run(line, cwd=folder, capture_output=True, text=True)
        assert result.returncode < 2, result.stderr

    return call, None


def commands(folder, detector):
    command = partial(command_in, folder)

    def fresh(output, *words):
        return command(*words, replacing=output)

    detector.save(folder / "detector")
    for count in (4, 40, 400):
        for index, (x0, y0, x1, y1) in enumerate(inputs.boxes(scene(SIZES[2]), count, (160, 240))):
            (folder / f"{count}/{index % 2}").mkdir(parents=True, exist_ok=True)
            Image.fromarray(scene(SIZES[2])[y0:y1, x0:x1]).save(
                folder / f"{count}/{index % 2}/{index}.jpg"
            )
        boxes = dict(
            zip(
                ("ex0", "ey0", "ex1", "ey1", "x0", "y0", "x1", "y1"),
                [50, 50, 100, 100] * 2,
                strict=True,
            )
        )
        paths = sorted(folder.glob(f"{count}/*/*"))[: count // 4 + 1]
        write_table([{"example": p, "image": p, **boxes} for p in paths], folder / f"{count}.csv")
    for words in (
        ("describe",),
        ("find", "96.jpg"),
        ("predict", "detector"),
        ("restore", "upscale", "--out=out.jpg"),
    ):
        row(
            f"`regioncov {' '.join(words[: 1 + (len(words) > 2)])}`",
            "",
            SIZES,
            lambda s, w=words: command(*w, f"{s[0]}.jpg"),
        )
    row(
        "`regioncov track`, 20 frames",
        "",
        SIZES,
        lambda s: command("track", f"{s[0]}.mp4", "--box", str(middle(s))),
    )
    counts = (4, 40, 400)
    row(
        "`regioncov index`; 4, 40, 400 images",
        "",
        counts,
        lambda n: fresh(f"{n}.db", "index", n, "--db", f"{n}.db"),
    )
    row(
        "`regioncov search`, in those",
        "",
        counts,
        lambda n: command("search", "96.jpg", "--db", f"{n}.db"),
    )
    row(
        "`regioncov train`, on those",
        "",
        counts,
        lambda n: fresh("model", "train", n, "--out=model"),
    )
    row(
        "`regioncov study`, on those",
        "",
        counts,
        lambda n: fresh("study", "study", n, "--out=study", "--transforms=noise"),
    )
    row(
        "`regioncov evaluate`; 2, 11, 101 cases",
        "",
        counts,
        lambda n: fresh("runs", "evaluate", f"{n}.csv", "--out=runs"),
    )


def run(data):
    print("| Call | Baseline | Tiny | Speed-up | Usual | Speed-up | Ten times | Speed-up |")
    geometry()
    estimators()
    with tempfile.TemporaryDirectory() as folder:
        pictures(Path(folder))
        commands(Path(folder), learning())
