"""Whatever a file holds, under whatever keys, it gives a result or our own error."""

import random

import pytest

from bayesrun import BayesrunError
from rows.lifetimes import fit

CELLS = [
    *("", "", "0", "1", "2", "3", "6", "2.5", "13+", "Inf", "NA", "#REF!", '""', "a", "b", "n"),
    *("Total", "All", "Mean", "SD", "Sum: 3", "Source: x", "2026-01-05", "5/6/2026", "1:30:00"),
]
TERMS = [
    {"observed": "n"},
    {"observed": "where(missing(n), 3, n)", "censored": "missing(n)"},
    {"between": ["n", "m"]},
    {"observed": "hours(n)"},
    {"observed": "m", "where": "n > '2026-01-01' or missing(n)"},
    [{"observed": "n", "where": "site == 'a'"}, {"observed": "m", "where": "site != 'a'"}],
]
OPTIONS = [
    {},
    {},
    {},
    {"layout": "list"},
    {"layout": "rows"},
    {"marks": {"up": "+"}},
    {"totals": []},
]


@pytest.mark.filterwarnings("error")
def test_any_table():
    rng, answered = random.Random(0), 0
    for _ in range(1500):
        rows = [
            [rng.choice(CELLS if rng.random() < 0.3 else own) for own in ("abc", "123", "456")]
            for _ in range(rng.randrange(7))
        ]
        rows = [row[: rng.choice([1, 3, 3, 3, 3])] for row in rows]
        separator = rng.choice(",;\t ")
        text = "\n".join(map(separator.join, [["site", "n", "m"], *rows]))
        try:
            answered += bool(fit(text, rng.choice(TERMS), **rng.choice(OPTIONS)))
        except BayesrunError:
            continue
    assert answered > 250
