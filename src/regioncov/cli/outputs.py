"""Deciding where outputs go, before any work starts."""

import os
from pathlib import Path

from ..media.encoding import WRITABLE_SUFFIXES


def check_file(out: Path) -> None:
    _check_parents(out)
    if out.is_dir():
        raise ValueError(f"{out} is a folder, but --out must name a file.")


def _check_parents(out: Path) -> None:
    existing = next((parent for parent in out.absolute().parents if parent.exists()), Path())
    if not existing.is_dir():
        raise ValueError(f"Cannot write {out}, since {existing.name} is a file, not a folder.")


def plan_outputs(out: Path | None, pictures: list[Path], *, several: bool) -> dict[Path, Path]:
    """Map each picture to its output: `out` itself, or its own name in the folder `out`."""
    if out is None:
        return {}
    _check_parents(out)
    writable = out.suffix.lower() in WRITABLE_SUFFIXES
    if not several and out.suffix and not out.is_dir():
        if not writable:
            raise ValueError(f"Cannot write {out}. Use one of {', '.join(WRITABLE_SUFFIXES)}.")
        return {pictures[0]: out}
    if not out.is_dir() and (writable or out.exists()):
        raise ValueError(f"{out} names a file, but with several pictures it must be a folder.")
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
