"""The names of features, and the language that selects them."""

import functools
from collections.abc import Callable, Sequence

from numpy.typing import ArrayLike

from ..runtime.arrays import Floats

type Features = str | Sequence[str] | Callable[[Floats], ArrayLike]

BUILT_IN = (
    *("x", "y", "r", "g", "b", "gray", "ix", "iy", "ixx", "iyy", "ixy"),
    *("magnitude", "orientation", "lab_l", "lab_a", "lab_b", "signed_ix", "signed_iy"),
)
X, Y, RED, GREEN, BLUE, GRAY, IX, IY, IXX, IYY, IXY = range(11)
MAGNITUDE, ORIENTATION, LAB_L, LAB_A, LAB_B, SIGNED_IX, SIGNED_IY, FIRST_GABOR = range(11, 19)
_GABOR = tuple(f"gabor{scale}_{direction}" for scale in range(5) for direction in range(8))
_NAMED = BUILT_IN + _GABOR
FIRST_BAND = len(_NAMED)

DERIVATIVES = frozenset({IX, IY, IXX, IYY, IXY, MAGNITUDE, ORIENTATION, SIGNED_IX, SIGNED_IY})

_GROUPS = {
    "xy": "x y",
    "rgb": "r g b",
    "d1": "ix iy",
    "d2": "ixx iyy ixy",
    "edge": "magnitude orientation",
    "lab": "lab_l lab_a lab_b",
    "signed": "signed_ix signed_iy",
    "gabor": " ".join(_GABOR),
    "tuzel": "xy rgb d1 ixx iyy",
    "all": "xy rgb d1 d2 edge lab",
    "rcm1": "xy gray d1 ixx iyy",
    "rcm2": "xy d1 ixx iyy orientation",
    "rcm3": "xy d1 ixx iyy",
    "rcm4": "rcm1 orientation",
    "grcm1": "xy gabor",
    "grcm2": "xy gray gabor",
    "grcm3": "gabor",
}


def feature_names(features: Features = "tuzel", *, channels: int = 3) -> list[str]:
    """Name the features of a selection, in the order of a descriptor's rows.

    Parameters
    ----------
    features : str or sequence of str
        A preset (`tuzel`, `all`, `rcm1` to `rcm4`, `grcm1` to `grcm3`),
        groups and single features joined by `+` (`xy+rgb+ix`), or
        `all` without some of them (`no-rgb+lab`).
    channels : int
        How many bands the group `channels` stands for.

    Examples
    --------
    >>> feature_names("xy+gray+d1")
    ['x', 'y', 'gray', 'ix', 'iy']
    """
    if callable(features):
        raise ValueError("The features of a callable have no names.")
    if not isinstance(features, Sequence) or not all(isinstance(part, str) for part in features):
        raise TypeError(
            "features must be names or a callable. To describe an array of ready features, "
            'pass it as the image with features="channels".'
        )
    return list(_parse(features if isinstance(features, str) else "+".join(features), channels))


@functools.lru_cache(256)
def _parse(features: str, channels: int) -> tuple[str, ...]:
    text = features.strip().lower()
    parts = [part.strip().removeprefix("no-") for part in text.replace(",", "+").split("+")]
    names = [name for part in parts for name in _expand(part, channels)]
    if text.startswith("no-"):
        names = [name for name in _expand("all", channels) if name not in names]
    elif "no-" in text:
        raise ValueError(f'In {features!r}, "no-" must come first, as in "no-rgb+lab".')
    if not names:
        raise ValueError(f"{features!r} leaves no features.")
    return tuple(dict.fromkeys(names))


def _expand(name: str, channels: int) -> list[str]:
    if name in _GROUPS:
        return [single for part in _GROUPS[name].split() for single in _expand(part, channels)]
    if name == "channels":
        return [f"channel{index}" for index in range(channels)]
    if name in _NAMED or name in _expand("channels", channels):
        return [name]
    raise ValueError(
        f"Unknown feature {name!r}. Join with + any of the groups {', '.join(_GROUPS)}, channels, "
        f"or the single features {', '.join(BUILT_IN)}."
    )


def feature_codes(features: Features, channels: int) -> list[int]:
    return [
        _NAMED.index(name) if name in _NAMED else FIRST_BAND + int(name.removeprefix("channel"))
        for name in feature_names(features, channels=channels)
    ]


def uses_bands(features: Features, channels: int) -> bool:
    """Whether the features read an image's own bands, not its colours."""
    return callable(features) or max(feature_codes(features, channels)) >= FIRST_BAND
