"""The study's HTML report."""

import numpy as np
from PIL import Image, ImageOps

from ...media.drawing import displayable
from ...media.pictures import Picture
from ..report_parts import COLOURS, Illustration, Section, Table, chart, new_chart, page, picture
from .plan import in_8_bits
from .tables import Ranking, StudyTables

_THUMBNAIL = 150
_SHOWN_VALUES = 5
_TABLE_KEY = (
    "The table gives the MAP in percent, with its 95% interval. The best is bold, and so is each "
    "that these images cannot tell from it."
)


def report(result: StudyTables) -> str:
    plan = result.plan
    singular = "repaired" if plan.singular == "repair" else "reduced by pivoted QR"
    about = (
        f"{result.queries} of {result.pictures} images were changed in each way, and the changed "
        "versions were ranked with all the other images by their distance from the original. A "
        "mean average precision (MAP) of 100% means that they always came first. Each image was "
        f"a square of {plan.side} px{', after resizing' * plan.resize}. The estimator was "
        f"{plan.estimator}, and singular matrices were {singular}."
    )
    overall = Section("Overall", _TABLE_KEY, [_precisions(result, result.rankings[-1])])
    sections = [_recommendations(result), overall]
    subject = plan.subject(result.shown)
    for transform, (_, curves), ranking in zip(
        plan.transforms, result.curves(), result.rankings[:-1], strict=True
    ):
        places = np.unique(
            np.linspace(0, len(transform.values) - 1, _SHOWN_VALUES).round().astype(int)
        )
        values = [transform.values[place] for place in places]
        strip = [_thumbnail(subject.square(), "Original")]
        strip += [
            _thumbnail(changed, f"{value:g}")
            for changed, value in zip(transform.series(subject, values), values, strict=True)
        ]
        axes, order = (
            new_chart(
                f"Features: {plan.features[0]}", transform.unit, "Normalised distance", (7, 3.4)
            ),
            np.argsort(transform.values),
        )
        for metric, curve, colour in zip(plan.metrics, curves[0], COLOURS, strict=False):
            axes.plot(
                np.take(transform.values, order),
                curve[order],
                ".-",
                color=colour,
                label=metric,
                markersize=3,
            )
        axes.set_ylim(bottom=0)
        axes.legend(frameon=False)
        text = (
            "The curves give the mean distance from an image to its changed version, scaled to "
            f"sum to 1. {_TABLE_KEY}"
        )
        parts = [strip, [chart(axes)], _precisions(result, ranking)]
        sections.append(Section(transform.name.capitalize(), text, parts))  # type: ignore[arg-type]
    title = "Which features and distance suit these images?"
    return page(result.KIND, title, about, result.verdict, sections)


def _thumbnail(changed: Picture, caption: str) -> Illustration:
    shown = in_8_bits(changed)
    image = ImageOps.contain(Image.fromarray(displayable(shown)), (_THUMBNAIL, _THUMBNAIL))
    return picture(np.array(image), caption)


def _recommendations(result: StudyTables) -> Section:
    rows = [
        (
            row["transform"],
            row["flags"] or "no flags",
            row["classic_flags"],
            _with_interval(row["map"], row["map_low"], row["map_high"]),
            f"{row['default_map']:.1f}",
            str(row["ties"]),
        )
        for row in result.recommendations
    ]
    titles = ("Against", "For the index", "For the classic search", "MAP, %", "Default's", "Ties")
    text = (
        "The index keeps its default unless a setting is clearly ahead of it. Each row but the "
        "last is for copies with that change alone; the last must also hold on everyday edits. The "
        "MAP is that of the choice for the index. Ties are the settings that tie with the best. "
        "The classic search needs a --threshold with these flags."
    )
    bold = {(len(rows) - 1, column) for column in range(len(titles))}
    return Section("Recommendations", text, [Table(titles, rows, 3, bold)])


def _precisions(result: StudyTables, ranking: Ranking) -> Table:
    names, metrics = (
        [*result.plan.features, "Index's default, own metric"],
        result.plan.metrics,
    )
    cells = list(map(_with_interval, ranking.mean, ranking.low, ranking.high, strict=True))
    rows = [(name, *cells[k * len(metrics) :][: len(metrics)]) for k, name in enumerate(names)]
    places = (divmod(setting, len(metrics)) for setting in np.flatnonzero(ranking.tied).tolist())
    return Table(("Features", *metrics), rows, bold={(row, 1 + column) for row, column in places})


def _with_interval(mean: float, low: float, high: float) -> str:
    return f"{mean:.1f} ({low:.0f} to {high:.0f})"
