"""What the experiment knows about a file, and so what kind of thing a cell is."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bayesrun.arrays import Array
from bayesrun.tables.arrow import Texts, texts
from bayesrun.tables.dates import looks_like
from bayesrun.tables.marks import Marks
from bayesrun.tables.notation import is_number, parse
from bayesrun.text import fold

Kind = Literal["empty", "missing", "number", "time", "label", "word"]

MISSING_MARKS = ("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none")
ERROR_CELL = r"#[A-Z][A-Z0/_]+[!?]|Err:\d+"


def header_key(name: str) -> str:
    """The form in which `Temp.June`, `temp june` and `temp_june` are equal."""
    return re.sub(r"[ ._-]+", "_", fold(name))


@dataclass(frozen=True)
class Options:
    """How to read a file. One left as None is worked out. Lines and sheets count from 1."""

    wanted: Sequence[str] = ()
    known_labels: Sequence[str] = ()
    """The headers and labels that the experiment will look for. The file need not have them."""
    takes_any_label: bool = False
    """False if the experiment lists every label that can be observed."""
    sheet: str | int | None = None
    header: bool | int | None = None
    """False for none, True for the first row, or a line."""
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    layout: str | None = None
    missing: Sequence[str] = ()
    marks: Sequence[str] = ()
    totals: Sequence[int | str] | None = None
    """Their lines or labels."""
    date_formats: Sequence[str] = ()


class Hints:
    def __init__(self, options: Options):
        self.options, self.marks = options, Marks(options.marks)
        # A small whole number is a column's position. A larger one, such as a year, is a header.
        positions = {name for name in options.wanted if re.fullmatch(r"[1-9]\d?", name)}
        self.names = {header_key(name) for name in options.wanted if name not in positions}
        self.wants_later_column = bool(positions - {"1"})
        self.labels = {fold(label) for label in options.known_labels}
        self.missing = set(map(str.strip, options.missing)) | (set(MISSING_MARKS) - self.labels)
        self._folded_missing = {fold(mark) for mark in self.missing}

    def kind(self, cell: str) -> Kind:
        if not (folded := fold(cell)):
            return "empty"
        if folded in self._folded_missing:
            return "missing"
        if is_number(folded) or (self.marks and is_number(self.marks.bare(cell))):
            return "number"
        if folded in self.labels:
            return "label"
        return "time" if looks_like(cell.strip()) else "word"

    def without_marks(self, cells: Texts) -> Texts:
        if not self.marks:
            return cells
        encoded = cells.dictionary_encode()
        bare = texts(map(self.marks.bare, encoded.dictionary.to_pylist()))
        return bare.take(np.asarray(encoded.indices))

    def without_missing_codes(self, values: Array, decimal: str) -> Array:
        """A mark such as -999 also stands for -999.0."""
        marks = texts(self.missing)
        codes = np.append(parse(marks, "."), parse(marks, decimal))
        return np.where(np.isin(values, codes), np.nan, values)

    def is_gap(self, cell: str) -> bool:
        return self.kind(cell) in ("empty", "missing")

    def is_value(self, cell: str) -> bool:
        return self.kind(cell) in ("number", "label")

    def count_wanted(self, cells: Iterable[str]) -> int:
        keys = (header_key(name) for cell in cells for name in {cell, cell.lstrip("# ")})
        return len(self.names.intersection(keys)) if self.names else 0

    def is_comment(self, line: str) -> bool:
        """`#1`, `#DIV/0!` and a column called `#` start no comment."""
        marked = re.match(rf"(?!{ERROR_CELL})(#(?![\d,;|\t])|//|```)", line)
        return bool(marked) and self.kind(line) == "word"
