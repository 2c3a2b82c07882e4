"""The public contract for likelihoods and priors. See docs/plugins.md."""

from bayesrun.arrays import Array, Values, log_difference, log_product
from bayesrun.plugin.conformance import check_likelihood, check_prior
from bayesrun.plugin.contract import AxisInfo, Likelihood, Prior
from bayesrun.plugin.fields import (
    Count,
    Label,
    Lookup,
    NonNegative,
    Number,
    Positive,
    PositiveProbability,
    Probability,
    Range,
    Real,
)
from bayesrun.plugin.registry import register

__all__ = [
    "Array",
    "AxisInfo",
    "Count",
    "Label",
    "Likelihood",
    "Lookup",
    "NonNegative",
    "Number",
    "Positive",
    "PositiveProbability",
    "Prior",
    "Probability",
    "Range",
    "Real",
    "Values",
    "check_likelihood",
    "check_prior",
    "log_difference",
    "log_product",
    "register",
]
