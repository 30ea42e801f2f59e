"""What each special path of `find` earns, on the cases that it is there for.

A path is switched off by replacing one setting or function. The score is not refitted.
"""

import contextlib
import functools
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from unittest import mock

import numpy as np
from scipy.ndimage import gaussian_filter, sobel, uniform_filter

import regioncov as rc
from regioncov.cells import appearance, descriptor, scene, whitening
from regioncov.cells import settings as cell_settings
from regioncov.cells.candidates import Candidates
from regioncov.cells.constants import SIZE
from regioncov.matching.default import comparison, context, pipeline, settings, voting
from regioncov.media.boxes import iou
from regioncov.studies.evaluation.decisions import Judged, judge
from regioncov.studies.statistics import successes
from scripts.matcher_cases import labelled, parts, photographs, screens
from scripts.matcher_cases.case import Case, crop, photograph_paths, resized
from scripts.matcher_cases.twins import FAMILIES, TEXTS

NEEDS_DATA = True
UNSEEN = 10_000  # The first seed of made cases. The fit uses lower ones.
BY_AUC = {"upright pairs", "rescaled pairs", "pairs with box"}


def cell_means(pyramid, poses, blur, shape, colours, projection=descriptor.RAW):
    """In place of `cell_maps`: each cell's means of the same six features, and no covariance."""
    maps = descriptor.cell_maps(pyramid, poses, blur, shape, colours, projection)
    patches = pyramid.patches(poses, blur, *(2 * side + 6 for side in shape), colours)
    red, green, blue = 0.4 * descriptor.log_light(patches).swapaxes(0, 1)
    light = (red + green + blue) / 3
    across, down = (np.array([sobel(plane, axis) for plane in light]) / 8 for axis in (1, 0))
    features = [light, 2 * (red - green), red + green - 2 * blue]
    # The gradient is scaled to spread about as much as the colours, as whitening expects.
    features += [6 * part for part in (across, down, np.hypot(across, down))]
    means = uniform_filter(np.array(features), 6, axes=(2, 3))[:, :, 4:-3:2, 4:-3:2]
    raw = np.zeros((SIZE + 1, *means.shape[1:]), np.float32)
    # Entry 3 changes sign in a mirror, as the gradient across does.
    raw[[0, 1, 2, 3, 4, 7]], raw[-1] = means, 1
    flat = raw.reshape(len(raw), -1)
    flat = descriptor.project(flat, projection) if len(projection) else flat
    maps[:] = flat.reshape(len(flat), *raw.shape[1:]).swapaxes(0, 1)
    return maps


def setting(module, **values):
    return [(module, name, value) for name, value in values.items()]


def quantised_means(*arguments):
    maps = cell_means(*arguments)
    count, entries, rows, columns = maps.shape
    row = descriptor.quantised(maps.swapaxes(0, 1).reshape(entries, -1)).unflattened()
    cells = descriptor.QuantisedCells.allocate(count, entries // 2, rows, columns)
    pairs, lengths2 = cells.unflattened()
    pairs[:] = row[0].reshape(-1, count, rows, columns).swapaxes(0, 1)
    lengths2[:] = row[1].reshape(lengths2.shape)
    return cells


MEANS = [(module, "cell_maps", cell_means) for module in (appearance, whitening)]
MEANS += [(module, "quantised_cells", quantised_means) for module in (scene, voting)]
Appearance, Context = appearance.Appearance, context.Context
PATHS = [
    ("Covariances in the cells, not only means", ["upright pairs"], MEANS),
    (
        "Exact copies",
        ["TV screens"],
        setting(pipeline, exact_candidates=lambda *_: Candidates.empty()),
    ),
    ("Removing impulse noise", ["speckled examples"], setting(cell_settings, IMPULSE_SHARE=1)),
    ("The further scales", ["far scales"], setting(cell_settings, FURTHER_SCALES=np.empty(0))),
    (
        "A masked example on black and on white",
        ["masked"],
        setting(Appearance, rendering_indices=lambda _: range(1)),
    ),
    (
        "Knowing a plain shape by its outline",
        ["masked"],
        setting(cell_settings, MIN_INNER_CONTRAST=0, MIN_SOLID_SHARE=0),
    ),
    (
        "More proposals and finalists among ties",
        ["made screens"],
        setting(cell_settings, MIN_TIE=1)
        + setting(settings, MAX_FINALISTS=10, MIN_RANK_FOR_SEVERAL=9),
    ),
    ("The mirror image", ["upright pairs"], setting(settings, MIRROR_SHARE=0)),
    (
        "Other sizes for the best views",
        ["rescaled pairs"],
        setting(settings, SIZE_STEPS=np.ones(1)),
    ),
    (
        "The whole window's covariance",
        ["upright pairs", "rescaled pairs"],
        setting(settings, DISTANCE_PENALTY=0),
    ),
    (
        "The reverse search",
        ["pairs with box"],
        setting(Context, reverse_leads=lambda _, search, views: 0),
    ),
    (
        "Placing by the margin",
        ["pairs with box"],
        setting(Context, steadied=lambda _, search, view: view),
    ),
    ("Defocus", ["blurred pictures"], setting(settings, MIN_DEFOCUS=np.inf)),
    ("Weighing down corners", ["game icons"], setting(settings, CORNER_WEIGHT=1)),
    ("Weighing down lost edges", ["made parts"], setting(settings, LOST_EDGE=99.0)),
    (
        "Suppression by footprints",
        ["made parts"],
        setting(settings, FOOTPRINT_LEVEL=0, MAX_CROSSING=0.3),
    ),
    (
        "Warping rows and columns",
        ["made screens", "hinted text"],
        setting(comparison, warped=lambda own, *_: own),
    ),
]


def changed_crops(data, change):
    paths, random = photograph_paths(data), np.random.default_rng(UNSEEN)
    for _ in range(50):
        _, picture, box = photographs.large_crop(paths, random)
        example, picture, scale = change(crop(picture, box), picture, random)
        yield Case("", "", example, picture, [scale * box], limit=1)


def speckled(example, picture, random):
    return photographs.with_impulses(example, random), picture, 1


def blurred(example, picture, _):
    return example, gaussian_filter(picture, (3, 3, 0)), 1


def shrunk(example, picture, _):
    return example, resized(picture, 0.3), 0.3


@functools.cache
def cases_of(name, data):
    changes = {"speckled examples": speckled, "blurred pictures": blurred, "far scales": shrunk}
    paths, seeds = photograph_paths(data), range(UNSEEN, UNSEEN + 40)
    if name in changes:
        return list(changed_crops(data, changes[name]))
    if name == "made parts":
        return [case for seed in seeds for case in parts.scene(seed)]
    if name == "made screens":
        return [case for seed in seeds for case in screens.page_cases(paths, seed)[:2]]
    if name == "hinted text":
        texts = [k for k in range(UNSEEN, UNSEEN + 80) if FAMILIES[k % len(FAMILIES)] in TEXTS]
        return [case for k in texts for case in screens.page_cases(paths, k, hinted=True)[1:3]]
    if name == "masked":
        cutouts = sorted(data.glob("cutouts/*.png"))
        cases = (photographs.planted(paths, cutouts, UNSEEN + k)[0] for k in range(80))
        return [case for case in cases if case.example.shape[2] == 4]
    group = {"TV screens": "stb-tester", "game icons": "game/depot-2"}.get(name)
    jobs = (job for job in labelled.jobs(data) if job.func is not labelled.from_video)
    cases = (case for job in jobs for case in job())
    return [case for case in cases if case.source == name or (group and group in case.group)]


def measure(name, path, data):
    """AUC for pairs, and otherwise F1 at the default threshold."""
    with contextlib.ExitStack() as stack:
        for patch in [] if path is None else PATHS[path][2]:
            stack.enter_context(mock.patch.object(*patch))
        cases, threshold = cases_of(name, data), 0 if name in BY_AUC else None
        found = [
            rc.find(
                case.example, case.picture, limit=case.limit, threshold=threshold, **case.options
            )
            for case in cases
        ]
    pairs = list(zip(found, cases, strict=True))
    if name in BY_AUC:
        return successes([iou(m.xyxy, case.boxes[0]).max(initial=0) for m, case in pairs]).mean()
    searches = [Judged(len(c.boxes), m.score, judge(m.xyxy, c.boxes, c.optional)) for m, c in pairs]
    right, wrong = (sum(s.count(kind, 0) for s in searches) for kind in ("right", "wrong"))
    return 2 * right / (right + wrong + sum(search.objects for search in searches))


def run(data):
    print("| Path | Cases | Measure | With | Without |")
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        submit = functools.cache(lambda name, path: pool.submit(measure, name, path, data))
        rows = [
            (title, name, submit(name, None), submit(name, index))
            for index, (title, names, _) in enumerate(PATHS)
            for name in names
        ]
        for title, name, *results in rows:
            cells = " | ".join(f"{future.result():.3f}" for future in results)
            print(
                f"| {title} | {name} | {'AUC' if name in BY_AUC else 'F1'} | {cells} |", flush=True
            )
