"""Telling our own outputs from other files, by the name of the program that each records."""

import contextlib
import os
import re
from pathlib import Path

lazy from .archives import read_archive
lazy from .metadata import read_metadata
lazy from .video import video_comment

_END_BYTES = 1024
_ARCHIVE_KINDS = {"ImageClassifier": "model", "Detector": "model", "PatchDictionary": "dictionary"}


def mark(kind: str) -> str:
    """What an output of this kind, such as "heatmap", gives as the program that made it."""
    return f"regioncov ({kind})"


def output_kind(path: Path) -> str | None:
    """The kind of output that a file is, whatever its name. None if it is not one of ours."""
    with path.open("rb") as file:
        start = file.read(_END_BYTES)
        file.seek(max(file.seek(0, os.SEEK_END) - _END_BYTES, 0))
        end = file.read()
    with contextlib.suppress(ValueError):
        if start.startswith(b"PK"):
            return _ARCHIVE_KINDS.get(read_archive(path).kind)
        if start.startswith(b"BM"):
            return _kind_in(end.decode("latin-1"))
        if start.startswith(b"<!DOCTYPE html>"):
            return _kind_in(start.decode("latin-1"))
        if start[4:8] == b"ftyp":
            return _kind_in(video_comment(path))
        return _kind_in(read_metadata(path).software)
    return None


def _kind_in(text: str) -> str | None:
    found = re.search(r"regioncov \(([\w ]+)\)", text)
    return found[1] if found else None
