"""Small experiments that between them use every key, and random damage to them."""

import copy
import json

import numpy as np

import bayesrun
from engine.support import CANDY, LOCOMOTIVE, columns, points, steps

EXPERIMENTS = [
    LOCOMOTIVE | {"prior": {"kind": "power-law", "alpha": 2}, "level": 0.8, "name": "trains"},
    CANDY | {"predict": {"ties": "first"}},
    CANDY | {"observations": {"simulate": {"truth": {"bag": "h2"}, "n": 4, "histories": 3}}},
    {
        "space": {"n": steps(1, "auto")},
        "likelihood": {"kind": "uniform-serial", "first": "unknown", "replacement": False},
        "observations": [17, 12, 30, 22, 25, 13],
    },
    {
        "space": {"p": points(0, 1, prior={"kind": "beta", "a": 0.5, "b": 2})},
        "likelihood": {"kind": "binomial", "observed": "k"},
        "observations": columns(k=[2, 4], n=[12, 14]),
        "predict": {"given": {"n": 10}},
    },
    {
        "space": {"a": points(0, 9, 10, bounded=True), "b": points(1, 9, 7, spacing="log")},
        "likelihood": [
            {"kind": "poisson", "rate": "a", "where": "arm == 'A'", "weight": "w"},
            {"kind": "gamma", "shape": 2, "rate": "b", "where": "arm == 'B'", "censored": "x > 2"},
        ],
        "observations": columns(arm=["A", "B", "B"], x=[4, 1, 3], w=[2, 1, 1]),
        "derived": {"lift": "b / a - 1", "wins": "b > a"},
        "predict": {"given": {"arm": "B"}},
    },
    {
        "space": {"mean": steps(-2, 2, 0.5), "sd": {"values": [1, 2]}},
        "prior": {"kind": "formula", "weight": "1 / sd"},
        "likelihood": {"kind": "normal", "between": ["x - 1", "x"]},
        "observations": [0.5, None, 1],
    },
    {
        "space": {"t": steps(0.1, 0.9, 0.2)},
        "prior": {"kind": "triangular", "mode": 0.3},
        "likelihood": {"kind": "multinomial", "p": ["t", "1 - t"], "observed": ["u", "v"]},
        "observations": {"simulate": {"truth": "prior", "n": 2, "seed": 1, "given": {"n": [3, 4]}}},
    },
    {
        "space": {"population": steps(10, 40)},
        "likelihood": {"kind": "hypergeometric", "marked": 8, "draws": 6},
        "observations": {"simulate": {"truth": {"population": 20}, "n": 3}},
    },
    {
        "space": {"bag": [1, 2]},
        "likelihood": {
            "kind": "categorical-bag",
            "counts": {"u": [1, 3], "v": "bag"},
            "axis": "bag",
            "replacement": False,
        },
        "observations": ["u", "v"],
    },
]
_NUMBERS = [0, 1, -1, 2, 3, 40, 0.5, 1e-9, 1e-300, 1 - 1e-16, 1e9, 1e18, -1e18, 1e300, -1e300]
_VALUES = [
    *(None, True, False, 0, 1, 0.5, 1e300, 10**400, np.nan, np.inf),
    *("", " ", "auto", "x", "row", "a", "t", "1/3", "'u'", "unknown", "prior", "log", "../x", "é"),
    *("uniform", "power-law", "table", "normal", "beta", "bernoulli", "geometric", "weibull"),
    *([], [0], [1, 2], ["a", "b"], [[1], [2, 3]], [None], [{}], {}, {"a": 1}, {1: [2]}, b"x"),
]
_KEYS = [
    *("values", "start", "stop", "step", "points", "spacing", "bounded", "prior", "kind", "given"),
    *("observed", "where", "weight", "censored", "between", "derived", "predict", "simulate"),
    *("x", "row", "n", "a.b", "", 1, None),
]


def _slots(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from _slots(node[key])


def damaged(random):
    """One of the experiments with up to three values replaced, removed, renamed or added."""
    experiment = copy.deepcopy(random.choice(EXPERIMENTS))
    for _ in range(random.choice([1, 1, 2, 3])):
        slots = list(_slots(experiment))
        numbers = [(node, key) for node, key in slots if isinstance(node[key], int | float)]
        if numbers and random.random() < 0.5:
            node, key = random.choice(numbers)
            node[key] = random.choice(_NUMBERS)
            continue
        node, key = random.choice(slots)
        value, action = copy.deepcopy(random.choice(_VALUES)), random.randrange(8)
        if action == 0:
            del node[key]
        elif action == 1 and isinstance(node, dict):
            node[random.choice(_KEYS)] = node.pop(key)
        elif action == 2 and isinstance(node, dict):
            node[random.choice(_KEYS)] = value
        elif action == 3:
            other, place = random.choice(list(_slots(random.choice(EXPERIMENTS))))
            node[key] = copy.deepcopy(other[place])
        else:
            node[key] = value
    return experiment


def exercise(experiment):
    result = bayesrun.infer(experiment)
    json.dumps(result.to_dict(), allow_nan=False)
    result.trace()
