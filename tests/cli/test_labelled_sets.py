import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

import regioncov as rc
from regioncov.media.boxes import iou
from tests.learn.samples import signs_and_discs

MODEL = str(Path(__file__).parents[1] / "learn/version-2/detector.model")


@pytest.fixture
def yolo_set(run):
    for seed in range(20, 26):
        picture, boxes, labels = signs_and_discs(seed)
        split = "train" if seed < 24 else "val"
        for kind in ("images", "labels"):
            Path("set", kind, split).mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(f"set/images/{split}/{seed}.png")
        shares = np.hstack([boxes[:, :2] + boxes[:, 2:], 2 * (boxes[:, 2:] - boxes[:, :2])])
        rows = np.column_stack([np.equal(labels, "disc"), shares / 2 / (picture.shape[1::-1] * 2)])
        np.savetxt(f"set/labels/{split}/{seed}.txt", [*rows, [0, 0.5, 0.5, 0, 0]], "%g")
    Path("set/data.yaml").write_text("train: images/train\nval: images/val\nnames: [sign, disc]")


def test_a_yolo_folder_trains_a_detector_and_is_measured_on_its_own_split(run, yolo_set):
    result = run("train", "set", "--out", "model", "--json")
    summary = json.loads(result.stdout)
    assert (result.exit_code, "Boxes left out: 6 of 24" in result.stderr) == (0, True)
    assert [summary[name] for name in ("pictures", "boxes", "split", "tested")] == [4, 12, "val", 2]
    assert (summary["classes"], summary["mean_ap"] > 0.95) == (["disc", "sign"], True)
    again = run("evaluate", "--model", "model", "set", "--json")
    assert list(map(json.loads, again.stdout.splitlines())) == summary["summary"]


def test_splits_are_not_learnt_as_classes(run, yolo_set):
    Path("set/images").rename("unlabelled")
    result = run("train", "unlabelled", "--out", "model")
    assert (result.exit_code, "are splits, not classes" in result.stderr) == (2, True)


def test_evaluate_writes_a_report_that_it_may_replace(run, yolo_set):
    for _ in range(2):
        result = run("evaluate", "--model", MODEL, "set", "--split", "all", "--out", "report")
        assert result.stdout.splitlines()[1].split() == ["disc", "6", "6", *["1.000"] * 3]
    assert "18 objects in 6 images" in Path("report/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--model", MODEL, "--noise", "0"], "does not go with --noise"),
        (["--model", MODEL, "--split", "test"], "no split named test. It has train, val"),
        (["--model", MODEL.replace("2/detector", "1/svm")], "is not a detector"),
        (["--split", "val"], "needs --model"),
        ([], "--out"),
    ],
)
def test_mistakes_in_evaluate_are_explained(run, yolo_set, words, cause):
    result = run("evaluate", "set", *words)
    assert (result.exit_code, cause in result.stderr) == (2, True)


def test_predict_counts_each_class(run, yolo_set):
    result = run("predict", MODEL, "set/images/val/24.png", "other.png", "--count", "--json")
    counts = [(row["label"], row["count"]) for row in map(json.loads, result.stdout.splitlines())]
    assert counts == [("disc", 1), ("sign", 2), ("disc", 0), ("sign", 0)]


def test_what_predict_writes_is_read_back(run, yolo_set):
    Path("other.png").rename("24.png")
    words = ["predict", MODEL, "set/images/val", "24.png", "--coco", "out/c.json", "--yolo", "y"]
    Path("t.csv").write_text(run(*words, "--csv").stdout)
    table = rc.read_boxes("t.csv")
    assert iou(table.boxes[0][:, None], signs_and_discs(24)[1]).max(axis=0).min() > 0.7
    assert len(COCO("out/c.json").getAnnIds(catIds=[1])) == 2
    for written in map(rc.read_boxes, ("out/c.json", "y")):
        assert list(map(len, written.boxes)) == [3, 3, 0]
        np.testing.assert_allclose(np.vstack(written.boxes), np.vstack(table.boxes), atol=0.02)
        assert np.array_equal(np.hstack(written.labels), np.hstack(table.labels))

    Path("y/labels/24.txt").write_text("corrected")
    assert "may hold corrected labels" in run(*words).stderr
    assert Path("y/labels/24.txt").read_text() == "corrected"
    assert run(*words, "--overwrite").exit_code == 0


def test_find_labels_every_match_with_its_examples_name(run):
    Image.fromarray(np.tile(rc.read_image("scene.png"), (1, 2, 1))).save("twice.png")
    assert run("find", "example.png", "twice.png", "--coco", "c.json").exit_code == 0
    written = rc.read_boxes("c.json")
    assert written.labels[0].tolist() == ["example"] * 2
    assert sorted(written.boxes[0].tolist()) == [[85, 41, 133, 77], [341, 41, 389, 77]]
    refused = run("find", "example.png", "twice.png", "--coco", "twice.png", "--overwrite")
    assert "would replace the input" in refused.stderr
