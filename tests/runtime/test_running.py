import gc
import multiprocessing
import os
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_info, threadpool_limits

import regioncov as rc
from regioncov.learn import KernelKMeans
from regioncov.runtime.pool import _pool, run_with_helpers, thread_count
from tests.helpers import photo, random_boxes, random_spd


def python(code, **settings):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **settings)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_helpers_do_each_item_once_even_when_every_worker_waits_for_the_caller():
    done, lock = [], threading.Lock()

    def wait(_):
        with lock:
            return len(done)

    with rc.threads(3):
        with lock:
            waiting = _pool(2).map(wait, range(2))
            run_with_helpers(done.append, range(50))
        assert list(waiting) == [50, 50]
    assert sorted(done) == list(range(50))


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
from regioncov.descriptors.feature_kernels import fill_features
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


KERNEL = "from regioncov.runtime.compiling import kernel\n@kernel\ndef run(): return {}"
RUN = "import module; print(module.run(), sum(module.run.stats.cache_hits.values()))"


def test_old_machine_code_never_runs_after_a_failed_write(tmp_path):
    (tmp_path / "module.py").write_text(KERNEL.format(1))
    assert python(RUN, cwd=tmp_path) == "1 0"
    (tmp_path / "module.py").write_text(KERNEL.format(20))
    full_disk = """from numba.core.caching import IndexDataCacheFile
def refuse(*arguments): raise OSError(28, "No space left on device")
IndexDataCacheFile._save_data = refuse
"""
    runs = [python(code, cwd=tmp_path) for code in (full_disk + RUN, RUN, RUN)]
    assert runs == ["20 0", "20 0", "20 1"]


@pytest.mark.parametrize(("suffix", "kept"), [("nbi", 0), ("nbi", 60), ("nbc", 0), ("nbc", 60)])
def test_a_damaged_cache_is_compiled_and_written_again(tmp_path, suffix, kept):
    (tmp_path / "module.py").write_text(KERNEL.format(7))
    settings = {"cwd": tmp_path, "env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}}
    python(RUN, **settings)
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(path.read_bytes()[:kept])
    assert [python(RUN, **settings) for _ in range(2)] == ["7 0", "7 1"]


def native_threads(api):
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == api}


def test_blas_is_limited_even_if_it_was_not_yet_loaded():
    code = """import regioncov as rc, threadpoolctl
with rc.threads(1):
    import scipy.linalg
    print({library["num_threads"] for library in threadpoolctl.threadpool_info()})"""
    assert python(code, env=os.environ | {"OPENBLAS_NUM_THREADS": "2"}) in ("{1}", "set()")


def test_the_limit_on_blas_lasts_until_the_last_block_ends():
    code = """import scipy.linalg, threadpoolctl
from regioncov.runtime.blas import limit_blas
def show(): print(*{library["num_threads"] for library in threadpoolctl.threadpool_info()})
threadpoolctl.threadpool_limits(3)
first, second = limit_blas(1), limit_blas(2)  # As two threads might open and close them.
first.__enter__(); second.__enter__(); show()
first.__exit__(None, None, None); show()
second.__exit__(None, None, None); show()
with limit_blas(8): show()"""
    if not native_threads("blas"):
        pytest.skip("this BLAS has no threads to set")
    assert python(code).split() == ["1", "2", "3", "3"]


def test_k_means_keeps_to_the_threads(monkeypatch):
    seen, fit = [], KMeans.fit
    monkeypatch.setattr(KMeans, "fit", lambda *a: seen.append(native_threads("openmp")) or fit(*a))
    with threadpool_limits(2, "openmp"), rc.threads(1):
        KernelKMeans(2).fit(random_spd(9, 3))
    assert seen == [{1}]
