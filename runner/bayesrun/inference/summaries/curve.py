"""A quantity's distribution as a short curve, placed where the mass is."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from bayesrun.arrays import Array
from bayesrun.inference.core import Marginal
from bayesrun.inference.core.sums import at_shares
from bayesrun.inference.summaries.quantity import Quantity

MOST_POINTS = 200
MOST_BARS = 30
_BINS = 60


@dataclass(frozen=True)
class Curve:
    kind: Literal["labels", "probability", "density"]
    x: list[float] | list[str]
    y: list[float]
    log: bool = False
    """True if x is spaced by ratios. A density is still per unit of x."""


def curve(
    quantity: Quantity, span: tuple[float, float] | None = None, marginal: Marginal | None = None
) -> Curve:
    """`span` is the range to cover, by default where the mass is. `marginal` replaces its own."""
    if quantity.kind != "number":
        chances = quantity.chances(marginal)
        return Curve("labels", list(chances), list(chances.values()))
    found, log = (marginal or quantity.outline).finite(), quantity.is_log_spaced
    values, mass = found.values, found.probabilities
    if not len(values):
        return Curve("probability", [], [])
    part = covering(values, span or mass_span(found, log))
    is_a_density = quantity.continuous and (quantity.is_axis or found.widths is not None)
    if quantity.continuous and not is_a_density and len(values) > MOST_BARS:
        return _histogram(values[part], mass[part], span)
    picks = part.start + _picks(values[part], mass[part], log)
    heights = found.part(picks).heights
    if not (is_a_density and len(values) > 1):
        return Curve("probability", values[picks].tolist(), heights.tolist())
    after, before = np.minimum(picks + 1, len(values) - 1), np.maximum(picks - 1, 0)
    spacing = (values[after] - values[before]) / (after - before)
    # Widths are right only up to a common factor.
    unit = spacing if found.widths is None else np.median(spacing / found.widths[picks])
    unit = 1 if found.interpolated else unit
    return Curve("density", values[picks].tolist(), (heights / unit).tolist(), log)


def mass_span(marginal: Marginal, log: bool) -> tuple[float, float]:
    """The range that holds nearly all the mass, without the end of a long tail."""
    values = marginal.values
    if len(values) <= MOST_BARS:
        return float(values[0]), float(values[-1])
    marks = at_shares(marginal.probabilities, 2e-4, 0.02, 0.98, 1 - 2e-4)
    least, low, high, most = np.log(values[marks]) if log else values[marks]
    start, stop = max(least, low - (high - low) / 2), min(most, high + (high - low) / 2)
    ends = np.array([start, stop]) + np.array([-1, 1]) * (stop - start) / 20
    start, stop = np.exp(ends) if log else ends
    # A posterior on a few values still shows their neighbours.
    before, after = values[np.clip(marks[1:3] + np.array([-2, 2]), 0, len(values) - 1)]
    return float(max(min(start, before), values[0])), float(min(max(stop, after), values[-1]))


def covering(values: Array, span: tuple[float, float]) -> slice:
    """The fewest values that reach both ends of the span, as far as there are any."""
    first = int(np.searchsorted(values, span[0], "right")) - 1
    return slice(max(first, 0), min(int(np.searchsorted(values, span[1])) + 1, len(values)))


def _picks(values: Array, mass: Array, log: bool) -> Array:
    """Spread both by value and by mass, so that no peak is missed and a cliff stays a cliff."""
    if len(values) <= MOST_POINTS:
        return np.arange(len(values))
    even = (np.geomspace if log else np.linspace)(values[0], values[-1], MOST_POINTS - 69)
    by_mass = at_shares(mass, np.linspace(0, 1, 62)[1:-1])
    edges = np.array([mass.argmax(), *at_shares(mass, 1e-12, 1 - 1e-12)])
    picks = [np.searchsorted(values, even), by_mass, edges - 1, edges, edges + 1]
    return np.unique(np.concatenate(picks).clip(0, len(values) - 1))


def _histogram(values: Array, mass: Array, span: tuple[float, float] | None) -> Curve:
    """Bins are read off a smoothed running total, so that a lattice of values leaves no comb."""
    low, high = np.clip(span or values[[0, -1]], values[0], values[-1])
    if not low < high:
        return Curve("density", [], [])
    edges = np.unique(np.linspace(low, high, _BINS + 1))
    below = np.interp(edges, values, np.cumsum(mass) - mass / 2)
    middles = edges[:-1] + np.diff(edges) / 2
    return Curve("density", middles.tolist(), (np.diff(below) / np.diff(edges)).tolist())
