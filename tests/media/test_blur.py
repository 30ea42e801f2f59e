import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from regioncov.media.blur import gaussian_blur


@pytest.mark.parametrize(("border", "mode"), [("symmetric", "reflect"), ("edge", "nearest")])
@pytest.mark.parametrize("shape", [(1, 1), (5, 70), (131, 64)])
@pytest.mark.parametrize("radius", [0, 1, 12])
def test_equals_scipys(border, mode, shape, radius):
    plane = np.random.default_rng(0).random(shape, np.float32)
    expected = gaussian_filter(plane, 3, mode=mode, radius=radius)
    np.testing.assert_allclose(gaussian_blur(plane, 3, radius, border), expected, atol=1e-6)
