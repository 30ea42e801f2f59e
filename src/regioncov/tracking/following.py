"""What the default tracker has learnt of its target, and the search for it near one place."""

import math
from typing import NamedTuple

import numpy as np
from scipy.fft import next_fast_len

from ..cells.correlation import parabola_peak
from ..cells.descriptor import STRIDE, cell_maps
from ..cells.sampling import Pyramid, blur_at
from ..cells.scene import Scene
from ..media.pictures import Picture
from ..runtime.arrays import Floats, Singles
from .correlation import CorrelationFilter, centered
from .foreground import Foreground

_SIDE = 13  # Cells along the side of a square target.
_SHORTEST = 3.0
_ROOM = 2.7  # By how many sides the window is larger than the target.
_CHANNELS = 16
_EVENING = 0.2
_FILTER_RATE, _FOREGROUND_RATE = 0.025, 0.04
_CUE_WEIGHTS = np.array([1.0, 0.3, 0.4], np.float32)
_INERTIA = 0.3
_SCALE_STEP, _SCALE_GAIN = 1.08, 0.7
_TURN_STEP, _TURN_GAIN = math.radians(12), 0.8
_FIRST_STEPS, _STEPS = 30, 2
_OTHER_GROUNDS = np.array([(1, 1), (-1, 1), (0, -1)]) / 3  # Shifts, in shares of the window.


class Pose(NamedTuple):
    x: float
    y: float
    spacing: float
    """Pixels between samples, which sets the size."""
    radians: float


class Neighbourhood(NamedTuple):
    """A part of a frame, ready for sampling."""

    pyramid: Pyramid
    colours: Singles
    origin: tuple[int, int, int, int] = (0, 0, 0, 0)
    """What to take from a pose in the frame to get the same pose in this part."""


class Follower:
    """A correlation filter and a foreground model of the cells around a target."""

    def __init__(self, frame: Scene, box: Floats) -> None:
        size = box[2:] - box[:2]
        spacing = math.sqrt(size.prod()) / (STRIDE * _SIDE)
        self.first = Pose(float(box[::2].mean()), float(box[1::2].mean()), spacing, 0.0)
        target = np.maximum(size[::-1] / (STRIDE * spacing), _SHORTEST)
        rows, columns = (next_fast_len(int(side + _ROOM * _SIDE), real=True) for side in target)
        self._shape, self._tones = (rows, columns), frame.pyramid.tones
        self._whitening = frame.statistics(spacing, False, per_octave=4).whitening[:_CHANNELS]
        self._filter = CorrelationFilter(_CHANNELS, self._shape, target)
        self._foreground = Foreground(self._filter.taper, target)
        y, x = centered(self._shape)
        self._prior = 1 - _INERTIA * (1 - np.exp(-(y**2 + x**2) / (2 * _SIDE**2)))
        cells, colours = self._window(self.around(frame, self.first), self.first)
        self._foreground.learn(cells, colours, 1.0)
        # Shown other surroundings too, the filter cannot cling to a background that stays behind.
        within = (abs(y) < target[0] / 2) & (abs(x) < target[1] / 2)
        shifts = (_OTHER_GROUNDS * self._shape).astype(int).tolist()
        windows = [cells, *(np.where(within, cells, np.roll(cells, by, (1, 2))) for by in shifts)]
        for count, window in enumerate(windows, 1):
            self._filter.learn(window, 1 / count, _FIRST_STEPS * (count == len(windows)))
        self._lessons = 2.0

    def around(self, frame: Picture, pose: Pose) -> Neighbourhood:
        """The part that windows near a pose can reach, so that the rest costs nothing."""
        reach = 0.9 * max(self._shape) * STRIDE * pose.spacing
        # Corners on a coarse grid keep the pyramid's levels from shifting between frames.
        grid = 1 << max(0, math.ceil(math.log2(pose.spacing)) + 1)
        left, top = (max(0, int(value - reach) // grid * grid) for value in pose[:2])
        right, bottom = (max(1, math.ceil(value + reach)) for value in pose[:2])
        pyramid = Pyramid(frame.cropped((left, top, right, bottom)).opaque(), self._tones)
        return Neighbourhood(pyramid, pyramid.colours(), (left, top, 0, 0))

    def everywhere(self, frame: Scene) -> Neighbourhood:
        return Neighbourhood(frame.pyramid, frame.pyramid.colours(self._tones))

    def locate(self, place: Neighbourhood, pose: Pose) -> tuple[Pose, Singles]:
        """Move to the best place in the window. Also return how strong each cue is there."""
        cells, colours = self._window(place, pose)
        cues = np.vstack(
            [self._filter.respond(cells)[None], self._foreground.respond(cells, colours)]
        )
        total = np.einsum("k,kij->ij", _CUE_WEIGHTS, cues)
        inner = (total * self._prior)[1:-1, 1:-1]
        row, column = (int(k) + 1 for k in np.unravel_index(inner.argmax(), inner.shape))
        down = row - self._shape[0] // 2 + parabola_peak(*total[row - 1 : row + 2, column].tolist())
        right = (
            column
            - self._shape[1] // 2
            + parabola_peak(*total[row, column - 1 : column + 2].tolist())
        )
        step = STRIDE * pose.spacing * complex(right, down) * np.exp(-1j * pose.radians)
        moved = pose._replace(x=pose.x + float(step.real), y=pose.y + float(step.imag))
        return moved, cues[:, row, column]

    def adjust(self, place: Neighbourhood, pose: Pose) -> Pose:
        """Move towards the size and the angle at which the filter responds most."""
        poses = np.tile(pose, (5, 1))
        poses[1:3, 2] *= [1 / _SCALE_STEP, _SCALE_STEP]
        poses[3:, 3] += [-_TURN_STEP, _TURN_STEP]
        _, rows, columns = self._filter.taps.shape
        cells = self._cells(place, poses, (rows, columns))
        here, smaller, larger, right, left = (cells * self._filter.taps).sum((1, 2, 3)).tolist()
        return pose._replace(
            spacing=pose.spacing
            * _SCALE_STEP ** (_SCALE_GAIN * parabola_peak(smaller, here, larger)),
            radians=pose.radians + _TURN_STEP * _TURN_GAIN * parabola_peak(right, here, left),
        )

    def learn(self, place: Neighbourhood, pose: Pose, trust: float) -> None:
        """Early frames count alike; later ones fade the past at a fixed rate."""
        cells, colours = self._window(place, pose)
        self._lessons += trust
        self._filter.learn(cells, trust * max(1 / self._lessons, _FILTER_RATE), _STEPS)
        self._foreground.learn(cells, colours, trust * max(1 / self._lessons, _FOREGROUND_RATE))

    def _window(self, place: Neighbourhood, pose: Pose) -> tuple[Singles, Singles]:
        poses = np.array([pose])
        each_cell = (poses - place.origin) * [1, 1, STRIDE, 1]
        colours = place.pyramid.patches(
            each_cell, blur_at(pose.spacing), *self._shape, place.colours
        )
        return self._cells(place, poses, self._shape)[0], colours[0]

    def _cells(self, place: Neighbourhood, poses: Floats, shape: tuple[int, int]) -> Singles:
        blur = blur_at(poses[:, 2])
        maps = cell_maps(
            place.pyramid, poses - place.origin, blur, shape, place.colours, self._whitening
        )
        evened: Singles = maps[:, :-1] * (maps[:, -1:] + 0.3) ** -_EVENING
        return evened
