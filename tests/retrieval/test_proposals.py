import numpy as np
import pytest
from PIL import Image, ImageOps

from regioncov.media.pictures import Picture
from regioncov.retrieval.alignment import align
from regioncov.retrieval.duplicates import inverted_file, proposals
from regioncov.retrieval.margins import inside_frame, inside_margins
from regioncov.retrieval.sketches import onto, sketch
from tests.helpers import photo


def test_alignment_recovers_a_known_crop_whatever_the_tone():
    image, box = Image.fromarray(photo("camera")), np.array([0.06, 0.11, 0.93, 0.9])
    part, whole = (np.array(image.resize((64, 64), box=b)) for b in (tuple(512 * box), None))
    rough, pairs = onto(box[None] + [0.015, -0.01, -0.01, 0.02]), np.zeros((1, 2), int)
    poses, agreement = align((part * 0.9 + 9).astype(np.uint8)[None], whole[None], pairs, rough, 8)
    np.testing.assert_allclose(poses[0], onto(box), atol=0.002)
    assert (
        agreement[0] > 0.5 > 0.3 > align(part[None, ::-1].copy(), whole[None], pairs, rough, 8)[1]
    )


def test_borders_and_margins_are_found_to_the_pixel():
    inner = Image.fromarray(photo("grass", 100))
    grey = np.asarray(ImageOps.expand(inner, (5, 10, 15, 20), 255))
    assert inside_frame(grey) == inside_margins(grey) == (5, 10, 105, 110)


@pytest.mark.parametrize("cell_size", [400, 8])
def test_every_turn_of_a_picture_is_proposed_with_its_pose(monkeypatch, cell_size):
    monkeypatch.setattr(inverted_file, "_CELL_SIZE", cell_size)
    monkeypatch.setattr(proposals, "_PICTURES_AT_ONCE", 50)
    tiles = [
        Image.fromarray(photo("gravel")[y:, x:][:48, :48])
        for y, x in np.mgrid[:450:50, :450:50].reshape(2, -1).T
    ]
    turned = [tile.transpose(turn) for tile, turn in zip(tiles, Image.Transpose, strict=False)]
    images = [np.asarray(image) for image in tiles + turned]
    links = proposals.propose([sketch(Picture(image)) for image in images])
    assert {tuple(sorted(pair)) for pair in links.pairs.tolist()} == {(k, 81 + k) for k in range(7)}
    for (first, second), pose in zip(links.pairs, links.poses, strict=True):
        x, y, _ = (48 * pose @ [5.5 / 48, 20.5 / 48, 1]).astype(int)
        assert images[first][20, 5] == images[second][y, x]
