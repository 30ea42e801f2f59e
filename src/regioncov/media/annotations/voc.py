"""Reading Pascal VOC: an XML file for each image, and lists of the splits."""

import re
from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from ..tables import number, read_lines
from .checking import SHARE_LIMIT, Draft, Entry, Label
from .folder import SetFolder, start_of

_OTHER_TASKS = ("Action", "Layout", "Segmentation")  # Their lists lie beside those in Main.


def voc_files(folder: SetFolder) -> list[Path]:
    """With one VOC file among them, all count, so that a damaged one is not passed over."""
    files = folder.files(".xml")
    homes = {path.parent for path in files if re.search(rb"<annotation[\s>]", start_of(path))}
    return [path for path in files if path.parent in homes]


def read_voc(folder: SetFolder, files: list[Path]) -> Draft:
    lists = [path for path in folder.files(".txt") if path.parent.name not in _OTHER_TASKS]
    splits, draft = folder.listed_splits(lists), Draft("Pascal VOC", [*files, *lists])
    for path in files:
        root = _parsed(path)
        if root.tag != "annotation":
            draft.notes.append(f"{path} is not Pascal VOC, and is passed over.")
            continue
        try:
            labels = [_label(part, path) for part in root.findall("object")]
            width, height = (
                round(number(root.findtext(f"size/{side}", "").strip() or "0", side))
                for side in ("width", "height")
            )
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        try:
            image = _picture(folder, path, root.findtext("filename", "").strip())
        except LookupError as error:
            draft.lost.append(str(error))
            continue
        split = splits.get(image) or folder.split_of(path)
        draft.entries.append(Entry(image, str(path), labels, split, (width, height)))
    return draft


def _parsed(path: Path) -> Element:
    try:
        root: Element = ElementTree.fromstring("".join(read_lines(path)).lstrip())
    except DefusedXmlException:
        raise ValueError(f"{path} declares XML entities, which are never expanded.") from None
    except ParseError as error:
        raise ValueError(f"{path} is not valid XML: {error}.") from None
    return root


def _picture(folder: SetFolder, path: Path, filename: str) -> Path:
    """The file's own name comes first: `filename` goes stale when the two are renamed."""
    try:
        return folder.picture(path.stem + (PureWindowsPath(filename).suffix or ".jpg"), path)
    except LookupError:
        if not filename:
            raise
        return folder.picture(filename, path)


def _label(part: Element, path: Path) -> Label:
    x0, y0, x1, y1 = (
        number(part.findtext(f"bndbox/{name}", "").strip(), name)
        for name in ("xmin", "ymin", "xmax", "ymax")
    )
    if max(x1, y1) >= SHARE_LIMIT:  # Pixels count from 1, though some tools start at 0.
        x0, y0 = (start - 1 if start >= 1 else start for start in (x0, y0))
    difficult = part.findtext("difficult", "").strip().lower() in ("1", "true")
    return Label((x0, y0, x1, y1), part.findtext("name", ""), difficult, str(path))
