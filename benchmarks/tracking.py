"""Tracking: accuracy and frame rate beside CSRT and KCF, made clips, and memory."""

import functools
import tempfile
import time
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np

import regioncov as rc
from regioncov.media.boxes import iou
from regioncov.media.video_writer import recording

from . import clips, inputs, videos
from .measuring import peak_megabytes

NEEDS_DATA = True


class Rival:
    def __init__(self, create, frame, box):
        x0, y0, x1, y1 = np.rint(box).astype(int).tolist()
        self.tracker, self.box = create(), box
        self.tracker.init(frame, (x0, y0, x1 - x0, y1 - y0))

    def update(self, frame):
        found, (x, y, width, height) = self.tracker.update(frame)
        self.box = [x, y, x + width, y + height] if found else self.box
        return rc.Sighting(self.box, float(found), found)


def follow(make, frames, box):
    """Every frame's sighting, and the CPU seconds. Decoding, and OpenCV's BGR, are not counted."""
    if make.func is Rival:
        frames = [cv2.cvtColor(frame, cv2.COLOR_RGB2BGR) for frame in frames]
    started = time.process_time()
    tracker = make(frames[0], box)
    sightings = [rc.Sighting(box, 1.0, True), *(tracker.update(frame) for frame in frames[1:])]
    return sightings, time.process_time() - started


def warm_up(make):
    frame = inputs.vga()
    warming = make(frame, [300, 200, 360, 260])
    for later in (frame, *[frame // 64] * 6):  # Losing the target compiles the search.
        warming.update(later)


def labelled(data, folder, makers):
    results, tables = {name: [] for name in makers}, videos.tables(data, folder)
    for table in tables:
        frames, truth = videos.read(table)
        for name, make in makers.items():
            sightings, seconds = follow(make, frames, truth[0])
            offsets = ([seen.xyxy for seen in sightings] - truth).reshape(-1, 2, 2).mean(axis=1)
            detected = (abs(offsets) <= 4.5).all(axis=1).mean()
            results[name].append((*videos.rates(sightings, truth), detected, len(frames), seconds))
    titles = (
        "AUC | Falsely found | Found when on target | Detection rate | Frames a second | Slowest"
    )
    print(f"| On {folder} | {titles} | {' | '.join(table.stem for table in tables)} |")
    for name, rows in results.items():
        aucs, *rates, counts, seconds = np.transpose(rows)
        print(
            f"| {name} | {aucs.mean():.3f} | {' | '.join(f'{r.mean():.1%}' for r in rates)} | "
            f"{counts.sum() / seconds.sum():.0f} | "
            f"{(counts / seconds).min():.0f} | {' | '.join(f'{auc:.2f}' for auc in aucs)} |",
            flush=True,
        )


def made_clips(data):
    grounds = videos.grounds((480, 320))
    lost, delays, overlaps = [], [], []
    for seed, path in enumerate(sorted(data.glob("cutouts/**/*.png"))[1::2]):
        ground, target = grounds[seed % len(grounds)], videos.cutout(path, 64)
        clip = list(clips.leaving(ground, target, sliding=seed % 2, seed=100 + seed))
        tracker = rc.Tracker(*clip[0][:2])
        seen = [(tracker.update(frame), box, share) for frame, box, share in clip[1:]]
        lost.append(np.mean([not one.found for one, _, share in seen if share == 0]))
        back = [one.found and iou(one.xyxy, box) > 0.5 for one, box, _ in seen[-15:]]
        delays.append([*back, True].index(True))
        frames, boxes = zip(*clips.growing(ground, target), strict=True)
        overlaps.append(
            iou(follow(functools.partial(rc.Tracker), frames, boxes[0])[0][-1].xyxy, boxes[-1])
        )
    print(f"| Frames without the target reported lost | {np.mean(lost):.1%} |")
    print(f"| Picked up within 5 frames | {sum(delay < 5 for delay in delays)} of {len(delays)} |")
    print(f"| IoU after doubling: mean, least | {np.mean(overlaps):.2f}, {min(overlaps):.2f} |")


def long_video():
    picture, rate = inputs.mosaic(2200, 1080), Fraction(30)
    with tempfile.TemporaryDirectory() as folder:
        with recording(Path(folder, "in.mp4"), (1920, 1080), rate) as add:
            for index in range(3000):
                left = int(140 * (1 - np.cos(index / 50)))
                add(np.ascontiguousarray(picture[:, left : left + 1920]), index / rate)
        for start in (2700, 0):
            left = 900 - int(140 * (1 - np.cos(start / 50)))
            words = [
                "track",
                f"{folder}/in.mp4",
                f"--box={left},400,{left + 120},520",
                f"--start={start}",
                f"--out={folder}/out.mp4",
            ]
            started = time.perf_counter()
            peak = peak_megabytes(
                f"from regioncov.cli.main import cli\ntry: cli({words})\nexcept SystemExit: pass"
            )
            print(
                f"| `track --out`, {3000 - start} frames of 1080p | {peak:.0f} MB | "
                f"{time.perf_counter() - started:.0f} s |",
                flush=True,
            )


def run(data):
    makers = {
        f"`{name}`": functools.partial(rc.Tracker, method=name)
        for name in ("cells", "porikli", "ictl")
    }
    makers["CSRT"] = functools.partial(Rival, cv2.TrackerCSRT_create)
    makers["KCF"] = functools.partial(Rival, cv2.TrackerKCF_create)
    for make in makers.values():
        warm_up(make)
    labelled(data, "sequences", makers)
    labelled(data, "clips", {name: makers[name] for name in ("`cells`", "CSRT")})
    made_clips(data)
    long_video()
