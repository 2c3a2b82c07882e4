"""Whether the numbers of some suspected rows are sums or averages of the other rows'."""

import math
from dataclasses import dataclass

import numpy as np

from bayesrun.arrays import Array, Values


@dataclass(frozen=True)
class Evidence:
    """Each array has an entry for every row, which means something only for the suspects."""

    columns: list[Array]
    column_sums: list[float]
    has_numbers: Array
    is_first: Array
    is_last: Array
    """No ordinary row with a number stands above it; or below it."""
    is_largest: Array
    sums_table: Array
    sums_block: Array
    """It sums the rows between it and a neighbouring suspect."""
    fits: Array
    """It does either, though perhaps with only one value to sum."""
    averages_table: Array
    columns_summed: Array

    def sums_rows(self, row: int) -> bool:
        return bool(self.sums_table[row] or self.sums_block[row])

    def sums_rest_together(self, rows: Array) -> bool:
        """As the rows for "All" regions do, wherever each year's stands."""
        agree = [
            total != 0 and math.isclose(2 * np.nansum(column[rows]), total)
            for column, total in zip(self.columns, self.column_sums, strict=True)
        ]
        is_few = 3 * len(rows) <= len(self.has_numbers)
        return is_few and 2 * sum(agree) >= max(len(agree), 1) and self._exceed_rest(rows, agree)

    def _exceed_rest(self, rows: Array, agree: list[bool]) -> bool:
        summed = (column for column, agrees in zip(self.columns, agree, strict=True) if agrees)
        return all(
            np.nanmax(column[rows]) > np.nanmax(np.delete(column, rows)) for column in summed
        )


def weigh(columns: list[Array], is_suspect: Array) -> Evidence:
    """A row sums others if one column does, and each of the rest does or could be a rate."""
    count, rows = len(is_suspect), np.flatnonzero(is_suspect)
    tests = np.array([_test(column, is_suspect, rows) for column in columns], dtype=np.bool_)
    table, part, weak, average, largest, odd = tests.reshape(len(columns), 6, len(rows)).swapaxes(
        0, 1
    )
    is_sound = ~odd.any(0)
    has_numbers = np.zeros(count, np.bool_)
    for column in columns:
        has_numbers |= ~np.isnan(column)
    ordinary_so_far = np.cumsum(has_numbers & ~is_suspect)

    def spread(values: Values) -> Array:
        whole = np.zeros(count, values.dtype)
        whole[rows] = values
        return whole

    return Evidence(
        columns,
        [float(np.nansum(column)) for column in columns],
        has_numbers,
        is_first=ordinary_so_far == 0,
        is_last=ordinary_so_far == ordinary_so_far[-1],
        is_largest=spread(largest.any(0)),
        sums_table=spread(table.any(0) & is_sound),
        sums_block=spread(part.any(0) & is_sound),
        fits=spread((table | part | weak).any(0) & is_sound),
        averages_table=spread(average.any(0) & is_sound),
        columns_summed=spread(table.sum(0)),
    )


def _test(column: Array, is_suspect: Array, rows: Array) -> list[Values]:
    """For one column, at each suspect's row."""
    own, ordinary = column[rows], column[~is_suspect & ~np.isnan(column)]
    if not len(ordinary):
        return [np.zeros(len(rows), np.bool_)] * 6
    unit = _last_place(ordinary)
    filled = np.nan_to_num(column)
    parts = np.where(is_suspect, 0, filled)

    def sums_between(values: Array) -> tuple[Array, Array]:
        """Over the table, in two ways; and above and below each suspect, up to the next."""
        running = np.cumsum(values * ~is_suspect)
        blocks = np.diff([0, *running[rows], running[-1]])
        whole = [np.full(len(rows), running[-1]), values.sum() - values[rows]]
        return np.array(whole), np.array([blocks[:-1], blocks[1:]])

    (sums, block_sums), (counts, block_counts) = sums_between(filled), sums_between(filled != 0)

    def equals(sums: Array, counts: Array) -> Array:
        # Rounded parts miss their rounded total by about half a unit times the root of their count.
        slack = 1e-9 * np.abs(parts).max() + 1e-9 * np.abs(own) + unit * np.sqrt(counts + 1) / 2
        return np.asarray(np.abs(own - sums) <= slack)

    in_table, in_block = equals(sums, counts), equals(block_sums, block_counts)
    counts_above = np.cumsum(~is_suspect & ~np.isnan(column))[rows]
    mean = np.where(
        counts_above, np.cumsum(parts)[rows] / np.maximum(counts_above, 1), ordinary.mean()
    )
    is_mean = np.any([np.isclose(own, mean.round(d), 1e-6, 0) for d in range(10)], axis=0)
    is_inside = (own >= ordinary.min()) & (own <= ordinary.max())
    return [
        (in_table & (counts > 1)).any(0),
        (in_block & (block_counts > 1)).any(0),
        (in_block & (block_counts == 1)).any(0),
        is_mean & (counts_above != 1) & (np.ptp(ordinary) > 0),
        (own >= ordinary.max()) & (own > 0),
        ~np.isnan(own) & ~is_inside & ~in_table.any(0) & ~in_block.any(0),
    ]


def _last_place(values: Array) -> float:
    """The unit of the last decimal place shown. 0 for whole numbers, whose sums are exact."""
    places = next((d for d in range(10) if (values.round(d) == values).all()), 0)
    return 10.0**-places if places else 0.0
