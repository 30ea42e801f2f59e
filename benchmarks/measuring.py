"""Timing, peak memory and the rows that report them."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import regioncov as rc


def seconds(function, budget=1.0, clock=time.perf_counter):
    """The best of the runs that fit in the budget; at least two, since the first may compile."""
    times = []
    while len(times) < 2 or (sum(times[1:]) < budget and len(times) < 50):
        started = clock()
        function()
        times.append(clock() - started)
    return min(times)


def cpu_seconds(function):
    return seconds(function, 0.2, time.process_time)


def duration(value):
    unit, name = next(
        pair for pair in [(1, "s"), (1e-3, "ms"), (1e-6, "us"), (0, "ns")] if value >= pair[0]
    )
    return f"{value / (unit or 1e-9):.3g} {name}"


def compare(case, ours, **peers):
    """Print our time beside that of the fastest peer."""
    peer = min(peers, key=peers.get)
    ratio = peers[peer] / ours
    print(
        f"| {case} | {duration(ours)} | {peer} {duration(peers[peer])} | {ratio:.1f}x |", flush=True
    )


def compare_threads(case, function):
    one = seconds(function, 2)
    with rc.threads(2):
        compare(f"{case}, two threads", seconds(function, 2), one=one)


def peak_megabytes(code):
    """The peak resident memory of a new Python process that runs `code`. Linux only."""
    report = "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    output = subprocess.run([sys.executable, "-c", code + report], capture_output=True, check=True)
    return int(output.stdout.split()[-1]) / 1024


def save_figure(figure, name):
    figure.savefig(Path(__file__).parents[1] / "docs" / name, dpi=80, bbox_inches="tight")


def report_search_memory(case, example, picture, method):
    with tempfile.TemporaryDirectory() as folder:
        np.savez(f"{folder}/inputs.npz", example, picture)
        peak = peak_megabytes(
            "import numpy as np, regioncov as rc\n"
            f"rc.find(*np.load('{folder}/inputs.npz').values(), method='{method}')"
        )
    print(f"| Peak memory of the process, {case} | {peak:.0f} MB |", flush=True)
