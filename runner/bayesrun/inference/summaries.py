"""What a result says of one axis or derived quantity."""

import math
from typing import Any

import numpy as np

from bayesrun.arrays import Array
from bayesrun.inference.quantities import Distribution, Quantity, first_to_reach, reach

_MOST_LISTED = 1000


def plain(value: Any) -> Any:
    """A number for JSON: None unless finite."""
    return float(value) if math.isfinite(value) else None


def tidy(value: Any, digits: int = 17) -> Any:
    """A hypothesis for JSON: an int where it is whole."""
    if not math.isfinite(value):
        return None
    number = float(value if value % 1 == 0 else f"{value:.{digits}g}")
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def summarise(quantity: Quantity, level: float, labels: list[str], slack: float) -> dict[str, Any]:
    """Probabilities within the ratio `slack` of each other are tied."""
    found = quantity.distribution

    def shown(value: float) -> Any:
        if quantity.kind == "label":
            return labels[int(value)]
        return tidy(value, 17 if quantity.is_axis else 13)

    summary: dict[str, Any] = {}
    if quantity.kind != "label":
        moments = quantity.moments
        median, low, high = map(shown, quantity.quantiles([0.5, (1 - level) / 2, (1 + level) / 2]))
        mean = found.probabilities[1] if quantity.kind == "condition" else moments.mean
        summary = {"mean": plain(mean), "sd": plain(moments.sd), "median": median}
        summary["interval"] = [low, high]
    has_mode = quantity.is_axis or quantity.kind == "label" or not quantity.continuous
    if has_mode and found.exact and found.probabilities.sum() > level:
        heights = (
            found.probabilities if found.widths is None else found.probabilities / found.widths
        )
        modes = heights >= heights.max() * (1 - slack)
        summary |= {
            "mode": shown(found.values[modes.argmax()]),
            "tied_modes": int(np.count_nonzero(modes)),
        }
        del modes
        inside = _highest_mass(found, heights, level, slack)
        if quantity.kind == "label":
            members = [shown(value) for value in found.values[inside]]
            summary["hpd"] = {"values": members, "ranges": [[label, label] for label in members]}
        else:
            ends = np.flatnonzero(np.diff(inside, prepend=False, append=False)).reshape(-1, 2)
            ranges = [[shown(found.values[a]), shown(found.values[b - 1])] for a, b in ends]
            summary["hpd"] = {"ranges": ranges}
        summary["hpd"]["mass"] = float(found.probabilities.sum(where=inside))
    if len(found.values) <= _MOST_LISTED:
        summary["values"] = [shown(value) for value in found.values.tolist()]
        summary["probabilities"] = found.probabilities.tolist()
    return summary


def _highest_mass(found: Distribution, heights: Array, level: float, slack: float) -> Array:
    """The smallest set of highest values that reaches the level. Of tied values, the first."""
    mass = found.probabilities
    target = float(reach(level, len(mass)))
    if found.widths is None:
        # Values below this floor hold under 1 - level between them, so none can be needed.
        ranked = mass[mass >= (1 - level) / len(mass)]
        ranked.sort()
        ranked = ranked[::-1]
        threshold = ranked[_first_to_reach(ranked, target)]
        del ranked
    else:
        order = np.argsort(-heights)
        threshold = heights[order[_first_to_reach(mass[order], target)]]
    inside: Array = heights >= threshold * (1 - slack)
    tied = inside & (heights <= threshold * (1 + slack))
    if np.count_nonzero(tied) > 1:
        above = mass.sum(where=inside) - mass.sum(where=tied)
        last = _first_to_reach(mass, target - above, tied)
        inside[last + 1 :] ^= tied[last + 1 :]
    return inside


def _first_to_reach(mass: Array, target: float, counted: Array | None = None) -> int:
    return int(first_to_reach(mass, np.array([target]), counted)[0])
