"""How far rounding may have moved a value from the decimal that it stands for.

Comparisons allow for that much, so that 0.1 + 0.2 == 0.3, and for no more, so that the
timestamps 1700000000.000 and 1700000000.001 differ. The bounds are a running error analysis.
"""

import ast
from typing import Any

import numpy as np

from bayesrun.arrays import Array

_EPSILON = float(np.finfo(float).eps)
_MOST = 1e-3
"""Whole numbers never count as equal, however large."""
_NOISE = 1e-9
"""A small number may have been worked out, in a spreadsheet say. Its noise stays under this."""


def _last_digits(values: Array, share: float) -> Any:
    size = np.abs(values)
    return np.clip(share * size, 0, np.clip(_EPSILON / 2 * size, _NOISE, _MOST))


def of_given(values: Array) -> Any:
    """For a constant, a cell of the data, or a value of an axis."""
    return np.where(values == np.rint(values), 0.0, _last_digits(values, 1e-13))


def of_computed(values: Array) -> Any:
    """For the result of steps that are not followed one by one."""
    return np.minimum(1e-12 * np.abs(values), _MOST)


def of_arithmetic(
    operator: ast.operator, result: Array, left: tuple[Array, Array], right: tuple[Array, Array]
) -> Any:
    """`left` and `right` are each a value and its bound."""
    (a, a_bound), (b, b_bound) = left, right
    own = _EPSILON / 2 * np.abs(result)
    match operator:
        case ast.Add() | ast.Sub():
            return own + a_bound + b_bound
        case ast.Mult():
            return own + a_bound * np.abs(b) + b_bound * np.abs(a)
        case ast.Div():
            return own + (a_bound + b_bound * np.abs(result)) / np.abs(b)
    return of_computed(result)


def difference(left: tuple[Array, Array], right: tuple[Array, Array]) -> Any:
    """left - right, but 0 where they differ only by rounding."""
    (a, a_bound), (b, b_bound) = left, right
    gap = np.subtract(a, b, dtype=float)
    slack = np.minimum(a_bound, _MOST) + np.minimum(b_bound, _MOST)
    return np.where((np.abs(gap) <= slack) | (a == b), 0.0, gap)


def cancel(total: Array, operand: Array) -> Any:
    """A sum, but 0 where only its operands' rounding is left."""
    return np.where(np.abs(total) < 2 * _last_digits(operand, 5e-16), 0.0, total)


def floor(values: Array) -> Any:
    """So that floor(0.3 / 0.1) is 3."""
    return np.floor(values + np.where(values == np.rint(values), 0.0, _last_digits(values, 1e-13)))


def are_equal(a: Array, b: Array) -> Any:
    return difference((a, of_given(a)), (b, of_given(b))) == 0
