"""Which suspected rows are totals, which are observations, and which must be asked about."""

import re
from collections.abc import Sequence

import numpy as np

from bayesrun.arrays import Array
from bayesrun.errors import BayesrunError
from bayesrun.tables.totals.sheet import Sheet
from bayesrun.tables.totals.sums import Evidence, sum_the_rest_together
from bayesrun.tables.totals.suspects import Suspects, find_suspects

_SUMMANDS_WITH_NO_LABEL = 3
"""A last row that lacks a label is a total if it sums this many values. 1, 2, 3 is too common."""
_SUMMANDS_BEYOND_CHANCE = 4
"""With no word to go by, a last row must be the sum of this many values to raise a doubt."""
_MOST_LISTED = 30


def find_totals(sheet: Sheet, stated: Sequence[int | str] | None) -> tuple[Array, list[str]]:
    """Which rows are totals, and a note on them. `stated` are any that the user has listed."""
    if stated is None and (len(sheet.lines) < 2 or not sheet.measures):
        stated = []
    is_total = _Inquiry(sheet).totals() if stated is None else _stated(sheet, stated)
    return is_total, _note(sheet.lines[is_total], sheet.unit)


def _note(lines: Array, unit: str) -> list[str]:
    listed = ", ".join(map(str, lines[:5])) + ", ..." * (len(lines) > 5)
    if len(lines) == 1:
        return [f"{unit} {listed} was left out as a total"]
    return [f"{len(lines):,} {unit}s were left out as totals: {listed}"] if len(lines) else []


def _stated(sheet: Sheet, stated: Sequence[int | str]) -> Array:
    lines = [item for item in stated if isinstance(item, int)]
    is_total = np.isin(sheet.lines, lines)
    if len(absent := np.setdiff1d(lines, sheet.lines[is_total])):
        raise BayesrunError(
            f"observations.totals lists {sheet.unit} {absent[0]}, which holds no data."
        )
    if labels := "|".join(re.escape(item) for item in stated if isinstance(item, str)):
        for column in range(sheet.width):
            for rows in sheet.rows_labelled(column, rf"(?i)(?:{labels})[\s:*]*").values():
                is_total[rows] = True
    return is_total


class _Inquiry:
    def __init__(self, sheet: Sheet) -> None:
        self._sheet, count = sheet, len(sheet.lines)
        self._is_total, self._is_doubtful = np.zeros(count, np.bool_), np.zeros(count, np.bool_)
        self._groups = find_suspects(sheet)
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

    def _judge_labelled(self, columns: dict[int, Array]) -> None:
        for group in self._groups:
            if list(columns) == [group.column]:
                self._read_totals_among_numbers(group.rows, columns[group.column])
        measures = list(columns.values())
        suspects = np.unique(np.concatenate([group.rows for group in self._groups]))
        evidence = Evidence(measures, suspects)
        for group in sorted(self._groups, key=lambda group: group.family == "statistic"):
            rows = group.rows
            own = evidence.of(np.searchsorted(suspects, rows))
            if group.family == "statistic":
                self._judge_statistics(group, rows[own.is_last], suspects[evidence.is_last])
            elif _all_are_totals(group, own, measures):
                self._is_total[rows] = True
            else:
                self._judge_mixed(group, own)

    def _read_totals_among_numbers(self, rows: Array, values: Array) -> None:
        for row in rows[:_MOST_LISTED]:
            values[row] = self._sheet.number_among_words(row)
            if np.isnan(values[row]) and row == len(values) - 2:  # The total may stand below it.
                self._is_doubtful[row:] = True

    def _judge_statistics(self, group: Suspects, rows: Array, foot: Array) -> None:
        """At the table's foot they are believed beside a total or an average. Max is a name too."""
        if (self._is_total | self._is_doubtful)[foot].any():
            self._is_total[rows] = True
        elif group.say("median|sd|stdev"):
            self._is_doubtful[rows] = True

    def _judge_mixed(self, group: Suspects, own: Evidence) -> None:
        """Rows that are not all borne out are most often a category, though a total may end it."""
        rows, is_recurring = group.rows, len(own.fits) > 1
        if own.is_half[-1] and own.is_last[-1]:
            self._hint = " The other rows add up to twice as much, so list their subtotals too."
        if own.sums_table[-1] and own.is_last[-1] and group.family != "mean":
            self._is_total[rows[-1]] = True
            own = own.of(np.arange(len(rows) - 1))
        if len(own.fits):
            is_doubtful = _may_be_subtotals if is_recurring else _may_be_a_total
            self._is_doubtful[rows] |= group.say("grand|sub-? ?totals?") or is_doubtful(group, own)

    def _judge_unlabelled(self, columns: list[Array]) -> None:
        """Rows whose labels are all empty, or else the last row, whatever its label."""
        sheet = self._sheet
        with_numbers = np.flatnonzero(~np.isnan(columns).all(0))
        leading = [index for index in sheet.labelling if index < max(sheet.measures)]
        has_label = np.any([sheet.is_filled(index, with_numbers) for index in leading], axis=0)
        rows = with_numbers[~has_label] if leading else with_numbers[:0]
        if 0 < 2 * len(rows) <= len(with_numbers):
            own = Evidence(columns, rows)
            if len(rows) > 1 and own.sums_block.all():
                self._is_total[rows] = True
            elif (own.sums_table & own.is_last).any():
                is_sure = own.summands.max() >= _SUMMANDS_WITH_NO_LABEL
                verdict = self._is_total if is_sure else self._is_doubtful
                verdict[rows[own.is_last & (own.sums_table | own.averages)]] = True
        if not self._is_total.any():
            last = with_numbers[-1:]
            summands = Evidence(columns, last).summands
            self._is_doubtful[last] |= summands >= _SUMMANDS_BEYOND_CHANCE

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


def _all_are_totals(group: Suspects, own: Evidence, columns: list[Array]) -> bool:
    is_single = len(own.fits) == 1
    if is_single and not (own.is_first[0] or own.is_last[0]):
        return False
    if group.family == "mean":
        return bool(own.averages.all())
    if own.fits.all() and (own.sums_table | own.sums_block).any():
        return True
    if not is_single:
        return sum_the_rest_together(columns, group.rows)
    if not (group.is_bare and group.names_rows) or group.family == "all":
        return False
    # A plain Total among names needs less: it may sum zeros, or give the overall average.
    is_borne_out = own.fits[0] or (own.averages[0] and own.is_last[0])
    return bool(not own.has_numbers[0] or (group.family == "total" and is_borne_out))


def _may_be_subtotals(group: Suspects, own: Evidence) -> bool:
    proven = own.averages if group.family == "mean" else own.sums_block
    if group.family == "sum":  # A season as often as not, so it takes more to raise a doubt.
        return bool(2 * proven.sum() > len(proven))
    return bool(2 * proven.sum() >= len(proven) or own.is_near.all())


def _may_be_a_total(group: Suspects, own: Evidence) -> bool:
    """For a lone row that is out of place, or does not add up, as when rows were removed."""
    family, is_last = group.family, own.is_last[0]
    if own.sums_table[0] or (own.sums_block[0] and family in ("total", "sum")):
        return True
    if not own.has_numbers[0]:
        return False
    if family == "mean":
        return bool(group.is_bare and (is_last or own.averages[0]))
    if not (is_last or (own.is_first[0] and group.names_rows)):
        return False
    if group.is_bare and group.names_rows and (family == "total" or (family == "all" and is_last)):
        return True
    is_plausible = group.is_bare or family == "total" or own.is_near[0]
    return bool(own.sums_a_column[0] or (own.is_largest[0] and is_plausible))
