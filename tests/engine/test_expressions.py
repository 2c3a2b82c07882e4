"""The expression language: what it computes, and what it refuses."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acceptance import accepts_at_least
from bayesrun.arrays import Scope
from bayesrun.expression import parse
from engine.support import columns, refusal, run

BASE = {"space": {"t": [2]}, "likelihood": "poisson", "observations": [1]}


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("1 + t * 3 - 4 / 8", 6.5),
        ("-t ** 2", -4),
        ("t ** -1 + 7 % t + 7 // t", 4.5),
        ("060 + 1_000 + 1e-02 + .5", 1060.51),
        ("1 < t <= 2 and not t == 3 or false", 1),
        ("(t > 1) + (t > 0) - (t > 5)", 2),
        ("exp(log(t)) + sqrt(abs(-4))", 4),
        ("min(t, 1, 5) + max(t, 3)", 4),
        ("where(t > 5, 1 / (t - 2), 7)", 7),
        ("logit(expit(t)) + gammafn(4)", 8),
        ("0.1 + 0.2 == 0.3", 1),
        ("t * 1e12 + 1 > t * 1e12", 1),
        ("t\n + 1", 3),
        ("1e9 * (t * 0.15 - 0.1 - 0.18) == 2e7", 1),
        ("1700000000.000001 > 1700000000 + t - t", 1),
        ("(1700000000 + t / 1000) - 1700000000 == 0.002", 1),
        ("days('2026-03-01' - '2026-02-01') + hours('2026-01-01T06:00Z' - '2026-01-01') / t", 31),
    ],
)
def test_values(source, value):
    assert run(BASE, derived={"d": source})["posterior"]["d"]["mean"] == pytest.approx(value)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("t.real", "not allowed"),
        ("t[0]", "not allowed"),
        ("open('f')", "no function 'open'"),
        ("[t]", "not allowed"),
        ("min(*t, 1)", "not allowed"),
        ("t if t else 1", "not a number or an expression"),
        ("t # half", "not a number or an expression"),
        ("t ^ 2", "**"),
        ("t = 2", "=="),
        ("exp(t, 2)", "takes 1"),
        ("9 ** 9 ** 9", "overflows"),
        ("1e999", "overflows"),
        ("t + 1 / 0", "undefined"),
        ("t + 'u'", "label as a number"),
        ("tt", "Did you mean 't'"),
        ("d + 1", "no axis 'd'"),
        ("-" * 200 + "t", "nests"),
        ("t+" * 2000 + "t", "characters"),
    ],
)
def test_refusals_name_the_key(source, words):
    message = refusal(BASE, derived={"d": source})
    assert message.startswith("derived.d: ")
    assert words in message


def test_a_long_sum_is_not_deep():
    assert run(BASE, derived={"d": " + ".join("t" * 40)})["posterior"]["d"]["mean"] == 80


def test_a_long_chain_of_derived_quantities():
    derived = {"d0": "t", "d1": "t"} | {f"d{i}": f"d{i - 1} + d{i - 2}" for i in range(2, 50)}
    assert run(BASE, derived=derived)["posterior"]["d49"]["mean"] == 2 * 12586269025


def test_names_that_python_would_merge_stay_apart():
    expression = parse("\N{MICRO SIGN} - \N{GREEK SMALL LETTER MU} + lambda - _2_ + मूल्य")
    assert len(expression.names) == 5


def test_expressions_survive_pickling():
    assert pickle.loads(pickle.dumps(parse("2 * t"))).evaluate(Scope({"t": np.array(4)})) == 8


ATOMS = st.sampled_from(["t", "u", "x", "g", "row", "0", "1", "0.5", "1e308", "'a'", "true"])
OPERATORS = ["+", "-", "*", "/", "**", "%", "//", "<", "==", "!=", "and", "or"]
FUNCTIONS = ["exp", "log", "sqrt", "abs", "expit", "logit", "gammafn", "-", "not "]
GRAMMATICAL = st.recursive(
    ATOMS,
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, st.sampled_from(OPERATORS), inner),
        st.builds("({}({}))".format, st.sampled_from(FUNCTIONS), inner),
        st.builds("where({}, {}, {})".format, inner, inner, inner),
    ),
    max_leaves=5,
)
SCRAMBLED = st.text("tux019e.+-*/()<=,'\" \\\0\n_[]{}:é", max_size=12)
PLACES = ["rate", "observed", "where", "weight", "censored", "derived", "prior"]


@pytest.mark.filterwarnings("error")
@accepts_at_least(70)
@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(GRAMMATICAL | SCRAMBLED, st.sampled_from(PLACES))
def test_any_expression_gives_a_result_or_our_own_error(source, place):
    term = {"kind": "poisson", "rate": "t", "observed": "x"}
    experiment = {
        "space": {"t": {"start": 0, "stop": 4, "points": 5}, "u": ["a", "b"]},
        "likelihood": term if place in ("derived", "prior") else term | {place: source},
        "observations": columns(x=[0, 3], g=["a", "c"]),
        "derived": {"d": source if place == "derived" else "t"},
        "prior": {"kind": "formula", "weight": source if place == "prior" else 1},
    }
    run(experiment, checks=True)
