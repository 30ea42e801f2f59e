"""Taking proposals through the later stages, to a final pose and log-odds for the best of them."""

from dataclasses import replace

import numpy as np

from ...cells.appearance import Appearance
from ...cells.candidates import Candidates, Freedom
from ...cells.scene import Scene
from ...runtime.arrays import Floats, Ints
from . import odds
from .agreement import PixelGrid
from .aligning import align
from .voting import Voter
from .whole import whole_distances

_FINALISTS, _MOST_FINALISTS = 10, 96
_CLOSE = 1.5  # In log-odds: look-alikes that the cells cannot tell apart.
_WITHIN_REACH = 5.0  # What a better scale, or a second look, may still gain.
_SIZE_STEPS = 2 ** (np.array([-2, -1, 1, 2]) / 6)
_RESIZED = 3
_SOFTNESS = 0.5
_RIGID_ENOUGH, _FIRM = 0.45, 0.78  # Agreement of edges.
_ALIGNMENTS = ((24, 10), (64, 5))  # The side of the grid, and the most steps on it.


class Judge:
    """For one example in one scene."""

    def __init__(self, appearance: Appearance, scene: Scene, freedom: Freedom) -> None:
        self.appearance, self.scene, self.freedom = appearance, scene, freedom
        self.tone = appearance.tone_for(scene)
        self._voters: dict[tuple[int, float], Voter] = {}

    def sieve(self, proposals: Candidates) -> Candidates:
        """Move each proposal to its peak, and rank those that differ."""
        seen, measures = self._cells(proposals, _octaves(proposals), margin=4)
        seen = replace(seen, score=odds.at_first_sight(self._evidence(seen, measures)))
        return seen.unlike(self.appearance.size, len(seen), 0.4, 0.5)

    def judge(
        self, proposals: Candidates, wanted: float, to_beat: float
    ) -> tuple[Candidates, Candidates]:
        """Judge the likeliest, and any that may reach `wanted` and 0: as copies, and as views."""
        seen = self.sieve(proposals)
        if not len(seen):
            return seen, seen
        doubt = _CLOSE + _WITHIN_REACH * self.appearance.drawn
        close = min(int(np.count_nonzero(seen.score > seen.score[0] - doubt)), _MOST_FINALISTS)
        promising = int(np.count_nonzero(seen.score > max(wanted, 0) - _WITHIN_REACH))
        finalists = seen[: max(_FINALISTS, close, promising)]
        copies, firm = self._as_rigid_copies(finalists, max(2 * _FINALISTS, promising))
        hopes = finalists.score + odds.DRAWN_PENALTY * self.appearance.drawn
        bar = min(max(hopes[0], copies.score.max(initial=to_beat)), wanted)
        hopeful = np.flatnonzero(hopes > bar - _WITHIN_REACH)[: max(_FINALISTS, promising)]
        views = self._as_changed_views(finalists[hopeful], max(wanted, 0))
        # Where the pixels agree well, their pose is the better one, whichever odds are.
        settled = firm[hopeful] >= 0
        scores, which = copies.score.copy(), firm[hopeful[settled]]
        scores[which] = np.maximum(scores[which], views.score[settled])
        return replace(copies, score=scores), views[~settled]

    def voter(self, view: int, octave: float) -> Voter:
        if (view, octave) not in self._voters:
            self._voters[view, octave] = Voter(
                self.appearance, view, 2**octave, self.scene, self.tone
            )
        return self._voters[view, octave]

    def _cells(
        self, candidates: Candidates, octaves: Floats, margin: int, *, mirrored: bool = False
    ) -> tuple[Candidates, Floats]:
        x, y, measures = candidates.x.copy(), candidates.y.copy(), np.empty((len(candidates), 2))
        for view, octave in set(zip(candidates.view.tolist(), octaves.tolist(), strict=True)):
            chosen = np.flatnonzero((candidates.view == view) & (octaves == octave))
            moved, measures[chosen] = self.voter(view, octave).examine(
                candidates[chosen], margin, mirrored=mirrored
            )
            x[chosen], y[chosen] = moved.x, moved.y
        return self._inside(replace(candidates, x=x, y=y)), measures

    def _inside(self, candidates: Candidates) -> Candidates:
        """Push upright windows back into the picture."""
        halves = np.outer(
            self.appearance.tight_size / 2, candidates.scale * (candidates.radians == 0)
        )
        room = np.array([[self.scene.width], [self.scene.height]])
        halves = np.minimum(halves, room / 2)
        x, y = np.clip([candidates.x, candidates.y], halves, room - halves)
        return replace(candidates, x=x, y=y)

    def _evidence(self, candidates: Candidates, measures: Floats) -> odds.Evidence:
        appearance = self.appearance
        side = appearance.side * np.minimum(candidates.scale, 1)
        pose = self.freedom.oddness(candidates)
        return odds.Evidence(
            measures[:, 0],
            measures[:, 1],
            *pose,
            side,
            max(appearance.drawn, appearance.is_thin),
            appearance.mask is not None,
        )

    def _as_changed_views(self, candidates: Candidates, wanted: float) -> Candidates:
        """Look again, wider. For the best, try other sizes too and average by the odds."""

        def judged(tries: Candidates, octaves: Floats) -> Candidates:
            moved, measures = self._cells(tries, octaves, margin=7, mirrored=True)
            distances = whole_distances(self.appearance, moved, self.scene, self.tone)
            return replace(
                moved, score=odds.as_changed_view(self._evidence(moved, measures), distances)
            )

        if not len(candidates):
            return candidates
        seen = judged(candidates, _octaves(candidates))
        if self.freedom.scales is not None:
            return seen
        leading = np.sort(seen.score)[-_RESIZED:]
        chosen = np.flatnonzero(
            seen.score >= min(max(leading[0], leading[-1] - _CLOSE - 1), wanted - _CLOSE)
        )
        tries = seen[chosen.repeat(len(_SIZE_STEPS))]
        tries = judged(
            replace(tries, scale=np.outer(seen.scale[chosen], _SIZE_STEPS).ravel()), _octaves(tries)
        )
        table = np.array([seen.x, seen.y, seen.scale, seen.score])
        others = np.array([tries.x, tries.y, tries.scale, tries.score]).reshape(4, len(chosen), -1)
        every = np.concatenate([table[:, chosen, None], others], axis=2)
        best = every[3].max(axis=1)
        shares = np.exp((every[3] - best[:, None]) / _SOFTNESS)
        table[:3, chosen], table[3, chosen] = (
            (every[:3] * shares).sum(axis=2) / shares.sum(axis=1),
            best,
        )
        return replace(seen, x=table[0], y=table[1], scale=table[2], score=table[3])

    def _as_rigid_copies(self, candidates: Candidates, most: int) -> tuple[Candidates, Ints]:
        """Those that align; and for each one given, its place among them if it is firm, or -1."""
        kept, firm = np.arange(len(candidates)), np.full(len(candidates), -1)
        for side, steps in _ALIGNMENTS:
            grid = PixelGrid(self.appearance, side, candidates, self.scene, self.tone)
            candidates = align(grid, candidates, steps, self.freedom)
            agreement = grid.agreement(candidates)
            rigid = np.argsort(-agreement.edges, kind="stable")[:most]
            rigid = rigid[agreement.edges[rigid] > _RIGID_ENOUGH]
            candidates, agreement, kept = candidates[rigid], agreement.take(rigid), kept[rigid]
            if not len(candidates):
                return candidates, firm
        firm[kept] = np.where(agreement.edges > _FIRM, np.arange(len(kept)), -1)
        measures = self._cells(candidates, _octaves(candidates), margin=1)[1]
        score = odds.as_rigid_copy(self._evidence(candidates, measures), agreement)
        return replace(candidates, score=score), firm


def _octaves(candidates: Candidates) -> Floats:
    return np.rint(np.log2(candidates.scale))
