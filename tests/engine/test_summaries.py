"""Quantiles, modes, highest-mass sets and derived quantities."""

import numpy as np
import pytest
from scipy import stats

from bayesrun.inference.core import posterior
from bayesrun.inference.summaries import quantity
from engine.support import normalised, points, quantile, run, steps, warnings_of

NO_DATA = {"likelihood": {"kind": "poisson", "rate": 1}, "observations": []}


def summary(values, weights, **keys):
    prior = {"kind": "table", "weights": weights}
    return run(NO_DATA, space={"t": values}, prior=prior, **keys)["posterior"]["t"]


@pytest.mark.parametrize("count", [10, 20, 100, 1000, 300_000])
def test_quantiles_do_not_slip_through_rounding(count):
    found = run(NO_DATA, space={"t": steps(1, count)}, level=0.8)["posterior"]["t"]
    assert [found["median"], *found["interval"]] == [count // 2, count // 10, count * 9 // 10]
    assert found["hpd"]["ranges"] == [[1, count * 8 // 10]]
    assert (found["mode"], found["tied_modes"]) == (1, count)
    assert ("values" in found) == (count <= 1000)


@pytest.mark.parametrize("seed", range(10))
def test_random_tables(seed):
    rng = np.random.default_rng(seed)
    values, mass, level = rng.permutation(30), rng.dirichlet(np.ones(30)), rng.uniform(0.3, 0.99)
    found = summary(values.tolist(), mass, level=level)
    assert found["mean"] == pytest.approx(mass @ values)
    assert found["sd"] == pytest.approx(np.sqrt(mass @ (values - mass @ values) ** 2))
    assert found["interval"] == [quantile(values, mass, (1 + s * level) / 2) for s in (-1, 1)]
    assert found["mode"] == values[mass.argmax()]
    ranked = np.argsort(-mass)
    needed = ranked[: np.argmax(np.cumsum(mass[ranked]) >= level) + 1]
    members = [v for low, high in found["hpd"]["ranges"] for v in range(low, high + 1)]
    assert members == sorted(values[needed])
    assert found["hpd"]["mass"] == pytest.approx(mass[needed].sum())


def test_two_peaks_give_two_ranges():
    found = summary([1, 2, 3, 4, 5], [46, 3, 2, 3, 46])
    assert (found["hpd"]["ranges"], found["tied_modes"]) == ([[1, 1], [5, 5]], 2)


def test_labels_have_a_mode_and_a_set():
    found = summary(["u", "v", "w"], [1, 12, 7])
    assert (found["mode"], found["hpd"]["values"]) == ("v", ["v", "w"])


def test_spacing_does_not_move_the_mode():
    axis = points(0.01, 100, 801, spacing="log")
    result = run(space={"rate": axis}, likelihood="poisson", observations=[3])
    rate = result["posterior"]["rate"]
    assert [rate["mode"], result["map"]["rate"], rate["mean"]] == pytest.approx([3, 3, 4], rel=0.01)
    assert rate["hpd"]["ranges"][0] == pytest.approx([0.937, 6.946], rel=0.02)


def test_large_values_lose_no_digits():
    assert summary([1e12, 1e12 + 2], [1, 1])["sd"] == pytest.approx(1)


def test_grid_values_compare_as_decimals():
    derived = {
        "at": "p == 0.3",
        "sum": "p + 0.1 == 0.3",
        "upto": "p <= 0.7",
        "zero": "p - 0.3 == 0",
    }
    found = run(NO_DATA, space={"p": points(0, 1, 11)}, derived=derived)["posterior"]
    assert [found[name]["mean"] * 11 for name in derived] == pytest.approx([1, 1, 8, 1])
    assert found["p"]["values"][3] == 0.3


def test_derived_from_dice():
    derived = {"total": "a + b", "high": "total > 9", "who": "where(a > b, 'first', 'other')"}
    found = run(NO_DATA, space={"a": steps(1, 6), "b": steps(1, 6)}, derived=derived)["posterior"]
    assert found["total"]["values"] == list(range(2, 13))
    assert (found["total"]["mode"], found["total"]["interval"]) == (7, [3, 11])
    assert found["high"]["mean"] == pytest.approx(1 / 6)
    assert found["who"]["probabilities"] == pytest.approx([15 / 36, 21 / 36])


@pytest.mark.parametrize(("chunk", "distinct"), [(2**18, 2**21), (500, 2**21), (500, 100)])
def test_derived_quantiles_whole_chunked_and_binned(chunk, distinct, monkeypatch):
    monkeypatch.setattr(posterior, "BLOCK", chunk)
    monkeypatch.setattr(quantity, "_MOST_DISTINCT", distinct)
    a, b = np.ix_(np.linspace(1, 2, 120), np.linspace(1, 3, 110))
    mass, values = normalised(-a * b), a / b**0.7
    found = run(
        NO_DATA,
        space={"a": points(1, 2, 120), "b": points(1, 3, 110)},
        prior={"kind": "formula", "weight": "exp(-a * b)"},
        derived={"d": "a / b ** 0.7"},
    )["posterior"]["d"]
    wanted = [quantile(values, mass, level) for level in (0.5, 0.05, 0.95)]
    assert [found["median"], *found["interval"]] == pytest.approx(wanted, rel=1e-10)
    assert found["mean"] == pytest.approx((mass * values).sum())
    assert not {"mode", "hpd"} & found.keys()


def test_a_summary_with_no_finite_value_is_null():
    result = run(NO_DATA, space={"t": steps(0, 99)}, derived={"d": "1 / t", "e": "log(t - 50)"})
    found = result["posterior"]
    assert (found["d"]["mean"], found["d"]["median"]) == (None, 0.02)
    assert found["e"]["median"] is None
    assert "no-limit" in warnings_of(result)


def test_an_infinite_value_with_no_probability_is_harmless():
    result = run(
        space={"t": [0, 2]}, likelihood="poisson", observations=[1], derived={"d": "1 / t"}
    )
    assert result["posterior"]["d"]["mean"] == 0.5
    assert not result["warnings"]


def test_another_name_for_a_condition_is_a_condition():
    derived = {"high": "t > 2", "same": "high", "count": "high + 1"}
    assert run(NO_DATA, space={"t": steps(1, 4)}, derived=derived)["conditions"] == ["high", "same"]


@pytest.mark.parametrize("a", [0.05, 0.3, 0.7, 3, 40])
@pytest.mark.parametrize("b", [0.2, 0.5, 2])
def test_a_predictive_interval_where_one_end_is_found_long_before_the_other(a, b):
    result = run(space={"a": [a]}, likelihood={"kind": "beta", "b": b}, observations=[0.5])
    wanted = stats.beta(a, b).interval(0.9)
    assert result["prediction"]["bayes"]["interval"] == pytest.approx(wanted, rel=1e-7, abs=0)
