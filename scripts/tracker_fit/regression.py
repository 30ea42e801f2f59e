"""From records to weights: a logistic regression for each question, and one for the outline."""

import numpy as np
from sklearn.linear_model import HuberRegressor, LogisticRegression

from regioncov.tracking.outline import TERMS
from regioncov.tracking.scoring import FOLLOWING, ORIGINAL, OUTLINE, RETURNING

# The evidence that each question is asked of, chosen by forward selection with videos held out.
CUES = ["filter", "usual filter", "texture", "colour", "rival"]
CUES += ["covariance like the first", "less like the first", "unusual change"]
FORM = {
    FOLLOWING: [*CUES, "like the last", "jump", "halted", "in view"],
    RETURNING: [*CUES, "first colour", "rarity", "distance", "missed"],
    ORIGINAL: [
        *("like the first", "covariance like the first", "like the last", "lasting filter"),
        *("usual texture", "texture all around", "fixed to the ground", "halted", "growth"),
        *("recent doubt", "worst doubt", "age"),
    ],
}
PENALTY = 10.0  # On the squared weights of standardised evidence, in looks' worth.
DECIMALS = 2


def table(records, question):
    """Inputs, answers and weights. A long case counts for more, but by the root of its length."""
    parts = [record.rows[question] for record in records if record.rows.get(question)]
    inputs, answers = zip(*(row for part in parts for row in part), strict=True)
    weights = np.concatenate([np.full(len(part), len(part) ** -0.5) for part in parts])
    return inputs, np.array(answers), weights / weights.mean()


def fit_question(records, question):
    evidence, answers, weights = table(records, question)
    values = np.array([[row[name] for name in FORM[question]] for row in evidence])
    mean, deviation = values.mean(axis=0), values.std(axis=0)
    model = LogisticRegression(alpha=PENALTY, solver="newton-cholesky")
    slopes = model.fit((values - mean) / deviation, answers, weights).coef_[0] / deviation
    named = dict(zip(FORM[question], slopes, strict=True))
    return {"constant": model.intercept_[0] - slopes @ mean} | named


def fit_outline(records):
    terms, margins, weights = table(records, OUTLINE)
    values = np.transpose(terms, (0, 2, 1)).reshape(-1, len(TERMS))
    model = HuberRegressor(alpha=PENALTY, fit_intercept=False, max_iter=1000)
    return dict(
        zip(TERMS, model.fit(values, margins.ravel(), weights.repeat(4)).coef_, strict=True)
    )


def fit(records, questions=tuple(FORM)):
    weights = {question: fit_question(records, question) for question in questions}
    weights[OUTLINE] = fit_outline(records)
    return {
        question: {name: round(float(weight), DECIMALS) + 0.0 for name, weight in terms.items()}
        for question, terms in weights.items()
    }
