"""`pick`, in a real window on a display of the test's own."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageGrab

from regioncov.media.tables import read_boxes
from regioncov.media.targets import read_targets
from tests.helpers import encode

SIZE, COLOUR = (200, 120), (200, 40, 160)
PATIENCE = 120  # Seconds.


def environment(**added):
    unwanted = ("DISPLAY", "WAYLAND_DISPLAY", "MPLBACKEND")
    return {name: value for name, value in os.environ.items() if name not in unwanted} | added


def start(words, **added):
    command = [sys.executable, "-m", "regioncov", "pick", *words]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, env=environment(**added), stdout=pipe, stderr=pipe, text=True)


@pytest.fixture(scope="module")
def display():
    pytest.importorskip("tkinter")
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1280x900x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


def shown_at(display, process):
    """The screen's corners of the picture, once it is there and has stopped moving."""
    deadline, last = time.monotonic() + PATIENCE, None
    while time.monotonic() < deadline:
        assert process.poll() is None, process.stderr.read()
        screen = Image.fromarray(
            abs(np.int16(ImageGrab.grab(xdisplay=display)) - COLOUR).max(2) < 9
        )
        if (box := screen.getbbox()) and box == last:
            return np.reshape(box, (2, 2))
        last = box
        time.sleep(0.5)
    raise TimeoutError("The picture was not shown.")


def picked(display, words, *actions):
    """Each action is a drag, in the picture's pixels, or a key."""
    with start(words, DISPLAY=display) as process:
        try:
            corner, far = shown_at(display, process)
            steps = ["mousemove", *(corner + far) // 2]
            for action in actions:
                if isinstance(action, str):
                    steps += ["sleep", 0.2, "key", action]
                    continue
                a, b = np.rint(corner + np.reshape(action, (2, 2)) * (far - corner) / SIZE).astype(
                    int
                )
                steps += ["mousemove", *a, "mousedown", 1, "sleep", 0.1]
                steps += ["mousemove", *b, "sleep", 0.1, "mouseup", 1, "sleep", 0.1]
            xdotool = ["xdotool", *map(str, steps)]
            subprocess.run(xdotool, env=environment(DISPLAY=display), check=True)
            output, errors = process.communicate(timeout=PATIENCE)
        finally:
            process.kill()
    assert "Traceback" not in errors
    return process.returncode, output


@pytest.fixture(autouse=True)
def files(run):
    Image.new("RGB", SIZE, COLOUR).save("a b.png")
    frames = [np.full((*SIZE[::-1], 3), colour, np.uint8) for colour in (0, 0, COLOUR, 0)]
    encode(Path("clip.mp4"), frames)


def test_drags_either_way_become_options_and_backspace_takes_one_back(display):
    drags = (20, 10, 60, 50), (70, 70, 90, 90), "BackSpace", (5, 5, 5, 5), (180, 110, 120, 30)
    status, output = picked(display, ["clip.mp4", "--frame", "2"], *drags, "Return")
    assert (status, output) == (0, "--start 2 --box 20,10,60,50 --box 120,30,180,110\n")


def test_the_tables_are_those_that_track_and_train_read(display):
    _, output = picked(display, ["clip.mp4", "--frame=2", "--csv"], (20, 10, 60, 50), "Return")
    Path("video.csv").write_text(output)
    assert read_targets(Path("video.csv")) == {2: {1: (20, 10, 60, 50)}}
    _, output = picked(display, ["a b.png", "--csv"], (150, 80, 202, 121), "Return")
    Path("picture.csv").write_text(output)
    (row,) = read_boxes("picture.csv")
    assert (row.pictures, row.boxes) == ((Path("a b.png"),), ((150, 80, 200, 120),))


def test_escape_picks_nothing(display):
    assert picked(display, ["a b.png"], (20, 10, 60, 50), "Escape") == (1, "")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_with_no_display_it_says_so():
    with start(["a b.png"]) as process:
        output, errors = process.communicate(timeout=PATIENCE)
    assert (process.returncode, output) == (2, "")
    assert "there is no display" in errors
