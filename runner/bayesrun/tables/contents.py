"""What the reader of each format hands to `Table`."""

from collections.abc import Callable
from dataclasses import dataclass, field

from bayesrun.arrays import Array
from bayesrun.tables.dates import Times
from bayesrun.tables.raw import Column


@dataclass(frozen=True)
class Contents:
    headers: list[str]
    has_header: bool
    lines: Array
    """For each row of data, its line or sheet row in the file, from 1."""
    column: Callable[[int, Array | slice], Column]
    """Some rows of a column."""
    native_times: Callable[[int], Times | None] = lambda _: None
    """A column that the file stores as dates or durations."""
    row_names: frozenset[int] = frozenset()
    """The columns that only name the rows, as a data frame's index does."""
    left_out: list[str] = field(default_factory=list)
    """A sentence on each kind of row that might have been taken for data, and was not."""
    blank_lines: list[int] = field(default_factory=list)
    """Among the data, and not counted as rows."""
    series_lines: list[int] | None = None
    """If series run along rows, each one's line. `lines` then are the file's columns."""
    separator: str | None = None
    guessed_encoding: str | None = None
    """Set if neither the file nor the user said which encoding it has."""


def totals_note(lines: Array, unit: str = "row") -> list[str]:
    listed = ", ".join(map(str, lines[:5])) + ", ..." * (len(lines) > 5)
    if len(lines) == 1:
        return [f"{unit} {listed} was left out as a total"]
    return [f"{len(lines):,} {unit}s were left out as totals: {listed}"] if len(lines) else []
