import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from regioncov.runtime.compiling import kernel
from regioncov.runtime.fixed_point import (
    LONGEST_DATA,
    LONGEST_WEIGHTS,
    Weights,
    data_pairs,
    four_from,
    four_products,
)
from regioncov.runtime.lanes import lanes


@kernel
def _products(planes, pairs, doubled, bias, out):
    values, data = lanes(planes, 32), lanes(pairs, 32)
    for k in range(len(planes) // 2):
        data[32 * k] = data_pairs(values[2 * k], values[2 * k + 1], data)
    sums = four_products(data, 0, 32, doubled, len(planes) // 2, four_from(data, bias))
    for row in range(4):
        lanes(out, 32)[row] = sums[row]


def test_products_are_those_of_the_rounded_values_at_the_longest_lengths():
    random, out = np.random.default_rng(0), np.empty((4, 32), np.int16)
    for size in [2, 16, 36] * 20:
        rows, planes = random.normal(size=(4, size)), random.normal(size=(size, 32))
        rows *= LONGEST_WEIGHTS / np.linalg.norm(rows, axis=1, keepdims=True)
        planes = (planes * LONGEST_DATA / np.linalg.norm(planes, axis=0)).astype(np.float32)
        weights, pairs = Weights.rounded(rows), np.empty(16 * size, np.int16)
        _products(planes, pairs, weights.doubled(), weights.bias.sum(1, np.int16), out)
        np.testing.assert_array_equal(out, np.rint(rows) @ np.floor(planes + np.float32(0.5)))


def test_a_processor_without_the_x86_instruction_gives_the_same(tmp_path):
    name = test_products_are_those_of_the_rounded_values_at_the_longest_lengths.__name__
    code = f"import runpy; runpy.run_path({str(Path(__file__))!r})[{name!r}]()"
    settings = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", code], env=os.environ | settings, check=True)
