import csv
import io
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import skimage.data
from PIL import Image

import regioncov as rc
from regioncov.media.boxes import iou
from tests.helpers import forbid_listing, posix_only

EXAMPLES = Path(__file__).parents[2] / "examples"


def folder_of(*names):
    for name in names:
        Path("photos", name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy("scene.png", Path("photos", name))


def test_the_readmes_example(run):
    done = run("find", str(EXAMPLES / "spoon.jpg"), str(EXAMPLES / "coffee.jpg"), "--json")
    assert (
        iou(
            json.loads(done.stdout)["center"] * 2 + np.array([-50, -60, 50, 60]),
            [312, 215, 412, 335],
        )
        > 0.9
    )


def test_table_json_and_drawing(run):
    done = run("find", "scene.png", "scene.png", "--box", "85,41,133,77", "--out", "new/found.png")
    header, row = (line.split() for line in done.stdout.splitlines())
    assert header == ["x0", "y0", "x1", "y1", "score", "scale", "angle", "image"]
    assert row[:4] + row[5:] == ["85", "41", "133", "77", "1.00", "0", "scene.png"]
    assert rc.read_image("new/found.png")[60, 85].tolist() == [0, 230, 118]
    record = json.loads(run("find", "example.png", "scene.png", "--json").stdout)
    assert list(record) == [
        "example",
        "image",
        "xyxy",
        "corners",
        "center",
        "score",
        "scale",
        "angle",
    ]
    assert record["center"] == pytest.approx([109, 59], abs=0.01)


def test_the_heatmap_is_brightest_on_the_object(run):
    assert run("find", "example.png", "scene.png", "--heatmap", "heat.png").exit_code == 0
    brightness = rc.read_image("heat.png")[..., 1:].sum(axis=2)
    assert np.argwhere(brightness == brightness.max()).mean(axis=0) == pytest.approx(
        [59, 109], abs=5
    )


def test_an_absent_object_gives_the_best_score_and_status_1(run):
    done = run("find", "example.png", "other.png")
    assert (done.exit_code, done.stdout) == (1, "")
    assert "No match in other.png. The best score was 0." in done.stderr


def test_explain_draws_and_says_why_for_each_picture(run):
    for _ in range(2):  # It may replace its own earlier drawings.
        done = run("find", "example.png", "scene.png", "other.png", "--explain", "why")
    assert "scene.png: Accepted at (85, 41, 133, 77) with score 1.000" in done.stderr
    assert "other.png: Refused at (" in done.stderr
    drawn = rc.read_image("why/other.png")
    np.testing.assert_array_equal(drawn, rc.Finder("example.png").explain("other.png"))
    assert run("find", "example.png", "scene.png", "--explain", "other.png").exit_code == 2


def test_a_folder_with_a_broken_file_and_clutter(run):
    folder_of("10.png", "9.PNG", "sub/9.png", "._9.png", "Thumbs.db")
    Path("photos/5.jpg").write_text("not a picture")
    for _ in range(2):  # The second run must not search the first one's drawings.
        done = run("find", "example.png", "photos", "--json", "--out", "photos/found")
        names = [Path(json.loads(line)["image"]).as_posix() for line in done.stdout.splitlines()]
        assert names == ["photos/9.PNG", "photos/10.png", "photos/sub/9.png"]
    assert done.exit_code == 2
    assert "5.jpg is not an image" in done.stderr
    assert Path("photos/found/sub/9.png").exists()


def test_a_subfolder_that_cannot_be_listed_is_reported_and_the_rest_searched(run, monkeypatch):
    folder_of("1.png", "lost+found/2.png", "sub/3.png")
    forbid_listing(monkeypatch, "lost+found")
    done = run("find", "example.png", "photos", "--json", "--out", "found")
    assert (done.exit_code, len(done.stdout.splitlines())) == (2, 2)
    assert "lost+found" in done.stderr


def test_a_drawing_too_large_for_its_format_is_refused_before_the_search(run, monkeypatch):
    monkeypatch.setattr(rc.Finder, "find", lambda *_, **__: pytest.fail("The search began."))
    Image.new("L", (17_000, 8)).save("wide.png")
    assert "at most 16,383" in run("find", "example.png", "wide.png", "--out", "a.webp").stderr


@posix_only
@pytest.mark.parametrize("name", ["a\rb.png", "a\nb.png", 'a,"b.png'])
def test_a_name_stays_in_one_cell_of_csv(run, name):
    shutil.copy("scene.png", name)
    printed = run("find", "example.png", name, "--csv").stdout_bytes.decode()
    assert [row[0] for row in csv.reader(io.StringIO(printed, newline=""))] == ["image", name]


def test_a_folder_of_examples(run):
    Path("examples").mkdir()
    shutil.copy("example.png", "examples/face.png")
    shutil.copy("other.png", "examples/rocket.png")
    rows = list(
        csv.DictReader(
            run("find", "examples", "scene.png", "other.png", "--csv").stdout.splitlines()
        )
    )
    assert [(row["image"], Path(row["example"]).stem) for row in rows] == [
        ("scene.png", "face"),
        ("other.png", "rocket"),
    ]


@posix_only
def test_names_stay_text(run):
    for name in ("é 图 'q' [red]<b>.JPG", "=1+1.png", "a\x1b[2J\n.png"):
        shutil.copy("scene.png", name)
    assert run("find", "example.png", "é 图 'q' [red]<b>.JPG").stdout.endswith(
        "  é 图 'q' [red]<b>.JPG\n"
    )
    assert (
        run("find", "example.png", "=1+1.png", "--csv")
        .stdout.splitlines()[1]
        .startswith("./=1+1.png,")
    )
    assert run("find", "example.png", "a\x1b[2J\n.png").stdout.endswith("a\\x1b[2J\\n.png\n")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("missing.png scene.png", "missing.png: No such file"),
        ("example.png scene.png --out ./scene.png", "would replace the input"),
        ("example.png scene.png --out example.png", "would replace the input"),
        ("example.png scene.png other.png --out .", "would replace the input"),
        ("example.png scene.png other.png --out x.png", "must be a folder"),
        ("example.png scene.png --out x.png --heatmap x.png", "both be written"),
        ("example.png scene.png --metric euclid", 'Only method="classic"'),
        ("example.png scene.png --out x.txt", "Use one of .png"),
        ("example.png scene.png --box 1,2,3", "not of the form x0,y0,x1,y1"),
        ("example.png scene.png --threads 0", "threads must be"),
        ("example.png scene.png --method classic --features hue", "Unknown feature"),
    ],
)
def test_errors_name_the_cause_and_change_nothing(run, words, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = run("find", *words.split())
    assert done.exit_code == 2
    assert message in done.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@posix_only
@pytest.mark.parametrize(
    ("how", "status"), [("SIGINT", 130), ("SIGTERM", 143), ("close the pipe", 141)]
)
def test_stops_cleanly(run, how, status):
    folder_of(*(f"{n}.png" for n in range(300)))
    command = [sys.executable, "-m", "regioncov", "find", "example.png", "photos", "--out", "found"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        process.send_signal(getattr(signal, how)) if how.startswith(
            "SIG"
        ) else process.stdout.close()
        assert process.wait(60) == status
        assert "Traceback" not in process.stderr.read()
    drawn = [rc.read_image(path).shape for path in Path("found").iterdir()]
    assert 0 < len(drawn) < 300
    assert set(drawn) == {(256, 256, 3)}


def test_a_box_given_twice_cuts_two_examples(run):
    boxes = ["--box", "85,41,133,77", "--box", "10,10,50,40"]
    done = run("find", "scene.png", "scene.png", *boxes, "--all", "--json")
    found = sorted(json.loads(line)["xyxy"] for line in done.stdout.splitlines())
    assert found == [[10, 10, 50, 40], [85, 41, 133, 77]]


def named_folder():
    Path("names/=thing").mkdir(parents=True)
    shutil.copy("example.png", "names/=thing/one.png")
    shutil.copy("example.png", "names/=thing/two.png")
    shutil.copy(EXAMPLES / "spoon.jpg", "names/spoon.jpg")


def test_labels_come_from_stems_and_subfolders(run):
    named_folder()
    header, row = run("find", "names", "scene.png", "--labels", "--all").stdout.splitlines()
    assert (header.split()[-2:], row.split()[-2:]) == (["label", "image"], ["=thing", "scene.png"])
    record = json.loads(run("find", "names", "scene.png", "--labels", "--json").stdout)
    assert (record["label"], record["example"]) == ("=thing", "names")
    assert "needs a folder" in run("find", "example.png", "scene.png", "--labels").stderr


def test_counts_include_zeros(run):
    named_folder()
    Image.new("RGB", (90, 90)).save("blank.png")
    done = run("find", "names", "scene.png", "blank.png", "--labels", "--count", "--csv")
    assert list(csv.reader(io.StringIO(done.stdout))) == [
        ["image", "count", "label"],
        ["scene.png", "1", "'=thing"],
        ["scene.png", "0", "spoon"],
        ["blank.png", "0", "'=thing"],
        ["blank.png", "0", "spoon"],
    ]
    done = run("find", "example.png", "blank.png", "--count")
    assert (done.stdout.split(), done.exit_code) == (["count", "image", "0", "blank.png"], 1)


def test_the_semantic_method_is_mentioned_once_after_a_miss_in_a_photograph(run):
    shutil.copy("other.png", "again.png")
    Image.new("RGB", (200, 100), "white").save("screen.png")
    for pictures, mentions in (("other.png again.png", 1), ("screen.png", 0), ("scene.png", 0)):
        done = run("find", "example.png", *pictures.split())
        assert done.stderr.count("--method semantic") == mentions


def test_a_missing_extra_is_an_error_without_a_traceback(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    done = run("find", "example.png", "scene.png", "--method", "semantic")
    assert done.exit_code == 2
    assert done.stderr.startswith('Error: The method "semantic" needs the extra')


def test_alike_counts_a_kind_from_a_folder_of_examples(run):
    Image.fromarray(coins := skimage.data.coins()).save("coins.png")
    Path("kind").mkdir()
    Image.fromarray(coins[30:76, 20:69]).save("kind/a.png")
    Image.fromarray(coins[99:148, 128:177]).save("kind/b.png")
    (row,) = run("find", "kind", "coins.png", "--alike", "--count", "--json").stdout.splitlines()
    assert json.loads(row)["count"] == pytest.approx(24, rel=0.1)
