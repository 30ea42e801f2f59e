"""Contact sheets."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..runtime.arrays import Array
from ..runtime.pool import imap
from .drawing import displayable
from .image_reader import read_reduced
from .pictures import Picture

MAX_TILES = 240

_SIDE, _CAPTION, _GAP, _COLUMNS = 180, 34, 8, 6


def contact_sheet(tiles: Sequence[tuple[Path, str]]) -> Array:
    """The first `MAX_TILES` images, each above its note and its name."""
    tiles, font = tiles[:MAX_TILES], ImageFont.load_default(13)
    pitch = (_SIDE + _GAP, _SIDE + _CAPTION + _GAP)
    counts = (min(len(tiles), _COLUMNS), -(-len(tiles) // _COLUMNS))
    sheet = Image.new("RGB", (counts[0] * pitch[0] + _GAP, counts[1] * pitch[1] + _GAP), "white")
    for index, tile in enumerate(imap(_tile, [path for path, _ in tiles])):
        path, note = tiles[index]
        name = "".join(letter if letter.isprintable() else "?" for letter in path.name)
        ImageDraw.Draw(tile).text((0, _SIDE + 2), f"{note}\n{name}", "black", font, spacing=2)
        row, column = divmod(index, _COLUMNS)
        sheet.paste(tile, (_GAP + column * pitch[0], _GAP + row * pitch[1]))
    return np.array(sheet)


def thumbnail(path: Path, side: int) -> Image.Image | None:
    """The image fitted into a square, or None if it cannot be read."""
    try:
        image = Image.fromarray(displayable(Picture(read_reduced(path, side))))
    except OSError, ValueError:  # It may be on a disk that is not mounted.
        return None
    scale = side / max(image.size)
    return image.resize([max(round(scale * length), 1) for length in image.size])


def _tile(path: Path) -> Image.Image:
    tile = Image.new("RGB", (_SIDE, _SIDE + _CAPTION), "white")
    if image := thumbnail(path, _SIDE):
        tile.paste(image, ((_SIDE - image.width) // 2, _SIDE - image.height))
    else:
        tile.paste("lightgrey", (0, 0, _SIDE, _SIDE))
    return tile
