"""uv run python -m benchmarks [SECTION ...] [--seed N] [--repeats N]"""

import argparse
import os
import secrets
import tempfile
from pathlib import Path

import bayesrun.tracking  # noqa: F401 (turns MLflow's telemetry off, for the peer too)
from benchmarks import breadth, commands, connected, engine, files, scale
from benchmarks.measure import Bench

SECTIONS = {
    module.__name__.partition(".")[2]: module
    for module in (commands, engine, connected, scale, files, breadth)
}

parser = argparse.ArgumentParser(usage=__doc__)
parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)} (default: all)")
parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
parser.add_argument("--repeats", type=int, default=3)
options = parser.parse_args()
if unknown := set(options.sections) - set(SECTIONS):
    parser.error(f"no such section: {', '.join(unknown)}")

for name in ("PYTHONDONTWRITEBYTECODE", "MLFLOW_TRACKING_URI"):
    os.environ.pop(name, None)
print(f"{os.cpu_count()} cores, seed {options.seed}, median of {options.repeats}")
for name in options.sections or SECTIONS:
    print(f"\n## {name}")
    with tempfile.TemporaryDirectory() as folder:
        SECTIONS[name].run(Bench(Path(folder), options.seed, options.repeats))
