"""A quantity's distribution as a short curve, placed where the mass is."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from bayesrun.inference.quantities import Quantity

MOST_POINTS = 200
_BINS = 60
_MOST_BARS = 30


@dataclass(frozen=True)
class Curve:
    kind: Literal["labels", "probability", "density"]
    x: list[float] | list[str]
    y: list[float]


def curve(quantity: Quantity, labels: list[str]) -> Curve:
    found = quantity.distribution
    values, mass = found.values, found.probabilities
    if quantity.kind != "number":
        names = labels if quantity.kind == "label" else ["false", "true"]
        return Curve("labels", [names[int(code)] for code in values], mass.tolist())
    first, last = np.searchsorted(values, [np.finfo(float).min, np.inf])
    is_density = quantity.continuous and last - first > 1
    if last - first > _MOST_BARS:
        cumulative = np.cumsum(mass[first:last])
        marks = np.searchsorted(cumulative, np.array([2e-4, 0.02, 0.98, 1 - 2e-4]) * cumulative[-1])
        least, low, high, most = values[first + marks]
        ends = max(least, low - (high - low) / 2), min(most, high + (high - low) / 2)
        margin = (ends[1] - ends[0]) / 20
        start, stop = np.searchsorted(values, [ends[0] - margin, ends[1] + margin])
        first, last = max(start - 2, first), min(stop + 3, last)
    if is_density and not quantity.is_axis:
        edges = np.linspace(values[first], values[last - 1], _BINS + 1)
        below = np.interp(
            edges, values[first:last], np.cumsum(mass[first:last]) - mass[first:last] / 2
        )
        middles = (edges[1:] + edges[:-1]) / 2
        return Curve("density", middles.tolist(), (np.diff(below) / np.diff(edges)).tolist())
    picks = np.arange(first, last) if last - first <= MOST_POINTS else _spread(mass, first, last)
    heights = mass[picks] if found.widths is None else mass[picks] / found.widths[picks]
    if is_density:
        after, before = np.minimum(picks + 1, len(values) - 1), np.maximum(picks - 1, 0)
        if found.widths is None or found.widths is values:
            heights = mass[picks] / ((values[after] - values[before]) / (after - before))
    return Curve(
        "density" if is_density else "probability", values[picks].tolist(), heights.tolist()
    )


def _spread(mass: np.ndarray, first: int, last: int) -> np.ndarray:
    """Evenly spaced indices, with the peak and its neighbours, so that a cliff stays a cliff."""
    peak = first + int(mass[first:last].argmax())
    even = np.linspace(first, last - 1, MOST_POINTS - 3).round().astype(int)
    return np.union1d(even, np.clip([peak - 1, peak, peak + 1], first, last - 1))
