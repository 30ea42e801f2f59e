"""Checking boxes as a file states them, and converting them to the real image's pixels."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...runtime.arrays import Array, Floats
from ..image_reader import image_size
from ..tables import Box, box_fault
from .box_set import BoxSet

type Size = tuple[int, int]

SHARE_LIMIT = 1.5  # Coordinates that are all below this are shares of the image's sides.
_LEAST_SIDE = 2  # Pixels. A stray click leaves 0, or 1 where the last pixel is counted in.
_MISPLACED = 0.1  # If more of the boxes are backwards or outside, the whole set is misread.
_SLACK = 1.02  # Labels may reach a little past the edge, and resizing rounds each side.
_SHOWN = 3


class Label(NamedTuple):
    box: Box
    name: str
    optional: bool
    where: str
    """The file and the place in it, for messages."""


@dataclass
class Entry:
    """One image's labels as they are written."""

    image: Path
    where: str
    labels: list[Label]
    split: str = ""
    stated_size: Size = (0, 0)
    """With a 0 if the file gives none."""


@dataclass
class Draft:
    """What a format's reader found."""

    format: str
    files: list[Path]
    entries: list[Entry] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)
    """A message for each image that is labelled but cannot be found or read."""
    in_shares: bool = False
    """Whether the format always gives coordinates from 0 to 1."""


def some_of(items: Sequence[object], separator: str = ", ") -> str:
    more = [f"and {len(items) - _SHOWN:,} more"] * (len(items) > _SHOWN)
    return separator.join([*map(str, items[:_SHOWN]), *more])


def plain_name(text: str) -> str:
    """One spelling for names that look the same."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def are_shares(entries: list[Entry]) -> bool:
    ends = [max(label.box) for entry in entries for label in entry.labels]
    return bool(ends) and max(ends) < SHARE_LIMIT


def checked(draft: Draft, source: Path) -> BoxSet:
    entries, sizes = _readable(draft, source)
    if draft.in_shares or are_shares(entries):
        factors = [np.array(size, float) for size in sizes]
        if not draft.in_shares:
            draft.notes.append("The coordinates run from 0 to 1, so they are taken as shares.")
    else:
        factors = _resizings(entries, sizes, draft.notes)
    kept = _sound_labels(entries, sizes, factors, source, draft.notes)
    required = [[label for label in labels if not label.optional] for labels in kept]
    optional = [[label for label in labels if label.optional] for labels in kept]
    data = BoxSet(
        [entry.image for entry in entries],
        *_columns(required),
        *_columns(optional),
        [entry.split for entry in entries],
        source,
        draft.format,
        draft.files,
        draft.notes,
        len(draft.lost),
    )
    _check_names(data, kept)
    return data


def _columns(labels: list[list[Label]]) -> tuple[list[Floats], list[Array]]:
    boxes = [np.array([label.box for label in part], float).reshape(-1, 4) for part in labels]
    return boxes, [np.array([label.name for label in part], str) for part in labels]


def _readable(draft: Draft, source: Path) -> tuple[list[Entry], list[Size]]:
    """Each image that opens, once, with its real size."""
    entries: dict[Path, Entry] = {}
    sizes, repeats = [], []
    for entry in draft.entries:
        if entry.image in entries:
            repeats.append(f"{entry.image} ({entry.where})")
            continue
        try:
            sizes.append(image_size(entry.image))
            entries[entry.image] = entry
        except OSError as error:
            draft.lost.append(f"{entry.image}: {error.strerror}.")
        except ValueError as error:
            draft.lost.append(str(error))
    if len(draft.lost) > len(entries):
        raise ValueError(
            f"Most of the images of {source} cannot be used. {some_of(draft.lost, ' ')}"
        )
    if not entries:
        raise ValueError(f"{source} labels no images.")
    if draft.lost:
        draft.notes.append(f"Images left out: {len(draft.lost):,}. {some_of(draft.lost, ' ')}")
    if repeats:
        draft.notes.append(f"Of images labelled twice, the first counts: {some_of(repeats)}.")
    return list(entries.values()), sizes


def _resizings(entries: list[Entry], sizes: list[Size], notes: list[str]) -> list[Floats]:
    """The factors for each image's x and y. Images with the same two sizes go together."""
    groups: dict[tuple[Size, Size], list[int]] = defaultdict(list)
    for index, (entry, real) in enumerate(zip(entries, sizes, strict=True)):
        if entry.labels and entry.stated_size != real and min(entry.stated_size) > 0:
            groups[entry.stated_size, real].append(index)
    factors = [np.ones(2)] * len(entries)
    outcomes: dict[str, list[str]] = defaultdict(list)
    for (stated, real), members in groups.items():
        reach = np.max([label.box[2:] for k in members for label in entries[k].labels], axis=0)
        fits_stated, fits_real = ((reach <= _SLACK * np.array(s)).all() for s in (stated, real))
        first, ratios = entries[members[0]], np.divide(real, stated)
        clash = (
            f"{first.where} gives {first.image.name} the size {stated[0]} x {stated[1]}, but it is "
            f"{real[0]} x {real[1]}"
        )
        if fits_real and not fits_stated:
            outcomes["The boxes fit only the real size, and are kept"].append(clash)
        elif fits_stated and ratios.max() <= _SLACK * ratios.min():
            outcomes["The boxes are scaled to the real size"].append(clash)
            for index in members:
                factors[index] = ratios
        else:
            cause = "turned" if stated == real[::-1] else "stretched, cropped or padded"
            raise ValueError(
                f"{clash}. It may have been {cause} since it was labelled, so its boxes cannot be "
                "placed. Use the images that were labelled, or correct the stated size."
            )
    notes += [f"{outcome}: {some_of(clashes, '; ')}." for outcome, clashes in outcomes.items()]
    return factors


def _sound_labels(
    entries: list[Entry], sizes: list[Size], factors: list[Floats], source: Path, notes: list[str]
) -> list[list[Label]]:
    """Each image's labels in its pixels, but for the degenerate ones, which are noted."""
    kept: list[list[Label]] = []
    faults, empty = [], 0
    for entry, size, factor in zip(entries, sizes, factors, strict=True):
        kept.append([])
        x, y = factor.tolist()
        for label in entry.labels:
            # Shares that were written with six decimals come back to whole pixels.
            x0, y0, x1, y1 = (round(v * f, 2) for v, f in zip(label.box, (x, y, x, y), strict=True))
            if fault := box_fault((x0, y0, x1, y1), size, _LEAST_SIDE):
                faults.append(f"{label.where}: {fault}")
                empty += fault.endswith("is empty.")
            else:
                name = plain_name(label.name)
                kept[-1].append(label._replace(box=(x0, y0, x1, y1), name=name))
    total = len(faults) + sum(map(len, kept))
    if len(faults) - empty > _MISPLACED * total or empty > total / 2:
        raise ValueError(
            f"{len(faults):,} of the {total:,} boxes of {source} cannot be right. "
            + some_of(faults, " ")
        )
    if faults:
        notes.append(f"Boxes left out: {len(faults):,} of {total:,}. {some_of(faults, ' ')}")
    return kept


def _check_names(data: BoxSet, labels: list[list[Label]]) -> None:
    classes = data.classes
    if "" in classes and len(classes) > 1:
        where = next(label.where for part in labels for label in part if not label.name)
        raise ValueError(f"{where}: the box has no class, though others have.")
    spellings = defaultdict(list)
    for name in classes:
        spellings[name.casefold()].append(name)
    if alike := [" and ".join(names) for names in spellings.values() if len(names) > 1]:
        data.notes.append(f"These differ only in capitals, but are kept apart: {some_of(alike)}.")
