"""Named ranges, open starts, and axes that take their prior's range."""

import numpy as np
import pytest
from scipy import stats

from engine.support import points, refusal, run, steps

GAUGE = {"likelihood": {"kind": "normal", "sd": 1}, "observations": [0.5]}


@pytest.mark.parametrize(
    ("axis", "low", "high"),
    [
        ("real", -np.inf, np.inf),
        ("positive", 0, np.inf),
        ("probability", 0, 1),
        ({"range": "positive", "prior": "uniform"}, 0, np.inf),
        ({"range": "positive", "stop": 2, "bounded": True}, 0, 2),
        (points("auto", 1, bounded=True), -np.inf, 1),
        (points("auto", -3, bounded=True), -np.inf, -3),
        (points("auto", "2 * pi", 50, bounded=True), -np.inf, 2 * np.pi),
    ],
)
def test_a_range_has_real_ends(axis, low, high):
    result = run(GAUGE, space={"mean": axis}, checks=True)
    found, exact = result["posterior"]["mean"], stats.truncnorm(low - 0.5, high - 0.5, 0.5)
    wanted = [exact.mean(), exact.std(), *exact.interval(0.9)]
    assert [found["mean"], found["sd"], *found["interval"]] == pytest.approx(wanted, abs=1e-4)
    assert found["mode"] == pytest.approx(np.clip(0.5, low, high), abs=1e-3)
    assert {each["code"] for each in result["warnings"]} <= {"prior-sensitive"}


@pytest.mark.parametrize("stop", ["auto", -490])
def test_steps_can_have_no_lowest_value(stop):
    result = run(GAUGE, space={"mean": steps("auto", stop)}, observations=[-500.3])
    assert result["posterior"]["mean"]["mean"] == pytest.approx(-500.3, abs=1e-6)
    assert result["posterior"]["mean"]["interval"] == [-502, -499]


@pytest.mark.parametrize(
    ("prior", "exact"),
    [
        ({"kind": "normal", "mean": -7, "sd": 2}, stats.norm(-7, 2)),
        ({"kind": "lognormal", "mu": 1, "sigma": 0.5}, stats.lognorm(0.5, scale=np.e)),
        ({"kind": "beta", "a": 0.5, "b": 2}, stats.beta(0.5, 2)),
        ({"kind": "poisson", "rate": 30}, stats.poisson(30)),
        ({"kind": "triangular", "low": 1, "mode": 2, "high": 5}, stats.triang(0.25, 1, 4)),
    ],
)
def test_a_prior_alone_gives_the_range(prior, exact):
    found = run(GAUGE, space={"mean": {"prior": prior}}, observations=[])["posterior"]["mean"]
    wanted = [exact.mean(), exact.std(), *exact.interval(0.9)]
    assert [found["mean"], found["sd"], *found["interval"]] == pytest.approx(wanted, abs=1e-3)


@pytest.mark.parametrize(
    ("axis", "words"),
    [
        ("postive", "Did you mean 'positive'?"),
        ({"range": "probability", "stop": 2}, "within the range probability"),
        ({"range": "real", "values": [1]}, "not both"),
        ({"prior": "uniform"}, "one of real, positive and probability"),
        ({"start": 1, "stop": 1000}, "either step"),
        ({"start": 1, "stop": 1000, "prior": "power-law"}, "either step"),
        ({"range": "real", "spacing": "log", "start": -1}, "start above 0"),
    ],
)
def test_an_unclear_axis_is_refused(axis, words):
    assert words in refusal(GAUGE, space={"mean": axis})


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("normal_cdf(m)", stats.norm.cdf(0.3)),
        ("lgamma(m + 200)", 859.5221124),
        ("log1p(m * 1e-20) * 1e20", 0.3),
        ("floor(m / 0.1) + floor(-m)", 2),
        ("sin(m) ** 2 + cos(m * pi)", np.sin(0.3) ** 2 + np.cos(0.3 * np.pi)),
    ],
)
def test_functions(expression, value):
    result = run(GAUGE, space={"m": [0.3]}, derived={"y": expression})
    assert result["posterior"]["y"]["mean"] == pytest.approx(value, rel=1e-6)


def test_an_axis_or_a_column_named_pi_comes_first():
    by_axis = run(GAUGE, space={"pi": [0.25]}, derived={"y": "logit(pi)"})
    assert by_axis["posterior"]["y"]["mean"] == pytest.approx(-np.log(3))
    term = {"kind": "normal", "mean": "m + pi", "sd": 1}
    for observations, mean in (({"x": [5], "pi": [1]}, 4), ({"x": [5]}, 5 - np.pi)):
        result = run(space={"m": "real"}, likelihood=term, observations={"values": observations})
        assert result["posterior"]["m"]["mean"] == pytest.approx(mean, abs=1e-5)
