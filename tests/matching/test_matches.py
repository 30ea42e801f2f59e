import re

import numpy as np

from regioncov.matching.matches import Matches


def placed(*rows):
    """From rows of x, y, width, height, score, angle."""
    table = np.array(rows, float)
    return Matches.placed(table[:, :2], table[:, 2:4], table[:, 4], np.ones(len(rows)), table[:, 5])


def test_a_quarter_turn_anticlockwise_puts_the_top_left_corner_bottom_left():
    matches = placed((50, 40, 20, 10, 0.5, 0), (50, 40, 20, 10, 0.9, 450))
    assert matches.corners[0].tolist() == [[45, 50], [45, 30], [55, 30], [55, 50]]
    assert matches.xyxy.tolist() == [[45, 30, 55, 50], [40, 35, 60, 45]]
    assert matches.angle.tolist() == [90, 0]


def test_slices_keep_the_best_score():
    matches = placed((5, 5, 4, 4, 0.5, 0), (9, 9, 4, 4, 0.9, 0))
    assert [one.center.tolist() for one in matches] == [[[9, 9]], [[5, 5]]]
    empty = matches[matches.score > 1]
    assert (len(empty), empty.best_score, empty.xyxy.shape) == (0, 0.9, (0, 4))


def test_drawing_marks_the_outline_on_a_copy():
    picture = np.zeros((80, 100), np.uint16)
    drawn = placed((50, 50, 40, 30, 0.9, 0)).draw(picture)
    assert drawn[50, 30].tolist() == [0, 230, 118]
    assert not drawn[50, 50].any()
    assert not picture.any()


def test_a_notebook_shows_a_row_for_each_match():
    one = np.ones(1)
    found = Matches.placed(np.array([[20.0, 30]]), np.array([[10.0, 20]]), 0.9 * one, one, 0 * one)
    cells = re.findall("<td>(.*?)</td>", found._repr_html_())
    assert cells == ["15", "20", "25", "40", "0.900", "1.00", "0"]
    assert "Matches: 0" in Matches.none()._repr_html_()
