"""The programs in docs/recipes.md, each run as it stands in a folder of inputs made for it."""

import re
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, ImageDraw

import regioncov as rc
from tests.helpers import crop, encode, photo
from tests.matching.drawn import Screen, backlit, part

PAGE = (Path(__file__).parents[1] / "docs/recipes.md").read_text("utf-8")
RECIPES = dict(re.findall(r"^## ([^\n]*)\n.*?```python\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE))


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(title):
    names = {}
    exec(RECIPES[title], names)
    return SimpleNamespace(**names)


def save(pixels, name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(name)


def test_every_recipe_is_run():
    source = Path(__file__).read_text("utf-8")
    assert len(RECIPES) == PAGE.count("```python")
    assert [title for title in RECIPES if f'run("{title}")' not in source] == []


def dialog(zoom, **style):
    screen = Screen(zoom=zoom)
    screen.title_bar()
    screen.button((200, 200, 290, 230), "Cancel")
    screen.button((310, 200, 400, 230), "Save", **style)
    return screen.pixels


@pytest.mark.parametrize("zoom", [1.5, 2])
def test_the_button_is_clicked_once_it_is_enabled(zoom, monkeypatch):
    save(crop(dialog(1), (306, 196, 404, 234)), "save.png")
    greyed = dialog(zoom, face=(236, 237, 239), border=(208, 209, 212), ink=(170, 170, 170))
    assert not rc.find("save.png", greyed)  # It also compiles, before the recipe's clock starts.
    screens, clicks = [greyed, dialog(zoom), greyed], []
    desktop = SimpleNamespace(
        screenshot=lambda: Image.fromarray(screens.pop(0)),
        size=lambda: (420, 260),
        click=lambda x, y: clicks.append((x, y, len(screens))),
    )
    monkeypatch.setitem(sys.modules, "pyautogui", desktop)
    recipe = run("Wait for a button and click it")
    assert clicks == [(355, 215, 1)]
    with pytest.raises(TimeoutError, match="contrast"):
        recipe.click_when_shown("save.png", seconds=0)


def test_the_parts_are_located_in_millimetres():
    poses = [(90, 90, 0), (210, 220, 130), (330, 100, -70)]
    save(backlit(part("bracket"), [(60, 60, 0)], (120, 120)), "part.png")
    save(backlit(part("bracket"), poses), "tray.png")
    run("Locate parts")
    rows = sorted(np.loadtxt("parts.csv", delimiter=",", skiprows=1).tolist())
    np.testing.assert_allclose(rows, np.multiply(poses, [0.25, 0.25, 1]), atol=0.5)


def test_each_animal_keeps_its_track():
    floor, animal = photo("gravel")[:220, :320] // 3 + 120, photo("chelsea", 48)[..., :3]
    corners = np.linspace([(20, 34), (240, 154)], [(220, 84), (40, 104)], 26).astype(int)
    frames = []
    for places in corners:
        frames.append(np.dstack([floor] * 3))
        for x, y in places:
            frames[-1][y : y + 32, x : x + 48] = animal
    encode(Path("arena.mp4").absolute(), frames)
    recipe = run("Track several animals")
    rows = np.loadtxt("tracks.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(rows[:, 2:], corners[1:].reshape(-1, 2) + np.array([24, 16]), atol=3)
    assert recipe.travelled == pytest.approx([198, 198], rel=0.05)


def test_only_the_lesser_copies_leave_the_library():
    kept = {"trip/cat.png": photo("chelsea"), "cup.png": photo("coffee"), "crew.jpg": photo()}
    moved = {"sent/cat.jpg": photo("chelsea", 300), "trip/cup.jpg": photo("coffee", 400)}
    for name, pixels in (kept | moved).items():
        save(pixels, f"photos/{name}")
    run("Tidy a photo library")
    for folder, names in (("photos", kept), ("duplicates", moved)):
        assert set(Path(folder).rglob("*.*")) == {Path(folder, name) for name in names}


def slide(count, seed):
    """Stained cells of many sizes and shades, on a jittered grid. The first 12 are not jittered."""
    random, image = np.random.default_rng(seed), Image.new("RGB", (780, 520), (226, 214, 218))
    centers, pen = np.mgrid[84:480:120, 82:740:122][::-1].reshape(2, -1).T, ImageDraw.Draw(image)
    centers[12:] += random.integers(-10, 11, centers[12:].shape)
    for center in centers[:count].tolist():
        radius, shade = random.uniform(35, 42), int(random.integers(0, 30))
        pen.circle(center, radius, (190 + shade, 110 + shade, 130 + shade))
        pen.circle(np.add(center, random.uniform(-8, 8, 2)).tolist(), radius / 3, (110, 60, 130))
    pixels = np.array(image.reduce(2)) + random.normal(0, 4, (260, 390, 3))
    return pixels.clip(0, 255).astype(np.uint8)


def test_the_cells_of_each_slide_are_counted():
    counts = {"1.png": 24, "2.png": 15, "3.png": 0}
    for seed, (name, count) in enumerate(counts.items()):
        save(slide(count, seed), f"slides/{name}")
    assert run("Count cells").counts == counts


def test_supervision_takes_named_matches():
    boxes = {"cup": (170, 20, 410, 200), "spoon": (312, 215, 412, 335)}
    save(photo("coffee"), "shelf.jpg")
    for name, box in boxes.items():
        save(crop(photo("coffee"), box), f"{name}.png")
    detections = run("Hand matches to supervision").detections
    in_order = detections[np.argsort(detections.class_id)]
    assert in_order["class_name"].tolist() == list(boxes)
    np.testing.assert_allclose(in_order.xyxy, list(boxes.values()), atol=1)
    assert (np.array(Image.open("annotated.png")) != np.array(Image.open("shelf.jpg"))).any()


def test_pyriemann_classifies_our_covariances():
    for name in ("brick", "grass", "gravel"):
        for index, square in enumerate(np.split(photo(name)[:128], 4, axis=1)):
            save(square, f"textures/{name}/{index}.png")
    assert run("Hand covariances to pyRiemann").accuracy == 1
