"""Every likelihood family against scipy.stats, and against mpmath where that underflows."""

import re

import mpmath
import numpy as np
import pytest
from scipy import special, stats

from bayesrun.inference.terms.rows import TermRows
from engine.families import FAMILIES, log_density
from engine.support import assert_same, columns, normalised, points, refusal, run, steps


class Case:
    """Seven hypotheses with unequal weights, and rows drawn from one of them."""

    def __init__(self, family, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.family, self.fixed = family, family.parameters(rng)
        self.values = np.unique(family.draw(rng, family.unknown, 7))
        self.prior = rng.dirichlet(np.ones(len(self.values)))
        self.x = self.at(rng.choice(self.values)).rvs(12, random_state=rng)
        self.each = self.at(self.values[:, None])

    def at(self, value):
        return self.family.oracle(**self.fixed | {self.family.unknown: value})

    def run(self, observations, **options):
        term = {"kind": self.family.kind, **self.fixed, self.family.unknown: "t"}
        return run(
            space={"t": {"values": self.values}},
            prior={"kind": "table", "weights": self.prior},
            likelihood=term | options,
            observations=observations,
        )

    def check(self, result, logs):
        joint = logs.sum(1) + np.log(self.prior)
        assert result["log_evidence"] == pytest.approx(
            special.logsumexp(joint), rel=1e-9, abs=1e-12
        )
        assert result["posterior"]["t"]["probabilities"] == pytest.approx(normalised(joint))


@pytest.fixture(params=[(f, s) for f in FAMILIES for s in range(2)], ids=lambda p: f"{p[0]}-{p[1]}")
def case(request):
    return Case(*request.param)


def test_evidence_and_posterior(case):
    case.check(case.run(case.x), log_density(case.each, case.x))


def test_predictions_under_each_rule(case):
    logs, level = log_density(case.each, case.x[:3]).sum(1), np.array([0.05, 0.95])
    joint = logs + np.log(case.prior)
    rules = {"bayes": normalised(joint), "map": joint == joint.max(), "ml": logs == logs.max()}
    prediction = case.run(case.x[:3])["prediction"]
    for rule, weights in rules.items():
        weights, found = weights / weights.sum(), prediction[rule]
        mean = weights @ case.each.mean().ravel()
        assert found["mean"] == (pytest.approx(mean) if np.isfinite(mean) else None)
        ends = np.array(found["interval"])
        if hasattr(case.each, "pmf"):
            assert (weights @ case.each.cdf(ends) >= level - 1e-12).all()
            assert (weights @ case.each.cdf(ends - 1) < level).all()
        else:
            assert weights @ case.each.cdf(ends) == pytest.approx(level, abs=1e-8)


def test_censored_rows(case):
    lost = np.arange(12) % 3 == 0
    x = case.x - lost * hasattr(case.each, "pmf")
    logs = np.where(lost, case.each.logsf(x), log_density(case.each, x))
    case.check(case.run(columns(x=x, lost=lost), observed="x", censored="lost"), logs)


def test_between(case):
    low, high = case.x - case.rng.uniform(0.1, 2, 12), case.x + case.rng.uniform(0, 2, 12)
    cdf, sf = case.each.cdf, case.each.sf
    a, b = np.floor([low, high]) if hasattr(case.each, "pmf") else (low, high)
    with np.errstate(divide="ignore"):
        logs = np.log(np.where(cdf(a) < 0.5, cdf(b) - cdf(a), sf(a) - sf(b)))
    case.check(case.run(columns(low=low, high=high), between=["low", "high"]), logs)


def test_order_of_rows_does_not_matter(case):
    assert_same(case.run(case.rng.permutation(case.x)), case.run(case.x))


def test_weights_equal_repeated_rows(case):
    times = case.rng.integers(0, 4, 12)
    weighted = case.run(columns(x=case.x, times=times), observed="x", weight="times")
    assert_same(weighted | {"rows": times.sum()}, case.run(np.repeat(case.x, times)))


def test_fast_path_equals_plain_path(case, monkeypatch):
    fast = case.run(case.x)
    monkeypatch.setattr(TermRows, "_summarised", lambda *_: None)
    assert_same(case.run(case.x), fast)


def test_multinomial():
    counts, t = np.array([[3, 1, 0], [0, 5, 2]]), np.array([0, 0.1, 0.3, 0.5])
    result = run(
        space={"t": {"values": t}},
        likelihood={"kind": "multinomial", "p": ["t", "t", "1 - 2 * t"], "observed": list("abc")},
        observations=columns(**dict(zip("abc", counts.T, strict=True))),
    )
    logs = [stats.multinomial.logpmf(counts, [4, 7], [p, p, 1 - 2 * p]).sum() for p in t]
    assert result["log_evidence"] == pytest.approx(special.logsumexp(logs) - np.log(4))
    assert result["prediction"]["bayes"]["a"] == pytest.approx(normalised(np.array(logs)) @ t)


def log_chance(term, x, **options):
    likelihood = term | options
    return run(space={"_": [0]}, likelihood=likelihood, observations=[x])["log_evidence"]


def mp_beta(a, b, x):
    return mpmath.betainc(a, b, 0, x, regularized=True)


def mp_gamma(shape, low, high):
    return mpmath.gammainc(shape, low, high, regularized=True)


def mp_hypergeometric(values):
    choose = mpmath.binomial
    return sum(choose(3000, k) * choose(7000, 2000 - k) for k in values) / choose(10000, 2000)


HYPERGEOMETRIC = {"kind": "hypergeometric", "population": 10000, "marked": 3000, "draws": 2000}
UPPER_TAILS = [
    ({"kind": "poisson", "rate": 2}, 400, lambda: mp_gamma(401, 0, 2)),
    ({"kind": "binomial", "p": 0.01, "n": 1000}, 600, lambda: mp_beta(601, 400, 0.01)),
    ({"kind": "binomial", "logit": -800, "n": 1}, 0, lambda: mpmath.exp(-800)),
    ({"kind": "bernoulli", "logit": -800}, 0, lambda: mpmath.exp(-800)),
    ({"kind": "negative-binomial", "p": 0.5, "r": 3}, 3000, lambda: mp_beta(3001, 3, 0.5)),
    ({"kind": "negative-binomial", "p": 1e-6, "r": 1}, 1e9, lambda: (1 - mpmath.mpf(1e-6)) ** 1e9),
    ({"kind": "geometric", "p": 0.5}, 1030, lambda: mpmath.mpf(2) ** -1031),
    ({"kind": "gamma", "shape": 3, "rate": 2}, 900, lambda: mp_gamma(3, 1800, mpmath.inf)),
    ({"kind": "gamma", "shape": 1e4, "rate": 1}, 15000, lambda: mp_gamma(1e4, 15000, mpmath.inf)),
    ({"kind": "normal", "mean": 1, "sd": 2}, 77, lambda: mpmath.ncdf(-38)),
    ({"kind": "normal", "mean": 1e6, "sd": 1}, 1e6 + 38, lambda: mpmath.ncdf(-38)),
    ({"kind": "normal", "mean": -38, "sd": 1}, 0, lambda: mpmath.ncdf(-38)),
    ({"kind": "lognormal", "mu": 0, "sigma": 0.1}, np.exp(5), lambda: mpmath.ncdf(-50)),
    ({"kind": "weibull", "scale": 1, "shape": 2}, 27, lambda: mpmath.exp(-729)),
    ({"kind": "exponential", "rate": 1}, 5000, lambda: mpmath.exp(-5000)),
    ({"kind": "beta", "a": 2, "b": 900}, 0.9, lambda: mp_beta(900, 2, 0.1)),
    ({"kind": "cauchy", "loc": 0, "scale": 1}, 1e200, lambda: 1e-200 / mpmath.pi),
    (
        {"kind": "student-t", "loc": -1000, "scale": 1, "df": 400},
        0,
        lambda: mp_beta(200, 0.5, 400 / (400 + 1e6)) / 2,
    ),
    (HYPERGEOMETRIC, 1900, lambda: mp_hypergeometric(range(1901, 2001))),
]
LOWER_TAILS = [
    ({"kind": "poisson", "rate": 2000}, 5, lambda: mp_gamma(6, 2000, mpmath.inf)),
    ({"kind": "binomial", "p": 0.9, "n": 1000}, 3, lambda: mp_beta(997, 4, 0.1)),
    ({"kind": "gamma", "shape": 300, "rate": 1}, 2, lambda: mp_gamma(300, 0, 2)),
    ({"kind": "weibull", "scale": 100, "shape": 200}, 1, lambda: mpmath.mpf(10) ** -400),
    ({"kind": "beta", "a": 900, "b": 2}, 0.1, lambda: mp_beta(900, 2, 0.1)),
    (HYPERGEOMETRIC, 2, lambda: mp_hypergeometric(range(3))),
]


@pytest.mark.parametrize(("term", "x", "exact"), UPPER_TAILS)
def test_far_upper_tails(term, x, exact):
    wanted = float(mpmath.log(exact()))
    assert log_chance(term, x, censored=True) == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize(("term", "x", "exact"), LOWER_TAILS)
def test_far_lower_tails(term, x, exact):
    wanted = float(mpmath.log(exact()))
    assert log_chance(term, x, between=[-1, "x"]) == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize(
    ("term", "values", "x", "possible"),
    [
        ({"kind": "poisson"}, [0, 1], 2, [False, True]),
        ({"kind": "poisson"}, [0, 1], 0, [True, True]),
        ({"kind": "exponential"}, [0, 1], 0, [False, True]),
        ({"kind": "bernoulli"}, [0, 0.5, 1], 1, [False, True, True]),
        ({"kind": "binomial", "n": 3}, [0, 0.5, 1], 0, [True, True, False]),
        ({"kind": "binomial", "p": 1, "n": "t"}, [0, 2, 3], 2, [False, True, False]),
        ({"kind": "geometric"}, [0, 0.5, 1], 0, [False, True, True]),
        ({"kind": "negative-binomial", "r": 2}, [0, 0.5, 1], 1, [False, True, False]),
        ({"kind": "normal", "mean": 0, "sd": "t"}, [0, 1], 0, [False, True]),
        ({"kind": "student-t", "loc": 0, "df": 3, "scale": "t"}, [0, 1], 1, [False, True]),
        ({"kind": "weibull", "shape": 1}, [0, 1], 0, [False, True]),
        ({"kind": "gamma", "rate": 1}, [0, 1, 2], 0, [False, True, False]),
        ({"kind": "uniform-serial"}, [0, 1, 2], 2, [False, False, True]),
        ({"kind": "hypergeometric", "marked": 2, "draws": 3}, [0, 2, 3, 4], 1, [0, 0, 0, 1]),
    ],
)
def test_cells_on_the_edge_of_a_range(term, values, x, possible):
    result = run(space={"t": values}, likelihood=term, observations=[x])
    assert [p > 0 for p in result["posterior"]["t"]["probabilities"]] == possible
    assert None not in result["prediction"]["bayes"].values()


@pytest.mark.parametrize(
    ("term", "axis", "words"),
    [
        ("bernoulli", points(0, 1.5, 4), "p must be .* at most 1, but is 1.5 at t = 1.5"),
        ("poisson", steps(-1, 3), "rate must be .* but is -1 at t = -1"),
        ("poisson", points(-1, "auto"), "rate must be .* but is -1 at t = -1"),
        ("uniform-serial", steps(1, 3, 0.5), "count must be a whole number"),
    ],
)
def test_a_parameter_beyond_its_range_is_an_error(term, axis, words):
    assert re.search(words, refusal(space={"t": axis}, likelihood=term, observations=[1]))


@pytest.mark.parametrize(
    ("term", "oracle"),
    [
        ({"kind": "gamma", "shape": 0.02, "rate": 1}, stats.gamma(0.02)),
        ({"kind": "student-t", "df": 0.05, "loc": 0, "scale": 1}, stats.t(0.05)),
        ({"kind": "lognormal", "mu": 0, "sigma": 30}, stats.lognorm(30)),
        ({"kind": "normal", "mean": 1e9, "sd": 1e-3}, stats.norm(1e9, 1e-3)),
    ],
)
def test_predicted_intervals_of_extreme_shapes(term, oracle):
    ends = run(space={"_": [0]}, likelihood=term, observations=[])["prediction"]["bayes"][
        "interval"
    ]
    assert oracle.cdf(ends) == pytest.approx([0.05, 0.95], abs=1e-3)


def test_data_far_from_zero_loses_no_digits():
    x = 1e9 + np.random.default_rng(0).normal(size=50)
    result = run(space={"sd": [1]}, likelihood={"kind": "normal", "mean": 1e9}, observations=x)
    assert result["log_evidence"] == pytest.approx(stats.norm.logpdf(x, 1e9).sum(), abs=1e-5)
