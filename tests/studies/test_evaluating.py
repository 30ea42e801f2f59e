import csv
import json

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import regioncov as rc
from regioncov.cli.main import cli
from regioncov.media.pictures import Picture
from regioncov.studies import evaluating
from regioncov.studies.degradations import with_impulse_noise
from regioncov.studies.scores import interval, pareto_front, successes
from tests.studies.conftest import MARKUP

QUICK = {"methods": ["classic"], "metrics": ["riemann"], "noise": [0], "scales": [1], "angles": [0]}


def test_scores():
    assert successes([0, 0.5, 0.51, 1]).sum(axis=1).tolist() == [0, 10, 11, 20]
    points = np.array([[1, 5], [1, 4], [2, 4], [3, 1], [3, 1], [4, 2]])
    assert pareto_front(points).tolist() == [False, True, False, True, True, False]
    values = np.repeat([0.0, 1.0], 200)
    assert interval(values, range(400)) == pytest.approx((0.45, 0.55), abs=0.01)
    assert interval(values, values) == (0, 1)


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
