from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

import regioncov as rc
from regioncov.media.reading import colour_profile
from tests.helpers import photo

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.mark.parametrize("name", ["out.png", "out.tif"])
@pytest.mark.parametrize("deep", [False, True])
def test_the_depth_the_alpha_and_the_profile_are_kept(run, name, deep):
    rgba = np.dstack([photo("coffee", 60), np.tile(np.arange(100, 220, 2, np.uint8), (40, 1))])
    rgba = rgba * np.uint16(251) if deep else rgba
    tifffile.imwrite("in.tif", rgba, photometric="rgb", iccprofile=PROFILE)
    assert run("restore", "denoise", "in.tif", "--sigma", "0.02", "--out", name).exit_code == 0
    assert np.array_equal(rc.read_image(name), rc.denoise(rgba, sigma=0.02))
    assert colour_profile(Path(name)) == PROFILE


def test_deep_grey_stays_deep_and_a_jpeg_keeps_its_profile(run):
    deep = photo("camera", 40) * np.uint16(3)
    Image.fromarray(deep).save("deep.png")
    run("restore", "upscale", "deep.png", "--factor", "3", "--out", "large.png")
    assert np.array_equal(rc.read_image("large.png"), rc.upscale(deep, 3))
    Image.fromarray(photo("coffee", 60)).save("in.jpg", icc_profile=PROFILE)
    run("restore", "upscale", "in.jpg", "--out", "out.jpg")
    assert colour_profile(Path("out.jpg")) == PROFILE


def test_a_kernel_may_be_a_width_an_array_or_a_picture(run):
    bell = np.exp(-0.5 * np.arange(-5, 6) ** 2)
    np.save("psf.npy", np.outer(bell, bell))
    Image.fromarray(np.outer(bell, bell).astype(np.float32)).save("psf.tif")
    expected = rc.deblur("example.png", np.outer(bell, bell))
    for words in (["--gaussian", "1"], ["--psf", "psf.npy"], ["--psf", "psf.tif"]):
        assert run("restore", "deblur", "example.png", *words, "--out", "out.png").exit_code == 0
        assert np.abs(rc.read_image("out.png") - expected.astype(int)).mean() < 0.5


def test_a_learnt_dictionary_is_used(run):
    Path("bad.png").write_bytes(b"x")
    learnt = run("restore", "learn", "scene.png", "bad.png", "--out", "own")
    assert (learnt.exit_code, learnt.stderr.count("bad.png")) == (2, 1)
    run("restore", "upscale", "example.png", "--dictionary", "own", "--out", "out.png")
    expected = rc.upscale("example.png", 2, dictionary=rc.load("own"))
    assert np.array_equal(rc.read_image("out.png"), expected)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["denoise", "example.png", "--out", "./example.png"], "would replace the input"),
        (["denoise", "example.png", "--out", "."], "would replace the input"),
        (["denoise", "example.png", "--sigma", "25", "--out", "out.png"], "from 0 to 1"),
        (["denoise", "clear.png", "--out", "out.jpg"], "cannot hold transparency"),
        (["deblur", "example.png", "--out", "out.png"], "either --psf or --gaussian"),
        (["upscale", "example.png", "--dictionary", "scene.png", "--out", "out.png"], "is not a"),
    ],
)
def test_mistakes_are_explained_and_nothing_is_written(run, words, cause):
    Image.new("RGBA", (9, 9)).save("clear.png")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run("restore", *words)
    assert (result.exit_code, cause in result.stderr) == (2, True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
