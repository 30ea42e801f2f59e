import struct
import zlib

import cv2
import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

import regioncov as rc
from regioncov.media.atomic_files import replacing
from regioncov.media.folders import list_pictures
from regioncov.media.image_reader import image_size, read_pages
from regioncov.media.pictures import Picture
from tests.helpers import photo, posix_only

RGB = photo()[60:108, 180:244]
DEEP = np.random.default_rng(0).integers(0, 65536, (20, 30, 4), np.uint16)


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def png(width, height, depth, colour_type, rows, *extra):
    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)
    data = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        chunk(kind, body)
        for kind, body in [(b"IHDR", header), *extra, (b"IDAT", data), (b"IEND", b"")]
    )


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_exif_orientation(tmp_path, orientation, suffix):
    path, exif = tmp_path / f"turned.{suffix}", Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(RGB).save(path, exif=exif)
    with Image.open(path) as image:
        expected = ImageOps.exif_transpose(image)
    assert expected.size == ((64, 48) if orientation < 5 else (48, 64))
    np.testing.assert_array_equal(rc.read_image(path), expected)
    assert image_size(path) == expected.size


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("P", "gif"), ("P", "png"), ("CMYK", "jpg"), ("CMYK", "tif"), ("RGB", "avif"), ("RGB", "bmp")],
)
def test_modes_show_what_a_viewer_shows(tmp_path, mode, suffix):
    path = tmp_path / f"é 图 [1] <b>.{suffix.upper()}"
    image = Image.fromarray(RGB)
    (image.quantize() if mode == "P" else image.convert(mode)).save(path, quality=95)
    assert np.abs(rc.read_image(path) - RGB.astype(int)).mean() < 3


def test_lab_one_bit_and_transparency(tmp_path):
    profiles = ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB")
    ImageCms.profileToProfile(Image.fromarray(RGB), *profiles, outputMode="LAB").save(
        tmp_path / "a.tif"
    )
    assert np.abs(rc.read_image(tmp_path / "a.tif") - RGB.astype(int)).mean() < 2
    bits = RGB[..., 0] > 128
    Image.fromarray(bits).save(tmp_path / "b.png")
    np.testing.assert_array_equal(rc.read_image(tmp_path / "b.png"), bits * 255)
    Image.fromarray(bits).convert("P").save(tmp_path / "c.gif", transparency=0)
    np.testing.assert_array_equal(rc.read_image(tmp_path / "c.gif")[..., 3], bits * 255)


def test_heic():
    pixels = rc.read_image(__file__.replace("test_reading.py", "ramp.heic"))
    assert (pixels.shape, pixels.dtype) == ((64, 32, 3), np.uint16)  # Stored sideways, in 10 bits.
    np.testing.assert_allclose(pixels[:, 16, 1] / 65535, np.linspace(0, 1, 64), atol=0.02)


@pytest.mark.parametrize(
    ("suffix", "channels"),
    [("png", 1), ("png", 3), ("png", 4), ("tif", 1), ("tif", 3), ("pgm", 1), ("ppm", 3)],
)
def test_16_bits_are_kept(tmp_path, suffix, channels):
    path, expected = tmp_path / f"deep.{suffix}", DEEP[..., :channels].squeeze()
    cv2.imwrite(str(path), expected if channels == 1 else expected[..., [2, 1, 0, 3][:channels]])
    found = rc.read_image(path)
    assert found.dtype == np.uint16
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("bits", [12, 16])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_deep_jpeg_2000_spans_16_bits(tmp_path, bits, channels):
    stored = (DEEP[..., :channels] >> (16 - bits)).squeeze()
    stored[0, 0] = white = 2**bits - 1
    (tmp_path / "a.jp2").write_bytes(imagecodecs.jpeg2k_encode(stored, bitspersample=bits))
    found = rc.read_image(tmp_path / "a.jp2")
    assert found.dtype == np.uint16
    np.testing.assert_allclose(found / 65535, stored / white, atol=1e-5)


def test_a_ppm_is_scaled_by_its_own_white(tmp_path):
    stored = np.array([[[0, 200, 1000]]], ">u2")
    (tmp_path / "a.ppm").write_bytes(b"P6 # 8 bits?\n1 1\n1000\n" + stored.tobytes())
    assert rc.read_image(tmp_path / "a.ppm").tolist() == [[[0, 13107, 65535]]]


@pytest.mark.parametrize("count", [1, 3])
def test_the_frames_of_a_png_keep_16_bits(tmp_path, count):
    frames = np.stack([DEEP[..., :3] >> shift for shift in range(count)])
    (tmp_path / "a.png").write_bytes(imagecodecs.apng_encode(frames))
    np.testing.assert_array_equal([pixels for pixels, _ in read_pages(tmp_path / "a.png")], frames)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
@pytest.mark.parametrize("block", [b"", bytes(20), b"II*\0", b"MM\0*\0\0\0\x08\xff\xff\x01"])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_malformed_exif_block_is_ignored(tmp_path, suffix, block):
    good, bad = tmp_path / f"good.{suffix}", tmp_path / f"bad.{suffix}"
    Image.fromarray(RGB).save(good)
    Image.fromarray(RGB).save(bad, exif=b"Exif\0\0" + block)
    np.testing.assert_array_equal(rc.read_image(bad), rc.read_image(good))
    assert image_size(bad) == (64, 48)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
def test_an_orientation_in_xmp_turns_the_pixels_and_the_size(tmp_path, suffix):
    path, xmp = tmp_path / f"a.{suffix}", b'<rdf:Description tiff:Orientation="6"/>'
    (text := PngImagePlugin.PngInfo()).add_itxt("XML:com.adobe.xmp", xmp)
    Image.fromarray(np.rot90(RGB)).save(path, xmp=xmp, pnginfo=text, tiffinfo={700: xmp})
    assert np.abs(rc.read_image(path) - RGB.astype(int)).mean() < 5
    assert image_size(path) == (64, 48)


@pytest.mark.parametrize("dtype", ["u1", ">u2"])
def test_a_pngs_orientation_may_follow_its_pixels(tmp_path, dtype):
    stored, exif = np.rot90(RGB).astype(dtype), Image.Exif()
    exif[0x0112] = 6
    content = png(48, 64, 8 * stored.itemsize, 2, stored)
    late = chunk(b"eXIf", exif.tobytes()[6:])
    (tmp_path / "a.png").write_bytes(content[:-12] + late + content[-12:])
    np.testing.assert_array_equal(rc.read_image(tmp_path / "a.png"), RGB)
    assert image_size(tmp_path / "a.png") == (64, 48)


def test_a_png_may_have_a_large_colour_profile(tmp_path):
    theirs = PngImagePlugin.MAX_TEXT_CHUNK
    Image.fromarray(RGB).save(tmp_path / "a.png", icc_profile=bytes(3_000_000))
    np.testing.assert_array_equal(rc.read_image(tmp_path / "a.png"), RGB)
    assert theirs == PngImagePlugin.MAX_TEXT_CHUNK


def test_16_bit_transparency(tmp_path):
    path = tmp_path / "a.png"
    path.write_bytes(png(30, 20, 16, 4, DEEP[..., :2].astype(">u2")))
    np.testing.assert_array_equal(rc.read_image(path), DEEP[..., [0, 0, 0, 1]])
    colours = DEEP[..., :3].astype(">u2")
    path.write_bytes(png(30, 20, 16, 2, colours, (b"tRNS", colours[3, 4].tobytes())))
    assert np.argwhere(rc.read_image(path)[..., 3] == 0).tolist() == [[3, 4]]


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "gif", "avif", "bmp"])
@pytest.mark.parametrize("share", [0, 0.002, 0.6])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_cut_off_file_is_an_error_that_names_it(tmp_path, suffix, share):
    path = tmp_path / f"cut.{suffix}"
    Image.fromarray(RGB).save(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match=f"cut.{suffix}"):
        rc.read_image(path)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [16000, 90000])
def test_the_size_limit_is_ours_and_leaves_pillows_alone(tmp_path, side):
    theirs = Image.MAX_IMAGE_PIXELS
    (tmp_path / "huge.png").write_bytes(png(side, side, 8, 0, []))
    with pytest.raises(ValueError, match="limit of 250 megapixels"):
        rc.read_image(tmp_path / "huge.png")
    assert theirs == Image.MAX_IMAGE_PIXELS


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros((4, 4), np.int64), r"astype\(np.uint8\)"),
        (np.zeros((0, 4)), "must be"),
        (np.zeros((3, 40, 50)), "channels last"),
        (np.pad([[np.nan]], ((2, 0), (3, 1))), "NaN.* 1 pixels, the first at x=3, y=2"),
    ],
)
def test_bad_arrays_name_the_fix(array, message):
    with pytest.raises(ValueError, match=message):
        rc.describe(array)


def test_hidden_colours_under_transparent_pixels_do_not_show():
    rgba = np.dstack([RGB, np.full(RGB.shape[:2], 255, np.uint8)])
    rgba[:10, :, 3] = 0
    shown = Picture(Image.fromarray(rgba)).opaque().pixels
    assert (shown[:10] == 128).all()
    np.testing.assert_array_equal(shown[10:], RGB[10:])


def test_folders_list_pictures_only_in_numeric_order(tmp_path):
    wanted = ["1.png", "2.JPG", "10.png", "120.png", "sub/3.webp"]
    for name in [*wanted, "Thumbs.db", ".DS_Store", "._2.JPG", "notes.txt", ".cache/1.png"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert list_pictures([tmp_path]) == [tmp_path / name for name in wanted]


@posix_only
def test_linked_folders_are_followed_once_and_loops_end(tmp_path):
    for name in ("root/real/1.png", "elsewhere/2.png", "beside.png"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    root = tmp_path / "root"
    links = {"alias": "real", "linked": "../elsewhere", "real/back": "..", "up": ".."}
    for name, target in (links | {"loop": "loop", "loop.png": "loop.png"}).items():
        (root / name).symlink_to(target)
    assert list_pictures([root]) == [
        root / name for name in ("linked/2.png", "loop.png", "real/1.png")
    ]
    with pytest.raises(OSError, match=r"loop\.png"):
        rc.read_image(root / "loop.png")


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def interrupted():
        with replacing(tmp_path / "a.txt") as partial:
            partial.write_text("half")
            raise KeyboardInterrupt

    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
