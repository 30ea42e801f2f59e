"""The evaluation's HTML report."""

from collections import Counter

import numpy as np
from PIL import Image, ImageOps

from ..media.drawing import displayable, draw_outlines
from ..runtime.arrays import Floats
from .evaluation import Evaluation, condition, label
from .report import (
    COLOURS,
    DASHES,
    Illustration,
    Section,
    Table,
    chart,
    new_chart,
    page,
    picture,
)
from .scores import OVERLAPS, successes
from .trials import Setting, prepare

_GALLERY = 12
_CARD, _INSET = (336, 200), 72
_FOUND = (255, 64, 200)


def report(result: Evaluation) -> str:
    protocol = result.protocol
    about = [f"{len(result.cases)} cases in {len({case.group for case in result.cases})} groups"]
    about += [f"pictures reduced to {protocol.max_side} px"] * bool(protocol.max_side)
    for name, values in (("scales", protocol.scales), ("angles", protocol.angles)):
        about.append(
            f"{name} {', '.join(f'{v:g}' for v in values)}" if values else f"default {name}"
        )
    about += [f"features {protocol.features}"] * bool(protocol.features)
    about += ["estimators applied to every window"] * protocol.exhaustive
    about.append(
        "examples seen with their surroundings" if protocol.context else "examples seen as crops"
    )
    sections = [part(result) for part in (_accuracy, _failures, _gallery, _regressions, _fronts)]
    text = "; ".join(about) + ". Every search is listed in runs.csv."
    return page(f"Evaluation of {result.source.name}", text, result.verdict, sections)


def _accuracy(result: Evaluation) -> Section:
    section = Section(
        "Accuracy and time",
        "IoU is the overlap of the found box with the true one, from 0 to 1. A success curve "
        "gives the share of cases above each IoU, and AUC is the area under it. Its 95% interval "
        "comes from resampling the groups. Time is the median for one search on one thread.",
    )
    estimators, metrics = ([*dict.fromkeys(s[k] for s in result.settings)] for k in (1, 2))
    for noise in result.noises:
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
        axes = new_chart(
            condition(noise), "IoU", "Share of cases above it", (8, max(3.6, 0.22 * len(rows)))
        )
        for setting in result.ranked(noise):
            curve = successes(result.column(setting, "iou").tolist()).mean(axis=0)
            dashes = (
                DASHES[[m for m in metrics if m].index(setting.metric)] if setting.metric else "-"
            )
            axes.plot(
                OVERLAPS,
                curve,
                dashes,
                color=COLOURS[estimators.index(setting.estimator)],
                label=label(setting),
            )
        axes.set(xlim=(0, 1), ylim=(0, 1.02))
        axes.figure.legend(loc="outside right upper", frameon=False, fontsize=9)
        titles = (condition(noise), "AUC", "95% interval", "IoU over 0.5", "Time")
        section.parts += [Table(titles, rows, bold={(0, 0), (0, 1)}), [chart(axes)]]
    return section


def _failures(result: Evaluation) -> Section:
    notes = Counter((run["line"], run["note"]) for run in result.runs if run["note"])
    rows = [(str(line), note, str(count)) for (line, note), count in list(notes.items())[:30]]
    text = f"{notes.total()} searches could not be made. Each counts as a miss."
    return Section(
        "Searches that failed",
        text,
        [Table(("Line", "Cause", "Searches"), rows, 2)] if rows else [],
    )


def _gallery(result: Evaluation) -> Section:
    best = result.ranked(result.noises[0])[0]
    order = np.argsort(result.column(best, "iou"), kind="stable")
    chosen = order[np.unique(np.linspace(0, len(order) - 1, _GALLERY).round().astype(int))]
    text = (
        f"Cases from worst to best for {label(best)}. The example is on the left. "
        "The true box is green and the found one is pink."
    )
    return Section(
        "Found against true boxes",
        text,
        [[card for index in chosen for card in _card(result, best, index)]],
    )


def _card(result: Evaluation, setting: Setting, index: int) -> list[Illustration]:
    case = result.cases[index]
    try:
        frame, box, image, factor = prepare(case, result.protocol, setting.noise)
    except (OSError, ValueError):
        return []  # It is listed among the failures.
    shown = ImageOps.contain(Image.fromarray(displayable(image)), (_CARD[0] - _INSET - 4, _CARD[1]))
    zoom, pixels = factor * shown.width / image.width, np.array(shown)
    found = np.array([result.column(setting, name)[index] for name in ("x0", "y0", "x1", "y1")])
    pixels = draw_outlines(pixels, [_corners(zoom * np.array(case.truth))])
    if np.isfinite(found).all():
        pixels = draw_outlines(pixels, [_corners(zoom * found)], color=_FOUND)
    card = Image.new("RGB", (_CARD[0], max(shown.height, _INSET)), "white")
    example = ImageOps.contain(Image.fromarray(displayable(frame.cropped(box))), (_INSET, _INSET))
    card.paste(example, (_INSET - example.width, 0))
    card.paste(Image.fromarray(pixels), (_INSET + 4, 0))
    overlap = result.column(setting, "iou")[index]
    return [
        picture(
            np.array(card), f"Line {case.line}, {result.name_of(case.image)}: IoU {overlap:.2f}"
        )
    ]


def _corners(box: Floats) -> Floats:
    return np.take(box, [[0, 1], [2, 1], [2, 3], [0, 3]])


def _regressions(result: Evaluation) -> Section:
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


def _fronts(result: Evaluation) -> Section:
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
    return Section("Pareto fronts", text, [charts])
