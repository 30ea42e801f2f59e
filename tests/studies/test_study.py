import csv
import html
import json
import os
import re
import shutil
import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import regioncov as rc
from regioncov.cli.main import cli
from regioncov.studies.statistics import average_precisions
from regioncov.studies.study import run as studying
from regioncov.studies.study.index_trial import EditTrial
from tests.helpers import photo
from tests.studies.conftest import MARKUP

FEW = {"rotation": [10, 90, 200], "blur": [2, 8], "brightness": [-0.3, 0.2]}


@pytest.fixture
def folder(tmp_path):
    """Eight pictures of mixed sizes and shapes, two of them grey."""
    (tmp_path / "pictures").mkdir()
    for name in ("astronaut", "coffee", "chelsea", "camera"):
        Image.fromarray(photo(name, 90)).save(tmp_path / f"pictures/{name}.png")
        Image.fromarray(photo(name)[100:230, 150:260]).save(tmp_path / f"pictures/{name} part.jpg")
    return tmp_path / "pictures"


@pytest.mark.parametrize(
    ("wanted", "others", "usual", "retrieved"),
    [
        ([1, 2, 3], [4, 5, 6], 1, 1),
        ([4, 5, 6], [1, 2, 3], 0, 0),
        ([5, 1, 3], [2, 4, 9], (1 + 2 / 3) / 3, (1 + 2 / 3) / 2),  # hit, miss, hit
        ([1, 1, 1], [1, 7], (1 / 2 + 2 / 3) / 3, (1 / 2 + 2 / 3) / 2),  # The other wins the tie.
    ],
)
def test_average_precision(wanted, others, usual, retrieved):
    assert average_precisions(np.array([wanted]), np.array([others])).ravel() == pytest.approx(
        [usual, retrieved]
    )


@pytest.mark.parametrize(
    ("estimator", "singular"), [("sample", "repair"), ("sample", "drop"), ("ledoit-wolf", "repair")]
)
def test_equals_the_experiment_done_by_hand(estimator, singular):
    pictures = [photo("coffee")[y : y + 40, 300:340] for y in range(100, 160, 6)]
    shifts, sets = [1, 9, 20], ["xy+rgb", "no-lab"]
    result = rc.study(
        pictures,
        transforms={"roll": (lambda image, value: np.roll(image, int(value), 0), shifts)},
        features=sets,
        metrics="riemann",
        estimator=estimator,
        singular=singular,
        crop=40,
    )
    for row, features, first in zip(result.among[:-1], sets, result.within[::3], strict=True):
        matrices = np.array(
            [
                [
                    rc.describe(np.roll(p, s, 0), features=features, estimator=estimator)
                    for s in [0, *shifts]
                ]
                for p in pictures
            ]
        )
        precisions, near = [], []
        for index, own in enumerate(matrices):
            distances = rc.distance(
                own[0], [*own[1:], *np.delete(matrices[:, 0], index, 0)], singular=singular
            )
            hits = np.argsort(distances)[:3] < 3
            precisions.append((hits * hits.cumsum() / [1, 2, 3]).sum() / 3)
            near.append(distances[0])
        assert row["map"] == pytest.approx(100 * np.mean(precisions))
        assert first["distance"] == pytest.approx(np.mean(near), rel=1e-4)


@pytest.mark.parametrize("shape", [(60, 91), (200, 121), (47, 47)])
@pytest.mark.parametrize("crop_side", [None, 32])
def test_no_rotation_reaches_past_the_picture(shape, crop_side):
    picture = np.random.default_rng(0).random(shape)
    options = {
        "transforms": {"rotation": [45]},
        "features": ["rgb"],
        "centre_on": picture[:12, -12:],
    }
    result = rc.study([picture, picture], crop=crop_side, **options)
    subject = result.plan.subject(result.shown)
    center, reach = (
        np.reshape(subject.box, (2, 2)).mean(axis=0),
        (result.plan.side - 1) / 2**0.5 + 0.5,
    )
    assert min(*center, *(subject.picture.pixels.shape[1::-1] - center)) >= reach


def test_centring_on_an_example():
    pictures = [photo()[y : y + 300, x : x + 300] for x, y in ((100, 0), (60, 30))]
    result = rc.study(
        pictures, transforms={"blur": [2]}, crop=40, centre_on=photo()[100:140, 200:240]
    )
    assert result.plan.subject(result.shown).box == (100, 100, 140, 140)
    with pytest.raises(ValueError, match="a crop of 250 needs 355 each way to rotate in"):
        rc.study(pictures, crop=250)


def test_it_resumes_but_never_reuses_what_has_changed(folder, monkeypatch):
    calls, original, out = [], studying.measure_transforms, folder / "out"
    monkeypatch.setattr(
        studying, "measure_transforms", lambda job: calls.append(1) or original(job)
    )

    def measured(**options):
        calls.clear()
        return rc.study(
            folder, out=out, **{"transforms": FEW, "features": ["rgb"], "crop": 40, **options}
        ).among, len(calls)

    monkeypatch.setattr(studying.Findings, "save", lambda *_: None)
    assert measured(queries=3)[1] == 3
    rows, count = measured()
    assert (rows, count) == (rc.study(folder, transforms=FEW, features=["rgb"], crop=40).among, 5)
    assert measured() == (rows, 0)
    Image.fromarray(photo("rocket", 90)).save(folder / "coffee.png")
    assert measured()[1] == 1
    for options in (
        {"crop": 38},
        {"features": ["lab"]},
        {"transforms": {"blur": [3]}},
        {"singular": "drop"},
    ):
        assert measured(**options)[1] == 8
    counts = [
        measured(transforms={"own": (function, [2])})[1]
        for function in (np.power, np.power, np.divide)
    ]
    assert counts == [8, 0, 8]


def test_the_command_and_its_report(folder, rendered):
    (folder / "broken.png").write_text("not a picture")
    out = folder.parent / "out"
    words = ["study", str(folder), "--out", str(out), "--queries", "3", "--rotation", "30:330:60"]
    done = CliRunner().invoke(cli, words, catch_exceptions=False)
    assert done.exit_code == 2
    assert "broken.png is not an image" in done.stderr
    with (out / "among.csv").open() as table:
        header, *rows = csv.reader(table)
    assert header[:5] == ["transform", "features", "metric", "map", "map_retrieved"]
    assert len(rows) == 5 * (20 * 3 + 1)
    text = rendered(out / "report.html")
    assert "3 of 8 images" in text
    # Three queries can tell nothing apart.
    assert "Keep the index's default" in text
    assert done.stdout.splitlines()[-1].split()[-2:] == ["60", "none"]


def test_the_default_is_ranked_by_the_distances_that_an_index_gives(tmp_path):
    pictures = [photo("coffee")[y : y + 80, 300:380] for y in range(100, 160, 10)]
    shifts, precisions = [1, 5, 30], []
    for number, picture in enumerate(pictures):
        versions = [np.roll(picture, shift, 0) for shift in shifts]
        (folder := tmp_path / str(number)).mkdir()
        for k, pixels in enumerate(versions + pictures[:number] + pictures[number + 1 :]):
            Image.fromarray(pixels).save(folder / f"{k}.png")
        with rc.Index(tmp_path / f"{number}.db") as index:
            index.add(folder)
            hits = np.array([int(Path(hit.path).stem) < 3 for hit in index.search(picture, k=3)])
        precisions.append((hits * hits.cumsum() / [1, 2, 3]).sum() / 3)
    roll = {"roll": (lambda image, value: np.roll(image, int(value), 0), shifts)}
    row = rc.study(pictures, transforms=roll, features=["rgb"], crop=80).among[-1]
    assert (row["features"], row["map"]) == ("default", pytest.approx(100 * np.mean(precisions)))
    assert 0 < row["map_low"] < row["map"] < row["map_high"]


def test_flags_that_win_the_study_but_lose_edited_copies_are_not_recommended():
    names = ("astronaut", "coffee", "chelsea")
    pictures = [
        photo(n)[y : y + 150, x : x + 200] for n in names for y in (0, 140) for x in (0, 230)
    ]
    options = {"transforms": {"blur": [40, 60]}, "features": ["xy+rgb"], "metrics": ["euclid"]}
    result = rc.study(pictures, **options)
    blur, overall = result.recommendations
    assert blur["flags"] == overall["classic_flags"] == "--features xy+rgb --metric euclid"
    assert (overall["flags"], overall["features"], overall["map"]) == (
        "",
        None,
        blur["default_map"],
    )
    assert result.edits.found < result.edits.found_by_default <= result.edits.copies == 12 * 7
    assert result.verdict.startswith("Keep the index's default")
    assert (
        replace(result, edits=EditTrial(84, 80, 80)).recommendations[-1]["flags"] == blur["flags"]
    )


def test_ties_are_named_and_go_to_the_default(folder):
    result = rc.study(folder, transforms={"blur": [2]}, features=["rgb", "lab"], metrics="riemann")
    precisions = np.zeros((20, 1, 2, 3))
    precisions[:, 0, 0] = [0.8, 0.5, 0.8]
    precisions[:, 0, 0, 0] += np.tile([0.1, -0.08], 10)
    result = replace(result, precisions=precisions, edits=None)
    assert [row["tied"] for row in result.among] == [True, False, True]
    assert [(row["flags"], row["ties"]) for row in result.recommendations] == [("", 1)] * 2
    assert "These tie for first place: rgb with riemann and the default." in result.verdict


def test_a_transforms_name_stays_text(folder, rendered):
    result = rc.study(folder, transforms={MARKUP: (np.power, [2])}, features=["rgb"])
    assert MARKUP in rendered(result.save(folder.parent / "out"))


@pytest.mark.skipif(os.name != "posix", reason="kills a process with a signal")
def test_a_dask_cluster_gives_the_same_numbers_though_a_worker_is_killed(folder, cases):
    from distributed import Client, LocalCluster

    for index in range(16):
        Image.fromarray(photo()[9 * index :][:90, 150:240]).save(folder / f"{index}.png")
    expected = rc.study(folder, transforms=FEW)
    settings = {
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
        "worker_dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False},
    }
    with LocalCluster(n_workers=2, **settings) as cluster, Client(cluster) as client:
        victims = list(client.run(os.getpid).values())[:1]

        def kill_midway(done, _):
            if done > 24 and victims:
                os.kill(victims.pop(), signal.SIGKILL)

        found = rc.study(
            folder, transforms=FEW, executor=client.get_executor(pure=False), progress=kill_midway
        )
        assert not victims
        assert (found.among, found.within) == (expected.among, expected.within)

        shutil.copy(folder / "coffee part.jpg", example := folder.parent / "example.jpg")
        find = ["find", str(example), str(folder), "--threshold", "0"]
        evaluate = ["evaluate", str(cases), "--methods", "cells", "--noise", "0,0.1", "--out"]
        remote = ["--scheduler", cluster.scheduler_address]
        assert printed(find) == printed(find + remote)
        here, there = (str(folder.parent / name) for name in "ab")
        assert printed([*evaluate, here]) == printed([*evaluate, there, *remote])


def printed(words):
    """A command's records, less their times."""
    lines = CliRunner().invoke(cli, [*words, "--json"], catch_exceptions=False).stdout.splitlines()
    assert len(lines) > 1
    return [json.loads(line) | {"seconds": None} for line in lines]


def test_a_notebook_shows_the_report_in_a_frame_of_its_own():
    findings = rc.study([photo("coffee", 90), photo("rocket", 90)], transforms={"blur": [2]})
    frame = re.fullmatch(r'<iframe sandbox srcdoc="([^"<]*)".*', findings._repr_html_())
    assert html.unescape(frame[1]) == findings.report()
