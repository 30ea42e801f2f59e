"""The semantic matcher: describe > propose > look again > measure > score, then rigid copies."""

import functools
import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...cells.example import Example
from ...cells.scene import Scene, as_scene
from ...media.boxes import iou, pixel_box
from ...media.pictures import Picture
from ...runtime.arrays import Floats, Progress
from ..competition import Entries, winners
from ..default.pipeline import DefaultMatcher
from ..default.verifier import Verifier
from ..matches import Matches
from . import settings
from .description import Description
from .evidence import Candidate, candidates_at
from .levels import levels
from .network import load_network
from .proposals import SimilarityMap
from .scoring import as_matches, shipped_weights


class RigidMatcher(DefaultMatcher):
    """The default matcher without its changed views, whose boxes keep the example's shape."""

    def _winners(self, verifiers: list[Verifier], least: float, limit: int | None) -> Matches:
        pairs = zip(verifiers, self.examples, strict=True)
        every = [verifier.entries(example.label, least) for verifier, example in pairs]
        rigid = [Entries(own[kept], fit[kept], kept[kept]) for own, fit, kept in every]
        return winners(rigid, limit)


class SemanticMatcher:
    """Examples, and the network's description of each thing that they show."""

    threshold = settings.THRESHOLD

    def __init__(
        self,
        examples: Sequence[Example],
        *,
        alike: bool = False,
        model: str | os.PathLike[str] | None = None,
    ) -> None:
        self._examples, self._alike = examples, alike
        self._model = None if model is None else os.path.abspath(model)  # noqa: PTH100
        self._cells, self._rigid = DefaultMatcher(examples), RigidMatcher(examples)
        self.network = load_network(self._model)
        self.descriptions = [
            Description(self.network, [one for one in examples if one.label == label])
            for label in dict.fromkeys(example.label for example in examples)
        ]

    def __reduce__(self) -> tuple[object, ...]:
        again = functools.partial(SemanticMatcher, alike=self._alike, model=self._model)
        return again, (self._examples,)

    def search(
        self,
        picture: Picture,
        scales: Floats | None,
        angles: Floats | None,
        limit: int | None,
        threshold: float,
        progress: Progress | None,
    ) -> Matches:
        refuse_poses(scales, angles)
        scene = as_scene(picture)
        views = [
            self._views(description, scene, limit, progress) for description in self.descriptions
        ]
        every = Matches.joined(views)
        copies = self._copies(scene, every, limit)
        # A copy comes before any view, for its pose. The boxes of objects that touch overlap, so
        # views are allowed as much of that as rigid copies are.
        fits = [(copies, 1 + copies.score), *((own, own.score) for own in views)]
        entries = [Entries(own, fit, np.ones(len(own), bool)) for own, fit in fits]
        found = winners(entries, None)
        best = max(every.best_score, float(copies.score.max(initial=0)))
        return replace(found[found.score >= threshold][:limit], best_score=best)

    def _views(
        self, description: Description, scene: Scene, limit: int | None, progress: Progress | None
    ) -> Matches:
        """One thing's candidates, whatever their scores."""
        weights = shipped_weights()["alike" if self._alike else "same"]
        candidates: list[Candidate] = []
        found, side = Matches.none(), description.examples[0].side
        for level in levels(self.network, scene, description.side, progress):
            similarity, fruitless = SimilarityMap(description, level, alike=self._alike), 0
            for count, place in enumerate(similarity.places()):
                if _has_enough(found, limit) and (
                    place.strength < settings.TIE_SHARE or count >= (limit or 0) + settings.LOOKS
                ):
                    break
                candidates += candidates_at(self.network, similarity, place)
                before, found = found, as_matches(candidates, weights, side, description.label)
                fruitless = 0 if _accepted(found) > _accepted(before) else fruitless + 1
                if fruitless >= settings.LOOKS:
                    break
            if _has_enough(found, limit):
                break
        return found

    def _copies(self, scene: Scene, views: Matches, limit: int | None) -> Matches:
        """The default matcher's sure matches. A view of the same place adds to their score."""
        bounds = 0, 0, scene.width, scene.height
        if _has_enough(views, limit) and _accepted(views) == 1:  # Then only its pose is in doubt.
            box = views.xyxy[0]
            reach = settings.COPY_MARGIN * (box[2:] - box[:2]).max() * np.array([-1, -1, 1, 1])
            bounds = pixel_box(box + reach, scene, "region", clip=True)
        part = scene if bounds == (0, 0, scene.width, scene.height) else scene.cropped(bounds)
        cells = self._rigid if _has_enough(views, 1) else self._cells  # A sure view has the box.
        copies = cells.search(part, None, None, limit, settings.SURE_COPY, None)
        copies = replace(copies, corners=copies.corners + bounds[:2])
        same = iou(copies.xyxy[:, None], views.xyxy) > settings.SAME_BOX
        doubt = (1 - copies.score) * (1 - (same * views.score).max(axis=1, initial=0))
        score = np.where(copies.score == 1, 1, np.minimum(1 - doubt, settings.MAX_SCORE))
        return replace(copies, score=score)


def refuse_poses(scales: Floats | None, angles: Floats | None) -> None:
    if scales is not None or angles is not None:
        raise ValueError(
            'The method "semantic" takes no scales or angles: it finds any size and any side.'
        )


def _accepted(found: Matches) -> int:
    return len(found[found.score >= settings.THRESHOLD])


def _has_enough(found: Matches, limit: int | None) -> bool:
    return limit is not None and len(found[found.score >= settings.SURE]) >= limit
