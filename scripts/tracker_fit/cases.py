"""What the tracker is fitted on: each video as it is and made harder, and made clips."""

import functools
from typing import NamedTuple

import numpy as np
from PIL import Image

from benchmarks import clips, videos

MADE_GROUPS = 8  # One for each kind of cut-out.
FIRST_SEED = 800  # The benchmark's made clips have lower ones.
LONGEST = 70  # Frames of a harder version.


class Case(NamedTuple):
    kind: str
    frames: list
    truth: np.ndarray
    """(frames, targets, 4), NaN where a target is not in view."""
    is_whole: bool = False


def groups(data):
    """For each group, a call that yields its cases. Cross-validation keeps a group together."""
    tables = videos.tables(data, "clips") + videos.tables(data, "sequences")
    made = [functools.partial(made_cases, data, kind) for kind in range(MADE_GROUPS)]
    return [functools.partial(video_cases, table) for table in tables] + made


def video_cases(table):
    frames, truth = videos.read(table)
    yield Case(table.parent.name, frames, truth[:, None], is_whole=True)
    count = len(frames)
    for kind, change, part in (
        ("backwards", unchanged, slice(None, None, -3)),
        ("small and grey", small_and_grey, slice(count // 4, None, 3)),
        ("small and grey", small_and_grey, slice(3 * count // 4, None, -4)),
        ("hurried", unchanged, slice(count // 8, None, 5)),
        ("hurried", small_and_grey, slice(-count // 8, None, -6)),
        ("covered", covered, slice(count // 2, None, -2)),
        ("covered", covered_at_once, slice(count // 5, count // 5 + 24)),
        ("cropped", cropped, slice(count // 3, None, 2)),
    ):
        changed, boxes = change(frames[part][:LONGEST], truth[part][:LONGEST].copy())
        # Start at the first box that is large enough, and in the frame.
        usable = np.flatnonzero((boxes[:, 2:] - boxes[:, :2]).min(axis=1) >= 7)
        if len(usable):
            yield Case(kind, changed[usable[0] :], boxes[usable[0] :, None])


def unchanged(frames, boxes):
    return frames, boxes


def small_and_grey(frames, boxes):
    return [np.array(Image.fromarray(frame).reduce(2).convert("L")) for frame in frames], boxes / 2


def covered(frames, boxes, sliding=8, covering=20):
    """Another part of the first frame slides over the target, stays for a while, and goes."""
    source, frames = Image.fromarray(frames[0]), list(frames)
    start = len(frames) // 3
    for step, index in enumerate(range(start, min(start + covering, len(frames)))):
        if not np.isnan(boxes[index, 0]):
            corner, size = boxes[index, :2], boxes[index, 2:] - boxes[index, :2]
            away = max(1 - (step + 1) / sliding, 0)
            cover = source.crop([0, source.height // 2, source.width // 4, source.height])
            cover = cover.resize(np.ceil(1.4 * size).astype(int).tolist())
            frame = Image.fromarray(frames[index])
            frame.paste(cover, (corner - size * [0.2 + 1.2 * away, 0.2]).astype(int).tolist())
            frames[index] = np.array(frame)
            boxes[index] = boxes[index] if away else np.nan
    return frames, boxes


def covered_at_once(frames, boxes):
    return covered(frames, boxes, sliding=1, covering=8)


def cropped(frames, boxes):
    """The right edge closes in past the target and opens again, as if the camera had panned."""
    width = int(np.nanmax(boxes[:, 2]) + frames[0].shape[1]) // 2
    centers = np.nan_to_num(boxes[:, ::2].mean(axis=1), nan=width)
    sides = np.nanmedian(boxes[:, 2] - boxes[:, 0])
    # The edge, in sides of the target to the right of its centre.
    edges = centers + sides * np.interp(np.linspace(0, 1, len(frames)), [0, 0.5, 1], [2, -2, 3])
    shifts = np.maximum(width - edges, 0).astype(int)
    padded = (
        np.pad(frame[:, : max(width - shift, 1)], [(0, 0), (shift, 0), (0, 0)], "edge")[:, :width]
        for frame, shift in zip(frames, shifts, strict=True)
    )
    boxes[:, ::2] += shifts[:, None]
    boxes[boxes[:, 0] >= width] = np.nan
    return list(padded), boxes


def made_cases(data, kind):
    paths = np.reshape(sorted(data.glob("cutouts/*.png")), (MADE_GROUPS, -1))[kind]
    grounds = videos.grounds((480, 320))
    for number, path in enumerate(paths[::4]):
        ground, target = grounds[(kind + 2 * number) % len(grounds)], videos.cutout(path, 64)
        seed = FIRST_SEED + 10 * kind + number
        yield made("leaving", clips.leaving(ground, target, sliding=number % 2, away=10, seed=seed))
    growth = clips.growing(ground, target, 2.0 ** (kind % 3 - 1), 30, 45 * (kind % 4), seed)
    yield made("growing", ((frame, box, 1.0) for frame, box in growth))
    # The first seed that gives this kind of cut-out, and two to four of them.
    seed = next(s for s in range(FIRST_SEED + kind, 10**4, MADE_GROUPS) if s % 7 == kind % 3)
    yield made("look-alikes", videos.look_alikes(data, seed)[:70])


def made(kind, clip):
    frames, boxes, shares = zip(*clip, strict=True)
    boxes = np.reshape(boxes, (len(frames), -1, 4))
    return Case(
        kind, frames, np.where(np.reshape(shares, (len(frames), -1, 1)) > 0.1, boxes, np.nan)
    )
