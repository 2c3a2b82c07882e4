"""How far the answer may be from the exact one, judged by the spread of independent replicates."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bayesrun.arrays import Array
from bayesrun.inference.core import Posterior
from bayesrun.inference.core.lattice import REPLICATES
from bayesrun.inference.summaries.quantity import Quantity
from bayesrun.inference.summaries.summary import Summary

Measure: TypeAlias = Literal["mean", "sd", "quantile", "probability", "log_evidence"]
TOLERANCES: dict[Measure, float] = {
    "mean": 0.01,
    "sd": 0.01,
    "quantile": 0.02,
    "probability": 0.002,
    "log_evidence": 0.02,
}
"""The first three are in posterior sds."""
AIMS: dict[Measure, float] = {measure: 0.8 * size for measure, size in TOLERANCES.items()}
"""A margin, since the estimate of an error has its own."""
FINER: dict[Measure, float] = {
    "mean": 5e-4,
    "sd": 5e-4,
    "quantile": 5e-3,
    "probability": 2e-4,
    "log_evidence": 1e-3,
}
"""What one or two connected axes aim for, while that is cheap."""
_STANDARD_ERRORS = 3
_SURE_LEVEL = 2e-4
"""A quantile whose tail probability is right to this share of itself is as good as can be."""
_DWARFS = 1.5
"""An sd of more than so many widths of the interval is no ruler for quantiles."""
_HOPELESS = 0.25
"""An sd that is less sure than this, though quantiles are sure, rests on a few extreme cells."""


@dataclass(frozen=True)
class Error:
    measure: Measure
    size: float
    quantity: Quantity | None = None

    @property
    def shortfall(self) -> float:
        return self.size / TOLERANCES[self.measure]


@dataclass(frozen=True)
class Accuracy:
    errors: Sequence[Error]
    unsettled: Mapping[str, Measure]
    """The quantities with a moment that did not settle, and the lowest such."""

    @classmethod
    def of(cls, posterior: Posterior, found: Mapping[str, Quantity], level: float) -> "Accuracy":
        errors: list[Error] = []
        unsettled: dict[str, Measure] = {}
        if totals := [each.log_total.item() for each in posterior.replicates]:
            ratios = np.exp(np.array(totals) - posterior.log_total.item())
            errors.append(Error("log_evidence", float(likely_error(ratios))))
        for name, quantity in found.items():
            own = _errors(quantity, level)
            is_settled_otherwise = not quantity.is_axis and own.get("quantile", 1) < _HOPELESS / 2
            if is_settled_otherwise and own.get("sd", 1) > _HOPELESS:
                if own.pop("sd", None):
                    unsettled[name] = "sd"
                if own.get("mean", 0) > _HOPELESS / 10:
                    unsettled[name] = "mean"
                    del own["mean"]
            errors += [Error(measure, size, quantity) for measure, size in own.items()]
        return cls(errors, unsettled)

    def with_evidence_errors(self, sizes: Iterable[float]) -> "Accuracy":
        """Those of the priors' totals, which are independent of the posterior's."""
        joined = Error("log_evidence", math.hypot(self.largest("log_evidence"), *sizes))
        return replace(self, errors=[*self.errors, joined])

    def worst(self, *, has_evidence: bool = True) -> Error | None:
        errors = (error for error in self.errors if error.quantity or has_evidence)
        return max(errors, key=lambda error: error.shortfall, default=None)

    def settled(self, name: str, summary: Summary) -> Summary:
        """Without the moments that did not settle."""
        if name not in self.unsettled:
            return summary
        return replace(
            summary, sd=math.nan, mean=math.nan if self.unsettled[name] == "mean" else summary.mean
        )

    def largest(self, measure: Measure) -> float:
        return max((error.size for error in self.errors if error.measure == measure), default=0.0)

    def shortfall(self, axes: Collection[str], aims: Mapping[Measure, float]) -> float:
        """By what factor the aims are missed, where more points on these axes would help."""
        return max(
            (
                e.size / aims[e.measure]
                for e in self.errors
                if not e.quantity or e.quantity.rests_on(axes)
            ),
            default=0,
        )


def likely_error(estimates: ArrayLike) -> Array:
    """The largest likely error in an average over replicates, which are the first dimension."""
    errors = _STANDARD_ERRORS * np.std(np.asarray(estimates), 0, ddof=1) / math.sqrt(REPLICATES)
    return np.asarray(np.nan_to_num(errors, nan=np.inf, posinf=np.inf))


def _errors(quantity: Quantity, level: float) -> dict[Measure, float]:
    if not (parts := list(quantity.replicates())):
        return {}
    if quantity.kind != "number":
        size = int(quantity.marginal.values.max()) + 1
        chances = [np.bincount(values.astype(int), mass, size) for values, mass in parts]
        return {"probability": likely_error(chances).max()}
    levels = np.array([(1 - level) / 2, 0.5, (1 + level) / 2])
    marks = quantity.marginal.quantiles(*levels)
    errors = _of_moments(quantity, parts)
    if np.isfinite(marks).all():
        below = likely_error([_below(quantity, marks, *part) for part in parts])
        if quantity.continuous:
            errors["quantile"] = _of_quantiles(quantity, levels, marks, below)
        else:
            errors["probability"] = below.max()
    return errors


def _below(quantity: Quantity, marks: Array, values: Array, mass: Array) -> Array:
    """The probability below each mark. Along a lone `auto` axis it rises evenly between values."""
    if quantity.is_lone_axis:
        return np.asarray(np.interp(marks, values, np.cumsum(mass) - mass / 2))
    return np.asarray((values <= marks[:, None]) @ mass)


def _of_moments(quantity: Quantity, parts: Sequence[tuple[Array, Array]]) -> dict[Measure, float]:
    mean, sd, sums = quantity.moments.mean, quantity.moments.sd, []
    if math.isnan(mean):
        return {}
    for values, mass in parts:
        gaps = values - mean
        sums.append([mass @ gaps, mass @ np.abs(gaps), np.sqrt(mass @ gaps**2)])
    of_mean, of_deviation, of_sd = likely_error(sums)
    least = max(quantity.resolution / 4, 1e-9 * abs(mean), 1e-300)
    if of_sd <= _HOPELESS * max(sd, least):
        return {"mean": of_mean / max(sd, least), "sd": of_sd / max(sd, least)}
    # Without an sd, the ruler is the mean absolute deviation. If that is unsure, so is the mean.
    error = max(of_mean, of_deviation) / max(np.mean(sums, 0)[1], least)
    return {"mean": error} if math.isnan(sd) else {"mean": error, "sd": of_sd / max(sd, least)}


def _of_quantiles(quantity: Quantity, levels: Array, marks: Array, of_levels: Array) -> float:
    """How far they move if their levels are off by these errors."""
    moved = np.clip([levels - of_levels, levels + of_levels], 0, 1)
    lows, highs = quantity.marginal.quantiles(*moved.ravel()).reshape(2, -1)
    rulers, width = np.full(3, quantity.moments.sd), np.ptp(marks)
    if not quantity.moments.sd < _DWARFS * width:
        # With values of both signs, a quantile near 0 has no size of its own to be judged by.
        has_both_signs = quantity.marginal.values[0] < 0 < quantity.marginal.values[-1]
        rulers = np.maximum(np.abs(marks), width / 10 * has_both_signs)
    # In a gap between peaks, or on an atom, a quantile can be no surer than its level.
    tails = np.minimum(levels, 1 - levels) * _SURE_LEVEL / TOLERANCES["quantile"]
    return float(np.fmin((highs - lows) / 2 / rulers, of_levels / tails).max())
