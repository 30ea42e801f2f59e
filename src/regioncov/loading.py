"""Opening any file that a `save` method wrote."""

import importlib
import os
from pathlib import Path
from typing import Any

from .media.archives import read_archive

_HOMES = {
    "ImageClassifier": "learn.classifier",
    "Detector": "learn.detector",
    "PatchDictionary": "restoration.dictionary",
}


def load(path: str | os.PathLike[str]) -> Any:
    """Open a saved `ImageClassifier`, `Detector` or `PatchDictionary`. This runs no code from it.

    Raises
    ------
    ValueError
        If the file is damaged, is of another kind, or comes from a newer format.
    """
    archive = read_archive(Path(path))
    if archive.kind not in _HOMES:
        raise ValueError(f"{path} holds an unknown kind of model. Upgrade regioncov to open it.")
    home = importlib.import_module(f".{_HOMES[archive.kind]}", __package__)
    try:
        return getattr(home, archive.kind).from_archive(archive)
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged: {str(error).rstrip('.')}.") from error
