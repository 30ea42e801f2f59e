"""The semantic method's time, beside one pass of its network over 1,024 tokens, and its memory."""

import time

import numpy as np
import skimage.data
from PIL import Image

import regioncov as rc
from regioncov.matching.semantic.network import PATCH

from .inputs import mosaic
from .measuring import cpu_seconds, duration, report_search_memory

NEEDS_SEMANTIC = True


def run(_):
    left, right, _ = skimage.data.stereo_motorcycle()
    example, absent = left[60:460, 100:700], skimage.data.horse()
    picture = np.array(Image.fromarray(skimage.data.rocket()).resize((1280, 720)))
    picture[380:680, 60:500] = Image.fromarray(right[:, ::-1]).resize((440, 300))
    finder, other = (rc.Finder(one, method="semantic") for one in (example, absent))
    scene = rc.Scene(picture)
    one_pass = cpu_seconds(lambda: finder.matcher.network(picture[: 32 * PATCH, : 32 * PATCH]))
    print(f"| One pass over 1,024 tokens | {duration(one_pass)} |")
    for case, function in {
        "1280 x 720, found": lambda: finder.find(picture),
        "The same, with preparing the example": lambda: rc.find(
            example, picture, method="semantic"
        ),
        "The same in a Scene that has its tokens": lambda: finder.find(scene),
        "1280 x 720, absent": lambda: other.find(picture),
    }.items():
        taken = cpu_seconds(function)
        print(f"| {case} | {duration(taken)} | {taken / one_pass:.2f} passes |", flush=True)
    large, started = mosaic(), time.process_time()
    other.find(large)
    taken = time.process_time() - started
    print(f"| 12 megapixels, absent | {duration(taken)} | {taken / one_pass:.0f} passes |")
    report_search_memory("12 megapixels, absent", absent, large, "semantic")
