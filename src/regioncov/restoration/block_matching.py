"""Block matching: finding the patches of an image that are most like one of its own.

A patch is named by its top-left pixel's place in a flat plane. Keys shortlist the patches of a
window, and their pixels choose among those.
"""

from ..runtime.arrays import Ints, Singles
from ..runtime.compiling import inline, step
from ..runtime.elementary import maximum
from ..runtime.lanes import full, lane_bits, lanes, max_lane, sum_lanes, trailing_zeros, where

PATCH = 8
WINDOW = 48
WIDTH = 16
FAR = 1e30

_BISECTIONS = 24


@step
def key_distances(
    keys: Singles, offsets: Ints, own: int, corner: int, rows: int, stride: int, out: Singles
) -> None:
    """From the patch `own` to `rows` rows of WINDOW patches. A key's entries lie at `offsets`."""
    values, result = lanes(keys, WINDOW), lanes(out, WINDOW)
    for row in range(0, rows, 2):
        first, second = corner + row * stride, corner + min(row + 1, rows - 1) * stride
        a = b = full(values, 0.0)
        for offset in offsets:
            wanted = keys[own + offset]
            u, v = values[first + offset] - wanted, values[second + offset] - wanted
            a, b = a + u * u, b + v * v
        result[row * WINDOW], result[(row + 1) * WINDOW] = a, b


@inline
def pixel_distance(plane: Singles, a: int, b: int, stride: int) -> float:
    rows = lanes(plane, PATCH)
    total = full(rows, 0.0)
    for row in range(PATCH):
        difference = rows[a + row * stride] - rows[b + row * stride]
        total += difference * difference
    result: float = sum_lanes(total)
    return result


@inline
def _count_within(distances: Singles, length: int, limit: float) -> int:
    values = lanes(distances, WIDTH)
    total = full(values, 0.0)
    for k in range(0, length, WIDTH):
        total += where(values[k] <= limit, full(values, 1.0), 0.0)
    return int(sum_lanes(total))


@step
def pick_nearest(distances: Singles, length: int, least: int, most: int, picks: Ints) -> int:
    """List from `least` to `most` of the smallest values, found by bisection, and say how many.

    None that is FAR is picked. The array is padded here to whole lanes.
    """
    values = lanes(distances, WIDTH)
    values[length] = FAR
    largest = full(values, 0.0)
    for k in range(0, length, WIDTH):
        largest = maximum(where(values[k] < FAR, values[k], 0.0), largest)
    low, high = 0.0, float(max_lane(largest))
    for _ in range(_BISECTIONS):
        middle = low + (high - low) * (0.5 if low else 0.25)
        count = _count_within(distances, length, middle)
        if count < least:
            low = middle
        else:
            high = middle
            if count <= most:
                break
    count = 0
    for nearer in (True, False):  # Ties come last, since they may not all fit.
        for k in range(0, length, WIDTH):
            below = values[k] <= (low if low else -0.5)
            bits = lane_bits(below if nearer else (values[k] <= high) & ~below)
            while bits and count < most:
                picks[count] = k + trailing_zeros(bits)
                count, bits = count + 1, bits & (bits - 1)
    return count
