"""One command for every benchmark."""

import argparse
import importlib
import importlib.util
import os
import platform
from pathlib import Path

SUITES = [
    "geometry",
    "descriptors",
    "estimators",
    "classic",
    "grid",
    "real_grid",
    "crowds",
    "cells",
    "startup",
    "pairs",
    "decisions",
    "transforms",
    "names",
    "counting",
    "perspective",
    "semantic",
    "semantic_speed",
    "ablation",
    "study",
    "robust",
    "comparison",
    "portraits",
    "retrieval",
    "parts",
    "duplicates",
    "strangers",
    "hashes",
    "grouping",
    "indexing",
    "tracking",
    "identities",
    "recognition",
    "objects",
    "detection",
    "smears",
    "restoration",
    "everything",
    "features",
    "basics",
]

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; the default is all")
parser.add_argument("--data", type=Path, help="the data folder; see docs/datasets.md")
arguments = parser.parse_args()
if unknown := set(arguments.suites) - set(SUITES):
    parser.error(f"unknown suites: {', '.join(unknown)}")

# Before NumPy loads: peers get one thread, and the best BLAS kernels for this processor.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", REGIONCOV_THREADS="1")
for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(name, None)
importlib.import_module("cv2").setNumThreads(1)

print(f"{platform.machine()}, {os.cpu_count()} CPUs, Python {platform.python_version()}")
for name in arguments.suites or SUITES:
    suite = importlib.import_module(f"benchmarks.{name}")
    print(f"\n## {name}: {suite.__doc__.splitlines()[0]}\n", flush=True)
    if getattr(suite, "NEEDS_DATA", False) and arguments.data is None:
        print("Skipped: it needs --data.")
    elif getattr(suite, "NEEDS_SEMANTIC", False) and not importlib.util.find_spec("transformers"):
        print("Skipped: it needs the extra `semantic`.")
    else:
        suite.run(arguments.data)
