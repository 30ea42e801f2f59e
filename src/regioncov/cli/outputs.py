"""Deciding where outputs go, and that they destroy nothing, before any work starts."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..media.atomic_files import protect_inputs
from ..media.image_writer import WRITABLE_SUFFIXES, check_size, write_image
from ..media.metadata import Metadata
from ..media.provenance import mark, output_kind
from ..runtime.arrays import Array


def check_outputs(
    outputs: Iterable[tuple[str, Path]], inputs: Iterable[Path | None], *, overwrite: bool
) -> None:
    """Each output is a kind and a path. It may replace an earlier output of that kind.

    With `overwrite` it may replace any file but an input.
    """
    outputs = list(outputs)
    protect_inputs([target for _, target in outputs], filter(None, inputs))
    for kind, target in outputs:
        _check_parents(target)
        if target.exists() and not target.is_file():
            what = "a folder" if target.is_dir() else "a device or a pipe"
            raise ValueError(f"{target} is {what}, but the {kind} must go to a file.")
        if not overwrite and _holds_data(target) and output_kind(target) != kind:
            raise ValueError(
                f"{target} exists, and is not marked as an earlier {kind} from regioncov. "
                "Write elsewhere, or give --overwrite to replace it."
            )


def check_report(kind: str, files: list[Path], *, overwrite: bool) -> None:
    """`files` are a report and its tables, which carry no mark but go with it."""
    report, *tables = files
    check_outputs([(kind, report)], [], overwrite=overwrite)
    vouched = _holds_data(report)
    check_outputs([(kind, table) for table in tables], [], overwrite=overwrite or vouched)


def _holds_data(path: Path) -> bool:
    """An empty file, such as `mktemp` makes, has nothing to lose."""
    return path.exists() and path.stat().st_size > 0


class PictureOutputs:
    """The images that a command makes from each of `sources`.

    `places` maps each kind of image to what its flag gave: a file, a folder or None. `inputs`
    are the other files that the command reads.
    """

    def __init__(
        self,
        places: Mapping[str, Path | None],
        sources: list[Path],
        *,
        several: bool,
        inputs: Iterable[Path | None] = (),
        overwrite: bool,
    ) -> None:
        self._kinds = [kind for kind, place in places.items() if place]
        self._targets = {
            (kind, source): target
            for kind, place in places.items()
            if place
            for source, target in picture_targets(place, sources, several=several).items()
        }
        outputs = [(kind, target) for (kind, _), target in self._targets.items()]
        check_outputs(outputs, [*sources, *inputs], overwrite=overwrite)

    def target(self, kind: str, source: Path) -> Path:
        return self._targets[kind, source]

    def check_size(self, source: Path, width: int, height: int) -> None:
        """Refuse a size that the format of one of `source`'s outputs cannot hold."""
        for kind in self._kinds:
            check_size(self.target(kind, source), width, height)

    def write(
        self, kind: str, source: Path, pixels: Array, metadata: Metadata | None = None
    ) -> None:
        write_image(pixels, self.target(kind, source), (metadata or Metadata()).made_by(mark(kind)))


def _check_parents(out: Path) -> None:
    existing = next((parent for parent in out.absolute().parents if parent.exists()), Path())
    if not existing.is_dir():
        raise ValueError(f"Cannot write {out}, since {existing.name} is a file, not a folder.")


def picture_targets(out: Path, pictures: list[Path], *, several: bool) -> dict[Path, Path]:
    """Map each image to its output: `out` itself, or its own name in the folder `out`."""
    writable = out.suffix.lower() in WRITABLE_SUFFIXES
    if not several and out.suffix and not out.is_dir():
        if not writable:
            raise ValueError(f"Cannot write {out}. Use one of {', '.join(WRITABLE_SUFFIXES)}.")
        return {pictures[0]: out}
    if not out.is_dir() and (writable or out.exists()):
        raise ValueError(f"{out} names a file, but with several images it must be a folder.")
    full = [Path(os.path.normpath(picture.absolute())) for picture in pictures]
    full = [Path(*picture.parts[1:]) for picture in full]  # They may be on different drives.
    root = os.path.commonpath([picture.parent for picture in full])
    targets: dict[Path, Path] = {}
    taken: set[str] = set()
    for picture, name in zip(pictures, full, strict=True):
        target = out / name.relative_to(root)
        while target.suffix.lower() not in WRITABLE_SUFFIXES or str(target).casefold() in taken:
            target = target.with_name(target.name + ".png")
        targets[picture] = target
        taken.add(str(target).casefold())
    return targets
