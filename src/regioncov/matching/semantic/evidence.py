"""What is measured of each guess at the object's box. `weights.json` says what each is worth."""

from typing import NamedTuple

import numpy as np

from ...runtime.arrays import Array, Floats, Singles
from . import settings
from .network import Network
from .proposals import Place, Survey
from .refinement import Look
from .tokens import mostly

Evidence = dict[str, float]


class Guess(NamedTuple):
    box: Floats
    evidence: Evidence


def guesses_at(network: Network, survey: Survey, place: Place) -> list[Guess]:
    look, guesses = Look.at(network, survey, place), []
    for box, is_window in look.boxes():
        inside = mostly(look.tokens.coverage(box))
        shown = inside & (look.heat >= np.quantile(look.heat[inside], settings.GROUND_SHARE))
        evidence = {"bias": 1.0, "window": float(is_window)}
        evidence |= _features(survey, look.tokens.grid[shown]) | _colour(survey, look, shown)
        evidence |= _framing(survey, look, box, shown) | _standing(survey, box)
        guesses.append(Guess(box, evidence))
    return guesses


def _features(survey: Survey, tokens: Singles) -> Evidence:
    """The tokens against the example's mean and covariance, and against the image's."""
    own, example = survey.description.gaussian, survey.description.foreground
    distance = float(own.squared_distances(tokens).mean())
    usual_distance = float(survey.level.usual.squared_distances(tokens).mean())
    a, b = tokens - tokens.mean(axis=0), example - own.mean
    norms = float(np.linalg.norm(a @ a.T)) * survey.description.scatter_norm
    return {
        "distance from the example": distance,
        "distance from the picture": usual_distance,
        "cosine of the covariances": float(np.square(a @ b.T).sum()) / max(norms, 1e-9),
    }


def _colour(survey: Survey, look: Look, shown: Array) -> Evidence:
    """Each token's colour against that of the example's most similar token."""
    description, level = survey.description, survey.level
    difference = 0.0
    if not (description.is_grey or level.is_grey):
        partners = (look.tokens.grid[shown] @ description.foreground.T).argmax(axis=1)
        cast = np.median(_chroma(level.tokens.colours.reshape(-1, 3)), axis=0)
        own = _chroma(look.tokens.colours[shown]) - settings.CAST_SHARE * cast
        wanted = _chroma(description.colours[partners])
        apart, a, b = (np.square(x).sum(axis=1).mean() for x in (own - wanted, own, wanted))
        difference = float(apart / (a + b + 2 * settings.FAINT_CHROMA**2))
    return {
        "colour difference": difference,
        "colour clash": max(difference - settings.CLASH, 0),
    }


def _chroma(colours: Singles) -> Singles:
    """Opponent colours of the logarithm, which a brighter light leaves as they are."""
    red, green, blue = np.log(colours + settings.DARK).T
    return np.column_stack([(red - green) / 2**0.5, (red + green - 2 * blue) / 6**0.5])


def _framing(survey: Survey, look: Look, box: Floats, shown: Array) -> Evidence:
    """Whether the box holds one whole object."""
    tokens, examples = look.tokens, survey.description.examples
    outside = np.sort(look.heat * (1 - tokens.coverage(box)), axis=None)[-settings.SPILL_TOKENS :]
    spill = float(outside.mean()) / max(float(look.heat[shown].mean()), settings.FAINT_HEAT)
    aspect = np.divide(*(box[2:] - box[:2]))
    return {
        "likeness left outside": min(spill, settings.MAX_SPILL),
        "sides at the look's edge": float(np.sum(abs(box - tokens.window) < tokens.pitch[0] / 2)),
        "layout": max(layout.correlation(tokens.in_tokens(box)) for layout in look.layouts),
        "change of aspect": min(abs(np.log(aspect / np.divide(*one.size))) for one in examples),
        "small example": max(np.log(settings.FULL_DETAIL_SIDE / survey.description.side), 0),
    }


def _standing(survey: Survey, box: Floats) -> Evidence:
    """How the place compares with the best in the image."""
    tokens, heat = survey.level.tokens, survey.heat - survey.usual_heat
    layout = survey.correlation(box)
    peak = float(heat[mostly(tokens.coverage(box))].max())
    return {
        "share of the best peak": peak / max(float(heat.max()), settings.FAINT_HEAT),
        "share of the best layout": layout / survey.correlations.max(initial=settings.FAINT_HEAT),
        "better as two": survey.parting(box),
    }
