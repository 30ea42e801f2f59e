"""Writing files so that an interruption leaves either the old file or the whole new one."""

import contextlib
import csv
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from PIL import Image

from ..runtime.arrays import Array

_SAVING: dict[str, dict[str, object]] = {
    ".png": {"format": "PNG", "compress_level": 2},
    ".jpg": {"format": "JPEG", "quality": 92},
    ".jpeg": {"format": "JPEG", "quality": 92},
    ".webp": {"format": "WEBP", "quality": 92},
    ".tif": {"format": "TIFF"},
    ".tiff": {"format": "TIFF"},
    ".bmp": {"format": "BMP"},
}
WRITABLE_SUFFIXES = tuple(_SAVING)


@contextlib.contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path beside `target`, which is renamed to it if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        yield partial
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(target)) from error
    finally:
        partial.unlink(missing_ok=True)


def write_image(pixels: Array, target: Path) -> None:
    """Save 8-bit pixels in the format of the file's suffix, one of `WRITABLE_SUFFIXES`."""
    with replacing(target) as partial:
        Image.fromarray(pixels).save(partial, **_SAVING[target.suffix.lower()])  # type: ignore[arg-type]


def spreadsheet_path(path: object) -> str:
    """Spell a path so that no spreadsheet takes it for a formula, and it still names the file."""
    text = str(path)
    return f"./{text}" if _like_formula(text) else text


def spreadsheet_cell(value: object) -> object:
    """Text that a spreadsheet would take for a formula gets a leading quote."""
    if isinstance(value, Path):
        return spreadsheet_path(value)
    return f"'{value}" if isinstance(value, str) and _like_formula(value) else value


def write_table(rows: Sequence[Mapping[str, object]], target: Path) -> None:
    """Save rows as CSV that is safe to open in a spreadsheet."""

    def cell(value: object) -> object:
        return f"{value:.6g}" if isinstance(value, float) else spreadsheet_cell(value)

    with (
        replacing(target) as partial,
        partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(rows[0] if rows else [])
        writer.writerows([cell(value) for value in row.values()] for row in rows)


def _like_formula(text: str) -> bool:
    return text[:1] in ("=", "+", "-", "@") or text[:1].isspace()


def protect_inputs(targets: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse to write over an input, under any of its names, or twice to one place."""
    sources = {_identity(path): path for path in inputs if path.exists()}
    seen = set()
    for target in targets:
        if target.exists() and (source := sources.get(_identity(target))):
            raise ValueError(f"Writing {target} would replace the input {source}. Write elsewhere.")
        if target.resolve() in seen:
            raise ValueError(f"Two outputs would both be written to {target}.")
        seen.add(target.resolve())


def _identity(path: Path) -> object:
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()
