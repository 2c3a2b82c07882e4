"""The cells of a text file or a sheet, before anything is known of what they mean."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self, TypeAlias

import numpy as np
import pyarrow.compute as pc

from bayesrun import limits
from bayesrun.arrays import Array
from bayesrun.errors import BayesrunError
from bayesrun.tables.arrow import Texts
from bayesrun.tables.reading import SAMPLE_ROWS

SAMPLE_CELLS = 20_000
COLUMNS = 16_384


def check_row_count(rows: int) -> None:
    if rows > limits.ROWS:
        raise BayesrunError(f"it has more than {limits.ROWS:,} rows, the limit. Use fewer.")


class Column(NamedTuple):
    cells: Texts
    typed: Array
    """Where the file stores a number as such, so that no decimal convention applies."""


ColumnOf: TypeAlias = Callable[[int, Array | slice], Column]
"""Gives some rows of a column."""


@dataclass(frozen=True)
class RawTable:
    """Rows of any length, as runs in one flat array, so that ragged files need no row loop."""

    cells: Texts
    """Stripped. The last is empty and in no row: short rows are padded with it."""
    starts: Array
    widths: Array
    lines: Array
    typed: Array | None = None
    separator: str | None = None
    guessed_encoding: str | None = None
    quotes_first_cells: bool = False
    """Whether every line starts with a quote."""
    blank_lines: Array = field(default_factory=lambda: np.zeros(0, int))
    quoted_blank_lines: Array = field(default_factory=lambda: np.zeros(0, int))
    """Lines of just `""`, which is how an empty cell is written so that it is not overlooked."""

    def __len__(self) -> int:
        return len(self.starts)

    def rows(self, which: Array | slice) -> Self:
        return replace(
            self, starts=self.starts[which], widths=self.widths[which], lines=self.lines[which]
        )

    def row(self, index: int) -> list[str]:
        cells = self.cells.slice(self.starts[index], min(self.widths[index], COLUMNS))
        return list(cells.to_pylist())

    def sample(self) -> list[list[str]]:
        fit = int(np.searchsorted(self.widths[:SAMPLE_ROWS].cumsum(), SAMPLE_CELLS))
        return [self.row(index) for index in range(min(len(self), max(fit, 12)))]

    def as_line(self, row: list[str]) -> str:
        return (self.separator or ",").join(row).rstrip(self.separator or ",")

    def at(self, places: Array) -> Column:
        typed = np.zeros(len(places), np.bool_) if self.typed is None else self.typed[places]
        return Column(self.cells.take(places), typed)

    def column(self, index: int, rows: Array | slice = slice(None)) -> Column:
        is_there = self.widths[rows] > index
        return self.at(np.where(is_there, self.starts[rows] + index, len(self.cells) - 1))

    @property
    def filled(self) -> Array:
        return np.asarray(pc.binary_length(self.cells)) > 0

    def count(self, marked: Array, skip: int = 0) -> Array:
        """For each row, how many of its cells after the first `skip` are marked."""
        if not len(self) or not marked.any():
            return np.zeros(len(self), np.int32)
        before = np.zeros(len(marked) + 1, np.int32)
        before[1:] = marked
        before.cumsum(out=before)
        first = self.starts + np.minimum(skip, self.widths)
        counts: Array = before[self.starts + self.widths] - before[first]
        return counts

    def without_blank_rows(self) -> Self:
        is_blank = self.count(self.filled) == 0
        return replace(self.rows(~is_blank), blank_lines=self.lines[is_blank])

    def with_empty_rows(self, lines: list[int]) -> Self:
        if not lines:
            return self
        places = np.searchsorted(self.lines, lines)
        return replace(
            self,
            starts=np.insert(self.starts, places, 0),
            widths=np.insert(self.widths, places, 0),
            lines=np.insert(self.lines, places, lines),
        )
