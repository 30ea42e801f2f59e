"""Write docs/api.md from the signatures and docstrings of the public names."""

import inspect
import re
import textwrap
from pathlib import Path

import regioncov as rc
from regioncov import learn
from regioncov.media.annotations.box_set import BoxSet
from regioncov.retrieval.index import Changes, Hit
from regioncov.studies.detection.result import DetectorEvaluation
from regioncov.studies.evaluation.result import Evaluation
from regioncov.studies.study.result import Findings

PROPERTIES = {"center", "classes", "xyxy"}
RESULTS = (BoxSet, Changes, DetectorEvaluation, Evaluation, Findings, Hit)
PAGE = Path(__file__).parents[1] / "docs/api.md"
METHODS = {
    *("add", "draw", "duplicates", "find", "fit", "heatmap", "predict", "predict_proba", "query"),
    *("remove", "save", "search", "split", "take", "transform", "update"),
}


def signature(name, item):
    given = inspect.signature(item).parameters.values()
    kept = [p.replace(annotation=p.empty) for p in given if p.name != "self" and p.name[0] != "_"]
    return f"`{name}{inspect.Signature(kept)}`"


def text(item):
    """The docstring less its examples, with its sections as they are."""
    body = re.split(r"\nExamples\n-+", inspect.cleandoc(item.__doc__ or ""))[0].strip()
    opening, *sections = re.split(r"\n\n(?=\w+\n-+\n)", body, maxsplit=1)
    return "\n\n".join([opening, *(f"```text\n{section}\n```" for section in sections)])


def entry(name, item):
    parts = [f"### {name}", signature(name, item), text(item)]
    methods = []
    for method, function in inspect.getmembers(item, inspect.isfunction):
        if method in METHODS:
            about = textwrap.indent(text(function), "  ").strip()
            methods.append(f"- {signature('.' + method, function)}{': ' * bool(about)}{about}")
    for attribute, value in inspect.getmembers(item, lambda value: isinstance(value, property)):
        if attribute in PROPERTIES:
            methods.append(f"- `.{attribute}`: {text(value)}")
    return "\n\n".join(filter(None, [*parts, "\n".join(methods)]))


def page():
    parts = [
        "# API reference",
        "The [conventions](conventions.md) hold throughout. `help` also shows examples.",
    ]
    for module in (rc, learn):
        parts.append(f"## {module.__name__}")
        parts += [
            entry(name, getattr(module, name)) for name in sorted(module.__all__, key=str.lower)
        ]
    parts += ["## Results", *(entry(kind.__name__, kind) for kind in RESULTS)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
