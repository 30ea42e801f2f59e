"""Cutting a grid into tiles, which bound memory and are the pieces that threads share."""

import itertools


def spans(extent: int, size: int) -> list[range]:
    """Consecutive ranges of `size` items, the last perhaps shorter, that cover `extent`."""
    return [range(start, min(start + size, extent)) for start in range(0, extent, size)]


def even_size(extent: int, largest: int) -> int:
    """The size of the fewest equal spans that cover `extent`."""
    return -(-extent // -(-extent // largest))


def tiles(shape: tuple[int, int], tile_shape: tuple[int, int]) -> list[tuple[range, range]]:
    """The rows and the columns of each tile."""
    return list(itertools.product(spans(shape[0], tile_shape[0]), spans(shape[1], tile_shape[1])))
