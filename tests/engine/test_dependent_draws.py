"""Serial numbers and bags that empty, against plain enumeration."""

from collections import Counter
from itertools import product

import numpy as np
import pytest

import bayesrun
from engine.support import assert_same, columns, normalised, quantile, refusal, run, steps

COUNTS = np.arange(25)


def chance_of_serials(serials, count, first, replacement):
    total = 0
    for start in range(-40, 60) if first == "unknown" else [first]:
        left, chance = set(range(start, start + count)), 1
        for serial in serials:
            chance *= 1 / len(left) if serial in left else 0
            left -= set() if replacement else {serial}
        total += chance
    return total


@pytest.mark.parametrize(("first", "replacement"), [*product([1, 9, "unknown"], [True, False])])
@pytest.mark.parametrize("serials", [[12], [14, 9, 17], [10, 9, 11, 12]])
def test_serials(serials, first, replacement):
    def chances(seen):
        return np.array([chance_of_serials(seen, count, first, replacement) for count in COUNTS])

    term = {"kind": "uniform-serial", "first": first, "replacement": replacement}
    result = run(space={"count": steps(0, 24)}, likelihood=term, observations=serials)
    likelihood, values = chances(serials), np.arange(-15, 42)
    assert result["log_evidence"] == pytest.approx(np.log(likelihood.mean()))
    posterior = likelihood / likelihood.sum()
    assert result["posterior"]["count"]["probabilities"] == pytest.approx(posterior)
    joint = np.array([chances([*serials, value]) for value in values])
    best = np.isclose(likelihood, likelihood.max(), rtol=1e-12, atol=0)
    for rule, following in (("bayes", joint.sum(1)), ("ml", joint[:, best].sum(1))):
        found = result["prediction"][rule]
        if not following.any():
            assert found["mean"] is None
            continue
        following /= following.sum()
        assert found["mean"] == pytest.approx(values @ following)
        assert found["interval"] == [quantile(values, following, q) for q in (0.05, 0.95)]


def test_a_serial_cannot_be_drawn_twice_without_replacement():
    term = {"kind": "uniform-serial", "replacement": False}
    assert "row 3" in refusal(space={"n": steps(1, 50)}, likelihood=term, observations=[7, 9, 7])


def test_each_group_has_its_own_serials():
    term = {"kind": "uniform-serial", "replacement": False, "observed": "x"}
    result = run(
        space={"a": [9], "b": [20]},
        likelihood=[term | {"count": name, "where": f"plant == '{name}'"} for name in "ab"],
        observations=columns(plant=list("abab"), x=[7, 7, 2, 15]),
    )
    assert result["log_evidence"] == pytest.approx(-np.log(9 * 8 * 20 * 19))


BAGS = {"red": [1, 3, 5, 0], "blue": [2, 2, 1, 0], "green": [0, 1, 4, 0]}
BAG = {
    "space": {"bag": list("abcd")},
    "likelihood": {"kind": "categorical-bag", "counts": BAGS, "replacement": False},
}


def chances_of_draws(draws):
    chances = np.ones(4)
    for bag in range(4):
        left = Counter({colour: counts[bag] for colour, counts in BAGS.items()})
        for draw in draws:
            chances[bag] *= left[draw] / left.total() if left[draw] > 0 else 0
            left -= Counter([draw])
    return chances


@pytest.mark.parametrize("draws", [["red"], ["blue", "red", "blue"], ["red", "green", "green"]])
def test_bags_that_empty(draws):
    result, likelihood = run(BAG, observations=draws), chances_of_draws(draws)
    assert result["log_evidence"] == pytest.approx(np.log(likelihood.mean()))
    following = normalised(np.log([chances_of_draws([*draws, c]).sum() + 1e-300 for c in BAGS]))
    assert list(result["prediction"]["bayes"].values()) == pytest.approx(following)


def test_weights_repeat_draws_from_a_bag():
    term = BAG["likelihood"] | {"observed": "x", "weight": "n"}
    weighted = run(BAG, likelihood=term, observations=columns(x=["red", "blue"], n=[3, 1]))
    assert_same(weighted | {"rows": 4}, run(BAG, observations=["red"] * 3 + ["blue"]))


def test_an_emptied_bag_predicts_nothing():
    term = {"kind": "categorical-bag", "counts": {"red": [1], "blue": [1]}, "replacement": False}
    result = bayesrun.infer(
        {"space": {"b": [1]}, "likelihood": term, "observations": ["red", "blue"]}
    )
    assert "prediction" not in result.to_dict()
    assert result.trace()["step"].tolist() == [0, 1, 2]


def test_probabilities_that_miss_one_name_the_hypothesis():
    term = {"kind": "categorical-bag", "probabilities": {"u": [0.5, 0.5], "v": [0.5, 0.4]}}
    message = refusal(space={"bag": ["fair", "odd"]}, likelihood=term, observations=["u"])
    assert "bag = odd" in message
    assert "0.9" in message
