"""One example's candidates, and the evidence that each is a thing of its kind."""

import math
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from ...cells.candidates import Candidates
from ...runtime.arrays import Floats
from ..default.evidence import Evidence
from ..default.search import Search
from ..default.settings import NEAR_MARGIN
from ..default.voting import Voter
from ..default.window_distance import window_colours
from . import settings
from .seeds import Seeds, compare_with_seeds


def proposals(search: Search, peaks: Candidates) -> Candidates:
    """Enough for an image that is full of such things, from the rendering that suits it best."""
    size, scene = search.appearance.size, search.scene

    def level(own: Candidates) -> float:
        return float(own.score[own.distinct(size, settings.LEADERS, math.inf, math.inf)[-1]])

    renderings = [peaks[peaks.rendering == index] for index in np.unique(peaks.rendering)]
    peaks = max(renderings, key=level)
    peaks = peaks[peaks.score >= min(settings.MIN_PEAK_SHARE * level(peaks), level(peaks))]
    room = scene.width * scene.height / search.appearance.tight_size.prod()
    count = min(settings.MIN_PROPOSALS + settings.PROPOSALS_PER_ROOM * room, settings.MAX_PROPOSALS)
    nearness = settings.SAME_OCTAVES, settings.SAME_RADIANS
    kinds = peaks[peaks.radians == 0], peaks[peaks.radians != 0]
    upright, rotated = (kind[kind.distinct(size, int(count), *nearness)] for kind in kinds)
    # A round thing has a peak at every angle, and its upright one stands for them.
    gains = rotated.score > settings.ROTATED_PEAK_GAIN * _best_nearby(search, rotated, upright)
    return Candidates.joined([upright, rotated[gains]])


def measure_likeness(search: Search, proposed: Candidates) -> tuple[Candidates, Evidence]:
    """Move each to its peak of votes and measure it there, mostly beside the seeds."""
    appearance, rendering = search.appearance, int(proposed.rendering[0])
    voter = Voter(
        appearance,
        rendering,
        1,
        search.scene,
        search.tone,
        settings.CELL_SIDE,
        whitenings_per_octave=2,
    )
    moved, measures = voter.examine(proposed, NEAR_MARGIN, mirrored=False)
    poses = replace(search.pushed_inside(moved), score=np.log(measures.prod(axis=1)))
    seeds = Seeds.among(search, poses)
    kept = poses.score > seeds.rank - settings.MAX_DEFICIT
    poses, (correlation, votes) = poses[kept], np.log(measures[kept].T)
    colours = window_colours(search, poses, settings.PIXEL_SIDE)
    growth = np.log2(poses.scale) - seeds.octave
    evidence = {
        "constant": 1.0,
        "correlation": np.maximum(correlation, -3),
        "votes": votes,
        "deficit": np.maximum(seeds.rank - poses.score, 0),
        "usual rank": seeds.rank,
        "own colours around": np.log(colours.around + 0.02),
        "colour overlap": np.log(colours.overlap + 0.05),
        "octaves": search.poses.octaves(poses.scale),
        "smaller": np.minimum(growth, 0) ** 2,
        "larger": np.maximum(growth, 0) ** 2,
        "rotated": search.poses.rotation(poses.radians) > 0,
    } | compare_with_seeds(search, voter, seeds, poses)
    table = {name: np.ones(len(poses)) * values for name, values in evidence.items()}
    return _upright_if_as_good(search, poses), table


def _upright_if_as_good(search: Search, poses: Candidates) -> Candidates:
    """A round thing fits best at some angle by chance, and a box at that angle is too large."""
    rivals = _best_nearby(search, poses, poses[poses.radians == 0])
    return replace(poses, radians=poses.radians * (poses.score > rivals + settings.ROTATION_GAIN))


def _best_nearby(search: Search, poses: Candidates, others: Candidates) -> Floats:
    """For each pose, the best score of the others in its place, or minus infinity."""
    reach = settings.SAME_PLACE * search.appearance.side
    near = KDTree(poses.centers).sparse_distance_matrix(
        KDTree(others.centers), reach, np.inf, output_type="ndarray"
    )
    best = np.full(len(poses), -np.inf)
    np.maximum.at(best, near["i"], others.score[near["j"]])
    return best
