"""Options and argument types that the commands share."""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any
lazy from concurrent.futures import CancelledError

import click

lazy from ..runtime import pool
lazy from ..runtime.cluster import cluster_executor

_LONGEST_RUN = 10_000

PATH = click.Path(path_type=Path, readable=False)
METRIC = click.Choice(["riemann", "logeuclid", "logdet", "euclid"])


class Numbers(click.ParamType):  # type: ignore[type-arg]
    """Numbers with commas between them. In a list, first:last:step stands for a run of them."""

    def __init__(self, name: str, count: int | None = None) -> None:
        self.name, self._count = name, count

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name.split()[0].upper()

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            parts = re.split(r"[,\s]+", value.strip("[]() "))
            numbers = [number for part in parts for number in _run(part)]
        except ValueError, ArithmeticError:
            numbers = []
        if not numbers or self._count not in (None, len(numbers)):
            self.fail(f"{value!r} is not of the form {self.name}.", param, ctx)
        return numbers


def _run(text: str) -> list[float]:
    if ":" not in text:
        return [float(text)]
    first, last, step = map(float, text.split(":"))
    if not 0 < (count := int((last - first) / step + 1 + 1e-9)) <= _LONGEST_RUN:
        raise click.BadParameter(f"{text} must give from 1 to {_LONGEST_RUN:,} values.")
    return [round(first + index * step, 9) for index in range(count)]


class Names(click.ParamType):  # type: ignore[type-arg]
    """Names with commas between them."""

    name = "a,b,..."

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return [part.strip() for part in value.split(",") if part.strip()]


NAMES = Names()
BOX = Numbers("x0,y0,x1,y1", 4)
NUMBERS = Numbers("a,b,... or first:last:step")

seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), help="For whatever is random.  [default: 0]"
)
overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Replace files that are not earlier outputs of the same kind."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")


def format_options(command: Callable[..., None]) -> Callable[..., None]:
    """Turns `--json` and `--csv` into the argument `form`, for `Rows`."""

    @json_option
    @click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
    @functools.wraps(command)
    def with_form(as_json: bool, as_csv: bool, **options: Any) -> None:
        if as_json and as_csv:
            raise click.UsageError("Give either --json or --csv.")
        command(form="json" if as_json else "csv" if as_csv else "table", **options)

    return with_form


def threads_option(command: Callable[..., None]) -> Callable[..., None]:
    @click.option("--threads", type=int, help="Threads to use.  [default: all CPUs]")
    @functools.wraps(command)
    def with_threads(threads: int | None, **options: Any) -> None:
        with pool.threads(threads):
            command(**options)

    return with_threads


def scheduler_option(command: Callable[..., None]) -> Callable[..., None]:
    """Turns `--scheduler` into the argument `executor`."""

    @click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster.")
    @functools.wraps(command)
    def with_executor(scheduler: str | None, **options: Any) -> None:
        if scheduler is None:
            command(executor=None, **options)
            return
        with cluster_executor(scheduler) as executor:
            try:
                command(executor=executor, **options)
            except CancelledError:  # Dask cancels what is pending when it loses the scheduler.
                raise OSError(f"The connection to the scheduler at {scheduler} was lost.") from None

    return with_executor


def given(**options: Any) -> dict[str, Any]:
    """The options that were set, so that the Python call's defaults hold for the rest."""
    return {name: value for name, value in options.items() if value is not None}
