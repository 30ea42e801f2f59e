"""The index's default descriptors. Stored indexes depend on `signature`: never change it.

A *disc* is described by the covariance of its rings, with each ray from the centre as one sample.
Turning or mirroring the disc only reorders the rays, so it changes nothing. A signature is an outer
and an inner disc, which know an image's copies, and a *look*, which knows images like it. Scale
and cropping are left to the query, which tries many discs of itself.
"""

import math

import numpy as np

from ..cells.sampling import Pyramid
from ..descriptors.covariances import describe
from ..media.pictures import Picture
from ..runtime.arrays import Array, Floats, Singles
from ..spd.distances import embed
from ..spd.euclidean import VectorBlocks

LEAST_SIDE = 128
"""An image may be decoded at any size from this up."""

_RINGS, _RAYS, _NEAREST, _FARTHEST, _BLUR = 6, 32, 0.15, 0.95, 0.06
_HARMONICS = ((1, 2), (3, 6))  # A covariance for the slow changes round the rings, and the quick.
_RIDGE, _LEAST_ENERGY = 0.04, 1e-5
_PROFILE, _COLOUR, _CONTRAST = 3.5, 3.0, 0.6
_INNER_RADIUS = 0.27
_LOOK_SIDE, _LOOK_WEIGHT = 96, math.sqrt(0.02)

_DISC = _RINGS * (_RINGS + 2) + 4
OUTER, INNER, LOOK = slice(0, _DISC), slice(_DISC, 2 * _DISC), slice(2 * _DISC, None)
SIZE = 2 * _DISC + 31

_CROPS, _OFFSET_STEP, _MOST_OFFSETS = (0.7, 0.76, 0.83, 0.91), 0.08, 20
_INNER_WEIGHT = 1.2
_NO_COPY = 6.0  # Discs this far apart, squared, are unrelated, and only the look tells more.


def signature(picture: Picture) -> Singles:
    pyramid, side = Pyramid(picture.opaque()), min(picture.width, picture.height)
    discs = _discs(pyramid, _centered(picture, np.array([0.5, _INNER_RADIUS]) * side))
    return np.concatenate([*discs, _look(pyramid)], dtype=np.float32)


def _centered(picture: Picture, radii: Floats) -> Floats:
    return np.column_stack(
        [np.tile([picture.width / 2, picture.height / 2], (len(radii), 1)), radii]
    )


def _discs(pyramid: Pyramid, discs: Floats) -> Floats:
    """A vector for each row of x, y and radius."""
    (x, y, radius), angles = discs.T[:, :, None], np.arange(_RAYS) * (math.tau / _RAYS)
    middle, spacing = (
        radius * (_NEAREST + _FARTHEST) / 2,
        radius * (_FARTHEST - _NEAREST) / (_RINGS - 1),
    )
    parts = np.broadcast_arrays(
        x + middle * np.cos(angles), y - middle * np.sin(angles), spacing, angles
    )
    poses, blur = np.stack(parts, axis=2).reshape(-1, 4), _BLUR * discs[:, 2].repeat(_RAYS)
    rays = pyramid.patches(poses, blur, 1, _RINGS, pyramid.colours()).reshape(
        len(discs), _RAYS, 3, -1
    )
    spectra = np.fft.rfft(rays.mean(axis=2, dtype=np.float64), axis=1, norm="forward")
    profile = spectra[:, 0].real - spectra[:, 0].real.mean(axis=1, keepdims=True)
    energy = (2 * np.square(np.abs(spectra[:, 1:13])).sum(axis=1) + profile**2).mean(
        axis=1
    ) + _LEAST_ENERGY
    vectors: list[Array] = []
    for first, last in _HARMONICS:
        band = spectra[:, first : last + 1]
        covariances = 2 * np.einsum("nmi,nmj->nij", band, band.conj()).real / energy[:, None, None]
        vectors.append(embed(covariances / _RIDGE + np.eye(_RINGS)))
    vectors += [_PROFILE * profile / np.sqrt(energy)[:, None], _COLOUR * rays.mean(axis=(1, 3))]
    return np.column_stack([*vectors, _CONTRAST * np.log(energy)])


def _look(pyramid: Pyramid) -> Floats:
    """The colours and texture of the central square."""
    picture = pyramid.picture
    spacing = min(picture.width, picture.height) / _LOOK_SIDE
    pose = np.array([[picture.width / 2, picture.height / 2, spacing, 0]])
    square = pyramid.patches(pose, spacing / 2, _LOOK_SIDE, _LOOK_SIDE, pyramid.colours())[0]
    covariance = describe(square.transpose(1, 2, 0), features="rgb+d1+ixx+iyy") + 1e-5 * np.eye(7)
    return _LOOK_WEIGHT * np.concatenate([embed(covariance), 4 * square.mean(axis=(1, 2))])


class QueryDescriptors:
    """A query: its look, and every disc of it that may be an original's outer or inner one."""

    def __init__(self, picture: Picture) -> None:
        pyramid, side = Pyramid(picture.opaque()), min(picture.width, picture.height)
        # A turn onto a larger canvas shrinks the outer disc; a crop enlarges and moves the inner.
        outer = _centered(picture, 0.5 * side * 0.96 ** np.arange(20))
        inner = [_centered(picture, _INNER_RADIUS * side / 0.96 ** np.arange(16))]
        center = np.array([picture.width, picture.height]) / 2
        for share in _CROPS:
            radius, reach = _INNER_RADIUS * side / share, center * (1 - share) / share
            counts = np.minimum(np.rint(reach / radius / _OFFSET_STEP), _MOST_OFFSETS).astype(int)
            xs, ys = (
                np.linspace(c - r, c + r, 2 * n + 1)
                for c, r, n in zip(center, reach, counts, strict=True)
            )
            inner.append(np.array([(x, y, radius) for x in xs for y in ys]))
        self._discs = [
            _discs(pyramid, discs).astype(np.float32) for discs in (outer, np.vstack(inner))
        ]
        self._blocks = [VectorBlocks(discs, np.float32) for discs in self._discs]
        self._look = _look(pyramid).astype(np.float32)

    def distances(self, signatures: Singles) -> Floats:
        nearest = []
        for part, discs, blocks in zip((OUTER, INNER), self._discs, self._blocks, strict=True):
            rough = blocks.squared_distances(signatures[:, part], slice(0, len(discs)))
            best = discs[rough[:, : len(discs)].argmin(axis=1)]
            nearest.append(np.square(signatures[:, part] - best).sum(axis=1, dtype=np.float64))
        as_copy = np.minimum(np.minimum(nearest[0], _INNER_WEIGHT * nearest[1]), _NO_COPY)
        distances: Floats = np.sqrt(
            as_copy + np.square(signatures[:, LOOK] - self._look).sum(axis=1)
        )
        return distances
