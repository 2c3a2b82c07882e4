"""Which empty cells an expression really needs, row by row.

Conditions follow Kleene's three-valued logic: `missing(x) or x > 3` needs no value of x, and
`where` needs only the branch that it takes. A name that is not among the columns is an axis,
so whatever depends on it could go either way.
"""

import ast
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from bayesrun.arrays import Array, Arrays, Scope
from bayesrun.expression.evaluation import compile_tree
from bayesrun.expression.logic import is_true
from bayesrun.expression.syntax import called, names_in, operands

_NEVER = np.zeros((), dtype=bool)


@dataclass(frozen=True)
class Gaps:
    lacking: Arrays
    """For each column, the rows that need its cell, which is empty or unreadable."""
    surely_true: Array
    surely_false: Array

    @property
    def rows(self) -> Array:
        return any_of(self.lacking.values())

    def within(self, rows: Array) -> dict[str, Array]:
        return {name: lacks & rows for name, lacks in self.lacking.items()}


NO_GAPS = Gaps({}, _NEVER, _NEVER)


def any_of(masks: Iterable[Array]) -> Array:
    return np.asarray(reduce(np.logical_or, masks, _NEVER))


def merged(lacks: Iterable[Arrays]) -> dict[str, Array]:
    found: dict[str, Array] = {}
    for lacking in lacks:
        for name, rows in lacking.items():
            found[name] = found.get(name, _NEVER) | rows
    return found


def find_gaps(node: ast.expr, scope: Scope, unreadable: Arrays) -> Gaps:
    """Columns hold NaN in empty cells. `unreadable` marks the cells that hold something else."""
    columns = scope.values
    parts = [find_gaps(operand, scope, unreadable) for operand in operands(node)]
    match node:
        case ast.BoolOp(op=op):
            return _of_logic(parts, is_and=isinstance(op, ast.And))
        case ast.UnaryOp(op=ast.Not()):
            return Gaps(parts[0].lacking, parts[0].surely_false, parts[0].surely_true)
        case ast.Name(id=name) if name in columns:
            lacking = {name: np.isnan(columns[name]) | unreadable.get(name, _NEVER)}
        case ast.Call(args=[ast.Name(id=name)]) if called(node) == "missing":
            lacking = {name: unreadable.get(name, _NEVER)}
        case ast.Call() if called(node) == "where":
            test, if_true, if_false = parts
            branches = if_true.within(~test.surely_false), if_false.within(~test.surely_true)
            lacking = merged([test.lacking, *branches])
        case _:
            lacking = merged(part.lacking for part in parts)
    if not names_in(node) <= columns.keys():
        return Gaps(lacking, _NEVER, _NEVER)
    with np.errstate(all="ignore"):
        value = np.asarray(compile_tree(node, True)(scope))
    known = ~any_of(lacking.values())
    return Gaps(lacking, known & is_true(value), known & (value == 0))


def _of_logic(parts: list[Gaps], *, is_and: bool) -> Gaps:
    """One false operand settles an `and`, and one true operand an `or`."""
    settled = any_of(part.surely_false if is_and else part.surely_true for part in parts)
    unanimous = ~any_of(~(part.surely_true if is_and else part.surely_false) for part in parts)
    lacking = merged(part.within(~settled) for part in parts)
    return Gaps(lacking, unanimous, settled) if is_and else Gaps(lacking, settled, unanimous)
