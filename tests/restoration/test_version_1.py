from pathlib import Path

import numpy as np
import pytest

import regioncov as rc

FOLDER = Path(__file__).parent / "version-1"


@pytest.mark.parametrize("factor", [2, 3, 4])
def test_a_version_1_dictionary_enlarges_as_it_did(factor):
    dictionary = rc.load(FOLDER / "text.dictionary")
    enlarged = rc.upscale(FOLDER / "1.png", factor, dictionary=dictionary)
    expected = rc.read_image(FOLDER / f"{factor}.png")
    # On another processor, a patch that is almost as near to a second key may take that one.
    assert np.mean(abs(enlarged.astype(int) - expected) <= 1) > 0.99
