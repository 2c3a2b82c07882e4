"""Which suspected rows are totals, which are observations, and which must be asked about."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from bayesrun.arrays import Array
from bayesrun.errors import BayesrunError
from bayesrun.tables.hints import Hints
from bayesrun.tables.totals import words
from bayesrun.tables.totals.sheet import ColumnOf, Sheet
from bayesrun.tables.totals.sums import Evidence, sum_the_rest_together, weigh

_SUMMANDS_BEYOND_CHANCE = 4
"""With no word to go by, a last row must be the sum of this many values to raise a doubt."""
_MOST_LISTED = 30


@dataclass
class _Suspects:
    """The rows that have words of one family in one column."""

    family: words.Family
    column: int
    labels: dict[str, Array] = field(default_factory=dict)

    @property
    def rows(self) -> Array:
        return np.sort(np.concatenate(list(self.labels.values())))

    def say_only(self, pattern: str) -> bool:
        return all(words.is_only(label, pattern) for label in self.labels)


def find_totals(
    column: ColumnOf,
    width: int,
    lines: Array,
    hints: Hints,
    stated: Sequence[int | str] | None,
    unit: str = "row",
) -> Array:
    """Which rows are totals. `stated` are their lines or labels, if the user has listed them."""
    sheet = Sheet(column, width, lines, hints, unit)
    if stated is not None:
        return _stated(sheet, stated)
    if len(lines) < 2 or not sheet.measures:
        return np.zeros(len(lines), np.bool_)
    return _Inquiry(sheet).totals()


def _stated(sheet: Sheet, stated: Sequence[int | str]) -> Array:
    lines = [item for item in stated if isinstance(item, int)]
    for line in np.setdiff1d(lines, sheet.lines):
        raise BayesrunError(f"observations.totals lists {sheet.unit} {line}, which holds no data.")
    is_total = np.isin(sheet.lines, lines)
    if labels := "|".join(re.escape(item) for item in stated if isinstance(item, str)):
        for column in range(sheet.width):
            for rows in sheet.rows_labelled(column, rf"(?i)(?:{labels})[\s:*]*").values():
                is_total[rows] = True
    return is_total


class _Inquiry:
    def __init__(self, sheet: Sheet) -> None:
        self._sheet, count = sheet, len(sheet.lines)
        self._is_total, self._is_doubtful = np.zeros(count, np.bool_), np.zeros(count, np.bool_)
        self._groups = self._find_suspects()
        self._hint = ""

    def totals(self) -> Array:
        sheet = self._sheet
        # A quick sieve: a total with no word to show for it is larger than each of its parts.
        sizes = (np.abs(values[~np.isnan(values)]) for values in sheet.measures.values())
        if self._groups or any(size[-2:].max() > size[:-2].max(initial=0) for size in sizes):
            columns = {index: sheet.values(index, slice(None)) for index in sheet.measures}
            if self._groups:
                self._judge_labelled(columns)
            if not self._is_total.any() and sheet.unit != "line":
                self._judge_unlabelled(list(columns.values()))
        if self._is_doubtful.any():
            raise self._question()
        return self._is_total

    def _find_suspects(self) -> list[_Suspects]:
        """A label that the experiment declares is always just that label."""
        sheet, groups = self._sheet, dict[tuple[int, str], _Suspects]()
        for column in (c for c in range(sheet.width) if sheet.has_label(c, words.HAS_WORD)):
            is_after_numbers = column > max(sheet.measures)
            for label, rows in sheet.rows_labelled(column, words.HAS_WORD).items():
                family = words.family_of(label)
                if family is None or sheet.hints.kind(label) != "word":
                    continue
                # Right of the numbers stand remarks and ratings, such as "all fine" or "average".
                is_plain = family == "total" or (
                    family != "mean" and words.is_only(label, words.WORDS[family])
                )
                if is_plain or (not is_after_numbers and family != "statistic"):
                    group = groups.setdefault((column, family), _Suspects(family, column))
                    group.labels[label] = rows
        return [group for group in groups.values() if not self._have_their_own_names(group)]

    def _have_their_own_names(self, group: _Suspects) -> bool:
        """As patient p4 has, whose diagnosis is ALL."""
        sheet = self._sheet
        naming = (i for i in sheet.labelling if i < group.column and sheet.names_rows(i))
        is_named = any(sheet.is_filled(index, group.rows).all() for index in naming)
        return is_named and not any(
            map(words.family_of, sheet.cells(group.rows[-1])[: group.column])
        )

    def _judge_labelled(self, columns: dict[int, Array]) -> None:
        sheet, is_suspect = self._sheet, np.zeros_like(self._is_total)
        for group in self._groups:
            is_suspect[group.rows] = True
            if list(columns) == [group.column]:
                self._read_totals_among_numbers(group.rows, columns[group.column])
        evidence, place = weigh(list(columns.values()), is_suspect), np.cumsum(is_suspect) - 1
        for group in sorted(self._groups, key=lambda group: group.family == "statistic"):
            rows = group.rows
            own = Evidence(**{name: values[place[rows]] for name, values in vars(evidence).items()})
            if group.family == "statistic":
                # These are believed only in the company of a total or an average.
                has_company = (self._is_total | self._is_doubtful)[is_suspect][
                    evidence.is_last
                ].any()
                self._is_total[rows] |= own.is_last & has_company
                self._is_doubtful[rows] |= own.is_last & (
                    not has_company and group.say_only("median|sd|stdev")
                )
            elif self._all_are_totals(group, own, list(columns.values())):
                self._is_total[rows] = True
            else:
                ends_in_total = (
                    bool(own.sums_table[-1] and own.is_last[-1]) and len(sheet.lines) > 3
                )
                self._is_total[rows[-1]] |= ends_in_total and group.family != "mean"
                self._is_doubtful[rows] |= self._are_doubtful(group, own, ends_in_total)

    def _read_totals_among_numbers(self, rows: Array, values: Array) -> None:
        for row in rows[:_MOST_LISTED]:
            values[row] = self._sheet.number_among_words(row)
            if np.isnan(values[row]) and row == len(values) - 2:  # The total may stand below it.
                self._is_doubtful[row:] = True

    def _all_are_totals(self, group: _Suspects, own: Evidence, columns: list[Array]) -> bool:
        is_single, is_named = len(own.fits) == 1, self._sheet.names_rows(group.column)
        if is_single and not (own.is_first[0] or own.is_last[0]):
            return False
        if group.family == "mean":
            return bool(own.averages.all())
        if is_single and group.say_only(f"{words.WORDS['total']}|sum") and is_named:
            is_plain = group.family == "total" and (own.fits[0] or own.averages[0] & own.is_last[0])
            if is_plain or not own.has_numbers[0]:
                return True
        if own.fits.all() and (own.sums_table | own.sums_block).any():
            return True
        return not is_single and sum_the_rest_together(columns, group.rows)

    def _are_doubtful(self, group: _Suspects, own: Evidence, ends_in_total: bool) -> bool:
        """For rows that are not all borne out. Most often they are a category, and data."""
        rest = slice(-1 if ends_in_total else None)
        if not (count := len(own.fits[rest])):
            return False
        if own.is_half.any() and own.is_last[-1]:
            self._hint = " The other rows add up to twice as much, so list their subtotals too."
        if any(words.has(label, "grand|sub-? ?totals?") for label in group.labels):
            return True
        if len(own.fits) > 1:
            proven = (own.averages if group.family == "mean" else own.sums_block)[rest]
            return bool(
                2 * proven.sum() >= count or (group.family != "sum" and own.is_near[rest].all())
            )
        if own.sums_table[0] or (own.sums_block[0] and group.family in ("total", "sum")):
            return True
        return bool(own.has_numbers[0]) and self._looks_like_a_total(group, own)

    def _looks_like_a_total(self, group: _Suspects, own: Evidence) -> bool:
        """For a lone row that does not add up, as when rows were removed above it."""
        is_bare, is_named = (
            group.say_only(words.WORDS[group.family]),
            self._sheet.names_rows(group.column),
        )
        if group.family == "mean":
            return bool(is_bare and (own.is_last[0] or own.averages[0]))
        if not (own.is_last[0] or (own.is_first[0] and is_named)):
            return False
        if (
            is_bare
            and is_named
            and (group.family == "total" or (group.family == "all" and own.is_last[0]))
        ):
            return True
        is_large = own.is_largest[0] and (is_bare or group.family == "total")
        return bool(is_large or own.sums_a_column[0] or (own.is_largest[0] and own.is_near[0]))

    def _judge_unlabelled(self, columns: list[Array]) -> None:
        """Rows whose labels are all empty, or else the last row, whatever its label."""
        sheet, has_numbers = self._sheet, ~np.isnan(columns).all(0)
        labels = [
            sheet.is_filled(i, slice(None)) for i in sheet.labelling if i < max(sheet.measures)
        ]
        is_suspect = has_numbers & ~np.any(labels, axis=0) & bool(labels)
        if lack_labels := 0 < 2 * is_suspect.sum() <= has_numbers.sum():
            own, rows = weigh(columns, is_suspect), np.flatnonzero(is_suspect)
            are_subtotals = len(rows) > 1 and own.sums_block.all()
            is_foot = (
                own.is_last & (own.sums_table | own.averages) & (own.sums_table & own.is_last).any()
            )
            self._is_total[rows] = are_subtotals | is_foot
            self._is_doubtful[rows] |= is_foot & (own.summands.max() < 3 and not are_subtotals)
        if not lack_labels or not self._is_total.any():
            last = np.flatnonzero(has_numbers)[-1]
            own = weigh(columns, np.arange(len(sheet.lines)) == last)
            self._is_doubtful[last] |= own.summands[0] >= _SUMMANDS_BEYOND_CHANCE

    def _question(self) -> BayesrunError:
        """It lists every likely total, since the answer takes the place of this search."""
        sheet, listed = self._sheet, list[int | str]()
        is_unlisted = self._is_total | self._is_doubtful
        for label, rows in (item for group in self._groups for item in group.labels.items()):
            if is_unlisted[rows].all():
                listed.append(label)
                is_unlisted[rows] = False
        listed += sheet.lines[is_unlisted].tolist()
        row = int(np.flatnonzero(self._is_doubtful)[-1])
        shown = ", ".join(filter(None, sheet.cells(row)))[:60]
        more = " and the others like them" * (len(listed) > _MOST_LISTED)
        return BayesrunError(
            f"{sheet.unit} {sheet.lines[row]} ({shown}) could be an observation or a total: its "
            f"numbers do not settle it. To leave out the totals, set observations.totals: "
            f"{listed[:_MOST_LISTED]}{more}.{self._hint} "
            "If every row is an observation, set it to []."
        )
