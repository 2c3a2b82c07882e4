"""Simulated histories, their scores and their coverage."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

from bayesrun import result_text
from bayesrun.inference.core import blocks
from bayesrun.inference.sequential import scores
from bayesrun.result import result_json, solve_mapping
from engine.families import FAMILIES, log_density
from engine.support import CANDY, assert_same, normalised, points, refusal, run, steps


def simulate(truth, n, **more):
    return {"simulate": {"truth": truth, "n": n, **more}}


def solve(base, **keys):
    return solve_mapping(base | {"checks": False} | keys)


@pytest.mark.parametrize("family", FAMILIES, ids=str)
def test_draws_and_scores_of_every_family(family):
    rng = np.random.default_rng(3)
    fixed, values = family.parameters(rng), np.unique(family.draw(rng, family.unknown, 4))
    base = {
        "space": {"t": {"values": values}},
        "likelihood": {"kind": family.kind, **fixed, family.unknown: "t"},
    }
    solution = solve(base, observations=simulate({"t": values[1]}, 2000))
    x, truth = solution.data.columns["x"], family.oracle(**fixed | {family.unknown: values[1]})
    probes = truth.ppf([0.1, 0.5, 0.9])
    assert (x[:, None] <= probes).mean(0) == pytest.approx(truth.cdf(probes), abs=0.04)
    logs = log_density(family.oracle(**fixed | {family.unknown: values[:, None]}), x)
    before = np.insert(np.cumsum(logs, 1), 0, 0, axis=1)[:, :-1]
    best = np.isclose(before, before.max(0), rtol=1e-13, atol=1e-12)
    chances = (np.exp(logs) * best).sum(0) / best.sum(0)
    found = solution.scores.by_rule
    wanted = -np.log(chances).mean() if chances.all() else np.inf
    assert found["ml"]["log_loss"] == pytest.approx(wanted)
    assert found["ml"]["impossible"] == (chances == 0).any()
    assert found["bayes"]["log_loss"] == pytest.approx(-solution.log_evidence / 2000)


def test_candy_scores_match_exact_sums():
    lime, prior = np.linspace(0, 1, 5), np.array(CANDY["prior"]["weights"])
    brier, impossible = dict.fromkeys(["bayes", "map", "ml"], 0), 0
    for history in product([0, 1], repeat=4):
        chance = prior @ (lime ** sum(history) * (1 - lime) ** (4 - sum(history)))
        likelihood, was_surprised = np.ones(5), False
        for draw in history:
            joint = prior * likelihood
            rules = joint, np.isclose(joint, joint.max()), np.isclose(likelihood, likelihood.max())
            for rule, weights in zip(brier, rules, strict=True):
                miss = weights @ lime / weights.sum() - draw
                brier[rule] += chance * 2 * miss**2 / 4
            was_surprised |= abs(miss) == 1
            likelihood *= lime if draw else 1 - lime
        impossible += chance * was_surprised
    found = run(CANDY, observations=simulate("prior", 4, histories=40_000))["scores"]
    assert {rule: found[rule]["brier"] for rule in brier} == pytest.approx(brier, abs=0.01)
    assert found["ml"]["impossible"] == pytest.approx(impossible, abs=0.01)
    assert found["bayes"]["impossible"] == 0


def test_intervals_cover_truths_drawn_from_the_prior():
    result = run(
        space={"mean": points(-4, 4, 401)},
        prior={"kind": "normal", "mean": 0, "sd": 1},
        likelihood={"kind": "normal", "sd": 1},
        observations=simulate("prior", 2, histories=3000),
        level=0.8,
    )
    assert result["coverage"]["mean"] == pytest.approx(0.8, abs=0.03)


def test_seeds():
    def draws(**more):
        observations = simulate({"bag": "h3"}, 40, **more)
        return solve(CANDY, observations=observations).data.columns["x"].tolist()

    assert draws() == draws(seed=0) == draws(histories=50)
    assert draws() != draws(seed=1)


def test_scores_do_not_depend_on_threads_or_chunks(monkeypatch):
    experiment = CANDY | {"observations": simulate("prior", 300, histories=250)}
    token = blocks.threads.set(1)
    alone = run(experiment)
    blocks.threads.set(3)
    assert run(experiment) == alone
    blocks.threads.reset(token)
    monkeypatch.setattr(scores, "_CHUNK", 1000)
    assert_same(run(experiment), alone)


def bayes_loss_is_the_evidence(solution):
    summary = result_json(solution, [], None)
    loss = summary["scores"]["bayes"]["log_loss"]
    return loss * summary["rows"] == pytest.approx(-summary["log_evidence"])


def test_given_columns_and_several_terms():
    solution = solve(
        {"space": {"a": [1, 2], "b": [20, 30]}},
        likelihood=[
            {"kind": "poisson", "rate": f"{name} * days", "where": f"arm == '{name}'"}
            for name in "ab"
        ],
        observations=simulate({"a": 2, "b": 20}, 400, given={"arm": ["a", "b"] * 200, "days": 3}),
    )
    assert solution.data.columns["x"].reshape(-1, 2).mean(0) == pytest.approx([6, 60], rel=0.1)
    assert solution.map == {"a": 2, "b": 20}
    assert bayes_loss_is_the_evidence(solution)


@pytest.mark.parametrize(
    ("space", "likelihood", "truth"),
    [
        ({"n": steps(12, 40)}, {"kind": "uniform-serial", "replacement": False}, {"n": 20}),
        (
            {"bag": ["a", "b"]},
            {
                "kind": "categorical-bag",
                "counts": {"u": [9, 2], "v": [3, 10]},
                "replacement": False,
            },
            "prior",
        ),
        (
            {"t": [0.1, 0.4]},
            {"kind": "multinomial", "p": ["t", "1 - t"], "n": 5, "observed": ["u", "v"]},
            {"t": 0.25},
        ),
        (
            {"k": steps(1, 9), "a": [1, 2], "b": [8, 9]},
            [
                {"kind": "poisson", "rate": "a", "where": "row < k"},
                {"kind": "poisson", "rate": "b", "where": "row >= k"},
            ],
            "prior",
        ),
        (
            {"t": [1, 3]},
            [
                {"kind": "poisson", "rate": "t", "observed": "eggs"},
                {"kind": "binomial", "n": "eggs", "p": 0.5, "observed": "chicks"},
            ],
            {"t": 3},
        ),
        ({"rate": points(0, 20)}, "poisson", {"rate": 3}),
    ],
)
def test_other_shapes_of_model(space, likelihood, truth):
    base = {"space": space, "likelihood": likelihood}
    assert bayes_loss_is_the_evidence(solve(base, observations=simulate(truth, 12)))
    if "rate" not in space:
        assert run(base, observations=simulate("prior", 12, histories=30))["coverage"]


def test_a_cell_that_can_produce_nothing_is_never_the_truth():
    observations = simulate("prior", 5, histories=100)
    result = run(space={"rate": [0, 1]}, likelihood="exponential", observations=observations)
    assert result["coverage"] == {"rate": 1}


def test_a_truth_off_the_grid():
    solution = solve(
        {"space": {"rate": [1, 2]}, "likelihood": "poisson"}, observations=simulate({"rate": 5}, 9)
    )
    logs = stats.poisson.logpmf(solution.data.columns["x"], [[1], [2]]).sum(1)
    assert solution.summaries["rate"].probabilities == pytest.approx(normalised(logs))
    assert solution.scores.coverage == {"rate": 0}


@pytest.mark.parametrize(
    ("observations", "words"),
    [
        (simulate({"bag": "h9"}, 5), "'h9' is not a value of bag"),
        (simulate({"bags": "h1"}, 5), "Did you mean 'bag'"),
        (simulate({"bag": "h1"}, 0), "simulate.n"),
        (simulate("prior", 10**6, histories=10**6), "over the limit"),
        (simulate("prior", 3, given={"u": [1, 2]}), "n values"),
    ],
)
def test_bad_simulations(observations, words):
    assert words in refusal(CANDY, observations=observations)


def test_a_rule_that_ruled_out_a_draw_has_no_log_loss():
    result = run(
        space={"p": [0, 0.5, 1]},
        likelihood="bernoulli",
        observations=simulate({"p": 0.5}, 6, histories=200),
    )
    scores = result["scores"]
    assert scores["ml"]["log_loss"] is None
    assert list(result_text.tables(result))[-2][-1][-1] == "inf"
    assert scores["ml"]["impossible"] > 0.9
    assert 0.69 < scores["bayes"]["log_loss"] < 1
