"""The total of a prior over its axes' whole range, by which the evidence is divided."""

import math

import numpy as np

from bayesrun.inference.auto.choose import plain_posterior
from bayesrun.inference.auto.existence import NoPosteriorError
from bayesrun.inference.core import Grid
from bayesrun.inference.terms.prior import is_flat
from bayesrun.inference.terms.target import Target
from bayesrun.model.experiment import PriorSpec
from bayesrun.model.model import Model
from bayesrun.plugin import tails
from bayesrun.plugin.binding import bind
from bayesrun.plugin.contract import Likelihood


def log_prior_total(model: Model, prior: PriorSpec, declared: Grid) -> float:
    """NaN if it is improper."""
    grid = Grid(tuple(declared.dimension_of[name] for name in prior.axes), declared.constants)
    axis, *others = grid.axes.values()
    if axis.is_chosen and not others:
        spec, plugin = (
            axis.spec,
            bind(prior.plugin, grid.constants, None)[0] if not prior.is_joint else None,
        )
        if is_flat(prior):
            extent = (spec.high - spec.low) / spec.step + 1 if spec.step else spec.high - spec.low
            return math.log(extent) if extent < math.inf else math.nan
        if isinstance(plugin, Likelihood) and not spec.step and plugin.has_tails:
            return float(
                tails.log_between(
                    plugin, np.array([spec.low], dtype=float), np.array([spec.high], dtype=float)
                )[0]
            )
    try:
        return float(plain_posterior(Target(model, (), [prior]), grid).log_total.item())
    except NoPosteriorError:
        return math.nan
