"""`find` on exact copies, on two threads, and in memory."""

from functools import partial

import regioncov as rc

from .grid import SEARCHES, Setting, inputs
from .inputs import mosaic, recompressed, vga
from .measuring import compare_threads, duration, report_search_memory, seconds


def run(_):
    large = mosaic()
    for case, picture, (x, y, side) in (
        ("64 px in 640 x 480", vga(), (301, 150, 64)),
        ("400 px in 12 megapixels", large, (1400, 900, 400)),
    ):
        example = picture[y : y + side, x : x + side].copy()
        spent = duration(seconds(partial(rc.find, example, picture)))
        print(f"| An exact copy, {case} | {spent} |")
    report_search_memory(case, example, recompressed(large), "cells")
    for setting in (Setting(False, 1280, 720, 40), Setting(True, 1920, 1080, 24)):
        for search in SEARCHES[::2]:
            find = partial(rc.find, *inputs(setting, search, grey=False)[:2])
            compare_threads(f"{setting}, {search}", find)
