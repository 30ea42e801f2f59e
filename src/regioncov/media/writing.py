"""Writing files so that an interruption leaves either the old file or the whole new one."""

import contextlib
import secrets
from collections.abc import Iterator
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
    return f"./{text}" if text.lstrip()[:1] in ("=", "+", "-", "@") or text[:1].isspace() else text
