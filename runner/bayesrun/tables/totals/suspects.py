"""The rows whose labels could announce a total."""

import re
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np

from bayesrun.arrays import Array
from bayesrun.tables.totals.sheet import Sheet

Family: TypeAlias = Literal["total", "sum", "all", "mean", "statistic"]
WORDS: dict[Family, str] = {
    "total": (
        r"(?:sub-?)?totals?|total[et]|totales|totaal|gesamt\w*|insgesamt|\w*summe|somme|suma|summa|"
        "soma|razem|ogółem|celkem|yhteensä|toplam|итого|всего|合計|合计|总计|합계"
    ),
    "sum": "sums?|∑",
    "mean": "mean|average|avg|mittelwert|durchschnitt|moyenne|promedio",
    "all": "all|overall|combined|pooled|both|everyone|alle|tous|todos|ensemble",
    "statistic": "median|sd|std|stdev|se|sem|variance|min|minimum|max|maximum|range|count",
}
"""In the languages of common spreadsheets."""
HAS_WORD = rf"(?is)(?:.*\PL)?(?:{'|'.join(WORDS.values())})(?:\PL.*)?"
"""In the syntax of Arrow's patterns."""


def _has(label: str, words: str) -> bool:
    return bool(re.search(rf"(?<![^\W\d])(?:{words})(?![^\W\d])", label, re.IGNORECASE))


def _is_bare(label: str, family: Family) -> bool:
    """As `Total:` is, and `Total knee` is not."""
    return bool(re.fullmatch(rf"\W*(?:{WORDS[family]})\W*", label, re.IGNORECASE))


def _family_of(label: str) -> Family | None:
    return next((family for family, words in WORDS.items() if _has(label, words)), None)


@dataclass
class Suspects:
    """The rows that have words of one family in one column."""

    family: Family
    column: int
    names_rows: bool
    """No label recurs in the column, which so holds no categories."""
    labels: dict[str, Array] = field(default_factory=dict)

    @property
    def rows(self) -> Array:
        return np.sort(np.concatenate(list(self.labels.values())))

    @property
    def is_bare(self) -> bool:
        return all(_is_bare(label, self.family) for label in self.labels)

    def say(self, pattern: str) -> bool:
        return any(_has(label, pattern) for label in self.labels)


def find_suspects(sheet: Sheet) -> list[Suspects]:
    groups: dict[tuple[int, str], Suspects] = {}
    for column in range(sheet.width):
        if not sheet.has_label(column, HAS_WORD):
            continue
        for label, rows in sheet.rows_labelled(column, HAS_WORD).items():
            if family := _family(sheet, column, label):
                if (column, family) not in groups:
                    groups[column, family] = Suspects(family, column, sheet.names_rows(column))
                groups[column, family].labels[label] = rows
    return [group for group in groups.values() if not _have_their_own_names(sheet, group)]


def _family(sheet: Sheet, column: int, label: str) -> Family | None:
    """A label that the experiment declares is always just that label."""
    family = _family_of(label)
    if family is None or sheet.hints.kind(label) != "word":
        return None
    is_bare = _is_bare(label, family)
    if column > max(sheet.measures):  # Remarks and ratings stand here: "all fine", "average".
        return family if family == "total" or (is_bare and family != "mean") else None
    return family if is_bare or family != "statistic" else None


def _have_their_own_names(sheet: Sheet, group: Suspects) -> bool:
    """As patient p4 has, whose diagnosis is ALL."""
    naming = (i for i in sheet.labelling if i < group.column and sheet.names_rows(i))
    if not any(sheet.is_filled(index, group.rows).all() for index in naming):
        return False
    return not any(map(_family_of, sheet.cells(group.rows[-1])[: group.column]))
