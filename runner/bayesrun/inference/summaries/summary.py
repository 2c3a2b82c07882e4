"""What a result says of one axis or derived quantity."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from bayesrun.inference.summaries.quantity import Quantity

Value: TypeAlias = float | str
_MOST_LISTED = 1000
_FLAT_TOP = 0.01
_DERIVED_DIGITS = 13
"""Further digits of a derived value are rounding, as in 0.1 + 0.2."""


@dataclass(frozen=True)
class HighestMassSet:
    values: list[Value] | None
    """For labels."""
    ranges: list[list[Value]]
    mass: float


@dataclass(frozen=True)
class Summary:
    """None is for what does not apply, and NaN for what has no finite value."""

    mean: float | None = None
    sd: float | None = None
    median: Value | None = None
    interval: list[Value] | None = None
    mode: Value | None = None
    tied_modes: int | None = None
    hpd: HighestMassSet | None = None
    values: list[Value] | None = None
    probabilities: list[float] | None = None


def rounded(value: float, digits: int = 17) -> float:
    """To so many significant digits, and an int where it is whole."""
    number = float(value if value % 1 == 0 else f"{value:.{digits}g}")
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def summarise(quantity: Quantity, level: float, labels: list[str], slack: float) -> Summary:
    """Probabilities within the ratio `slack` of each other are tied."""
    marginal, is_label, summary = quantity.marginal, quantity.kind == "label", Summary()
    values, mass = marginal.values, marginal.probabilities

    def shown(value: float) -> Value:
        digits = 17 if quantity.is_axis else _DERIVED_DIGITS
        return labels[int(value)] if is_label else rounded(value, digits)

    if not is_label:
        median, *interval = map(shown, [*marginal.quantiles(0.5), *marginal.interval(level)])
        summary = Summary(quantity.moments.mean, quantity.moments.sd, median, interval)
    has_mode = quantity.is_axis or is_label or not quantity.continuous
    if has_mode and not marginal.within_bin and mass.sum() > level:
        summary = _with_highest(summary, quantity, level, slack, shown)
    if len(values) <= _MOST_LISTED:
        listed = [shown(value) for value in values.tolist()]
        return replace(summary, values=listed, probabilities=mass.tolist())
    return summary


def _with_highest(
    summary: Summary,
    quantity: Quantity,
    level: float,
    slack: float,
    shown: Callable[[float], Value],
) -> Summary:
    marginal = quantity.outline
    values, mass, heights = marginal.values, marginal.probabilities, marginal.heights
    modes = heights >= heights.max() * (1 - slack)
    # Points that crowd around one peak of a continuum are no tie.
    is_one_peak = marginal.interpolated and mass.sum(where=modes) < _FLAT_TOP
    mode, tied = shown(values[modes.argmax()]), 1 if is_one_peak else int(modes.sum())
    del modes, heights
    inside = marginal.highest_mass_set(level, slack)
    ends = np.flatnonzero(np.diff(inside, prepend=False, append=False)).reshape(-1, 2)
    members = [shown(value) for value in values[inside]] if quantity.kind == "label" else None
    ranges = [[shown(values[start]), shown(values[stop - 1])] for start, stop in ends]
    ranges = [[label, label] for label in members] if members else ranges
    hpd = HighestMassSet(members, ranges, mass.sum(where=inside))
    return replace(summary, mode=mode, tied_modes=tied, hpd=hpd)
