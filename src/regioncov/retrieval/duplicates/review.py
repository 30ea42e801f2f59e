"""A self-contained page with a row of thumbnails for each group of duplicates."""

import base64
import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2

from ...media.atomic_files import replacing
from ...media.contact_sheets import thumbnail
from ...media.folders import as_text
from ...media.provenance import mark
from ...runtime.pool import imap
from .grouping import Copy

KIND = "review page"

_SIDE = 200
_MOST_GROUPS, _MOST_OF_A_GROUP = 5000, 24  # As many pairs make a page of about 100 MB.


class _Tile(NamedTuple):
    copy: Copy
    name: str
    link: str
    image: str


def write_review(groups: Sequence[Sequence[Copy]], target: Path) -> None:
    copies = [copy for group in groups for copy in group[1:]]
    folders = {copy.path.parent for group in groups for copy in group}
    one_drive = len({folder.anchor for folder in folders}) == 1
    root = os.path.commonpath(folders) if one_drive else ""

    def row(group: Sequence[Copy]) -> tuple[list[_Tile], int, int]:
        """Its tiles, how many files they leave out, and the bytes of its copies."""
        tiles = [_tile(copy, root) for copy in group[:_MOST_OF_A_GROUP]]
        return tiles, len(group) - len(tiles), sum(copy.bytes for copy in group[1:])

    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True)
    page = pages.get_template("review.html").stream(
        generator=mark(KIND),
        copies=copies,
        marked=sum("marked" in copy.differs for copy in copies),
        root=as_text(root),
        side=_SIDE,
        groups=list(imap(row, groups[:_MOST_GROUPS])),
        unshown=len(groups[_MOST_GROUPS:]),
    )
    with replacing(target) as partial:
        page.dump(str(partial), "utf-8", "replace")


def _tile(copy: Copy, root: str) -> _Tile:
    address = ""
    if image := thumbnail(copy.path, _SIDE):
        image.save(file := io.BytesIO(), "JPEG", quality=80)
        address = f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
    name = copy.path.relative_to(root) if root else copy.path
    return _Tile(copy, as_text(name), copy.path.as_uri(), address)
