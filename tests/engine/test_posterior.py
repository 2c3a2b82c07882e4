"""The core's own promises, against sums over the full product."""

from dataclasses import FrozenInstanceError, replace

import numpy as np
import pytest
from scipy import special, stats

from bayesrun.inference.core import Axis, Dimension, Factor, Marginal, Posterior, posterior
from bayesrun.inference.core.grid import declared_grid
from bayesrun.inference.prediction.next_row import predict_by_rule
from bayesrun.inference.summaries.quantity import quantities
from bayesrun.inference.terms.rows import TermRows
from bayesrun.inference.terms.target import Target
from bayesrun.model.model import Model
from bayesrun.result import solve_mapping
from engine.support import (
    LOCOMOTIVE,
    assert_same,
    columns,
    points,
    refusal,
    run,
    steps,
    warnings_of,
)


def model_of(space, likelihood="uniform-serial", observations=(), **more):
    return Model({"space": space, "likelihood": likelihood, "observations": observations} | more)


@pytest.mark.parametrize("seed", range(40))
def test_elimination_equals_the_full_product(seed):
    rng, names = np.random.default_rng(seed), "abcd"
    sizes = rng.choice([1, 3, 11, 40], 4).tolist()
    space = {name: steps(1, size) for name, size in zip(names, sizes, strict=True)}
    grid = declared_grid(model_of(space, {"kind": "poisson", "rate": "a"}))
    scopes = [rng.choice(list(names), rng.integers(3), replace=False) for _ in range(4)]
    tables = [rng.integers(-3, 1, grid.shape_of(scope)).astype(float) for scope in scopes]
    prior, *likelihood = (Factor.on(grid, logs) for logs in tables)
    found, logs = Posterior(grid, [prior], likelihood), np.broadcast_to(sum(tables), sizes)

    whole_prior = np.broadcast_to(tables[0], sizes)
    assert found.log_evidence == pytest.approx(
        special.logsumexp(logs) - special.logsumexp(whole_prior)
    )
    for keep in ["a", "d", "bc", "ad", names]:
        others = tuple(i for i, name in enumerate(names) if name not in keep)
        mass = special.softmax(logs).sum(others, keepdims=True)
        np.testing.assert_allclose(found.probabilities(keep), mass, rtol=1e-10)
        tied = (logs == logs.max()).any(others, keepdims=True)
        np.testing.assert_array_equal(found.map.mask(keep, first_only=False), tied)
    first = np.add(np.unravel_index(logs.argmax(), sizes), 1)
    assert list(found.map.hypothesis().values()) == first.tolist()


def test_a_dimension_of_weighted_points_carries_a_correlated_regression():
    rng = np.random.default_rng(0)
    dose = 100 + rng.normal(size=30)
    x, design = 2 + 0.5 * dose + rng.normal(size=30), np.column_stack([np.ones(30), dose])
    covariance = np.linalg.inv(design.T @ design)
    centre = covariance @ design.T @ x
    model = model_of(
        {"a": points(-500, 500, 3), "b": points(-9, 9, 3)},
        {"kind": "normal", "mean": "a + b * dose", "sd": 1},
        columns(x=x, dose=dose),
        derived={"at_100": "a + 100 * b"},
        predict={"given": {"dose": 101}},
    )
    cloud = stats.qmc.MultivariateNormalQMC(centre, 2 * covariance, rng=0).random(2**14)
    axes = tuple(Axis(name, cloud[:, i], model.space[name]) for i, name in enumerate("ab"))
    volumes = 1 / stats.multivariate_normal(centre, 2 * covariance).pdf(cloud)
    grid = replace(declared_grid(model), dimensions=(Dimension(axes, volumes),))
    terms = [TermRows(model.terms[0], model.load_data())]
    found = Target(model, terms).posterior(grid)

    for name, weights in {"a": [1, 0], "b": [0, 1], "at_100": [1, 100]}.items():
        exact = stats.norm(centre @ weights, np.sqrt(weights @ covariance @ weights))
        quantity, close = quantities(model, found)[name], {"abs": 0.02 * exact.std()}
        assert quantity.moments.mean == pytest.approx(exact.mean(), **close)
        assert quantity.moments.sd == pytest.approx(exact.std(), **close)
        assert quantity.marginal.interval(0.9) == pytest.approx(exact.interval(0.9), **close)
    row = np.array([1, 101])
    following = stats.norm(centre @ row, np.sqrt(1 + row @ covariance @ row))
    predictive = predict_by_rule(model, found, terms, model.given)["bayes"]
    assert predictive.interval(0.9) == pytest.approx(following.interval(0.9), abs=0.005)
    draws = found.draw(rng.random(4000)).values
    assert np.corrcoef(draws["a"], draws["b"])[0, 1] < -0.999


def arms(count, size):
    names = [f"p{i}" for i in range(count)]
    return {
        "space": {name: points(0, 1, size) for name in names},
        "likelihood": [
            {"kind": "binomial", "p": name, "n": 40, "where": f"row == {i}"}
            for i, name in enumerate(names)
        ],
        "observations": [10 + i for i in range(count)],
    }


@pytest.mark.parametrize("count", [5, 16])
def test_independent_axes_need_no_joint_table(count):
    result = run(arms(count, 101), checks=True, derived={"ahead": "p1 > p0"})
    for i in range(count):
        assert result["posterior"][f"p{i}"]["mean"] == pytest.approx((11 + i) / 42)
    assert result["log_evidence"] == pytest.approx(count * np.log(100 / 101 / 41))
    assert not result["checks_not_made"]


def test_a_table_that_is_really_too_large_is_refused_by_its_axes():
    message = refusal(arms(6, 101), derived={"best": "max(p0, p1, p2, p3, p4)"})
    assert "101 (p4) is 10,510,100,501 cells" in message
    assert "p5" not in message


def test_many_long_axes_are_refused_too():
    assert "over the limit" in refusal(arms(3, 10**8))


@pytest.mark.parametrize(
    "space",
    [
        {"mean": points(0, 20, 6_000_001)},
        {"mean": points(0, 20, 3001), "sd": points(0.5, 2, 2001, bounded=True)},
    ],
    ids=["one axis", "two axes"],
)
def test_a_prior_that_rules_out_the_best_fit_is_caught_on_a_huge_grid(space):
    result = run(
        space=space,
        prior={"kind": "formula", "weight": "mean < 5"},
        likelihood={"kind": "normal", "sd": "sd" if "sd" in space else 1},
        observations=[14.0, 15.0, 16.0],
        checks=True,
    )
    assert "it rules out mean = 15" in warnings_of(result)["prior-sensitive"]


@pytest.mark.parametrize("axis", [steps(1, 5000), points(1, 5000, 5000, spacing="log")])
def test_saving_memory_changes_nothing(axis, monkeypatch):
    experiment = LOCOMOTIVE | {
        "space": {"rate": axis},
        "likelihood": "poisson",
        "prior": "power-law",
    }
    experiment |= {"observations": [2], "checks": True}
    ordinary = run(experiment)
    monkeypatch.setattr(posterior, "HUGE", 10)
    assert ordinary["warnings"]
    assert_same(run(experiment), ordinary)


def test_a_batch_of_marginals_equals_each_alone():
    mass = np.random.default_rng(0).integers(1, 4, (50, 7)).astype(float)
    batch = Marginal(np.arange(7.0), mass / mass.sum(1, keepdims=True))
    for i, row in enumerate(batch.probabilities):
        alone = Marginal(batch.values, row)
        assert batch.interval(0.6)[i].tolist() == alone.interval(0.6).tolist()
        assert batch.highest_mass_set(0.6)[i].tolist() == alone.highest_mass_set(0.6).tolist()


def test_a_solution_is_frozen():
    with pytest.raises(FrozenInstanceError):
        solve_mapping(LOCOMOTIVE).log_evidence = 0
