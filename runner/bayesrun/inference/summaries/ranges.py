"""For an `auto` axis, a plain range that a user could have declared in its place."""

import math

import numpy as np

from bayesrun.inference.core.sums import at_shares
from bayesrun.inference.summaries.quantity import Quantity
from bayesrun.inference.summaries.summary import rounded
from bayesrun.model.axis import AxisSpec

_LEFT_OUT = 1e-5
"""Of the mass and of the variance, at each end."""
_POINTS_A_QUARTILE, _FEWEST, _MOST = 20, 101, 100_001


def plain_range(quantity: Quantity, spec: AxisSpec) -> dict[str, float]:
    marginal, moments = quantity.marginal, quantity.moments
    values, weights = marginal.values, marginal.probabilities
    if moments.sd > 0:
        weights = weights * (1 + ((values - moments.mean) / moments.sd) ** 2)
    low, high = values[at_shares(weights, _LEFT_OUT, 1 - _LEFT_OUT)].tolist()
    if spec.step:
        ends = {"start": low, "stop": high}
        return {key: rounded(end) for key, end in ends.items() if getattr(spec, key) == "auto"}
    is_log = spec.spacing == "log"
    unit = 10.0 ** (math.floor(math.log10(max(high - low, abs(high) * 1e-12, 1e-300))) - 1)
    low = low if is_log else max(math.floor(low / unit) * unit, spec.low)
    high = min(math.ceil(high / unit) * unit, spec.high)
    marks = np.array([low, high, *marginal.at_shares(0.25, 0.5, 0.75)])
    gaps = np.diff(np.log(marks) if is_log else marks)
    points = np.nan_to_num(_POINTS_A_QUARTILE * gaps[0] / gaps[2:].min()).clip(_FEWEST, _MOST)
    return {"start": rounded(low, 14), "stop": rounded(high, 14), "points": int(points) | 1}
