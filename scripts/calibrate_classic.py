"""Write the classic search's default thresholds, for each estimator and metric.

A threshold lets 5% of searches for an absent object match. Each video of the Best-Buddies pairs is
then left out in turn, to measure it. A setting that returns too few objects gets no threshold.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np

import regioncov as rc
from benchmarks.pairs import CORNERS, strangers, table_of
from regioncov.estimators.covariance import ESTIMATORS
from regioncov.media.tables import Column, read_boxes
from regioncov.spd.stacks import METRICS

TARGET = Path(__file__).parents[1] / "src/regioncov/matching/classic/thresholds.json"
FALSE_MATCHES = 0.05
LEAST_RECALL = 0.5  # As a share of that of `sample` with `riemann`.


def searches(data, progress_folder):
    """The best match of every setting, for each pair and for examples in other videos."""
    rows = read_boxes(data / "pairs/cases.csv", (Column("example", CORNERS[:4]), Column()))
    present = [
        (r.pictures[0], r.boxes[0], r.pictures[1], r.boxes[1], r.cells["group"]) for r in rows
    ]
    with tempfile.TemporaryDirectory() as folder:
        table = table_of(folder, present + list(strangers(rows))[::2])
        options = {"estimators": list(ESTIMATORS), "metrics": METRICS, "noise": 0}
        return rc.evaluate(table, methods="classic", out=progress_folder, **options)


def threshold_for(absent_scores):
    return float(np.quantile(absent_scores, 1 - FALSE_MATCHES).round(3))


def calibrated(result, setting):
    scores = np.nan_to_num(result.column(setting, "score"))
    right = result.column(setting, "iou") >= 0.5
    absent = np.array([not case.truths for case in result.cases])
    groups = np.array([case.group for case in result.cases])
    held_out = np.array([threshold_for(scores[absent & (groups != group)]) for group in groups])
    accepted = scores >= held_out
    return {
        "threshold": threshold_for(scores[absent]),
        "recall": float((accepted & right)[~absent].mean()),
        "refused": float(1 - accepted[absent].mean()),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder; see docs/datasets.md")
    parser.add_argument("--out", type=Path, help="a folder for progress, and for the evaluation")
    arguments = parser.parse_args()
    result = searches(arguments.data, arguments.out)
    figures = {(s.estimator, s.metric): calibrated(result, s) for s in result.settings}
    least, thresholds = LEAST_RECALL * figures["sample", "riemann"]["recall"], {}
    print("| Estimator | Metric | Threshold | Recall | Refused | Kept |")
    for (estimator, metric), row in figures.items():
        if kept := row["recall"] >= least:
            thresholds.setdefault(estimator, {})[metric] = row["threshold"]
        print(f"| {estimator} | {metric} |", *(f"{v:.3f} |" for v in row.values()), f"{kept} |")
    TARGET.write_text(json.dumps(thresholds, indent=1) + "\n")
