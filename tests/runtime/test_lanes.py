import numpy as np
import pytest

from regioncov.runtime.blocks import LANES, gather, scatter
from regioncov.runtime.compiling import kernel
from regioncov.runtime.elementary import exp, first_quadrant_angle, inverse_root, log
from regioncov.runtime.lanes import lanes


@kernel
def elementary(x, y, out):
    for i in range(0, len(x), 8):
        lanes(out, 8)[0, i] = log(lanes(x, 8)[i])
        lanes(out, 8)[1, i] = exp(lanes(y, 8)[i])
        lanes(out, 8)[3, i] = inverse_root(lanes(x, 8)[i], 3)
        lanes(out, 8)[4, i] = inverse_root(lanes(x, 8)[i], 5)
        lanes(out, 8)[2, i] = first_quadrant_angle(abs(lanes(y, 8)[i]), lanes(x, 8)[i])


@kernel
def through_a_block(rows, picks, block, out):
    gather(rows, picks, block)
    scatter(block, out, 0)


def test_elementary_functions_equal_numpys():
    rng = np.random.default_rng(0)
    x, y = np.exp(rng.normal(0, 20, 800)), rng.normal(0, 20, 800)
    x[:8] = 1 + np.arange(-4, 4) * 1e-9
    out = np.empty((5, 800))
    elementary(x, y, out)
    np.testing.assert_allclose(
        out, [np.log(x), np.exp(y), np.arctan2(abs(y), x), 1 / np.cbrt(x), x**-0.2], rtol=1e-14
    )


@pytest.mark.parametrize("size", [1, 7, 8, 9, 45])
@pytest.mark.parametrize("count", [1, 11, LANES])
def test_rows_survive_a_trip_through_a_block(size, count):
    rng = np.random.default_rng(size)
    rows, picks = rng.random((50, size)), rng.integers(0, 50, LANES)
    block, out = np.empty((size, LANES)), np.empty((count, size))
    through_a_block(rows, picks, block, out)
    np.testing.assert_array_equal(block.T, rows[picks])
    np.testing.assert_array_equal(out, rows[picks[:count]])


def test_half_of_each_series_is_enough_for_float32():
    x, y = np.exp(np.linspace(-20, 20, 800, dtype="f")), np.linspace(-9, 9, 800, dtype="f")
    out = np.empty((5, 800), np.float32)
    elementary(x, y, out)
    expected = [np.log(x), np.exp(y), np.arctan2(abs(y), x), 1 / np.cbrt(x), x**-0.2]
    np.testing.assert_allclose(out, expected, rtol=2e-6)
