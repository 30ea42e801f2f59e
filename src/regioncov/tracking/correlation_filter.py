"""A correlation filter on a cell map, fitted to every shift of every window seen so far.

The filter h minimises the weighted sum over windows x of |x * h - peak|^2, plus a penalty that
grows away from the target's centre. Its normal equations separate by frequency, so the past is
one Hermitian matrix and one vector a frequency. A few conjugate gradient steps a frame solve them
for an h no larger than the target, which is what lets the surroundings teach it.
"""

import numpy as np
from scipy import fft

from ..runtime.arrays import Array, Floats, Singles, aligned, round_up
from ..runtime.compiling import kernel
from ..runtime.conjugate_gradient import conjugate_gradient_steps
from ..runtime.lanes import full, lanes

_WIDTH = 16
_PEAK = 0.1  # The standard deviation of the wanted response, in sides of the target.
_MARGIN = 0.4  # By how many sides the filter is larger than the target.
_PENALTY, _PENALTY_GROWTH = 0.05, 3.0
_TAPER = 0.15


def centered(shape: tuple[int, int]) -> tuple[Array, Array]:
    """Each row's and each column's distance from the middle of a map, shaped to broadcast."""
    rows, columns = (np.arange(count) - (count - 1) / 2 for count in shape)
    return rows[:, None], columns


class CorrelationFilter:
    """For (channels, rows, columns) windows of odd or even shape, with the target in the middle."""

    def __init__(self, channels: int, shape: tuple[int, int], target: Floats) -> None:
        self.shape, side = shape, float(np.sqrt(target.prod()))
        margins = np.maximum(np.rint((shape - target - _MARGIN * side) / 2), 1).astype(int)
        rows, columns = (shape - 2 * margins).tolist()
        self.taps: Singles = np.zeros((channels, rows, columns), np.float32)
        y, x = centered((rows, columns))
        radii2 = (2 * y / target[0]) ** 2 + (2 * x / target[1]) ** 2
        self.penalty = (_PENALTY * (side * (1 + _PENALTY_GROWTH * radii2)) ** 2).astype(np.float32)

        y, x = centered(shape)
        rims = (np.minimum((0.5 - abs(v) / v.size) / _TAPER, 1) for v in (y, x))
        self.taper = np.multiply(*(np.sin(np.pi / 2 * rim) ** 2 for rim in rims), dtype=np.float32)
        # Shift (0, 0) puts the filter's corner on the window's; we count from the middle.
        self._roll = tuple(np.floor_divide(shape, 2) - margins)
        y, x = (np.arange(count) - count // 2 for count in shape)
        peak = np.exp(-(y[:, None] ** 2 + x**2) / (2 * (_PEAK * side) ** 2)).astype(np.float32)
        self._peak = fft.rfft2(np.roll(peak, np.negative(self._roll), (0, 1))).conj()

        self._spectrum = self._transform(self.taps)
        self._wanted = np.zeros_like(self._spectrum)
        blocks = round_up(self._peak.size, _WIDTH) // _WIDTH
        pairs = channels * (channels + 1)
        self._products = aligned(blocks, pairs, _WIDTH, dtype=np.float32, zero=True)
        self._parts = aligned(2, 2, channels, blocks * _WIDTH, dtype=np.float32, zero=True)
        self._energy = np.zeros((channels, 1, 1), np.float32)

    def respond(self, window: Singles) -> Singles:
        """About 1 on the target. Item (rows // 2, columns // 2) is for a target in the middle."""
        spectrum = (fft.rfft2(window * self.taper) * self._spectrum.conj()).sum(axis=0)
        response: Singles = np.roll(fft.irfft2(spectrum, self.shape), self._roll, (0, 1))
        return response

    def learn(self, window: Singles, share: float, steps: int) -> None:
        """Give a window this fraction of the memory, and step towards the new solution."""
        tapered = window * self.taper
        spectrum = fft.rfft2(tapered)
        _add_products(self._split(spectrum), share, self._products)
        self._wanted += share * (spectrum * self._peak - self._wanted)
        self._energy += share * (np.square(tapered).sum((1, 2), keepdims=True) - self._energy)

        diagonal = self._energy + self.penalty
        residual = self._back(self._wanted - self._times(self._spectrum))
        residual -= self.penalty * self.taps

        def multiply(direction: Singles) -> Array:
            nonlocal spectrum
            spectrum = self._transform(direction)
            product: Array = self._back(self._times(spectrum)) + self.penalty * direction
            return product

        for length, direction in conjugate_gradient_steps(
            multiply, residual, steps, precondition=lambda residual: residual / diagonal
        ):
            self.taps += length * direction
            self._spectrum += length * spectrum

    def _transform(self, taps: Singles) -> Array:
        """One axis at a time, which skips the rows that are all padding."""
        spectrum: Array = fft.fft(fft.rfft(taps, self.shape[1]), self.shape[0], axis=1)
        return spectrum

    def _back(self, spectrum: Array) -> Singles:
        _, rows, columns = self.taps.shape
        taps: Singles = fft.irfft(fft.ifft(spectrum, axis=1)[:, :rows], self.shape[1])
        return taps[:, :, :columns]

    def _split(self, spectrum: Array) -> Singles:
        flat, parts = spectrum.reshape(len(spectrum), -1), self._parts[0]
        parts[0, :, : flat.shape[1]], parts[1, :, : flat.shape[1]] = flat.real, flat.imag
        return parts  # type: ignore[no-any-return]

    def _times(self, spectrum: Array) -> Array:
        _multiply(self._products, self._split(spectrum), self._parts[1])
        result = np.empty_like(spectrum)
        flat = result.reshape(len(result), -1)
        flat.real, flat.imag = self._parts[1, :, :, : flat.shape[1]]
        return result


@kernel
def _add_products(spectrum: Singles, share: float, products: Singles) -> None:
    """Blend in x_i conj(x_j) for j <= i, real part and then imaginary, a frequency to a lane."""
    x, out = lanes(spectrum, _WIDTH), lanes(products, _WIDTH)
    for block in range(len(products)):
        f, pair = block * _WIDTH, 0
        for i in range(spectrum.shape[1]):
            real, imaginary = share * x[0, i, f], share * x[1, i, f]
            for j in range(i + 1):
                a, b = x[0, j, f], x[1, j, f]
                out[block, pair] = (1 - share) * out[block, pair] + (real * a + imaginary * b)
                out[block, pair + 1] = (1 - share) * out[block, pair + 1] + (
                    imaginary * a - real * b
                )
                pair += 2


@kernel
def _multiply(products: Singles, spectrum: Singles, result: Singles) -> None:
    matrix, x, out = lanes(products, _WIDTH), lanes(spectrum, _WIDTH), lanes(result, _WIDTH)
    for block in range(len(products)):
        f, pair = block * _WIDTH, 0
        for i in range(spectrum.shape[1]):
            real = imaginary = full(x, 0.0)
            for j in range(i):
                a, b = matrix[block, pair], matrix[block, pair + 1]
                real += a * x[0, j, f] - b * x[1, j, f]
                imaginary += a * x[1, j, f] + b * x[0, j, f]
                out[0, j, f] += a * x[0, i, f] + b * x[1, i, f]
                out[1, j, f] += a * x[1, i, f] - b * x[0, i, f]
                pair += 2
            out[0, i, f] = real + matrix[block, pair] * x[0, i, f]
            out[1, i, f] = imaginary + matrix[block, pair] * x[1, i, f]
            pair += 2
