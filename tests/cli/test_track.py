import csv
import json
import shutil
from pathlib import Path

import av
import motmetrics
import numpy as np
import pytest
from PIL import Image

import regioncov as rc
from regioncov.media.drawing import colour_of
from regioncov.media.video import open_video
from tests.helpers import encode, photo

BOX = "85,41,133,77"


def frames(count=12):
    return [photo("astronaut", 256)[:151, 2 * k : 2 * k + 191] for k in range(count)]


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_sideways_video_of_varying_rate_is_tracked_upright_and_drawn_at_the_same_times(run):
    times = [0, 33, 67, 100, 250, 267, 300, 500, 533, 550, 600, 700]
    stored = [np.rot90(frame[:150, :190]) for frame in frames()]
    encode(Path("phone.mov"), stored, rotation=(-90, False), times=times)
    result = run("track", "phone.mov", "--box", BOX, "--json", "--out", "out.mp4")
    rows = records(result)
    assert result.exit_code == 0
    assert [(row["frame"], round(1000 * row["time"])) for row in rows] == list(enumerate(times))
    assert rows[-1]["xyxy"] == pytest.approx([63, 41, 111, 77], abs=1.5)
    with open_video(Path("out.mp4")) as video:
        drawn = list(video.frames())
    assert [round(1000 * frame.time) for frame in drawn] == times
    assert drawn[-1].pixels[77, 87].tolist() == pytest.approx([0, 230, 118], abs=60)


def test_the_drawn_video_of_an_odd_sized_grey_one_plays_in_a_browser(run):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    encode(Path("grey.mkv"), [frame[..., 1] for frame in frames()], "ffv1", "gray")
    assert run("track", "grey.mkv", "--box", BOX, "--out", "out.mp4").exit_code == 0
    Path("page.html").write_text('<video src="out.mp4" muted autoplay></video>')
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page()
        page.goto(Path("page.html").absolute().as_uri())
        page.wait_for_function("document.querySelector('video').ended")
        played = page.eval_on_selector("video", "v => [v.videoWidth, v.videoHeight, v.duration]")
    assert played == pytest.approx([192, 152, 12 / 25])


@pytest.mark.parametrize("transfer", [16, 18], ids=["PQ", "HLG"])
def test_hdr_keeps_its_tags_and_its_colours(run, transfer):
    pictures = [frame[:150, :190] for frame in frames(3)]
    tags = {"color_primaries": 9, "color_trc": transfer, "colorspace": 9}
    encode(Path("hdr.mp4"), pictures, layout="yuv420p10le", **tags)
    assert run("track", "hdr.mp4", "--box", BOX, "--out", "out.mp4").exit_code == 0
    with av.open("out.mp4") as file:
        assert {name: getattr(file.streams.video[0].codec_context, name) for name in tags} == tags
    source, drawn = (next(rc.read_video(name))[90:] for name in ("hdr.mp4", "out.mp4"))
    assert np.abs((source / 257 - drawn).mean(axis=(0, 1))).max() < 2


def test_an_example_starts_the_track_where_it_first_appears(run):
    Path("frames").mkdir()
    for number, frame in enumerate([photo("rocket", 256)[:151, :191]] * 3 + frames(9), 1):
        Image.fromarray(frame).save(f"frames/{number}.png")
    result = run("track", "frames", "--example", "example.png", "--csv", "--fps", "10")
    rows = list(csv.DictReader(result.stdout.splitlines()))
    assert [rows[0][name] for name in ("frame", "time", "x0", "found")] == [
        "3",
        "0.3",
        "85.0",
        "True",
    ]
    assert float(rows[-1]["x0"]) == pytest.approx(69, abs=1.5)
    table = run("track", "frames", "--box", BOX, "--start", "3").stdout.splitlines()
    assert table[1].split() == ["3", "0.120", "85", "41", "133", "77", "1.000", "yes", "1"]
    absent = run("track", "frames", "--example", "other.png", "--start", "9", "--out", "out.mp4")
    assert (absent.exit_code, absent.stdout, Path("out.mp4").exists()) == (1, "", False)


def test_each_box_is_a_target_with_its_id_its_colour_and_its_trail(run):
    encode(Path("in.mp4"), [frame[:150, :190] for frame in frames()])
    boxes = ["--box", BOX, "--box", "110,95,170,140"]
    rows = records(run("track", "in.mp4", *boxes, "--json", "--out", "out.mp4", "--mot", "mot.txt"))
    assert [(row["frame"], row["id"]) for row in rows] == [(k // 2, 1 + k % 2) for k in range(24)]
    assert rows[-1]["xyxy"] == pytest.approx([88, 95, 148, 140], abs=2)
    *_, drawn = rc.read_video("out.mp4")
    for index, (x, y) in enumerate([(100, 59), (130, 117)]):  # On the way that each centre came.
        # H.264 halves the resolution of colour, which dulls a thin line.
        assert abs(drawn[y - 2 : y + 3, x] - np.array(colour_of(index))).max(axis=1).min() < 110

    table = motmetrics.io.loadtxt("mot.txt", fmt="mot15-2D")
    assert table.loc[(1, 1), ["X", "Y", "Width", "Height"]].tolist() == [85, 41, 48, 36]
    assert len(table) == 24
    assert run("track", "in.mp4", *boxes, "--mot").stdout == Path("mot.txt").read_text()


def test_a_lost_target_has_a_row_but_none_in_the_mot_format(run):
    encode(Path("in.mp4"), [frame[:150, :190] * (k < 3) for k, frame in enumerate(frames(5))])
    rows = records(run("track", "in.mp4", "--box", BOX, "--json"))
    assert [row["found"] for row in rows] == [True, True, True, False, False]
    assert len(run("track", "in.mp4", "--box", BOX, "--mot").stdout.splitlines()) == 3


def test_a_table_starts_and_corrects_targets_at_its_frames(run):
    encode(Path("in.mp4"), [frame[:150, :190] for frame in frames()])
    lines = ["Frame;ID;x0;y0;x1;y1", "6;7;73;41;121;77", "2;7;20;20;60;60", "4;3;102;95;162,0;140"]
    Path("boxes.csv").write_text("\r\n".join(lines), "utf-8-sig")
    result = run("track", "in.mp4", "--boxes", "boxes.csv", "--json")
    boxes = {(row["frame"], row["id"]): row["xyxy"] for row in records(result)}
    assert result.exit_code == 0
    assert list(boxes)[:4] == [(2, 7), (3, 7), (4, 3), (4, 7)]
    assert boxes[6, 7] == [73, 41, 121, 77]
    assert boxes[11, 7] == pytest.approx([63, 41, 111, 77], abs=2)
    assert boxes[11, 3] == pytest.approx([88, 95, 148, 140], abs=2)


@pytest.mark.parametrize(
    ("row", "cause", "count"),
    [
        (f"0,1,{BOX}", "line 3: target 1 already has a box in frame 0", 0),
        (f"1.5,2,{BOX}", "line 3: frame is 1.5, not a whole number", 0),
        (f"1,-2,{BOX}", "line 3: id is -2, not a whole number", 0),
        ("9,2,85,41,48,36", "Target 2 in frame 9: box (85, 41, 48, 36) is empty", 0),
        (f"12,2,{BOX}", "frame 12, which the video does not have", 12),
    ],
)
def test_a_bad_row_is_explained_as_early_as_can_be(run, row, cause, count):
    encode(Path("in.mp4"), [frame[:150, :190] for frame in frames()])
    Path("boxes.csv").write_text(f"frame,id,x0,y0,x1,y1\n0,1,{BOX}\n{row}\n")
    result = run("track", "in.mp4", "--boxes", "boxes.csv", "--json")
    assert (result.exit_code, len(records(result))) == (2, count)
    assert cause in result.stderr


def test_every_match_of_an_example_becomes_a_target(run):
    Path("frames").mkdir()
    for k in range(4):
        frame = Image.open("other.png")
        for corner in ((10 + 3 * k, 10), (130, 80 - 3 * k)):
            frame.paste(Image.open("example.png"), corner)
        frame.save(f"frames/{k}.png")
    rows = records(run("track", "frames", "--example", "example.png", "--all", "--json"))
    assert [row["id"] for row in rows] == [1, 2] * 4
    last = sorted(row["xyxy"][:2] for row in rows[-2:])
    np.testing.assert_allclose(last, [(19, 10), (130, 71)], atol=2)


def test_a_damaged_video_gives_its_rows_its_drawing_and_an_error(run):
    path = encode(Path("cut.mp4"), [frame[:150, :190] for frame in frames(30)])
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    result = run("track", "cut.mp4", "--box", BOX, "--json", "--out", "out.mp4")
    assert result.exit_code == 2
    assert "cut.mp4 is" in result.stderr
    with open_video(Path("out.mp4")) as video:
        assert 10 < len(list(video.frames())) == len(records(result)) < 30


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--box", BOX, "--boxes", "in.mp4"], "either --box or --example"),
        (["--box", BOX, "--all"], "--all needs --example"),
        (["--boxes", "in.mp4", "--start", "0"], "leave out --start"),
        (["--box", BOX, "--json", "--mot"], "either --mot or --json"),
        (["--box", BOX, "--mot", "scene.png"], "give --overwrite"),
        (["--box", BOX, "--box", BOX, "--method", "ictl"], "Only the default method"),
        (["--box", BOX, "--box", "900,0,950,40"], "Target 2 in frame 0: box (900, 0, 950, 40)"),
        ([], "either --box or --example"),
        (["--box", BOX, "--out", "in.mp4"], "would replace the input"),
        (["--box", BOX, "--out", "out.gif"], ".mp4"),
        (["--box", BOX, "--start", "12"], "has 12 frames"),
        (["--box", BOX, "--fps", "12"], "its own frame rate"),
    ],
)
def test_mistakes_are_explained(run, words, cause):
    encode(Path("in.mp4"), [frame[:150, :190] for frame in frames()])
    result = run("track", "in.mp4", *words)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
