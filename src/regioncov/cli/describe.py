"""`regioncov describe`."""

import sys
from pathlib import Path
from typing import Any

import click

from .options import BOX, PATH, json_option, threads_option
from .terminal import ERROR, Bar, Failures, printable, show, show_json
lazy from ..descriptors import covariances
lazy from ..descriptors.features import feature_names
lazy from ..estimators.covariance import check_estimator
lazy from ..media.boxes import pixel_boxes
lazy from ..media.folders import list_pictures
lazy from ..media.pictures import Picture, attempts


@click.command(short_help="Print the covariance descriptors of images or boxes.")
@click.argument("images", type=PATH, nargs=-1, required=True)
@click.option("--box", "boxes", type=BOX, multiple=True, help="Describe this box. May be repeated.")
@click.option("--features", default="tuzel", show_default=True, help="Such as all or xy+rgb+d1.")
@click.option(
    "--estimator", default="sample", show_default=True, help="Such as kendall or comedian."
)
@json_option
@threads_option
def describe(
    images: tuple[Path, ...],
    boxes: tuple[list[float], ...],
    features: str,
    estimator: str,
    as_json: bool,
) -> None:
    """Print the region covariance descriptor of each of IMAGES, which are files or folders."""
    feature_names(features)  # Unknown names are refused once, not for every image.
    check_estimator(estimator)

    def records_of(picture: Picture) -> list[dict[str, Any]]:
        chosen = pixel_boxes(boxes or [(0, 0, picture.width, picture.height)], picture, "box")
        matrices = covariances.describe(picture, chosen, features=features, estimator=estimator)
        names = feature_names(features, channels=picture.channels)
        return [
            {"image": picture.name, "xyxy": box, "features": names, "covariance": matrix}
            for box, matrix in zip(chosen.tolist(), matrices.tolist(), strict=True)
        ]

    failures = Failures()
    with Bar("Describing") as bar:
        for _, records in attempts(records_of, list_pictures(images), bar, failures):
            for record in records:
                (show_json if as_json else _show_table)(record)
    sys.exit(ERROR if failures.count else 0)


def _show_table(record: dict[str, Any]) -> None:
    names = record["features"]
    margin = max(map(len, names))
    show(f"{printable(record['image'])}  box {','.join(map(str, record['xyxy']))}")
    show(" " * margin + "".join(f" {name:>11}" for name in names))
    for name, row in zip(names, record["covariance"], strict=True):
        show(f"{name:<{margin}}" + "".join(f" {value:z11.4g}" for value in row))
    show("")
