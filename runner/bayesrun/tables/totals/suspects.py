"""The rows whose labels could announce a total."""

from dataclasses import dataclass, field

import numpy as np

from bayesrun.arrays import Array
from bayesrun.tables.totals import words
from bayesrun.tables.totals.sheet import Sheet


@dataclass
class Suspects:
    """The rows that have words of one family in one column."""

    family: words.Family
    column: int
    names_rows: bool
    """No label recurs in the column, which so holds no categories."""
    labels: dict[str, Array] = field(default_factory=dict)

    @property
    def rows(self) -> Array:
        return np.sort(np.concatenate(list(self.labels.values())))

    @property
    def is_bare(self) -> bool:
        """As `Total:` is, and `Total knee` is not."""
        return all(words.is_only(label, words.WORDS[self.family]) for label in self.labels)

    def say(self, pattern: str) -> bool:
        return any(words.has(label, pattern) for label in self.labels)


def find_suspects(sheet: Sheet) -> list[Suspects]:
    groups: dict[tuple[int, str], Suspects] = {}
    for column in range(sheet.width):
        if not sheet.has_label(column, words.HAS_WORD):
            continue
        for label, rows in sheet.rows_labelled(column, words.HAS_WORD).items():
            if family := _family(sheet, column, label):
                if (column, family) not in groups:
                    groups[column, family] = Suspects(family, column, sheet.names_rows(column))
                groups[column, family].labels[label] = rows
    return [group for group in groups.values() if not _have_their_own_names(sheet, group)]


def _family(sheet: Sheet, column: int, label: str) -> words.Family | None:
    """A label that the experiment declares is always just that label."""
    family = words.family_of(label)
    if family is None or sheet.hints.kind(label) != "word":
        return None
    is_bare = words.is_only(label, words.WORDS[family])
    if column > max(sheet.measures):  # Remarks and ratings stand here: "all fine", "average".
        return family if family == "total" or (is_bare and family != "mean") else None
    return family if is_bare or family != "statistic" else None


def _have_their_own_names(sheet: Sheet, group: Suspects) -> bool:
    """As patient p4 has, whose diagnosis is ALL."""
    naming = (i for i in sheet.labelling if i < group.column and sheet.names_rows(i))
    if not any(sheet.is_filled(index, group.rows).all() for index in naming):
        return False
    return not any(map(words.family_of, sheet.cells(group.rows[-1])[: group.column]))
