"""The script that fits the score, on a few small cases."""

import functools

import numpy as np
import pytest
import scipy.optimize

from regioncov.matching.default.gates import shipped_gates
from regioncov.matching.default.scoring import shipped_weights
from scripts import fit_matcher
from scripts.matcher_cases import parts
from scripts.matcher_cases.case import Case, crop
from scripts.matcher_fit import loss
from scripts.matcher_fit.form import FORM, GATE_FORM, SOURCE_WEIGHTS
from scripts.matcher_fit.gates import fit_gates, gated
from scripts.matcher_fit.report import decide, folds
from tests.matching.drawn import calculator


def keys():
    for index, zoom in enumerate([1, 1.3]):
        box = np.array([10, 38, 60, 78]) + index * np.array([52, 0, 52, 0])
        example, picture = crop(calculator("Aileron", 1), box), calculator("Aileron", zoom)
        yield Case("made screens", str(index), example, picture, [zoom * box], is_screen=True)


@functools.cache
def searches():
    jobs = [keys, *(functools.partial(parts.scene, seed) for seed in range(4))]
    return [search for job in jobs for search in fit_matcher.labelled_searches(job)]


def test_the_shipped_weights_have_the_scripts_form_and_signs():
    weights = shipped_weights()
    assert list(weights) == list(FORM)
    for question, ways in FORM.items():
        for way, signs in ways.items():
            assert list(weights[question][way]) == list(signs)
            assert all(signs[name] * value >= 0 for name, value in weights[question][way].items())


def test_the_shipped_gates_have_the_scripts_form():
    form = {stage: ["constant", *names] for stage, names in GATE_FORM.items()}
    assert {stage: list(gate) for stage, gate in shipped_gates().items()} == form


def test_a_fitted_gate_keeps_every_match_and_stops_some_others(monkeypatch):
    monkeypatch.setattr("scripts.matcher_fit.gates.GATE_FORM", {"measure": GATE_FORM["measure"]})
    weights = shipped_weights()
    gates, stopped = fit_gates(searches(), weights), 0
    monkeypatch.undo()
    for search in searches():
        own = gated(search, gates)
        right = [decide(one, weights)[0].outcomes.count("right") for one in (search, own)]
        assert right[0] == right[1]
        before, after = (np.isnan(one.evidence["own edge agreement"]) for one in (search, own))
        stopped += np.count_nonzero(after & ~before)
    assert stopped > 0


def test_the_gradient_is_that_of_the_loss(monkeypatch):
    def check(function, start, ridge, *_, **__):
        direction = np.random.default_rng(0).normal(size=len(start))
        values = [function(start + step * direction, ridge)[0] for step in (-1e-5, 1e-5)]
        slopes.append((np.diff(values)[0] / 2e-5, function(start, ridge)[1] @ direction))
        return scipy.optimize.OptimizeResult(x=start)

    slopes = []
    monkeypatch.setattr(loss, "minimize", check)
    loss.fit(searches(), FORM, SOURCE_WEIGHTS)
    assert slopes[-1][0] == pytest.approx(slopes[-1][1], rel=1e-4)


def test_a_fit_learns_its_own_cases_as_the_matcher_scores_them():
    weights = loss.fit(searches() * 20, FORM, SOURCE_WEIGHTS)
    outcomes = [outcome for search in searches() for outcome in decide(search, weights)[0].outcomes]
    assert "wrong" not in outcomes
    assert outcomes.count("right") > 0.8 * sum(search.instances for search in searches())


def test_a_group_stays_in_one_fold():
    assigned = folds(searches() * 2, 3)
    assert assigned[: len(searches())] == assigned[len(searches()) :]
    assert set(assigned) == {0, 1, 2}
