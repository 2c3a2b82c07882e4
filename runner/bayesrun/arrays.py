"""Array types, and the few log-space operations that several layers share."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Values: TypeAlias = Array | Any
"""What a formula over arrays gives: an array or a scalar, which NumPy's stubs cannot foretell."""
Scope: TypeAlias = Mapping[str, Array]
"""The value of each name that an expression may use. The arrays broadcast together."""


def log_sum(logs: Array, axis: int | tuple[int, ...]) -> Array:
    """log(sum(exp(logs))), keeping dimensions. scipy's costs an import and 100 µs a call."""
    peak = logs.max(axis, keepdims=True)
    peak[~np.isfinite(peak)] = 0
    shifted = logs - peak
    total: Array = np.log(np.exp(shifted, out=shifted).sum(axis, keepdims=True)) + peak
    return total


def log_product(factors: Array) -> Array:
    """The sum of the logs along the first dimension, at one log for sixteen factors.

    Factors must be at least 1. Where sixteen of them overflow, the result is infinite.
    """
    whole = len(factors) - len(factors) % 16
    groups = factors[:whole].reshape(16, whole // 16, *factors.shape[1:])
    total: Array = np.log(groups.prod(0)).sum(0)
    return total + np.log(factors[whole:].prod(0)) if whole < len(factors) else total


def log_difference(larger: Array, smaller: Array) -> Array:
    """log(exp(larger) - exp(smaller)), and -inf where nothing is left."""
    return np.where(larger > smaller, larger + np.log(-np.expm1(smaller - larger)), -np.inf)


def weighted_sum(weights: Array, values: Array, axis: int | tuple[int, ...]) -> Array:
    """A sum in which a value of weight 0 counts for nothing, even if it is not finite."""
    terms = weights * values
    if not np.isfinite(values).all():
        terms = np.where(weights > 0, terms, 0)
    total: Array = terms.sum(axis)
    return total
