"""The semantic method on the real weights, which the first run downloads."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import skimage.data
from click.testing import CliRunner
from PIL import Image

import regioncov as rc
from regioncov.cli.main import cli
from regioncov.matching.semantic import network, settings
from regioncov.media.boxes import iou
from tests.helpers import crop, needs_semantic, photo

pytestmark = needs_semantic

EXAMPLES = Path(__file__).parents[2] / "examples"
LEFT, RIGHT, _ = skimage.data.stereo_motorcycle()
BIKE_BOX = (115, 70, 690, 455)
BIKE, CUP = crop(LEFT, BIKE_BOX), crop(photo("coffee"), (165, 10, 420, 310))
# From the other camera, in a mirror and under a dimmer, warmer light: no copy of the example.
OTHER_SIDE = (crop(RIGHT, (65, 70, 650, 455))[:, ::-1] * [0.8, 0.72, 0.6]).astype(np.uint8)
PLACE = (60, 200, 280, 380)  # Also far squarer than the example.


def planted(*pairs, size=(640, 427)):
    ground = Image.fromarray(photo("rocket")).resize(size)
    for pixels, (x0, y0, x1, y1) in pairs:
        ground.paste(Image.fromarray(pixels).resize((x1 - x0, y1 - y0)), (x0, y0))
    return np.array(ground)


@pytest.fixture(scope="module")
def finder():
    return rc.Finder(BIKE, method="semantic")


@pytest.fixture(scope="module")
def scene():
    return rc.Scene(planted((OTHER_SIDE, PLACE), (CUP[:, ::-1], (420, 60, 560, 190))))


@pytest.fixture
def passes(monkeypatch):
    """The number of tokens in each pass of the network from now on."""
    counts, call = [], network.Network.__call__

    def counted(self, pixels):
        counts.append(pixels[..., 0].size // network.PATCH**2)
        return call(self, pixels)

    monkeypatch.setattr(network.Network, "__call__", counted)
    return counts


def test_another_side_gets_a_box_of_its_own_shape(finder, scene):
    found = finder.find(scene, limit=None)
    assert len(found) == 1
    assert iou(found.xyxy[0], PLACE) > 0.7
    width, height = found.xyxy[0, 2:] - found.xyxy[0, :2]
    assert width / height < 1.4  # The example's is 1.49.
    assert found.scale[0] == pytest.approx(0.42, abs=0.07)


def test_the_default_matchers_changed_view_does_not_replace_the_box():
    place = (110, 250, 280, 370)
    picture = planted(((CUP[:, ::-1] * [0.7, 0.62, 0.55]).astype(np.uint8), place))
    assert iou(rc.find(CUP, picture, method="semantic").xyxy[0], place) > 0.7


def test_an_absent_object_is_refused_but_has_a_best_candidate(finder):
    picture = rc.Scene(photo("astronaut", 256))
    found, best = finder.find(picture), finder.find(picture, threshold=0)
    assert not found
    assert found.best_score == best.score[0] < 0.2


def test_a_close_up_is_found_in_a_thumbnail(finder):
    place = (14, 48, 50, 74)
    assert iou(finder.find(planted((OTHER_SIDE, place), size=(128, 85))).xyxy[0], place) > 0.6


def test_a_small_object_in_a_large_picture_is_found_in_tiles(finder, monkeypatch, passes):
    monkeypatch.setattr(settings, "OVERVIEW_TOKENS", 100)  # As if it had many megapixels.
    place, steps = (1010, 90, 1070, 132), []
    picture = planted((OTHER_SIDE, place), size=(1200, 800))
    found = finder.find(picture, progress=lambda *step: steps.append(step))
    assert iou(found.xyxy[0], place) > 0.6
    assert steps[-1] == (2, 2)
    assert max(passes) <= (settings.TILE_SIDE + 2 * settings.TILE_OVERLAP) ** 2


def test_a_rigid_copy_has_its_exact_pose(finder):
    pictures = EXAMPLES / "spoon.jpg", EXAMPLES / "coffee.jpg"
    found = rc.find(*pictures, method="semantic")
    np.testing.assert_allclose(found.corners, rc.find(*pictures).corners, atol=0.5)
    exact = finder.find(LEFT, threshold=1)
    assert (exact.xyxy.tolist(), exact.score.tolist()) == ([list(BIKE_BOX)], [1])


def test_colour_tells_two_of_a_kind_apart_unless_any_alike_will_do(finder):
    blue = (340, 40, 600, 220)
    picture = rc.Scene(planted((OTHER_SIDE, PLACE), (OTHER_SIDE[..., ::-1].copy(), blue)))
    assert (iou(finder.find(picture, limit=None).xyxy, PLACE) > 0.6).tolist() == [True]
    alike = rc.find(BIKE, picture, method="semantic", alike=True, limit=None)
    assert len(alike) == 2
    assert (iou(alike.xyxy[:, None], [PLACE, blue]).max(axis=0) > 0.6).all()


def test_touching_objects_come_back_separately(finder):
    places = [(20, 200, 220, 360), (220, 210, 420, 370), (420, 200, 630, 350)]
    found = finder.find(planted(*((OTHER_SIDE, place) for place in places)), limit=None)
    assert len(found) == 3
    assert (iou(found.xyxy[:, None], places).max(axis=0) > 0.6).all()


def test_names_compete_and_share_the_scenes_tokens(finder, scene, passes):
    finder.find(scene)
    passes.clear()
    examples = {"bike": [BIKE, BIKE[:, ::-1]], "cup": CUP, "cat": photo("chelsea", 150)}
    found = rc.find(examples, scene, method="semantic", limit=None)
    assert sorted(found.label) == ["bike", "cup"]
    assert iou(found[found.label == "bike"].xyxy[0], PLACE) > 0.7
    assert max(passes) < 200


def test_a_box_a_mask_and_a_region(scene):
    mask = np.zeros(LEFT.shape[:2], bool)
    crop(mask, BIKE_BOX)[:] = True
    hidden = np.where(mask[..., None], LEFT, np.random.default_rng(0).integers(0, 256, 3, np.uint8))
    region = (20, 150, 400, 427)
    boxed, masked, again = (
        rc.find(example, scene, method="semantic", region=region, **options)
        for example, options in (
            (LEFT, {"box": BIKE_BOX}),
            (LEFT, {"mask": mask}),
            (hidden, {"mask": mask}),
        )
    )
    assert min(iou(boxed.xyxy[0], PLACE), iou(masked.xyxy[0], PLACE)) > 0.7
    np.testing.assert_array_equal(masked.xyxy, again.xyxy)


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (50, 60, 4)])
def test_an_odd_picture_has_no_match(finder, shape, monkeypatch):
    monkeypatch.setattr(settings, "OVERVIEW_TOKENS", 100)
    found = finder.find(np.full(shape, 900, np.uint16))
    assert not found
    assert 0 <= found.best_score < 0.2


def test_a_finder_can_be_sent_to_a_worker(finder, scene):
    copy = pickle.loads(pickle.dumps(finder))
    np.testing.assert_allclose(copy.find(scene).xyxy, finder.find(scene).xyxy, atol=0.1)


def test_a_folder_serves_as_the_network_and_a_bad_one_is_named(finder, scene, tmp_path):
    for name in network.FILES:
        with pytest.raises(FileNotFoundError, match=f"has no {name}"):
            rc.Finder(BIKE, method="semantic", network=tmp_path)
        (tmp_path / name).write_text("{}")
    with pytest.raises(ValueError, match="does not hold a readable"):
        rc.Finder(BIKE, method="semantic", network=tmp_path)
    for name in network.FILES:
        shutil.copy(network._downloaded() / name, tmp_path)
    found = rc.find(BIKE, scene, method="semantic", network=tmp_path)
    np.testing.assert_allclose(found.xyxy, finder.find(scene).xyxy, atol=0.1)


def test_only_the_first_use_asks_the_hub(finder, monkeypatch, capsys):
    def offline(*_, **__):
        raise ConnectionError("No route.")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    capsys.readouterr()
    assert (network._downloaded() / "model.safetensors").is_file()
    assert not capsys.readouterr().err
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)
    with pytest.raises(OSError, match=r"Could not download.*give that as the network.*No route"):
        network._downloaded()
    assert "Downloading facebook/dinov2-small" in capsys.readouterr().err


def test_the_command_finds_others_alike(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(BIKE).save("bike.png")
    Image.fromarray(planted((OTHER_SIDE[..., ::-1].copy(), PLACE))).save("blue.png")
    line = "find bike.png blue.png --method semantic --alike --json"
    found = json.loads(CliRunner().invoke(cli, line, catch_exceptions=False).stdout)
    assert iou(found["xyxy"], PLACE) > 0.6


def test_the_commands(scene, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(BIKE).save("bike.png")
    Image.fromarray(scene.pixels).save("scene.png")
    Path("cases.csv").write_text("example,image,x0,y0,x1,y1\nbike.png,scene.png,60,200,280,380\n")

    def run(line):
        return json.loads(CliRunner().invoke(cli, line, catch_exceptions=False).stdout)

    assert iou(run("find bike.png scene.png --method semantic --json")["xyxy"], PLACE) > 0.7
    summary = run("evaluate cases.csv --methods semantic --noise 0 --out report --json")
    assert (summary["method"], summary["recall"]) == ("semantic", 1)
