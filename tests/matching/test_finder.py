from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import regioncov as rc
from tests.helpers import crop, photo

BOX = [85, 41, 133, 77]
PICTURE = photo("astronaut", 256)
EXAMPLE = crop(PICTURE, BOX)


def test_region_limits_the_search_and_keeps_the_pictures_coordinates():
    twice = np.hstack([PICTURE, PICTURE])
    found = rc.find(EXAMPLE, twice, region=[300, -5, 900, 200], limit=None)
    assert found.xyxy.round().tolist() == [[341, 41, 389, 77]]


def test_a_finder_keeps_its_own_copy_of_the_example():
    example = EXAMPLE.copy()
    finder = rc.Finder(example)
    example[:] = 0
    assert finder.find(PICTURE).xyxy.round().tolist() == [BOX]


def test_an_example_that_cannot_fit_finds_nothing():
    found = rc.find(PICTURE, EXAMPLE, scales=[1], threshold=0)
    assert (len(found), found.best_score) == (0, 0)


@pytest.mark.parametrize(
    "option",
    [
        {"limit": 0},
        {"threshold": 80},
        {"scales": [0]},
        {"scales": []},
        {"angles": [np.nan]},
        {"method": "sift"},
        {"box": [0, 0, 99, 99]},
        {"region": [300, 300, 400, 400]},
    ],
)
def test_bad_options_are_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        rc.find(EXAMPLE, PICTURE, **option)


def test_floats_of_0_to_255_beside_bytes_are_an_error():
    with pytest.raises(ValueError, match=r"floats up to 25.*0 to 1"):
        rc.find(EXAMPLE, PICTURE.astype(float))


@pytest.mark.parametrize("executor", [None, ThreadPoolExecutor(2)])
def test_find_all_pairs_every_example_with_every_picture(executor):
    examples, pictures = (
        [EXAMPLE, photo("coffee", 256)[90:140, 130:180]],
        [PICTURE, "missing.png", photo("coffee", 256)],
    )
    failed = []
    results = list(
        rc.find_all(
            examples, iter(pictures), executor=executor, on_error=lambda *a: failed.append(a[0])
        )
    )
    assert [len(found) for _, _, found in results] == [1, 0, 0, 1]
    assert results[1][0] is examples[1]
    assert results[2][1] is pictures[2]
    assert failed == ["missing.png"]
    with pytest.raises(FileNotFoundError):
        list(rc.find_all(EXAMPLE, "missing.png"))
