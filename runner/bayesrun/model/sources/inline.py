"""Values written in the experiment, or handed over from Python."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date, time, timedelta
from itertools import islice
from typing import Any

import numpy as np

from bayesrun import limits
from bayesrun.arrays import Array
from bayesrun.errors import BayesrunError
from bayesrun.model.observations import WrittenData
from bayesrun.plugin.fields import to_cell, to_label
from bayesrun.tables import advice, dates
from bayesrun.tables.marks import Marks
from bayesrun.tables.reading import SAMPLE_ROWS, CellKind, Reading

_EMPTY_NUMBERS = ("", "NA")


class InlineSource:
    def __init__(
        self, values: Any, key: str, bare_name: str, spec: WrittenData | None = None
    ) -> None:
        self.name, self._key = "inline", key
        self._marks = Marks(spec.all_marks if spec else ())
        self._date_formats = spec.date_format if spec else []
        named = _named_columns(values, bare_name)
        self._values = {name: self._as_array(name, column) for name, column in named.items()}
        _refuse_margin(values, self._values.values(), key)
        self._zones = {name: _zone_of(column) for name, column in named.items()}
        self.columns = list(self._values)
        self.only_column = self.columns[0] if len(self.columns) == 1 else None
        lengths = {name: len(column) for name, column in self._values.items()}
        if len(set(lengths.values())) > 1:
            listed = ", ".join(f"{name} has {length}" for name, length in lengths.items())
            raise BayesrunError(f"{key}: columns must be equally long, but {listed}.")
        self.rows = max(lengths.values(), default=0)
        if self.rows > limits.ROWS:
            raise BayesrunError(f"{key}: {self.rows:,} rows are over the limit of {limits.ROWS:,}.")

    def _as_array(self, name: str, column: Any) -> Array:
        if hasattr(column, "isna") and column.ndim == 1 and column.dtype.kind not in "fiubmM":
            column = column.astype(object).where(column.notna(), None)
        if isinstance(column, np.ma.MaskedArray):
            column = column.tolist()
        if isinstance(column, list | tuple | range):
            is_plain = set(map(type, column)) <= {int, float}
            column = np.array(column) if is_plain else np.fromiter(column, dtype=object)
        array = np.asarray(column, "M8[us]" if _zone_of(column) else None)
        array = array[:, 0] if array.shape[1:] == (1,) else array
        if array.ndim != 1:
            raise BayesrunError(f"{self._key}: {name} must be a list, such as [60, 30, 90].")
        return array.astype("M8[us]") if array.dtype.kind == "M" else array

    def find(self, name: str) -> str | None:
        return name if name in self._values else None

    def hint(self) -> str:
        return ""

    def left_out(self, counts_rows: bool) -> list[str]:
        return []

    def survey(self, column: str, as_time: bool) -> Counter[CellKind]:
        values = self._values[column]
        if values.dtype.kind in "mM":
            return Counter({"date" if values.dtype.kind == "M" else "duration": 1})
        if values.dtype.kind in "fiub" and not as_time:
            return Counter({"number": 1})
        present = (value for value in values if not _is_empty(value, _EMPTY_NUMBERS))
        sample = [str(value).strip().removesuffix(".0") for value in islice(present, SAMPLE_ROWS)]
        return dates.survey(sample, self._is_number, self._date_formats, as_time)

    def _is_number(self, text: str) -> bool:
        with suppress(ValueError):
            return text in ("True", "False") or not math.isnan(self._to_number(text))
        return False

    def _to_number(self, value: Any) -> float:
        if isinstance(value, float | np.floating):
            return float(value)
        if not isinstance(value, str):
            return to_cell(value)
        try:
            return advice.infinity(value) or to_cell(self._marks.bare(value))
        except ValueError:
            raise ValueError(f"{value[:80]!r} {advice.not_a_number(value)}") from None

    def _convert(
        self, column: str, convert: Callable[[Any], Any], marks: Collection[str]
    ) -> tuple[list[Any], dict[int, str]]:
        """None where a cell is empty or cannot be converted; and, by row, why it cannot."""
        converted: list[Any] = []
        problems = {}
        for value in self._values[column].tolist():
            try:
                converted.append(None if _is_empty(value, marks) else convert(value))
            except ValueError as error:
                problems[len(converted)] = f"{str(error).rstrip('.')}."
                converted.append(None)
        return converted, problems

    def read(self, column: str, kind: CellKind, keep: Array | None) -> Reading:
        values = self._values[column]
        if kind == "number":
            return self._numbers(column)
        if kind != "label" and values.dtype.kind in "mM":
            return dates.from_native(values, self._zones[column])
        texts, problems = self._convert(
            column, _to_text, [""] if kind == "label" else _EMPTY_NUMBERS
        )
        index: dict[str, int] = {}
        codes = np.array([-1 if t is None else index.setdefault(t, len(index)) for t in texts], int)
        if kind == "label":
            reading = self._reading(column, np.where(codes < 0, np.nan, codes), problems)
            return replace(reading, labels=list(index))
        ticks, zones, problem = dates.read_times(
            [t.strip() for t in index], kind, self._date_formats
        )
        values = np.append(ticks, np.nan)[codes]
        for row in np.flatnonzero(np.isnan(values) & (codes >= 0)).tolist():
            problems[row] = f"{texts[row]!r} {problem}"
        return replace(self._reading(column, values, problems), zones=zones)

    def _numbers(self, column: str) -> Reading:
        numbers: Any = self._values[column]
        problems: dict[int, str] = {}
        if numbers.dtype.kind not in "fiub":
            numbers, problems = self._convert(column, self._to_number, _EMPTY_NUMBERS)
        return self._reading(column, np.array(numbers, dtype=float), problems)

    def _reading(self, column: str, values: Array, problems: dict[int, str]) -> Reading:
        unreadable = np.isinf(values)
        unreadable[list(problems)] = True

        def error(row: int) -> BayesrunError:
            problem = problems.get(row) or f"{values[row]} {advice.not_a_number('inf')}"
            return BayesrunError(f"{self.place(row, column)}: {problem}")

        return Reading(values, unreadable, error)

    def marked(self, column: str, marks: Collection[str]) -> Array:
        return self._marks.which_have(map(str, self._values[column].tolist()), marks)

    def place(self, row: int, column: str | None = None) -> str:
        return f"{self._key}, row {row + 1}" + (f", column {column}" if column else "")


def _named_columns(values: Any, bare_name: str) -> dict[str, Any]:
    """From a mapping, a DataFrame, a structured array, or one bare column."""
    if isinstance(values, np.ndarray):
        names = values.dtype.names
    else:
        names = values if isinstance(values, Mapping) else getattr(values, "columns", None)
    return {bare_name: values} if names is None else {str(name): values[name] for name in names}


def _is_empty(value: object, marks: Collection[str]) -> bool:
    if isinstance(value, str):
        return value.strip() in marks
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def _to_text(value: object) -> str:
    if isinstance(value, date | time | timedelta | np.datetime64):
        return str(value)
    return to_label(value)


def _zone_of(column: Any) -> object:
    return getattr(getattr(column, "dtype", None), "tz", None)


def _refuse_margin(frame: Any, columns: Iterable[Array], key: str) -> None:
    """pandas names a margin in the index, which is not among the columns."""
    if not hasattr(frame, "iloc") or len(frame) < 3:
        return
    label, numbers = str(frame.index[-1]), (c for c in columns if c.dtype.kind in "fiu")
    if label in ("All", "Total") and any(np.isclose(np.nansum(c[:-1]), c[-1]) for c in numbers):
        raise BayesrunError(
            f"{key}: its last row, {label!r}, is the sum of the others. Leave it out with "
            ".iloc[:-1] or, if it is an observation, use .reset_index(drop=True)."
        )
