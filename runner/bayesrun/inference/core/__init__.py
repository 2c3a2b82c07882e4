"""A Grid of hypotheses, the Posterior on it as a product of Factors, and a Marginal."""

from bayesrun.inference.core.factor import Factor, profile, volumes
from bayesrun.inference.core.grid import Axis, Dimension, Grid
from bayesrun.inference.core.marginal import Marginal
from bayesrun.inference.core.posterior import Posterior

__all__ = ["Axis", "Dimension", "Factor", "Grid", "Marginal", "Posterior", "profile", "volumes"]
