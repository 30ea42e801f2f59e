"""The compiled loops of retrieval, each beside a slow version in NumPy."""

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from regioncov.retrieval import parts
from regioncov.retrieval.alignment import align
from regioncov.retrieval.duplicates import differences, keys
from regioncov.retrieval.duplicates.inverted_file import InvertedFile
from regioncov.retrieval.sketches import onto
from tests.helpers import photo


def alignment_step(fixed, moving, pose):
    """The pose after one step of weighted least squares, and the agreement before it."""
    rows, columns = fixed.shape
    y, x = (np.mgrid[:rows, :columns] + 0.5) / np.reshape(fixed.shape, (2, 1, 1))
    u, v, _ = np.tensordot(pose, [x, y, np.ones_like(x)], 1)
    places = v * moving.shape[0] - 0.5, u * moving.shape[1] - 0.5
    a, b = fixed.astype(float), ndimage.map_coordinates(moving, places, float, 1, cval=np.nan)
    (ay, ax), (by, bx) = (2 * np.array(np.gradient(p))[:, 1:-1, 1:-1] for p in (a, b))
    a, b, x, y = (plane[1:-1, 1:-1] for plane in (a, b, 2 * x - 1, 2 * y - 1))
    energy = ax**2 + ay**2 + bx**2 + by**2
    used = energy > 4
    weights = 1 / (1 + 10 * ((ax - bx) ** 2 + (ay - by) ** 2)[used] / energy[used])
    agreement = np.average(weights, weights=np.minimum(energy[used] / 64, 1))

    dx, dy = (ax + bx) / 4, (ay + by) / 4
    terms = np.array([dx, dy, dx * x, dy * y, a - 128, np.ones_like(a)])[:, used] * weights
    gram = terms @ terms.T
    gram[range(4), range(4)] += 1e-3 * (gram[0, 0] + gram[1, 1])
    move = np.linalg.solve(gram, terms @ (weights * (b[used] - 128)))
    shift, stretch = -move[:4].reshape(2, 2) / (columns, rows)
    return pose @ onto(np.concatenate([shift - stretch, 1 + shift + stretch])), agreement


@pytest.mark.parametrize("turn", [0, 3, 5, 6])
def test_a_step_of_alignment(turn):
    image = Image.fromarray(photo("camera"))
    fixed, moving = np.array(image.resize((45, 38))), np.array(image.resize((41, 52)))
    swap, across, down = keys.TURNS[turn]
    moving = moving[::down, ::across]
    moving = np.ascontiguousarray(moving.T if swap else moving)
    pose = keys.TURN_POSES[turn] @ onto(np.array([0.012, -0.02, 0.99, 1.003]))
    poses, agreement = align(fixed[None], moving[None], np.zeros((1, 2), int), pose[None], 1)
    expected = alignment_step(fixed, moving, pose)
    np.testing.assert_allclose(poses[0], expected[0], atol=1e-5)
    assert agreement[0] == pytest.approx(expected[1], abs=1e-4)


@pytest.mark.parametrize("count", [5, 150])
def test_an_inverted_file_of_one_cell_is_exact(count):
    rng, owners = np.random.default_rng(0), np.arange(count) // 2
    stored, queries = keys.keys_of(rng.integers(0, 256, (count, 32, 32), np.uint8), 2).swapaxes(
        0, 1
    )
    found = InvertedFile(stored, owners).nearest(queries[2:], owners[2:], 3, 1.5)

    table = np.square(queries[:, None, None] - keys.turned(stored)).sum(axis=3)
    table[owners[:, None] == owners] = np.inf
    least = [
        np.sort(table[owners == asker].min(axis=(0, 2)))[:3] for asker in np.unique(owners[2:])
    ]
    np.testing.assert_allclose(found.distance, [d for d in np.concatenate(least) if d < 1.5], 1e-5)
    assert len(found.key)
    for query, turn, key, distance in zip(*found, strict=True):
        nearest = keys.turned(queries[None, 2 + query])[0, turn]
        assert np.square(nearest - stored[key]).sum() == pytest.approx(distance, 1e-5)


def test_the_best_place_of_a_part():
    rng, sizes = np.random.default_rng(0), [(32, 32), (29, 21), (12, 13)]
    templates = {size: rng.integers(0, 256, size[::-1], np.uint8) for size in sizes}
    wholes = rng.integers(0, 256, (5, 32, 32), np.uint8)
    wholes[0, -13:, -12:] = templates[12, 13]

    def detail(pixels):
        laplacian = ndimage.laplace(pixels.astype(float))[1:-1, 1:-1]
        return (laplacian / np.sqrt(np.abs(laplacian) + 8)).ravel()

    def places(whole):
        for (columns, rows), template in templates.items():
            a = detail(template)
            for y, x in np.ndindex(33 - rows, 33 - columns):
                b = detail(whole[y : y + rows, x : x + columns])
                yield a @ b / np.sqrt((1 + a @ a) * (1 + b @ b)), x, y, x + columns, y + rows

    found = parts._correlate(templates, parts._detail(wholes), np.array([sizes] * len(wholes)))
    np.testing.assert_allclose(np.column_stack(found), [max(places(w)) for w in wholes], 1e-4)


def tiles(plane):
    """(rows, columns, samples of a tile)."""
    return plane.reshape(len(plane) // 4, 4, -1, 4).swapaxes(1, 2).reshape(len(plane) // 4, -1, 16)


def derivatives(patch):
    """Inside the rim: the lightness, its second differences, and its central differences."""
    plane = patch[..., 0].astype(float)
    here, left, right = plane[1:-1, 1:-1], plane[1:-1, :-2], plane[1:-1, 2:]
    above, below = plane[:-2, 1:-1], plane[2:, 1:-1]
    return here, left + right - 2 * here, above + below - 2 * here, right - left, below - above


def test_the_maps_of_two_patches_and_of_their_difference():
    rng = np.random.default_rng(0)
    patches = rng.integers(0, 256, (2, 14, 46, 3), np.uint8)
    slopes = [tiles(np.hypot(*derivatives(patch)[3:])) for patch in patches]
    maps = np.empty((4, 3, 11), np.float32)
    planes = patches.transpose(0, 3, 1, 2).astype(np.float32, order="C")
    differences._describe_tiles(planes[0], maps)
    colours = [tiles(patches[0, 1:-1, 1:-1, k]).mean(axis=2) for k in (1, 2)]
    np.testing.assert_allclose(maps, [*colours, slopes[0].max(2), slopes[0].argmax(2)], 1e-5)

    mean, factors = patches.mean(axis=0), rng.normal(0, 0.1, 8).astype(np.float32)
    here, *changes = derivatives(mean)
    terms = [
        here - 128,
        np.ones_like(here),
        *changes,
        *mean[1:-1, 1:-1, 1:].transpose(2, 0, 1) - 128,
    ]
    change = derivatives(patches[1])[0] - derivatives(patches[0])[0]
    residuals, steeper = tiles(change - np.tensordot(factors, terms, 1)), slopes[1] - slopes[0]
    own_edges = [np.square(np.maximum(sign * steeper, 0)).sum(axis=2) for sign in (-1, 1)]
    differences._compare_tiles(*planes, factors, maps)
    expected = [np.abs(residuals).max(axis=2), residuals.mean(axis=2), *own_edges]
    np.testing.assert_allclose(maps, expected, 1e-4, 1e-3)

    chosen, gathered = (np.array([0, 12, 32]), np.array([15, 6, 0])), np.empty((9, 3))
    differences._gather_terms(*planes, *chosen, gathered[:8], gathered[8])
    expected = [tiles(plane).reshape(-1, 16)[chosen] for plane in (*terms, change)]
    np.testing.assert_allclose(gathered, expected)
