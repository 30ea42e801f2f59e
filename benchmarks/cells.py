"""`find` with nothing set, beside `matchTemplate` over nine scales."""

from functools import partial

import regioncov as rc
from regioncov.media.boxes import iou

from .inputs import mosaic, photographs, recompressed, screenshot, vga
from .measuring import compare, compare_threads, report_search_memory, seconds
from .rivals import match_template


def present_and_absent(case, picture, box, stranger):
    example = picture[box[1] : box[3], box[0] : box[2]].copy()
    changed = recompressed((picture * 0.9 + 8).astype(picture.dtype))
    theirs = seconds(partial(match_template, example, changed))
    for kind, searched in (("relit and recompressed", changed), ("an exact copy", picture)):
        assert iou(rc.find(example, searched).xyxy[0], box) > 0.9
        compare(f"{case}, {kind}", seconds(partial(rc.find, example, searched)), OpenCV=theirs)
    stranger = stranger[: len(example), : len(example)].copy()
    assert not rc.find(stranger, changed)
    turning = seconds(partial(match_template, stranger, changed, turns=range(4)), 0)
    compare(
        f"{case}, absent (OpenCV: four turns too)",
        seconds(partial(rc.find, stranger, changed)),
        OpenCV=turning,
    )
    return example, changed


def run(_):
    astronaut = photographs()[0]
    present_and_absent("64 px in 640 x 480", vga(), (301, 150, 365, 214), astronaut[100:, 200:])
    large, case = mosaic(), "400 px in 12 megapixels"
    inputs = present_and_absent(case, large, (1400, 900, 1800, 1300), astronaut[:, ::-1])
    report_search_memory(case, *inputs, "cells")
    inputs = present_and_absent(
        "24 px icon in a 4K screenshot", *screenshot(), astronaut[340:, 130:]
    )
    compare_threads("24 px icon in a 4K screenshot", partial(rc.find, *inputs))
