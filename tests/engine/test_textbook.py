"""Downey, Think Bayes, chapter 3; Russell and Norvig, Artificial Intelligence, chapter 20."""

import numpy as np
import pytest

from engine.support import CANDY, LOCOMOTIVE, refusal, run, steps


@pytest.mark.parametrize(
    ("prior", "stop", "mean"),
    [
        ("uniform", 500, 151.8496),
        ("uniform", 1000, 164.3056),
        ("uniform", 2000, 171.3382),
        ("power-law", 500, 130.7085),
        ("power-law", 1000, 133.2752),
        ("power-law", 2000, 133.9975),
        ("power-law", 5000, 134.2120),
        ("power-law", 10000, 134.2435),
    ],
)
def test_locomotive_means(prior, stop, mean):
    result = run(LOCOMOTIVE, space={"fleet": steps(1, stop)}, prior=prior)
    assert result["posterior"]["fleet"]["mean"] == pytest.approx(mean, abs=5e-5)


def test_locomotive_interval():
    assert run(LOCOMOTIVE, prior="power-law")["posterior"]["fleet"]["interval"] == [91, 242]


def test_one_locomotive():
    fleet = run(LOCOMOTIVE, observations=[60])["posterior"]["fleet"]
    assert (fleet["mode"], round(fleet["mean"], 4)) == (60, 333.4199)


def test_three_limes():
    result, joint = run(CANDY), np.array([0, 0.2 / 64, 0.4 / 8, 0.2 * 27 / 64, 0.1])
    assert result["posterior"]["bag"]["probabilities"] == pytest.approx(joint / joint.sum())
    assert result["log_evidence"] == pytest.approx(np.log(joint.sum()))
    limes = {rule: chances["lime"] for rule, chances in result["prediction"].items()}
    assert limes == pytest.approx({"bayes": 0.796053, "map": 1, "ml": 1}, abs=1e-6)
    assert not {"mean", "sd", "median", "interval"} & result["posterior"]["bag"].keys()


def test_tied_hypotheses_are_averaged_or_the_first_is_taken():
    assert run(CANDY, observations=[])["prediction"]["ml"]["lime"] == pytest.approx(0.5)
    assert run(CANDY, observations=[], predict={"ties": "first"})["prediction"]["ml"]["lime"] == 0


def test_long_histories_do_not_underflow():
    assert run(LOCOMOTIVE, observations=[90] * 300)["map"] == {"fleet": 90}
    result = run(CANDY, observations=["lime"] * 2000 + ["cherry"] * 2000)
    assert result["log_evidence"] == pytest.approx(np.log(0.4) - 4000 * np.log(2))


def test_data_that_no_hypothesis_allows_names_the_row_and_the_cure():
    message = refusal(LOCOMOTIVE, space={"fleet": steps(1, 80)})
    assert "row 3 (x = 90)" in message
    assert "space.fleet.stop=auto" in message
