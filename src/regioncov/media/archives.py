"""Model and dictionary files: a ZIP of `header.json` and NumPy arrays, with no pickle."""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..runtime.arrays import Array
from .atomic_files import replacing

NEWEST_VERSION = 2
MAX_BYTES = 2**32

_FORMAT = "regioncov"
_HEADER = "header.json"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, OSError, ValueError)


@dataclass(frozen=True)
class Archive:
    kind: str
    settings: dict[str, Any]
    arrays: Mapping[str, Array]
    version: int = 1
    """The lowest that can hold it, so that older releases open what they can."""

    def array(self, name: str, dtype: type, *shape: int | None) -> Array:
        """An array that is sure to suit the kernels, which check nothing. None is any length."""
        values = self.arrays[name]
        fits = values.ndim == len(shape) and all(
            wanted in (None, length) for wanted, length in zip(shape, values.shape, strict=True)
        )
        if not fits or values.dtype != dtype or not values.size or not np.isfinite(values).all():
            raise ValueError(f"{name} has the wrong shape or values")
        return np.array(values, order="C")

    def save(self, path: str | os.PathLike[str]) -> None:
        header = {"format": _FORMAT, "version": self.version, "kind": self.kind, **self.settings}
        with replacing(Path(path)) as partial, zipfile.ZipFile(partial, "w") as file:
            # ZipInfo's fixed date makes equal models equal files.
            file.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, indent=1))
            for name, values in self.arrays.items():
                with file.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                    np.save(member, values, allow_pickle=False)


def read_archive(path: Path) -> Archive:
    with path.open("rb") as stream:
        try:
            with zipfile.ZipFile(stream) as file:
                if sum(member.file_size for member in file.infolist()) > MAX_BYTES:
                    raise ValueError
                header = dict(json.loads(file.read(_HEADER)))
                ours, version = header.pop("format") == _FORMAT, int(header.pop("version"))
                if ours and version <= NEWEST_VERSION:
                    names = (name for name in file.namelist() if name.endswith(".npy"))
                    arrays = {name[:-4]: _array(file.read(name)) for name in names}
                    return Archive(str(header.pop("kind")), header, arrays, version)
        except (*_DAMAGE, TypeError, OverflowError, MemoryError):
            ours = False
    if ours:
        raise ValueError(f"{path} has format version {version}. Upgrade regioncov to open it.")
    raise ValueError(f"{path} is damaged, or is not a regioncov model or dictionary.")


def _array(content: bytes) -> Array:
    values: Array = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
    return values
