"""The default matcher, on maps of covariance cells. This file puts its stages in order."""

import functools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...cells.appearance import Appearance
from ...cells.candidates import Candidates, Freedom
from ...cells.example import Example
from ...cells.proposals import Scanner, TemplateStore
from ...cells.scene import Scene, as_scene
from ...cells.suppression import distinct
from ...media.pictures import Picture
from ...runtime.arrays import Floats, Progress, Singles
from ..matches import Matches
from . import odds
from .context import Context
from .exact import exact_copies
from .judging import Judge

_HAIR = 0.3  # Pixels by which a corner may move to give a round scale, angle or place.


class CellMatcher:
    """An example, and what has been worked out from it."""

    threshold = odds.THRESHOLD

    def __init__(self, example: Example) -> None:
        self.example, self.appearance = example, Appearance(example)
        self.context = Context(*example.frame) if example.frame else None
        self._templates: TemplateStore = {}

    def __reduce__(self) -> tuple[object, ...]:
        return CellMatcher, (self.example,)

    @functools.cached_property
    def _blurred(self) -> "CellMatcher | None":
        picture = self.appearance.out_of_focus()
        return None if picture is None else CellMatcher(Example(picture, None))

    def _scanner(self, scene: Scene, freedom: Freedom) -> Scanner:
        return Scanner(self.appearance, self._templates, scene, freedom)

    def heatmap(self, picture: Picture, scales: Floats | None, angles: Floats | None) -> Singles:
        return self._scanner(as_scene(picture), Freedom.of(scales, angles)).heatmap()

    def search(
        self,
        picture: Picture,
        scales: Floats | None,
        angles: Floats | None,
        limit: int | None,
        threshold: float,
        progress: Progress | None,
    ) -> Matches:
        scene, freedom = as_scene(picture), Freedom.of(scales, angles)
        found = (
            self._exact_copies(scene, limit) if freedom.allows_own_pose else Candidates.joined([])
        )
        enough = limit or math.inf
        if self._count(found, math.inf, freedom) >= enough:
            return self._placed(found, freedom)
        scanner, judge = self._scanner(scene, freedom), Judge(self.appearance, scene, freedom)
        wanted = math.inf if limit == 1 else odds.log_odds(threshold)
        for scales in scanner.rounds():
            work = scanner.tiles(scales)
            peaks = _reported(scanner.peaks(work), len(work), progress)
            accepted = 0
            for batch in scanner.batches(peaks, several=limit != 1):
                found = Candidates.joined([found, self._judged(judge, batch, wanted, found.top)])
                before, accepted = accepted, self._count(found, wanted, freedom)
                if accepted == before or accepted >= enough:
                    break
            if self._count(found, odds.CONVINCING, freedom) >= enough:
                break
        if found.top < odds.CONVINCING and freedom.allows_own_pose and self._blurred:
            found = Candidates.joined([found, self._blurred._as_blurred_copies(scene)])
        return self._placed(found, freedom)

    def _count(self, found: Candidates, least: float, freedom: Freedom) -> int:
        """How many different objects have at least these log-odds."""
        return len(distinct(self._placed(found[found.score >= least], freedom).corners))

    def _exact_copies(self, scene: Scene, limit: int | None) -> Candidates:
        if self.appearance.literal is None:
            return Candidates.joined([])
        pixels, counted = self.appearance.literal
        # Copies may overlap, and up to three of four may then be suppressed.
        corners = exact_copies(pixels, counted, scene.shown.pixels, limit and 4 * limit - 3)
        x, y = (corners + self.appearance.tight_size / 2).T
        ones = np.ones(len(x))
        return Candidates(x, y, ones, 0 * ones, np.zeros(len(x), np.int64), math.inf * ones)

    def _judged(self, judge: Judge, batch: Candidates, wanted: float, to_beat: float) -> Candidates:
        copies, views = judge.judge(batch, wanted, to_beat)
        if self.context and len(views):
            views = views.unlike(1.5 * self.appearance.size, len(views), math.inf, math.inf)
            voter = judge.voter(int(views.view[0]), round(math.log2(views.scale[0])))
            views = self.context.reranked(views, voter, judge.tone)
            if self.appearance.mask is None:
                views = self.context.steadied(views, judge.scene, judge.tone)
        return Candidates.joined([copies, views])

    def _as_blurred_copies(self, scene: Scene) -> Candidates:
        """Cells feel a loss of focus strongly, so a blurred example is tried too, as it stands."""
        batch = self._scanner(scene, Freedom.none()).first_batch()
        copies = Judge(self.appearance, scene, Freedom.none()).judge(batch, math.inf, math.inf)[0]
        return replace(copies, score=copies.score + odds.BLURRED)

    def _placed(self, found: Candidates, freedom: Freedom) -> Matches:
        """Matches of the whole example. A pose within a hair of a round one is taken for it."""
        found, pixels = found.best(), max(_HAIR, self.appearance.side / 1500)
        hair = pixels / (math.hypot(*self.appearance.size) / 2)
        scale, degrees = found.scale, np.degrees(found.radians).round(9)
        powers, quarters = 2 ** np.rint(np.log2(scale)), 90 * np.rint(degrees / 90)
        if freedom.scales is None:
            scale = np.where(np.abs(scale / powers - 1) < hair, powers, scale)
        if freedom.radians is None:
            degrees = np.where(np.abs(degrees - quarters) < math.degrees(hair), quarters, degrees)
        found = replace(found, scale=scale, radians=np.radians(degrees)).moved(
            *self.appearance.offset
        )
        centers, sizes = (
            np.column_stack([found.x, found.y]),
            np.outer(scale, self.appearance.full_size),
        )
        halves = np.where(degrees[:, None] % 180 == 0, sizes, sizes[:, ::-1]) / 2
        whole = np.rint(centers - halves) + halves
        near = (degrees == quarters)[:, None] & (np.abs(centers - whole) < pixels)
        return Matches.placed(
            np.where(near, whole, centers), sizes, odds.score(found.score), scale, degrees
        )


def _reported(
    peaks: Iterator[Candidates], total: int, progress: Progress | None
) -> Iterator[Candidates]:
    for done, part in enumerate(peaks, 1):
        if progress:
            progress(done, total)
        yield part
