"""`regioncov restore`."""

import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from .options import PATH, given, overwrite_option, seed_option, threads_option
from .terminal import ERROR, Bar, Failures

_RESTORED = "restored picture"
_OUT = click.option("--out", type=PATH, required=True, help="Where to write the result.")
_SIGMA = click.option(
    "--sigma", type=float, help="The noise's deviation, where white is 1.  [default: estimated]"
)


@click.group(short_help="Denoise, deblur or upscale a picture.")
def restore() -> None:
    """Restore a picture. Its alpha, its colour profile and, in PNG or TIFF, its depth are kept."""


@restore.command()
@click.argument("picture", type=PATH)
@_SIGMA
@_OUT
@overwrite_option
@threads_option
def denoise(picture: Path, sigma: float | None, out: Path, overwrite: bool) -> None:
    """Remove the noise from PICTURE."""
    from ..restoration import restoring

    _convert(functools.partial(restoring.denoise, sigma=sigma), picture, out, overwrite)


@restore.command()
@click.argument("picture", type=PATH)
@click.option("--psf", type=PATH, help="The blur's kernel: a picture, or a .npy file.")
@click.option(
    "--gaussian", type=click.FloatRange(0.1, 30), help="Or a Gaussian's deviation, in pixels."
)
@_SIGMA
@_OUT
@overwrite_option
@threads_option
def deblur(
    picture: Path,
    psf: Path | None,
    gaussian: float | None,
    sigma: float | None,
    out: Path,
    overwrite: bool,
) -> None:
    """Undo a known blur of PICTURE."""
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
        functools.partial(restoring.deblur, psf=kernel, sigma=sigma), picture, out, overwrite, psf
    )


@restore.command()
@click.argument("picture", type=PATH)
@click.option("--factor", type=click.IntRange(2, 4), default=2, help="[default: 2]")
@click.option("--dictionary", type=PATH, help="One from `regioncov restore learn`.")
@_OUT
@overwrite_option
@threads_option
def upscale(
    picture: Path, factor: int, dictionary: Path | None, out: Path, overwrite: bool
) -> None:
    """Enlarge PICTURE."""
    from ..loading import load
    from ..restoration import restoring
    from ..restoration.dictionary import PatchDictionary

    known = load(dictionary) if dictionary else PatchDictionary()
    if not isinstance(known, PatchDictionary):
        raise ValueError(f"{dictionary} is a model for `regioncov predict`, not a dictionary.")
    enlarge = functools.partial(restoring.upscale, factor=factor, dictionary=known)
    _convert(enlarge, picture, out, overwrite, dictionary)


@restore.command()
@click.argument("pictures", type=PATH, nargs=-1, required=True)
@seed_option
@_OUT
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
    change: Callable[..., Any], source: Path, out: Path, overwrite: bool, other: Path | None = None
) -> None:
    from ..media.encoding import check_holds
    from ..media.pictures import Picture
    from ..media.reading import colour_profile
    from .outputs import PictureOutputs

    outputs = PictureOutputs(
        {_RESTORED: out}, [source], several=False, inputs=[other], overwrite=overwrite
    )
    picture = Picture(source)
    check_holds(outputs.target(_RESTORED, source), picture.pixels)
    with Bar("Restoring") as bar:
        restored = change(picture, progress=bar)
    outputs.write(_RESTORED, source, restored, colour_profile(source))
