"""Reading tables of boxes, as people and spreadsheets save them."""

import codecs
import contextlib
import csv
import io
import math
import os
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

lazy from charset_normalizer import from_bytes

from .image_reader import image_size

MAX_BYTES = 200 * 2**20

CORNERS = ("x0", "y0", "x1", "y1")
_BYTE_ORDER_MARKS = {
    **dict.fromkeys((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    **dict.fromkeys((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
}
_TITLE_LINES = 50
_MOST_FAULTS = 10
_ALIASES = {
    **dict(zip(("xmin", "ymin", "xmax", "ymax"), CORNERS, strict=True)),
    **dict(zip(("left", "top", "right", "bottom"), CORNERS, strict=True)),
    **dict.fromkeys(("picture", "file", "filename", "path"), "image"),
    **dict.fromkeys(("xcenter", "centerx", "xcentre", "centrex", "xc"), "cx"),
    **dict.fromkeys(("ycenter", "centery", "ycentre", "centrey", "yc"), "cy"),
}
# These name the image only where no column above does, and the first that is there counts.
_PICTURE_NAMES = ("imagepath", "imgpath", "filepath", "imagefile", "imagename", "img")
_PLACES = (("x0", "y0"), ("x", "y"), ("bboxx", "bboxy"), ("x1", "y1"), ("cx", "cy"))
# Beside other sides, width and height are the image's.
_SIDES = (("bboxwidth", "bboxheight"), ("boxwidth", "boxheight"), ("w", "h"), ("width", "height"))
_CORNER_FORMS = (CORNERS, ("x1", "y1", "x2", "y2"))
_BOX_FORMS = (*_CORNER_FORMS, *(place + sides for place in _PLACES for sides in _SIDES))
_PLAIN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+\.\d+|[+-]?[1-9]\d{0,2}(\.\d{3})+,\d+")
_BLANK = ("", "NA")  # R writes NA where others leave a cell empty.
_YES = re.compile(r"1([.,]0*)?|y|yes|true|x", re.IGNORECASE)
_NO = re.compile(r"0([.,]0*)?|n|no|false|na|", re.IGNORECASE)

type Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Column:
    """A column of images, and the four columns of a box in each."""

    picture: str = "image"
    corners: tuple[str, ...] = CORNERS
    box_required: bool = True
    may_be_blank: bool = False
    """Whether a row may leave empty the columns that are required."""


@dataclass(frozen=True)
class Row:
    line: int
    pictures: tuple[Path, ...]
    boxes: tuple[Box | None, ...]
    cells: dict[str, str]
    """Every cell as text, by its column's name in lower case."""
    flags: frozenset[str]
    """The columns of yes or no that say yes."""


def read_boxes(
    path: str | os.PathLike[str],
    columns: Sequence[Column] = (Column(),),
    flags: Sequence[str] = (),
    *,
    check_boxes: bool = True,
) -> list[Row]:
    """Read a table, and check its images, which are named from the table's folder, and boxes.

    `flags` names columns of yes or no, which the table need not have.
    """
    path = Path(path)
    needed = [name for c in columns for name in (c.picture, *c.corners * c.box_required)]
    records = list(_records(path, needed))
    if not records:
        raise ValueError(f"{path} has a header but no rows.")
    form = box_columns(records[0][1])
    columns = [replace(c, corners=form) if c.corners == CORNERS else c for c in columns]
    numbers = [cells.get(name, "") for _, cells in records for c in columns for name in c.corners]
    decimal = _decimal_marks(numbers)
    if not decimal and form != CORNERS:
        _refuse_grouping_points(records, form, path)
    sizes: dict[Path, tuple[int, int]] = {}
    rows, faults = [], []
    for line, cells in records:
        try:
            if "" in cells:
                raise ValueError(cells[""])
            pictures = tuple(_picture(path.parent, cells, c.picture, sizes) for c in columns)
            boxes = tuple(_box(cells, column, decimal) for column in columns)
            for box, picture in zip(boxes, pictures, strict=True):
                if check_boxes and box and (fault := box_fault(box, sizes[picture])):
                    raise ValueError(fault)
            raised = frozenset(name for name in flags if _says_yes(cells.get(name, ""), name))
            rows.append(Row(line, pictures, boxes, cells, raised))
        except ValueError as error:
            faults.append(f"{path}, line {line}: {error}")
    if faults:
        more = [f"And {len(faults) - _MOST_FAULTS} more lines."] * (len(faults) > _MOST_FAULTS)
        raise ValueError(" ".join(faults[:_MOST_FAULTS] + more))
    return rows


def read_numbered_boxes(path: Path, names: Sequence[str]) -> Iterator[tuple[int, list[float], Box]]:
    """Each row's line, its numbers in these columns, and its box. The table names no images."""
    records = list(_records(path, [*names, *CORNERS]))
    if not records:
        raise ValueError(f"{path} has a header but no rows.")
    column = Column(corners=box_columns(records[0][1]))
    used = [*names, *column.corners]
    decimal = _decimal_marks([cells[name] for _, cells in records for name in used])
    for line, cells in records:
        try:
            if "" in cells:
                raise ValueError(cells[""])
            if box := _box(cells, column, decimal):
                yield line, [number(cells[name], name, decimal) for name in names], box
        except ValueError as error:
            raise ValueError(f"{path}, line {line}: {error}") from None


def _decimal_marks(numbers: list[str]) -> set[str]:
    """The marks that some cell shows to be decimal, for those like 1,234 that could be either."""
    pattern = r"[.,](?=(?:\d{1,2}|\d{4,})$)|(?<=^0)[.,]"
    return {mark for text in numbers for mark in re.findall(pattern, text)}


def _refuse_grouping_points(
    records: list[tuple[int, dict[str, str]]], form: tuple[str, ...], path: Path
) -> None:
    """Among whole numbers 1.200 may be 1200, and as a box's place 1.2 would pass unnoticed."""
    cells = [(line, name, row.get(name, "")) for line, row in records for name in form]
    pointed = [cell for cell in cells if "." in cell[2]]
    could_group = all(re.fullmatch(r"[1-9]\d?\.\d{3}", text) for *_, text in pointed)
    if pointed and could_group and any(text.isdigit() for *_, text in cells):
        line, name, text = pointed[0]
        raise ValueError(
            f"{path}, line {line}: {name} is {text}, where the point could mark decimals or "
            "thousands. Write the numbers without grouping, or with another count of decimals."
        )


def box_columns(names: Collection[str]) -> tuple[str, ...]:
    """The four columns that give a box in a table with these columns."""
    polygon = "x3" in names  # Its first two corners are no box.
    forms = (form for form in _BOX_FORMS if not (polygon and "x2" in form))
    return next((form for form in forms if all(name in names for name in form)), CORNERS)


def box_fault(box: Box, size: tuple[int, int], least_side: float = 1) -> str | None:
    """What is wrong with a box in an image of this size, if anything."""
    x0, y0, x1, y1 = box
    shown = f"the box {x0:g}, {y0:g}, {x1:g}, {y1:g}"
    if x1 < x0 or y1 < y0:
        return f"{shown} ends before it starts. Corners are x0, y0, x1, y1, not x, y, w, h."
    if min(x1 - x0, y1 - y0) < least_side:
        shares = x0 < x1 <= 1 and y0 < y1 <= 1
        return f"{shown} runs from 0 to 1, not in pixels." if shares else f"{shown} is empty."
    # An object at the edge is often labelled a little beyond it.
    inside = max(min(x1, size[0]) - max(x0, 0), 0) * max(min(y1, size[1]) - max(y0, 0), 0)
    if inside < 0.5 * (x1 - x0) * (y1 - y0):
        return f"{shown} lies outside its image, which is {size[0]} x {size[1]}."
    return None


def read_bytes(path: Path) -> bytes:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is over the limit of {MAX_BYTES // 2**20} MB for labels.")
    return path.read_bytes()


def read_lines(path: Path) -> list[str]:
    text = _decoded(read_bytes(path))
    if text is None or "\0" in text[:1000] or path.suffix.lower() in (".xls", ".xlsx", ".ods"):
        raise ValueError(f"{path} is not a text table. Save it as CSV in UTF-8.")
    return io.StringIO(text.removeprefix("\ufeff"), newline=None).readlines()


def _decoded(data: bytes) -> str | None:
    """The usual encodings come first, since a guess from a few short lines is often wrong."""
    marked = [name for mark, name in _BYTE_ORDER_MARKS.items() if data.startswith(mark)]
    for encoding in (*marked, "utf-8", "cp1252"):
        with contextlib.suppress(UnicodeDecodeError):
            return data.removeprefix(codecs.BOM_UTF8).decode(encoding)
    guess = from_bytes(data).best()
    return None if guess is None else str(guess)


def _records(path: Path, needed: list[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line and cells. What is wrong with a row's shape goes under the empty name."""
    lines = read_lines(path)
    start, delimiter, names = _header(lines, needed, path)
    reader = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
    try:
        for values in reader:
            values = [value.strip() for value in values]
            if not any(values) or _names(values) == names:
                continue
            padded = [*values, *[""] * len(names)]
            cells = {name: value for name, value in zip(names, padded, strict=False) if name}
            if any(values[len(names) :]):
                cells[""] = f"it has {len(values)} cells but the header has {len(names)}."
            yield start + 1 + reader.line_num, cells
    except csv.Error as error:
        raise ValueError(f"{path}, line {start + 1 + reader.line_num}: {error}.") from None


def _names(cells: list[str]) -> list[str]:
    plain = (re.sub(r"\(.*\)|\[.*\]|[\W_]", "", cell.casefold()) for cell in cells)
    names = list(plain)
    names = [_ALIASES.get(n, n) if _ALIASES.get(n) not in names else n for n in names]
    picture = next((name for name in ("image", *_PICTURE_NAMES) if name in names), None)
    return ["image" if name == picture else name for name in names]


def _missing(needed: list[str], names: list[str]) -> list[str]:
    """Any form of box stands for the corners."""
    stand_ins = dict(zip(CORNERS, box_columns(names), strict=True))
    return [name for name in needed if stand_ins.get(name, name) not in names]


def _header(lines: list[str], needed: list[str], path: Path) -> tuple[int, str, list[str]]:
    """The header's index, its delimiter and its names: of the first lines, the most complete."""
    readings = [
        (index, delimiter, _names(next(csv.reader([line[:10_000]], delimiter=delimiter), [])))
        for index, line in enumerate(lines[:_TITLE_LINES])
        for delimiter in ",;\t|"
    ]
    index, delimiter, names = min(
        readings, key=lambda reading: len(_missing(needed, reading[2])), default=(0, ",", [])
    )
    if missing := _missing(needed, names):
        raise ValueError(
            f"{path} has no column {', '.join(missing)}. It needs {', '.join(needed)}. "
            "A box may also be x1, y1, x2, y2, or x, y, width, height."
        )
    if twice := sorted({name for name in names if name and names.count(name) > 1}):
        raise ValueError(f"{path}, line {index + 1}: more than one column is named {twice[0]}.")
    return index, delimiter, names


def _picture(
    folder: Path, cells: dict[str, str], name: str, sizes: dict[Path, tuple[int, int]]
) -> Path:
    if not (text := cells.get(name)):
        raise ValueError(f"{name} is empty.")
    # The table may come from a system that writes separators or accents another way.
    spellings = (unicodedata.normalize(form, text.replace("\\", "/")) for form in ("NFC", "NFD"))
    paths = [folder / os.fsdecode(spelling.encode()) for spelling in (text, *spellings)]
    path = next((path for path in (*paths, folder / text) if path.exists()), paths[0])
    if path not in sizes:
        try:
            sizes[path] = image_size(path)
        except OSError as error:
            raise ValueError(f"{path}: {error.strerror}.") from None
    return path


def _box(cells: dict[str, str], column: Column, decimal: set[str]) -> Box | None:
    optional = column.may_be_blank or not column.box_required
    if optional and all(cells.get(name, "") in _BLANK for name in column.corners):
        return None
    x, y, third, fourth = (number(cells.get(name, ""), name, decimal) for name in column.corners)
    if column.corners[2:] not in _SIDES:
        return x, y, third, fourth
    if column.corners[0] == "cx":
        x, y = x - third / 2, y - fourth / 2
    return x, y, x + third, y + fourth


def _says_yes(text: str, name: str) -> bool:
    if not (_YES.fullmatch(text) or _NO.fullmatch(text)):
        raise ValueError(f"{name} is {text!r}. Write 1 for yes, and 0 or nothing for no.")
    return bool(_YES.fullmatch(text))


def number(text: str, name: str, decimal: Collection[str] = ".") -> float:
    """`decimal` holds the marks that the file is known to use for decimals."""
    digits = re.sub(r"(?<=\d)[\s'\u2019](?=\d{3})|\s*px$", "", text).replace("\u2212", "-")
    if _GROUPED.fullmatch(digits):
        digits = re.sub(r"[.,](?=.*[.,])", "", digits)
    elif (either := _THOUSANDS.fullmatch(digits)) and either[1] not in decimal:
        if decimal:
            digits = digits.replace(either[1], "")
        elif either[1] == ",":
            raise ValueError(f"{name} is {text}, where the comma could mark decimals or thousands.")
    if not _PLAIN.fullmatch(digits) or not math.isfinite(value := float(digits.replace(",", "."))):
        raise ValueError(f"{name} is {text!r}, not a number." if text else f"{name} is empty.")
    return value
