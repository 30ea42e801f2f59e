"""The parts of the semantic method that need no network, and so no extra."""

import itertools
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import regioncov as rc
from regioncov.matching.semantic import settings
from regioncov.matching.semantic.layout import Layout
from regioncov.matching.semantic.levels import levels
from regioncov.matching.semantic.network import PATCH
from regioncov.matching.semantic.proposals import areas
from regioncov.matching.semantic.statistics import Gaussian
from regioncov.matching.semantic.tokens import Tokens, unit
from tests.helpers import photo


def test_the_distances_are_mahalanobis_ones():
    vectors = np.random.default_rng(0).normal(size=(20, 30)).astype(np.float32) / 5
    inverse = np.linalg.inv(np.cov(vectors.T, bias=True) + settings.SHRINKAGE * np.eye(30))
    expected = [offset @ inverse @ offset for offset in vectors - vectors.mean(axis=0)]
    np.testing.assert_allclose(Gaussian.of(vectors).squared_distances(vectors), expected, 1e-4)


def test_a_layout_correlates_each_part_with_its_own_tokens():
    random = np.random.default_rng(0)
    parts, grid = unit(random.normal(size=(4, 4, 40))), unit(random.normal(size=(20, 24, 40)))
    grid[5:13, 10:18] = parts.repeat(2, axis=0).repeat(2, axis=1)
    plain = Gaussian(np.zeros(40, np.float32), np.eye(40, dtype=np.float32))
    layout = Layout(SimpleNamespace(parts=parts, size=(30, 30)), plain, grid)
    centred = unit(parts - parts.mean(axis=(0, 1)))
    products = [
        grid[4 + y, 7 + x] @ centred[y // 2, x // 3]
        for y, x in itertools.product(range(8), range(12))
    ]
    expected = np.mean(products) * np.sqrt(96 / (96 + settings.CHANCE_TOKENS))
    assert layout.correlation(np.array([7.0, 4, 19, 12])) == pytest.approx(expected, abs=1e-6)
    boxes, correlations = layout.peaks(2, 24)
    np.testing.assert_allclose(boxes[correlations.argmax()], [10, 5, 18, 13], atol=0.5)


def test_areas_are_outlined_at_a_share_of_their_own_peak():
    heat = np.zeros((10, 12), np.float32)
    heat[1:4, 1:6], heat[6:9, 8:10], heat[8, 1] = 0.7, 1, 0.2
    tokens = Tokens(heat[..., None], heat, np.array([100.0, 0, 220, 100]))
    boxes, peaks = areas(heat, tokens, 0.5)
    np.testing.assert_allclose(boxes, [[180, 60, 200, 90], [110, 10, 160, 40]])
    np.testing.assert_allclose(peaks, [1, 0.7])


class MeanColours:
    """Stands in for the network. A token does not depend on its tile, so seams would show."""

    position_axes = np.zeros((1, 3), np.float32)

    def __call__(self, pixels):
        return np.asarray(Image.fromarray(pixels).reduce(PATCH), np.float32).reshape(-1, 3)


def test_tiles_join_into_the_grid_of_the_whole_picture():
    scene = rc.Scene(photo("coffee", 1500))
    overview, fine = levels(MeanColours(), scene, 30)
    assert (overview.tokens.shape, fine.tokens.shape) == ((23, 34), (64, 96))
    whole = Tokens.on_grid(MeanColours(), fine.image, fine.tokens.window, 96, 64)
    np.testing.assert_allclose(fine.tokens.colours, whole.colours, atol=0.01)
    np.testing.assert_allclose(fine.tokens.grid, whole.grid, atol=0.05)
    assert len(list(levels(MeanColours(), scene, 300))) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "semantic", "scales": [1]}, "takes no scales or angles"),
        ({"method": "semantic", "angles": [0]}, "takes no scales or angles"),
        ({"method": "semantic", "metric": "riemann"}, 'Only method="classic" takes metric'),
        ({"network": "folder"}, 'Only method="semantic" takes a network'),
    ],
)
def test_an_option_that_cannot_be_used_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        rc.Finder(photo("coffee", 60), **options)


def test_without_the_extra_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match=r"regioncov\[semantic\].*pip install.*whl/cpu"):
        rc.Finder(photo("coffee", 60), method="semantic")


def test_the_other_methods_never_import_pytorch():
    code = """
import sys, numpy as np, regioncov as rc, regioncov.cli.main
picture = np.random.default_rng(0).random((60, 60, 3))
assert rc.find(picture[:20, :20], picture)
rc.Finder(picture, method="classic")
assert not {"torch", "transformers", "huggingface_hub"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
