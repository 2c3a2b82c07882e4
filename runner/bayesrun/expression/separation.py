"""Writes an expression as the sum over k of g_k(axes) h_k(columns), as a regression's mean is.

Its value for every row and cell is then one matrix product.
"""

import ast
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from bayesrun.arrays import Array, Scope
from bayesrun.expression.evaluation import Compiled, compile_tree
from bayesrun.expression.syntax import names_in

_Product: TypeAlias = tuple[ast.expr, ast.expr]
_ONE = ast.Constant(1)
_MOST_PRODUCTS = 64


@dataclass(frozen=True)
class Separated:
    of_axes: list[Compiled]
    of_columns: list[Compiled]
    is_linear: bool
    """Whether each g_k is an axis or a constant."""

    def coefficients(self, scope: Scope) -> Array:
        """Each g_k, along the first dimension."""
        return _stacked(self.of_axes, scope)

    def design(self, scope: Scope, rows: int) -> Array:
        """The matrix of each row's h_k."""
        columns = _stacked(self.of_columns, scope).reshape(len(self.of_columns), -1)
        return np.broadcast_to(columns, (len(columns), rows)).T


def _stacked(parts: list[Compiled], scope: Scope) -> Array:
    return np.array(np.broadcast_arrays(*(part(scope) for part in parts)), dtype=float)


def separate(tree: ast.expr, axes: frozenset[str]) -> Separated | None:
    if not (products := _products(tree, axes)):
        return None
    of_axes, of_columns = ([compile_tree(p[side], False) for p in products] for side in (0, 1))
    return Separated(
        of_axes, of_columns, all(isinstance(g, ast.Name | ast.Constant) for g, _ in products)
    )


def _products(node: ast.expr, axes: frozenset[str]) -> list[_Product]:
    """Empty if the node cannot be separated."""
    names = names_in(node)
    if not names & axes:
        return [(_ONE, node)]
    if names <= axes:
        return [(node, _ONE)]
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return _negated(_products(node.operand, axes))
    if not isinstance(node, ast.BinOp):
        return []
    left, right, operator = _products(node.left, axes), _products(node.right, axes), node.op
    if not 0 < len(left) * len(right) <= _MOST_PRODUCTS:
        return []
    if isinstance(operator, ast.Add | ast.Sub):
        return left + (right if isinstance(operator, ast.Add) else _negated(right))
    if isinstance(operator, ast.Mult) or (isinstance(operator, ast.Div) and len(right) == 1):
        return [
            (_joined(g, operator, other_g), _joined(h, operator, other_h))
            for g, h in left
            for other_g, other_h in right
        ]
    return []


def _joined(left: ast.expr, operator: ast.operator, right: ast.expr) -> ast.expr:
    if right is _ONE:
        return left
    is_trivial = left is _ONE and isinstance(operator, ast.Mult)
    return right if is_trivial else ast.BinOp(left, operator, right)


def _negated(products: list[_Product]) -> list[_Product]:
    return [(g, ast.UnaryOp(ast.USub(), h)) for g, h in products]
