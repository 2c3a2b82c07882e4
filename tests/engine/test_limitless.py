"""Moments and probabilities that have no value, and mass piled against a bound."""

import numpy as np
import pytest
from scipy import special, stats

from engine.support import columns, points, refusal, run, warnings_of


def coin(heads, a=1, b=1, **keys):
    space = {"p": {"prior": {"kind": "beta", "a": a, "b": b}}}
    return run(space=space, likelihood={"kind": "binomial", "n": 10}, observations=[heads], **keys)


@pytest.mark.parametrize("a", [0.2, 0.5, 1, 1.3, 2, 2.4, 3])
@pytest.mark.parametrize("is_at_one", [False, True])
def test_an_inverse_has_just_the_moments_that_its_pole_allows(a, is_at_one):
    if is_at_one:
        result = coin(10, b=a, derived={"inverse": "1 / (1 - p)"})
    else:
        result = coin(0, a=a, derived={"inverse": "1 / p"})
    found, exact = result["posterior"]["inverse"], stats.betaprime(11, a, loc=1)
    assert found["mean"] == (pytest.approx(exact.mean(), rel=0.01) if a > 1 else None)
    assert found["sd"] == (pytest.approx(exact.std(), rel=0.01) if a > 2 else None)
    assert found["median"] == pytest.approx(exact.median(), rel=0.01)
    assert ("no-limit" in warnings_of(result)) == (a <= 2)


@pytest.mark.parametrize("counts", [[0, 0, 0], [1, 2, 1]])
@pytest.mark.parametrize("vague", [1e-3, 1e-6])
def test_a_vague_gamma_is_proper(counts, vague):
    space = {"rate": {"prior": {"kind": "gamma", "shape": vague, "rate": vague}}}
    result = run(space=space, likelihood="poisson", observations=counts)
    shape, rate = vague + sum(counts), vague + 3
    found, exact = result["posterior"]["rate"], stats.gamma(shape, scale=1 / rate)
    assert [found["mean"], found["sd"]] == pytest.approx(
        [exact.mean(), exact.std()], abs=1e-3 * exact.std()
    )
    evidence = (
        special.gammaln(shape)
        - shape * np.log(rate)
        - special.gammaln(vague)
        + vague * np.log(vague)
    )
    assert result["log_evidence"] == pytest.approx(
        evidence - special.gammaln(np.add(counts, 1)).sum(), abs=1e-3
    )


def test_infinite_mass_at_a_bound_is_refused():
    experiment = {"space": {"p": "probability"}, "likelihood": {"kind": "binomial", "n": 5}}
    haldane = {"kind": "formula", "weight": "1 / (p * (1 - p))"}
    assert "near 1 is infinite" in refusal(experiment, prior=haldane, observations=[5])
    assert run(experiment, prior=haldane, observations=[2])["posterior"]["p"][
        "mean"
    ] == pytest.approx(0.4)


def test_a_prediction_has_an_interval_where_it_has_no_mean():
    result = run(
        space={"rate": {"prior": {"kind": "exponential", "rate": 1}}},
        likelihood={"kind": "exponential", "censored": "x > 0"},
        observations=[5, 7],
    )
    interval = pytest.approx(stats.lomax(1, scale=13).interval(0.9), rel=1e-3)
    assert result["prediction"]["bayes"] == {"mean": None, "interval": interval}
    assert "next observation" in warnings_of(result)["no-limit"]


def test_a_ratio_whose_divisor_may_be_zero_has_only_quantiles():
    result = run(
        space={"a": "real", "b": "real"},
        likelihood={"kind": "normal", "mean": "a + b * t", "sd": 1},
        observations=columns(t=[-1, 1], x=[0, 0]),
        derived={"ratio": "a / b"},
    )
    found = result["posterior"]["ratio"]
    assert (found["mean"], found["sd"]) == (None, None)
    assert found["interval"] == pytest.approx(stats.cauchy.interval(0.9), rel=0.02)
    assert list(warnings_of(result)) == ["no-limit"]


@pytest.mark.parametrize("axis", [points(-6, 6, 600), "real"])
@pytest.mark.parametrize(
    ("condition", "chance"),
    [
        ("log(m) < 1", None),
        ("not log(m) < 1", None),
        ("m < 9 and sqrt(m) > 1", None),
        ("where(log(m) > 0, m > 2, m > 3)", None),
        ("m > 0 and log(m) < 0", 0.3413),
        ("sqrt(m) > 1 or m < 0", 0.6587),
        ("where(m > 0, log(m) > 0, m > 0)", 0.1587),
    ],
)
def test_an_undefined_condition_is_not_false(axis, condition, chance):
    term = {"kind": "normal", "sd": 1}
    result = run(space={"m": axis}, likelihood=term, observations=[0], derived={"c": condition})
    assert result["posterior"]["c"]["mean"] == (chance and pytest.approx(chance, abs=0.003))
    assert ("undefined" in warnings_of(result).get("no-limit", "")) == (chance is None)


@pytest.mark.parametrize("key", ["where", "censored"])
def test_a_condition_that_is_undefined_for_a_row_is_refused(key):
    term = {"kind": "normal", "sd": 1, key: "log(x) < 1"}
    message = refusal(space={"m": "real"}, likelihood=term, observations=[1, -2])
    assert "log(x) < 1 is undefined" in message
    assert "x = -2" in message


def test_a_spike_is_refused_on_a_continuum_and_kept_on_a_declared_grid():
    experiment = {
        "prior": {"kind": "formula", "weight": "where(p == 0.5, 100, 1)"},
        "likelihood": {"kind": "binomial", "n": 1},
        "observations": [1],
    }
    assert "p == 0.5 singles out" in refusal(experiment, space={"p": "probability"})
    result = run(experiment, space={"p": points(0, 1, 101)}, checks=True)
    assert result["posterior"]["p"]["probabilities"][50] == pytest.approx(0.5)
    assert not warnings_of(result, "grid-")


COUNTS = [3, 2, 4, 3, 1, 5, 3, 2]


def log_negative_binomial(dispersion):
    """Of COUNTS, with a mean of 3, in a form that rounding does not spoil."""
    ways = sum(np.log1p(j * dispersion) for count in COUNTS for j in range(count))
    constant = sum(COUNTS) * np.log(3) - special.gammaln(np.add(COUNTS, 1)).sum()
    return ways + constant - (len(COUNTS) / dispersion + sum(COUNTS)) * np.log1p(3 * dispersion)


@pytest.mark.parametrize("vague", [0.01, 0.1])
def test_the_cliff_that_rounding_makes_is_no_end_of_the_range(vague):
    result = run(
        space={"d": {"prior": {"kind": "gamma", "shape": vague, "rate": vague}}},
        likelihood={"kind": "negative-binomial", "r": "1 / d", "p": "1 / (1 + 3 * d)"},
        observations=COUNTS,
    )
    logs = np.linspace(-700, 8, 70_801)
    d, prior = np.exp(logs), stats.gamma(vague, scale=1 / vague)
    mass = np.exp(log_negative_binomial(d) + prior.logpdf(d) + logs) / 100
    total = mass.sum() + prior.cdf(d[0]) * stats.poisson.pmf(COUNTS, 3).prod()
    assert result["log_evidence"] == pytest.approx(np.log(total), abs=0.002)
    assert result["posterior"]["d"]["mean"] == pytest.approx(mass @ d / total, rel=0.002)


@pytest.mark.parametrize(
    ("axis", "term"),
    [
        ("positive", {"kind": "negative-binomial", "r": "a", "p": "a / (a + 3)"}),
        ("positive", {"kind": "normal", "mean": "3 * a * (1 - exp(-1 / a))", "sd": 1}),
        ("real", {"kind": "normal", "mean": "3 + sin(a * row)", "sd": 0.5}),
    ],
    ids=["a wall of rounding", "a cliff of rounding", "periodic"],
)
def test_a_likelihood_that_never_falls_off_leaves_no_posterior(axis, term):
    assert "keeps growing" in refusal(space={"a": axis}, likelihood=term, observations=COUNTS)


def test_mass_that_rounding_spoils_is_a_warning():
    result = run(
        space={"a": {"prior": {"kind": "normal", "mean": 0, "sd": 20}}},
        likelihood={"kind": "negative-binomial", "r": "exp(a)", "p": "exp(a) / (exp(a) + 3)"},
        observations=COUNTS,
    )
    assert "rounding spoils" in warnings_of(result)["grid-coarse"]


def test_an_ordering_alone_is_an_improper_prior():
    result = run(
        space={"a": "real", "b": "real"},
        prior={"kind": "formula", "weight": "a < b"},
        likelihood={"kind": "normal", "mean": "where(row == 0, a, b)", "sd": 1},
        observations=[3, 0],
        derived={"gap": "b - a"},
    )
    exact = stats.truncnorm(3 / np.sqrt(2), np.inf, -3, np.sqrt(2))
    assert result["posterior"]["gap"]["mean"] == pytest.approx(exact.mean(), abs=0.01 * exact.std())
    assert result["log_evidence"] is None


@pytest.mark.parametrize(
    ("bell", "evidence"),
    [("1", None), ("exp(-(a**2 + b**2 + c**2) / 2)", 3 * stats.norm.logpdf(1, 0, np.sqrt(2)))],
)
def test_three_axes_in_order_have_evidence_only_under_a_proper_prior(bell, evidence):
    terms = [
        {"kind": "normal", "mean": n, "sd": 1, "where": f"row == {i}"} for i, n in enumerate("abc")
    ]
    result = run(
        space=dict.fromkeys("abc", "real"),
        prior={"kind": "formula", "weight": f"(a < b < c) * {bell}"},
        likelihood=terms,
        observations=[1, 1, 1],
    )
    assert result["log_evidence"] == (evidence and pytest.approx(evidence, abs=0.02))
