"""What is measured of each candidate box. `weights.json` says what each is worth."""

from typing import NamedTuple

import numpy as np

from ...runtime.arrays import Array, Floats, Singles
from . import settings
from .network import Network
from .proposals import Place, SimilarityMap
from .refinement import CloseUp
from .tokens import mostly

Evidence = dict[str, float]


class Candidate(NamedTuple):
    box: Floats
    evidence: Evidence


def candidates_at(network: Network, similarity: SimilarityMap, place: Place) -> list[Candidate]:
    close_up, candidates = CloseUp.at(network, similarity, place), []
    for box, is_window in close_up.boxes():
        inside = mostly(close_up.tokens.coverage(box))
        ground = np.quantile(close_up.heat[inside], settings.GROUND_SHARE)
        shown = inside & (close_up.heat >= ground)
        evidence = {"bias": 1.0, "window": float(is_window)}
        evidence |= _features(similarity, close_up.tokens.grid[shown])
        evidence |= _colour(similarity, close_up, shown)
        evidence |= _framing(similarity, close_up, box, shown) | _standing(similarity, box)
        candidates.append(Candidate(box, evidence))
    return candidates


def _features(similarity: SimilarityMap, tokens: Singles) -> Evidence:
    """The tokens against the example's mean and covariance, and against the image's."""
    own, example = similarity.description.gaussian, similarity.description.foreground
    distance = float(own.squared_distances(tokens).mean())
    usual_distance = float(similarity.level.usual.squared_distances(tokens).mean())
    a, b = tokens - tokens.mean(axis=0), example - own.mean
    norms = float(np.linalg.norm(a @ a.T)) * similarity.description.scatter_norm
    return {
        "distance from the example": distance,
        "distance from the picture": usual_distance,
        "cosine of the covariances": float(np.square(a @ b.T).sum()) / max(norms, 1e-9),
    }


def _colour(similarity: SimilarityMap, close_up: CloseUp, shown: Array) -> Evidence:
    """Each token's colour against that of the example's most similar token."""
    description, level = similarity.description, similarity.level
    difference = 0.0
    if not (description.is_grey or level.is_grey):
        partners = (close_up.tokens.grid[shown] @ description.foreground.T).argmax(axis=1)
        cast = np.median(_chroma(level.tokens.colours.reshape(-1, 3)), axis=0)
        own = _chroma(close_up.tokens.colours[shown]) - settings.CAST_SHARE * cast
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


def _framing(similarity: SimilarityMap, close_up: CloseUp, box: Floats, shown: Array) -> Evidence:
    """Whether the box holds one whole object."""
    tokens, examples = close_up.tokens, similarity.description.examples
    heat_outside = close_up.heat * (1 - tokens.coverage(box))
    outside = np.sort(heat_outside, axis=None)[-settings.SPILL_TOKENS :]
    spill = float(outside.mean()) / max(float(close_up.heat[shown].mean()), settings.FAINT_HEAT)
    aspect = np.divide(*(box[2:] - box[:2]))
    return {
        "likeness left outside": min(spill, settings.MAX_SPILL),
        "sides at the look's edge": float(np.sum(abs(box - tokens.window) < tokens.pitch[0] / 2)),
        "layout": max(layout.correlation(tokens.in_tokens(box)) for layout in close_up.layouts),
        "change of aspect": min(abs(np.log(aspect / np.divide(*one.size))) for one in examples),
        "small example": max(np.log(settings.FULL_DETAIL_SIDE / similarity.description.side), 0),
    }


def _standing(similarity: SimilarityMap, box: Floats) -> Evidence:
    """How the place compares with the best in the image."""
    tokens, heat = similarity.level.tokens, similarity.heat - similarity.usual_heat
    layout = similarity.correlation(box)
    best_layout = similarity.correlations.max(initial=settings.FAINT_HEAT)
    peak = float(heat[mostly(tokens.coverage(box))].max())
    return {
        "share of the best peak": peak / max(float(heat.max()), settings.FAINT_HEAT),
        "share of the best layout": layout / best_layout,
        "better as two": similarity.parting(box),
    }
