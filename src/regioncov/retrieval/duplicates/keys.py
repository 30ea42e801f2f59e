"""A view's *key*: its lowest cosine frequencies, as a unit vector.

A *turn* is one of the eight rotations and mirrorings. It only swaps a key's entries and signs.
"""

import numpy as np

from ...runtime.arrays import Array, Floats, Singles
from ..sketches import SIDE

_ORDERS = 8  # Keys hold the frequencies (u, v) with 0 < u + v < this.
_U, _V = np.array([(u, v) for u in range(_ORDERS) for v in range(_ORDERS - u)][1:]).T
_WHITENING = np.hypot(_U, _V).astype(np.float32)  # A photograph's spectrum falls as 1 / f.

KEY_SIZE = len(_U)
CROPS = np.array(
    [
        (x, y, x + side, y + side)
        for side, count in ((1, 1), (0.92, 2), (0.85, 3))
        for x in (np.arange(count) + 0.25) / (count - 0.5) * (1 - side)
        for y in (np.arange(count) + 0.25) / (count - 0.5) * (1 - side)
    ]
)
"""Boxes in the unit square, the whole first."""
TURNS = [(swap, x, y) for swap in (False, True) for x in (1, -1) for y in (1, -1)]
"""Whether the axes are swapped, and the direction of each. The first changes nothing."""


def keys_of(pixels: Array, crops: int) -> Singles:
    """(views, crops, entries), for the first few of `CROPS`."""
    planes = pixels - pixels.mean(axis=(1, 2), keepdims=True, dtype=np.float32)
    across, down = (_COSINES[axis][:crops] for axis in (0, 1))
    spectra = down @ planes[:, None] @ across.swapaxes(1, 2)
    keys: Singles = spectra[..., _V, _U] * _WHITENING
    keys /= np.linalg.norm(keys, axis=2, keepdims=True) + np.float32(1e-3)
    return keys


def turned(keys: Singles) -> Singles:
    """(n, turns, entries): the keys of views sampled through each of `TURN_POSES`."""
    result: Singles = keys[:, TURN_ORDERS] * TURN_SIGNS
    return result


def _cosines(starts: Floats, stops: Floats) -> Singles:
    """(spans, orders, SIDE): each cosine over a span of a view, integrated over each pixel."""
    edges = np.clip(
        (np.arange(SIDE + 1) / SIDE - starts[:, None]) / (stops - starts)[:, None], 0, 1
    )
    integrals = edges[:, None] * np.sinc(np.arange(_ORDERS)[:, None] * edges[:, None])
    integrals[:, 0] *= 0.5**0.5
    return np.diff(integrals).astype(np.float32)


def _turn_pose(swap: bool, x: int, y: int) -> Floats:
    flip = np.array([[x, 0, x < 0], [0, y, y < 0], [0, 0, 1]], np.float64)
    return flip[[1, 0, 2]] if swap else flip


def _products(poses: Floats) -> Array:
    """For each two of the poses, the number of their product."""
    gaps = np.square((poses[:, None] @ poses)[:, :, None] - poses)
    numbers: Array = gaps.sum(axis=(3, 4)).argmin(axis=2)
    return numbers


_COSINES = [_cosines(CROPS[:, axis], CROPS[:, 2 + axis]) for axis in (0, 1)]

TURN_POSES = np.array([_turn_pose(*turn) for turn in TURNS])
TURN_ORDERS = np.array([np.lexsort((_U, _V) if swap else (_V, _U)) for swap, _, _ in TURNS])
TURN_SIGNS = np.array([x**_U * y**_V for _, x, y in TURNS], np.float32)
TURN_PRODUCTS = _products(TURN_POSES)
TURN_INVERSES = TURN_PRODUCTS.argmin(axis=1)
