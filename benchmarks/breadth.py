"""Every family and feature, at a usual size and at ten times its rows or cells."""

import json

import numpy as np

import bayesrun
from benchmarks.measure import BAYESRUN, duration, header, row

ROWS, POINTS = 300, 100


def _jobs(rng, n):
    """For each job: its likelihood over the axes a and b, its columns, and any other keys."""
    real, positive, counts = rng.normal(1, 1, n), rng.gamma(1.2, 1, n), rng.poisson(1, n)
    dose, group = rng.normal(size=n), rng.choice(["A", "B"], n)
    share = "a / (a + b)"

    def job(kind, x, other=None, columns=None, **term):
        return {
            "likelihood": {"kind": kind, **term},
            "observations": {"values": {"x": x} | (columns or {})},
        } | (other or {})

    normal = {"mean": "a", "sd": "b"}
    auto = {"space": {name: {"start": 0.5, "stop": 2, "points": "auto"} for name in "ab"}}
    return {
        "normal": job("normal", real, **normal),
        "student-t": job("student-t", real, loc="a", scale="b", df=4),
        "cauchy": job("cauchy", real, loc="a", scale="b"),
        "lognormal": job("lognormal", np.exp(real), mu="a", sigma="b"),
        "gamma": job("gamma", positive, shape="a", rate="b"),
        "weibull": job("weibull", positive, shape="a", scale="b"),
        "exponential": job("exponential", positive, rate="a * b"),
        "beta": job("beta", rng.beta(1.2, 1, n), a="a", b="b"),
        "poisson": job("poisson", counts, rate="a * b"),
        "geometric": job("geometric", counts, p=share),
        "negative-binomial": job("negative-binomial", counts, r="a", p="b / 2.1"),
        "bernoulli": job("bernoulli", counts > 0, p=share),
        "binomial": job("binomial", rng.binomial(20, 0.5, n), p=share, n=20),
        "multinomial": job(
            "multinomial",
            counts,
            None,
            {"y": counts[::-1]},
            observed=["x", "y"],
            p=[share, f"1 - {share}"],
        ),
        "hypergeometric": job(
            "hypergeometric",
            rng.hypergeometric(50, 150, 20, n),
            population="200 * a // 1",
            marked="50 * b // 1",
            draws=20,
        ),
        "uniform-serial": job(
            "uniform-serial", rng.integers(1, 1000, n), count="1000 * a * b // 1"
        ),
        "categorical-bag": job("categorical-bag", group, counts={"A": "a", "B": "b"}),
        "censored weibull": job("weibull", positive, shape="a", scale="b", censored="x > 1.5"),
        "censored gamma": job("gamma", positive, shape="a", rate="b", censored="x > 1.5"),
        "between, normal": job("normal", real, between=["x", "x + 0.1"], **normal),
        "where on cells": job(
            "poisson", counts, None, {"t": np.linspace(0, 3, n)}, rate="where(t < a, b, 1)"
        ),
        "regression with given": job(
            "normal",
            real + dose,
            {"predict": {"given": {"dose": 1}}},
            {"dose": dose},
            mean="a + b * dose",
            sd=1,
        ),
        "derived": job("normal", real, {"derived": {"ratio": "a / b", "wins": "a > b"}}, **normal),
        "auto, normal": job("normal", real, auto, **normal),
        "auto, student-t": job("student-t", real, auto, loc="a", scale="b", df=4),
        "simulated": job("normal", real, **normal)
        | {"observations": {"simulate": {"truth": {"a": 1, "b": 1}, "n": n}}},
    }


def _on_grid(job, points):
    return {"space": {name: {"start": 0.5, "stop": 2, "points": points} for name in "ab"}} | job


def run(bench):
    rng = np.random.default_rng(bench.seed)
    usual, longer = _jobs(rng, ROWS), _jobs(rng, 10 * ROWS)
    bench.once(BAYESRUN, "experiment=locomotive")
    header(
        f"{POINTS} x {POINTS}, {ROWS} rows",
        "infer",
        "10x rows",
        "10x cells",
        "Checks and trace add",
        "at 10x cells",
        "Whole command",
    )
    for name, job in usual.items():
        small, large = _on_grid(job, POINTS), _on_grid(job, round(POINTS * 10**0.5))
        bare = [
            bench.call(lambda e=e: bayesrun.infer(e | {"checks": False}).to_dict())[0]
            for e in (small, _on_grid(longer[name], POINTS), large)
        ]
        full = [bench.call(lambda e=e: bayesrun.infer(e).trace())[0] for e in (small, large)]
        (bench.folder / "study.yaml").write_text(json.dumps(small, default=np.ndarray.tolist))
        whole = bench.once(BAYESRUN, "study.yaml").seconds
        added = [max(with_all - alone, 0) for with_all, alone in zip(full, bare[::2], strict=True)]
        row(name, *map(duration, [*bare, *added, whole]))
