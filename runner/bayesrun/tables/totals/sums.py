"""Whether the numbers of some suspected rows are sums or averages of the other rows'."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from bayesrun.arrays import Array

_NEAR = 1.5
"""A total that misses its sum by under this factor may be stale, or have hidden parts."""


class Comparison:
    """One column's suspects beside its other rows. Each array has an entry for each suspect.

    A block is the ordinary rows above a suspect, or below it, up to the next suspect.
    """

    def __init__(self, column: Array, is_suspect: Array) -> None:
        self._is_suspect, self._rows = is_suspect, np.flatnonzero(is_suspect)
        own, ordinary = column[self._rows], column[~is_suspect & ~np.isnan(column)]
        low, high = (ordinary.min(), ordinary.max()) if len(ordinary) else (np.nan, np.nan)
        sums, sizes = self._add_up(np.nan_to_num(column)), self._add_up(~np.isnan(column))
        summands, gaps = self._add_up(np.nan_to_num(column) != 0), self._add_up(np.isnan(column))
        # Rounded parts miss their rounded total by about half a unit times the root of their count.
        slack = 1e-9 * np.abs(own) + _last_place(ordinary) * np.sqrt(summands + 1) / 2
        is_sum = (np.abs(own - sums) <= slack) & (sizes > 0)
        with np.errstate(all="ignore"):
            means, ratios = sums / sizes, own / sums
        shown = np.min([np.where(own.round(d) == own, d, 9) for d in range(10)], axis=0)
        is_mean = np.abs(own - means) <= 0.5001 * 10.0**-shown + 1e-9 * np.abs(own)
        is_near = (ratios > 1 / _NEAR) & ((ratios < _NEAR) | (gaps > 0)) & (sizes + gaps > 1)

        self.has_number = ~np.isnan(own)
        self.summands = np.where(is_sum[:2], summands[:2], 0).max(0)
        """How many values other than 0 it sums, if it sums the table."""
        self.sums_table = self.summands > 1
        self.sums_block = (is_sum & (summands > 1))[2:].any(0)
        self.fits = is_sum.any(0)
        self.averages = (is_mean & (sizes > 1)).any(0) & (high > low)
        self.is_near = is_near.any(0)
        self.is_half = np.isclose(ratios[0], 0.5)
        self.is_largest = (own >= high) & (own > 0)
        self.is_odd = self.has_number & ~self.fits & ~self.is_near & ((own < low) | (own > high))
        """It is neither a sum nor a rate."""

    def _add_up(self, values: Array) -> Array:
        """Over the ordinary rows, all the other rows, the block above and the block below."""
        running = np.cumsum(values * ~self._is_suspect)
        blocks = np.diff([0, *running[self._rows], running[-1]])
        ordinary = np.full(len(self._rows), running[-1])
        return np.array([ordinary, values.sum() - values[self._rows], blocks[:-1], blocks[1:]])


class Evidence:
    """Of all columns together, for each suspect. One column that adds up is enough, if each of
    the others does or could be a rate."""

    def __init__(self, columns: Sequence[Array], suspects: Array) -> None:
        is_suspect = np.zeros(len(columns[0]), np.bool_)
        is_suspect[suspects] = True
        compared = [Comparison(column, is_suspect) for column in columns]

        def in_any(name: str) -> Array:
            return np.asarray(np.any([getattr(column, name) for column in compared], axis=0))

        is_sound = ~in_any("is_odd")
        ordinary_so_far = np.cumsum(~np.isnan(columns).all(0) & ~is_suspect)
        in_every = np.all([column.fits | ~column.has_number for column in compared], axis=0)
        self.has_numbers = in_any("has_number")
        self.is_first = ordinary_so_far[is_suspect] == 0
        self.is_last = ordinary_so_far[is_suspect] == ordinary_so_far[-1]
        """No ordinary row with a number stands above it; or below it."""
        self.sums_table = in_any("sums_table") & is_sound
        self.sums_block = in_any("sums_block") & is_sound
        self.fits = (self.sums_table | self.sums_block | in_every) & is_sound & in_any("fits")
        """It does either, though perhaps with only one value to sum, or none."""
        self.averages = in_any("averages") & is_sound
        self.is_near = in_any("is_near") & is_sound
        self.sums_a_column = in_any("sums_table")
        """Whatever its other columns do."""
        self.is_half = in_any("is_half")
        self.is_largest = in_any("is_largest")
        self.summands = np.sum([column.summands for column in compared], axis=0) * in_every
        """In all columns together, if it sums the table in every one. Else 0."""

    def of(self, suspects: Array) -> "Evidence":
        part = copy(self)
        vars(part).update({name: values[suspects] for name, values in vars(self).items()})
        return part


def sum_the_rest_together(columns: Sequence[Array], rows: Array) -> bool:
    """As the rows for "All" regions do, wherever each year's stands."""
    agree = [
        np.isclose(2 * np.nansum(column[rows]), np.nansum(column), rtol=1e-9, atol=0)
        and np.nan_to_num(column[rows]).max() > np.nan_to_num(np.delete(column, rows)).max()
        for column in columns
        if 3 * len(rows) <= len(column)
    ]
    return bool(agree) and 2 * sum(agree) >= len(agree)


def _last_place(values: Array) -> float:
    """The unit of the last decimal place shown. 0 for whole numbers, whose sums are exact."""
    places = next((d for d in range(10) if (values.round(d) == values).all()), 0)
    return 10.0**-places if places else 0.0
