"""From an expression's tree to a function of a scope, made of allowed NumPy calls."""

import ast
from collections.abc import Callable, Collection
from functools import reduce
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from bayesrun import times
from bayesrun.arrays import Array, Scope
from bayesrun.errors import suggest
from bayesrun.expression import logic, rounding
from bayesrun.expression.syntax import alternatives, called, operands, quoted, walk

Compiled: TypeAlias = Callable[[Scope], Any]
_Bounded: TypeAlias = Callable[[Scope], tuple[Array, Array]]
"""Gives values, and a bound on their rounding."""


def _special(name: str) -> Callable[[Array], Any]:
    def call(x: Array) -> Any:
        from scipy import special

        return getattr(special, name)(x)

    return call


_FUNCTIONS: dict[str, tuple[Callable[..., Any], int | None]] = {
    "exp": (np.exp, 1),
    "log": (np.log, 1),
    "sqrt": (np.sqrt, 1),
    "abs": (np.abs, 1),
    "min": (lambda *values: reduce(np.minimum, values), None),
    "max": (lambda *values: reduce(np.maximum, values), None),
    "where": (logic.choose, 3),
    "expit": (_special("expit"), 1),
    "logit": (_special("logit"), 1),
    "gammafn": (_special("gamma"), 1),
    "lgamma": (_special("gammaln"), 1),
    "normal_cdf": (_special("ndtr"), 1),
    "log1p": (np.log1p, 1),
    "floor": (rounding.floor, 1),
    "sin": (np.sin, 1),
    "cos": (np.cos, 1),
    "missing": (np.isnan, 1),
    "days": (lambda ticks: ticks / times.DAY, 1),
    "hours": (lambda ticks: ticks / times.HOUR, 1),
    "seconds": (lambda ticks: ticks / times.SECOND, 1),
}
_ARITHMETIC: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.Mod: np.mod,
    ast.FloorDiv: np.floor_divide,
}
_COMPARISONS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}
_ALLOWED = f"arithmetic, comparisons, and, or, not, quoted labels and {', '.join(_FUNCTIONS)}"


def compile_tree(node: ast.expr, exact: bool, derived: Collection[str] = ()) -> Compiled:
    """`derived` are the names whose values were themselves computed, with rounding."""
    match node:
        case ast.Name(id=name):
            return lambda scope: scope.values[name]
        case ast.Constant(value=str(label)):
            return lambda scope: scope.labels[label]
        case ast.Compare(ops=ops) if all(type(op) in _COMPARISONS for op in ops):
            return _comparison(node, derived)
    operation = _operation(node, exact)
    parts = [compile_tree(item, exact, derived) for item in operands(node)]

    def compiled(scope: Scope) -> Any:
        return operation(*[np.asarray(part(scope), dtype=float) for part in parts])

    if _varies(node):
        return compiled
    try:
        with np.errstate(all="ignore"):
            constant = compiled(Scope())
    except OverflowError:
        constant = np.inf
    if not np.isfinite(constant):
        raise ValueError(f"the constant {ast.unparse(node)[:60]} overflows or is undefined")
    return lambda _: constant


def _varies(node: ast.expr) -> bool:
    return any(isinstance(item, ast.Name) or quoted(item) is not None for item in walk(node))


def _comparison(node: ast.Compare, derived: Collection[str]) -> Compiled:
    tests = [_COMPARISONS[type(op)] for op in node.ops]
    sides = [_with_rounding(side, derived) for side in operands(node)]

    def compare(scope: Scope) -> Any:
        with np.errstate(all="ignore"):
            gaps = [rounding.difference(*pair) for pair in pairwise(side(scope) for side in sides)]
        pairs = zip(tests, gaps, strict=True)
        return logic.all_of(*(logic.unless_undefined(test(gap, 0), gap) for test, gap in pairs))

    return compare


def _with_rounding(node: ast.expr, derived: Collection[str]) -> _Bounded:
    if isinstance(node, ast.BinOp) and type(node.op) in _ARITHMETIC:
        if not _varies(node):
            compile_tree(node, True)  # It refuses a constant that overflows.
        operator = node.op
        left, right = (_with_rounding(side, derived) for side in (node.left, node.right))

        def calculate(scope: Scope) -> tuple[Array, Array]:
            a, b = left(scope), right(scope)
            result = _ARITHMETIC[type(operator)](a[0], b[0])
            if isinstance(operator, ast.Add | ast.Sub):
                result = rounding.cancel(result, a[0])
            return result, rounding.of_arithmetic(operator, result, a, b)

        return calculate
    compiled = compile_tree(node, True, derived)
    bound = rounding.of_given if _is_given(node, derived) else rounding.of_computed

    def evaluate(scope: Scope) -> tuple[Array, Array]:
        values = np.asarray(compiled(scope), dtype=float)
        return values, bound(values)

    return evaluate


def _is_given(node: ast.expr, derived: Collection[str]) -> bool:
    """Whether the value is only chosen among given ones, and not calculated."""
    if isinstance(node, ast.Name):
        return node.id not in derived
    if isinstance(node, ast.UnaryOp) or called(node) in ("where", "min", "max", "abs"):
        return all(_is_given(item, derived) for item in alternatives(node))
    return isinstance(node, ast.Constant)


def _operation(node: ast.expr, exact: bool) -> Callable[..., Any]:
    match node:
        case ast.Constant(value=int(number) | float(number)):
            return lambda: float(number)
        case ast.BinOp(op=ast.Add() | ast.Sub() as op) if exact:
            return lambda a, b: rounding.cancel(_ARITHMETIC[type(op)](a, b), a)
        case ast.BinOp(op=op) if type(op) in _ARITHMETIC:
            return _ARITHMETIC[type(op)]
        case ast.BinOp(op=ast.BitXor()):
            raise ValueError("write a power as **, not ^")
        case ast.UnaryOp(op=ast.USub()):
            return np.negative
        case ast.UnaryOp(op=ast.UAdd()):
            return np.positive
        case ast.UnaryOp(op=ast.Not()):
            return lambda value: logic.unless_undefined(value == 0, value)
        case ast.BoolOp(op=op):
            return logic.all_of if isinstance(op, ast.And) else logic.one_of
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            if name not in _FUNCTIONS:
                raise ValueError(f"there is no function {name!r}. {suggest(name, _FUNCTIONS)}")
            function, count = _FUNCTIONS[name]
            if len(arguments) != count if count else len(arguments) < 2:
                raise ValueError(f"{name} takes {count or '2 or more'} argument(s)")
            if name == "missing" and not isinstance(arguments[0], ast.Name):
                raise ValueError("missing takes the name of a column")
            return function
    raise ValueError(f"{ast.unparse(node)[:60]!r} is not allowed. Expressions have only {_ALLOWED}")
