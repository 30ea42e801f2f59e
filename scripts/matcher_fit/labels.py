"""Comparing a search's finalists with its right answer."""

from dataclasses import dataclass, replace

import numpy as np

from regioncov.matching.default.evidence import Finalists, as_columns, tabulate
from regioncov.matching.default.gates import after_aligning
from regioncov.matching.default.selection import Outline, is_rigid, view_poses
from regioncov.media.boxes import iou

RIGHT_IOU = 0.5
POSE_TOLERANCE = 0.08  # Of the side, and in radians times two.
PART_OF_AN_INSTANCE = 0.3  # A box with this much inside an instance is suppressed by its match.


@dataclass
class Labelled:
    """A search's finalists, each as a copy and as a view: the first axis of the last four."""

    source: str
    group: str
    limit: int | None
    is_screen: bool
    instances: int
    outline: Outline
    finalists: Finalists
    evidence: dict
    instance: np.ndarray
    """The index of the instance that it lies on, or -1."""
    quality: np.ndarray
    """Its IoU with that instance; it is right from `RIGHT_IOU`."""
    wrong: np.ndarray
    """Whether it would be a false match even if every instance were found."""
    boxes: np.ndarray


def label(case, search, finalists):
    kinds = finalists.alignment.candidates, view_poses(finalists)
    columns = zip(*(_compare(case, search.appearance, poses) for poses in kinds), strict=True)
    instance, quality, wrong, boxes = map(np.array, columns)
    if (
        case.is_screen or case.angles is not None
    ):  # These are rigid, so a view is right only by luck.
        quality[1, ~is_rigid(finalists)] = 0
    facts = case.source, case.group, case.limit, case.is_screen, len(case.boxes)
    early = after_aligning(search, finalists.votes, finalists.usual_rank, finalists.alignment)
    evidence = tabulate(search, finalists) | as_columns(early, len(finalists))
    found = Outline.of(search.appearance), finalists, evidence
    return Labelled(*facts, *found, instance, quality, wrong, boxes)


def _compare(case, appearance, poses):
    measured = np.isfinite(poses.x)
    poses = replace(
        poses, **{k: np.nan_to_num(v, nan=k != "slant") for k, v in vars(poses).items()}
    )
    corners = poses.moved(*appearance.offset).corners(appearance.full_size)
    boxes = np.hstack([corners.min(axis=1), corners.max(axis=1)])
    truths = np.reshape([*case.boxes, *case.optional, [-9, -9, -8, -8]], (-1, 4)).astype(float)
    if case.angles is None:
        overlaps, shared = iou(boxes[:, None], truths), _shared_area(boxes[:, None], truths)
    else:
        overlaps = shared = _has_pose(poses, corners, truths, [*case.angles, 0], appearance.side)
    instance, quality = overlaps.argmax(axis=1), overlaps.max(axis=1)
    wrong = measured & (shared.max(axis=1) < PART_OF_AN_INSTANCE)
    counts = measured & ~wrong & (instance < len(case.boxes))
    return np.where(counts, instance, -1), quality * counts, wrong, boxes


def _shared_area(a, b):
    """As a share of the smaller box."""
    sides = np.maximum(np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2]), 0)
    areas = [np.prod(box[..., 2:] - box[..., :2], axis=-1) for box in (a, b)]
    return sides.prod(axis=-1) / np.minimum(*areas)


def _has_pose(poses, corners, truths, angles, side):
    """1 for the very pose; in between for a wrong angle in the right place."""
    middles = (truths[:, :2] + truths[:, 2:]) / 2
    apart = np.linalg.norm(corners.mean(axis=1)[:, None] - middles, axis=2) / side
    turn = np.abs((poses.radians[:, None] - np.radians(angles) + np.pi) % (2 * np.pi) - np.pi)
    posed = (apart < POSE_TOLERANCE) & ~(turn > 2 * POSE_TOLERANCE)
    return np.where(
        posed,
        1 - 2 * apart - 2 * np.nan_to_num(turn),
        PART_OF_AN_INSTANCE * (apart < 2 * POSE_TOLERANCE),
    )
