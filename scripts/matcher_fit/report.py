"""Cross-validation's folds, and the table of how a score decides."""

from collections import Counter, defaultdict

import numpy as np

from regioncov.matching.default import settings
from regioncov.matching.default.scoring import score
from regioncov.matching.default.selection import distinct_objects, with_poses
from regioncov.studies.evaluation.decisions import Judged, rates

from .labels import RIGHT_IOU


def folds(searches, count):
    """Each search's fold. A group stays together, and each source is spread over all folds."""
    fold_of, sizes = {}, defaultdict(lambda: np.zeros(count))
    for (source, group), size in Counter((s.source, s.group) for s in searches).most_common():
        sizes[source][fold_of.setdefault(group, int(sizes[source].argmin()))] += size
    return [fold_of[search.group] for search in searches]


def decide(search, weights):
    """What `find` would return, and the IoU of its best candidate."""
    scores = score(search.evidence, weights)
    found, kind = with_poses(search.finalists, scores), np.where(scores.is_copy, 0, 1)
    chosen = distinct_objects(search.outline, found, settings.THRESHOLD, search.limit)
    claimed, outcomes = set(), []
    for at in zip(kind[chosen], chosen, strict=True):
        instance = search.instance[at]
        if search.quality[at] >= RIGHT_IOU and instance not in claimed:
            claimed.add(instance)
            outcomes.append("right")
        else:
            outcomes.append("wrong" if instance >= 0 or search.wrong[at] else "optional")
    best = np.nan_to_num(found.poses.score).argmax()
    return Judged(search.instances, found.poses.score[chosen], outcomes), search.quality[
        kind[best], best
    ]


def report(title, searches, weights):
    print(f"\n{title}\n\n| Source | Searches | Recall | Precision | Refused | Right one first |")
    results = defaultdict(list)
    for search, own in zip(searches, weights, strict=True):
        results[search.source].append(decide(search, own))
    for source, pairs in results.items():
        shares = list(rates([result for result, _ in pairs], settings.THRESHOLD).values())
        shares.append(
            np.mean([quality >= RIGHT_IOU for result, quality in pairs if result.objects])
        )
        cells = " | ".join("" if share is None else f"{share:.3f}" for share in shares)
        print(f"| {source} | {len(pairs)} | {cells} |")
