"""Telling titles, comments and the header from the first observation."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import zip_longest

from bayesrun.errors import BayesrunError
from bayesrun.tables.hints import ERROR_CELL, Hints, Kind
from bayesrun.tables.raw import Column, RawTable
from bayesrun.text import fold

# "about 30", "6O", "60 kg" or "?": more likely a mistyped observation than a column's name.
SPOILT_NUMBER = re.compile(
    rf"(\S+ )?\W*\d[\d.,]*\W*|\W*\d.*|\W+|{ERROR_CELL}|(?i:unknown|missing|-?inf(inity)?)"
)
USUAL_HEADERS = re.compile(
    r"(answer|response|reply|result|outcome|status|state|label|value|class|category|group|type|"
    r"choice|vote|observation|observed|data|flip|toss|draw|colou?r|flavou?r|x|y|v1)s?"
)


def find_header(raw: RawTable, hints: Hints) -> tuple[int | None, int]:
    """The index of the header row, if there is one, and of the first row of data."""
    top = _Top(raw, hints)
    if _has_numbered_columns(top.rows):
        return 0, 1
    header = top.header_by_name()
    if header is None:
        return top.header_by_shape()
    return header, header + 1


def check_header_of_labels(raw: RawTable, first: int, column: Column, hints: Hints) -> list[str]:
    """Above a single column of labels, a word could be the header or one more label.

    Raises BayesrunError if nothing tells which. Returns a note if little does.
    """
    above = [i for i in range(first) if not hints.is_comment(raw.as_line(raw.row(i)))]
    labels = [cell for cell in column.cells.unique().to_pylist() if not hints.is_gap(cell)]
    has_labels = any(hints.kind(label) in ("label", "word") for label in labels)
    is_numeric = any(hints.kind(label) in ("number", "time") for label in labels)
    if not above or not hints.options.takes_any_label or not has_labels or is_numeric:
        return []
    row, line = raw.row(above[-1]), raw.lines[above[-1]]
    word = next(filter(None, reversed(row)))
    is_unlike_data = len(row) > 1 and not row[0]
    if hints.count_wanted(row) or USUAL_HEADERS.fullmatch(fold(word)) or is_unlike_data:
        return []
    if len(labels) > 1 and all(label[0].isupper() != word[0].isupper() for label in labels):
        return [f"row {line} ({word[:60]!r}) was taken as the header, not as an observation"]
    raise BayesrunError(
        f"{word[:60]!r} in row {line} could be the header or an observation. Set "
        f"observations.header to {line} for the first, or to false for the second."
    )


def _has_numbered_columns(rows: list[list[str]]) -> bool:
    """pandas numbers the columns that have no names, to the right of its index."""
    numbered = ["", *map(str, range(len(rows[0]) - 1))]
    return rows[0] == numbered and len(rows) > 1 and rows[1][0] != ""


def _lower_half(cells: Sequence[str]) -> Sequence[str]:
    """Titles and the header are at the top, so a column is judged by its lower half."""
    return cells[len(cells) // 2 :]


def _kinds_held(cells: Sequence[str], hints: Hints) -> set[Kind]:
    """Which of numbers, times and declared labels a column holds."""
    present = _lower_half([cell for cell in cells if not hints.is_gap(cell)])
    counts = Counter(map(hints.kind, present))
    held: set[Kind] = set()
    if 2 * counts["number"] >= max(counts["word"] + counts["time"], 1):
        held.add("number")
    if 2 * counts["time"] >= max(counts["word"], 1):
        held.add("time")
    if not hints.labels.isdisjoint(map(fold, present)):
        held.add("label")
    return held


def _is_mostly_filled(cells: Sequence[str]) -> bool:
    return 2 * sum(map(bool, cells)) >= len(cells)


def _count_words(row: list[str]) -> int:
    return len(" ".join(row).split())


class _Top:
    """The first rows of a file, and the kinds of value that its columns hold further down."""

    def __init__(self, raw: RawTable, hints: Hints):
        self.hints, self.lines, self.rows = hints, raw.lines, raw.sample()
        self.comments = [hints.is_comment(raw.as_line(row)) for row in self.rows]
        self.plain = [index for index, comment in enumerate(self.comments) if not comment]
        top = [self.rows[index] for index in self.plain[:200]]
        columns = dict(enumerate(zip_longest(*top, fillvalue="")))
        self.columns = [c for c, cells in columns.items() if _is_mostly_filled(_lower_half(cells))]
        """Those of the table proper, without any that only a title or a remark reaches."""
        self.held = defaultdict(set, {c: _kinds_held(cells, hints) for c, cells in columns.items()})

    def is_data(self, row: list[str]) -> bool:
        return not self.is_title(row) and any(self.suits(c, cell) for c, cell in enumerate(row))

    def is_title(self, row: list[str]) -> bool:
        """A word alone in the first of several columns."""
        return len(self.columns) > 1 and not self.reach(row) and self.hints.kind(row[0]) == "word"

    def suits(self, column: int, cell: str) -> bool:
        """Whether the cell could be one of the column's values."""
        kind, held = self.hints.kind(cell), self.held[column]
        if kind in ("number", "missing"):
            return "number" in held or "label" in held
        return kind in held

    def reach(self, row: list[str]) -> int:
        """How many of the table's columns the row fills, apart from a first, where titles go."""
        return sum(c < len(row) and row[c] != "" for c in self.columns[len(self.columns) > 1 :])

    def is_full(self, row: list[str]) -> bool:
        return self.reach(row) >= max(len(self.columns) - 1, 1)

    def header_by_name(self) -> int | None:
        """The row with most of the wanted names, unless observations stand above it."""
        best, most, data_since = None, 0, False
        for index, row in enumerate(self.rows):
            is_data = self.is_data(row) and not self.comments[index]
            # The default name is also a common tick mark and label, so it proves less.
            if self.hints.names == {"x"} and is_data:
                break
            count = self.hints.count_wanted(row) if self.reach(row) or best is None else 0
            if is_data:
                is_better = count > most and not data_since and self.has_wanted_value(row)
            else:  # Of two rows with as many names, the later is nearer to the data.
                is_better = count > most or (count == most > 0 and not data_since)
            if is_better:
                best, most, data_since = index, count, False
            elif is_data:
                data_since = True
                if self.is_surely_data(row):
                    break
        return best

    def has_wanted_value(self, row: list[str]) -> bool:
        """Only a wanted name such as 2024 or Na excuses a header that looks like data."""
        return self.hints.count_wanted(cell for cell in row if self.hints.kind(cell) != "word") > 0

    def is_surely_data(self, row: list[str]) -> bool:
        """A full row that starts with a value. No header stands below one."""
        return self.is_full(row) and self.hints.is_value(next(filter(None, row)))

    def header_by_shape(self) -> tuple[int | None, int]:
        """The widest row above the data, unless it is a spoilt observation."""
        if not self.plain:
            return None, len(self.rows)
        full = next((i for i in self.plain if self.is_full(self.rows[i])), self.plain[0])
        if (first := self.first_data(full)) is None:
            header = full
        elif (widest := self.widest_above(first)) is not None:
            header = widest
        else:
            return None, first
        return (None, header) if self.is_spoilt_data(header) else (header, header + 1)

    def first_data(self, full: int) -> int | None:
        """The first observation, given the first row that fills the table's columns."""
        data = [i for i in self.plain if self.is_data(self.rows[i])]
        if not data:
            return None
        # Details such as `Year,2020` may stand above a wider row of names.
        only_details = all(self.hints.kind(self.rows[i][0]) == "word" for i in data if i < full)
        if only_details and full not in data:
            return next((i for i in data if i > full), data[0])
        return data[0]

    def widest_above(self, first: int) -> int | None:
        reaches = {i: self.reach(self.rows[i]) for i in self.plain if i < first}
        if not (widest := max(reaches.values(), default=0)):
            return None
        header, *later = (i for i, reach in reaches.items() if reach == widest)
        for index in later:
            # A title is set apart or wordier than the header. Failing that, the later row stays
            # in the data, where it is reported and not lost.
            set_apart = self.lines[index] > self.lines[index - 1] + 1
            shorter = _count_words(self.rows[index]) < _count_words(self.rows[header])
            if (set_apart or shorter) and not self.is_spoilt_data(index):
                header = index
        return header

    def is_spoilt_data(self, index: int) -> bool:
        """Whether a row without a valid value still resembles the observations below it."""
        cells = {column: cell for column, cell in enumerate(self.rows[index]) if cell}
        numbers = [cell for column, cell in cells.items() if "number" in self.held[column]]
        if len(numbers) == 1 and SPOILT_NUMBER.fullmatch(numbers[0][:100]):
            return True
        words = {
            column: cell for column, cell in cells.items() if "number" not in self.held[column]
        }
        below = {(c, row[c]) for row in self.rows[index + 1 :] for c in words if c < len(row)}
        return bool(words) and all(
            (column, word) in below
            or (
                "label" in self.held[column]
                and get_close_matches(fold(word[:100]), self.hints.labels, 1, 0.75)
            )
            for column, word in words.items()
        )
