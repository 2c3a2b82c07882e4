"""Array types, and the few log-space operations that several layers share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Values: TypeAlias = Array | Any
"""What a formula over arrays gives: an array or a scalar, which NumPy's stubs cannot foretell."""
Arrays: TypeAlias = Mapping[str, Array]


@dataclass(frozen=True)
class Scope:
    """What an expression can refer to. All the arrays broadcast together."""

    values: Arrays = field(default_factory=dict)
    """Of axes, columns and derived quantities, by name."""
    labels: Arrays = field(default_factory=dict)
    """The number that stands for each label or date in quotes."""
    positions: Arrays = field(default_factory=dict)
    """Each cell's place along the axes that a lookup table follows."""

    def with_values(self, values: Arrays) -> "Scope":
        return Scope({**self.values, **values}, self.labels, self.positions)

    def map(self, change: Callable[[Array], Array]) -> "Scope":
        return Scope(
            map_arrays(change, self.values), self.labels, map_arrays(change, self.positions)
        )


def map_arrays(change: Callable[[Array], Array], arrays: Arrays) -> dict[str, Array]:
    return {name: change(values) for name, values in arrays.items()}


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
