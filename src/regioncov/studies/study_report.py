"""The study's HTML report."""

import numpy as np
from PIL import Image, ImageOps

from ..media.drawing import displayable
from ..media.pictures import Picture
from ..runtime.arrays import Floats
from .findings import Findings
from .report import COLOURS, Illustration, Section, Table, chart, new_chart, page, picture

_THUMBNAIL = 150
_SHOWN_VALUES = 5


def report(result: Findings) -> str:
    plan = result.plan
    singular = "repaired" if plan.singular == "repair" else "reduced by pivoted QR"
    about = (
        f"{result.queries} of {result.pictures} pictures were changed in each way, and the changed "
        "versions were ranked with all the other pictures by their distance from the original. A "
        "mean average precision (MAP) of 100% means that they always came first. Each picture was "
        f"a square of {plan.side} px{', after resizing' * plan.resize}. The estimator was "
        f"{plan.estimator}, and singular matrices were {singular}."
    )
    rows = [(row["transform"], row["flags"], f"{row['map']:.1f}") for row in result.recommendations]
    text = "The best setting for each change, as flags for the index and the classic search."
    sections = [
        Section(
            "Recommendations",
            text,
            [Table(("Against", "Use", "MAP, %"), rows, 2, {(len(rows) - 1, k) for k in range(3)})],
        )
    ]
    subject = plan.subject(result.shown)
    for transform, (_, curves), (table, _) in zip(
        plan.transforms, result.curves(), result.precisions, strict=True
    ):
        places = np.unique(
            np.linspace(0, len(transform.values) - 1, _SHOWN_VALUES).round().astype(int)
        )
        values = [transform.values[place] for place in places]
        strip = [_thumbnail(subject.as_picture(subject.planes()), "Original")]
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
            "The curves give the mean distance from a picture to its changed version, scaled to "
            "sum to 1. "
            "The table gives the MAP in percent, and in brackets its difference from the first row."
        )
        parts = [strip, [chart(axes)], _precisions(result, 100 * table)]
        sections.append(Section(transform.name.capitalize(), text, parts))  # type: ignore[arg-type]
    return page(
        result.KIND,
        "Which features and distance suit these pictures?",
        about,
        result.verdict,
        sections,
    )


def _thumbnail(changed: Picture, caption: str) -> Illustration:
    shown = changed.with_pixels((255 * np.clip(changed.floats(), 0, 1)).round().astype(np.uint8))
    image = ImageOps.contain(Image.fromarray(displayable(shown)), (_THUMBNAIL, _THUMBNAIL))
    return picture(np.array(image), caption)


def _precisions(result: Findings, table: Floats) -> Table:
    rows = [
        (
            name,
            *(
                f"{value:.1f}" + f" ({value - base:+z.1f})" * (index > 0)
                for value, base in zip(row, table[0], strict=True)
            ),
        )
        for index, (name, row) in enumerate(zip(result.plan.features, table, strict=True))
    ]
    best = {(i, j + 1) for i, j in np.argwhere(table == table.max()).tolist()}
    return Table(("Features", *result.plan.metrics), rows, bold=best)
