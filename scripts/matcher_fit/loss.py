"""Finding the weights that make the labelled searches likeliest.

The loss has three parts: each instance's best candidate should be accepted, each wrong candidate
should be refused, and the candidate that fits an instance best should come first.
"""

from collections import Counter

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit
from sklearn.linear_model import LogisticRegression

from regioncov.matching.default.scoring import COPY, PHOTO_CHECK, SCREEN, VIEW, probability

from .labels import RIGHT_IOU

# On the weights of standardised evidence. Easing it in steps keeps any way from being abandoned.
RIDGES = (10, 2, 0.3)
LABEL_NOISE = 0.003  # Some cases cannot be decided, such as a twin whose difference is covered.
RANKING = 1.5
FALSE_MATCH_COST = 1.3  # Beside a miss. A wrong click does more harm.
RIVAL_COST = 0.3  # Of a wrong candidate that need only come second, as one match is asked for.
MAX_ITERATIONS = 250


def fit(searches, form, source_weights):
    """`form` is like the weights, but has the sign that each must have: 1, -1, or 0 for either."""
    weights = {SCREEN: _fit_screen(searches, form[SCREEN])}
    evidence = {
        name: np.concatenate([search.evidence[name] for search in searches])
        for name in searches[0].evidence
    }
    screen = np.clip(probability(evidence, weights[SCREEN])[:, 0], 1e-9, 1 - 1e-9)
    evidence[SCREEN] = screen[:, None]
    questions = {name: _Question(evidence, ways) for name, ways in form.items() if name != SCREEN}
    screen_checks = [name for name in questions if name not in (COPY, VIEW, PHOTO_CHECK)]
    targets = _Targets(searches, source_weights)
    signs = np.concatenate([question.signs for question in questions.values()])
    splits = np.cumsum([len(question.signs) for question in questions.values()])[:-1]

    def loss(vector, ridge):
        parts = dict(zip(questions, np.split(vector, splits), strict=True))
        logs = {name: question.log_probability(parts[name]) for name, question in questions.items()}
        on_a_screen = np.log(screen) + sum(logs[name] for name in screen_checks)
        otherwise = np.log1p(-screen) + np.array([logs[PHOTO_CHECK], np.zeros(len(screen))])
        passed = np.logaddexp(on_a_screen, otherwise)
        value, slopes = targets.loss((passed + np.array([logs[COPY], logs[VIEW]])).ravel())
        as_copy, as_view = slopes = slopes.reshape(2, -1)
        through_screen = slopes * np.exp(on_a_screen - passed)
        own = {COPY: as_copy, VIEW: as_view, PHOTO_CHECK: as_copy - through_screen[0]}
        by_screen = through_screen.sum(axis=0)
        gradient = [q.gradient(own.get(name, by_screen)) for name, q in questions.items()]
        penalised = ridge * vector * np.where(signs, 1, ridge / RIDGES[0])
        return value + penalised @ vector / 2, np.concatenate(gradient) + penalised

    bounds = [(0 if sign > 0 else None, 0 if sign < 0 else None) for sign in signs]
    options = {"maxiter": MAX_ITERATIONS, "maxcor": 40, "ftol": 1e-10}
    vector = 0.5 * signs
    for ridge in RIDGES:
        vector = minimize(loss, vector, ridge, "L-BFGS-B", True, bounds=bounds, options=options).x
    for (name, question), part in zip(questions.items(), np.split(vector, splits), strict=True):
        weights[name] = question.named(part)
    return weights


def _fit_screen(searches, form):
    ((way, names),) = form.items()
    cues = [[search.evidence[name][0, 0] for name in names] for search in searches]
    model = LogisticRegression(fit_intercept=False, tol=1e-8, max_iter=1000)
    # Searches of one page share most of their cues, so each source counts alike.
    sizes = Counter(search.source for search in searches)
    shares = [np.mean(list(sizes.values())) / max(sizes[search.source], 100) for search in searches]
    model.fit(cues, [search.is_screen for search in searches], shares)
    return {way: dict(zip(names, model.coef_[0].tolist(), strict=True))}


class _Question:
    """A question's standardised evidence, with a row for each region that it is asked of."""

    def __init__(self, evidence, ways):
        self.ways, self.count = ways, len(evidence["constant"])
        names = [name for way in ways.values() for name in way]
        table = np.stack(np.broadcast_arrays(*(evidence[name] for name in names)), axis=2)
        asked = np.isfinite(table).all(axis=2)
        self.owner, table = np.nonzero(asked)[0], table[asked]
        constant = np.array(names) == "constant"
        self.mean = np.where(constant, 0, table.mean(axis=0))
        self.deviation = np.where(constant, 0.3, table.std(axis=0) + 1e-6)
        self.splits = np.cumsum([len(way) for way in ways.values()])[:-1]
        standardised = (table - self.mean) / self.deviation
        self.tables = [part.copy() for part in np.split(standardised, self.splits, axis=1)]
        self.signs = np.array([sign for way in ways.values() for sign in way.values()], float)

    def log_probability(self, vector):
        parts = zip(self.tables, np.split(vector, self.splits), strict=True)
        ways = np.array([table @ part for table, part in parts])
        top = ways.max(axis=0)
        odds = np.exp(ways - top)
        total = odds.sum(axis=0)
        log_odds = top + np.log(total)
        self._slopes = odds * (expit(-log_odds) / total)
        return np.bincount(self.owner, log_expit(log_odds), self.count)

    def gradient(self, slopes):
        """Of the loss, given its slopes by the last `log_probability`."""
        parts = zip(self._slopes * slopes[self.owner], self.tables, strict=True)
        return np.concatenate([slope @ table for slope, table in parts])

    def named(self, vector):
        """The weights, for evidence as it is measured."""
        result, weights = {}, vector / self.deviation
        parts = zip(np.split(weights, self.splits), np.split(self.mean, self.splits), strict=True)
        for (way, names), (part, mean) in zip(self.ways.items(), parts, strict=True):
            result[way] = dict(zip(names, part.tolist(), strict=True))
            result[way]["constant"] -= float(part @ mean)
        return result


class _Groups:
    """Sets of candidates, each with a cost."""

    def __init__(self, groups):
        members, self.costs = [rows for rows, _ in groups], np.array([cost for _, cost in groups])
        self.rows, sizes = np.concatenate(members), list(map(len, members))
        self.starts, self.owner = np.cumsum([0, *sizes[:-1]]), np.arange(len(sizes)).repeat(sizes)

    def soft_maximum(self, values, sharpness=1.0):
        """Of each group's values, and each member's share in it."""
        top = np.maximum.reduceat(values, self.starts)
        terms = np.exp(sharpness * (values - top[self.owner]))
        totals = np.add.reduceat(terms, self.starts)
        return top + np.log(totals) / sharpness, terms / totals[self.owner]


class _Targets:
    """What is wanted of every candidate: all of them as copies, and then all as views."""

    def __init__(self, searches, source_weights):
        sizes = [search.wrong.shape[1] for search in searches]
        places = np.split(np.arange(2 * sum(sizes)).reshape(2, -1), np.cumsum(sizes)[:-1], axis=1)
        accept, refuse, rank = [], [], []
        for search, rows in zip(searches, places, strict=True):
            weight, single = source_weights[search.source], search.limit == 1
            for instance in range(search.instances):
                near = search.instance == instance
                if (right := near & (search.quality >= RIGHT_IOU)).any():
                    accept.append((rows[right], weight))
                    rank.append((rows[near | (search.wrong & single)], weight * RANKING))
            cost = weight * (RIVAL_COST if single and search.instances else FALSE_MATCH_COST)
            refuse += [(rows[place], cost) for place in _wrong_places(search)]
        self.accept, self.refuse, self.rank = map(_Groups, (accept, refuse, rank))
        quality = np.hstack([search.quality for search in searches]).ravel()
        self.log_reward = np.log(quality[self.rank.rows] ** 3 + 1e-3)

    def loss(self, logs):
        """The loss, and its slope by each candidate's log-probability."""
        logs = np.minimum(logs, -1e-12)
        complement = -np.expm1(logs)
        log_odds, slopes, total = logs - np.log(complement), np.zeros(len(logs)), 0.0
        for groups, sign in ((self.accept, 1), (self.refuse, -1)):
            best, shares = groups.soft_maximum(log_odds[groups.rows], sharpness=4)
            right = expit(sign * best)
            total -= groups.costs @ np.log(right + LABEL_NOISE)
            slope = -sign * groups.costs * right * (1 - right) / (right + LABEL_NOISE)
            slopes += np.bincount(groups.rows, slope[groups.owner] * shares, len(logs))
        rank = self.rank
        every, shares = rank.soft_maximum(log_odds[rank.rows])
        rewarded, rewarded_shares = rank.soft_maximum(log_odds[rank.rows] + self.log_reward)
        total += rank.costs @ (every - rewarded)
        slope = rank.costs[rank.owner] * (shares - rewarded_shares)
        return total, (slopes + np.bincount(rank.rows, slope, len(logs))) / complement


def _wrong_places(search):
    """Masks of the wrong candidates that would each make one false match."""
    if search.limit == 1:
        return [search.wrong] if search.wrong.any() else []
    centers = (search.boxes[..., :2] + search.boxes[..., 2:]) / 2
    places, left = [], search.wrong.copy()
    while left.any():
        box = search.boxes[left][0]
        places.append(left & ((centers > box[:2]) & (centers < box[2:])).all(axis=2))
        left &= ~places[-1]
    return places
