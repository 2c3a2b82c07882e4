"""Where columns come from: values written inline, or a data file."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from bayesrun import limits
from bayesrun.arrays import Array
from bayesrun.errors import BayesrunError, suggest
from bayesrun.model.sections import DataFile
from bayesrun.plugin.fields import to_cell, to_label
from bayesrun.text import at_home, readable

if TYPE_CHECKING:
    from bayesrun.tables import Table


class Source(Protocol):
    name: str
    rows: int
    columns: list[str]
    """The columns offered: those that the experiment lists, or else all."""

    def find(self, name: str) -> str | None:
        """The offered column that a name in an expression means."""

    def numbers(self, column: str, keep: Array | None) -> Array:
        """NaN where a cell is empty."""

    def labels(self, column: str) -> tuple[Array, list[str]]:
        """Indices into the distinct texts, and -1 where a cell is empty."""

    def place(self, row: int, column: str | None = None) -> str:
        """Where a row is, for messages."""


class InlineSource:
    def __init__(self, values: Any, key: str, bare_name: str) -> None:
        self.name, self._key = "inline", key
        named = _named_columns(values, bare_name)
        self._values = {name: self._as_array(name, column) for name, column in named.items()}
        self.columns = list(self._values)
        lengths = {name: len(column) for name, column in self._values.items()}
        if len(set(lengths.values())) > 1:
            listed = ", ".join(f"{name} has {length}" for name, length in lengths.items())
            raise BayesrunError(f"{key}: columns must be equally long, but {listed}.")
        self.rows = max(lengths.values(), default=0)
        if self.rows > limits.ROWS:
            raise BayesrunError(f"{key}: {self.rows:,} rows are over the limit of {limits.ROWS:,}.")

    def _as_array(self, name: str, column: Any) -> Array:
        if hasattr(column, "isna") and column.ndim == 1 and column.dtype.kind not in "fiub":
            column = column.astype(object).where(column.notna(), None)
        if isinstance(column, np.ma.MaskedArray):
            column = column.tolist()
        if isinstance(column, list | tuple | range):
            is_plain = set(map(type, column)) <= {int, float}
            column = np.array(column) if is_plain else np.fromiter(column, dtype=object)
        array = np.asarray(column)
        array = array[:, 0] if array.shape[1:] == (1,) else array
        if array.ndim != 1:
            raise BayesrunError(f"{self._key}: {name} must be a list, such as [60, 30, 90].")
        # NumPy would turn a time into a count of nanoseconds.
        return array.astype(str) if array.dtype.kind in "mM" else array

    def find(self, name: str) -> str | None:
        return name if name in self._values else None

    def _convert(
        self, column: str, convert: Callable[[Any], Any], marks: Collection[str]
    ) -> list[Any]:
        converted: list[Any] = []
        try:
            for value in self._values[column].tolist():
                converted.append(None if _is_empty(value, marks) else convert(value))
        except ValueError as error:
            raise BayesrunError(f"{self.place(len(converted), column)}: {error}.") from None
        return converted

    def numbers(self, column: str, keep: Array | None) -> Array:
        values = self._values[column]
        if values.dtype.kind in "fiub" and not np.isinf(values).any():
            return values.astype(float)
        numbers = self._convert(column, to_cell, ("", "NA"))
        return np.array(numbers, dtype=float)

    def labels(self, column: str) -> tuple[Array, list[str]]:
        index: dict[str, int] = {}
        texts = self._convert(column, to_label, [""])
        codes = [-1 if text is None else index.setdefault(text, len(index)) for text in texts]
        return np.array(codes, dtype=int), list(index)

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
    return value is None or type(value).__name__ == "NAType"


class FileSource:
    def __init__(self, spec: DataFile, wanted: Sequence[str], known_labels: Sequence[str]) -> None:
        path = at_home(spec.file)
        self.name, self._path = readable(path.name), spec.file
        options = spec.model_dump(include={"sheet", "header", "separator", "decimal", "encoding"})
        self._table = _read(
            path.absolute(),
            (path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None,
            wanted=tuple(spec.columns.values() or wanted),
            known_labels=tuple(known_labels),
            missing=tuple(spec.missing),
            **options,
        )
        self.digest, self.rows = self._table.digest, len(self._table.lines)
        self._listed: dict[str, int] = {}
        for name, header in spec.columns.items():
            if (position := self._table.find(header)) is None:
                raise BayesrunError(
                    f"observations.columns.{name}: {spec.file} has no column {header!r}. "
                    f"{suggest(header, self._table.headers)}"
                )
            self._listed[name] = position
        self.columns = list(self._listed or self._table.headers)

    def _position(self, column: str) -> int | None:
        return self._listed[column] if column in self._listed else self._table.find(column)

    def find(self, name: str) -> str | None:
        if (position := self._position(name)) is None:
            return None
        return name if name in self._listed else self._table.headers[position]

    def numbers(self, column: str, keep: Array | None) -> Array:
        return self._table.numbers(self._position(column) or 0, keep)

    def labels(self, column: str) -> tuple[Array, list[str]]:
        return self._table.labels(self._position(column) or 0)

    def place(self, row: int, column: str | None = None) -> str:
        where = f"{self._path}, row {self._table.lines[row]}"
        if column is None:
            return where
        return f"{where}, column {self._table.headers[self._position(column) or 0]!r}"


@lru_cache(maxsize=2)
def _read(path: Path, version: object, **options: Any) -> "Table":
    """A sweep reads its file once. `version` makes an edited file miss the cache."""
    from bayesrun.tables import read_table

    return read_table(path, **options)
