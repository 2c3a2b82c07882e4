"""Bad experiments get our own errors, and unusual good ones run."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesrun
from acceptance import accepts_at_least
from bayesrun.model.model import Model
from engine.experiments import EXPERIMENTS, damaged, exercise
from engine.support import CANDY, LOCOMOTIVE, columns, points, refusal, run, steps, warnings_of


@pytest.mark.filterwarnings("error")
@accepts_at_least(50)
@settings(derandomize=True, database=None, deadline=None, max_examples=600)
@given(st.randoms(use_true_random=True))
def test_a_damaged_experiment_gives_a_result_or_our_own_error(random):
    exercise(damaged(random))


def fleet(**axis):
    return {"space": {"fleet": axis}}


@pytest.mark.parametrize(
    ("change", "key", "words"),
    [
        (fleet(start=1, stop=9), "space.fleet", "either step"),
        (fleet(start=9, stop=1, step=1), "space.fleet", "must be above start"),
        (fleet(start=1, stop=10, step=2), "space.fleet", "Use stop: 9 or 11"),
        (fleet(start=0, stop=1, points=9, spacing="log"), "space.fleet", "start above 0"),
        (fleet(start=1, stop=1e12, step=1), "space.fleet", "over the limit"),
        (fleet(start=1, stop="atuo", step=1), "space.fleet.stop", "auto"),
        (fleet(start=1, stop=9, pionts=9), "space.fleet.pionts", "Did you mean 'points'"),
        (fleet(values=[1, 1.0]), "space.fleet.values", "repeated"),
        (fleet(values=[1, 2], spacing="log"), "space.fleet", "spacing"),
        (fleet(start=1, stop=9, step=1, bounded="end"), "space.fleet.bounded", "'start' or 'stop'"),
        (
            {
                "space": {n: points(0, 1, 1000) for n in "abc"},
                "likelihood": {"kind": "poisson", "rate": "a * b * c"},
            },
            "space",
            "1,000,000,000 cells",
        ),
        ({"prior": "powerlaw"}, "prior", "Did you mean 'power-law'"),
        ({"prior": {"kind": "beta", "a": 1}}, "prior.b", "needed"),
        ({"likelihood": {"count": "fleet"}}, "likelihood", "with kind"),
        ({"likelihood": "normal"}, "likelihood.sd", "normal needs sd"),
        ({"likelihood": {"kind": "bernoulli", "p": 1, "logit": 0}}, "likelihood", "exactly one"),
        ({"likelihood": {"kind": "poisson", "wieght": 2}}, "likelihood.wieght", "'weight'"),
        ({"likelihood": {"kind": "poisson", "rate": "flet"}}, "likelihood.rate", "'fleet'"),
        ({"likelihood": {"kind": "poisson", "weight": -1}}, "observations, row 1", "weight must"),
        ({"observations": [60, 30.5]}, "observations, row 2", "whole number, not 30.5"),
        ({"observations": [60, "many"]}, "observations, row 2", "'many' is not a number"),
        ({"observations": ["2024-10-15"]}, "likelihood.observed", "x is a date"),
        ({"observations": [60, 30, "2024-10-15"]}, "observations, row 3", "is not a number"),
        ({"observations": np.ones(1, "M8[ns]")}, "likelihood.observed", "x is a date"),
        ({"observations": columns(a=[1], b=[1, 2])}, "observations", "a has 1, b has 2"),
        ({"observations": columns(a=[1], b=[2])}, "likelihood.observed", "a, b"),
        ({"observations": {"a": [1]}}, "observations", "under values"),
        ({"observations": {"valeus": [1]}}, "observations", "values"),
        ({"observations": "trains.csv"}, "observations", "file: trains.csv"),
        ({"level": 90}, "level", "between 0 and 1"),
        ({"levle": 0.9}, "levle", "Did you mean 'level'"),
        ({"derived": {"fleet": "1"}}, "derived.fleet", "already"),
        ({"predict": {"given": {"y": 1}}}, "predict.given.y", "no such column"),
        ({"predict": {"ties": "last"}}, "predict.ties", "'average' or 'first'"),
    ],
)
def test_errors_name_the_key_and_the_cure(change, key, words):
    message = refusal(LOCOMOTIVE | change)
    assert message.startswith(key)
    assert words in message


def test_problems_are_reported_together():
    message = refusal(LOCOMOTIVE | fleet(start=1), prior="flat", level=2, likelihood="serial")
    assert message.startswith("4 problems")


@pytest.mark.parametrize(
    "values",
    [
        np.array([60, 30, 90], dtype=np.uint8),
        np.array([60, 30, 90], dtype=np.float32),
        (60, np.int64(30), "90"),
        pd.Series([60, 30, 90], index=[5, 4, 3]),
        pd.DataFrame({"Serial number": [60, 30, 90]}),
        pd.DataFrame([60, 30, 90]),
        pd.DataFrame({"x": pd.array([60, 30, 90], dtype="Int64"), "note": ["a", None, "c"]}),
        {"x": np.array([60, 30, 90])},
        np.array([[60], [30], [90]]),
        np.rec.fromarrays([[60, 30, 90], [1, 2, 3]], names="x,day"),
    ],
)
def test_arrays_and_frames(values):
    assert run(LOCOMOTIVE, observations={"values": values}) == run(LOCOMOTIVE)
    if not isinstance(values, dict):
        assert run(LOCOMOTIVE, observations=values) == run(LOCOMOTIVE)


@pytest.mark.parametrize(
    ("base", "values"),
    [
        (LOCOMOTIVE, [60, None, 30, 90]),
        (LOCOMOTIVE, [60, "NA", 30, 90]),
        (LOCOMOTIVE, np.array([60, np.nan, 30, 90])),
        (LOCOMOTIVE, np.ma.masked_equal([60, -1, 30, 90], -1)),
        (LOCOMOTIVE, pd.Series([60, None, 30, 90], dtype="Int64")),
        (LOCOMOTIVE, [60, pd.NA, 30, 90]),
        (CANDY, pd.Series(["lime", None, "Lime", " lime"], dtype="category")),
        (CANDY, pd.Series(["lime", None, "lime", "lime"], dtype="string")),
        (CANDY, ["lime", "", "lime", "lime"]),
    ],
)
def test_empty_cells_are_skipped_and_counted(base, values):
    result = run(base, observations=values)
    assert "row 2" in warnings_of(result)["rows-skipped"]
    assert result | {"warnings": []} == run(base)


@pytest.mark.parametrize("values", [[True, False, True], np.array([1, 0, 1], dtype=bool)])
def test_true_and_false_are_one_and_zero(values):
    coin = {"space": {"p": points(0, 1, 11)}, "likelihood": "bernoulli"}
    assert run(coin, observations=values) == run(coin, observations=[1, 0, 1])


ODD = ["../x", "P(lime)", "lambda", "größe", "速度", "a b", "a.b", "x", "and", "true", "exp", "1"]


@pytest.mark.parametrize("name", ODD)
def test_odd_names(name):
    experiment = LOCOMOTIVE | {"space": {name: steps(1, 1000)}}
    assert run(experiment, checks=True)["posterior"][name] == run(LOCOMOTIVE)["posterior"]["fleet"]
    assert run(Model(experiment).as_written(), checks=False) == run(experiment)
    assert name in run(LOCOMOTIVE, derived={name: "fleet"}, checks=True)["posterior"]


@pytest.mark.parametrize("label", [*ODD, "mean", "interval", "it's", "<b>", "=1+1", "1/2"])
def test_odd_labels(label):
    experiment = {
        "space": {"bag": [label, "other"]},
        "likelihood": {"kind": "categorical-bag", "counts": {label: [3, 1], "rest": [1, 3]}},
        "observations": [label],
        "derived": {"is_it": f'bag == "{label}"'},
    }
    result = run(experiment)
    assert result["map"] == {"bag": label}
    assert result["posterior"]["is_it"]["mean"] == pytest.approx(0.75)
    assert result["prediction"]["ml"] == pytest.approx({label: 0.75, "rest": 0.25})
    assert f"bag/{label}" in bayesrun.infer(experiment).trace()


def test_long_numbers_stay_apart_as_labels():
    first, second = 10**17 + 1, 10**17 + 2
    term = {"kind": "categorical-bag", "counts": {first: 1, second: 3}}
    result = run(space={"t": [0]}, likelihood=term, observations=[first])
    assert result["log_evidence"] == pytest.approx(np.log(0.25))


@pytest.mark.parametrize("experiment", EXPERIMENTS)
def test_an_experiment_as_written_gives_the_same_numbers(experiment):
    written = json.loads(json.dumps(Model(experiment).as_written()))
    assert run(written, checks=True) == run(experiment, checks=True)
    assert Model(written).as_written() == written
