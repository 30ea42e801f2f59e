import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import regioncov as rc
from regioncov.learn import Detector
from regioncov.media.annotations.writing import Detections, write_coco

CLASSES = ["$\\a$ <b>", "_b"]


class Scripted(Detector):
    """Returns given boxes, so that the scoring alone is tested."""

    def __init__(self, found, classes=CLASSES):
        self.found, self.classes_ = found, np.array(classes)

    def find(self, image, threshold):
        boxes, labels, scores = self.found[Path(image.name).resolve()]
        sizes = boxes[:, 2:] - boxes[:, :2]
        return rc.Matches.placed(
            boxes[:, :2] + sizes / 2, sizes, scores, scores, 0 * scores, labels
        )


@pytest.fixture
def case(tmp_path):
    """A COCO file with crowds, and detections that repeat, stray and confuse the classes."""
    rng, truths, found = np.random.default_rng(0), {}, {}
    for index in range(12):
        Image.new("L", (200, 200)).save(path := tmp_path.resolve() / f"{index}.png")
        starts = rng.integers(20, 120, (index % 6, 2))
        boxes = np.hstack([starts, starts + rng.integers(30, 60, starts.shape)]) * 1.0
        truths[path] = Detections(boxes, rng.choice(CLASSES, len(boxes)), np.ones(len(boxes)))
        guesses = np.vstack([boxes.repeat(3, axis=0), [5, 5, 40, 40]])
        guesses += rng.integers(-5, 10, guesses.shape)
        labels = np.append(truths[path].labels.repeat(3), CLASSES[0])
        labels[::4] = CLASSES[1]
        found[path] = Detections(guesses, labels, rng.random(len(guesses)))
    write_coco(truths, CLASSES, tmp_path / "truth.json")
    content = json.loads((tmp_path / "truth.json").read_text())
    for annotation in content["annotations"][::7]:
        annotation["iscrowd"] = 1
    (tmp_path / "truth.json").write_text(json.dumps(content))
    return tmp_path / "truth.json", found


def test_average_precision_is_that_of_pycocotools(case, tmp_path):
    path, found = case
    write_coco(found, CLASSES, tmp_path / "found.json")
    truth = COCO(path)
    results = truth.loadRes(COCO(tmp_path / "found.json").dataset["annotations"])
    oracle = COCOeval(truth, results, "bbox")
    oracle.evaluate()
    oracle.accumulate()
    expected = oracle.eval["precision"][0, :, :, 0, -1].mean(axis=0)
    result = rc.evaluate_detector(Scripted(found), path)
    assert 0.2 < expected.min() < expected.max() < 0.9
    np.testing.assert_allclose([row["ap"] for row in result.summary], expected, atol=1e-9)
    assert {row["outcome"] for row in result.detections} == {"right", "wrong", "ignored"}


def test_precision_and_recall_are_at_the_default_threshold(tmp_path):
    Image.new("L", (200, 200)).save(picture := tmp_path.resolve() / "a.png")
    rows = [
        f"a.png,{x},0,{x + 40},40,{name}" for x, name in zip((0, 50, 99, 150), "aaac", strict=True)
    ]
    (tmp_path / "t.csv").write_text("\n".join(["image,x0,y0,x1,y1,class", *rows]))
    boxes = np.array([[0, 0, 40, 40], [1, 1, 40, 40], [50, 0, 90, 40], [150, 0, 190, 40.0]])
    found = {picture: (boxes, list("aaab"), np.array([0.9, 0.8, 0.3, 0.7]))}
    result = rc.evaluate_detector(Scripted(found, ["a", "b"]), tmp_path / "t.csv")
    ap = (34 + 33 * 2 / 3) / 101
    assert [list(row.values()) for row in result.summary] == [
        ["a", 3, 2, pytest.approx(ap), 0.5, 1 / 3],
        ["b", 0, 1, None, 0, None],
        ["c", 1, 0, 0, None, 0],
    ]
    assert result.mean_ap == pytest.approx(ap / 2)
    assert "has not learnt c" in result.verdict
    page = result.report()
    assert all(text in page for text in ("a repeat", "is c", "scores only 0.30", "never found"))
    unnamed = rc.evaluate_detector(Scripted(found, [""]), tmp_path / "t.csv")
    assert [(row["objects"], row["recall"]) for row in unnamed.summary] == [(4, 0.5)]
    with pytest.raises(ValueError, match=r"classes \(x\) are none of those"):
        rc.evaluate_detector(Scripted(found, ["x"]), tmp_path / "t.csv")


def test_the_report_keeps_labels_as_text(case, tmp_path):
    rc.evaluate_detector(Scripted(case[1]), case[0], out=tmp_path / "out")
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert ("&lt;b&gt;" in page, "<b>" in page) == (True, False)
    assert (tmp_path / "out/summary.csv").read_text().startswith("label,objects,found,ap")
