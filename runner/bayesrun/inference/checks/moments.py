"""Words the warnings for means, sds and probabilities that have no value."""

import math
from collections.abc import Collection, Iterator, Mapping

import numpy as np

from bayesrun.inference.checks import Finding
from bayesrun.inference.core import Grid
from bayesrun.inference.prediction.predictive import Predictive
from bayesrun.inference.summaries.quantity import Quantity
from bayesrun.inference.summaries.summary import Summary

_ADVICE = "add data, or use a prior that gives such values less weight"


def missing_moments(
    found: Mapping[str, Quantity], summaries: Mapping[str, Summary], grid: Grid
) -> Iterator[Finding]:
    advice = f"Rely on the median and the interval, {_ADVICE}."
    for name, quantity in found.items():
        mean, sd = summaries[name].mean, summaries[name].sd
        if mean is None or sd is None or not math.isnan(sd):
            continue
        what = f"mean and sd of {name} have" if math.isnan(mean) else f"sd of {name} has"
        if quantity.kind == "condition":
            message = (
                f"The probability of {name} has no value, because derived.{name} is undefined on "
                "hypotheses that have some probability. Use where() to say what it is there."
            )
        elif quantity.moments.is_undefined:
            message = (
                f"The {what} no finite value, because derived.{name} is infinite or undefined on "
                "hypotheses that have some probability. Leave those out of the space, or use "
                "where()."
            )
        elif math.isnan(quantity.moments.sd):
            message = f"The {what} no limit as {_extremes(quantity.axes, grid)}. {advice}"
        else:
            message = (
                f"The {what} no value that settles, since rare hypotheses make {name} huge, as "
                f"when it divides by something near 0. {advice}"
            )
        yield Finding("no-limit", message)


def missing_predicted_mean(predictive: Predictive, grid: Grid) -> Iterator[Finding]:
    axes = frozenset().union(*(rows.axes for rows in predictive.terms))
    own = [each.means["mean"] for each in predictive.conditionals if "mean" in each.means]
    has_own = any(np.isfinite(means).any() for means in own)
    if has_own and grid.outermost(axes) is not None and not np.isfinite(predictive.means["mean"]):
        message = f"The mean of the next observation has no limit as {_extremes(axes, grid)}."
        yield Finding("no-limit", f"{message} Rely on the interval, {_ADVICE}.")


def _extremes(axes: Collection[str], grid: Grid) -> str:
    names = " and ".join(
        name for name, axis in grid.axes.items() if name in axes and axis.is_chosen
    )
    return f"ever more extreme values of {names} are counted"
