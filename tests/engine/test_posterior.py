"""The core's own promises, against sums over the full product."""

from dataclasses import FrozenInstanceError

import numpy as np
import pytest
from scipy import special

from bayesrun.inference.core import Factor, Marginal, Posterior, posterior
from bayesrun.inference.core.grid import declared_grid
from bayesrun.model.model import Model
from bayesrun.result import solve_mapping
from engine.support import (
    LOCOMOTIVE,
    assert_same,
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
    term = {"kind": "poisson", "rate": "p0 + p1 + p2 + p3 + p4"}
    message = refusal(arms(6, 101), likelihood=term, observations=[1])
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
