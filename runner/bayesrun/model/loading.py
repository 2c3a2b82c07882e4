"""Reads the columns that a model uses, and accounts for every row that it cannot use."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from bayesrun.arrays import Array
from bayesrun.errors import BayesrunError
from bayesrun.expression import Expression
from bayesrun.expression.gaps import any_of, merged
from bayesrun.model.columns import Columns
from bayesrun.model.data import Data
from bayesrun.model.needs import needs_of, rows_with_gaps
from bayesrun.model.term import Term
from bayesrun.model.vocabulary import Vocabulary
from bayesrun.tables.reading import CellKind, Reading
from bayesrun.times import Zone

_MOST_PLACES = 3


class Loader:
    def __init__(
        self,
        columns: Columns,
        column_of: Mapping[str, str],
        kinds: Mapping[str, CellKind],
        vocabulary: Vocabulary,
    ) -> None:
        self._columns, self._source, self._column_of = columns, columns.source, column_of
        self._kinds, self._vocabulary = kinds, vocabulary
        self._labels_seen: dict[str, Counter[str]] = {}
        self.zones: dict[str, frozenset[Zone]] = {}
        """Of each column of dates that has been read."""

    def load(self, terms: Sequence[Term], where: Expression | None) -> Data:
        source = self._source
        keep, undecided = self._filter(where)
        kept = np.arange(source.rows) if keep is None else np.flatnonzero(keep)
        names = frozenset().union(*(term.names for term in terms))
        readings = {n: self._read(n, keep) for n in sorted(names & self._column_of.keys())}
        rows = slice(None) if keep is None else kept
        columns = {name: reading.values[rows] for name, reading in readings.items()}
        # A skipped row keeps its number, so that a gap does not shift what `row` stands for.
        columns["row"] = np.arange(len(kept), dtype=float)
        data = Data(
            source.name,
            columns,
            self._kinds,
            self._vocabulary,
            lambda row, name: source.place(kept[row], self._column_of.get(name or "")),
            left_out=source.left_out("row" in names.union(where.names if where else ())),
            labels_seen=self._labels_seen,
        )
        undecided = {name: mask[rows] for name, mask in undecided.items() if mask.any()}
        if not undecided and all(np.isfinite(values).all() for values in columns.values()):
            return data
        return self._without_gaps(data, terms, readings, kept, undecided)

    def _filter(self, where: Expression | None) -> tuple[Array | None, dict[str, Array]]:
        """The rows that `where` does not rule out, and the empty cells that leave it undecided."""
        if where is None:
            return None, {}
        readings = {name: self._read(name, None) for name in where.names - {"row"}}
        columns = {name: reading.values for name, reading in readings.items()}
        scope = self._vocabulary.scope(columns | {"row": np.arange(self._source.rows, dtype=float)})
        gaps = where.gaps(scope, {name: reading.unreadable for name, reading in readings.items()})
        undecided = gaps.within(np.ones(self._source.rows, dtype=bool))
        for name, rows in undecided.items():
            if name in readings and (misread := rows & readings[name].unreadable).any():
                raise readings[name].error(int(misread.argmax()))
        if (is_undefined := ~(gaps.surely_true | gaps.surely_false | gaps.rows)).any():
            place = self._source.place(int(is_undefined.argmax()), None)
            raise BayesrunError(f"observations.where: {where.source} is undefined for {place}.")
        keep = np.broadcast_to(~gaps.surely_false, self._source.rows)
        if self._source.rows and not keep.any():
            raise BayesrunError(
                f"observations.where: no row of {self._source.name} has {where.source}."
            )
        return keep, undecided

    def _read(self, name: str, keep: Array | None) -> Reading:
        if name in self._columns.of_marks:
            marked = self._marked(name)
            return Reading(marked.astype(float), np.zeros_like(marked))
        kind = self._kinds.get(name, "number")
        reading = self._source.read(self._column_of[name], kind, keep)
        self.zones[name] = reading.zones
        if kind != "label":
            return reading
        codes = [self._vocabulary.code(label) for label in reading.labels]
        indices = np.nan_to_num(reading.values, nan=len(codes)).astype(int)
        counts = np.bincount(indices if keep is None else indices[keep], minlength=len(codes))
        seen = Counter[str]()
        for code, count in zip(codes, counts.tolist(), strict=False):
            seen[self._vocabulary.labels[code]] += count
        self._labels_seen.setdefault(name, seen)
        return replace(reading, values=np.array([*codes, np.nan])[indices])

    def _marked(self, name: str) -> Array:
        """Marks count in the columns that are used or, if those have none, in the others."""
        marks, source = self._columns.of_marks[name], self._source
        if isinstance(marks, dict):
            return any_of(source.marked(self._columns.find(c) or c, m) for c, m in marks.items())
        read_as_numbers = (
            self._column_of.keys() - self._kinds.keys() - self._columns.of_marks.keys()
        )
        for candidates in (sorted({self._column_of[n] for n in read_as_numbers}), source.columns):
            found = {c: rows for c in candidates if (rows := source.marked(c, marks)).any()}
            if found:
                (first, rows), *others = found.items()
                if other := next((c for c, own in others if not np.array_equal(own, rows)), None):
                    raise BayesrunError(
                        f"observations.marks.{name}: the columns {first!r} and {other!r} have this "
                        "mark in different rows. Say which counts, as in "
                        f"{name}: {{{first}: {marks[0]!r}}}."
                    )
                return rows
        return np.zeros(source.rows, dtype=bool)

    def _without_gaps(
        self,
        data: Data,
        terms: Sequence[Term],
        readings: Mapping[str, Reading],
        kept: Array,
        undecided: Mapping[str, Array],
    ) -> Data:
        unreadable = {name: reading.unreadable[kept] for name, reading in readings.items()}
        needs = [needs_of(term, data.scope, unreadable) for term in terms]
        is_undecided = np.broadcast_to(any_of(undecided.values()), data.rows)
        for name, rows in merged(need.misread for need in needs).items():
            if (rows := rows & ~is_undecided).any():
                raise readings[name].error(kept[rows.argmax()])
        gaps = [np.broadcast_to(rows, data.rows) for rows in rows_with_gaps(needs)]
        unused = [gap | need.where.surely_false for gap, need in zip(gaps, needs, strict=True)]
        skipped = is_undecided | (any_of(gaps) & ~any_of(~rows for rows in unused))
        lacking = merged([undecided, *(need.lacking for need in needs)])
        if data.rows and skipped.all():
            empty = " or ".join(self._column_of[n] for n, rows in lacking.items() if rows.any())
            raise BayesrunError(f"Every row of {data.name} has an empty cell in {empty}.")
        notes = [
            self._note(data, skipped, lacking, "skipped") + _survivor_hint(terms, lacking, skipped)
        ]
        for term, gap, need in zip(terms, gaps, needs, strict=True):
            what = f"left out of {term.key} alone"
            notes.append(self._note(data, gap & ~skipped, merged([need.lacking, lacking]), what))
        origins = np.flatnonzero(~skipped)
        return replace(
            data,
            columns={name: values[origins] for name, values in data.columns.items()},
            place=lambda row, name: data.place(origins[row], name),
            rows_skipped=int(skipped.sum()),
            withheld={term.key: rows[origins] for term, rows in zip(terms, unused, strict=True)},
            left_out=[*data.left_out, *filter(None, notes)],
        )

    def _note(self, data: Data, rows: Array, lacking: Mapping[str, Array], what: str) -> str:
        if not (count := int(rows.sum())):
            return ""
        names = [self._column_of[name] for name, lacks in lacking.items() if (lacks & rows).any()]
        places = [data.place(row, None) for row in np.flatnonzero(rows)[:_MOST_PLACES]]
        subject = "1 row was" if count == 1 else f"{count:,} rows were"
        return (
            f"{subject} {what} for an empty cell in {' or '.join(map(repr, names))}: "
            f"{'; '.join(places)}{'; ...' if count > _MOST_PLACES else '.'}"
        )


def _survivor_hint(terms: Collection[Term], lacking: Mapping[str, Array], skipped: Array) -> str:
    """Where lifetimes are modelled, an empty cell often marks one that has not ended."""
    for term in (term for term in terms if not term.options.between):
        support = term.family.support
        is_lifetime = (support.low, support.high, support.whole) == (0, np.inf, False)
        is_empty = any_of(rows for name, rows in lacking.items() if name in term.observed[0].names)
        if (term.options.censored or is_lifetime) and (is_empty & skipped).any():
            return (
                " If such a cell means that the event has not happened yet, the answer is biased: "
                "observe the time so far, with where(missing(...), ...), and set censored."
            )
    return ""
