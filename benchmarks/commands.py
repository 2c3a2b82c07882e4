"""Whole processes with default settings and an existing store, against peer/script.py."""

import csv
import sys
from pathlib import Path

import numpy as np

from benchmarks.measure import BAYESRUN, duration, header, median, row

PEER = sys.executable, str(Path(__file__).parent / "peer/script.py")
PARALLEL = "-m", "hydra/launcher=joblib"


def _listed(values):
    return ",".join(map(str, values))


def _check_agreement(bench, problem, mean_of):
    from mlflow import MlflowClient

    client = MlflowClient(f"sqlite:///{bench.folder}/peer/mlflow.db")
    runs = client.search_runs(
        [client.get_experiment_by_name(problem).experiment_id], max_results=100
    )
    with max(bench.folder.glob(f"outputs/{problem}/*/sweep.csv")).open() as file:
        ours = sorted(map(mean_of, csv.DictReader(file)))
    np.testing.assert_allclose(
        ours, sorted(run.data.metrics["answer"] for run in runs), rtol=1e-9, atol=1e-12
    )


def run(bench):
    def race(ours, theirs):
        """In turns, so that a slow spell on the machine falls on both."""
        pairs = [
            (bench.once(BAYESRUN, *ours), bench.once(*PEER, *theirs)) for _ in range(bench.repeats)
        ]
        return map(median, zip(*pairs, strict=True))

    def report(job, seconds, ours, theirs):
        memory = f"{ours.megabytes:.0f} / {theirs.megabytes:.0f}"
        row(
            job,
            duration(seconds),
            duration(theirs.seconds),
            f"{theirs.seconds / seconds:.1f}x",
            memory,
        )

    for problem in ("locomotive", "candy"):
        bench.once(BAYESRUN, f"experiment={problem}")
        bench.once(*PEER, f"problem={problem}")
    header("Job", "bayesrun", "Peer", "Ratio", "Peak MB, ours / peer")
    stops = _listed(
        np.sort(np.random.default_rng(bench.seed).choice(9500, 50, replace=False)) + 500
    )
    ours, theirs = race(
        ["-m", "experiment=locomotive", "prior=uniform,power-law", f"space.fleet.stop={stops}"],
        [*PARALLEL, "exponent=0,1", f"largest={stops}"],
    )
    _check_agreement(bench, "locomotive", lambda run: float(run["fleet/mean"]))
    report("100-run locomotive sweep", ours.seconds, ours, theirs)

    seeds, simulate = _listed(range(bench.seed, bench.seed + 20)), "observations.simulate"
    ours, theirs = race(
        [
            "-m",
            "experiment=candy",
            f"{simulate}.truth.bag=h1,h2,h3,h4,h5",
            f"{simulate}.seed={seeds}",
        ],
        [*PARALLEL, "problem=candy", "bag=0,1,2,3,4", f"seed={seeds}"],
    )
    _check_agreement(
        bench, "candy", lambda run: sum(i * float(run[f"bag/h{i + 1}"]) for i in range(5))
    )
    report("100-run candy sweep", ours.seconds, ours, theirs)

    ours, theirs = race(["experiment=locomotive"], [])
    report("one run", ours.seconds, ours, theirs)
    report("until its answer is printed", ours.first_output, ours, theirs)
    for job, arguments in [("`--help`", ["--help"]), ("`list`", ["list"])]:
        timing = bench.command(BAYESRUN, *arguments)
        report(job, timing.seconds, timing, theirs)
    timing = bench.command(BAYESRUN, "experiment=locomotive", "levle=0.8", fails=True)
    report("a config error", timing.seconds, timing, theirs)
