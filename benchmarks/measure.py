"""Clocks, memory gauges and Markdown tables."""

import json
import statistics
import subprocess
import sys
import time
import tracemalloc
from dataclasses import dataclass
from pathlib import Path

BAYESRUN = str(Path(sys.executable).with_name("bayesrun"))
# A forked child starts at its parent's peak memory, so commands start from a small go-between.
_STOPWATCH = """
import json, os, subprocess, sys, time
began = time.perf_counter()
process = subprocess.Popen(sys.argv[1:], stdout=-1, stderr=subprocess.STDOUT, text=True)
out = process.stdout.readline()
first = time.perf_counter() - began
out += process.stdout.read()
_, status, usage = os.wait4(process.pid, 0)
megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print(json.dumps([time.perf_counter() - began, first, megabytes, out, status]))
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    first_output: float
    megabytes: float
    """The peak of the largest process."""
    output: str


@dataclass(frozen=True)
class Bench:
    folder: Path
    seed: int
    repeats: int

    def once(self, *command, fails=False):
        report = subprocess.check_output(
            [sys.executable, "-c", _STOPWATCH, *command], cwd=self.folder
        )
        *measured, status = json.loads(report)
        assert bool(status) == fails, measured[-1]
        return Timing(*measured)

    def command(self, *command, **options):
        return median([self.once(*command, **options) for _ in range(self.repeats)])

    def call(self, function):
        """The median seconds that a call takes, and what it returns."""
        seconds = []
        for _ in range(self.repeats):
            began = time.perf_counter()
            value = function()
            seconds.append(time.perf_counter() - began)
        return statistics.median(seconds), value


def median(timings):
    middles = (
        statistics.median(getattr(t, name) for t in timings)
        for name in ("seconds", "first_output", "megabytes")
    )
    return Timing(*middles, timings[-1].output)


def peak_megabytes(function):
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def duration(seconds):
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def header(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")
