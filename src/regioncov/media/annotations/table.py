"""Reading our own tables: a row for each box, with its class and its split."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from ...runtime.arrays import Floats
from ..csv_writer import text_of_cell
from ..image_reader import image_size
from ..tables import Box, Column, Row, box_columns, number, read_boxes
from .checking import Draft, Entry, Label, Size, are_shares, plain_name, some_of
from .folder import SPLITS, SetFolder

_CLASS_COLUMNS = ("class", "label", "category", "classname", "labelname", "categoryname")
_CLASS_NUMBER_COLUMNS = ("classid", "labelid", "categoryid")
_SIZE_COLUMNS = (("imagewidth", "imageheight"), ("imgwidth", "imgheight"), ("width", "height"))
_OTHER_COLUMNS = ("image", "split", "optional", "example", "group")
_OVERHANG = 0.02  # Of the image's side, by which a box may pass its edge and still fit.


def table_files(folder: SetFolder) -> list[Path]:
    """A file of any other kind, or in a folder those that are named for what they hold."""
    if not folder.source.is_dir():
        return [folder.source]
    return [p for p in folder.files(".csv") if re.search("annotations|boxes", p.stem.lower())]


def read_tables(folder: SetFolder, files: list[Path]) -> Draft:
    draft = Draft("table", files)
    for path in files:
        rows = read_boxes(path, [Column(may_be_blank=True)], ["optional"], check_boxes=False)
        column, grouped = _class_column(rows, path, draft.notes), defaultdict(list)
        for row in rows:
            grouped[row.pictures[0].resolve()].append(row)
        split = folder.split_of(path, by_name=True)
        entries = [_entry(group, column, split, path) for group in grouped.values()]
        _state_sizes(entries, list(grouped.values()), path)
        if box_columns(rows[0].cells)[0] == "x":
            _settle_anchor(entries, path, draft.notes)
        draft.entries += entries
    return draft


def _class_column(rows: list[Row], path: Path, notes: list[str]) -> str:
    """The column of classes, or "". Of several that agree, the one with names."""
    boxed = [row.cells for row in rows if row.boxes[0]]
    values = {name: [cells[name] for cells in boxed] for name in rows[0].cells}
    worded = [name for name, texts in values.items() if any(map(_is_word, texts))]
    found = [
        name for name in (*_CLASS_COLUMNS, *_CLASS_NUMBER_COLUMNS) if any(values.get(name, ()))
    ]
    if not found:
        known = (*_OTHER_COLUMNS, *box_columns(values))
        if unused := [name for name in worded if name not in known]:
            notes.append(
                f"{path} has no column named class, so its boxes are of one kind. "
                f"It does not use {some_of(unused)}."
            )
        return ""
    found += ["name"] * ("name" in worded and found[0] not in worded)  # As YOLOv5 writes them.
    pairings = len(set(zip(*(values[name] for name in found), strict=True)))
    agreeing = [name for name in found if len(set(values[name])) == pairings]
    if agreeing == found:
        return next((name for name in found if name in worded), found[0])
    if len(rivals := [name for name in found if name != "name"]) > 1:
        raise ValueError(f"{path}: {' and '.join(rivals)} could each be the class. Rename one.")
    return found[0]


def _is_word(text: str) -> bool:
    return bool(re.search(r"[^\W\d]", text))


def _entry(rows: list[Row], column: str, usual_split: str, path: Path) -> Entry:
    labels = []
    for row in rows:
        if box := row.boxes[0]:
            # A column of whole numbers gains decimals in pandas, if it has a blank.
            name = re.sub(r"^(\d+)[.,]0+$", r"\1", text_of_cell(row.cells.get(column, "")))
            labels.append(Label(box, name, "optional" in row.flags, f"{path}, line {row.line}"))
    where = f"{path}, line {rows[0].line}"
    written = {plain_name(row.cells.get("split", "")).lower() for row in rows} - {""}
    splits = {SPLITS.get(name, name) for name in written}
    if len(splits) > 1:
        raise ValueError(f"{where}: the image is in the splits {' and '.join(sorted(splits))}.")
    return Entry(rows[0].pictures[0], where, labels, splits.pop() if splits else usual_split)


def _state_sizes(entries: list[Entry], groups: list[list[Row]], path: Path) -> None:
    """Beside a box's corners, width and height may be the image's, or only repeat the box's."""
    names = groups[0][0].cells
    spare = names.keys() - box_columns(names)
    if not (pair := next((pair for pair in _SIZE_COLUMNS if spare.issuperset(pair)), None)):
        return
    stated = [
        [(_size(row, pair, path), row.boxes[0]) for row in rows if row.boxes[0]] for rows in groups
    ]
    stated = [[(size, box) for size, box in part if min(size) > 0] for part in stated]
    constant = all(len({size for size, _ in part}) <= 1 for part in stated)
    repeats = all(_has_size(box, size) for part in stated for size, box in part)
    if constant and not repeats:
        for entry, part in zip(entries, stated, strict=True):
            entry.stated_size = part[0][0] if part else (0, 0)


def _size(row: Row, pair: tuple[str, str], path: Path) -> Size:
    # An image's size is whole, so a mark before three digits groups thousands.
    texts = [re.sub(r"^([1-9]\d?)[.,](\d{3})$", r"\1\2", row.cells[name]) or "0" for name in pair]
    try:
        width, height = (round(number(*cell)) for cell in zip(texts, pair, strict=True))
    except ValueError as error:
        raise ValueError(f"{path}, line {row.line}: {error}") from None
    return width, height


def _has_size(box: Box, size: Size) -> bool:
    return max(abs(box[2] - box[0] - size[0]), abs(box[3] - box[1] - size[1])) < 2


def _settle_anchor(entries: list[Entry], path: Path, notes: list[str]) -> None:
    """In pixels x and y are usually the top left corner. In shares they are as often the centre."""
    in_shares, parts = are_shares(entries), []
    for entry in entries:
        stated = min(entry.stated_size) > 0
        size = (1, 1) if in_shares else entry.stated_size if stated else image_size(entry.image)
        parts += [np.divide(label.box, size * 2) for label in entry.labels]
    boxes = np.reshape(parts, (-1, 4))
    corners_fit = (boxes[:, 2:] <= 1 + _OVERHANG).all()
    centers_fit = (abs(_as_centred(boxes) - 0.5) <= 0.5 + _OVERHANG).all()
    if in_shares and centers_fit and not corners_fit:
        notes.append(f"{path}: the boxes fit their images only with x and y as centres.")
        for entry in entries:
            entry.labels = [
                label._replace(box=tuple(_as_centred(np.array(label.box)).tolist()))
                for label in entry.labels
            ]
    elif centers_fit == corners_fit if in_shares else centers_fit and not corners_fit:
        raise ValueError(
            f"{path}: x and y could be each box's corner or its centre. "
            "Name those columns left and top, or cx and cy."
        )


def _as_centred(boxes: Floats) -> Floats:
    moved: Floats = boxes - np.tile(boxes[..., 2:] - boxes[..., :2], 2) / 2
    return moved
