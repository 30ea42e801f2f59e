"""Print pip constraints that pin each dependency to its lower bound, which must be a release."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
for requirement in project["dependencies"] + project["optional-dependencies"]["cluster"]:
    if not (bounded := re.match(r"([\w-]+)(?:\[.*\])?>=([\d.]+)", requirement)):
        raise SystemExit(f"{requirement} in pyproject.toml has no lower bound.")
    print(f"{bounded[1]}=={bounded[2]}")
