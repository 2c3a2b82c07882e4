"""Data files, read one by one and joined by column name."""

import glob
import hashlib
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bayesrun import limits
from bayesrun.arrays import Array
from bayesrun.errors import BayesrunError, suggest
from bayesrun.model.observations import DataFile
from bayesrun.tables.reading import CellKind, Reading
from bayesrun.text import expand_home, readable

if TYPE_CHECKING:
    from bayesrun.tables.hints import Options
    from bayesrun.tables.table import Table


class FileSource:
    def __init__(
        self, spec: DataFile, wanted: Sequence[str], labels: Sequence[str], takes_any_label: bool
    ) -> None:
        from bayesrun.tables.hints import Options

        paths = _files_named(spec.patterns)
        if len(paths) > 1 and any(isinstance(item, int) for item in spec.totals or ()):
            raise BayesrunError(
                "observations.totals: a row's number would apply to every file. "
                "List the totals' labels, or delete those rows."
            )
        more = f" and {len(paths) - 1} more" * (len(paths) > 1)
        self.name = readable(paths[0].name) + more
        options = Options(
            wanted=tuple(spec.columns.values() or wanted),
            known_labels=tuple(labels),
            takes_any_label=takes_any_label,
            missing=tuple(spec.missing),
            marks=tuple(spec.all_marks),
            date_formats=tuple(spec.date_format),
            totals=None if spec.totals is None else tuple(spec.totals),
            **spec.model_dump(
                include={"sheet", "header", "layout", "separator", "decimal", "encoding"}
            ),
        )
        # To the cache, `header: true` would be equal to `header: 1`.
        self._tables = _read(tuple((p, (_version(p), repr(spec.header))) for p in paths), options)
        digests = "".join(table.digest for table in self._tables)
        self.digest = hashlib.sha256(digests.encode()).hexdigest()
        self._starts = np.cumsum([0, *(len(table.lines) for table in self._tables)])
        self.rows = int(self._starts[-1])
        self._header_of = spec.columns
        first = self._tables[0]
        for name, header in spec.columns.items():
            if self._header(header) is None:
                raise BayesrunError(
                    f"observations.columns.{name}: {first.name} has no column {header!r}. "
                    f"{suggest(header, first.headers)}{first.hint}"
                )
        self.columns = list(spec.columns or first.headers)
        """The columns offered: those that the experiment lists, or else all."""
        row_names = () if spec.columns else first.row_names
        holding_data = [c for i, c in enumerate(self.columns) if i not in row_names] or self.columns
        self.only_column = holding_data[0] if len(holding_data) == 1 else None
        """The one that holds data, if any others only name the rows."""

    def _header(self, name: str) -> str | None:
        """As the first file that has the column spells it."""
        for table in self._tables:
            if (position := table.find(name)) is not None:
                return table.headers[position]
        return None

    def _in_each_file(self, column: str) -> list[tuple["Table", int]]:
        found, header = [], self._header_of.get(column, column)
        for table in self._tables:
            if (position := table.find(header)) is None:
                raise BayesrunError(
                    f"{table.name} has no column {header!r}, which another of the files has. "
                    f"{suggest(header, table.headers)} Give them the same header."
                )
            found.append((table, position))
        return found

    def find(self, name: str) -> str | None:
        """The offered column that a name in an expression means."""
        return name if name in self._header_of else self._header(name)

    def hint(self) -> str:
        """What else could be why a column is not found."""
        return self._tables[0].hint

    def survey(self, column: str, as_time: bool) -> Counter[CellKind]:
        """What its first cells look like."""
        surveys = (table.survey(at, as_time) for table, at in self._in_each_file(column))
        return sum(surveys, Counter())

    def read(self, column: str, kind: CellKind, keep: Array | None) -> Reading:
        """Only the rows to `keep` have to be unambiguous."""
        readings = []
        for (table, at), start in zip(self._in_each_file(column), self._starts, strict=False):
            if kind == "number":
                own = None if keep is None else keep[start : start + len(table.lines)]
                readings.append(table.numbers(at, own))
            else:
                readings.append(table.labels(at) if kind == "label" else table.times(at, kind))
        return readings[0] if len(readings) == 1 else self._joined(readings)

    def _joined(self, readings: list[Reading]) -> Reading:
        def error(row: int) -> BayesrunError:
            file, own_row = self._locate(row)
            return readings[file].error(own_row)

        earlier = np.cumsum([0, *(len(reading.labels) for reading in readings)])
        return Reading(
            np.concatenate([r.values + n for r, n in zip(readings, earlier, strict=False)]),
            np.concatenate([reading.unreadable for reading in readings]),
            error,
            [label for reading in readings for label in reading.labels],
            frozenset().union(*(reading.zones for reading in readings)),
        )

    def marked(self, column: str, marks: Collection[str]) -> Array:
        """Which of its cells are numbers with one of these marks."""
        header, found = self._header_of.get(column, column), []
        for table in self._tables:
            at = table.find(header)
            found.append(
                np.zeros(len(table.lines), bool) if at is None else table.marked(at, marks)
            )
        return np.concatenate(found)

    def left_out(self, counts_rows: bool) -> list[str]:
        """A sentence on each kind of row that is not offered. `counts_rows`: `row` is in use."""
        notes = [f"{t.name}: {note}." for t in self._tables for note in t.left_out]
        for table in self._tables if counts_rows else ():
            if blank := table.blank_lines:
                notes.append(
                    f"{table.name}: `row` does not count blank lines, such as line {blank[0]}. "
                    "If they stand for missing observations, write NA in them."
                )
        return notes

    def _locate(self, row: int) -> tuple[int, int]:
        file = int(np.searchsorted(self._starts, row, "right")) - 1
        return file, row - self._starts[file]

    def place(self, row: int, column: str | None = None) -> str:
        """Where a row is, for messages."""
        file, own_row = self._locate(row)
        table = self._tables[file]
        at = None if column is None else table.find(self._header_of.get(column, column))
        return table.place(own_row, at)


def _files_named(patterns: Sequence[str]) -> list[Path]:
    paths = [path for pattern in patterns for path in _matches(expand_home(pattern))]
    if len(paths) > limits.DATA_FILES:
        raise BayesrunError(f"observations.file: over the limit of {limits.DATA_FILES:,} files.")
    if len(paths) > 1:
        path, count = Counter(path.resolve() for path in paths).most_common(1)[0]
        if count > 1:
            raise BayesrunError(
                f"observations.file names {path} twice. Its rows would count twice."
            )
        if sum(path.stat().st_size for path in paths if path.is_file()) > limits.DATA_BYTES:
            raise BayesrunError(
                f"observations.file: over the limit of {limits.DATA_BYTES:,} bytes in all."
            )
    return paths


def _matches(pattern: Path) -> list[Path]:
    """A file or folder that exists means itself, even if its name has a bracket or a star."""
    if pattern.exists():
        return [pattern]
    folder = next(parent for parent in pattern.parents if parent.is_dir())
    if not glob.has_magic(rest := str(pattern.relative_to(folder))):
        return [pattern]
    # Unlike pathlib's, this glob passes over hidden files. Excel's lock files start with ~$.
    found = (folder / name for name in glob.iglob(rest, root_dir=folder, recursive=True))  # noqa: PTH207
    paths = sorted(path for path in found if path.is_file() and not path.name.startswith("~$"))
    if not paths:
        raise BayesrunError(f"observations.file: no file matches {pattern}.")
    return paths


def _version(path: Path) -> object:
    """Makes an edited file, or another of the same name, miss the cache."""
    return (
        (path.absolute(), path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None
    )


@lru_cache(maxsize=2)
def _read(files: tuple[tuple[Path, object], ...], options: "Options") -> list["Table"]:
    """A sweep reads its files once."""
    from bayesrun.tables.read import read_table

    tables, rows = [], 0
    for path, _ in files:
        tables.append(read_table(path, options))
        if (rows := rows + len(tables[-1].lines)) > limits.ROWS:
            raise BayesrunError(
                f"observations.file: over the limit of {limits.ROWS:,} rows in all."
            )
    return tables
