"""The `regioncov` command: its subcommands, and how failures become exit statuses."""

import contextlib
import gc
import io
import logging
import os
import signal
import sys
import traceback
import warnings
from collections.abc import Iterator
from typing import Any

import click

from .. import __version__
from .command_group import Commands
from .describe import describe
from .evaluate import evaluate
from .find import find
from .index import index
from .pick import pick
from .predict import predict
from .restore import restore
from .search import search
from .study import study
from .terminal import ERROR, explain, say
from .track import track
from .train import train

_SIGNALLED = 128  # A shell adds the signal's number to this.
INTERRUPTED, PIPE_CLOSED = 130, 141


@contextlib.contextmanager
def _exit_statuses() -> Iterator[None]:
    """Python and click leave with 1 on most failures, but here that means "nothing found"."""
    try:
        yield
    except click.UsageError, click.exceptions.Exit:
        raise
    except BrokenPipeError:
        # Leaving flushes the output, which must not go into the closed pipe again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(PIPE_CLOSED)
    except KeyboardInterrupt:
        say("Interrupted.")
        sys.exit(INTERRUPTED)
    except (OSError, ValueError, MemoryError, ModuleNotFoundError) as error:
        say(f"Error: {explain(error)}")
        sys.exit(ERROR)
    except Exception:
        traceback.print_exc()
        say("Error: regioncov failed unexpectedly, as shown above.")
        sys.exit(ERROR)


class _Commands(Commands):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _exit_statuses():  # --help and --version print from here.
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _exit_statuses():
            return super().invoke(ctx)


def _unwind_on_signals() -> None:
    """By default these end the process at once, which leaves half-written files behind."""
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) == signal.SIG_DFL:  # nohup ignores SIGHUP.
            signal.signal(number, lambda received, _: sys.exit(_SIGNALLED + received))


class _CompilingNotice(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if self.level <= record.levelno:
            self.setLevel(logging.CRITICAL)
            say("Compiling for this processor. This takes up to a minute, on the first run only.")


@click.group(
    cls=_Commands,
    commands=[find, describe, evaluate, study, index, search, track, pick, train, predict, restore],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="regioncov")
def cli() -> None:
    """Find things in images from one example.

    Exit status: 0 on success, 1 when nothing is found, 2 on an error.
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        # Results that go to a file must name the same images when they are read back.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    logging.getLogger("regioncov").setLevel(logging.INFO)
    logging.getLogger("regioncov.compiling").addHandler(_CompilingNotice())
    logging.getLogger("regioncov.restoration").addHandler(logging.StreamHandler())
    logging.getLogger("regioncov.retrieval").addHandler(logging.StreamHandler())
    _unwind_on_signals()
    warnings.filterwarnings("ignore", module="PIL")  # Remarks on metadata that we do not use.
    try:
        cli(prog_name="regioncov")
    finally:
        gc.freeze()  # Spares a last collection on the way out.
