import contextlib
import json
import multiprocessing
import os
import shutil
import sqlite3
import time
from pathlib import Path

import numpy as np
import pytest
import scipy.ndimage
from click.testing import CliRunner
from PIL import Image

import regioncov as rc
from benchmarks import edits
from regioncov.cli.main import cli
from regioncov.media.pictures import Picture
from regioncov.retrieval import index as index_module
from regioncov.retrieval.signatures import signature
from regioncov.retrieval.sketches import VIEW, sketch
from regioncov.spd.stacks import unpack
from tests.helpers import METRICS, forbid_listing, photo, posix_only

NAMES = ["astronaut", "coffee", "chelsea", "rocket", "camera", "brick", "grass", "coins"]
forking = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "home/photos/sub").mkdir(parents=True)
    for number, name in enumerate(NAMES):
        Image.fromarray(photo(name, 240)).save(
            tmp_path / "home/photos" / ("sub" if number > 5 else "") / f"{name}.png"
        )
    return tmp_path / "home/photos"


@pytest.fixture
def index(photos):
    with rc.Index(photos.parent / "é #1?.db") as opened:
        opened.add(photos)
        yield opened


def many(folder, count):
    folder.mkdir()
    for k in range(count):
        Image.fromarray(photo()[3 * k :][:40, 2 * k :][:, :40]).save(folder / f"{k}.bmp")
    return folder


@pytest.mark.parametrize(
    "change",
    [
        lambda p: Image.fromarray(p).rotate(37, expand=True),
        lambda p: Image.fromarray(p).rotate(200),
        lambda p: p[:, ::-1],
        lambda p: Image.fromarray(p).reduce(4),
        lambda p: p[len(p) // 5 :][: len(p) * 7 // 10, 15 : 15 + 168],
        lambda p: scipy.ndimage.gaussian_filter(p, 4, axes=(0, 1)),
        lambda p: np.clip(p / 255 + np.random.default_rng(0).normal(0, 0.1, p.shape), 0, 1),
        lambda p: np.minimum(p / 255 + 0.2, 1),
    ],
)
def test_the_original_of_a_changed_copy_comes_first(index, change):
    for name in NAMES[:5]:
        assert index.search(change(photo(name, 240)), k=1)[0].path.stem == name


@pytest.mark.parametrize("edit", [edits.halved, edits.captioned, edits.on_a_phone])
def test_the_original_of_a_part_or_of_a_screenshot_comes_first(index, edit):
    rng = np.random.default_rng(0)
    for name in NAMES[:5]:
        (hit,) = index.search(edit(Image.fromarray(photo(name, 240)).convert("RGB"), rng), k=1)
        assert (hit.path.stem, hit.distance < 2.4) == (name, True)


def test_a_texture_finds_its_like_and_a_box_its_original(index):
    assert index.search(photo("brick")[:200, 300:500], k=3)[0].path.stem == "brick"
    collage = np.hstack([photo("coffee", 240), photo("rocket", 240)])
    hits = index.search(collage, k=99, box=[240, 0, 480, 160])
    assert (hits[0].path.stem, len(hits)) == ("rocket", len(NAMES))
    assert hits[0].distance < 1e-3


@pytest.mark.parametrize("metric", METRICS)
def test_one_descriptor_is_searched_exactly(photos, metric):
    with rc.Index(photos.parent / "one.db", features="xy+rgb", metric=metric) as made:
        made.add(photos)
    with rc.Index(photos.parent / "one.db") as index:
        query, *matrices = (
            unpack(index.recipe.row(Picture(photo(n, 240))), 5) for n in ["moon", *NAMES]
        )
        expected = np.sort(rc.distance(query, matrices, metric=metric))[:3]
        for _ in range(2):  # The second search is pruned.
            assert [hit.distance for hit in index.search(photo("moon", 240), 3)] == pytest.approx(
                expected
            )
    with pytest.raises(ValueError, match=r"was made with features x\+y\+r\+g\+b"):
        rc.Index(photos.parent / "one.db", features="lab")


def test_indexing_again_follows_the_folder(index, photos):
    assert index.add(photos) == (0, 0, 0, 8)
    (photos / "coffee.png").rename(photos / "cup.png")
    Image.fromarray(photo("moon", 200)).save(photos / "rocket.png")
    shutil.rmtree(photos / "sub")
    assert index.add(photos) == (1, 1, 3, 4)
    assert [index.search(photo(name), 1)[0].path.stem for name in ("coffee", "moon")] == [
        "cup",
        "rocket",
    ]
    assert (index.remove(photos / "cup.png"), len(index)) == (1, 5)


def test_an_unmounted_or_mistyped_folder_drops_nothing(index, photos):
    shutil.rmtree(photos / "sub")
    (photos / "sub").mkdir()
    assert index.add(photos).dropped == 0
    shutil.rmtree(photos)
    with pytest.raises(FileNotFoundError):
        index.add(photos)
    photos.mkdir()
    with pytest.raises(ValueError, match="holds no images"):
        index.add(photos)
    assert (len(index), index.remove(photos / "sub")) == (8, 2)


def test_photos_moved_out_of_a_subfolder_leave_no_ghosts(index, photos):
    for path in list((photos / "sub").iterdir()):
        path.rename(photos / f"moved {path.name}")
    assert index.add(photos) == (2, 0, 2, 6)
    assert index.duplicates() == []


def test_an_unmounted_drive_loses_nothing_though_its_photos_have_copies(index, photos):
    shutil.copy2(photos / "sub/grass.png", photos)
    index.add(photos)
    shutil.copy2(photos / "sub/coins.png", photos)
    shutil.rmtree(photos / "sub")
    (photos / "sub").mkdir()
    assert (index.add(photos), index.duplicates()) == ((1, 0, 0, 7), [])
    hits = index.search(photo("coins", 240), 2)
    assert [(hit.path.parent.name, hit.missing) for hit in hits] == [
        ("photos", False),
        ("sub", True),
    ]


def test_an_index_copied_without_its_photos_marks_them_and_pairs_none(index, photos, tmp_path):
    with rc.Index(shutil.copy(index.path, tmp_path / "copy.db")) as copy:
        assert copy.duplicates() == []
        copy.add(photos)
        assert (len(copy), copy.duplicates()) == (16, [])
    words = ["search", str(photos / "coffee.png"), "--db", str(copy.path), "-k", "2"]
    printed = CliRunner().invoke(cli, [*words, "--json"]).stdout.splitlines()
    assert [json.loads(line)["missing"] for line in printed] == [False, True]
    printed = CliRunner().invoke(cli, words).stdout.splitlines()
    assert [line.split()[1] for line in printed] == ["missing", "no", "yes"]


@posix_only
def test_the_names_of_one_file_are_not_duplicates(index, photos):
    (photos / "a link.png").symlink_to("coffee.png")
    (photos / "rocket 2.png").hardlink_to(photos / "rocket.png")
    index.add(photos)
    assert index.duplicates() == []
    shutil.copy(photos / "coffee.png", photos / "copy.png")
    index.add(photos)
    assert [[path.name for path in group] for group in index.duplicates()] == [
        ["coffee.png", "copy.png"]
    ]


def test_a_copy_replaced_since_indexing_is_not_offered(index, photos):
    shutil.copy(photos / "coffee.png", photos / "copy.png")
    index.add(photos)
    Image.fromarray(photo("moon", 100)).save(photos / "copy.png")
    assert index.duplicates() == []


@posix_only
def test_an_old_name_that_still_opens_the_file_is_dropped(index, photos):
    """As after a change of capitals, where the file system ignores them."""
    (photos / "sub").rename(photos / "renamed")
    (photos / "sub").symlink_to("renamed")
    assert index.add(photos) == (2, 0, 2, 6)


@posix_only
def test_a_linked_folder_is_indexed_kept_while_unmounted_and_removed(index, photos, tmp_path):
    drive = many(tmp_path / "drive", 3)
    (photos / "linked").symlink_to(drive)
    assert index.add(photos).added == 3
    drive.rename(tmp_path / "away")
    assert index.add(photos).dropped == 0
    (tmp_path / "away").rename(drive)
    assert index.remove(photos / "linked") == 3


def test_a_subfolder_that_cannot_be_listed_is_reported_and_loses_nothing(
    index, photos, monkeypatch
):
    forbid_listing(monkeypatch, "sub")
    Image.fromarray(photo("moon", 100)).save(photos / "moon.png")
    failed = []
    assert index.add(photos, on_error=lambda path, _: failed.append(path.name)) == (1, 0, 0, 6)
    assert (failed, len(index)) == (["sub"], 9)


def test_a_new_file_with_the_byte_that_sqlite_writes_on_exfat_is_empty(photos):
    (photos / "new.db").write_bytes(b"S")
    with rc.Index(photos / "new.db") as index:
        assert (len(index), index.add(photos).added) == (0, 8)


def test_an_index_opens_where_its_uri_would_have_a_host(index, monkeypatch):
    """As on a Windows share. SQLite refuses such a URI without using the network."""
    monkeypatch.setattr(Path, "as_uri", lambda path: f"file://share{path}")
    with rc.Index(index.path) as again:
        assert len(again) == 8


def test_a_collection_moves_with_its_index(index, photos):
    index.close()
    moved = photos.parent.rename(photos.parents[1] / "moved")
    with rc.Index(moved / index.path.name) as again:
        assert again.search(photo("coins"))[0].path == moved.resolve() / "photos/sub/coins.png"
        assert again.add(moved / "photos").unchanged == 8


@pytest.mark.parametrize("options", [{}, {"features": "rgb"}])
def test_duplicates(photos, options):
    Image.fromarray(photo("coffee", 500)[:, ::-1]).save(photos / "coffee 2.jpg")
    Image.fromarray(np.rot90(photo("coffee", 300))).save(photos / "coffee 3.png")
    for k in range(300):
        Image.fromarray(photo("moon", 32)).save(photos / f"sub/moon{k}.bmp")
    with rc.Index(photos.parent / "a.db", **options) as index:
        index.add(photos)
        assert [(group[0].stem[:4], len(group)) for group in index.duplicates()] == [
            ("coff", 3),
            ("moon", 300),
        ]


def test_other_files_are_refused_and_left_untouched(index, photos):
    index.close()
    newer, foreign = photos.parent / "newer.db", photos.parent / "foreign.db"
    shutil.copy(index.path, newer)
    for path, statement in ((newer, "PRAGMA user_version = 3"), (foreign, "CREATE TABLE mine (x)")):
        database = sqlite3.connect(path)
        database.execute(statement)
        database.close()
    (photos / "short").write_text("x")
    for path in (newer, foreign, photos / "coffee.png", photos / "short"):
        before = path.read_bytes()
        with pytest.raises(
            ValueError, match="format version 3" if path == newer else "not a regioncov index"
        ):
            rc.Index(path).add(photos)
        assert path.read_bytes() == before
    with pytest.raises(FileNotFoundError):
        rc.Index(photos / "none.db").search(photo())
    assert not (photos / "none.db").exists()


def test_a_cut_off_index_is_a_clear_error(index):
    index.close()
    index.path.write_bytes(index.path.read_bytes()[:-5000])
    with pytest.raises(ValueError, match="is damaged"):
        rc.Index(index.path).search(photo())


@pytest.mark.parametrize("file", ["version-1.db", "version-2.db"])
def test_a_stored_index_still_opens_and_agrees_with_todays_descriptors(tmp_path, file):
    with rc.Index(shutil.copy(Path(__file__).with_name(file), tmp_path)) as index:
        for name in ("astronaut", "camera"):
            hit = index.search(photo(name)[::4, ::4])[0]
            assert (hit.path, len(index)) == (tmp_path.resolve() / f"{name}.png", 2)
            assert hit.distance < 1e-3


def test_the_sketches_of_version_2_agree_with_todays(tmp_path):
    with rc.Index(shutil.copy(Path(__file__).with_name("version-2.db"), tmp_path)) as index:
        stored = index._store.sketches([1, 2])
    for key, name in enumerate(["astronaut", "camera"], 1):
        for field in ("box", "aspect", "pixels"):
            expected = sketch(Picture(photo(name)[::4, ::4]))[field].astype(float)
            np.testing.assert_allclose(
                stored[key][field], expected, atol=1e-6 + (field == "pixels")
            )


def as_version_1(index):
    index.close()
    with contextlib.closing(sqlite3.connect(index.path)) as database:
        database.executescript("DROP TABLE sketches; PRAGMA user_version = 1")


def test_version_1_is_read_untouched_and_brought_up_to_date_by_indexing_any_folder(index, photos):
    shutil.copy(photos / "coffee.png", photos / "copy.png")
    index.add(photos)
    as_version_1(index)
    before = index.path.read_bytes()
    assert (len(index.duplicates()), len(index.search(photo(), 99))) == (1, 9)
    assert index.path.read_bytes() == before
    (photos / "rocket.png").rename(photos.parent / "away.png")
    assert index.add(photos / "sub") == (0, 8, 0, 0)
    assert (len(index), index._store.unsketched()) == (9, {"photos/rocket.png"})


@pytest.mark.parametrize("views", [b"short", bytes(VIEW.itemsize), 7])
def test_a_damaged_sketch_is_a_clear_error(index, views):
    index._store._connection.execute("UPDATE sketches SET views = ?", (views,))
    with pytest.raises(ValueError, match="is damaged"):
        index.duplicates()


def test_turning_and_mirroring_leave_the_discs_as_they_are():
    discs = [signature(Picture(p))[:104] for p in (photo(), np.rot90(photo()), photo()[::-1])]
    np.testing.assert_allclose(discs[1:], [discs[0]] * 2, atol=1e-3)


def start_indexer(path, folder, before=lambda: None):
    def work():
        index_module._COMMIT_SECONDS = 0
        before()
        rc.Index(path).add(folder)

    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    return process


@forking
def test_killing_the_indexer_never_loses_or_damages(index, tmp_path):
    folder, path, counts = many(tmp_path / "many", 150), tmp_path / "killed.db", [0]
    for delay in np.random.default_rng(0).uniform(0, 0.04, 20):
        process = start_indexer(path, folder)
        time.sleep(delay)
        process.kill()
        process.join()
        with rc.Index(path) as opened:
            counts.append(len(opened))
            assert not counts[-1] or len(opened.search(photo(), 999)) == counts[-1]
    assert counts == sorted(counts)
    with rc.Index(path) as opened:
        assert opened.add(folder) == (150 - counts[-1], 0, 0, counts[-1])
    assert sqlite3.connect(path).execute("PRAGMA integrity_check").fetchone() == ("ok",)


@forking
def test_killing_an_upgrade_loses_nothing(index, tmp_path):
    index.add(folder := many(tmp_path / "many", 60))
    as_version_1(index)
    for delay in np.random.default_rng(0).uniform(0, 0.06, 8):
        process = start_indexer(index.path, folder)
        time.sleep(delay)
        process.kill()
        process.join()
        with rc.Index(index.path) as opened:
            assert len(opened.search(photo(), 999)) == 68
    assert index.add(folder).added == 0
    assert (len(index), index._store.unsketched()) == (68, set())


@forking
def test_two_indexers_and_a_search_at_once(index, tmp_path):
    index.close()  # A connection must not cross a fork.
    folder = many(tmp_path / "many", 100)
    processes = [start_indexer(index.path, folder) for _ in range(2)]
    while any(process.is_alive() for process in processes):
        assert index.search(photo("coffee", 240), 1)[0].path.stem == "coffee"
    assert [process.exitcode for process in processes] == [0, 0]
    assert len(index) == len(index.search(photo(), 999)) == 108


def test_a_full_disk_is_a_clear_error_and_loses_nothing(index, tmp_path):
    index._store._connection.execute("PRAGMA max_page_count = 1")
    with pytest.raises(OSError, match="disk is full"):
        index.add(many(tmp_path / "many", 100))
    assert len(index.search(photo(), 999)) == len(index) >= 8


def test_the_commands(photos):
    def run(*words):
        return CliRunner().invoke(
            cli, [*map(str, words), "--db", str(photos.parent / "a.db")], catch_exceptions=False
        )

    assert run("search", photos / "coffee.png").exit_code == 2
    (photos / "broken.jpg").touch()
    done = run("index", photos)
    assert (done.exit_code, done.stdout) == (
        2,
        "8 added, 0 refreshed, 0 dropped, 0 unchanged, 8 total\n",
    )
    assert "broken.jpg is empty" in done.stderr
    done = run(
        "search", photos / "coffee.png", "-k", 3, "--json", "--out", photos.parent / "sheet.png"
    )
    assert json.loads(done.stdout.splitlines()[0]) == {
        "distance": 0,
        "path": str(photos.resolve() / "coffee.png"),
    }
    assert rc.read_image(photos.parent / "sheet.png").shape == (230, 760, 3)
    assert (
        "would replace the input"
        in run("search", photos / "coffee.png", "-k", 1, "--out", photos / "brick.png").stderr
    )
    assert run("search", "--duplicates").exit_code == 1
