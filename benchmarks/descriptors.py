"""`describe`, beside a loop over `numpy.cov` on ready features, and the blur beside SciPy's."""

import numpy as np
from scipy.ndimage import gaussian_filter

import regioncov as rc
from regioncov.media.blur import gaussian_blur

from .inputs import boxes, mosaic, vga
from .measuring import compare, compare_threads, seconds


def run(_):
    picture = vga()
    chosen, features = boxes(picture, 10_000), rc.feature_map(picture)

    def loop():
        return [np.cov(features[y0:y1, x0:x1].reshape(-1, 9).T) for x0, y0, x1, y1 in chosen]

    ours = seconds(lambda: rc.describe(picture, chosen))
    compare("10,000 boxes of 64 px in 640 x 480", ours, NumPy=seconds(loop))
    whole = seconds(lambda: np.cov(features.reshape(-1, 9).T))
    compare("The whole of 640 x 480", seconds(lambda: rc.describe(picture)), NumPy=whole)
    plane = picture[:256, :256, 0].astype(np.float32)
    ours = seconds(lambda: gaussian_blur(plane, 4, 16, "symmetric"))
    compare("Gaussian blur of 256 x 256", ours, SciPy=seconds(lambda: gaussian_filter(plane, 4)))
    large = mosaic()
    spread = boxes(large, 100_000)
    compare_threads("100,000 boxes in 12 megapixels", lambda: rc.describe(large, spread))
