"""The classic search, beside `matchTemplate` over the same nine scales."""

from functools import partial

import regioncov as rc

from .inputs import mosaic, vga
from .measuring import compare, compare_threads, report_search_memory, seconds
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
    for side in (64, 400):
        report_search_memory(
            f"{side} px in 12 megapixels", large[900:, 1400:][:side, :side], large, "classic"
        )
