"""What holds for every command: repeated flags, exit statuses and signals."""

import contextlib
import signal
import subprocess
import sys
from concurrent.futures import CancelledError, Executor, Future
from pathlib import Path

import click
import pytest

import regioncov as rc
from regioncov.cli import options
from regioncov.cli.main import cli
from tests.helpers import encode, photo, posix_only


def single_options(group, words=()):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from single_options(command, (*words, name))
        for option in command.params:
            if isinstance(option, click.Option) and not (option.multiple or option.is_flag):
                yield (*words, name), option.opts


def test_no_flag_given_twice_is_dropped(run):
    options = list(single_options(cli))
    assert (("restore", "denoise"), ["--sigma"]) in options
    for words, names in options:
        result = run(*words, names[0], "1", f"{names[-1]}=2")
        assert result.exit_code == 2
        assert f"{names[0]} was given 2 times" in result.stderr


def test_a_flag_that_repeats_is_used_each_time(run):
    result = run("describe", "scene.png", "--box", "0,0,9,9", "--box", "5,5,20,20", "--json")
    assert len(result.stdout.splitlines()) == 2


@pytest.mark.parametrize("error", [RuntimeError, EOFError, ImportError, click.Abort])
def test_a_crash_is_not_taken_for_nothing_found(run, monkeypatch, error):
    def crash(*_, **__):
        raise error

    monkeypatch.setattr(rc.Finder, "find", crash)
    result = run("find", "example.png", "scene.png")
    assert (result.exit_code, error.__name__ in result.stderr) == (2, True)


def test_a_lost_scheduler_is_an_error_that_names_it(run, monkeypatch):
    class Lost(Executor):
        def submit(self, *_):
            (future := Future()).set_exception(CancelledError())
            return future

    monkeypatch.setattr(options, "cluster_executor", lambda _: contextlib.nullcontext(Lost()))
    result = run("find", "example.png", "scene.png", "other.png", "--scheduler", "theirs")
    assert (result.exit_code, "scheduler at theirs was lost" in result.stderr) == (2, True)


@posix_only
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_leaves_no_half_written_file(run, name):
    number = getattr(signal, name)
    # More rows than a pipe holds, so that the command cannot finish while we are not reading.
    encode(Path("clip.mp4"), [photo("astronaut", 64)] * 1500)
    before = set(Path().iterdir())
    words = ["track", "clip.mp4", "--box", "20,10,40,30", "--json", "--out", "out.mp4"]
    with subprocess.Popen(
        [sys.executable, "-m", "regioncov", *words],
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        while not list(Path().glob(".*.part")):
            assert process.stdout.readline()
        process.send_signal(number)
        process.communicate(timeout=60)
    assert process.returncode == 128 + number
    assert set(Path().iterdir()) == before
