"""`regioncov restore`."""

import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
lazy import numpy as np

from .command_group import Commands
from .options import PATH, given, overwrite_option, seed_option, threads_option
from .terminal import ERROR, Bar, Failures, say
lazy from ..loading import load
lazy from ..media.folders import list_pictures
lazy from ..media.image_writer import check_holds
lazy from ..media.metadata import read_metadata
lazy from ..media.pictures import Picture
lazy from ..restoration import api
lazy from ..restoration.dictionary import PatchDictionary
lazy from .outputs import PictureOutputs, check_outputs

_RESTORED = "restored image"
_IMAGES = click.argument("images", type=PATH, nargs=-1, required=True)
_OUT = click.option(
    "--out", type=PATH, required=True, help="The result's file; a folder for several."
)
_SIGMA = click.option(
    "--sigma",
    type=float,
    help="The noise's standard deviation, where white is 1.  [default: estimated]",
)


@click.group(cls=Commands, short_help="Denoise, deblur or upscale images.")
def restore() -> None:
    """Restore images. Alpha, metadata and, in PNG or TIFF, the bit depth are kept."""


@restore.command()
@_IMAGES
@_SIGMA
@_OUT
@overwrite_option
@threads_option
def denoise(images: tuple[Path, ...], sigma: float | None, out: Path, overwrite: bool) -> None:
    """Remove the noise from IMAGES, which are files or folders."""
    _convert(functools.partial(api.denoise, sigma=sigma), images, out, overwrite)


@restore.command()
@_IMAGES
@click.option("--psf", type=PATH, help="The point spread function: an image, or a .npy file.")
@click.option(
    "--gaussian",
    type=click.FloatRange(0.1, 30),
    help="Or a Gaussian's standard deviation, in pixels.",
)
@_SIGMA
@_OUT
@overwrite_option
@threads_option
def deblur(
    images: tuple[Path, ...],
    psf: Path | None,
    gaussian: float | None,
    sigma: float | None,
    out: Path,
    overwrite: bool,
) -> None:
    """Undo a known blur of IMAGES, which are files or folders."""
    if (psf is None) == (gaussian is None):
        raise click.UsageError("Give either --psf or --gaussian.")

    kernel: Any = psf
    if gaussian:
        reach = int(4 * gaussian + 1)
        bell = np.exp(-0.5 * (np.arange(-reach, reach + 1) / gaussian) ** 2)
        kernel = np.outer(bell, bell)
    elif psf and psf.suffix.lower() == ".npy":
        try:
            kernel = np.asarray(np.lib.format.open_memmap(psf, "r"), np.float64)
        except ValueError, TypeError:
            raise ValueError(f"{psf} is not a NumPy array of numbers.") from None
    _convert(functools.partial(api.deblur, psf=kernel, sigma=sigma), images, out, overwrite, psf)


@restore.command()
@_IMAGES
@click.option("--factor", type=click.IntRange(2, 4), default=2, help="[default: 2]")
@click.option("--dictionary", type=PATH, help="One from `regioncov restore learn`.")
@_OUT
@overwrite_option
@threads_option
def upscale(
    images: tuple[Path, ...], factor: int, dictionary: Path | None, out: Path, overwrite: bool
) -> None:
    """Enlarge IMAGES, which are files or folders."""
    known = load(dictionary) if dictionary else PatchDictionary()
    if not isinstance(known, PatchDictionary):
        raise ValueError(f"{dictionary} is a model for `regioncov predict`, not a dictionary.")
    enlarge = functools.partial(api.upscale, factor=factor, dictionary=known)
    _convert(enlarge, images, out, overwrite, dictionary, factor)


@restore.command()
@_IMAGES
@seed_option
@click.option("--out", type=PATH, required=True, help="The dictionary's file.")
@overwrite_option
@threads_option
def learn(images: tuple[Path, ...], seed: int | None, out: Path, overwrite: bool) -> None:
    """Learn a dictionary for `upscale` from sharp, clean IMAGES, which are files or folders."""
    paths, failures = list_pictures(images), Failures()
    check_outputs([("dictionary", out)], paths, overwrite=overwrite)
    with Bar("Learning") as bar:
        PatchDictionary().fit(paths, **given(seed=seed), on_error=failures, progress=bar).save(out)
    sys.exit(ERROR if failures.count else 0)


def _convert(
    change: Callable[..., Any],
    images: tuple[Path, ...],
    out: Path,
    overwrite: bool,
    other_input: Path | None = None,
    factor: int = 1,
) -> None:
    """Restore one image after another, since each takes every thread and much memory."""
    sources, failures = list_pictures(images, skip=[out]), Failures()
    several = len(images) > 1 or images[0].is_dir()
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
