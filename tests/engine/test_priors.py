"""A point's weight is the density there, normalised over the grid."""

import numpy as np
import pytest
from scipy import stats

from bayesrun.plugin import registry
from engine.families import FAMILIES, log_density
from engine.support import normalised, points, refusal, run, steps

NO_DATA = {"likelihood": {"kind": "poisson", "rate": 1}, "observations": []}
PRIORS = [family for family in FAMILIES if family.kind in registry.available("prior")]


def weights(axis, prior):
    result = run(NO_DATA, space={"t": axis}, prior=prior)
    return np.array(result["posterior"]["t"]["probabilities"])


@pytest.mark.parametrize("family", PRIORS, ids=str)
def test_families_as_priors(family):
    parameters = family.parameters(np.random.default_rng(1))
    oracle = family.oracle(**parameters)
    x = np.arange(-2, 20) if hasattr(oracle, "pmf") else np.arange(-1.03, 4, 0.1)
    found = weights({"values": x}, {"kind": family.kind, **parameters})
    assert found == pytest.approx(normalised(log_density(oracle, x)))


@pytest.mark.parametrize(
    ("prior", "wanted"),
    [
        ("uniform", [1, 1, 1, 1, 1]),
        ("power-law", 1 / np.arange(1, 6)),
        ({"kind": "power-law", "alpha": -2}, [1, 4, 9, 16, 25]),
        ("triangular", [0, 1, 2, 1, 0]),
        ({"kind": "triangular", "mode": 1}, [4, 3, 2, 1, 0]),
        ({"kind": "triangular", "mode": 5}, [0, 1, 2, 3, 4]),
        ({"kind": "table", "weights": ["1/3", 0, 1, 2, 3]}, [1 / 3, 0, 1, 2, 3]),
        ({"kind": "formula", "weight": "where(t > 2, t, 0)"}, [0, 0, 3, 4, 5]),
        ({"kind": "formula", "weight": 7}, [1, 1, 1, 1, 1]),
    ],
)
def test_simple_priors(prior, wanted):
    assert weights(steps(1, 5), prior) == pytest.approx(np.divide(wanted, np.sum(wanted)))


def test_log_spacing_multiplies_by_the_local_spacing():
    axis = points(1, 1000, 4, spacing="log")
    assert weights(axis, "uniform") == pytest.approx(np.array([1, 10, 100, 1000]) / 1111)
    assert weights(axis, "power-law") == pytest.approx([0.25] * 4)


@pytest.mark.parametrize(
    ("prior", "cdf"),
    [
        ({"kind": "beta", "a": 0.5, "b": 0.3}, stats.beta(0.5, 0.3).cdf),
        ({"kind": "gamma", "shape": 0.4, "rate": 2}, stats.gamma(0.4, scale=0.5).cdf),
        ({"kind": "power-law", "alpha": 0.5}, np.sqrt),
    ],
)
def test_an_infinite_density_gives_cells_their_exact_mass(prior, cdf):
    masses = np.diff(cdf([0, 0.125, 0.375, 0.625, 0.875, 1]))
    assert weights(points(0, 1, 5), prior) == pytest.approx(masses / masses.sum())


def test_the_top_prior_covers_the_axes_without_their_own():
    space = {"a": [1, 2], "b": steps(1, 2, prior="power-law"), "c": ["u", "v", "w"]}
    result = run(NO_DATA, space=space, prior={"kind": "table", "weights": [[1, 2, 3], [0, 0, 4]]})
    found = {name: axis["probabilities"] for name, axis in result["posterior"].items()}
    assert found["a"] == pytest.approx([0.6, 0.4])
    assert found["b"] == pytest.approx([2 / 3, 1 / 3])
    assert found["c"] == pytest.approx([0.1, 0.2, 0.7])


def test_cells_that_the_prior_excludes_may_hold_any_parameter():
    result = run(
        space={"a": points(0, 1, 11), "b": points(0, 1, 11)},
        prior={"kind": "formula", "weight": "a + b <= 1"},
        likelihood={
            "kind": "categorical-bag",
            "probabilities": {"u": "a", "v": "b", "w": "1 - a - b"},
        },
        observations=["u", "v", "w"],
        checks=True,
    )
    assert result["prediction"]["bayes"] == pytest.approx(dict.fromkeys("uvw", 1 / 3))


@pytest.mark.parametrize(
    ("axis", "prior", "words"),
    [
        (steps(0, 5), "power-law", "Start the axis above 0"),
        (steps(-3, -1), "power-law", "undefined at t = -3"),
        (steps(1, 2), {"kind": "table", "weights": [1, -1]}, "weights must be"),
        (steps(1, 2), {"kind": "table", "weights": [0, 0]}, "no weight"),
        (steps(1, 2), {"kind": "table", "weights": [1, 2, 3]}, "3 weights do not fit 2"),
        (steps(0, 2), {"kind": "formula", "weight": "1 / t"}, "t = 0"),
        (steps(1, 2), {"kind": "formula", "weight": 0}, "no weight"),
        (steps(2, 3), {"kind": "beta", "a": 2, "b": 2}, "no weight"),
        (steps(0, 1, 0.5), {"kind": "poisson", "rate": 2}, "whole numbers"),
        (steps(1, 2), {"kind": "normal", "mean": "t", "sd": 1}, "must be a number"),
        (steps(1, 2), {"kind": "normal", "mean": 0, "sd": 0}, "sd: must be a number above 0"),
        (["u", "v"], "power-law", "needs numbers"),
        (steps(1, 2, prior="uniform"), "uniform", "cover nothing"),
    ],
)
def test_unusable_priors(axis, prior, words):
    message = refusal(NO_DATA, space={"t": axis}, prior=prior)
    assert message.startswith("prior")
    assert words in message


def test_a_table_gives_masses_on_a_log_axis_too():
    space = {"t": points(1, 1000, 4, spacing="log")}
    result = run(NO_DATA, space=space, prior={"kind": "table", "weights": [1, 2, 3, 4]})
    assert result["posterior"]["t"]["probabilities"] == pytest.approx([0.1, 0.2, 0.3, 0.4])
