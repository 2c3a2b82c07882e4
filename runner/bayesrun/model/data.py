"""The rows that a model uses, as arrays of numbers in which labels are codes."""

import hashlib
import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from bayesrun import times
from bayesrun.arrays import Array, Scope
from bayesrun.model.vocabulary import Vocabulary
from bayesrun.tables.reading import CellKind
from bayesrun.text import show


@dataclass(frozen=True)
class Data:
    name: str
    columns: dict[str, Array]
    """The rows that some term can use, with `row`. NaN stands in empty cells that none needs."""
    kinds: Mapping[str, CellKind]
    """Of the names that do not hold numbers."""
    vocabulary: Vocabulary
    place: Callable[[int, str | None], str]
    """Where a row, and perhaps one column of it, stands in its source."""
    rows_skipped: int = 0
    withheld: Mapping[str, Array] = field(default_factory=dict)
    """By a term's key, the rows that it must pass over because of an empty cell."""
    left_out: list[str] = field(default_factory=list)
    """What the user is told of the rows that do not count, or not in full."""
    labels_seen: Mapping[str, Counter[str]] = field(default_factory=dict)
    """Each column's labels, in rows kept or not, and how many of the rows read for it have each."""

    @property
    def rows(self) -> int:
        return len(self.columns["row"])

    @property
    def scope(self) -> Scope:
        return self.vocabulary.scope(self.columns)

    def first(self, count: int) -> "Data":
        """Only so many of the rows."""
        columns = {name: values[:count] for name, values in self.columns.items()}
        withheld = {key: rows[:count] for key, rows in self.withheld.items()}
        return replace(self, columns=columns, withheld=withheld)

    @cached_property
    def label_columns(self) -> frozenset[str]:
        return frozenset(name for name, kind in self.kinds.items() if kind == "label")

    def text(self, name: str, value: float, digits: int = 15) -> str:
        if math.isnan(value):
            return "empty"
        match self.kinds.get(name):
            case "label":
                return self.vocabulary.labels[int(value)]
            case "date":
                return times.show_date(value)
            case "duration":
                return times.show_duration(value)
        return show(float(value), digits)

    def show(self, name: str, value: float) -> str:
        """The same, with a label in quotes."""
        is_label = name in self.label_columns and not math.isnan(value)
        return repr(self.text(name, value)) if is_label else self.text(name, value)

    def describe(self, row: int) -> str:
        cells = [
            f"{name} = {self.show(name, values[row])}"
            for name, values in self.columns.items()
            if name != "row"
        ]
        return f"{self.place(row, None)} ({', '.join(cells)})"

    @cached_property
    def digest(self) -> str:
        """A hash of the values used, which no change of file format or column name alters."""
        parts = []
        for name, values in self.columns.items():
            if name in self.label_columns:
                texts = [label.encode() for label in self.vocabulary.labels]
                hashes = [hashlib.sha256(text).digest()[:8] for text in texts]
                codes = np.nan_to_num(values, nan=-1).astype(int)
                values = np.array([*hashes, b""], dtype="S8")[codes]
            parts.append(hashlib.sha256(np.ascontiguousarray(values).data).digest())
        return hashlib.sha256(b"".join(sorted(parts))).hexdigest()
