"""The labelled videos and the cut-outs of the data folder, and how a track on them is scored."""

import numpy as np
from PIL import Image

import regioncov as rc
from regioncov.media.boxes import iou

from . import clips, inputs

ON_TARGET, OFF_TARGET = 0.5, 0.1  # IoU.


def tables(data, folder):
    return sorted((data / folder).glob("*.csv"))


def read(table):
    """A video's frames, and its (n, 4) true boxes, which are NaN where there is none."""
    boxes = np.genfromtxt(table, delimiter=",", skip_header=1, usecols=(1, 2, 3, 4))
    folder = table.with_suffix("")
    return list(rc.read_video(folder if folder.is_dir() else table.with_suffix(".mp4"))), boxes


def overlaps(boxes, truth):
    return np.nan_to_num(iou(boxes, truth))


def rates(sightings, truth):
    """AUC, the share of frames falsely found, and the share of those on target that are found."""
    shared = overlaps([seen.xyxy for seen in sightings], truth)
    found = np.array([seen.found for seen in sightings])
    auc = (shared[~np.isnan(truth[:, 0]), None] > np.linspace(0, 1, 21)).mean()
    return auc, (found & (shared < OFF_TARGET)).mean(), found[shared >= ON_TARGET].mean()


def grounds(size):
    return [Image.fromarray(picture).resize(size) for picture in inputs.photographs()]


def cutout(path, side):
    target = Image.open(path)
    target = target.crop(target.getchannel("A").getbbox())
    target.thumbnail((side, side))
    return target


def look_alikes(data, seed):
    """A clip of two to eight cut-outs of one kind: two objects, each from three near sides."""
    rng = np.random.default_rng(seed)
    paths = np.reshape(sorted(data.glob("cutouts/*.png")), (-1, 2, 5))
    kind, first = paths[seed % len(paths)], rng.integers(3)
    chosen = rng.choice(kind[:, first : first + 3].ravel(), 2 + seed % 7)
    targets = [cutout(path, int(rng.integers(50, 62))) for path in chosen]
    choices = grounds((680, 440))
    return list(clips.crowd(choices[rng.integers(len(choices))], targets, seed=seed))
