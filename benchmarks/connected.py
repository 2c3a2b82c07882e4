"""Regressions in raw units, with every axis left to `auto`."""

import json

import numpy as np
import pandas as pd

import bayesrun
from benchmarks.measure import BAYESRUN, duration, header, row

JOBS = [
    ("normal", 5, 434),
    ("normal", 10, 1330),
    ("normal", 10, 1_000_000),
    ("bernoulli", 5, 500),
    ("bernoulli", 10, 5000),
    ("poisson", 6, 500),
]


def _job(rng, kind, axes, rows, file):
    size = axes - (kind == "normal")
    scales = 10 ** rng.uniform(-1, 5, size)
    design = (rng.normal(size=(rows, size)) + rng.normal(size=(rows, 1)) + 3) * scales
    design[:, 0] = 1
    linear = (design - design.mean(0)) @ (rng.normal(0, 0.3, size) / scales)
    formula = " + ".join(["b0", *(f"b{i} * x{i}" for i in range(1, size))])
    y, parameters = {
        "normal": (rng.normal(linear), {"mean": formula, "sd": "sigma"}),
        "bernoulli": (1 * (rng.logistic(linear) > 0), {"logit": formula}),
        "poisson": (rng.poisson(np.exp(linear)), {"rate": f"exp({formula})"}),
    }[kind]
    pd.DataFrame(design[:, 1:], columns=[f"x{i}" for i in range(1, size)]).assign(y=y).to_parquet(
        file
    )
    space = {f"b{i}": "real" for i in range(size)} | ({"sigma": "positive"} if size < axes else {})
    likelihood = {"kind": kind, "observed": "y", **parameters}
    return {"space": space, "likelihood": likelihood, "observations": {"file": str(file)}}


def run(bench):
    rng = np.random.default_rng(bench.seed)
    bench.once(BAYESRUN, "experiment=locomotive")
    header("Family", "Axes", "Rows", "infer", "Error in a quantile, in sds", "Whole command")
    for kind, axes, rows in JOBS:
        job = _job(rng, kind, axes, rows, bench.folder / "rows.parquet")
        seconds, result = bench.call(lambda e=job: bayesrun.infer(e | {"checks": False}).to_dict())
        assert not result["warnings"]
        (bench.folder / "study.yaml").write_text(json.dumps(job))
        whole = bench.command(BAYESRUN, "study.yaml").seconds
        error = f"{result['errors']['quantile']:.3f}"
        row(kind, axes, f"{rows:,}", duration(seconds), error, duration(whole))
