"""What the default tracker has learnt of a target's looks, and the search for it in one window."""

import math
from typing import NamedTuple

import numpy as np
from scipy.fft import next_fast_len

from ..cells.constants import STRIDE
from ..cells.correlation import parabola_peak
from ..cells.descriptor import cell_maps
from ..cells.sampling import blur_at
from ..runtime.arrays import Array, Floats, Ints, Singles
from . import settings
from .correlation_filter import CorrelationFilter, centered
from .foreground import MASKS, Foreground, colour_bins
from .poses import Neighbourhood, Pose, warped
from .shared_frame import SharedFrame

CUES = ("filter", *MASKS)

_OTHER_GROUNDS = np.array([(1, 1), (-1, 1), (0, -1)]) / 3  # Shifts, in shares of the window.
_CHANGED = 0.3  # Of two cells' squared lengths: a squared difference that is wholly a change.
_SLACK = 1.15  # A neighbourhood also serves the window at the place that is found.


class Window(NamedTuple):
    """The cells around a pose, and what they look like."""

    pose: Pose
    place: Neighbourhood
    cells: Singles
    masks: Singles
    cues: Singles
    """(CUES, rows, columns). Item (rows // 2, columns // 2) is for a target in the middle."""


class Peak(NamedTuple):
    """The best place in a window."""

    pose: Pose
    offset: Floats
    """Cells to the right of the window's middle, and below it."""
    cues: Singles
    rival: float
    """The strength of the best other place, over this one's."""


class Follower:
    """A correlation filter and a foreground model of the cells around a target."""

    def __init__(self, frame: SharedFrame, box: Floats) -> None:
        size = box[2:] - box[:2]
        spacing = math.sqrt(size.prod()) / (STRIDE * settings.SIDE)
        self.first = Pose(float(box[::2].mean()), float(box[1::2].mean()), spacing)
        self.target = target = np.maximum(size[::-1] / (STRIDE * spacing), settings.SHORTEST)
        """Its rows and columns of cells."""
        room = settings.ROOM * settings.SIDE
        rows, columns = (next_fast_len(int(side + room), real=True) for side in target)
        self._shape = rows, columns
        statistics = frame.scene.statistics(spacing, False, per_octave=4)
        self._whitening = statistics.whitening[: settings.CHANNELS]
        self._filter = CorrelationFilter(settings.CHANNELS, self._shape, target)
        self._foreground = Foreground(self._filter.taper, target)
        self._down, self._right = np.ogrid[:rows, :columns]
        self._down, self._right = self._down - rows // 2, self._right - columns // 2
        nearness = np.exp(-(self._down**2 + self._right**2) / (2 * settings.SIDE**2))
        self._inertia = (1 - settings.INERTIA * (1 - nearness)).astype(np.float32)
        self._lessons = 2.0
        y, x = centered(self._shape)
        self._within = (abs(y) < target[0] / 2) & (abs(x) < target[1] / 2)
        self._first_cells, bins = self._sample(frame.around(self.reach(self.first)), self.first)
        self._learn_first(self._first_cells, bins)
        self._first_taps = self._filter.taps.copy()

    def reach(self, pose: Pose) -> Floats:
        """The box that windows near a pose can reach, so that the rest costs nothing."""
        half = _SLACK * abs(pose.axes()) @ self._shape[::-1] + 4
        return np.concatenate([pose[:2] - half, pose[:2] + half])

    def window(self, place: Neighbourhood, pose: Pose) -> Window:
        cells, bins = self._sample(place, pose)
        masks = self._foreground.masks(cells, bins)
        cues = np.concatenate([self._filter.respond(cells)[None], self._foreground.shares(masks)])
        return Window(pose, place, cells, masks, cues)

    def without_ground(self, window: Window, camera: Floats) -> Singles:
        """The filter's response to what has changed since the first frame.

        One frame cannot tell a thin target from the ground that shows through it, but its moving
        can. `camera` is how far the ground has moved since.
        """
        to_first = np.linalg.inv(self.first.axes())
        center = to_first @ (window.pose[:2] - camera - self.first[:2]) / STRIDE
        then = warped(self._first_cells, center, to_first @ window.pose.axes(), self._shape)
        change = np.square(window.cells - then).sum(axis=0)
        energy = np.square(window.cells).sum(axis=0) + np.square(then).sum(axis=0)
        weights = settings.STILL_WEIGHT + np.minimum(change / (_CHANGED * energy + 1e-6), 1)
        # If the target is still too, nothing counts for less and nothing else for more.
        weights = np.minimum(weights / np.quantile(weights[self._within], 0.75), 1)
        return self._filter.respond(window.cells * weights.astype(np.float32))

    def places(self, pose: Pose) -> tuple[Array, Array]:
        """The x and the y in the frame that each of a window's cues is for."""
        (a, b), (c, d) = (STRIDE * pose.axes()).tolist()
        return pose.x + a * self._right + b * self._down, pose.y + c * self._right + d * self._down

    def locate(
        self, window: Window, prior: Array | float = 1.0, response: Singles | None = None
    ) -> Peak:
        """A `response` stands in for the filter's in choosing the place."""
        weights = np.array(settings.CUE_WEIGHTS, np.float32)
        total = np.einsum("k,kij->ij", weights, window.cues[: len(weights)])
        if response is not None:
            total += weights[0] * (response - window.cues[0])
        inner = (total * self._inertia * prior)[1:-1, 1:-1]
        row, column = (k + 1 for k in divmod(int(inner.argmax()), inner.shape[1]))
        lines = np.array([total[row, column - 1 : column + 2], total[row - 1 : row + 2, column]])
        offset = parabola_peak(*lines.T) + np.array([self._right[0, column], self._down[row, 0]])
        pose = window.pose.moved(*(STRIDE * window.pose.axes() @ offset).tolist())
        best, (down, right) = float(total[row, column]), (self.target / 2).astype(int).tolist()
        total[max(row - down, 0) : row + down + 1, max(column - right, 0) : column + right + 1] = 0
        rival = min(float(total.max()) / max(best, 1e-3), 1.5)
        return Peak(pose, offset, window.cues[:, row, column], rival)

    def adjust(self, place: Neighbourhood, pose: Pose) -> Pose:
        """Move towards the size, the angle and the shape at which the filter responds most."""
        poses = np.array([pose] * 7)
        poses[1:3, 2] *= [1 / settings.SCALE_STEP, settings.SCALE_STEP]
        poses[3:5, 3] += [-settings.TURN_STEP, settings.TURN_STEP]
        poses[5:7, 4] *= [1 / settings.STRETCH_STEP, settings.STRETCH_STEP]
        taps = self._filter.taps + settings.ANCHOR * self._first_taps
        cells = self._cells(place, poses, (taps.shape[1], taps.shape[2]))
        responses = np.einsum("nijk,ijk->n", cells, taps)
        here = responses[0] + settings.STIFFNESS
        size, turn, stretch = parabola_peak(responses[1::2], here, responses[2::2]).tolist()
        # What the filter hardly knows has changed in some other way than size.
        size *= min(max(float(responses.max()), 0) / settings.GOOD_FIT, 1)
        turn = settings.TURN_STEP * settings.TURN_GAIN * turn
        return pose._replace(
            spacing=pose.spacing * settings.SCALE_STEP ** (settings.SCALE_GAIN * size),
            radians=pose.radians + turn - settings.UPRIGHT * math.sin(pose.radians),
            stretch=pose.stretch * settings.STRETCH_STEP ** (settings.STRETCH_GAIN * stretch),
        )

    def learn(self, place: Neighbourhood, pose: Pose, frames: float) -> None:
        """Count a window as so many frames. Early ones count alike; later ones fade the past."""
        cells, bins = self._sample(place, pose)
        self._lessons += frames
        rates = settings.FILTER_RATE, settings.FOREGROUND_RATE
        shares = [frames * max(1 / self._lessons, rate) for rate in rates]
        self._filter.learn(cells, shares[0], settings.STEPS)
        self._foreground.learn(cells, bins, shares[1])

    def _learn_first(self, cells: Singles, bins: Ints) -> None:
        self._foreground.learn(cells, bins, 1.0)
        # Shown other surroundings too, the filter cannot cling to a background that stays behind.
        shifts = (_OTHER_GROUNDS * self._shape).astype(int).tolist()
        others = (np.where(self._within, cells, np.roll(cells, by, (1, 2))) for by in shifts)
        windows = [cells, *others]
        for count, window in enumerate(windows, 1):
            self._filter.learn(window, 1 / count, settings.FIRST_STEPS * (count == len(windows)))

    def _sample(self, place: Neighbourhood, pose: Pose) -> tuple[Singles, Ints]:
        """A window's cells, and the colour bin at the middle of each."""
        each_cell = np.array([pose._replace(spacing=STRIDE * pose.spacing)])
        colours = place.patches(each_cell, blur_at(pose.spacing), *self._shape, place.to_rgb)
        return self._cells(place, np.array([pose]), self._shape)[0], colour_bins(colours[0])

    def _cells(self, place: Neighbourhood, poses: Floats, shape: tuple[int, int]) -> Singles:
        maps = cell_maps(place, poses, blur_at(poses[:, 2]), shape, place.to_rgb, self._whitening)
        evened: Singles = maps[:, :-1] * (maps[:, -1:] + 0.3) ** -settings.EVENING
        return evened
