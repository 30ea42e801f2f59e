"""The tables of how the tracker did on videos that its weights had not seen."""

from collections import defaultdict

import numpy as np

from .recording import SCORE

SCORE_BINS = [0, 0.1, 0.3, 0.5, 0.7, 0.9, 0.97, 1.001]


def report(records):
    rates = defaultdict(list)
    for record in records:
        rates[record.kind].append(record.rates)
    print("\nEach video held out\n\n| Cases | Count | AUC | Falsely found | Found when on target |")
    for kind, parts in rates.items():
        auc, false, found = np.mean(parts, axis=0)
        print(f"| {kind} | {len(parts)} | {auc:.3f} | {false:.1%} | {found:.1%} |")
    scores, right = np.transpose([pair for record in records for pair in record.rows[SCORE]])
    bins = np.digitize(scores, SCORE_BINS)
    print("\n| Score from | Frames | Mean score | On the target |")
    for index in np.unique(bins):
        own = bins == index
        shares = f"{scores[own].mean():.2f} | {right[own].mean():.2f}"
        print(f"| {SCORE_BINS[index - 1]} | {own.sum()} | {shares} |")
