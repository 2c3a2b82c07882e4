"""A column as it was read, from a file or from inline values."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from bayesrun.arrays import Array
from bayesrun.errors import BayesrunError
from bayesrun.times import Zone

CellKind: TypeAlias = Literal["number", "label", "date", "duration"]
SAMPLE_ROWS = 1_000
"""This many rows are looked at to tell what a file or a column holds."""


@dataclass(frozen=True)
class Reading:
    """A cell that cannot be read is no error until some row turns out to need it."""

    values: Array
    """NaN where a cell is empty or cannot be read. For labels, indices into `labels`."""
    unreadable: Array
    """True too where a value is infinite, which only the end of an interval may be."""
    error: Callable[[int], BayesrunError] = BayesrunError
    """For an unreadable row."""
    labels: list[str] = field(default_factory=list)
    zones: frozenset[Zone] = frozenset()
