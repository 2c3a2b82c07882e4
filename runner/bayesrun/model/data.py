"""The rows that a model uses, as arrays of numbers in which labels are codes."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bayesrun.arrays import Array
from bayesrun.errors import BayesrunError
from bayesrun.expression import Expression, label_key
from bayesrun.model.sources import Source
from bayesrun.text import fold, show


class Vocabulary:
    """Gives each label a code. A spelling in the data joins the declared label it resembles."""

    def __init__(self, declared: Iterable[str]) -> None:
        self.labels = list(dict.fromkeys(declared))
        self._codes = {label: code for code, label in enumerate(self.labels)}
        self._alike: dict[str, list[int]] = {}
        for label, code in self._codes.items():
            self._alike.setdefault(_plain(label), []).append(code)
        self.scope = {label_key(label): np.array(float(i)) for label, i in self._codes.items()}

    def code(self, text: str) -> int:
        if text not in self._codes:
            alike = self._alike.setdefault(_plain(text), [])
            if len(alike) > 1:
                options = " or ".join(repr(self.labels[code]) for code in alike)
                raise BayesrunError(f"The label {text!r} could be {options}. Spell it as one.")
            if not alike:
                alike.append(len(self.labels))
                self.labels.append(text)
            self._codes[text] = alike[0]
        return self._codes[text]


def _plain(label: str) -> str:
    folded = fold(label)
    whole = folded.removesuffix(".0")
    return (whole.lstrip("0") or "0") if whole.isdigit() else folded


@dataclass(frozen=True)
class Data:
    name: str
    columns: dict[str, Array]
    """Complete rows only, with `row`."""
    label_columns: frozenset[str]
    vocabulary: Vocabulary
    place: Callable[[int, str | None], str]
    """Where a row, and perhaps one column of it, stands in its source."""
    skipped: list[str] = field(default_factory=list)
    """The first few incomplete rows' places."""
    rows_skipped: int = 0
    labels_seen: Mapping[str, list[str]] = field(default_factory=dict)
    """Each column's labels, in rows kept or not."""

    @property
    def rows(self) -> int:
        return len(self.columns["row"])

    def show(self, name: str, value: float) -> str:
        is_label = name in self.label_columns
        return repr(self.vocabulary.labels[int(value)]) if is_label else show(float(value), 15)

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
                values = np.array(hashes, dtype="S8")[values.astype(int)]
            parts.append(hashlib.sha256(np.ascontiguousarray(values).data).digest())
        return hashlib.sha256(b"".join(sorted(parts))).hexdigest()


def load(
    source: Source,
    columns: Mapping[str, str],
    used: Collection[str],
    label_names: Collection[str],
    vocabulary: Vocabulary,
    where: Expression | None,
) -> Data:
    """Read the `used` names, which `columns` maps to the source's, from the rows `where` keeps."""

    seen: dict[str, list[str]] = {}

    def read(name: str, keep: Array | None) -> Array:
        if name == "row":
            return np.arange(source.rows, dtype=float)
        if name not in label_names:
            return source.numbers(columns[name], keep)
        codes, texts = source.labels(columns[name])
        known = [*map(vocabulary.code, texts)]
        seen[name] = [vocabulary.labels[code] for code in dict.fromkeys(known)]
        return np.array([*known, np.nan])[codes]

    keep, undecided = None, np.zeros(source.rows, dtype=bool)
    if where is not None:
        tested = {name: read(name, None) for name in where.names}
        for values in tested.values():
            undecided |= np.isnan(values)
        keep = where.holds(tested | vocabulary.scope) | undecided
        if source.rows and not keep.any():
            raise BayesrunError(f"observations.where: no row of {source.name} has {where.source}.")
    kept = np.arange(source.rows) if keep is None else np.flatnonzero(keep)
    loaded = {name: read(name, keep)[kept] for name in sorted(used)}
    incomplete = undecided[kept]
    for values in loaded.values():
        incomplete |= np.isnan(values)
    # A skipped row keeps its number, so that a gap does not shift what `row` stands for.
    loaded["row"] = np.arange(len(kept), dtype=float)
    if incomplete.any():
        if incomplete.all():
            gaps = [columns[name] for name, values in loaded.items() if np.isnan(values).any()]
            where_empty = " or ".join(gaps) or "a column that is used"
            raise BayesrunError(f"Every row of {source.name} has an empty cell in {where_empty}.")
        loaded = {name: values[~incomplete] for name, values in loaded.items()}
    origins = kept[~incomplete]
    return Data(
        source.name,
        loaded,
        frozenset(label_names),
        vocabulary,
        lambda row, name: source.place(origins[row], columns.get(name or "")),
        [source.place(row) for row in kept[incomplete][:3]],
        int(incomplete.sum()),
        seen,
    )
