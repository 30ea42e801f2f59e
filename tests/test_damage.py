"""Our own files, damaged at random: each still works, or gives an error that names it."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import regioncov as rc
from regioncov.media.image_writer import write_image
from regioncov.media.metadata import read_metadata
from regioncov.media.tables import read_boxes
from tests.helpers import encode, photo

TESTS = Path(__file__).parent
ARCHIVES = [
    *sorted(TESTS.glob("learn/version-1/*.model")),
    Path(rc.__file__).parent / "restoration/default.dictionary",
]
SMALL = photo("coffee", 90)


def use(path):
    loaded = rc.load(path)
    if isinstance(loaded, rc.PatchDictionary):
        return rc.upscale(SMALL, 2, dictionary=loaded)
    return (
        loaded.find(SMALL, threshold=0).xyxy if hasattr(loaded, "find") else loaded.predict([SMALL])
    )


def mutations(content, count):
    random = np.random.default_rng(0)
    for _ in range(count):
        changed, kind = bytearray(content), random.integers(3)
        # The ends hold the headers and the directories.
        place = int(len(content) * random.beta(0.25, 0.25)) % len(content)
        if kind == 0:
            changed[place] ^= 1 << random.integers(8)
        elif kind == 1:
            changed[place : place + 40] = random.bytes(40)
        else:
            del changed[place:]
        yield bytes(changed)


def outcomes(function, path, contents):
    for content in contents:
        path.write_bytes(content)
        try:
            yield function(path)
        except (ValueError, OSError) as error:
            yield error


@pytest.mark.parametrize("source", ARCHIVES, ids=lambda path: path.name)
def test_a_damaged_archive_is_refused_or_unharmed(source, tmp_path):
    expected = use(source)
    for outcome in outcomes(use, tmp_path / "hurt", mutations(source.read_bytes(), 60)):
        assert "hurt" in str(outcome) or np.array_equal(outcome, expected)


def edits(source):
    with zipfile.ZipFile(source) as file:
        members = {name: file.read(name) for name in file.namelist()}
    header = json.loads(members["header.json"])
    changes = [
        {"header.json": json.dumps(header | {key: value})}
        for key in header
        for value in (None, -1, "x", [], [[1, 2], [3]], 1e300, [10**6, -5])
    ]
    for name in members.keys() - {"header.json"}:
        array = np.load(io.BytesIO(members[name]))
        for value in (
            array[:-1],
            array[..., :-1],
            array[None],
            array.astype(int) + 99,
            array * np.nan,
            -array,
            array.astype(object),
        ):
            np.save(stream := io.BytesIO(), value)
            changes.append({name: stream.getvalue()})
    for change in changes:
        with zipfile.ZipFile(stream := io.BytesIO(), "w") as file:
            for name, content in (members | change).items():
                file.writestr(name, content)
        yield stream.getvalue()


@pytest.mark.parametrize("source", ARCHIVES, ids=lambda path: path.name)
def test_an_edited_archive_is_refused_on_opening_or_is_safe_to_use(source, tmp_path):
    results = list(outcomes(use, tmp_path / "hurt", edits(source)))
    errors = [str(result) for result in results if isinstance(result, Exception)]
    assert len(errors) > len(results) / 2
    assert [error for error in errors if "hurt" not in error] == []


def test_a_newer_archive_says_so(tmp_path):
    with zipfile.ZipFile(tmp_path / "new", "w") as file:
        file.writestr("header.json", '{"format": "regioncov", "version": 99}')
    with pytest.raises(ValueError, match=r"version 99\. Upgrade"):
        rc.load(tmp_path / "new")


def test_a_damaged_index_is_refused_or_searched(tmp_path):
    def search(path):
        with rc.Index(path) as index:
            return [hit.distance for hit in index.search(SMALL)]

    content = (TESTS / "retrieval/version-1.db").read_bytes()
    for outcome in outcomes(search, tmp_path / "hurt", filter(None, mutations(content, 200))):
        assert "hurt" in str(outcome) or np.isfinite(outcome).all()


def test_a_damaged_table_is_refused_or_read(tmp_path):
    (tmp_path / "a.jpg").write_bytes((TESTS.parent / "examples/coffee.jpg").read_bytes())
    content = b"image,x0,y0,x1,y1\n" + b"a.jpg,10,20,130,140\n" * 4
    for outcome in outcomes(read_boxes, tmp_path / "hurt", mutations(content, 300)):
        assert "hurt" in str(outcome) or all(row.boxes[0][2] > row.boxes[0][0] for row in outcome)


@pytest.mark.parametrize("name", ["hurt.tif", "hurt.tiff", "hurt.jpg", "hurt.png"])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_damaged_picture_is_refused_or_copied_with_its_metadata(tmp_path, name):
    def copy(path):
        pixels = list(rc.read_video(path)).pop() if "tif" in name else rc.read_image(path)
        write_image(pixels, tmp_path / f"copy{path.suffix}", read_metadata(path))
        return pixels

    tiny, exif = SMALL[:6, :8], Image.Exif()
    exif.update({0x0112: 6, 0x011A: 300, 0x011B: 300, 0x8769: {0x829A: 0.5}, 0x8825: {1: "N"}})
    if name == "hurt.tiff":
        tifffile.imwrite(tmp_path / name, np.stack([tiny * np.uint16(257)] * 2), compression="lzw")
    else:
        Image.fromarray(tiny).save(tmp_path / name, exif=exif.tobytes())
    for outcome in outcomes(copy, tmp_path / name, mutations((tmp_path / name).read_bytes(), 300)):
        assert "hurt" in str(outcome) or outcome.size


@pytest.mark.parametrize("name", ["hurt.mp4", "hurt.mkv"])
def test_a_damaged_video_is_refused_or_read(tmp_path, name):
    content = encode(tmp_path / name, [np.roll(SMALL, k, 1) for k in range(20)]).read_bytes()
    for outcome in outcomes(
        lambda p: list(rc.read_video(p)), tmp_path / name, mutations(content, 150)
    ):
        assert "hurt" in str(outcome) or len({frame.shape for frame in outcome}) == 1
