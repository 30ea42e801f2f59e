import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

import regioncov as rc
from regioncov.media.boxes import iou
from tests.learn.samples import signs, textures


@pytest.fixture
def classes(run):
    for index, (picture, label) in enumerate(zip(*textures(5), strict=True)):
        folder = Path("classes", label.replace("grass", "=gräs <b>"))
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(folder / f"{index}.png")


def test_a_folder_of_classes_trains_a_model_that_predicts(run, classes):
    Path("classes/face").mkdir()
    Path("scene.png").rename("classes/face/only.png")
    Path("classes/brick/broken.png").write_bytes(b"")
    Path("classes/gravel/10.png").rename("classes/brick/misfiled.png")
    trained = run("train", "classes", "--out", "model")
    assert trained.exit_code == 2
    assert "broken.png is empty" in trained.stderr
    assert "face has one image" in trained.stderr
    assert "4 classes from 16 images" in trained.stdout
    assert "% of 15." in trained.stdout
    assert ["brick", "gravel"] in [line.split()[1:] for line in trained.stdout.splitlines()]
    predicted = run("predict", "model", "classes/=gräs <b>", "--json")
    assert {json.loads(line)["label"] for line in predicted.stdout.splitlines()} == {"=gräs <b>"}
    assert ",'=gräs <b>," in run("predict", "model", "classes/=gräs <b>", "--csv").stdout


def test_a_table_of_boxes_trains_a_detector_that_draws(run):
    lines = ["Signs", "Image;X0;Y0;X1;Y1", "other.png;;;;"]
    for seed in range(7):
        picture, boxes = signs(seed, count=2)
        Image.fromarray(picture).save(f"{seed}.png")
        lines += [";".join(map(str, [f"{seed}.png", *box])) for box in boxes if seed < 6]
    Path("boxes.csv").write_text("\r\n".join(lines), "utf-8-sig")
    printed = run("train", "boxes.csv", "--out", "model").stdout
    assert "12 boxes in 7 images" in printed
    assert "Average precision at IoU 0.5: 1.000, on 2 objects in 1 image." in printed
    result = run("predict", "model", "6.png", "other.png", "--csv", "--out", "drawn")
    found = [list(map(float, row[1:5])) for row in list(csv.reader(result.stdout.splitlines()))[1:]]
    assert iou(sorted(found), boxes).min() > 0.7
    assert sorted(path.name for path in Path("drawn").iterdir()) == ["6.png", "other.png"]
    assert run("predict", "model", "other.png").exit_code == 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["train", "classes/brick", "--out", "model"], "needs a subfolder"),
        (["train", "classes", "--out", "classes/brick/0.png"], "would replace the input"),
        (["train", "classes", "--out", "classes"], "is a folder"),
        (["train", "boxes.csv", "--out", "model", "--method", "svm"], "does not take --method"),
        (["predict", "scene.png", "other.png"], "scene.png is damaged, or is not"),
    ],
)
def test_mistakes_are_explained(run, classes, words, cause):
    result = run(*words)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_a_folder_with_no_usable_picture_is_an_error(run):
    for name in "ab":
        Path("bad", name).mkdir(parents=True)
        Path("bad", name, "1.png").write_text("x")
    result = run("train", "bad", "--out", "model")
    assert (result.exit_code, "no images to learn from" in result.stderr) == (2, True)


def test_names_survive_an_ascii_locale(run, classes):
    def command(*words):
        ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
        words = [sys.executable, "-m", "regioncov", *words]
        return subprocess.run(
            words, env=os.environ | ascii_only, capture_output=True, check=True
        ).stdout

    command("train", "classes", "--out", "model")
    assert "=gräs <b>" in rc.load("model").classes_
    Path("scene.png").rename("é猫.png")
    assert json.loads(command("predict", "model", "é猫.png", "--json"))["image"] == "é猫.png"
    Path("found.csv").write_bytes(command("find", "example.png", "é猫.png", "--csv"))
    assert b"1 box in 1 image" in command("train", "found.csv", "--out", "model")
