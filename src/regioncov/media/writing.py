"""Writing files so that an interruption leaves either the old file or the whole new one."""

import contextlib
import csv
import io
import secrets
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, PngImagePlugin

from ..runtime.arrays import Array

_SAVING: dict[str, dict[str, object]] = {
    ".png": {"format": "PNG", "compress_level": 2},
    ".jpg": {"format": "JPEG", "quality": 92, "subsampling": 0},
    ".jpeg": {"format": "JPEG", "quality": 92, "subsampling": 0},
    ".webp": {"format": "WEBP", "quality": 92},
    ".tif": {"format": "TIFF"},
    ".tiff": {"format": "TIFF"},
    ".bmp": {"format": "BMP"},
}
WRITABLE_SUFFIXES = tuple(_SAVING)
_PNG_HEADER = 33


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


def check_holds(target: Path, pixels: Array) -> None:
    """Refuse a format that would lose the alpha or the range of (H, W, channels) pixels."""
    kind = _SAVING[target.suffix.lower()]["format"]
    white = 1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max
    if kind in ("JPEG", "BMP") and pixels.shape[2] == 4 and pixels[..., 3].min() < white:
        raise ValueError(f"{target} cannot hold transparency. Use .png, .tif or .webp.")
    if kind != "TIFF" and pixels.dtype.kind == "f":
        raise ValueError(f"{target} cannot hold floating-point pixels. Use .tif.")
    if kind not in ("TIFF", "PNG") and pixels.dtype != np.uint8 and pixels.max() < white / 4:
        raise ValueError(f"{target} has 8 bits, in which this picture is dark. Use .png or .tif.")


def write_image(pixels: Array, target: Path, profile: bytes | None = None) -> None:
    """Save in the format of the file's suffix, one of `WRITABLE_SUFFIXES`, as deep as it allows."""
    options = _SAVING[target.suffix.lower()]
    if profile and profile[16:20] != (b"GRAY" if pixels.ndim == 2 else b"RGB "):
        profile = None  # The pixels were converted when they were read.
    with replacing(target) as partial:
        if pixels.dtype != np.uint8 and options["format"] == "TIFF":
            import tifffile

            colours = "minisblack" if pixels.ndim == 2 else "rgb"
            tifffile.imwrite(
                partial, pixels, photometric=colours, iccprofile=profile, metadata=None
            )
        elif pixels.dtype != np.uint8 and options["format"] == "PNG":
            partial.write_bytes(_deep_png(pixels, profile))
        else:
            pixels = pixels if pixels.dtype == np.uint8 else np.rint(pixels / 257).astype(np.uint8)
            opaque = pixels[..., :3] if options["format"] == "JPEG" and pixels.ndim == 3 else pixels
            Image.fromarray(opaque).save(partial, icc_profile=profile, **options)  # type: ignore[arg-type]


def _deep_png(pixels: Array, profile: bytes | None) -> bytes:
    """Pillow cannot write 16-bit colour."""
    import av

    layout = {(): "gray16be", (3,): "rgb48be", (4,): "rgba64be"}[pixels.shape[2:]]
    codec = av.CodecContext.create("png", "w")
    codec.height, codec.width, codec.pix_fmt = *pixels.shape[:2], layout
    packets = codec.encode(av.VideoFrame.from_ndarray(pixels, layout)) + codec.encode(None)
    content, chunk = bytes(packets[0]), io.BytesIO()
    if profile:
        PngImagePlugin.putchunk(chunk, b"iCCP", b"ICC\0\0" + zlib.compress(profile))
    return content[:_PNG_HEADER] + chunk.getvalue() + content[_PNG_HEADER:]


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
