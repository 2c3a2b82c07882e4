"""How far the answer may be from the exact one, judged by the spread of independent replicates."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from bayesrun.arrays import Array
from bayesrun.inference.core import Posterior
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
_STANDARD_ERRORS = 2.5
_DWARFS = 1.5
"""An sd of more than so many widths of the interval is no ruler for quantiles."""
_HOPELESS = 0.25
"""A moment that is less sure than this, though quantiles are sure, rests on a few extreme cells."""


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
        errors = []
        unsettled: dict[str, Measure] = {}
        if totals := [each.log_total.item() for each in posterior.replicates]:
            errors.append(
                Error(
                    "log_evidence",
                    likely_error(np.exp(np.array(totals) - posterior.log_total.item())),
                )
            )
        for name, quantity in found.items():
            own = dict(_errors(quantity, level)) if quantity.replicates else {}
            if not quantity.is_axis and own.get("quantile", 1) < _HOPELESS / 4:
                for measure in ("sd", "mean"):
                    if own.get(measure, 0) > _HOPELESS:
                        unsettled[name] = measure
                        own = {k: v for k, v in own.items() if k not in ("sd", measure)}
            errors += [Error(measure, size, quantity) for measure, size in own.items()]
        return cls(errors, unsettled)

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

    def shortfall(self, axes: Collection[str]) -> float:
        """By what factor the tolerances are missed, where more points on these axes would help."""
        return max(
            (e.shortfall for e in self.errors if not e.quantity or e.quantity.rests_on(axes)),
            default=0,
        )


def likely_error(estimates: Sequence[float] | Array) -> float:
    """The largest likely error in the average over the replicates, which are the first dimension."""
    error = _STANDARD_ERRORS * np.std(estimates, 0, ddof=1).max() / math.sqrt(len(estimates))
    return float(error) if np.isfinite(error) else math.inf


def _errors(quantity: Quantity, level: float) -> Iterator[tuple[Measure, float]]:
    parts, marginal = quantity.replicates, quantity.marginal
    if quantity.kind != "number":
        whole = quantity.chances()
        yield (
            "probability",
            likely_error(np.array([[p.chances().get(k, 0) for k in whole] for p in parts])),
        )
        return
    moments, levels = quantity.moments, ((1 - level) / 2, 0.5, (1 + level) / 2)
    marks = marginal.quantiles(*levels)
    ruler = max(moments.scale, quantity.resolution / 4, 1e-9 * abs(moments.mean), 1e-300)
    if np.isfinite(moments.mean):
        yield "mean", likely_error([part.moments.mean for part in parts]) / ruler
    if np.isfinite(moments.sd):
        yield "sd", likely_error([part.moments.sd for part in parts]) / ruler
    if not np.isfinite(marks).all():
        return
    if not quantity.continuous:
        yield "probability", likely_error(np.array([part.marginal.cdf(marks) for part in parts]))
        return
    rulers = np.full(3, ruler)
    if not moments.sd < _DWARFS * np.ptp(marks):
        floor = np.ptp(marks) / 10 if marks[0] < 0 < marks[2] else 1e-300
        rulers = (
            np.maximum(np.abs(marks), floor) + (moments.sd if np.isfinite(moments.sd) else 0) * 1e-6
        )
    found = np.array(
        [[part.marginal.quantiles(*levels), part.marginal.cdf(marks)] for part in parts]
    )
    by_value = [likely_error(own) for own in (found[:, 0] / rulers).T]
    # In a gap between two peaks, a quantile can be no surer than the probability below it.
    tails = np.minimum(levels, levels[::-1]) * TOLERANCES["probability"] / TOLERANCES["quantile"]
    by_probability = [likely_error(own) for own in (found[:, 1] / tails).T]
    yield "quantile", float(np.minimum(by_value, by_probability).max())
