"""The evaluation's HTML report."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageOps

from ...media.drawing import GREEN, displayable, draw_outlines
from ...media.tables import CORNERS
from ...runtime.arrays import Floats
from ..report_parts import (
    COLOURS,
    DASHES,
    Illustration,
    Section,
    Table,
    chart,
    legend,
    new_chart,
    page,
    picture,
)
from ..statistics import OVERLAPS, successes
from .tables import EvaluationTables, condition, label
from .trials import Setting, prepare

_GALLERY = 12
_CARD, _INSET = (336, 200), 72
_PINK, _YELLOW, _GREY = (255, 64, 200), (255, 214, 0), (190, 190, 190)


def report(result: EvaluationTables) -> str:
    protocol = result.protocol
    about = [f"{len(result.cases)} cases in {len({case.group for case in result.cases})} groups"]
    about += [f"images reduced to {protocol.max_side} px"] * bool(protocol.max_side)
    for name, values in (("scales", protocol.scales), ("angles", protocol.angles)):
        about.append(
            f"{name} {', '.join(f'{v:g}' for v in values)}" if values else f"default {name}"
        )
    about += [f"features {protocol.features}"] * bool(protocol.features)
    about += ["estimators applied to every window"] * protocol.exhaustive
    about.append(
        "examples seen with their surroundings" if protocol.context else "examples seen as crops"
    )
    about.append(f"limit {protocol.limit}" if protocol.limit else "every match returned")
    parts = (_decisions, _accuracy, _failures, _gallery, _regressions, _fronts)
    sections = [part(result) for part in parts]
    text = "; ".join(about) + ". Every search is in runs.csv, and every match in matches.csv."
    return page(result.KIND, f"Evaluation of {result.source.name}", text, result.verdict, sections)


def _decisions(result: EvaluationTables) -> Section:
    objects = sum(len(case.truths) for case in result.cases)
    absent = len(result.cases) - len(result.present)
    section = Section(
        "Recall, precision and refusals",
        f"Recall is the fraction of the objects ({objects}) that were returned, at an IoU of 0.5 "
        "or more. Precision is the fraction of matches that were right. Refused is the fraction of "
        f"absent cases ({absent}) with no match. The table and dots are at the default threshold.",
    )
    shown = ["recall", "precision"] * bool(objects) + ["refused"] * bool(absent)
    for noise in result.noises:
        rows = []
        charts = {name: new_chart(name.title(), "Threshold", "", (3.5, 3)) for name in shown}
        for setting in result.ranked(noise):
            default, curve = result.decisions(setting), result.curve(setting)
            if (threshold := default["threshold"]) is None:
                rows.append((label(setting), "no default", *[""] * len(shown)))
            else:
                shares = (_percent(default[name]) for name in shown)
                rows.append((label(setting), f"{threshold:.2f}", *shares))
            style = _style(result, setting)
            for name, axes in charts.items():
                points = np.array([(row["threshold"], row[name]) for row in curve], float)
                axes.plot(*points.T, **style)
                axes.scatter(threshold, default[name], color=style["color"])
                axes.set(xlim=(result.protocol.floor, 1), ylim=(-0.02, 1.02))
        titles = (condition(noise), "Threshold", *(name.title() for name in shown))
        figures = [chart(axes) for axes in charts.values()]
        section.parts += [Table(titles, rows), [*figures, legend(charts[shown[0]])]]
    return section


def _percent(share: float | None) -> str:
    return "no matches" if share is None else f"{share:.1%}"


def _style(result: EvaluationTables, setting: Setting) -> dict[str, Any]:
    """A colour for each estimator, and dashes for each metric."""
    estimators = [*dict.fromkeys(s.estimator for s in result.settings)]
    metrics = [*dict.fromkeys(s.metric for s in result.settings if s.metric)]
    return {
        "color": COLOURS[estimators.index(setting.estimator)],
        "linestyle": DASHES[metrics.index(setting.metric)] if setting.metric else "-",
        "label": label(setting),
    }


def _accuracy(result: EvaluationTables) -> Section:
    section = Section(
        "Accuracy and time",
        "IoU is the overlap of the best box, whatever its score, with the nearest true one, from "
        "0 to 1. A success curve gives the fraction of cases above each IoU, and AUC is the area "
        "under it. Its 95% interval comes from resampling the groups. Time is the median for one "
        "search on one thread.",
    )
    for noise in result.noises if result.present else []:
        summary = [row for row in result.summary if row["noise"] == noise]
        rows = [
            (
                label(setting),
                f"{row['auc']:.3f}",
                f"{row['auc_low']:.2f} to {row['auc_high']:.2f}",
                f"{row['found']:.0%}",
                "none" if row["seconds"] is None else f"{1000 * row['seconds']:,.0f} ms",
            )
            for setting, row in zip(result.ranked(noise), summary, strict=True)
        ]
        axes = new_chart(condition(noise), "IoU", "Fraction of cases above it")
        for setting in result.ranked(noise):
            curve = successes(result.overlaps(setting)).mean(axis=0)
            axes.plot(OVERLAPS, curve, **_style(result, setting))
        axes.set(xlim=(0, 1), ylim=(0, 1.02))
        titles = (condition(noise), "AUC", "95% interval", "IoU over 0.5", "Time")
        section.parts += [Table(titles, rows, bold={(0, 0), (0, 1)}), [chart(axes), legend(axes)]]
    return section


def _failures(result: EvaluationTables) -> Section:
    notes = Counter((run["line"], run["note"]) for run in result.runs if run["note"])
    rows = [(str(line), note, str(count)) for (line, note), count in list(notes.items())[:30]]
    text = f"{notes.total()} searches could not be made. Each counts as a miss."
    return Section(
        "Searches that failed",
        text,
        [Table(("Line", "Cause", "Searches"), rows, 2)] if rows else [],
    )


def _gallery(result: EvaluationTables) -> Section:
    best = result.ranked(result.noises[0])[0]
    runs = result.runs[result.settings.index(best) :: len(result.settings)]
    mistakes = [run["objects"] - (run["right"] or 0) + (run["wrong"] or 0) for run in runs]
    order = np.lexsort([result.column(best, "iou"), np.negative(mistakes)])
    chosen = order[np.unique(np.linspace(0, len(order) - 1, _GALLERY).round().astype(int))]
    text = (
        f"Cases from worst to best for {label(best)}. The example is on the left. True boxes are "
        "green and optional ones grey. Matches at the default threshold are pink, and any other "
        "best box is yellow."
    )
    cards = [card for index in chosen for card in _card(result, best, index, runs[index])]
    return Section("Found against true boxes", text, [cards])


def _card(
    result: EvaluationTables, setting: Setting, index: int, run: dict[str, Any]
) -> list[Illustration]:
    case, trial = result.cases[index], result.trials_of(setting)[index]
    try:
        frame, box, image, factor = prepare(case, result.protocol, setting.noise)
    except OSError, ValueError:
        return []  # It is listed among the failures.
    shown = ImageOps.contain(Image.fromarray(displayable(image)), (_CARD[0] - _INSET - 4, _CARD[1]))
    zoom, pixels = factor * shown.width / image.width, np.array(shown)
    threshold = result.thresholds.get(setting, np.inf)
    returned = [match for match in trial["matches"] if match["score"] >= threshold]
    rejected = [] if returned or trial["score"] is None else [trial]
    for boxes, colour in (
        (case.optional, _GREY),
        (case.truths, GREEN),
        (_boxes_of(rejected), _YELLOW),
        (_boxes_of(returned), _PINK),
    ):
        pixels = draw_outlines(pixels, zoom * _corners(boxes), color=colour)
    card = Image.new("RGB", (_CARD[0], max(shown.height, _INSET)), "white")
    example = ImageOps.contain(Image.fromarray(displayable(frame.cropped(box))), (_INSET, _INSET))
    card.paste(example, (_INSET - example.width, 0))
    card.paste(Image.fromarray(pixels), (_INSET + 4, 0))
    return [picture(np.array(card), _caption(run))]


def _caption(run: dict[str, Any]) -> str:
    facts = [f"IoU {run['iou']:.2f}" if run["objects"] else "absent"]
    if run["objects"] and run["right"] is not None:
        facts.append(f"{run['right']} of {run['objects']} returned")
    if run["wrong"]:
        facts.append(f"{run['wrong']} wrong")
    if run["score"] is not None:
        facts.append(f"best score {run['score']:.2f}")
    return f"Line {run['line']}, {run['image']}: {', '.join(facts)}"


def _boxes_of(rows: list[dict[str, Any]]) -> list[list[float]]:
    return [[row[name] for name in CORNERS] for row in rows]


def _corners(boxes: ArrayLike) -> Floats:
    corners: Floats = np.reshape(boxes, (-1, 4))[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
    return corners


def _regressions(result: EvaluationTables) -> Section:
    rows = []
    charts: list[Illustration] = []
    for row in result.regressions:
        names, chance = (row["x_metric"], row["y_metric"]), row["p_value"]
        where = f"{row['estimator']}, {condition(row['noise']).lower()}"
        significance = (
            "under 0.001" if chance < 0.001 else f"{chance:.3f}"
        ) + " (not significant)" * (chance >= 0.05)
        figures = (f"{row[name]:.2f}" for name in ("x_mean", "y_mean", "slope", "intercept", "r2"))
        rows.append((where, *names, *figures, significance))
        if len(charts) < _GALLERY:
            x, y = (
                result.column(Setting("classic", row["estimator"], m, row["noise"]), "distance")
                for m in names
            )
            axes = new_chart(
                where.replace(", ", ",\n"),
                f"Searched by {names[0]}",
                f"Searched by {names[1]}",
                (3.5, 3.4),
            )
            ends = np.array([0, np.nanmax([x, y])])
            axes.plot(ends, ends, ":", color="grey")
            axes.scatter(x, y, 10, alpha=0.6, color=COLOURS[0])
            axes.plot(ends, row["intercept"] + row["slope"] * ends, color=COLOURS[1])
            charts.append(chart(axes))
    text = (
        "For each case, the riemann distance between the found and the true box, when searching "
        "by one metric (y) against another (x). Lower is better, so points above the dotted "
        "diagonal favour x. A significant slope says that the two err on the same cases; the "
        "means say which errs less."
    )
    titles = (
        "Estimator",
        "x",
        "y",
        "Mean x",
        "Mean y",
        "Slope",
        "Intercept",
        "R²",
        "p of the slope",
    )
    return Section(
        "One metric against another", text, [Table(titles, rows, 3), charts] if rows else []
    )


def _fronts(result: EvaluationTables) -> Section:
    charts, estimators = [], [*dict.fromkeys(s.estimator for s in result.settings)]
    for metric, noise in dict.fromkeys((s.metric, s.noise) for s in result.settings if s.metric):
        title = f"{metric}, {condition(noise).lower()}"
        axes, front = (
            new_chart(title, "Objective", "Distance from the true box"),
            result.front(metric, noise),
        )
        for estimator, points in front.items():
            name = f"{estimator}: {points[:, 2].sum():.0f} on the front"
            axes.scatter(
                *points.T[:2],
                8 + 40 * points[:, 2],
                COLOURS[estimators.index(estimator)],
                alpha=0.7,
                label=name,
            )
        every = np.concatenate(list(front.values()))
        axes.step(
            *np.unique(every[every[:, 2] > 0, :2], axis=0).T,
            where="post",
            color="grey",
            linewidth=1,
        )
        axes.legend(fontsize=8)
        if len(every) and every[:, 0].min() > 0:
            axes.set_xscale("log")
        charts.append(chart(axes))
    text = (
        "Each point is a classic search: how well its best window matched the example (the "
        "objective), and how far that window was from the true box. Large points are those that "
        "no other beats on both. Objectives differ in scale between estimators, so where this "
        "disagrees with the AUC, trust the AUC."
    )
    return Section("Pareto fronts", text, [charts] if result.present else [])
