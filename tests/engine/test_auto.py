"""`stop: auto` and `points: auto` against closed forms."""

import numpy as np
import pytest
from scipy import special, stats

from engine import conjugate
from engine.support import LOCOMOTIVE, columns, points, refusal, run, steps, warnings_of

OPEN_FLEET = LOCOMOTIVE | {"space": {"fleet": steps(1, "auto")}}


def assert_moments(found, mean, sd, share=1e-3):
    assert [found["mean"], found["sd"]] == pytest.approx([mean, sd], abs=share * sd, rel=0)


@pytest.mark.parametrize("seed", range(200))
def test_conjugate_problems(seed):
    problem = conjugate.problem(seed)
    result = run(problem.on(problem.whole_range), checks=True)
    assert problem.error(result) < 1e-3
    assert result["log_evidence"] == pytest.approx(problem.log_evidence, abs=1e-3)
    assert not warnings_of(result, "grid-")
    assert not result["checks_not_made"]


def test_a_density_that_rises_steeply_from_a_bound():
    result = run(
        space={"p": points(0, 1)},
        prior={"kind": "beta", "a": 1.02, "b": 5},
        likelihood={"kind": "binomial", "n": 800},
        observations=[0],
    )
    exact = stats.beta(1.02, 805)
    assert_moments(result["posterior"]["p"], exact.mean(), exact.std(), 1e-4)


@pytest.mark.parametrize("alpha", [0, 0.3, 1, 1.2, 1.5, 2.2, 3])
@pytest.mark.parametrize("serials", [[60], [60, 30], [60, 30, 90]])
def test_locomotive_limits(alpha, serials):
    experiment = OPEN_FLEET | {"prior": {"kind": "power-law", "alpha": alpha}}
    power, largest = alpha + len(serials), max(serials)
    if power <= 1:
        assert "no posterior" in refusal(experiment, observations=serials)
        return
    result = run(experiment, observations=serials)
    total, first, second = (special.zeta(power - k, largest) for k in range(3))
    fleet = result["posterior"]["fleet"]
    mean, sd = first / total, np.sqrt(second / total - (first / total) ** 2) if power > 3 else None
    assert fleet["mean"] == (pytest.approx(mean, rel=1e-3) if power > 2 else None)
    assert fleet["sd"] == (pytest.approx(sd, rel=1e-3) if power > 3 else None)
    assert ("no-limit" in warnings_of(result)) == (power <= 3)
    assert special.zeta(power, fleet["median"] + 1) / total == pytest.approx(
        0.49, abs=0.011 * power
    )
    evidence = pytest.approx(np.log(total / special.zeta(alpha)), abs=1e-3) if alpha > 1 else None
    assert result["log_evidence"] == evidence


@pytest.mark.parametrize("largest", [1e5, 1e9, 4e15])
def test_huge_serial_numbers(largest):
    result = run(OPEN_FLEET, observations=[1, 2, 3, 4, largest])
    assert_moments(result["posterior"]["fleet"], largest * 4 / 3, largest * np.sqrt(2) / 3)


def test_tanks_without_replacement():
    term = {"kind": "uniform-serial", "replacement": False}
    result = run(OPEN_FLEET, likelihood=term, observations=[19, 40, 42, 60])
    assert_moments(result["posterior"]["fleet"], 88.5, np.sqrt(59 * 3 * 57 / 4))


@pytest.mark.parametrize(
    "axis",
    [
        points(0, "auto"),
        points(0, "auto", 101),
        steps(0, "auto", 0.1),
        points(1e-6, 1e6, spacing="log"),
        points(1e-6, "auto", spacing="log"),
        points(1e-3, "auto", 101, spacing="log"),
    ],
)
def test_every_form_of_auto(axis):
    experiment = {"likelihood": "poisson", "observations": [3]}
    result = run(experiment, space={"rate": axis}, checks=True)
    assert_moments(result["posterior"]["rate"], 4, 2)
    assert not warnings_of(result, "grid-")
    assert (result["log_evidence"] is None) == (axis["stop"] == "auto")
    assert_moments(run(experiment, space=result["space"])["posterior"]["rate"], 4, 2, 0.01)


@pytest.mark.parametrize("sd", [1, 1e-4])
def test_two_distant_peaks(sd):
    term = {"kind": "normal", "mean": "abs(m)", "sd": sd}
    result = run(space={"m": points(-100, 170)}, likelihood=term, observations=[37.3])
    assert_moments(result["posterior"]["m"], 0, np.hypot(37.3, sd))
    assert result["log_evidence"] == pytest.approx(np.log(2 / 270), abs=1e-4)


def test_a_narrow_peak_with_heavy_tails():
    term = {"kind": "cauchy", "scale": 1}
    loc = run(space={"loc": points(0, "auto")}, likelihood=term, observations=[500])["posterior"][
        "loc"
    ]
    assert (loc["mean"], loc["interval"]) == (None, pytest.approx([493.76, 506.32], abs=0.1))


@pytest.mark.parametrize(("n", "mean", "sd"), [(8, 50, 3), (1000, 1234.5, 0.01), (30, 1e6, 1e4)])
def test_unknown_mean_and_sd(n, mean, sd):
    x = np.random.default_rng(0).normal(mean, sd, n)
    space = {"mean": points(-10 * mean, 10 * mean), "sd": points(0, "auto")}
    result = run(space=space, likelihood="normal", observations=x, checks=True)
    squares = n * x.var()
    assert_moments(result["posterior"]["mean"], x.mean(), np.sqrt(squares / n / (n - 4)))
    expected_sd = np.sqrt(squares / 2) / special.poch((n - 3) / 2, 0.5)
    assert_moments(
        result["posterior"]["sd"], expected_sd, np.sqrt(squares / (n - 4) - expected_sd**2)
    )
    assert not warnings_of(result, "grid-")


@pytest.mark.parametrize(("offset", "sd"), [(10, [1]), (2000, [1]), (0, points(0, 100))])
def test_correlated_regression(offset, sd):
    t = offset + np.linspace(0, 10, 20)
    y, design = np.random.default_rng(0).normal(1 + 2 * t), np.vander(t, 2, increasing=True)
    best, (squares,), *_ = np.linalg.lstsq(design, y)
    variances = np.diag(np.linalg.inv(design.T @ design)) * (1 if sd == [1] else squares / 15)
    result = run(
        space={"a": points(-2000, 2000), "b": points(-100, 100), "sd": sd},
        likelihood={"kind": "normal", "mean": "a + b * t", "observed": "y"},
        observations=columns(t=t, y=y),
        checks=True,
    )
    for name, mean, variance in zip("ab", best, variances, strict=True):
        assert_moments(result["posterior"][name], mean, np.sqrt(variance))
    assert not warnings_of(result, "grid-")


def test_event_probabilities():
    term = {"kind": "binomial", "n": 10}
    result = run(
        space={"p": points(0, 1)}, likelihood=term, observations=[3], derived={"e": "p > .5"}
    )
    assert result["posterior"]["e"]["mean"] == pytest.approx(stats.beta.sf(0.5, 4, 8), abs=5e-5)
