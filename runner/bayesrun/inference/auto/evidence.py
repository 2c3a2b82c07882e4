"""The total of a prior over its axes' whole range, by which the evidence is divided."""

import math
from typing import NamedTuple

import numpy as np

from bayesrun.inference.auto.choose import choose_for_total
from bayesrun.inference.auto.existence import NoPosteriorError
from bayesrun.inference.core import Grid
from bayesrun.inference.terms.prior import is_flat
from bayesrun.inference.terms.target import Target
from bayesrun.model.experiment import PriorSpec
from bayesrun.model.model import Model
from bayesrun.plugin import tails
from bayesrun.plugin.binding import bind
from bayesrun.plugin.contract import Likelihood


class Total(NamedTuple):
    log: float
    """NaN if the prior is improper."""
    error: float = 0


def prior_total(model: Model, prior: PriorSpec, declared: Grid) -> Total:
    grid = Grid(tuple(declared.dimension_of[name] for name in prior.axes), declared.constants)
    axis, *others = grid.axes.values()
    if axis.is_chosen and not others and not prior.is_joint:
        spec, plugin = axis.spec, bind(prior.plugin, grid.constants, None)[0]
        if is_flat(prior):
            extent = (spec.high - spec.low) / spec.step + 1 if spec.step else spec.high - spec.low
            return Total(math.log(extent) if extent < math.inf else math.nan)
        if isinstance(plugin, Likelihood) and plugin.has_tails and not spec.step:
            low, high = np.array([[spec.low], [spec.high]], dtype=float)
            return Total(tails.log_between(plugin, low, high).item())
    try:
        chosen = choose_for_total(Target(model, (), [prior]), grid)
    except NoPosteriorError:
        return Total(math.nan)
    return Total(chosen.posterior.log_total.item(), chosen.accuracy.largest("log_evidence"))
