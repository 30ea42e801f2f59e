import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path

from regioncov.cells.candidates import rectangles
from regioncov.cells.suppression import WHOLE, Footprint, suppress


def placed(*rows):
    """From rows of x, y, width, height and degrees."""
    table = np.array(rows, float)
    return rectangles(table[:, :2], table[:, 2:4], np.radians(table[:, 4]))


def test_parts_are_suppressed_but_slanting_neighbours_are_not():
    corners = placed((50, 50, 90, 8, 45), (57, 57, 90, 8, 45), (60, 40, 9, 4, 45))
    assert suppress(corners, overlap=0.3).tolist() == [0, 1]


@given(seed=st.integers(0, 999), limit=st.sampled_from([None, 3]))
def test_overlap_is_the_share_of_the_smaller_inside_the_larger(seed, limit):
    rows = np.random.default_rng(seed).uniform([0, 0, 5, 5, 0], [99, 99, 40, 40, 360], (25, 5))
    corners, kept = placed(*rows), []

    def shared(pair):
        small, large = corners[sorted(pair, key=lambda k: rows[k, 2] * rows[k, 3])]
        points = small[0] + (WHOLE.points + 0.5) @ (small[[1, 3]] - small[0])
        return Path(large).contains_points(points).mean()

    for index in range(len(rows)):
        if all(shared((index, other)) <= 0.3 for other in kept):
            kept.append(index)
    assert suppress(corners, limit, overlap=0.3).tolist() == kept[:limit]


def test_nearness_needs_place_size_and_angle_to_agree():
    near, apart, larger, rotated = (
        (3, 1, 21, 10, 9),
        (0, 3, 20, 10, 0),
        (0, 0, 30, 15, 0),
        (0, 0, 20, 10, 40),
    )
    corners = placed((0, 0, 20, 10, 0), near, apart, larger, rotated)
    assert suppress(corners, nearness=(0.2, 0.3, 0.5)).tolist() == [0, 2, 3, 4]


def test_crossing_bars_share_a_box_but_not_a_footprint():
    corners = placed((0, 0, 40, 40, 0), (0, 0, 40, 40, 90), (1, 0, 40, 40, 180))
    along = np.linspace(-0.45, 0.45, 10)
    bar = Footprint(np.column_stack([along, 0 * along]), np.arange(5)[:, None] == 2)
    assert suppress(corners, overlap=0.5, footprint=bar).tolist() == [0, 1]
    assert suppress(corners, overlap=0.5, exempt=np.array([True, False, True])).tolist() == [0, 2]
