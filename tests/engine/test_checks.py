"""The warnings: raised when the grid or the prior decided the answer, and only then."""

import copy
import re

import numpy as np
import pytest

import bayesrun
from engine import conjugate
from engine.support import CANDY, LOCOMOTIVE, columns, points, run, steps, warnings_of


def grid_warnings(base=None, **keys):
    return warnings_of(run(base, checks=True, **keys), "grid-")


def cured(experiment, overrides):
    experiment = copy.deepcopy(experiment)
    for name, key, value in re.findall(r"space\.(\w+)\.(\w+)=([-+\w.]*\w)", overrides):
        experiment["space"][name][key] = True if value == "true" else value
        if key == "points":
            experiment["space"][name].pop("step", None)
    return experiment


def assert_cures_work(experiment):
    """Follow the advice as a user would, which may take a second round."""
    limit = grid_warnings(experiment).get("grid-limit")
    if limit:
        assert "grid-limit" not in grid_warnings(cured(experiment, limit.partition(", or ")[2]))
        experiment = cured(experiment, limit.partition(", or ")[0])
    found = grid_warnings(experiment)
    assert "grid-limit" not in found
    assert not found or not grid_warnings(cured(experiment, found["grid-coarse"]))


@pytest.mark.parametrize("seed", range(200))
def test_conjugate_problems_on_fixed_grids(seed):
    problem = conjugate.problem(seed)
    axis = problem.fixed_axis(np.random.default_rng([seed, 1]))
    result = run(problem.on(axis), checks=True)
    error, found = problem.error(result), warnings_of(result, "grid-")
    assert found or result["log_evidence"] == pytest.approx(problem.log_evidence, abs=0.2)
    for code in [code for code, message in found.items() if "the log evidence" in message]:
        before, after = map(float, re.findall(r"is (\S+) here and (\S+) ", found[code])[0])
        assert abs(before - after) > 0.09
        if len(found) == 1 and code == "grid-limit":
            assert after == pytest.approx(problem.log_evidence, abs=0.15, rel=1e-3)
    found = {code: text for code, text in found.items() if "the log evidence" not in text}
    assert found or error < 0.1
    assert not found or error > 0.02
    if found:
        from_ends = problem.error(run(problem.on(axis | {"points": "auto"})))
        assert "grid-limit" in found or from_ends < 0.1
        assert "grid-limit" not in found or from_ends > 0.005
        assert "grid-coarse" in found or from_ends > error / 3
    if found and seed < 60:
        assert_cures_work(problem.on(axis))


def coin(axis, heads, flips=10):
    term = {"kind": "binomial", "n": flips}
    return {"space": {"p": axis}, "likelihood": term, "observations": [heads]}


def gauge(axis, x):
    return {"space": {"mean": axis}, "likelihood": {"kind": "normal", "sd": 1}, "observations": [x]}


def counter(axis, x):
    return {"space": {"rate": axis}, "likelihood": "poisson", "observations": [x]}


AB_TEST = {
    "space": {"a": points(0, 1, 101), "b": points(0, 1, 101)},
    "likelihood": {"kind": "binomial", "n": 4000, "p": "where(arm == 'A', a, b)"},
    "observations": columns(arm=["A", "B"], x=[120, 145]),
    "derived": {"b_wins": "b > a"},
}


@pytest.mark.parametrize(
    ("experiment", "code", "words"),
    [
        (LOCOMOTIVE, "grid-limit", "164.3 here and 179"),
        (
            LOCOMOTIVE | {"space": {"fleet": steps(100, 1000)}, "observations": [90, *range(1, 8)]},
            "grid-limit",
            "space.fleet.start=auto,",
        ),
        (coin(points(0.3, 0.6, 101), 3), "grid-limit", "stop=1 space.p.points=auto,"),
        (coin(steps(0.1, 0.9, 0.002), 0), "grid-limit", "space.p.start=auto,"),
        (gauge(points(0, 10, 101), -5000), "grid-limit", "and -5000 on a wider range"),
        (gauge(points(1236, 1250, 101), 1236.5), "grid-limit", "mean below 1236"),
        (gauge(points(0, "auto"), 1), "grid-limit", "mean below 0"),
        (counter(points(3, 100, 101, spacing="log"), 3), "grid-limit", "rate below 3"),
        (counter(points(0.01, 1e4, 21, spacing="log"), 300), "grid-coarse", "316.2 here and 301"),
        (coin(points(0, 1, 11), 530_000, 10**6), "grid-coarse", "0.5 here and 0.53"),
        (AB_TEST, "grid-coarse", "b_wins is 0.851"),
    ],
)
def test_warnings_give_both_numbers_and_a_cure(experiment, code, words):
    found = grid_warnings(experiment)
    assert list(found) == [code]
    assert words in found[code]
    assert_cures_work(experiment)


def test_both_faults_at_once():
    assert len(grid_warnings(coin(points(0.14, 1, 6), 7, 33))) == 2


def test_where_no_range_would_do_the_cure_is_a_prior():
    assert "prior" in grid_warnings(LOCOMOTIVE, observations=[60])["grid-limit"]
    assert "prior" not in grid_warnings(LOCOMOTIVE)["grid-limit"]


def test_the_second_end_is_bounded_without_losing_the_first():
    assert_cures_work(gauge(points(0, 1, 101, bounded="start"), 1))


@pytest.mark.parametrize(
    "experiment",
    [
        coin(points(0, 1, 1001), 0),
        coin(steps(0, 1, 0.01), 10),
        coin({"values": [0.2, 0.3]}, 10),
        coin(points(0.2, 0.6, 101), 8) | {"prior": "triangular"},
        coin(steps(0.2, 0.4, 0.1), 8) | {"prior": {"kind": "table", "weights": [1, 1, 1]}},
        counter(points(0, 30, 3001), 0),
        LOCOMOTIVE | {"space": {"fleet": steps(1, 1000, bounded=True)}},
        LOCOMOTIVE | {"space": {"fleet": steps(1, 10_000)}, "prior": "power-law"},
    ],
)
def test_real_bounds_raise_nothing(experiment):
    assert not grid_warnings(experiment)


@pytest.mark.parametrize(
    "experiment",
    [
        coin(points(0, 1, 1001), 530, 1000) | {"prior": {"kind": "beta", "a": 2, "b": 3}},
        coin(points(0, 1), 140, 250),
        coin({"values": [0.5, 1]}, 12, 12) | {"derived": {"percent": "100 * p"}},
        CANDY | {"observations": ["lime", "cherry"] * 50},
        LOCOMOTIVE | {"observations": list(range(2, 200, 3))},
        {
            "space": {"mean": points(-3, 3, 121), "sd": points(0, 3, 121)},
            "likelihood": "normal",
            "observations": np.random.default_rng(0).normal(size=100),
        },
    ],
)
def test_healthy_runs_stay_silent(experiment):
    result = run(experiment, checks=True)
    assert not result["warnings"] + result["checks_not_made"]


@pytest.mark.parametrize(("prior", "words"), [("power-law", "power"), ("uniform", "tilted")])
def test_one_sighting_leans_on_the_prior(prior, words):
    result = run(LOCOMOTIVE, prior=prior, observations=[60], checks=True)
    assert words in warnings_of(result)["prior-sensitive"]


def test_power_scaling_is_exact():
    experiment = coin(points(0, 1, 2001), 2) | {"prior": {"kind": "beta", "a": 21, "b": 6}}
    message = warnings_of(run(experiment, checks=True))["prior-sensitive"]
    assert f"from {23 / 37:.4f} to {19 / 32:.4f} if the prior on p is raised" in message


def test_checks_can_be_turned_off():
    assert not run(LOCOMOTIVE, observations=[60], checks=False)["warnings"]


NORMAL_PRIOR = {"prior": {"kind": "normal", "mean": 0, "sd": 10}}
PREVALENCE = {"kind": "binomial", "n": 11_500, "p": "0.9 * share + 0.1 * (1 - share)"}
LOGNORMAL = {"space": {"mu": "real", "sigma": points(0, 10)}, "likelihood": "lognormal"}
T = np.arange(40.0)
LINE = {
    "space": {"a": points(-10, 10, 21), "b": points(-10, 10, 21), "s": points(0, 5, 21)},
    "likelihood": {"kind": "normal", "mean": "a + b * t", "sd": "s"},
    "observations": columns(t=T, x=1.3 + 0.4 * T + np.sin(T)),
}
FAR_PEAK = {
    "space": {"m": points(0, 2, 201)},
    "likelihood": {"kind": "student-t", "df": 3, "scale": 0.1},
    "observations": [1, 1.1, 0.9, 5000, 5000.1, 4999.9, 5000.05],
}


def printed_cures(message):
    """Each run of overrides in a warning is one cure."""
    return re.findall(r"(?:space\.\w+\.\w+=[-+\w.]*\w ?)+", message)


@pytest.mark.parametrize(
    ("experiment", "code", "words"),
    [
        (LINE, "grid-coarse", "space.s.points=auto"),
        (coin(steps(0, 1, 0.01), 3, 10_000), "grid-coarse", "or list the values of p"),
        (FAR_PEAK, "grid-limit", "and 5000 on a wider range"),
        (counter(points(0, 1, 101), 5), "grid-limit", "rate above 1"),
        (gauge(points(0, 30), 0.2), "grid-limit", "Use space.mean.bounded=start if 0 is a real"),
        (gauge(points(-5, 6, 401), 0.5) | NORMAL_PRIOR, "grid-limit", "the log evidence is"),
        (
            counter(points(0.001, 100, 1001, bounded=True), 50) | {"prior": "power-law"},
            "grid-coarse",
            "the log evidence is",
        ),
        (
            LOGNORMAL | {"observations": [1.35, 6.69, 0.3, 12.18, 2.01, 0.67, 3.0, 20.09]},
            "grid-limit",
            "the mean of the next observation",
        ),
        (
            coin(points(0, 1, 101), 1) | {"derived": {"one_in": "1 / p"}},
            "grid-coarse",
            "one_in",
        ),
    ],
)
def test_every_printed_cure_runs_and_silences_its_warning(experiment, code, words):
    message = grid_warnings(experiment)[code]
    assert words in message
    cures = printed_cures(message)
    assert cures
    for cure in cures:
        left = warnings_of(run(cured(experiment, cure), checks=True))
        assert not {code, "unchecked"} & left.keys()


@pytest.mark.parametrize(
    "experiment",
    [
        {"space": {"share": points(0, 1)}, "likelihood": PREVALENCE, "observations": [1206]},
        LOGNORMAL | {"observations": np.random.default_rng(0).lognormal(0, 0.3, 40)},
        gauge("real", 3),
        gauge(points(-50, 50, 1001), 0.5) | NORMAL_PRIOR,
        gauge(points(-5, 6, 401), 0.5),
    ],
)
def test_ranges_that_decide_nothing_raise_nothing(experiment):
    found = warnings_of(run(experiment, checks=True))
    assert not found.keys() & {"grid-limit", "grid-coarse", "unchecked"}


def test_a_check_that_cannot_be_made_is_a_warning():
    names = [f"b{i}" for i in range(11)]
    term = {"kind": "normal", "mean": " + ".join(names), "sd": 1}
    space = {name: points(0, 1, 2) for name in names}
    result = run(space=space, likelihood=term, observations=[5], checks=True)
    assert result["checks_not_made"] == [warnings_of(result)["unchecked"]]
    assert "11 connected axes" in result["checks_not_made"][0]


def test_a_result_says_whether_it_was_checked():
    for checks in (True, False):
        result = bayesrun.infer(CANDY | {"checks": checks})
        assert result.to_dict()["checked"] is checks
        assert ("No check was made" in repr(result)) is not checks
