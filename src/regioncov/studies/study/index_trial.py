"""A trial of an index on everyday edits, before other descriptors are recommended for it.

The paper's transforms keep an image's middle where it is, so a descriptor can win them all and
still lose a copy that was cropped or mirrored.
"""

import io
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from ...media.drawing import displayable
from ...media.pictures import Picture
from ...retrieval.ranking import Contents
from ...retrieval.recipes import Recipe
from ...runtime.arrays import Array
from ...runtime.pool import imap
from .plan import Source

_MOST_INDEXED, _MOST_EDITED = 1000, 50
_LONGEST_SIDE = 640


class EditTrial(NamedTuple):
    """How many copies were searched for, and how many had their original come first."""

    copies: int
    found: int
    found_by_default: int


def trial_on_edited_copies(recipe: Recipe, sources: Sequence[Source], seed: int) -> EditTrial:
    chosen = [sources[k] for k in np.random.default_rng(seed).permutation(len(sources))]
    chosen, recipes = chosen[:_MOST_INDEXED], (recipe, Recipe())

    def described(source: Source) -> list[Array]:
        picture = Picture(_reduced(source))
        return [each.row(picture) for each in recipes]

    rows = zip(*imap(described, chosen), strict=True)
    indexes = [
        Contents(each, np.arange(len(chosen)), np.array(own))
        for each, own in zip(recipes, rows, strict=True)
    ]

    def hits(place: int) -> list[list[bool]]:
        copies = map(Picture, _edited(_reduced(chosen[place])))
        return [[index.nearest(copy, 1)[1][0] == place for index in indexes] for copy in copies]

    found = np.concatenate([hits(place) for place in range(min(len(chosen), _MOST_EDITED))])
    return EditTrial(len(found), *found.sum(axis=0).tolist())


def _reduced(source: Source) -> Image.Image:
    image = Image.fromarray(displayable(Picture(source.image)))
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    return image


def _edited(image: Image.Image) -> Iterator[Image.Image]:
    yield ImageOps.mirror(image)
    yield image.rotate(90, expand=True)
    yield image.rotate(20, Image.Resampling.BILINEAR, expand=True)
    yield image.crop((image.width // 5, image.height // 5, image.width, image.height))
    yield image.reduce(2)
    yield ImageEnhance.Brightness(image).enhance(1.25)
    image.save(compressed := io.BytesIO(), "JPEG", quality=30)
    yield Image.open(compressed)
