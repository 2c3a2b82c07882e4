"""Tells the rows that sum up others from observations.

A word such as Total only raises the question, since it may be a kind of knee operation. The
row's numbers settle it, and where they cannot, the user is asked.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pyarrow.compute as pc

from bayesrun.arrays import Array
from bayesrun.errors import BayesrunError
from bayesrun.tables.arrow import matches, take, texts, to_numpy
from bayesrun.tables.grid import Column
from bayesrun.tables.hints import Hints
from bayesrun.tables.notation import decimals_shown, parse
from bayesrun.tables.reading import SAMPLE_ROWS
from bayesrun.tables.sums import Evidence, weigh
from bayesrun.text import fold

ColumnOf: TypeAlias = Callable[[int, Array | slice], Column]
_TOTAL = (
    r"(?:sub-?)?totals?|total[et]|totales|totaal|gesamt\w*|insgesamt|\w*summe|somme|suma|summa|"
    "soma|razem|ogółem|celkem|yhteensä|toplam|итого|всего|合計|合计|总计|합계"
)
_SUM = "sums?|∑|σ"  # noqa: RUF001
_ALL = "all|overall|combined|pooled|both|everyone|alle|tous|todos|ensemble"
_MEAN = "mean|average|avg|mittelwert|durchschnitt|moyenne|promedio"
_ANY_WORD = f"{_TOTAL}|{_SUM}|{_ALL}|{_MEAN}"
_HAS_WORD = rf"(?is)(?:.*\PL)?(?:{_ANY_WORD})(?:\PL.*)?"
_MOST_COLUMNS = 100
_SUMMANDS_BEYOND_CHANCE = 5
"""With no word to go by, a last row must be the sum of this many values to raise a doubt."""


@dataclass(frozen=True)
class _Suspect:
    """The rows that share a label which could announce a total."""

    label: str
    column: int
    rows: Array

    def has(self, words: str) -> bool:
        return bool(re.search(rf"(?<![^\W\d])(?:{words})(?![^\W\d])", fold(self.label)))

    def is_only(self, words: str) -> bool:
        return bool(re.fullmatch(rf"\W*(?:{words})\W*", fold(self.label)))


def find_totals(
    column: ColumnOf, width: int, lines: Array, hints: Hints, stated: Sequence[int | str] | None
) -> Array:
    """Which rows are totals. `stated` are their lines or labels, if the user has listed them."""
    table = _Table(column, min(width, _MOST_COLUMNS), lines, hints)
    if stated is not None:
        return table.stated(stated)
    return table.found() if len(lines) > 1 else np.zeros(len(lines), np.bool_)


class _Table:
    def __init__(self, column: ColumnOf, width: int, lines: Array, hints: Hints) -> None:
        self._column, self._width, self._lines, self._hints = column, width, lines, hints
        count = len(lines)
        self._ends = np.union1d(
            np.arange(min(SAMPLE_ROWS, count)), np.arange(max(count - SAMPLE_ROWS, 0), count)
        )

    def _rows_labelled(self, column: int, pattern: str) -> dict[str, Array]:
        encoded = self._column(column, slice(None)).cells.dictionary_encode()
        chosen, codes = matches(encoded.dictionary, pattern), to_numpy(encoded.indices)
        rows = np.flatnonzero(chosen[codes])
        rows = rows[np.argsort(codes[rows], kind="stable")]
        groups = np.split(rows, np.flatnonzero(np.diff(codes[rows])) + 1)
        labels = take(encoded.dictionary, np.flatnonzero(chosen)).to_pylist()
        return dict(zip(labels, groups, strict=False))

    def stated(self, stated: Sequence[int | str]) -> Array:
        is_total = np.isin(self._lines, [item for item in stated if isinstance(item, int)])
        for item in stated:
            if isinstance(item, int) and item not in self._lines:
                raise BayesrunError(f"observations.totals lists row {item}, which holds no data.")
        if labels := [re.escape(item) for item in stated if isinstance(item, str)]:
            for column in range(self._width):
                for rows in self._rows_labelled(column, f"(?i){'|'.join(labels)}").values():
                    is_total[rows] = True
        return is_total

    def _suspects(self) -> list[_Suspect]:
        """A label that the experiment declares is always just that label."""
        return [
            _Suspect(label, column, rows)
            for column in range(self._width)
            if matches(self._column(column, self._ends).cells, _HAS_WORD).any()
            for label, rows in self._rows_labelled(column, _HAS_WORD).items()
            if self._hints.kind(label) == "word"
        ]

    def _numbers(self, rows: Array | slice) -> dict[int, Array]:
        """The columns that hold numbers, apart from one that counts the rows."""
        found = {}
        for index in range(self._width):
            sample = self._hints.without_marks(self._column(index, self._ends).cells)
            shown = decimals_shown(sample)
            decimal = max(shown, key=shown.__getitem__, default=".")
            values = parse(sample, decimal)
            is_counter = len(values) > 2 and (np.diff(values[:SAMPLE_ROWS]) == 1).all()
            if np.isfinite(values).sum() > 1 and not (is_counter and index == 0 < self._width - 1):
                cells = self._hints.without_marks(self._column(index, rows).cells)
                found[index] = parse(cells, decimal)
        return found

    def _row(self, row: int) -> list[str]:
        cells = (self._column(i, slice(row, row + 1)).cells[0] for i in range(self._width))
        return [cell.as_py() for cell in cells]

    def found(self) -> Array:
        suspects, count = self._suspects(), len(self._lines)
        is_total, is_suspect = np.zeros(count, np.bool_), np.zeros(count, np.bool_)
        for suspect in suspects:
            is_suspect[suspect.rows] = True
        if not suspects and not self._ends_high():
            return is_total
        numbers = self._numbers(slice(None))
        if len(numbers) == 1:
            self._read_totals_among_numbers(suspects, numbers)
        if not is_suspect[-1]:
            is_suspect[-1] = is_total[-1] = self._is_unlabelled_total(numbers, is_suspect)
        evidence = weigh(list(numbers.values()), is_suspect)
        borne_out = sum(evidence.fits[s.rows].sum() for s in suspects if s.has(f"{_TOTAL}|{_SUM}"))
        for suspect in suspects:
            if len(suspect.rows) > 1:
                is_total[suspect.rows] |= self._judge_recurring(suspect, evidence)
            else:
                is_total[suspect.rows] |= self._judge_single(suspect, evidence, borne_out > 1)
        return is_total

    def _ends_high(self) -> bool:
        """A quick sieve: a total is larger than each of its parts."""
        sizes = (np.abs(np.nan_to_num(values)) for values in self._numbers(self._ends).values())
        return any(size[-1] > size[:-1].max() for size in sizes)

    def _read_totals_among_numbers(
        self, suspects: list[_Suspect], numbers: dict[int, Array]
    ) -> None:
        """Under a single column, the word takes the number's place: `Sum: 38` or `Total,38`."""
        for suspect in (suspect for suspect in suspects if suspect.column in numbers):
            for row in suspect.rows[:SAMPLE_ROWS]:
                if found := re.search(r"(?:(?<!\w)-)?\d(?:[\d.,]*\d)?", " ".join(self._row(row))):
                    readings = [parse(texts([found[0]]), mark)[0] for mark in ".,"]
                    numbers[suspect.column][row] = next(filter(np.isfinite, readings), np.nan)
                elif row == len(self._lines) - 2:
                    raise self._doubt([row, row + 1], f"{suspect.label!r} stands above it")

    def _is_unlabelled_total(self, numbers: dict[int, Array], is_suspect: Array) -> bool:
        last = len(self._lines) - 1
        evidence = weigh(list(numbers.values()), is_suspect | (np.arange(last + 1) == last))
        if not evidence.sums_table[last]:
            return False
        summands = max(np.count_nonzero(np.nan_to_num(v[:last])) for v in numbers.values())
        lacks_label = any(
            not cell and to_numpy(pc.binary_length(self._column(i, slice(last)).cells)).all()
            for i, cell in enumerate(self._row(last))
        )
        if lacks_label and summands > 2:
            return True
        if lacks_label or summands * evidence.columns_summed[last] >= _SUMMANDS_BEYOND_CHANCE:
            raise self._doubt([last], "it is the sum of the rows above")
        return False

    def _judge_recurring(self, suspect: _Suspect, evidence: Evidence) -> Array:
        """A label that recurs is a category, unless all its rows are subtotals."""
        rows = suspect.rows
        proven = evidence.sums_block[rows]
        if (evidence.fits[rows].all() and proven.any()) or evidence.sums_rest_together(rows):
            return np.ones(len(rows), np.bool_)
        if evidence.sums_table[rows[-1]] and evidence.is_last[rows[-1]] and len(self._lines) > 3:
            return np.asarray(rows == rows[-1])
        if 2 * proven.sum() >= len(rows) or suspect.has("sub-? ?totals?"):
            raise self._doubt(rows, f"not every {suspect.label!r} is the sum of its neighbours")
        return np.zeros(len(rows), np.bool_)

    def _judge_single(self, suspect: _Suspect, evidence: Evidence, has_subtotals: bool) -> bool:
        (row,) = suspect.rows
        says_total, is_last = suspect.has(_TOTAL), evidence.is_last[row]
        is_at_edge = is_last or evidence.is_first[row]
        if suspect.has(_MEAN) and not says_total:
            is_proven = is_at_edge and evidence.averages_table[row]
            is_doubtful = evidence.averages_table[row] or (is_last and suspect.is_only(_MEAN))
        else:
            is_proven = (
                (is_at_edge and evidence.sums_rows(row))
                or (has_subtotals and evidence.fits[row] and not suspect.has(_ALL))
                or (
                    is_last and says_total and evidence.averages_table[row] and self._names(suspect)
                )
            )
            is_doubtful = (
                evidence.sums_table[row]
                or (evidence.sums_rows(row) and not suspect.has(_ALL))
                or (says_total and (has_subtotals or suspect.has("grand|sub-? ?totals?")))
                or (is_at_edge and self._looks_like_a_total(suspect, evidence))
            )
        if is_doubtful and not is_proven:
            fault = "could be chance" if evidence.fits[row] else "do not bear that out"
            raise self._doubt([row], f"it is labelled {suspect.label!r}, but its numbers {fault}")
        return bool(is_proven)

    def _looks_like_a_total(self, suspect: _Suspect, evidence: Evidence) -> bool:
        """For a first or last row that does not add up, as when rows were removed above it."""
        (row,) = suspect.rows
        if not evidence.has_numbers[row]:
            return False
        if suspect.is_only(f"{_TOTAL}|overall") and self._names(suspect):
            return True
        is_plain = suspect.has(_TOTAL) or suspect.is_only(_ANY_WORD)
        is_placed = evidence.is_last[row] or self._names(suspect)
        return bool(is_plain and is_placed and evidence.is_largest[row])

    def _names(self, suspect: _Suspect) -> bool:
        """Whether the label's column names each row, and so holds no categories."""
        cells = self._column(suspect.column, self._ends).cells
        return len(cells.unique()) == len(cells)

    def _doubt(self, rows: Sequence[int] | Array, why: str) -> BayesrunError:
        lines = self._lines[np.asarray(rows)][:10].tolist()
        shown = ", ".join(filter(None, self._row(rows[-1])))[:60]
        return BayesrunError(
            f"row {self._lines[rows[-1]]} ({shown}) could be an observation or a total: {why}. "
            f"List the totals' rows or labels, as in observations.totals: {lines}, "
            "or set observations.totals: [] if there are none."
        )
