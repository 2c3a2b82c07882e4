"""A data file's columns, read as numbers, labels or times when they are asked for."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayesrun.arrays import Array
from bayesrun.errors import BayesrunError
from bayesrun.tables import advice, dates, encoding
from bayesrun.tables.arrow import Texts, among, matches, texts
from bayesrun.tables.hints import ERROR_CELL, Hints, header_key
from bayesrun.tables.notation import decimals_shown, likeliest_decimal, parse, parse_column
from bayesrun.tables.raw import ColumnOf
from bayesrun.tables.reading import SAMPLE_ROWS, CellKind, Reading
from bayesrun.text import fold

EITHER_WAY = r"\D?[1-9]\d{0,2}[.,]\d{3}"
_ALL = slice(None)
_TRUTHS = {"true": 1.0, "false": 0.0}
_NEAR_TOP = 20
"""Text in a row above this may well be a header that was not recognised."""


@dataclass(frozen=True)
class Table:
    """The observations in a file, without its titles, comments and totals."""

    hints: Hints
    headers: list[str]
    has_header: bool
    lines: Array
    """For each row of data, its line or sheet row in the file, from 1."""
    column: ColumnOf
    row_names: frozenset[int]
    """The columns that only name the rows, as a data frame's index does."""
    left_out: list[str]
    """A sentence on each kind of row that might have been taken for data, and was not."""
    native_times: Callable[[int], Reading | None] = lambda _: None
    """A column that the file stores as dates or durations."""
    blank_lines: list[int] = field(default_factory=list)
    """Among the data, and not counted as rows."""
    series_lines: list[int] | None = None
    """If series run along rows, each one's line. `lines` then are the file's columns."""
    separator: str | None = None
    guessed_encoding: str | None = None
    """Set if neither the file nor the user said which encoding it has."""
    name: str = ""
    digest: str = ""
    _surveys: dict[tuple[int, bool], Counter[CellKind]] = field(default_factory=dict)

    @cached_property
    def hint(self) -> str:
        """What else could be why a column is not found."""
        if self.guessed_encoding and not "".join([*self.headers, *self.hints.names]).isascii():
            return f" If the headers look garbled: {encoding.ASK}"
        if len(self.headers) < 2 or self.series_lines:
            return ""
        if not self.has_header:
            return (
                " If all the cells are values of one list, set observations.layout: list. "
                "If each series runs along a row, its name first, set observations.layout: rows."
            )
        firsts = self.column(0, slice(SAMPLE_ROWS)).cells.to_pylist()
        is_turned = self.hints.count_wanted(firsts)
        return " If each series runs along a row, set observations.layout: rows." * bool(is_turned)

    def place(self, row: int, column: int | None = None) -> str:
        """Where a row, and perhaps one cell of it, stands in the file."""
        line, series = self.lines[row], self.series_lines
        if column is None:
            return f"{self.name}, {'column' if series else 'row'} {line}"
        if series:
            return f"{self.name}, row {series[column]} ({self.headers[column]!r}), column {line}"
        return f"{self.name}, row {line}, column {self.headers[column]!r}"

    def find(self, name: str) -> int | None:
        """The index of the column whose header is spelled most nearly as `name`."""
        for form in (str.strip, fold, header_key):
            found = [i for i, header in enumerate(self.headers) if form(header) == form(name)]
            if len(found) > 1:
                raise BayesrunError(
                    f"{self.name}: columns {found[0] + 1} and {found[1] + 1} are both called "
                    f"{name!r}. Rename one of them."
                )
            if found:
                return found[0]
        return None

    def survey(self, column: int, as_time: bool) -> Counter[CellKind]:
        if (column, as_time) not in self._surveys:
            sample = self._present(self.column(column, slice(SAMPLE_ROWS)).cells)
            sample = sample or self._present(self.column(column, _ALL).cells)
            formats = self.hints.options.date_formats
            kinds = dates.survey(sample, lambda c: self.hints.kind(c) == "number", formats, as_time)
            self._surveys[column, as_time] = kinds
        return self._surveys[column, as_time]

    def _present(self, cells: Texts) -> list[str]:
        rows = np.flatnonzero(~self._is_missing(cells))
        return list(cells.take(rows[:SAMPLE_ROWS]).to_pylist())

    def numbers(self, column: int, keep: Array | None = None) -> Reading:
        """Only the rows to `keep` can leave the decimal mark in doubt."""
        written, typed = self.column(column, _ALL)
        cells = self.hints.without_marks(written)
        is_mixed = self.hints.marks and typed.any()
        if is_mixed and (percents := np.asarray(pc.ends_with(written, "%"))).any():
            problem = (
                "is text among stored numbers, and a sheet stores 50% as 0.5. Make them alike."
            )
            raise self._error(column, written, percents.argmax(), problem)
        keep = np.ones(len(cells), np.bool_) if keep is None else keep
        decimal = self.hints.options.decimal or self._find_decimal(column, cells, typed, keep)
        values = parse_column(cells, typed, decimal)
        rest = np.flatnonzero(~np.isfinite(values))
        encoded = pc.utf8_lower(written.take(rest)).dictionary_encode()
        words, codes = encoded.dictionary, np.asarray(encoded.indices)
        meanings = [_TRUTHS.get(word, advice.infinity(word)) for word in words.to_pylist()]
        missing = self._is_missing(words)[codes]
        values[rest] = np.where(missing, np.nan, np.array(meanings, dtype=float)[codes])
        unreadable = np.zeros(len(cells), np.bool_)
        unreadable[rest] = ~np.isfinite(values[rest]) & ~missing
        values = self.hints.without_missing_codes(values, decimal)

        def error(row: int) -> BayesrunError:
            problem = advice.not_a_number(written[row].as_py())
            if np.isfinite(parse(cells[row : row + 1], "," if decimal == "." else "."))[0]:
                problem = (
                    f"is not a number. Its decimal mark is not {decimal!r}. "
                    "Correct it or set observations.decimal."
                )
            elif row < _NEAR_TOP and np.isnan(values[:row]).sum() >= row / 2:
                problem += " If the column holds labels, compare it with one in quotes."
                problem += (
                    " If the data starts lower, give the header's row in observations.header."
                )
            return self._error(column, written, row, problem)

        return Reading(values, unreadable, error)

    def marked(self, column: int, marks: Collection[str]) -> Array:
        """Which of its cells are numbers with one of these marks."""
        encoded = self.column(column, _ALL).cells.dictionary_encode()
        has_mark = self.hints.marks.which_have(encoded.dictionary.to_pylist(), marks)
        return np.asarray(has_mark[np.asarray(encoded.indices)])

    def _distinct(self, cells: Texts) -> tuple[list[str], Array]:
        """The distinct texts, and each row's index into those, or -1 if it is empty."""
        encoded = cells.dictionary_encode()
        present = ~self._is_missing(encoded.dictionary)
        codes = np.where(present, present.cumsum() - 1, -1)[np.asarray(encoded.indices)]
        return encoded.dictionary.filter(present).to_pylist(), codes

    def labels(self, column: int) -> Reading:
        cells = self.column(column, _ALL).cells
        labels, codes = self._distinct(cells)
        is_error = matches(texts(labels), ERROR_CELL)
        is_garbled = np.zeros(len(labels), np.bool_)
        if guess := self.guessed_encoding:
            is_garbled[:] = encoding.doubtful_labels(labels, guess, self.hints.labels)
        unreadable = np.append(is_error | is_garbled, False)[codes]

        def error(row: int) -> BayesrunError:
            if is_error[codes[row]]:
                return self._error(column, cells, row, advice.SPREADSHEET_ERROR)
            problem = f"may be garbled, since the file is not UTF-8. {encoding.ASK}"
            return self._error(column, cells, row, problem)

        return Reading(np.where(unreadable | (codes < 0), np.nan, codes), unreadable, error, labels)

    def times(self, column: int, kind: str) -> Reading:
        if native := self.native_times(column):
            return native
        cells, formats = self.column(column, _ALL).cells, self.hints.options.date_formats
        if kind == "date" and not formats and (plain := self._plain_iso(cells)):
            return plain
        distinct, codes = self._distinct(cells)
        ticks, zones, problem = dates.read_times(distinct, kind, formats)
        values = np.append(ticks, np.nan)[codes]
        unreadable = np.isnan(values) & (codes >= 0) & ~among(cells, ["NaT"])
        return Reading(
            values, unreadable, lambda row: self._error(column, cells, row, problem), zones=zones
        )

    def _plain_iso(self, cells: Texts) -> Reading | None:
        """Arrow reads a column of nothing but ISO dates with no zone twenty times faster."""
        present = pc.if_else(self._is_missing(cells), None, cells)
        try:
            moments = present.cast(pa.timestamp("us"))
        except pa.ArrowInvalid:
            return None
        is_empty = moments.null_count == len(moments)
        return None if is_empty else dates.from_native(moments.to_numpy(zero_copy_only=False))

    def _is_missing(self, cells: Texts) -> Array:
        return among(pc.utf8_lower(cells), ["", *(mark.lower() for mark in self.hints.missing)])

    def _find_decimal(self, column: int, cells: Texts, typed: Array, keep: Array) -> str:
        """The mark that the column shows, else the one that the file shows. `1,234` shows none."""
        separator = self.separator
        point_is_usual = separator in (",", "") or (len(self.headers) == 1 and separator != ";")
        has_comma = np.asarray(pc.match_substring(cells, ",")).any()
        if typed.all() or (point_is_usual and not has_comma):
            return "."
        written = cells.filter(~typed)
        shown = decimals_shown(written)
        doubtful = np.flatnonzero(matches(cells, EITHER_WAY) & ~typed & keep)
        if not len(doubtful):
            return likeliest_decimal(shown)
        mark = "," if "," in cells[doubtful[0]].as_py() else "."
        if not shown:
            shown = self._decimals_in_file()
            if separator == ";" and mark == ",":  # Beside semicolons, 12.05 may well be a date.
                shown.pop(".", None)
            if not shown and not has_comma and separator != ";":
                # Measurements to three places all have them. Counts under 1.000 would not.
                shown = {} if typed.any() or matches(written, r"-?\d+").any() else {".": 1}
        elif point_is_usual and "." not in shown and matches(written, r"\D?\d+\.\d{3}").any():
            # One slip such as 4,5 must not turn every 1.234 into a thousand.
            shown = shown if matches(written, r".*\..*[.,].*").any() else {}
        if len(shown) == 1:
            return next(iter(shown))
        raise self._error(
            column,
            cells,
            doubtful[0],
            f"could have a decimal mark or a thousands separator. Set observations.decimal to "
            f"{mark!r} for the first or to {'.' if mark == ',' else ','!r} for the second.",
        )

    def _decimals_in_file(self) -> dict[str, int]:
        shown: dict[str, int] = {}
        for column in range(min(len(self.headers), 100)):
            cells, typed = self.column(column, slice(SAMPLE_ROWS))
            shown |= decimals_shown(self.hints.without_marks(cells).filter(~typed))
        return shown

    def _error(self, column: int, cells: Texts, row: int | np.intp, problem: str) -> BayesrunError:
        return BayesrunError(
            f"{self.place(int(row), column)}: {cells[row].as_py()[:100]!r} {problem}"
        )
