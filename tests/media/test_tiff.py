import numpy as np
import pytest
import tifffile
from PIL import Image

import regioncov as rc
from regioncov.media.image_reader import image_size

DEEP = np.random.default_rng(0).integers(0, 65536, (20, 30, 4), np.uint16)
RGB, GREY = DEEP[..., :3], DEEP[..., 0]
STACK = np.stack([RGB >> shift for shift in (4, 5, 6, 7, 8)])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


def assert_reads_as(path, expected):
    np.testing.assert_array_equal(rc.read_image(path), expected, strict=True)
    assert image_size(path) == expected.shape[1::-1]


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", ["u1", "u2", "f4", "f8"])
@pytest.mark.parametrize("layout", ["grey", "contig", "separate"])
@pytest.mark.parametrize(
    "settings", [{}, {"tile": (16, 16), "compression": "zlib"}, {"compression": "lzw"}]
)
def test_every_layout_gives_the_stored_values(path, order, dtype, layout, settings):
    expected = (GREY if layout == "grey" else RGB).astype(dtype)
    stored = np.moveaxis(expected, 2, 0) if layout == "separate" else expected
    colours = {} if layout == "grey" else {"photometric": "rgb", "planarconfig": layout}
    tifffile.imwrite(path, stored, byteorder=order, **colours, **settings)
    assert_reads_as(path, expected)


@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("u2", 65535), ("f4", 1)])
def test_min_is_white(path, dtype, white):
    stored = (GREY / 65535 * white).astype(dtype)
    tifffile.imwrite(path, stored, photometric="miniswhite")
    assert_reads_as(path, white - stored)


@pytest.mark.parametrize(
    ("dtype", "values", "result"),
    [
        ("i1", [-128, 127], "f4"),
        ("i2", [0, 4095], "u2"),
        ("u4", [1, 2**31 + 2**30], "f4"),
        ("f2", [0.25, 1], "f4"),
    ],
)
def test_other_types_keep_their_values(path, dtype, values, result):
    tifffile.imwrite(path, np.array([values], dtype))
    assert_reads_as(path, np.array([values], result))


def test_extra_samples_are_alpha_only_if_they_say_so(path):
    tifffile.imwrite(path, DEEP[..., :2], photometric="minisblack", extrasamples=["unassalpha"])
    assert_reads_as(path, DEEP[..., [0, 0, 0, 1]])
    tifffile.imwrite(path, DEEP, photometric="rgb", extrasamples=["unspecified"])
    assert_reads_as(path, RGB)
    premultiplied = np.array([[[10, 20, 51, 51], [0, 0, 0, 0]]], np.uint8)
    tifffile.imwrite(path, premultiplied, photometric="rgb", extrasamples=["assocalpha"])
    assert_reads_as(path, np.array([[[50, 100, 255, 51], [0, 0, 0, 0]]], np.uint8))


@pytest.mark.parametrize("subifds", [None, 1])
def test_a_thumbnail_is_neither_the_picture_nor_a_frame(path, subifds):
    with tifffile.TiffWriter(path) as file:
        file.write(np.zeros((4, 6, 3), np.uint8), subfiletype=1, subifds=subifds)
        file.write(RGB)
    assert_reads_as(path, RGB)
    np.testing.assert_array_equal(list(rc.read_video(path)), [RGB])


def test_a_palette_picture_after_a_thumbnail(path):
    palette = np.repeat(np.arange(255, -1, -1, dtype=np.uint16)[None] * 257, 3, axis=0)
    with tifffile.TiffWriter(path) as file:
        file.write(np.zeros((4, 6), np.uint8), subfiletype=1)
        file.write(GREY.astype(np.uint8), colormap=palette)
    assert_reads_as(path, np.dstack([255 - GREY.astype(np.uint8)] * 3))


@pytest.mark.parametrize("compression", ["group4", "packbits"])
def test_a_fax(path, compression):
    Image.fromarray(GREY > 30000).save(path, compression=compression)
    assert_reads_as(path, (GREY > 30000) * np.uint8(255))


@pytest.mark.parametrize(
    ("stack", "settings"),
    [
        (STACK, {}),
        (STACK, {"compression": "zlib"}),
        (STACK[..., 0], {"imagej": True}),
        (STACK[..., 0], {"imagej": True, "truncate": True, "byteorder": ">"}),
    ],
)
def test_a_stack_gives_every_frame_and_an_error_if_it_is_cut_short(path, stack, settings):
    tifffile.imwrite(path, stack, **settings)
    np.testing.assert_array_equal(list(rc.read_video(path)), stack, strict=True)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ValueError, match=r"a\.tif cannot be read"):
        list(rc.read_video(path))


def test_the_frames_of_a_signed_stack_have_one_type(path):
    stack = np.array([[[1, 2]], [[-1, 2]]], np.int16)
    tifffile.imwrite(path, stack, photometric="minisblack")
    assert [(frame.dtype, frame.tolist()) for frame in rc.read_video(path)] == [
        (np.float32, frame) for frame in stack.tolist()
    ]
