"""Kleene's three-valued logic, in which NaN is a condition that is undefined.

So `log(x) < 1` is undefined for a negative x, and `x > 0 and log(x) < 1` is false.
"""

from functools import reduce

import numpy as np

from bayesrun.arrays import Array, Values


def is_true(condition: Values) -> Array:
    condition = np.asarray(condition)
    return condition if condition.dtype == bool else np.asarray(np.abs(condition) > 0)


def unless_undefined(result: Values, operand: Values) -> Values:
    is_undefined = np.isnan(operand)
    return np.where(is_undefined, np.nan, result) if is_undefined.any() else result


def choose(condition: Array, if_true: Array, if_false: Array) -> Values:
    return unless_undefined(np.where(condition, if_true, if_false), condition)


def all_of(*conditions: Array) -> Values:
    return reduce(lambda a, b: _settled_by(False, (a == 0) | (b == 0), a, b), conditions)


def one_of(*conditions: Array) -> Values:
    return reduce(lambda a, b: _settled_by(True, is_true(a) | is_true(b), a, b), conditions)


def _settled_by(outcome: bool, is_settled: Array, a: Array, b: Array) -> Values:
    is_undefined = (np.isnan(a) | np.isnan(b)) & ~is_settled
    result = is_settled == outcome
    return np.where(is_undefined, np.nan, result) if is_undefined.any() else result
