"""How far the camera moved between frames, by phase correlation of their thumbnails."""

import numpy as np
from scipy import fft

from ..cells.correlation import parabola_peak
from ..cells.descriptor import log_light
from ..media.pictures import Picture
from ..runtime.arrays import Array, Floats

_SIDE = 96  # Samples along the side of a square frame's thumbnail.
_FEWEST = 8  # Samples along the short side of a narrow frame.
_BAND = 0.2  # Cycles a sample. Finer detail is mostly aliasing.


class Camera:
    def __init__(self, frame: Picture, tones: tuple[float, float]) -> None:
        size = np.array([frame.height, frame.width])
        counts = np.maximum(size * _SIDE / np.sqrt(size.prod()), _FEWEST)
        rows, columns = self._shape = [fft.next_fast_len(int(n), real=True) for n in counts]
        self._pitch, self._tones = size / self._shape, tones
        # Each sample is the mean of 2 x 2 pixels spread over its area.
        self._rows, self._columns = (
            ((np.arange(2 * count) + 0.5) * pitch / 2).astype(np.int64)
            for count, pitch in zip(self._shape, self._pitch, strict=True)
        )
        self._taper = np.sqrt(np.outer(np.hanning(rows), np.hanning(columns))).astype(np.float32)
        frequency = np.hypot(fft.fftfreq(rows)[:, None], fft.rfftfreq(columns))
        self._band = np.exp(-0.5 * (frequency / _BAND) ** 2).astype(np.float32)
        self._last = self._spectrum(frame)

    def shift(self, frame: Picture) -> Floats:
        """The x and y by which the background has moved since the frame before."""
        before, self._last = self._last, self._spectrum(frame)
        surface = fft.irfft2(self._last * before.conj() * self._band, self._shape)
        row, column = divmod(int(surface.argmax()), self._shape[1])
        around = np.array([-1, 0, 1])
        down = row + parabola_peak(*surface[:, column].take(row + around, mode="wrap"))
        right = column + parabola_peak(*surface[row].take(column + around, mode="wrap"))
        half = np.divide(self._shape, 2)
        shift: Floats = ((np.add([down, right], half) % self._shape - half) * self._pitch)[::-1]
        return shift

    def _spectrum(self, frame: Picture) -> Array:
        lines = frame.pixels[self._rows].reshape(len(self._rows), -1)
        green = self._columns * frame.channels + min(1, frame.channels - 1)
        pixels = lines.take(green, axis=1).astype(np.float32)
        pixels = pixels[::2] + pixels[1::2]
        black, white = (4 * frame.white * tone for tone in self._tones)
        light = log_light((pixels[:, ::2] + pixels[:, 1::2] - black) / (white - black))
        spectrum = fft.rfft2((light - light.mean()) * self._taper)
        phases: Array = spectrum / (np.abs(spectrum) + np.float32(1e-3))
        return phases
