"""Where a target will be next, from its own speed and the camera's."""

import numpy as np

from ..runtime.arrays import Floats

# Each row is a guess: whether the target moves with the background, and how fast its own speed
# changes. Guesses count by how right they have lately been, so a caption or a wave that misleads
# the camera's estimate does no harm.
_WITH_CAMERA, _AGILITY = np.array([(c, a) for c in (0, 1) for a in (0, 0.15, 0.5)]).T[..., None]
_ERROR_RATE = 0.15
_LEAST_ERROR = 0.01  # Sides: the noise in a measured place.
_FIRST_ERROR = 0.1
_DRAG = 0.97  # Of its speed that an unseen target keeps each frame.


class Motion:
    def __init__(self, side: float) -> None:
        self._velocities = np.zeros((len(_AGILITY), 2))
        self._errors = np.full(len(_AGILITY), _FIRST_ERROR * side)
        self._steps = self._ground = np.zeros_like(self._velocities)
        self._seen = 0

    @property
    def error(self) -> float:
        """Pixels by which the prediction is usually off."""
        return float(self._errors.min())

    def predict(self, camera: Floats) -> Floats:
        """The target's step into a frame whose background has moved by `camera`."""
        self._ground = _WITH_CAMERA * camera
        self._steps = self._ground + self._velocities
        weights = self._errors**-3
        step: Floats = weights @ self._steps / weights.sum()
        return step

    def observe(self, step: Floats, side: float, trust: float) -> None:
        self._seen += 1
        misses = step - self._steps
        errors = np.hypot(*misses.T) + _LEAST_ERROR * side
        self._errors += trust * _ERROR_RATE * (errors - self._errors)
        self._velocities += trust * np.maximum(_AGILITY, (_AGILITY > 0) / self._seen) * misses

    def coast(self) -> None:
        self._velocities *= _DRAG

    def stop(self) -> None:
        self._velocities[:], self._seen = 0, 0
