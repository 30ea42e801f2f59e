"""Self-contained HTML reports: their parts, and the page."""

import base64
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import jinja2
from matplotlib.figure import Figure
from PIL import Image

from .. import __version__
from ..media.provenance import mark
from ..runtime.arrays import Array

# Okabe and Ito's colours, which colour-blind readers can tell apart, and three more.
COLOURS = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#000000",
    "#777777",
    "#882255",
    "#999933",
)
DASHES = ("-", "--", ":", "-.")


@dataclass
class Table:
    titles: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    bold: set[tuple[int, int]] = field(default_factory=set)


@dataclass
class Illustration:
    address: str
    caption: str
    width: int


@dataclass
class Section:
    title: str
    text: str
    parts: list[Table | list[Illustration]] = field(default_factory=list)


def new_chart(title: str, x: str, y: str, size: tuple[float, float] = (5.2, 3.8)) -> Any:
    """Axes on a figure of their own. Going round pyplot leaves its global state alone."""
    axes = Figure(size, layout="constrained").subplots()
    axes.set_title(title, fontsize=11, parse_math=False)
    axes.set_xlabel(x, parse_math=False)
    axes.set_ylabel(y)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return axes


def chart(axes: Any, caption: str = "") -> Illustration:
    buffer = io.BytesIO()
    axes.figure.savefig(buffer, format="png", dpi=150)
    width = round(96 * axes.figure.get_figwidth())
    return Illustration(_address(buffer, "png"), caption, width)


def legend(axes: Any) -> Illustration:
    """The key to a chart's lines, as a figure that several charts can share."""
    lines, names = axes.get_legend_handles_labels()
    key = Figure((3.5, 0.2 + 0.22 * len(names))).subplots()
    key.set_axis_off()
    drawn = key.figure.legend(lines, names, loc="upper left", frameon=False, fontsize=9)
    for text in drawn.get_texts():
        text.set_parse_math(False)
    return chart(key)


def picture(pixels: Array, caption: str) -> Illustration:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=85, subsampling=0)
    return Illustration(_address(buffer, "jpeg"), caption, pixels.shape[1])


def _address(buffer: io.BytesIO, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"


def page(kind: str, title: str, about: str, verdict: str, sections: Iterable[Section]) -> str:
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True)
    return pages.get_template("report.html").render(
        generator=mark(kind),
        title=title,
        about=about,
        verdict=verdict,
        sections=[s for s in sections if any(s.parts)],
        version=__version__,
    )
