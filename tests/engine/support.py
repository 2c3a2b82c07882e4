"""Shorthand shared by the engine's tests."""

import json

import numpy as np
import pytest

import bayesrun

LOCOMOTIVE = {
    "space": {"fleet": {"start": 1, "stop": 1000, "step": 1}},
    "likelihood": "uniform-serial",
    "observations": [60, 30, 90],
}
CANDY = {
    "space": {"bag": {"values": ["h1", "h2", "h3", "h4", "h5"]}},
    "prior": {"kind": "table", "weights": [0.1, 0.2, 0.4, 0.2, 0.1]},
    "likelihood": {
        "kind": "categorical-bag",
        "probabilities": {"cherry": [1, 0.75, 0.5, 0.25, 0], "lime": [0, 0.25, 0.5, 0.75, 1]},
    },
    "observations": ["lime", "lime", "lime"],
}


def run(base=None, **keys):
    """The result as strict JSON. Checks are off unless asked for."""
    result = bayesrun.infer({"checks": False, **(base or {}), **keys}).to_dict()
    return json.loads(json.dumps(result, allow_nan=False))


def refusal(base=None, **keys):
    with pytest.raises(bayesrun.BayesrunError) as caught:
        run(base, **keys)
    return str(caught.value)


def columns(**values):
    return {"values": values}


def steps(start, stop, step=1, **more):
    return {"start": start, "stop": stop, "step": step, **more}


def points(start, stop, count="auto", **more):
    return {"start": start, "stop": stop, "points": count, **more}


def warnings_of(result, prefix=""):
    return {w["code"]: w["message"] for w in result["warnings"] if w["code"].startswith(prefix)}


def normalised(logs):
    mass = np.exp(logs - np.max(logs))
    return mass / mass.sum()


def quantile(values, mass, level):
    order = np.argsort(np.ravel(values))
    return np.ravel(values)[order][np.argmax(np.cumsum(np.ravel(mass)[order]) >= level - 1e-12)]


def assert_same(got, wanted, rel=1e-9):
    """Compare nested results, allowing numbers to differ by rounding."""
    if isinstance(wanted, dict):
        assert got.keys() == wanted.keys()
        for key in wanted:
            assert_same(got[key], wanted[key], rel)
    elif isinstance(wanted, list):
        for ours, theirs in zip(got, wanted, strict=True):
            assert_same(ours, theirs, rel)
    elif isinstance(wanted, float):
        assert got == pytest.approx(wanted, rel=rel, abs=1e-12)
    else:
        assert got == wanted
