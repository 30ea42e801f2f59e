"""The command's time from start to exit."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from .measuring import duration, seconds

EXAMPLES = Path(__file__).parents[1] / "examples"


def run(_):
    with tempfile.TemporaryDirectory() as folder:

        def command(*words):
            settings = {**os.environ, "NUMBA_CACHE_DIR": folder}
            subprocess.run(
                [sys.executable, "-m", "regioncov", *words],
                env=settings,
                capture_output=True,
                check=True,
            )

        words = [
            "find",
            EXAMPLES / "spoon.jpg",
            EXAMPLES / "coffee.jpg",
            "--out",
            f"{folder}/found.png",
        ]
        started = time.perf_counter()
        command(*words)
        print(f"| `find`, first run | {duration(time.perf_counter() - started)} |")
        print(f"| `find`, later runs | {duration(seconds(lambda: command(*words), 2))} |")
        print(f"| `--help` | {duration(seconds(lambda: command('--help')))} |")
