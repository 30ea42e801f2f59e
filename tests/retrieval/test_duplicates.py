import csv
import io
import itertools
import json
import os
import shutil

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from PIL import ExifTags, Image, ImageDraw, ImageFont, ImageOps

import regioncov as rc
from benchmarks.lookalikes import MAKERS
from regioncov.cli.main import cli
from regioncov.media.pictures import Picture
from regioncov.retrieval.duplicates.comparison import Decoded, compare
from regioncov.retrieval.duplicates.files import examine
from regioncov.retrieval.duplicates.proposals import propose
from regioncov.retrieval.sketches import sketch
from tests.helpers import photo, posix_only

NAMES = ["astronaut", "coffee", "chelsea", "rocket"]


def picture(name="coffee", width=320):
    return Image.fromarray(photo(name, width))


def lettered(image, text="Summer by the harbour", place=(20, 30)):
    image = image.copy()
    ImageDraw.Draw(image).text(place, text, "yellow", ImageFont.load_default(18))
    return image


def captioned(image, text="Wide words from end to end of it"):
    page = ImageOps.expand(image, (0, 0, 0, 44), "white")
    ImageDraw.Draw(page).text((2, image.height + 8), text, "black", ImageFont.load_default(22))
    return page


EDITS = {
    "recompressed": lambda image: image,
    "smaller": lambda image: image.reduce(2),
    "marked": lettered,
    "grey": lambda image: image.convert("L"),
    "stretched": lambda image: image.resize((image.width * 4 // 5, image.height)),
    "bordered": lambda image: ImageOps.expand(image, 24, "white"),
    "marked below": captioned,
    "cropped": lambda image: image.crop((28, 4, image.width - 6, image.height - 20)),
    "mirrored": ImageOps.mirror,
    "turned": lambda image: image.rotate(90, expand=True),
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "photos").mkdir()
    return tmp_path / "photos"


def copies(folder, images=None, **options):
    """The groups, as a mapping from name to changes for each. Later files are newer."""
    for age, (name, image) in enumerate((images or {}).items()):
        image.save(folder / name, quality=85, compress_level=1)
        os.utime(folder / name, (1e9 + age,) * 2)
    with rc.Index(folder.parent / "a.db") as index:
        index.add(folder)
        groups = index.copies(**options)
    assert all(
        [copy.keep for copy in group] == [True] + [False] * len(group[1:]) for group in groups
    )
    return [{copy.path.name: copy.differs for copy in group} for group in groups]


@pytest.mark.parametrize("name", NAMES)
def test_each_edit_joins_its_original_and_is_named(folder, name):
    """All at once, so the crop is not among the original's nearest."""
    edited = {f"{word}.jpg": edit(picture(name)) for word, edit in EDITS.items()}
    others = {f"other {other}.png": picture(other) for other in NAMES if other != name}
    expected = {"original.png": (), **{f"{word}.jpg": (word.split()[0],) for word in EDITS}}
    assert copies(folder, {"original.png": picture(name), **edited, **others}) == [expected]


@pytest.mark.parametrize("kind", MAKERS)
def test_one_layout_with_other_contents_is_no_duplicate_but_its_copy_is(folder, kind):
    photos = (picture(name).rotate(turn) for turn in (0, 35) for name in NAMES)
    family = list(MAKERS[kind](np.random.default_rng(5), photos))
    images = {f"{number}.png": image for number, image in enumerate(family)}
    assert [set(group) for group in copies(folder, images | {"0.jpg": family[0]})] == [
        {"0.png", "0.jpg"}
    ]


def test_a_reduced_page_that_could_be_either_of_two_joins_neither(folder):
    images = {}
    for digit in "68":
        images[f"{digit}.png"] = page = Image.new("L", (600, 600), "white")
        lines = ["Bread and coffee for the harbour 12.50"] * 12 + [f"Total 15{digit}.00"]
        ImageDraw.Draw(page).text((30, 30), "\n".join(lines), 0, ImageFont.load_default(10))
    images["small.png"] = images["8.png"].resize((230, 230), Image.Resampling.BILINEAR)
    assert not any("6.png" in group for group in copies(folder, images))


def test_groups_do_not_chain_along_a_pan(folder):
    wide = picture("astronaut", 400)
    views = {f"{x}.png": wide.crop((x, 0, x + 300, 300)) for x in range(0, 100, 12)}
    assert copies(folder, views) == []


def test_a_second_exposure_with_a_slightly_other_framing_is_no_crop(folder):
    scene = picture("astronaut", 200)
    views = {"a.png": scene.crop((0, 0, 190, 190)), "b.png": scene.crop((0, 0, 184, 184))}
    assert copies(folder, views) == [{"a.png": (), "b.png": ("cropped",)}]
    assert copies(folder, {"b.png": views["b.png"].resize((190, 190))}) == []


def test_a_closer_shot_with_more_pixels_is_no_crop(folder):
    scene = picture("astronaut", 400)
    views = {"wide.png": scene.resize((300, 300)), "close.png": scene.crop((10, 10, 380, 380))}
    assert copies(folder, views) == []


@pytest.mark.parametrize("turn", [None, Image.Transpose.ROTATE_90, Image.Transpose.FLIP_LEFT_RIGHT])
def test_a_copy_of_the_same_size_is_compared_pixel_on_pixel(folder, turn):
    marked = lettered(picture())
    picture().save(folder / "a.png")
    (marked if turn is None else marked.transpose(turn)).save(folder / "b.png")
    files = [folder / "a.png", folder / "b.png"]
    links = propose([sketch(Picture(path)) for path in files])
    pose = compare(*(Decoded(examine(files[k])) for k in links.pairs[0]), links.poses[0]).pose
    assert (pose == pose.round()).all()
    np.testing.assert_allclose(pose, links.poses[0], atol=0.02)


def test_a_second_exposure_in_slightly_other_light_is_no_copy(folder):
    scene = photo("camera", 128)
    light = 5 * np.sin(np.arange(128) / 9)[:, None] * np.cos(np.arange(128) / 11)
    relit = np.clip(scene + light + 0.5, 0, 255).astype(np.uint8)
    assert copies(folder, {"a.png": Image.fromarray(scene), "b.png": Image.fromarray(relit)}) == []


@pytest.mark.parametrize(
    ("second", "fraction", "joined"),
    [
        ("05", "20", True),
        ("05", None, True),
        (None, None, True),
        ("05", "45", False),
        ("06", "20", False),
    ],
)
def test_the_shots_of_a_burst_are_told_apart_by_their_times(folder, second, fraction, joined):
    for quality, time in ((95, ("05", "20")), (85, (second, fraction))):
        tags = (exif := Image.Exif()).get_ifd(ExifTags.IFD.Exif)
        if time[0]:
            tags[ExifTags.Base.DateTimeOriginal] = f"2024:06:01 12:30:{time[0]}"
        if time[1]:
            tags[ExifTags.Base.SubsecTimeOriginal] = time[1]
        picture().save(folder / f"{quality}.jpg", quality=quality, exif=exif)
    assert len(copies(folder)) == joined


@pytest.mark.parametrize("name", NAMES)
def test_small_outlined_and_translucent_text_is_a_mark(folder, name):
    original, font = picture(name), ImageFont.load_default
    small, outlined = original.copy(), original.copy()
    ImageDraw.Draw(small).text((90, 120), "Photo by north studio", "white", font(10))
    ImageDraw.Draw(outlined).text(
        (30, 150), "SEE YOU LATER", "white", font(20), stroke_width=1, stroke_fill="black"
    )
    translucent = Image.blend(original, lettered(original), 0.5)
    images = {"small.jpg": small, "outlined.jpg": outlined, "translucent.jpg": translucent}
    expected = {"original.png": (), **dict.fromkeys(images, ("marked",))}
    assert copies(folder, {"original.png": original, **images}) == [expected]


def test_two_things_in_one_row_are_no_line_of_text(folder):
    visited = picture("rocket")
    for x in (20, 250):
        visited = lettered(visited, "HH", (x, 30))
    assert copies(folder, {"a.png": picture("rocket"), "b.png": visited}) == []


def test_a_dull_photograph_joins_its_copy_in_a_bright_border(folder):
    dull = picture("gravel", 200).point(lambda level: 20 + level // 4)
    images = {"a.png": dull, "b.png": ImageOps.expand(dull, 17, "white")}
    assert copies(folder, images) == [{"a.png": (), "b.png": ("bordered",)}]


def test_every_copy_is_one_of_the_kept_file_and_not_only_of_another_copy(folder):
    whole = picture("astronaut", 400)
    crops = {f"{k}.png": ImageOps.crop(whole, round(200 * (1 - 0.88**k))) for k in range(5)}
    groups = copies(folder, crops)
    assert groups
    for kept, *others in ([int(name[0]) for name in group] for group in groups):
        assert all(kept < other <= kept + 2 for other in others)


def test_two_captions_are_not_copies_of_each_other(folder):
    images = {f"{k}.png": captioned(picture(), f"Table {k} is free today") for k in (3, 8)}
    assert copies(folder, images) == []


@pytest.mark.parametrize("ink", [0, 128, 255])
def test_a_transparent_margin_is_no_evidence_and_hides_nothing(folder, ink):
    images = {}
    for corners in (3, 4, 5):
        images[f"{corners}.png"] = image = Image.new("RGBA", (200, 200), (ink, ink, ink, 0))
        ImageDraw.Draw(image).regular_polygon((100, 100, 20), corners, fill=(ink, ink, ink, 255))
    images["3.png"].save(folder / "copy.tif")
    assert [set(group) for group in copies(folder, images)] == [{"3.png", "copy.tif"}]


def test_files_that_differ_after_their_first_frame_are_not_copies(folder):
    first = picture()
    for turn in (90, 180):
        for suffix in ("gif", "tif"):
            first.save(
                folder / f"{turn}.{suffix}", save_all=True, append_images=[first.rotate(turn)]
            )
    shutil.copy(folder / "90.gif", folder / "same.gif")
    assert copies(folder) == [{"90.gif": (), "same.gif": ("identical",)}]


def test_deep_pictures_that_look_alike_when_stretched_are_not_copies(folder):
    for gain in (3, 9):
        tifffile.imwrite(folder / f"{gain}.tif", gain * photo("camera", 200).astype(np.uint16))
    assert copies(folder) == []


def test_the_larger_is_kept_though_it_is_newer_and_has_fewer_bytes(folder):
    images = {"small.bmp": picture(width=200), "large.jpg": picture()}
    assert copies(folder, images) == [{"large.jpg": (), "small.bmp": ("smaller",)}]


def test_a_threshold_only_leaves_copies_out(folder):
    images = {"a.png": picture(), "b.jpg": picture(), "c.jpg": EDITS["bordered"](picture())}
    assert [list(group) for group in copies(folder, images, threshold=0.3)] == [["a.png", "b.jpg"]]
    assert len(copies(folder, {"d.png": picture("rocket")}, threshold=99)[0]) == 3
    with pytest.raises(ValueError, match="threshold must be"):
        copies(folder, threshold=float("nan"))


def test_a_file_overwritten_at_the_same_size_is_judged_as_it_is_now(folder):
    assert copies(folder, {"a.bmp": picture(), "b.bmp": picture()})
    picture("rocket").resize(picture().size).save(folder / "b.bmp")
    with rc.Index(folder.parent / "a.db") as index:
        assert index.copies() == []
        (folder / "b.bmp").write_bytes(bytes((folder / "a.bmp").stat().st_size))
        assert index.copies() == []


def test_tiny_and_blank_pictures_join_only_their_like(folder):
    shapes = itertools.product([(1, 1), (3, 400), (64, 64)], ["white", "red"])
    images = {f"{size[0]}{ink}.png": Image.new("RGB", size, ink) for size, ink in shapes}
    groups = copies(folder, images | {"again.png": images["1red.png"]})
    assert groups == [{"1red.png": (), "again.png": ("identical",)}]


@posix_only
def test_the_rows_and_the_review_page(folder):
    def run(*words):
        words = ["search", "--duplicates", "--db", folder.parent / "a.db", *words]
        return CliRunner().invoke(cli, list(map(str, words)), catch_exceptions=False)

    odd, page = '<img src=x onerror="alert(1)">.jpg', folder.parent / "review.html"
    copies(folder, {"a.png": picture(), odd: picture().reduce(2)})
    before = {path: path.read_bytes() for path in folder.iterdir()}
    rows = list(map(json.loads, run("--json", "--out", page).stdout.splitlines()))
    assert rows[1] == {
        "group": 1,
        "path": str(folder.resolve() / odd),
        "keep": False,
        "differs": "smaller",
        "width": 160,
        "height": 107,
        "bytes": len(before[folder / odd]),
    }
    assert next(csv.reader(io.StringIO(run("--csv").stdout))) == list(rows[0])
    assert run().stdout.splitlines()[1].split()[:4] == ["1", "keep", "320", "213"]
    text = page.read_text("utf-8")
    assert text.count("<img") == text.count('<img src="data:image/jpeg') == 2
    assert "&lt;img src=x" in text
    assert "1 spare copy in 1 group," in text
    assert f'href="{(folder.resolve() / "a.png").as_uri()}" target="_blank"' in text
    assert before == {path: path.read_bytes() for path in folder.iterdir()}

    (folder / odd).unlink()
    assert run("--out", page).exit_code == 1
    assert "<img" not in page.read_text("utf-8")
    page.write_text("Mine")
    assert (run("--out", page).exit_code, page.read_text()) == (2, "Mine")
