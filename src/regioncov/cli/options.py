"""Options and argument types that the commands share."""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

PATH = click.Path(path_type=Path, readable=False)
METRIC = click.Choice(["riemann", "logeuclid", "logdet", "euclid"])


class Numbers(click.ParamType):  # type: ignore[type-arg]
    """Numbers with commas between them."""

    def __init__(self, name: str, count: int | None = None) -> None:
        self.name, self._count = name, count

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            numbers = [float(part) for part in re.split(r"[,\s]+", value.strip("[]() "))]
        except ValueError:
            numbers = []
        if not numbers or self._count not in (None, len(numbers)):
            self.fail(f"{value!r} is not of the form {self.name}.", param, ctx)
        return numbers


class Names(click.ParamType):  # type: ignore[type-arg]
    """Names with commas between them."""

    name = "a,b,..."

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return [part.strip() for part in value.split(",") if part.strip()]


NAMES = Names()
BOX = Numbers("x0,y0,x1,y1", 4)
NUMBERS = Numbers("a,b,...")

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")


def threads_option(command: Callable[..., None]) -> Callable[..., None]:
    @click.option("--threads", type=int, help="Threads to use.  [default: all CPUs]")
    @functools.wraps(command)
    def with_threads(threads: int | None, **options: Any) -> None:
        from ..runtime import pool

        with pool.threads(threads):
            pool.thread_count()  # Refuses a bad REGIONCOV_THREADS once, not for every picture.
            command(**options)

    return with_threads


def given(**options: Any) -> dict[str, Any]:
    """The options that were set, so that the Python call's defaults hold for the rest."""
    return {name: value for name, value in options.items() if value is not None}
