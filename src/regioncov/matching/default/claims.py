"""Places on a screen that some example plainly fits, where the others need not be measured."""

from dataclasses import dataclass, field

import numpy as np

from ...cells.candidates import Candidates, Table
from ...runtime.arrays import Array, Floats
from . import settings
from .search import Search


@dataclass(frozen=True)
class Claims(Table):
    centers: Floats = field(metadata={"shape": (2,)})
    sizes: Floats = field(metadata={"shape": (2,)})
    rank: Floats

    @classmethod
    def of(cls, search: Search, voted: Candidates) -> Claims:
        strong = voted[voted.score > settings.MIN_RANK_FOR_SEVERAL + settings.CLAIM_LEAD]
        return cls(
            strong.centers, np.outer(strong.scale, search.appearance.tight_size), strong.score
        )

    def beat(self, search: Search, voted: Candidates) -> Array:
        """Which candidates lie in a claim that is far ahead of them, and is no part of them."""
        is_inside = (np.abs(voted.centers[:, None] - self.centers) < self.sizes / 2).all(axis=2)
        is_part = (
            2 * np.sqrt(self.sizes.prod(axis=1)) < search.appearance.side * voted.scale[:, None]
        )
        is_ahead = self.rank > voted.score[:, None] + settings.CLAIM_LEAD
        return np.asarray((is_inside & ~is_part & is_ahead).any(axis=1))
