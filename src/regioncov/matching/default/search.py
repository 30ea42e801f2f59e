"""What every stage of one search works from."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...cells.appearance import Appearance, Tone
from ...cells.candidates import Candidates, PoseRange
from ...cells.scene import Scene
from ...runtime.arrays import Floats


@dataclass(frozen=True)
class Search:
    """One example in one scene, at the poses that the caller allows."""

    appearance: Appearance
    scene: Scene
    poses: PoseRange
    tone: Tone
    on_screen: bool = False
    """Whether the image is taken for a screenshot, in which nothing is rotated or tilted."""
    cache: dict[object, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, appearance: Appearance, scene: Scene, poses: PoseRange) -> Search:
        return cls(appearance, scene, poses, appearance.tone_for(scene))

    @property
    def hides_colour(self) -> bool:
        """Whether an image in colour is seen in grey, because the example is grey."""
        return self.appearance.is_grey and not self.scene.shown.is_grey

    def side(self, candidates: Candidates) -> Floats:
        """The side in pixels of the example or of each window, whichever is smaller."""
        return self.appearance.side * np.minimum(candidates.scale, 1)

    def pushed_inside(self, candidates: Candidates) -> Candidates:
        """Move upright windows that overhang the image back into it."""
        upright_scale = candidates.scale * (candidates.radians == 0)
        room = np.array([[self.scene.width], [self.scene.height]])
        halves = np.minimum(np.outer(self.appearance.tight_size / 2, upright_scale), room / 2)
        x, y = np.clip([candidates.x, candidates.y], halves, room - halves)
        return replace(candidates, x=x, y=y)
