"""Mistakes that would otherwise give a plausible, wrong answer."""

import numpy as np
import pytest
from scipy import stats

from bayesrun import BayesrunError, infer


def lifetimes(statuses, censored):
    return {
        "space": {"rate": {"start": 0, "stop": "auto", "points": "auto"}},
        "likelihood": {"kind": "exponential", "censored": censored},
        "observations": {"values": {"x": [3] * len(statuses), "status": statuses}},
        "checks": False,
    }


def warnings(experiment):
    return {found["code"]: found["message"] for found in infer(experiment).to_dict()["warnings"]}


def test_a_misspelt_label_is_refused():
    with pytest.raises(BayesrunError, match=r"'Runing'\. Did you mean 'Running'"):
        infer(lifetimes(["Failed", "Running"], "status == 'Runing'"))


def test_a_label_unlike_any_in_the_data_is_queried():
    assert (
        "'Running'"
        in warnings(lifetimes(["Failed", "Running"], "status == 'Alive'"))["label-unmatched"]
    )


def test_a_label_may_rightly_be_absent():
    assert warnings(lifetimes(["Failed", "failed"], "status == 'Running'")) == {}


def test_an_unquoted_label_is_explained():
    with pytest.raises(BayesrunError, match="in quotes: 'Running'"):
        infer(lifetimes(["Failed"], "status == Running"))


COUNTS = {
    "space": {"rate": {"start": 0, "stop": 20, "points": 2001}},
    "likelihood": "poisson",
    "observations": [4, 6, 5, 7, 3],
}


def test_a_prior_that_excludes_the_best_fit_is_named():
    found = warnings(COUNTS | {"prior": {"kind": "beta", "a": 1, "b": 1}})
    assert "rules out rate = 5," in found["prior-sensitive"]
    assert warnings(COUNTS | {"prior": {"kind": "formula", "weight": "rate < 15"}}) == {}


def test_an_axis_that_no_term_uses_is_named():
    space = COUNTS["space"] | {"spare": {"start": 0, "stop": 3, "points": 11}}
    assert "No likelihood term uses spare" in warnings(COUNTS | {"space": space})["grid-limit"]


def test_quantiles_of_three_auto_axes_do_not_show_the_spacing():
    rng = np.random.default_rng(0)
    dose = np.linspace(-1, 1, 30)
    x = 2 + 3 * dose + rng.normal(0, 1, 30)
    ends = {"a": (-20, 20), "b": (-20, 20), "sd": (0, 20)}
    result = infer(
        {
            "space": {n: {"start": a, "stop": b, "points": "auto"} for n, (a, b) in ends.items()},
            "likelihood": {"kind": "normal", "mean": "a + b * dose"},
            "observations": {"values": {"x": x, "dose": dose}},
            "checks": False,
        }
    ).to_dict()["posterior"]["sd"]
    squares = np.polyfit(dose, x, 1, full=True)[1][0]
    exact = np.sqrt(stats.invgamma(27 / 2, scale=squares / 2).ppf([0.05, 0.5, 0.95]))
    found = [result["interval"][0], result["median"], result["interval"][1]]
    assert found == pytest.approx(exact, abs=0.04 * result["sd"])
