"""Short cuts for a parameter that is a design matrix H, of the rows, times coefficients g(cell)."""

from dataclasses import replace

import numpy as np

from bayesrun.arrays import Array, Scope
from bayesrun.expression import Expression, Formula
from bayesrun.expression.separation import Separated
from bayesrun.plugin.contract import Likelihood
from bayesrun.plugin.fields import Parameter

_FEWEST_PRODUCTS = 3


def separated_parameters(family: Likelihood, axes: frozenset[str]) -> dict[str, Separated]:
    """Those that depend on both axes and columns, and can be written so."""
    found = {}
    for name, value in family:
        formula = value.formula if isinstance(value, Parameter) else None
        is_mixed = isinstance(formula, Expression) and formula.names & axes and formula.names - axes
        if is_mixed and isinstance(formula, Expression) and (parts := formula.separated(axes)):
            found[name] = parts
    return found


def triangle(design: Array, x: Array, weights: Array) -> Array | None:
    """R such that |R (g, -1)| is the root mean square of x - H g, for any g. By QR."""
    table = np.column_stack([design, x]) * np.sqrt(weights / weights.sum())[:, None]
    return np.asarray(np.linalg.qr(table, mode="r")) if np.isfinite(table).all() else None


def typical_residual(factor: Array, coefficients: Array) -> Array:
    """The root mean square residual, from `triangle` and coefficients along the first dimension."""
    residuals = factor[:, :-1] @ coefficients.reshape(len(coefficients), -1) - factor[:, -1:]
    squares = np.einsum("ij,ij->j", residuals, residuals)
    return np.asarray(np.sqrt(squares).reshape(coefficients.shape[1:]))


class MatrixProduct(Formula):
    """H g in one pass, for rows along the first dimension and points along another."""

    def __init__(self, parts: Separated, whole: Formula, column: str) -> None:
        self.names, self._parts, self._column = whole.names, parts, column

    def evaluate(self, scope: Scope) -> Array:
        coefficients, rows = self._parts.coefficients(scope), len(scope.values[self._column])
        product = self._parts.design(scope, rows) @ coefficients.reshape(len(coefficients), -1)
        return np.asarray(product.reshape(rows, *coefficients.shape[1:]))


def with_matrix_products(
    family: Likelihood, separated: dict[str, Separated], axes: frozenset[str]
) -> Likelihood:
    changed = {}
    for name, parts in separated.items():
        if len(parts.of_axes) >= _FEWEST_PRODUCTS:
            parameter = getattr(family, name)
            column = min(parameter.formula.names - axes)
            changed[name] = replace(
                parameter, formula=MatrixProduct(parts, parameter.formula, column)
            )
    return family.model_copy(update=changed)
