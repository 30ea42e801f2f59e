"""An image of the best candidate beside the example, with a line on what decided it."""

from typing import Any

import numpy as np

from ...cells.candidates import Candidates
from ...media.panels import captioned_panels
from ...media.pictures import LUMA
from ...runtime.arrays import Array, Floats, Ints, Singles
from . import settings
from .comparison import compare
from .evidence import Finalists, tabulate
from .scoring import score, shipped_weights
from .search import Search
from .selection import as_matches, is_rigid

_MARK = np.array([1.0, 0.1, 0.1], np.float32)
_LONGEST_SIDE = 600


class Explanation(np.ndarray):
    """An 8-bit RGB image, as an array. Its caption is also in `reason`."""

    reason = ""

    @classmethod
    def of(cls, pixels: Array, reason: str) -> "Explanation":
        explanation = pixels.view(cls)
        explanation.reason = reason
        return explanation

    def __reduce__(self) -> tuple[Any, ...]:
        return Explanation.of, (np.asarray(self), self.reason)

    def __array_wrap__(self, array: Array, _: Any = None, is_scalar: bool = False) -> Any:
        """What is computed from it is a plain array or number."""
        return array[()] if is_scalar else np.asarray(array)


def explain(
    search: Search,
    pose: Candidates,
    finalists: Finalists,
    row: Ints,
    threshold: float,
    origin: Floats,
) -> Explanation:
    """`pose` is that of `row` of the finalists, or of an exact copy if there are none.

    `origin` is where the searched region lies in the caller's image.
    """
    panels = {"Example": _example(search)}
    if not len(pose):
        reason = "No candidate: the example does not fit in the image, or its mask is too thin."
        return _captioned(panels, reason)
    defocus, cause = np.zeros(1), "it is a pixel-for-pixel copy"
    if len(finalists):
        defocus = np.nan_to_num(finalists.alignment.defocus[row])
        cause = _cause(search, finalists, int(row[0]))
    panels["Best candidate"] = _candidate(search, pose)
    panels["What differs"] = _marked(search, pose, defocus)
    box = as_matches(search, pose).xyxy[0] + np.tile(origin, 2)
    place, (value,) = ", ".join(f"{side:z.0f}" for side in box), pose.score
    verdict = "Accepted" if value >= threshold else "Refused"
    if (value >= threshold) != (value >= settings.THRESHOLD):
        verdict += f" by the threshold of {threshold:g},"
    return _captioned(panels, f"{verdict} at ({place}) with score {value:.3f}: {cause}.")


def _cause(search: Search, finalists: Finalists, row: int) -> str:
    """Why it is accepted or refused at the default threshold."""
    scores = score(tabulate(search, finalists), shipped_weights())
    if scores.total[row] >= settings.THRESHOLD:
        if scores.is_copy[row] or is_rigid(finalists)[row]:
            return "its pixels agree with the example's"
        return "it looks like another view of the example"
    is_screen = scores.screen[row] > settings.THRESHOLD
    checks = scores.screen_checks if is_screen else {"detail": scores.photo_check}
    answers = {"likeness": np.maximum(scores.copy, scores.view), **checks}
    failed = [name for name, answer in answers.items() if answer[row] < settings.THRESHOLD]
    failed = failed or [min(answers, key=lambda name: answers[name][row])]
    if "likeness" in failed:
        return "it is not enough like the example"
    if "contrast" in failed and "colour" in failed:  # Dimming fades colour too.
        failed.remove("colour")
    degrees = np.degrees(finalists.alignment.candidates.radians[row])
    gain = finalists.differences.gain[row]
    phrases = {
        "detail": "a detail differs, as marked",
        "contrast": f"its contrast differs, at {gain:.0%} of the example's",
        "colour": "its colour differs",
        "direction": f"its direction differs, by {abs((degrees + 180) % 360 - 180):.0f} degrees",
    }
    return "only " * (len(failed) == 1) + ", and ".join(phrases[name] for name in failed)


def _grid(search: Search) -> tuple[float, int, int]:
    spacing = max(search.appearance.size.max() / _LONGEST_SIDE, 1.0)
    columns, rows = np.maximum(np.rint(search.appearance.size / spacing), 1).astype(int).tolist()
    return spacing, rows, columns


def _example(search: Search) -> Singles:
    (spacing, *shape), appearance = _grid(search), search.appearance
    pose, blur = np.array([[0, 0, spacing, 0]]), 0.3 * spacing
    colours = appearance.patches(
        0, pose, blur, shape[0], shape[1], search.tone._replace(grey=False)
    )
    covered = appearance.coverage(pose, blur, shape[0], shape[1])[0]
    shown: Singles = covered * colours[0] + (1 - covered) * np.float32(0.5)
    return shown


def _candidate(search: Search, pose: Candidates) -> Singles:
    (spacing, rows, columns), pyramid = _grid(search), search.scene.pyramid
    blur = 0.3 * spacing * pose.scale
    patch: Singles = pyramid.patches(pose.poses(spacing), blur, rows, columns, pyramid.colours())[0]
    return patch


def _marked(search: Search, pose: Candidates, defocus: Array) -> Singles:
    """The candidate in pale grey, and red where its shape differs."""
    maps = compare(search, pose, defocus)
    pale = 0.5 + 0.5 * np.tensordot(LUMA, maps.patches[0], 1)
    bounds = settings.MIN_DIFFERENCE, settings.LOST_DIFFERENCE
    strength = np.interp(maps.difference[0], bounds, (0, 0.85))
    marked: Singles = (pale + strength * (_MARK[:, None, None] - pale)).astype(np.float32)
    return marked


def _captioned(panels: dict[str, Singles], reason: str) -> Explanation:
    pictures = {
        title: (255 * np.clip(planes, 0, 1) + 0.5).astype(np.uint8).transpose(1, 2, 0)
        for title, planes in panels.items()
    }
    return Explanation.of(captioned_panels(pictures, reason), reason)
