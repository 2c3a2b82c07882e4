"""Large grids, long sweeps and a full store: time and memory must grow no faster than the job."""

import json

import numpy as np

from benchmarks.measure import BAYESRUN, duration, header, row

QUIET = "tracking.enabled=false", "checks=false"


def _points(count, low=0.5, high=2):
    return {"start": low, "stop": high, "points": count}


def _grids(bench):
    x = np.random.default_rng(bench.seed).normal(1, 1, 20).round(3).tolist()
    coal = (
        "experiment=change-point",
        *(f"space.{rate}={{start: 0.006, stop: 6, points: 1000}}" for rate in ("early", "late")),
    )
    plane = {
        "space": {"mean": _points(20_000), "sd": _points(10_000)},
        "likelihood": "normal",
        "observations": x,
    }
    cube = {
        "space": {"a": _points(500), "b": _points(400), "sd": _points(1000)},
        "likelihood": {"kind": "normal", "mean": "a * b"},
        "observations": x,
        "derived": {"signal": "a * b / sd"},
    }
    for name, experiment in {"plane": plane, "cube": cube}.items():
        (bench.folder / f"{name}.yaml").write_text(json.dumps(experiment))
    header("Grid, checks off", "Time", "Peak MB", "Allowed MB")
    for job, cells, arguments in [
        ("coal change point, 109 million cells", 109e6, coal),
        (
            "one axis of 200 million",
            200e6,
            ["experiment=locomotive", "prior=power-law", "space.fleet.stop=2e8"],
        ),
        ("normal, 20,000 x 10,000", 200e6, ["plane.yaml"]),
        ("three axes and a quantity derived from all, 200 million", 200e6, ["cube.yaml"]),
    ]:
        timing = bench.once(BAYESRUN, *arguments, *QUIET)
        row(
            job,
            duration(timing.seconds),
            f"{timing.megabytes:.0f}",
            f"{(24 * cells + 500e6) / 2**20:.0f}",
        )


def _sweeps(bench):
    def sweep(start, count, *more):
        return (
            "-m",
            "experiment=locomotive",
            "prior=uniform,power-law",
            f"space.fleet.stop=range({start},{start + count // 2})",
            *more,
        )

    def report(job, *arguments):
        timing = bench.once(BAYESRUN, *arguments)
        row(job, duration(timing.seconds), f"{timing.megabytes:.0f}")

    header("Sweep", "Time", "Peak MB")
    bench.once(BAYESRUN, "experiment=locomotive")
    report("one run", "experiment=locomotive")
    report("100 runs", *sweep(1000, 100))
    report("1,000 runs", *sweep(1000, 1000))
    report("`--resume` of those 1,000, with their report", *sweep(1000, 1000, "--resume"))
    serials = np.random.default_rng(bench.seed).integers(1, 900, 10_000).tolist()
    (bench.folder / "long.yaml").write_text(
        json.dumps({"defaults": ["locomotive"], "observations": serials})
    )
    report("100 runs of an inline list of 10,000", "long.yaml", "-m", *sweep(1000, 100)[2:])
    bench.once(BAYESRUN, *sweep(2000, 4000, "plots=false", "checks=false"))
    report("one run, with 5,000 in the store", "experiment=locomotive")
    report("100 runs, with 5,000 in the store", *sweep(1100, 100))
    report("`--resume` of those 100", *sweep(1100, 100, "--resume"))
    bench.once(
        BAYESRUN, *sweep(1200, 100, "tracking.uri=sqlite:///long.yaml/not-a-folder.db"), fails=True
    )
    report("`sync` of 100 unlogged runs among them", "sync")


def run(bench):
    _grids(bench)
    _sweeps(bench)
