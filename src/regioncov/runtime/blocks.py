"""Moving between rows, where each item is contiguous, and blocks, where each item is a lane."""

from typing import Any

from numba import types
from numba.extending import intrinsic

from .arrays import Floats, Ints
from .compiling import inline, step
from .lanes import Lanes, View, lanes, prefetch, transpose

LANES = 32
"""Items worked on in SIMD lanes. Several registers' worth hides the latency of a division."""

TILE = 8

type Width = tuple[int, ...]
"""A number of lanes as the length of a tuple, so that Numba compiles a kernel for each."""


@intrinsic  # type: ignore[untyped-decorator]
def lane_count(_: Any, width: Any) -> Any:
    """The length of a `Width`, as the constant that `lanes` and `triangle` need."""
    count = len(width)
    return types.IntegerLiteral(count)(width), lambda context, *_: context.get_constant(
        types.intp, count
    )


@inline
def transposed_tile(source: View, rows: Ints | tuple[int, ...], column: int) -> Lanes:
    """Read 8 x 8 values from the given rows, and return their columns."""
    return transpose(
        (
            source[rows[0], column],
            source[rows[1], column],
            source[rows[2], column],
            source[rows[3], column],
            source[rows[4], column],
            source[rows[5], column],
            source[rows[6], column],
            source[rows[7], column],
        )
    )


@inline
def eight_from(first: int) -> tuple[int, ...]:
    return first, first + 1, first + 2, first + 3, first + 4, first + 5, first + 6, first + 7


@inline
def store_tile(target: View, row: int, column: int, tile: Lanes) -> None:
    target[row, column], target[row + 1, column] = tile[0], tile[1]
    target[row + 2, column], target[row + 3, column] = tile[2], tile[3]
    target[row + 4, column], target[row + 5, column] = tile[4], tile[5]
    target[row + 6, column], target[row + 7, column] = tile[6], tile[7]


@inline
def pick_run(picks: Ints, first: int, count: int) -> None:
    """Choose consecutive rows for a block. Spare lanes repeat the last of `count` rows."""
    for lane in range(len(picks)):
        picks[lane] = min(first + lane, count - 1)


@inline
def pick_listed(picks: Ints, listed: Ints, first: int) -> None:
    for lane in range(len(picks)):
        picks[lane] = listed[min(first + lane, len(listed) - 1)]


@step
def gather(rows: Floats, picks: Ints, block: Floats) -> None:
    """Set `block[:, lane] = rows[picks[lane]]`."""
    size = rows.shape[1]
    if min(size, len(picks)) < TILE:
        for lane in range(len(picks)):
            for entry in range(size):
                block[entry, lane] = rows[picks[lane], entry]
        return
    source, target = lanes(rows, TILE), lanes(block, TILE)
    for lane in range(0, len(picks), TILE):
        chosen = picks[lane:]
        ahead = (chosen[0] + len(picks)) * size
        for start in range(0, size, TILE):
            # The next block's rows usually follow, and tiles read them in no order that the
            # processor can foresee.
            for line in range(TILE):
                prefetch(rows, ahead + (start + line) * TILE)
            entry = min(start, size - TILE)  # The last tile overlaps the one before.
            store_tile(target, entry, lane, transposed_tile(source, chosen, entry))


@step
def scatter(block: Floats, rows: Floats, first: int) -> None:
    """Set `rows[first + lane] = block[:, lane]`, as far as `rows` goes."""
    size, count = rows.shape[1], min(block.shape[1], len(rows) - first)
    tiled = count - count % TILE if size >= TILE else 0
    source, target = lanes(block, TILE), lanes(rows, TILE)
    for lane in range(0, tiled, TILE):
        for start in range(0, size, TILE):
            entry = min(start, size - TILE)
            tile = transposed_tile(source, eight_from(entry), lane)
            store_tile(target, first + lane, entry, tile)
    for lane in range(tiled, count):
        for entry in range(size):
            rows[first + lane, entry] = block[entry, lane]
