"""The kernels that sample a grid from a level of a pyramid, with 4 x 4 taps.

Both ways of sampling first blend four rows of the level, and then four columns of the result.
"""

import numpy as np

from ..runtime.arrays import Array, Floats, Ints, Singles, aligned
from ..runtime.compiling import inline, step
from ..runtime.elementary import maximum, minimum
from ..runtime.lanes import Lanes, View, floor, lanes, max_lane, to_float, to_int, transpose_fours
from .homographies import Homography, product, similarity

# A frame says where a grid lies in a level, in that level's pixels.
_START, _STRIDE, _LAST_X, _LAST_Y, _DEPTH = range(5)  # As in the level's own description.
_X, _Y, _X_ACROSS, _Y_ACROSS, _X_DOWN, _Y_DOWN = range(5, 11)  # The first sample, and the steps.
_TILT_ACROSS, _TILT_DOWN = 11, 12  # The steps of the divisor of perspective, which starts at 1.
_VARIANCE = 13  # What the taps must add.
FRAME_SIZE = 14

_WIDTH = 8
_RUN, _LONGEST_STEP = 136, 2.5  # The samples of an upright row that are made at once, and pixels.
_SKEWED_RUN, _SIXTEENS = 80, tuple(range(0, 16 * _WIDTH, 16))

# Where the parts of the scratch array start. Constant places spare the processor's registers.
_RAMP, _COLUMN, _ROW, _TAPS_ACROSS, _TAPS_DOWN, _BLENDED = (_RUN * k for k in (0, 1, 2, 3, 7, 11))


def sampling_scratch() -> Singles:
    scratch = aligned(_BLENDED + int(4 * _LONGEST_STEP + 1) * _RUN, dtype=np.float32, zero=True)
    scratch[:_WIDTH] = range(_WIDTH)
    return scratch


@step
def place_frame(
    level: Ints, grid: Homography, blur: float, rows: int, columns: int, frame: Floats
) -> None:
    """Fill a frame, given the homography from a grid's samples, about its middle, to the image."""
    shrink = 0.5 ** level[5]
    from_corner = similarity((1 - columns) / 2, (1 - rows) / 2, 1.0, 0.0)
    m = product(similarity(-0.5, -0.5, shrink, 0.0), product(grid, from_corner))
    frame[_START], frame[_STRIDE], frame[_DEPTH] = level[_START], level[_STRIDE], level[_DEPTH]
    frame[_LAST_X], frame[_LAST_Y] = level[2] - 1, level[3] - 1
    frame[_X], frame[_X_ACROSS], frame[_X_DOWN] = m[2] / m[8], m[0] / m[8], m[1] / m[8]
    frame[_Y], frame[_Y_ACROSS], frame[_Y_DOWN] = m[5] / m[8], m[3] / m[8], m[4] / m[8]
    frame[_TILT_ACROSS], frame[_TILT_DOWN] = m[6] / m[8], m[7] / m[8]
    frame[_VARIANCE] = (blur * shrink) ** 2 - 1 / 12


@step
def sample(
    buffer: Array,
    frame: Floats,
    colours: Singles,
    part: tuple[int, int, int, int],
    scratch: Singles,
    out: Singles,
) -> None:
    """Write a plane for each of the 1 or 3 rows of `colours`, row after row, and a little beyond.

    `part` is the top, the left, the rows and the columns of what is wanted of the frame's grid.
    """
    is_skewed = frame[_Y_ACROSS] or frame[_X_DOWN] or frame[_TILT_ACROSS] or frame[_TILT_DOWN]
    if is_skewed or not 0 < frame[_X_ACROSS] <= _LONGEST_STEP:
        _sample_any(buffer, frame, colours, part, scratch, out)
    else:
        _sample_upright(buffer, frame, colours, part, scratch, out)


@inline
def _taps(place: Lanes, variance: float) -> tuple[Lanes, ...]:
    """Linear interpolation, widened so that its variance is the same between any two pixels."""
    right = place - floor(place)
    left = 1.0 - right
    side = minimum(maximum(0.5 * (variance - left * right), 0.0), 1 / 3)
    return (
        side * left,
        left + side * (right - 2.0 * left),
        right + side * (left - 2.0 * right),
        side * right,
    )


@inline
def _places(frame: Floats, u: int, v: int, ramp: Lanes) -> tuple[Lanes, Lanes]:
    """Those of the samples from column `u` of row `v`, kept inside the level even if NaN."""
    x = (frame[_X] + frame[_X_ACROSS] * u + frame[_X_DOWN] * v) + frame[_X_ACROSS] * ramp
    y = (frame[_Y] + frame[_Y_ACROSS] * u + frame[_Y_DOWN] * v) + frame[_Y_ACROSS] * ramp
    if frame[_TILT_ACROSS] or frame[_TILT_DOWN]:
        divisor = 1 + frame[_TILT_ACROSS] * u + frame[_TILT_DOWN] * v
        inverse = 1.0 / maximum(divisor + frame[_TILT_ACROSS] * ramp, 1e-3)
        x, y = x * inverse, y * inverse
    return minimum(maximum(x, 0.0), frame[_LAST_X]), minimum(maximum(y, 0.0), frame[_LAST_Y])


@inline
def _keep_taps(taps: tuple[Lanes, ...], work: View, k: int) -> None:
    work[k], work[k + _RUN], work[k + 2 * _RUN], work[k + 3 * _RUN] = taps


@inline
def _kept_taps(work: View, k: int) -> tuple[Lanes, ...]:
    return work[k], work[k + _RUN], work[k + 2 * _RUN], work[k + 3 * _RUN]


@inline
def _blend_rows(
    stored: View, at: int, stride: int, taps: tuple[Lanes, ...], out: View, k: int
) -> None:
    upper = taps[0] * to_float(stored[at], out) + taps[1] * to_float(stored[at + stride], out)
    lower = taps[2] * to_float(stored[at + 2 * stride], out)
    out[k] = upper + (lower + taps[3] * to_float(stored[at + 3 * stride], out))


@inline
def _fours(at: View, starts: tuple[int, ...], skip: int) -> Lanes:
    """Four neighbouring values for each of eight samples, with a sample in each lane."""
    a, b, c, d, e, f, g, h = starts
    left = at[skip + a], at[skip + b], at[skip + c], at[skip + d]
    return transpose_fours(left, (at[skip + e], at[skip + f], at[skip + g], at[skip + h]))


@inline
def _blend_columns(
    scratch: Singles, starts: tuple[int, ...], skip: int, k: int, depth: int
) -> tuple[Lanes, ...]:
    """The red, green and blue of the run's samples from k, whose pixels are at `skip + starts`."""
    w0, w1, w2, w3 = _kept_taps(lanes(scratch, _WIDTH), _TAPS_ACROSS + k)
    blended = lanes(scratch, 4)
    first = _fours(blended, starts, skip)
    if depth == 1:
        grey = w0 * first[0] + w1 * first[1] + w2 * first[2] + w3 * first[3]
        return grey, grey, grey
    second, third = _fours(blended, starts, skip + 4), _fours(blended, starts, skip + 8)
    fourth = _fours(blended, starts, skip + 12)
    return (
        w0 * first[0] + w1 * second[0] + w2 * third[0] + w3 * fourth[0],
        w0 * first[1] + w1 * second[1] + w2 * third[1] + w3 * fourth[1],
        w0 * first[2] + w1 * second[2] + w2 * third[2] + w3 * fourth[2],
    )


@inline
def _mixed(mix: Singles, rgb: tuple[Lanes, ...]) -> Lanes:
    return mix[3] + mix[0] * rgb[0] + mix[1] * rgb[1] + mix[2] * rgb[2]


@inline
def _store_mixed(rgb: tuple[Lanes, ...], colours: Singles, out: View, k: int) -> None:
    out[0, k] = _mixed(colours[0], rgb)
    if len(colours) > 1:
        out[1, k], out[2, k] = _mixed(colours[1], rgb), _mixed(colours[2], rgb)


@inline
def _blend_own_rows(
    stored: View, start: int, stride: int, count: int, scratch: Singles, blended: View
) -> None:
    whole = scratch.view(np.int32)
    for k in range(count):
        at = start + whole[_ROW + k] * stride + whole[_COLUMN + k]
        down = _kept_taps(scratch, _TAPS_DOWN + k)
        _blend_rows(stored, at, stride, down, blended, _BLENDED + 16 * k)


@step
def _sample_any(
    buffer: Array,
    frame: Floats,
    colours: Singles,
    part: tuple[int, int, int, int],
    scratch: Singles,
    out: Singles,
) -> None:
    """Each sample has rows of its own. A vector holds its four pixels of one of them."""
    top, left, rows, columns = part
    work, whole = lanes(scratch, _WIDTH), lanes(scratch.view(np.int32), _WIDTH)
    start, stride, depth = int(frame[_START]), int(frame[_STRIDE]), int(frame[_DEPTH])
    # Three passes over a run, since the steps of one sample would wait for each other.
    for v in range(rows):
        for first in range(0, columns, _SKEWED_RUN):
            count = min(columns - first, _SKEWED_RUN)
            for k in range(0, count, _WIDTH):
                x, y = _places(frame, left + first + k, top + v, work[_RAMP])
                whole[_COLUMN + k], whole[_ROW + k] = depth * to_int(x), to_int(y)
                _keep_taps(_taps(x, frame[_VARIANCE]), work, _TAPS_ACROSS + k)
                _keep_taps(_taps(y, frame[_VARIANCE]), work, _TAPS_DOWN + k)
            if depth == 1:
                _blend_own_rows(lanes(buffer, 4), start, stride, count, scratch, lanes(scratch, 4))
            else:
                stored = lanes(buffer, 16)
                _blend_own_rows(stored, start, stride, count, scratch, lanes(scratch, 16))
            for k in range(0, count, _WIDTH):
                rgb = _blend_columns(scratch, _SIXTEENS, _BLENDED + 16 * k, k, depth)
                _store_mixed(rgb, colours, lanes(out, _WIDTH), v * columns + first + k)


@step
def _sample_upright(
    buffer: Array,
    frame: Floats,
    colours: Singles,
    part: tuple[int, int, int, int],
    scratch: Singles,
    out: Singles,
) -> None:
    """A row's samples share their rows of the level, and a column's share their taps."""
    top, left, rows, columns = part
    work, starts = lanes(scratch, _WIDTH), scratch[_COLUMN:].view(np.int32)
    stride, depth = int(frame[_STRIDE]), int(frame[_DEPTH])
    # From the right, so that what is written beyond a row's end is overwritten.
    for first in range((columns - 1) // _RUN * _RUN, -1, -_RUN):
        count = min(columns - first, _RUN)
        for k in range(0, count, _WIDTH):
            x, _ = _places(frame, left + first + k, top, work[_RAMP])
            lanes(starts, _WIDTH)[k] = depth * to_int(x)
            _keep_taps(_taps(x, frame[_VARIANCE]), work, _TAPS_ACROSS + k)
        skip = _BLENDED - starts[0]
        for v in range(rows):
            _, y = _places(frame, left, top + v, work[_RAMP])
            down, at = _taps(y, frame[_VARIANCE]), int(frame[_START]) + int(max_lane(y)) * stride
            for k in range(starts[0], starts[count - 1] + 4 * depth, _WIDTH):
                _blend_rows(lanes(buffer, _WIDTH), at + k, stride, down, work, skip + k)
            for k in range(0, count, _WIDTH):
                rgb = _blend_columns(scratch, _eight(starts, k), skip, k, depth)
                _store_mixed(rgb, colours, lanes(out, _WIDTH), v * columns + first + k)


@inline
def _eight(values: Array, k: int) -> tuple[int, ...]:
    left = values[k], values[k + 1], values[k + 2], values[k + 3]
    return left + (values[k + 4], values[k + 5], values[k + 6], values[k + 7])  # noqa: RUF005
