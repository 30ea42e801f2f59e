import csv
import json

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import regioncov as rc
from regioncov.cli.main import cli
from regioncov.media.pictures import Picture
from regioncov.studies.degradations import with_impulse_noise
from regioncov.studies.evaluation import run as evaluating
from regioncov.studies.evaluation.decisions import Judged, judge, rates
from regioncov.studies.statistics import interval, pareto_front, successes
from tests.helpers import photo
from tests.studies.conftest import MARKUP

QUICK = {"methods": ["classic"], "metrics": ["riemann"], "noise": [0], "scales": [1], "angles": [0]}


def test_scores():
    assert successes([0, 0.5, 0.51, 1]).sum(axis=1).tolist() == [0, 10, 11, 20]
    points = np.array([[1, 5], [1, 4], [2, 4], [3, 1], [3, 1], [4, 2]])
    assert pareto_front(points).tolist() == [False, True, False, True, True, False]
    values = np.repeat([0.0, 1.0], 200)
    assert interval(values, range(400)) == pytest.approx((0.45, 0.55), abs=0.01)
    assert interval(values, values) == pytest.approx([0, 1])


def test_impulse_noise():
    picture = Picture(np.full((200, 200, 3), 100, np.uint8))
    noisy = with_impulse_noise(picture, 0.1, np.random.default_rng(0)).pixels
    assert [np.mean(noisy == value) for value in (0, 100, 255)] == pytest.approx(
        [0.05, 0.9, 0.05], abs=0.005
    )


def test_the_tables_agree_with_direct_searches(cases):
    result = rc.evaluate(cases, **{**QUICK, "metrics": ["riemann", "euclid"]})
    run, picture = result.runs[0], cases.parent / result.runs[0]["image"]
    example = rc.read_image(cases.parent / "astronaut.png")[20:50, 40:70]
    found = rc.find(example, picture, method="classic", scales=[1], angles=[0], threshold=0)
    assert [run[name] for name in ("x0", "y0", "x1", "y1")] == found.xyxy[0].tolist()
    assert np.exp(-run["objective"] / 12) == pytest.approx(found.score[0])
    assert run["distance"] == pytest.approx(
        rc.distance(*rc.describe(picture, [found.xyxy[0], [44, 22, 77, 55]]))
    )
    overlaps = np.array([run["iou"] for run in result.runs if run["metric"] == "riemann"])
    assert result.summary[0]["auc"] == pytest.approx(
        (overlaps[:, None] > np.arange(20) / 20).mean()
    )
    x, y = np.reshape([run["distance"] for run in result.runs], (-1, 2)).T
    assert result.regressions[0]["slope"] == pytest.approx(np.polyfit(x, y, 1)[0])
    assert "classic with sample and riemann did best" in result.verdict


def test_reduced_pictures_keep_the_tables_coordinates(cases):
    runs = rc.evaluate(cases, methods="cells", noise=0, max_side=100).runs
    assert min(run["iou"] for run in runs) > 0.85


def test_it_goes_on_after_an_interruption_and_redoes_only_what_changed(cases, monkeypatch):
    calls, original, out = [], evaluating.run_trial, cases.parent / "out"
    monkeypatch.setattr(evaluating, "run_trial", lambda job: calls.append(job) or original(job))

    def stop_at_four(done, _):
        if done == 4:
            raise KeyboardInterrupt

    def searches(**options):
        calls.clear()
        return rc.evaluate(cases, out=out, **{**QUICK, **options}), len(calls)

    with rc.threads(1), pytest.raises(KeyboardInterrupt):
        searches(progress=stop_at_four)
    result, count = searches()
    assert count == 2
    assert [run["iou"] for run in result.runs] == [
        run["iou"] for run in rc.evaluate(cases, **QUICK).runs
    ]
    Image.new("RGB", (120, 120)).save(cases.parent / "astronaut.png")
    result, count = searches()
    assert count == 2
    assert "one flat colour" in result.runs[0]["note"]
    assert searches(scales=[1.1])[1] == 6


def test_faults_come_before_any_work(cases):
    out = cases.parent / "out"
    with pytest.raises(ValueError, match="Unknown metric"):
        rc.evaluate(cases, metrics=["airm"], out=out)
    cases.write_text(cases.read_text() + "\nlost.png,,,,,coffee.png,1,1,20,20,")
    with pytest.raises(ValueError, match=r"line 8: .*lost\.png"):
        rc.evaluate(cases, out=out)
    assert not out.exists()


def test_the_command_and_its_report(cases, rendered):
    out = cases.parent / "out"
    words = ["evaluate", str(cases), "--out", str(out), "--estimators", "sample,comedian-raw"]
    done = CliRunner().invoke(
        cli, [*words, "--scales", "1,1.1", "--angles", "0", "--json"], catch_exceptions=False
    )
    assert [json.loads(line)["noise"] for line in done.stdout.splitlines()] == [0] * 4 + [0.1] * 4
    with (out / "runs.csv").open() as table:
        assert len(list(csv.DictReader(table))) == 6 * 8
    text = rendered(out / "report.html")
    for part in (f"coffee {MARKUP}.jpg", "did best", "Pareto fronts", "p of the slope"):
        assert part in text


def test_each_object_is_claimed_once_and_optional_boxes_count_neither_way():
    first, second, spare = (0, 0, 10, 10), (2, 0, 12, 10), (50, 0, 60, 10)
    boxes = np.array([second, second, second, spare, spare, (50, 6, 60, 16)])
    assert judge(boxes, [first, second], [spare]) == [
        *("right", "right", "wrong", "optional", "optional", "wrong")
    ]
    assert judge(np.array([(0, 0, 10, 5), (2, 0, 12, 4.9)]), [first, second], []) == [
        *("right", "wrong")
    ]


def test_rates():
    searches = [
        Judged(4, [0.9, 0.8, 0.7, 0.5, 0.4], ["right", "optional", "wrong", "right", "right"]),
        Judged(0, [0.6], ["wrong"]),
        Judged(0, [0.9, 0.3], ["optional", "wrong"]),
        Judged(0, [], []),
        Judged(0, [], [], failed=True),
    ]
    assert rates(searches, 0.5) == {"recall": 2 / 4, "precision": 2 / 4, "refused": 2 / 4}
    assert rates(searches, 0.8) == {"recall": 1 / 4, "precision": 1, "refused": 3 / 4}
    assert rates(searches[:1], 1) == {"recall": 0, "precision": None, "refused": None}


@pytest.fixture
def copies(tmp_path):
    """Writes a table about a face, a picture with four copies of it, and one with none."""
    face = photo("astronaut", 160)[15:55, 50:90]
    scene = np.full((120, 200, 3), 128, np.uint8)
    Image.fromarray(scene).save(tmp_path / "none.png")
    for x, y in ((10, 10), (80, 10), (150, 10), (10, 70)):
        scene[y : y + 40, x : x + 40] = face
    Image.fromarray(face).save(tmp_path / "face.png")
    for name in ("four.png", "unlabelled.png"):
        Image.fromarray(scene).save(tmp_path / name)

    def table(*rows):
        lines = ["example,image,x0,y0,x1,y1,optional", *(f"face.png,{row}" for row in rows)]
        (tmp_path / "cases.csv").write_text("\n".join(lines))
        return tmp_path / "cases.csv"

    return table


SEVERAL = (
    "four.png,10,10,50,50,",
    "none.png,,,,,",
    "./four.png,80,10,120,50,0",
    "four.png,80,10,120,50,no",
    "four.png,150,10,190,50,TRUE",
    "four.png,100,70,140,110,",  # Nothing is here, and the fourth copy has no label.
    "unlabelled.png,NA,NA,NA,NA,NA",
)


def test_several_objects_absent_examples_and_optional_boxes(copies):
    result = rc.evaluate(copies(*SEVERAL), methods="cells", noise=0)
    counts = [[run[name] for name in ("line", "objects", "right", "wrong")] for run in result.runs]
    assert counts == [[2, 3, 2, 1], [3, 0, 0, 0], [8, 0, 0, 4]]
    (row,) = result.summary
    assert (row["recall"], row["precision"], row["refused"]) == (2 / 3, 2 / 7, 1 / 2)
    assert [run["iou"] is None for run in result.runs] == [False, True, True]
    (point,) = (point for point in result.curves if point["threshold"] == row["threshold"])
    assert point.items() <= row.items()
    assert [(m["x0"], m["y0"]) for m in result.matches if m["outcome"] == "optional"] == [(150, 10)]
    assert "returned 67% of the objects" in result.verdict


@pytest.mark.parametrize(
    ("rows", "options", "matches"),
    [(SEVERAL[:1], {}, 1), (SEVERAL[:1], {"limit": None}, 4), (SEVERAL[:3], {"limit": 3}, 3)],
)
def test_the_limit(copies, rows, options, matches):
    run = rc.evaluate(copies(*rows), methods="cells", noise=0, **options).runs[0]
    assert run["right"] + run["wrong"] == matches


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("four.png,,,,,", "is absent, but line 2 has a box"),
        ("none.png,,,,,1", "marked optional, but has no box"),
        ("none.png,1,1,9,9,perhaps", "optional is 'perhaps'"),
        ("none.png,1,1,9,,", "y1 is empty"),
    ],
)
def test_rows_that_make_no_sense(copies, row, cause):
    with pytest.raises(ValueError, match=f"line 3: .*{cause}"):
        rc.evaluate(copies(SEVERAL[0], row))


@pytest.mark.parametrize(
    ("rows", "recall", "phrase"),
    [
        (SEVERAL, 2 / 3, "2 of 3 returned, 1 wrong"),
        (["none.png,,,,,", "unlabelled.png,,,,,"], None, "absent, 4 wrong"),
    ],
)
def test_the_command_reports_decisions(copies, rendered, rows, recall, phrase):
    table = copies(*rows)
    words = ["evaluate", str(table), "--out", str(table.parent / "out"), "--all", "--json"]
    done = CliRunner().invoke(cli, [*words, "--noise", "0"], catch_exceptions=False)
    (row,) = (row for row in map(json.loads, done.stdout.splitlines()) if row["method"] == "cells")
    assert (row["recall"], row["refused"]) == (recall, 0.5)
    text = rendered(table.parent / "out/report.html")
    assert "refused 50% of the absent cases" in text
    assert phrase in text


def test_a_setting_with_no_default_threshold_has_only_curves(copies):
    result = rc.evaluate(copies(*SEVERAL), **QUICK, features="xy+rgb")
    (row,) = result.summary
    assert [row[name] for name in ("threshold", "recall", "precision", "refused")] == [None] * 4
    assert [point["recall"] for point in result.curves if point["threshold"] == 0.9] == [2 / 3]
    assert "There is no default threshold for classic" in result.report()
