"""The classic search, beside `matchTemplate` over the same nine scales."""

import tempfile
from functools import partial

import numpy as np

import regioncov as rc

from .inputs import mosaic, vga
from .measuring import compare, compare_threads, peak_megabytes, seconds
from .rivals import match_template

find = partial(rc.find, method="classic")


def run(_):
    picture = vga()
    example = picture[150:214, 301:365].copy()
    theirs = seconds(lambda: match_template(example, picture))
    compare(
        "64 px in 640 x 480, four turns", seconds(lambda: find(example, picture)), OpenCV=theirs
    )
    upright = seconds(lambda: find(example, picture, angles=[0]))
    compare("The same, upright only, as OpenCV is", upright, OpenCV=theirs)
    large = mosaic()
    theirs = seconds(lambda: match_template(example, large))
    compare("64 px in 12 megapixels", seconds(lambda: find(example, large)), OpenCV=theirs)
    compare_threads("64 px in 12 megapixels", lambda: find(example, large))
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/large.npy", large)
        for side in (64, 400):
            peak = peak_megabytes(
                f"import numpy as np, regioncov as rc; p = np.load('{folder}/large.npy')\n"
                f"rc.find(p[900:, 1400:][:{side}, :{side}], p, method='classic')"
            )
            print(f"| Peak memory, {side} px in 12 megapixels | {peak:.0f} MB |")
