"""bayesrun.infer with checks off, against the loops and broadcasts that people write."""

import time
from dataclasses import replace

import numpy as np
from empiricaldist import Pmf
from scipy import special, stats

import bayesrun
from benchmarks.measure import duration, header, peak_megabytes, row

LIME, BAG_PRIOR = np.linspace(0, 1, 5), [0.1, 0.2, 0.4, 0.2, 0.1]
HISTORIES, PEER_HISTORIES = 10_000, 40


def serials(rng):
    sizes, seen = np.arange(1, 1_000_001), rng.integers(1, 600_000, 1000)

    def peer():
        belief = Pmf(1 / sizes, sizes)
        for serial in seen:
            belief *= np.where(sizes < serial, 0, 1 / sizes)
            belief.normalize()
        return belief.mean()

    space = {"a": {"start": 1, "stop": len(sizes), "step": 1}}
    return {
        "space": space,
        "prior": "power-law",
        "likelihood": "uniform-serial",
        "observations": seen,
    }, peer


def on_a_plane(likelihood, columns, log_density):
    ends = {"a": (-1, 1), "b": (0.5, 2)}

    def peer():
        a, b = np.meshgrid(
            *(np.linspace(*pair, 300) for pair in ends.values()), indexing="ij", sparse=True
        )
        return (special.softmax(log_density(a[..., None], b[..., None]).sum(-1)) * a).sum()

    space = {
        name: {"start": low, "stop": high, "points": 300} for name, (low, high) in ends.items()
    }
    return {"space": space, "likelihood": likelihood, "observations": {"values": columns}}, peer


def normal(rng):
    x = rng.normal(0.2, 1, 1000)
    return on_a_plane(
        {"kind": "normal", "mean": "a", "sd": "b"},
        {"x": x},
        lambda a, b: stats.norm.logpdf(x, a, b),
    )


def student(rng):
    x = rng.standard_t(4, 1000) + 0.2
    term = {"kind": "student-t", "loc": "a", "scale": "b", "df": 4}
    return on_a_plane(term, {"x": x}, lambda a, b: stats.t.logpdf(x, 4, a, b))


def logistic(rng):
    dose = rng.standard_normal(1000)
    x = rng.binomial(1, special.expit(dose + 0.3))
    term = {"kind": "bernoulli", "logit": "a + b * dose"}
    return on_a_plane(
        term,
        {"x": x, "dose": dose},
        lambda a, b: stats.bernoulli.logpmf(x, special.expit(a + b * dose)),
    )


def brier_by_loop(rng):
    """One history's mean Brier score under each rule."""
    belief, errors = Pmf(BAG_PRIOR), []
    for lime in rng.random(100) < rng.choice(LIME, p=BAG_PRIOR):
        ps = belief.ps
        guesses = np.array([ps @ LIME, LIME[ps.argmax()], LIME[(ps / BAG_PRIOR).argmax()]])
        errors.append(2 * (guesses - lime) ** 2)
        belief *= LIME if lime else 1 - LIME
        belief.normalize()
    return np.mean(errors, axis=0)


def run(bench):
    rng = np.random.default_rng(bench.seed)

    often = replace(bench, repeats=5 * bench.repeats)  # Our calls are short, and so noisier.

    def ours(experiment):
        return bayesrun.infer(experiment | {"checks": False}).to_dict()

    def report(job, experiment, seconds, peer_seconds):
        memory = f"{peak_megabytes(lambda: ours(experiment)):.0f}"
        row(
            job, duration(seconds), duration(peer_seconds), f"{peer_seconds / seconds:.0f}x", memory
        )

    # The peers' libraries are imported already, so ours are too.
    ours(
        {
            "space": {"a": [5, 6]},
            "prior": "power-law",
            "likelihood": "uniform-serial",
            "observations": [1],
        }
    )
    header("Job", "bayesrun", "Peer", "Ratio", "Our peak MB")
    for job, make in {
        "serial numbers, 1 million hypotheses, 1,000 rows": serials,
        "normal, 300 x 300, 1,000 rows": normal,
        "Student-t, the same size": student,
        "logistic regression, the same size": logistic,
    }.items():
        experiment, peer = make(rng)
        seconds, result = often.call(lambda experiment=experiment: ours(experiment))
        peer_seconds, mean = bench.call(peer)
        np.testing.assert_allclose(result["posterior"]["a"]["mean"], mean, rtol=1e-9)
        report(job, experiment, seconds, peer_seconds)

    experiment = {
        "space": {"bag": ["h1", "h2", "h3", "h4", "h5"]},
        "prior": {"kind": "table", "weights": BAG_PRIOR},
        "likelihood": {
            "kind": "categorical-bag",
            "probabilities": {"cherry": list(1 - LIME), "lime": list(LIME)},
        },
        "observations": {
            "simulate": {"truth": "prior", "n": 100, "histories": HISTORIES, "seed": bench.seed}
        },
    }
    seconds, result = often.call(lambda: ours(experiment))
    began = time.perf_counter()
    scores = [brier_by_loop(rng)[0] for _ in range(PEER_HISTORIES)]
    peer_seconds = (time.perf_counter() - began) * HISTORIES / PEER_HISTORIES
    assert abs(result["scores"]["bayes"]["brier"] - np.mean(scores)) < 5 * stats.sem(scores)
    report(
        f"10,000 scored candy histories (peer scaled from {PEER_HISTORIES})",
        experiment,
        seconds,
        peer_seconds,
    )
