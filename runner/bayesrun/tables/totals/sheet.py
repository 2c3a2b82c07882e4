"""A table as the search for totals sees it: columns that measure, and columns that label."""

import re
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from bayesrun.arrays import Array
from bayesrun.tables import dates
from bayesrun.tables.arrow import matches, texts
from bayesrun.tables.hints import Hints
from bayesrun.tables.notation import decimals_shown, likeliest_decimal, parse, parse_column
from bayesrun.tables.raw import ColumnOf
from bayesrun.tables.reading import SAMPLE_ROWS

_MOST_COLUMNS = 100
_CELLS_JUDGED = 20


class Sheet:
    def __init__(self, column: ColumnOf, width: int, lines: Array, hints: Hints, unit: str) -> None:
        self._column, self.lines, self.hints, self.unit = column, lines, hints, unit
        self.width, count = min(width, _MOST_COLUMNS), len(lines)
        self.ends = np.union1d(
            np.arange(min(SAMPLE_ROWS, count)), np.arange(max(count - SAMPLE_ROWS, 0), count)
        )
        """The rows that are sampled."""
        self._samples = [column(index, self.ends).cells for index in range(self.width)]

    def cells(self, row: int) -> list[str]:
        return [self._column(i, slice(row, row + 1)).cells[0].as_py() for i in range(self.width)]

    def _mostly(self, index: int, *kinds: str) -> bool:
        top = self._samples[index][:_CELLS_JUDGED].to_pylist()
        found = [dates.looks_like(cell) or self.hints.kind(cell) for cell in top]
        present = [kind for kind in found if kind not in ("empty", "missing")]
        return 2 * sum(kind in kinds for kind in present) >= max(len(present), 1)

    @cached_property
    def labelling(self) -> list[int]:
        """The columns of text."""
        others = (index for index in range(self.width) if index not in self.measures)
        return [index for index in others if self._mostly(index, "word", "label")]

    @cached_property
    def measures(self) -> dict[int, Array]:
        """The sampled rows of the columns that could be added up."""
        found = {index: self.values(index, self.ends) for index in range(self.width)}
        found = {index: values for index, values in found.items() if np.isfinite(values).sum() > 1}
        last = max(found, default=0)
        return {i: v for i, v in found.items() if i == last or not _only_numbers_the_rows(v)}

    def values(self, index: int, rows: Array | slice) -> Array:
        cells, typed = self._column(index, rows)
        cells = self.hints.without_marks(cells)
        if self._mostly(index, "duration"):
            return dates.read_times(cells.to_pylist(), "duration", []).ticks
        shown = decimals_shown(self.hints.without_marks(self._samples[index]))
        decimal = self.hints.options.decimal or likeliest_decimal(shown)
        return self.hints.without_missing_codes(parse_column(cells, typed, decimal), decimal)

    def names_rows(self, index: int) -> bool:
        """Whether no label recurs in the column, which so holds no categories."""
        return len(self._samples[index].unique()) == len(self._samples[index])

    def has_label(self, index: int, pattern: str) -> bool:
        return bool(matches(self._samples[index], pattern).any())

    def rows_labelled(self, index: int, pattern: str) -> dict[str, Array]:
        encoded = self._column(index, slice(None)).cells.dictionary_encode()
        chosen, codes = matches(encoded.dictionary, pattern), np.asarray(encoded.indices)
        rows = np.flatnonzero(chosen[codes])
        rows = rows[np.argsort(codes[rows], kind="stable")]
        groups = np.split(rows, np.flatnonzero(np.diff(codes[rows])) + 1)
        return dict(zip(encoded.dictionary.filter(chosen).to_pylist(), groups, strict=False))

    def is_filled(self, index: int, rows: Array | slice) -> Array:
        return np.asarray(pc.binary_length(self._column(index, rows).cells)) > 0

    def number_among_words(self, row: int) -> float:
        """Under a single column, the word takes the number's place: `Sum: 38` or `Total,38`."""
        found = re.search(r"(?:(?<!\w)-)?\d(?:[\d.,]*\d)?", " ".join(self.cells(row)))
        readings = [parse(texts([found[0]]), mark)[0] for mark in ".,"] if found else []
        return float(next(filter(np.isfinite, readings), np.nan))


def _only_numbers_the_rows(values: Array) -> bool:
    """Row names rise to the very last row, by steps that are smaller than a sum would make."""
    steps = np.diff(values[-SAMPLE_ROWS:])
    if len(steps) < 2 or not (steps >= 1).all() or (values % 1).any():
        return False
    return bool((steps == 1).all() or values[-1] < 0.75 * values[:-1].sum())
