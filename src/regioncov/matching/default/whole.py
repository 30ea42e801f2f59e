"""One region covariance for a whole window: blind to layout, and so a second opinion."""

import numpy as np

from ...cells.appearance import Appearance, Tone
from ...cells.candidates import Candidates
from ...cells.scene import BLUR, FINEST_BLUR, Scene
from ...descriptors.describing import box_covariances
from ...descriptors.maps import FeatureSource
from ...runtime.arrays import Floats
from ...spd.distances import distance
from ...spd.stacks import unpack

_SIDE = 36
_NOISE = 1e-4


def whole_distances(
    appearance: Appearance, candidates: Candidates, scene: Scene, tone: Tone
) -> Floats:
    """The `riemann` distances between the example's descriptor and the candidates'."""
    size, pyramid = appearance.size, scene.pyramid
    spacing = max(min(appearance.side / _SIDE, size.min() / 6), size.max() / (12 * _SIDE))
    columns, rows = np.maximum(np.rint(size / spacing), 4).astype(int).tolist()
    blur, pose = (
        max(BLUR * spacing, FINEST_BLUR / candidates.scale.min()),
        np.array([[0, 0, spacing, 0]]),
    )
    own = appearance.patches(0, pose, blur, rows, columns, tone)
    poses, colours = candidates.poses(spacing), pyramid.colours(grey=tone.grey)
    windows = pyramid.patches(poses, blur * candidates.scale, rows, columns, colours)
    light = np.log(np.maximum(np.concatenate([own, windows]), 0) + 0.08)
    covered = appearance.coverage(pose, blur, rows, columns)[0]
    light -= (light * covered).sum(axis=(2, 3), keepdims=True) / (covered.sum() + 1e-9)
    # One above the other they are one picture, and one sweep describes them all.
    stacked = scene.with_pixels((light * covered).transpose(0, 2, 3, 1).reshape(-1, columns, 3))
    boxes = np.outer(np.arange(len(light)), [0, rows, 0, rows]) + np.array(
        [0, 1, columns, rows - 1]
    )
    source = FeatureSource(stacked, "xy+rgb+d1")
    matrices = unpack(box_covariances(source, boxes), source.d) + _NOISE * np.eye(source.d)
    return distance(matrices[0], matrices[1:])
