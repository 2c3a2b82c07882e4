"""Each step of a trace equals a run on the rows up to it."""

import numpy as np
import pytest

import bayesrun
from bayesrun.inference.sequential import trace
from engine.support import CANDY, LOCOMOTIVE, columns, points, run, steps

RNG = np.random.default_rng(0)
SERIALS = {"kind": "uniform-serial", "replacement": False}
BAG = {"kind": "categorical-bag", "counts": {"u": [2, 5], "v": [3, 1]}, "replacement": False}
EXPERIMENTS = {
    "candy": (CANDY, {"x": ["lime", "lime", "cherry", "lime"]}),
    "first tie": (CANDY | {"predict": {"ties": "first"}}, {"x": ["lime", "cherry"]}),
    "locomotive": (LOCOMOTIVE, {"x": [60, 30, 90]}),
    "no replacement": (LOCOMOTIVE | {"likelihood": SERIALS}, {"x": [60, 30, 90, 2, 7]}),
    "unknown first": (
        LOCOMOTIVE | {"likelihood": SERIALS | {"first": "unknown"}},
        {"x": [560, 530, 590, 502, 507]},
    ),
    "bag": ({"space": {"bag": ["a", "b"]}, "likelihood": BAG}, {"x": list("uvuv")}),
    "censored and weighted": (
        {
            "space": {"scale": points(0, 5, 9), "shape": points(0.5, 3, 7, spacing="log")},
            "likelihood": {"kind": "weibull", "censored": "x > 1.5", "weight": "n"},
        },
        {"x": RNG.weibull(1, 6) * 2, "n": [1, 0, 2, 3, 1, 1]},
    ),
    "change point": (
        {
            "space": {"k": steps(1, 5), "a": points(0, 9, 50), "b": points(0, 9, 60)},
            "likelihood": [
                {"kind": "poisson", "rate": "a", "where": "row < k"},
                {"kind": "poisson", "rate": "b", "where": "row >= k"},
            ],
        },
        {"x": [6, 5, 7, 1, 0, 2]},
    ),
    "groups": (
        {
            "space": {"a": [1, 2, 3], "b": [1, 4]},
            "likelihood": [
                {"kind": "poisson", "rate": name, "where": f"arm == '{name}'"} for name in "ab"
            ],
            "predict": {"given": {"arm": "b"}},
        },
        {"x": [1, 2, 5, 3], "arm": list("aabb")},
    ),
}


def value_in(result, column):
    name, *rest = column.split("/")
    if name == "predict":
        return result["prediction"][rest[0]][rest[1]]
    axis = result["posterior"][name]
    by_value = zip(map(str, axis["values"]), axis["probabilities"], strict=True)
    return (axis | dict(by_value))[rest[0]]


def check_against_reruns(base, table, *, stride=1):
    found = bayesrun.infer(base | {"observations": columns(**table), "checks": False}).trace()
    taken = found.pop("step")
    assert (taken[0], taken[-1]) == (0, len(table["x"]))
    assert any(name.startswith("predict/") for name in found)
    for i in range(0, len(taken), stride):
        result = run(base, observations=columns(**{n: v[: taken[i]] for n, v in table.items()}))
        for name, values in found.items():
            wanted = value_in(result, name)
            assert values[i] == pytest.approx(np.nan if wanted is None else wanted, nan_ok=True)
    return taken


@pytest.mark.parametrize("name", EXPERIMENTS)
@pytest.mark.parametrize(("chunk", "most"), [(2**17, 200), (1, 200), (2**17, 2)])
def test_steps_equal_reruns(name, chunk, most, monkeypatch):
    monkeypatch.setattr(trace, "_CHUNK", chunk)
    monkeypatch.setattr(trace, "MOST_STEPS", most)
    base, table = EXPERIMENTS[name]
    assert len(check_against_reruns(base, table)) == min(len(table["x"]), most) + 1


def test_long_runs_are_thinned():
    table = {"x": np.random.default_rng(1).choice(["lime", "cherry"], 1000)}
    assert len(check_against_reruns(CANDY, table, stride=50)) == 201


@pytest.mark.parametrize("name", ["candy", "change point"])
def test_huge_runs_keep_the_first_and_last_steps(name, monkeypatch):
    base, table = EXPERIMENTS[name]
    experiment = base | {"observations": columns(**table)}
    whole = bayesrun.infer(experiment).trace()
    monkeypatch.setattr(trace, "MOST_CELLS", 1)
    ends = bayesrun.infer(experiment).trace()
    assert ends.keys() == whole.keys()
    for column, values in ends.items():
        kept = slice(column.startswith("predict/"), None)
        assert values[kept] == pytest.approx(whole[column][[0, -1]][kept])


def test_a_mean_with_no_limit_yet_is_left_out():
    means = bayesrun.infer(LOCOMOTIVE | {"space": {"fleet": steps(1, "auto")}}).trace()[
        "fleet/mean"
    ]
    assert means == pytest.approx([np.nan, np.nan, np.nan, 179.004], nan_ok=True, rel=1e-4)


def test_early_steps_are_right_on_a_grid_chosen_for_the_last():
    x = np.random.default_rng(0).random(200) < 0.3
    found = bayesrun.infer(
        {"space": {"p": points(0, 1)}, "likelihood": "bernoulli", "observations": x}
    )
    wanted = (np.append(0, np.cumsum(x)) + 1) / (np.arange(201) + 2)
    assert found.trace()["p/mean"] == pytest.approx(wanted, abs=1e-4)
