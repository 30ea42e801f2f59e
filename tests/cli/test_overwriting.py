"""An output replaces an earlier output of its kind, and nothing else without --overwrite."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import regioncov as rc
from regioncov.media.image_writer import WRITABLE_SUFFIXES
from tests.helpers import encode, photo
from tests.learn.samples import textures

DETECTOR = Path(__file__).parents[1] / "learn/version-1/detector.model"
COMMANDS = [
    "find example.png scene.png --out out.png",
    "find example.png scene.png --heatmap out.png",
    "predict detector scene.png --threshold 0 --out out.png",
    "search scene.png --db index.db --out out.png",
    "restore denoise example.png --out out.png",
    "restore deblur example.png --gaussian 1 --out out.png",
    "restore upscale example.png --out out.png",
    "restore learn example.png --out out.png",
    "train classes --method texture --out out.png",
    "track clip.mp4 --box 85,41,133,77 --out out.mp4",
]


@pytest.fixture
def inputs(run):
    shutil.copy(DETECTOR, "detector")
    encode(Path("clip.mp4"), [photo("astronaut", 256)] * 2)
    with rc.Index("index.db") as index:
        index.add("scene.png")
    for number, (picture, label) in enumerate(zip(*textures(2), strict=True)):
        Path("classes", label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(f"classes/{label}/{number}.png")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(run, command, cause="give --overwrite"):
    before = contents()
    result = run(*command.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
    assert contents() == before


@pytest.mark.parametrize("command", COMMANDS)
def test_a_users_file_is_replaced_only_on_request_and_our_own_freely(run, inputs, command):
    out = Path(command.split()[-1])
    for theirs in ("index.db", "clip.mp4", "other.png"):
        shutil.copy(theirs, out)
        assert_refused(run, command)
    assert run(*command.split(), "--overwrite").exit_code == 0
    assert out.read_bytes() != Path("other.png").read_bytes()
    assert run(*command.split()).exit_code == 0


@pytest.mark.parametrize("suffix", WRITABLE_SUFFIXES)
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_every_format_is_known_again_and_only_as_its_own_kind(run, suffix, dtype):
    Image.fromarray(photo("camera", 32) * dtype(np.iinfo(dtype).max // 255)).save("in.png")
    for _ in range(2):
        assert run("restore", "upscale", "in.png", "--out", f"out{suffix}").exit_code == 0
    assert rc.read_image(f"out{suffix}").shape[:2] == (64, 64)
    assert_refused(run, f"find example.png scene.png --out out{suffix}")


def test_a_photo_of_the_same_name_in_the_output_folder_is_safe(run):
    Path("photos/keep").mkdir(parents=True)
    shutil.copy("scene.png", "photos/1.png")
    shutil.copy("other.png", "photos/keep/1.png")
    assert_refused(run, "find example.png photos --out photos/keep")


def test_a_report_and_its_tables_replace_only_their_own_kind(run):
    Path("cases.csv").write_text("example,image,x0,y0,x1,y1\nexample.png,scene.png,85,41,133,77\n")
    evaluate = "evaluate cases.csv --methods cells --noise 0 --out results"
    study = "study scene.png other.png --transforms blur --blur 2 --features rgb --out results"
    Path("results").mkdir()
    for name in ("summary.csv", "report.html"):
        Path("results", name).write_text("mine")
        assert_refused(run, evaluate, f"{name} exists")
    assert run(*evaluate.split(), "--overwrite").exit_code == 0
    assert run(*evaluate.split()).exit_code == 0
    assert_refused(run, study)
    assert run(*study.split(), "--overwrite").exit_code == 0
    assert run(*study.split()).exit_code == 0


def test_a_dictionary_does_not_replace_a_model(run, inputs):
    assert_refused(run, "restore learn example.png --out detector")


def test_an_input_is_never_replaced(run):
    assert_refused(run, "find example.png scene.png --out scene.png --overwrite", "the input")


def test_an_empty_file_has_nothing_to_lose(run):
    Path("out.png").touch()
    assert run("find", "example.png", "scene.png", "--out", "out.png").exit_code == 0


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_replaced_by_a_file(run):
    os.mkfifo("pipe")
    assert_refused(run, "restore learn example.png --out pipe --overwrite", "a device or a pipe")
