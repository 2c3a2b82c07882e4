"""A data file's columns, read as numbers or as labels when they are asked for."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from bayesrun.arrays import Array
from bayesrun.errors import BayesrunError
from bayesrun.tables.arrow import Texts, among, matches, take, texts, to_numpy
from bayesrun.tables.grid import Column
from bayesrun.tables.hints import ERROR_CELL, Hints, header_key
from bayesrun.tables.notation import decimals_shown, parse
from bayesrun.text import fold

EITHER_WAY = r"\D?[1-9]\d{0,2}[.,]\d{3}"


@dataclass(frozen=True)
class Contents:
    """What the reader of each format hands to `Table`."""

    headers: list[str]
    has_header: bool
    lines: Array
    total_lines: Array
    column: Callable[[int], Column]
    top_of_column: Callable[[int], Column]
    separator: str | None = None


class Table:
    """The observations in a file, without its titles, comments, blank rows and totals."""

    def __init__(
        self, contents: Contents, name: str, digest: str, hints: Hints, decimal: str | None
    ):
        self.headers = contents.headers
        self.has_header = contents.has_header
        self.digest = digest
        self.lines: NDArray[np.int64] = contents.lines
        """For each row of data, its line or sheet row in the file, from 1."""
        self.total_lines: NDArray[np.int64] = contents.total_lines
        """The same for each row that was left out because it is labelled as a total."""
        self._contents, self._name, self._hints, self._decimal = contents, name, hints, decimal

    def find(self, name: str) -> int | None:
        """The index of the column whose header is spelled most nearly as `name`."""
        for form in (str.strip, fold, header_key):
            found = [i for i, header in enumerate(self.headers) if form(header) == form(name)]
            if len(found) > 1:
                raise BayesrunError(
                    f"{self._name}: columns {found[0] + 1} and {found[1] + 1} are both called "
                    f"{name!r}. Rename one of them."
                )
            if found:
                return found[0]
        return None

    def numbers(self, column: int, keep: NDArray[np.bool_] | None = None) -> NDArray[np.float64]:
        """One value a row, NaN where it is missing. Other text in a row to `keep` is an error."""
        cells, typed = self._contents.column(column)
        keep = np.ones(len(cells), np.bool_) if keep is None else keep
        decimal = self._decimal or self._find_decimal(column, cells, typed, keep)
        values = parse(cells, decimal)
        if decimal != "." and typed.any():
            values[typed] = parse(take(cells, np.flatnonzero(typed)), ".")
        rest = np.flatnonzero(~np.isfinite(values))
        words = pc.utf8_lower(take(cells, rest))
        values[rest] = np.select([among(words, ["true"]), among(words, ["false"])], [1, 0], np.nan)
        missing = self._is_missing(words)
        values[rest[missing]] = np.nan
        wrong = rest[np.isnan(values[rest]) & ~missing & keep[rest]]
        if len(wrong):
            cure = "Correct it, or list it in observations.missing to skip such rows."
            if np.isfinite(parse(take(cells, wrong[:1]), "," if decimal == "." else "."))[0]:
                cure = (
                    f"Its decimal mark is not {decimal!r}. Correct it or set observations.decimal."
                )
            elif wrong[0] < 20 and np.isnan(values[: wrong[0]]).sum() >= wrong[0] / 2:
                cure += " If the column holds labels, compare it with one in quotes."
                cure += " If the data starts lower, give the header's row in observations.header."
            raise self._error(column, cells, wrong[0], f"is not a finite number. {cure}")
        marks = texts(self._hints.missing)  # A mark such as -999 also stands for -999.0.
        values[np.isin(values, np.append(parse(marks, "."), parse(marks, decimal)))] = np.nan
        return values

    def labels(
        self, column: int, keep: NDArray[np.bool_] | None = None
    ) -> tuple[NDArray[np.int64], list[str]]:
        """For each row an index into the distinct texts, or -1 where it is missing; and these."""
        cells = self._contents.column(column).cells
        encoded = cells.dictionary_encode()
        distinct, codes = encoded.dictionary, to_numpy(encoded.indices)
        present = ~self._is_missing(pc.utf8_lower(distinct))
        broken = (present & matches(distinct, ERROR_CELL))[codes] & (True if keep is None else keep)
        if broken.any():
            cure = "Correct it, or list it in observations.missing to skip such rows."
            raise self._error(column, cells, broken.argmax(), f"is a spreadsheet error. {cure}")
        renumbered = np.where(present, present.cumsum() - 1, -1)
        return renumbered[codes], take(distinct, np.flatnonzero(present)).to_pylist()

    def _is_missing(self, lowered: Texts) -> Array:
        return among(lowered, ["", *(mark.lower() for mark in self._hints.missing)])

    def _find_decimal(self, column: int, cells: Texts, typed: Array, keep: Array) -> str:
        """The mark that the column shows, else the one that the file shows. `1,234` shows none."""
        separator = self._contents.separator
        point_is_usual = separator in (",", "") or (len(self.headers) == 1 and separator != ";")
        has_comma = to_numpy(pc.match_substring(cells, ",")).any()
        if typed.all() or (point_is_usual and not has_comma):
            return "."
        written = take(cells, np.flatnonzero(~typed))
        shown = decimals_shown(written)
        doubtful = np.flatnonzero(matches(cells, EITHER_WAY) & ~typed & keep)
        if not len(doubtful):
            return max(shown, key=shown.__getitem__, default=".")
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
            cells, typed = self._contents.top_of_column(column)
            shown |= decimals_shown(take(cells, np.flatnonzero(~typed)))
        return shown

    def _error(self, column: int, cells: Texts, row: int | np.intp, problem: str) -> BayesrunError:
        place = f"{self._name}, row {self.lines[row]}, column {self.headers[column]!r}"
        return BayesrunError(f"{place}: {cells[row].as_py()[:100]!r} {problem}")
