"""Where columns come from: values written inline, or data files."""

from collections import Counter
from collections.abc import Collection
from typing import Protocol

from bayesrun.arrays import Array
from bayesrun.tables.reading import CellKind, Reading


class Source(Protocol):
    name: str
    rows: int
    columns: list[str]
    """The columns offered: those that the experiment lists, or else all."""
    only_column: str | None
    """The one that holds data, if any others only name the rows."""

    def find(self, name: str) -> str | None:
        """The offered column that a name in an expression means."""

    def hint(self) -> str:
        """What else could be why a column is not found."""

    def survey(self, column: str, as_time: bool) -> Counter[CellKind]:
        """What its first cells look like."""

    def read(self, column: str, kind: CellKind, keep: Array | None) -> Reading:
        """Only the rows to `keep` have to be unambiguous."""

    def marked(self, column: str, marks: Collection[str]) -> Array:
        """Which of its cells are numbers with one of these marks."""

    def left_out(self, counts_rows: bool) -> list[str]:
        """A sentence on each kind of row that is not offered. `counts_rows`: `row` is in use."""

    def place(self, row: int, column: str | None = None) -> str:
        """Where a row is, for messages."""
