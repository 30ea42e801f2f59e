from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, IptcImagePlugin, PngImagePlugin
from PIL.ExifTags import GPS, IFD, Base

import regioncov as rc
from regioncov.media import image_writer
from regioncov.media.metadata import read_metadata
from regioncov.restoration import api
from tests.helpers import photo

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
XMP = b'<rdf:Description tiff:Orientation="6" xmp:Rating="5"/>'


@pytest.mark.parametrize("name", ["out.png", "out.tif"])
@pytest.mark.parametrize("deep", [False, True])
def test_the_depth_the_alpha_and_the_profile_are_kept(run, name, deep):
    rgba = np.dstack([photo("coffee", 60), np.tile(np.arange(100, 220, 2, np.uint8), (40, 1))])
    rgba = rgba * np.uint16(251) if deep else rgba
    tifffile.imwrite("in.tif", rgba, photometric="rgb", iccprofile=PROFILE)
    assert run("restore", "denoise", "in.tif", "--sigma", "0.02", "--out", name).exit_code == 0
    assert np.array_equal(rc.read_image(name), rc.denoise(rgba, sigma=0.02))
    assert read_metadata(Path(name)).profile == PROFILE


def test_deep_grey_stays_deep_and_a_jpeg_keeps_its_profile(run):
    deep = photo("camera", 40) * np.uint16(3)
    Image.fromarray(deep).save("deep.png")
    run("restore", "upscale", "deep.png", "--factor", "3", "--out", "large.png")
    assert np.array_equal(rc.read_image("large.png"), rc.upscale(deep, 3))
    Image.fromarray(photo("coffee", 60)).save("in.jpg", icc_profile=PROFILE)
    run("restore", "upscale", "in.jpg", "--out", "out.jpg")
    assert read_metadata(Path("out.jpg")).profile == PROFILE


def tagged_exif():
    exif = Image.Exif()
    exif[Base.Orientation], exif[Base.Copyright] = 6, "© Zoë".encode()
    exif[IFD.Exif] = {Base.DateTimeOriginal: "2020:01:02 03:04:05", Base.ExifImageWidth: 30}
    exif[IFD.GPSInfo] = {GPS.GPSLatitudeRef: "N", GPS.GPSLatitude: (51.0, 30.0, 7.5)}
    return exif


def assert_tagged(name):
    with Image.open(name) as image:
        exif = image.getexif()
        assert exif[Base.Orientation] == 1
        assert exif[Base.Copyright].encode("latin-1").decode() == "© Zoë"
        assert exif.get_ifd(IFD.Exif) == {Base.DateTimeOriginal: "2020:01:02 03:04:05"}
        assert exif.get_ifd(IFD.GPSInfo)[GPS.GPSLatitude] == (51, 30, 7.5)
        assert image.info["xmp"] == XMP.replace(b"6", b"1")
        dpi = image.info.get("dpi") or (exif[Base.XResolution], exif[Base.YResolution])
        assert dpi == pytest.approx((150, 300), abs=0.1)
        assert image.size == (20, 30)


@pytest.mark.parametrize("source", ["in.jpg", "in.png", "in.tif"])
@pytest.mark.parametrize("target", ["out.jpg", "out.png", "out.tif", "out.webp"])
def test_the_metadata_is_kept_with_the_orientation_reset(run, source, target):
    (text := PngImagePlugin.PngInfo()).add_itxt("XML:com.adobe.xmp", XMP)
    exif = tagged_exif()
    exif[Base.XMLPacket] = XMP  # Where TIFF has it.
    image = Image.fromarray(photo("coffee", 30))
    image.save(source, exif=exif, tiffinfo=dict(exif), xmp=XMP, pnginfo=text, dpi=(300, 150))
    assert run("restore", "denoise", source, "--out", target).exit_code == 0
    assert_tagged(target)


@pytest.mark.parametrize("target", ["out.png", "out.tif"])
def test_a_deep_picture_keeps_its_metadata(run, target):
    (text := PngImagePlugin.PngInfo()).add_itxt("XML:com.adobe.xmp", XMP)
    image = Image.fromarray(photo("coffee", 30)[..., 1] * np.uint16(251))
    image.save("in.png", exif=tagged_exif(), pnginfo=text, dpi=(300, 150))
    assert run("restore", "denoise", "in.png", "--out", target).exit_code == 0
    assert_tagged(target)
    assert np.array_equal(rc.read_image(target), rc.denoise("in.png"))


def test_iptc_and_pngs_own_text_are_kept(run):
    notice = b"\x1c\x02\x74\0\4Mine"
    Image.fromarray(photo("coffee", 30)).save("in.tif", tiffinfo={Base.IPTCNAA: notice})
    run("restore", "denoise", "in.tif", "--out", "once.jpg")
    run("restore", "denoise", "once.jpg", "--out", "twice.jpg")
    with Image.open("twice.jpg") as image:
        assert IptcImagePlugin.getiptcinfo(image) == {(2, 0x74): b"Mine"}
    (text := PngImagePlugin.PngInfo()).add_text("Copyright", "© 猫")
    Image.fromarray(photo("coffee", 30)).save("in.png", pnginfo=text)
    run("restore", "denoise", "in.png", "--out", "out.png")
    with Image.open("out.png") as image:
        assert image.info["Copyright"] == "© 猫"


@pytest.mark.parametrize("big", [False, True])
def test_float_colour_goes_through_tiff_and_bigtiff(run, monkeypatch, big):
    if big:
        monkeypatch.setattr(image_writer, "_BIG_TIFF_BYTES", 0)
    floats = photo("coffee", 30) / np.float32(255)
    tifffile.imwrite("in.tif", floats, photometric="rgb")
    assert run("restore", "upscale", "in.tif", "--out", "out.tif").exit_code == 0
    with tifffile.TiffFile("out.tif") as file:
        assert file.is_bigtiff == big
        assert np.array_equal(file.asarray(), rc.upscale(floats, 2))


def test_a_folder_is_restored_into_a_folder_despite_a_bad_file(run):
    Path("photos/sub").mkdir(parents=True)
    Path("photos/bad.png").write_bytes(b"x")
    for name, source in (("a.png", "coffee"), ("sub/a.png", "rocket")):
        Image.fromarray(photo(source, 30)).save(f"photos/{name}")
    for _ in range(2):  # The second run must not restore the first one's results.
        result = run("restore", "upscale", "photos", "--out", "photos/large")
    assert (result.exit_code, "bad.png is not an image" in result.stderr) == (2, True)
    assert len(list(Path("photos/large").rglob("*.png"))) == 2
    for name in ("a.png", "sub/a.png"):
        assert np.array_equal(
            rc.read_image(f"photos/large/{name}"), rc.upscale(f"photos/{name}", 2)
        )


def test_what_a_format_cannot_hold_is_refused_before_the_work(run, monkeypatch):
    monkeypatch.setattr(api, "upscale", lambda *_, **__: pytest.fail("The work began."))
    Image.new("L", (9000, 8)).save("wide.png")
    assert (
        "at most 16,383 a side" in run("restore", "upscale", "wide.png", "--out", "a.webp").stderr
    )
    Image.new("L", (8, 8)).save("wordy.webp", xmp=b" " * 70_000)
    assert "hold the metadata" in run("restore", "upscale", "wordy.webp", "--out", "a.jpg").stderr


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
