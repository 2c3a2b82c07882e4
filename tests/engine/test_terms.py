"""Several axes and terms against one dense table, and the options that every term takes."""

import numpy as np
import pytest
from scipy import special, stats

from bayesrun.inference.core import blocks, posterior
from engine.support import assert_same, columns, normalised, points, refusal, run, steps

COUNTS = [5, 4, 6, 3, 4, 1, 2, 3, 1, 2]
CHANGE_POINT = {
    "space": {"a": points(0.5, 9, 35), "k": steps(1, 11), "b": points(0.1, 9, 40, spacing="log")},
    "prior": {"kind": "exponential", "rate": 0.2},
    "likelihood": [
        {"kind": "poisson", "rate": "a", "where": "row < k"},
        {"kind": "poisson", "rate": "b", "where": "row >= k"},
    ],
    "observations": COUNTS,
    "derived": {"drop": "a - b"},
}


def test_a_factorised_model_equals_its_dense_table():
    a, k, b = np.ix_(np.linspace(0.5, 9, 35), np.arange(1, 12), np.geomspace(0.1, 9, 40))
    prior = -0.2 * (a + k + b)
    logs = sum(stats.poisson.logpmf(x, np.where(row < k, a, b)) for row, x in enumerate(COUNTS))
    mass, result = normalised(prior + logs + np.log(b)), run(CHANGE_POINT)
    evidence = special.logsumexp(logs, b=normalised(prior + np.log(b)))
    assert result["log_evidence"] == pytest.approx(evidence)
    for name, values in {"a": a, "k": k, "b": b, "drop": a - b}.items():
        assert result["posterior"][name]["mean"] == pytest.approx((mass * values).sum())
    best = np.unravel_index(np.argmax(prior + logs), mass.shape)
    cell = [axis.flat[index] for axis, index in zip((a, k, b), best, strict=True)]
    assert list(result["map"].values()) == pytest.approx(cell)
    following = np.where(k > 10, a, b)
    assert result["prediction"]["bayes"]["mean"] == pytest.approx((mass * following).sum())
    assert result["prediction"]["map"]["mean"] == pytest.approx(following[best])


def test_terms_equal_one_term_with_the_choice_in_its_parameter():
    single = {"kind": "poisson", "rate": "where(row < k, a, b)"}
    assert_same(run(CHANGE_POINT, likelihood=single), run(CHANGE_POINT), rel=1e-8)


def test_huge_grids_give_the_same_answer(monkeypatch):
    ordinary = run(CHANGE_POINT, checks=True)
    monkeypatch.setattr(posterior, "HUGE", 10)
    assert_same(run(CHANGE_POINT, checks=True), ordinary)


def test_ties_first_takes_one_cell_for_all_terms():
    result = run(
        space={"a": [1, 2], "k": [0, 1], "b": [10, 20]},
        prior={"kind": "formula", "weight": "(a == 1) == (b == 20)"},
        likelihood=[
            {"kind": "poisson", "rate": "a", "where": "k == 1"},
            {"kind": "poisson", "rate": "b", "where": "k == 0"},
        ],
        observations=[],
        predict={"ties": "first"},
    )
    assert result["map"] == {"a": 1, "k": 0, "b": 20}
    assert result["prediction"]["map"]["mean"] == 20


def test_results_do_not_depend_on_threads():
    rng, results = np.random.default_rng(0), []
    experiment = {
        "space": {"loc": points(-1, 1, 90), "scale": points(0.5, 2, 90)},
        "likelihood": {"kind": "student-t", "df": 4},
        "observations": rng.standard_t(4, 400),
    }
    for count in (1, 3):
        token = blocks.threads.set(count)
        results.append(run(experiment))
        blocks.threads.reset(token)
    assert results[0] == results[1]


DOSES = {
    "space": {"a": points(-3, 3, 13), "b": points(0, 4, 9)},
    "likelihood": {"kind": "binomial", "logit": "a + b * dose", "observed": "k"},
    "observations": columns(dose=[-1, 0, 1], n=[5, 5, 6], k=[1, 2, 5]),
}


def test_a_prediction_needs_its_columns_given():
    assert "prediction" not in run(DOSES)
    assert "prediction" not in run(DOSES, predict={"given": {"dose": 2}})
    a, b = np.ix_(np.linspace(-3, 3, 13), np.linspace(0, 4, 9))
    rows = zip(*DOSES["observations"]["values"].values(), strict=True)
    mass = normalised(sum(stats.binom.logpmf(k, n, special.expit(a + b * d)) for d, n, k in rows))
    found = run(DOSES, predict={"given": {"dose": 2, "n": 10}})["prediction"]["bayes"]["mean"]
    assert found == pytest.approx(10 * (mass * special.expit(a + 2 * b)).sum())


def test_a_given_value_out_of_range_is_an_error():
    assert "predict.given" in refusal(DOSES, predict={"given": {"dose": 2, "n": -1}})
    term = {"kind": "bernoulli", "p": "t * x", "observed": "y"}
    experiment = {
        "space": {"t": [0.1, 0.4]},
        "likelihood": term,
        "observations": columns(x=[1], y=[1]),
    }
    assert "at t = 0.4" in refusal(experiment, predict={"given": {"x": 3}})


GROUPS = {
    "space": {"a": [1, 2], "b": [5, 6]},
    "likelihood": [
        {"kind": "poisson", "rate": "a", "where": "arm == 'old'"},
        {"kind": "poisson", "rate": "b", "where": "arm == 'new'"},
    ],
    "observations": columns(arm=["old", "New "], x=[1, 7]),
}


def test_a_given_label_chooses_the_term():
    result = run(GROUPS, predict={"given": {"arm": "new"}})
    assert result["prediction"]["bayes"]["mean"] == pytest.approx(result["posterior"]["b"]["mean"])


def test_a_mistyped_label_is_an_error():
    assert "Did you mean 'new'" in refusal(GROUPS, observations=columns(arm=["neww"], x=[1]))
    assert "Did you mean 'new'" in refusal(GROUPS, predict={"given": {"arm": "neww"}})


def test_a_cell_that_no_term_covers_is_an_error():
    terms = [CHANGE_POINT["likelihood"][0], {"kind": "poisson", "rate": "b", "where": "row > k"}]
    assert "no likelihood term covers this row at k =" in refusal(CHANGE_POINT, likelihood=terms)


def test_a_term_needs_only_the_cells_of_its_own_rows():
    result = run(
        space={"rate": [2]},
        likelihood=[
            {"kind": "poisson", "observed": "count", "where": "source == 'tally'"},
            {"kind": "exponential", "observed": "wait", "where": "source == 'clock'"},
        ],
        observations=columns(source=["tally", "clock"], count=[3, 0], wait=[-1, 0.5]),
    )
    wanted = stats.poisson.logpmf(3, 2) + stats.expon.logpdf(0.5, scale=0.5)
    assert result["log_evidence"] == pytest.approx(wanted)


def test_a_discrete_observation_may_name_an_axis():
    result = run(
        space={"noise": steps(0, 6)},
        likelihood={"kind": "poisson", "rate": 2, "observed": "x - noise"},
        observations=[4],
    )
    wanted = normalised(stats.poisson.logpmf(4 - np.arange(7), 2))
    assert result["posterior"]["noise"]["probabilities"] == pytest.approx(wanted)


def test_an_observed_density_may_not_name_an_axis():
    term = {"kind": "normal", "mean": 0, "sd": 1, "observed": "x * t"}
    assert "Jacobian" in refusal(space={"t": [1, 2]}, likelihood=term, observations=[1])


def test_censoring_may_depend_on_the_cell():
    term = {"kind": "poisson", "rate": 2, "censored": "x >= limit"}
    result = run(space={"limit": [3, 9]}, likelihood=term, observations=[4])
    wanted = normalised(np.array([stats.poisson.logsf(4, 2), stats.poisson.logpmf(4, 2)]))
    assert result["posterior"]["limit"]["probabilities"] == pytest.approx(wanted)


def test_rows_that_share_a_covariate_are_summarised_by_group():
    rng = np.random.default_rng(0)
    days = rng.integers(1, 4, 50)
    x = rng.poisson(2 * days)
    term = {"kind": "poisson", "rate": "t * days", "observed": "x"}
    result = run(space={"t": [2]}, likelihood=term, observations=columns(x=x, days=days))
    assert result["log_evidence"] == pytest.approx(stats.poisson.logpmf(x, 2 * days).sum())


def test_a_left_out_parameter_takes_its_namesake_before_the_only_axis():
    result = run(
        space={"n": [4, 8]},
        likelihood={"kind": "binomial", "observed": "k"},
        observations=columns(k=[3], p=[0.5]),
    )
    assert result["log_evidence"] == pytest.approx(np.log(stats.binom.pmf(3, [4, 8], 0.5).mean()))
