"""Exponential lifetimes on a small grid, where each row that counts leaves its trace."""

from pathlib import Path

import numpy as np
import pytest

from engine.support import refusal, run, warnings_of

RATES = np.array([0.001, 0.01, 0.02, 0.05, 0.1])


def experiment(data, term=None, **options):
    """`data` is the text or bytes of a file, or else the whole `observations`."""
    if isinstance(data, str | bytes):
        Path("data.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
        data = {"file": "data.csv"}
    terms = [
        {"kind": "exponential"} | t for t in (term if isinstance(term, list) else [term or {}])
    ]
    likelihood = terms if isinstance(term, list) else terms[0]
    return {"space": {"rate": RATES}, "likelihood": likelihood, "observations": data | options}


def fit(data, term=None, **options):
    return run(experiment(data, term, **options))


def refused(data, term=None, **options):
    return refusal(experiment(data, term, **options))


def assert_saw(result, ended, running=(), between=()):
    """The evidence is the average over RATES of the likelihood of exactly these observations."""
    logs = len(ended) * np.log(RATES) - RATES * (sum(ended) + sum(running))
    for low, high in between:
        logs += np.log(np.exp(-RATES * low) - np.exp(-RATES * high))
    wanted = np.logaddexp.reduce(logs) - np.log(len(RATES))
    assert result["log_evidence"] == pytest.approx(wanted, rel=1e-11)


def skipped(result):
    return warnings_of(result).get("rows-skipped", "")
