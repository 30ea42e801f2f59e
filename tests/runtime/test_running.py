import gc
import multiprocessing
import os
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import regioncov as rc
from regioncov.runtime.pool import thread_count
from tests.helpers import photo, random_boxes


def python(code, **settings):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **settings)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def workload():
    picture = np.hstack([photo(), photo("immunohistochemistry")])
    matrices = rc.describe(picture, random_boxes(7000, 1024, 512))
    return [
        matrices,
        rc.distance(matrices, matrices[0]),
        rc.pairwise_distances(matrices[:300], metric="logeuclid"),
        rc.mean(matrices[:50]),
        *rc.nearest(matrices[:300], matrices, k=3),
        rc.find(picture[90:150, 180:260], picture, limit=3, threshold=0).corners,
    ]


def assert_identical(first, second):
    for a, b in zip(first, second, strict=True):
        np.testing.assert_array_equal(a, b)


def test_results_do_not_depend_on_threads_or_on_other_callers():
    with rc.threads(1):
        expected = workload()
    with rc.threads(3):
        assert_identical(workload(), expected)
    with ThreadPoolExecutor(3) as callers:
        for result in [callers.submit(workload) for _ in range(3)]:
            assert_identical(result.result(), expected)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_gets_threads_of_its_own():
    with rc.threads(2):
        expected = workload()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert_identical(pool.apply_async(workload).get(120), expected)


def test_thread_settings(monkeypatch):
    monkeypatch.setenv("REGIONCOV_THREADS", "5")
    with rc.threads(3):
        assert thread_count() == 3
    assert thread_count() == 5
    monkeypatch.setenv("REGIONCOV_THREADS", "many")
    with pytest.raises(ValueError, match="REGIONCOV_THREADS must be a whole number"):
        thread_count()


def test_import_and_help_load_nothing_heavy():
    code = """import sys, regioncov, regioncov.cli.main as main
main.cli(["find", "--help"], standalone_mode=False)
print({"numba", "numpy", "PIL", "rich"} & set(sys.modules))"""
    assert python(code).endswith("set()")


def test_every_public_name_loads():
    assert all(callable(getattr(rc, name)) for name in rc.__all__)


def test_works_when_no_folder_is_writable():
    code = """import tempfile, numpy as np
def refuse(*args, **keywords): raise PermissionError(13, "Read-only")
tempfile.TemporaryFile = refuse  # How Numba tries each folder; root could write to any.
import regioncov as rc
from regioncov.descriptors.stencils import fill_features
total = rc.feature_map(np.ones((2, 2)), features="gray").sum()
print(total, type(fill_features._cache).__name__)"""
    assert python(code) == "4.0 NullCache"


def test_the_cache_notices_an_edit_to_a_step_in_another_file(tmp_path):
    header = "from regioncov.runtime.compiling import kernel, step\n"
    (tmp_path / "outer.py").write_text(
        header + "from inner import value\n@kernel\ndef run(): return value()"
    )
    for number in ("1", "20"):
        (tmp_path / "inner.py").write_text(header + f"@step\ndef value(): return {number}")
        assert python("import outer; print(outer.run())", cwd=tmp_path) == number


@pytest.mark.parametrize(
    "job",
    [
        rc.describe,
        lambda p: rc.find(p[:40, :40, ::-1], p),
        lambda p: rc.find(p[:40, :40], p, method="classic"),
    ],
)
def test_a_picture_is_let_go_without_waiting_for_the_garbage_collector(job):
    job(photo().copy())  # Compiling does make cycles.
    picture = photo().copy()
    alive = weakref.ref(picture)
    gc.disable()
    try:
        with rc.threads(1):
            job(picture)
        del picture
        assert alive() is None
    finally:
        gc.enable()
