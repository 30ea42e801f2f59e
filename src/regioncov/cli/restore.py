"""`regioncov restore`."""

import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from .options import PATH, given, overwrite_option, seed_option, threads_option
from .parsing import Commands
from .terminal import ERROR, Bar, Failures, say

_RESTORED = "restored picture"
_PICTURES = click.argument("pictures", type=PATH, nargs=-1, required=True)
_OUT = click.option(
    "--out", type=PATH, required=True, help="The result's file; a folder for several."
)
_SIGMA = click.option(
    "--sigma", type=float, help="The noise's deviation, where white is 1.  [default: estimated]"
)


@click.group(cls=Commands, short_help="Denoise, deblur or upscale pictures.")
def restore() -> None:
    """Restore pictures. Their alpha, their metadata and, in PNG or TIFF, their depth are kept."""


@restore.command()
@_PICTURES
@_SIGMA
@_OUT
@overwrite_option
@threads_option
def denoise(pictures: tuple[Path, ...], sigma: float | None, out: Path, overwrite: bool) -> None:
    """Remove the noise from PICTURES, which are files or folders."""
    from ..restoration import restoring

    _convert(functools.partial(restoring.denoise, sigma=sigma), pictures, out, overwrite)


@restore.command()
@_PICTURES
@click.option("--psf", type=PATH, help="The blur's kernel: a picture, or a .npy file.")
@click.option(
    "--gaussian", type=click.FloatRange(0.1, 30), help="Or a Gaussian's deviation, in pixels."
)
@_SIGMA
@_OUT
@overwrite_option
@threads_option
def deblur(
    pictures: tuple[Path, ...],
    psf: Path | None,
    gaussian: float | None,
    sigma: float | None,
    out: Path,
    overwrite: bool,
) -> None:
    """Undo a known blur of PICTURES, which are files or folders."""
    if (psf is None) == (gaussian is None):
        raise click.UsageError("Give either --psf or --gaussian.")

    import numpy as np

    from ..restoration import restoring

    kernel: Any = psf
    if gaussian:
        reach = int(4 * gaussian + 1)
        bell = np.exp(-0.5 * (np.arange(-reach, reach + 1) / gaussian) ** 2)
        kernel = np.outer(bell, bell)
    elif psf and psf.suffix.lower() == ".npy":
        try:
            kernel = np.asarray(np.lib.format.open_memmap(psf, "r"), np.float64)
        except (ValueError, TypeError):
            raise ValueError(f"{psf} is not a NumPy array of numbers.") from None
    _convert(
        functools.partial(restoring.deblur, psf=kernel, sigma=sigma), pictures, out, overwrite, psf
    )


@restore.command()
@_PICTURES
@click.option("--factor", type=click.IntRange(2, 4), default=2, help="[default: 2]")
@click.option("--dictionary", type=PATH, help="One from `regioncov restore learn`.")
@_OUT
@overwrite_option
@threads_option
def upscale(
    pictures: tuple[Path, ...], factor: int, dictionary: Path | None, out: Path, overwrite: bool
) -> None:
    """Enlarge PICTURES, which are files or folders."""
    from ..loading import load
    from ..restoration import restoring
    from ..restoration.dictionary import PatchDictionary

    known = load(dictionary) if dictionary else PatchDictionary()
    if not isinstance(known, PatchDictionary):
        raise ValueError(f"{dictionary} is a model for `regioncov predict`, not a dictionary.")
    enlarge = functools.partial(restoring.upscale, factor=factor, dictionary=known)
    _convert(enlarge, pictures, out, overwrite, dictionary, factor)


@restore.command()
@_PICTURES
@seed_option
@click.option("--out", type=PATH, required=True, help="The dictionary's file.")
@overwrite_option
@threads_option
def learn(pictures: tuple[Path, ...], seed: int | None, out: Path, overwrite: bool) -> None:
    """Learn a dictionary for `upscale` from sharp, clean PICTURES, which are files or folders."""
    from ..media.folders import list_pictures
    from ..restoration.dictionary import PatchDictionary
    from .outputs import check_outputs

    paths, failures = list_pictures(pictures), Failures()
    check_outputs([("dictionary", out)], paths, overwrite=overwrite)
    with Bar("Learning") as bar:
        PatchDictionary().fit(paths, **given(seed=seed), on_error=failures, progress=bar).save(out)
    sys.exit(ERROR if failures.count else 0)


def _convert(
    change: Callable[..., Any],
    pictures: tuple[Path, ...],
    out: Path,
    overwrite: bool,
    other_input: Path | None = None,
    factor: int = 1,
) -> None:
    """Restore one picture after another, since each takes every thread and much memory."""
    from ..media.encoding import check_holds
    from ..media.folders import list_pictures
    from ..media.metadata import read_metadata
    from ..media.pictures import Picture
    from .outputs import PictureOutputs

    sources, failures = list_pictures(pictures, skip=[out]), Failures()
    several = len(pictures) > 1 or pictures[0].is_dir()
    outputs = PictureOutputs(
        {_RESTORED: out}, sources, several=several, inputs=[other_input], overwrite=overwrite
    )
    for number, source in enumerate(sources, 1):
        if several:
            say(f"{source} ({number} of {len(sources)})")
        try:
            picture, metadata = Picture(source), read_metadata(source)
            outputs.check_size(source, factor * picture.width, factor * picture.height)
            check_holds(outputs.target(_RESTORED, source), picture.pixels, metadata)
            with Bar("Restoring") as bar:
                restored = change(picture, progress=bar)
            outputs.write(_RESTORED, source, restored, metadata)
        except (OSError, ValueError) as error:
            failures(source if several else None, error)
    sys.exit(ERROR if failures.count else 0)
