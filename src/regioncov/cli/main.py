"""The `regioncov` command: its subcommands, and how failures become exit statuses."""

import gc
import io
import logging
import os
import sys
import warnings

import click

from .. import __version__
from .describe import describe
from .evaluate import evaluate
from .find import find
from .index import index
from .predict import predict
from .restore import restore
from .search import search
from .study import study
from .terminal import ERROR, explain, say
from .track import track
from .train import train

INTERRUPTED, PIPE_CLOSED = 130, 141


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            os._exit(PIPE_CLOSED)  # Leaving normally would flush into the closed pipe again.
        except KeyboardInterrupt:
            say("Interrupted.")
            ctx.exit(INTERRUPTED)
        except (OSError, ValueError, MemoryError) as error:
            say(f"Error: {explain(error)}")
            ctx.exit(ERROR)


class _CompilingNotice(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if self.level <= record.levelno:
            self.setLevel(logging.CRITICAL)
            say("Compiling for this processor. This takes some seconds, on the first run only.")


@click.group(
    cls=_Commands,
    commands=[find, describe, evaluate, study, index, search, track, train, predict, restore],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="regioncov")
def cli() -> None:
    """Find things in pictures from one example.

    Exit status: 0 on success, 1 when nothing is found, 2 on an error.
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        # Results that go to a file must name the same pictures when they are read back.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    logging.getLogger("regioncov").setLevel(logging.INFO)
    logging.getLogger("regioncov.compiling").addHandler(_CompilingNotice())
    logging.getLogger("regioncov.restoration").addHandler(logging.StreamHandler())
    warnings.filterwarnings("ignore", module="PIL")  # Remarks on metadata that we do not use.
    try:
        cli(prog_name="regioncov")
    finally:
        gc.freeze()  # Spares a last collection on the way out.
