"""Users' expressions: parsed against an allow-list into NumPy calls, never handed to eval."""

import ast
import keyword
import re
import warnings
from collections.abc import Callable, Collection, Iterator
from functools import cached_property, lru_cache, reduce
from itertools import pairwise
from typing import Any, Literal, TypeAlias

import numpy as np

from bayesrun import limits
from bayesrun.arrays import Array, Scope
from bayesrun.errors import suggest

Kind: TypeAlias = Literal["number", "condition", "label"]
_Compiled: TypeAlias = Callable[[Scope], Any]


def label_key(label: str) -> str:
    """Where a scope holds the number that stands for a label."""
    return f"\0label {label}"


def _special(name: str) -> Callable[[Array], Any]:
    def call(x: Array) -> Any:
        from scipy import special

        return getattr(special, name)(x)

    return call


def _gap(a: Array, b: Array) -> Any:
    """a - b, but 0 where they differ only by rounding, so that 0.1 + 0.2 == 0.3."""
    gap = np.subtract(a, b, dtype=float)
    slack = np.minimum(1e-12 * np.abs(a), 1e-3)
    return np.where((np.abs(gap) <= slack) | (a == b), 0.0, gap)


def _cancel(total: Array, operand: Array) -> Any:
    return np.where(np.abs(total) < 1e-15 * np.abs(operand), 0.0, total)


_FUNCTIONS: dict[str, tuple[Callable[..., Any], int | None]] = {
    "exp": (np.exp, 1),
    "log": (np.log, 1),
    "sqrt": (np.sqrt, 1),
    "abs": (np.abs, 1),
    "min": (lambda *values: reduce(np.minimum, values), None),
    "max": (lambda *values: reduce(np.maximum, values), None),
    "where": (np.where, 3),
    "expit": (_special("expit"), 1),
    "logit": (_special("logit"), 1),
    "gammafn": (_special("gamma"), 1),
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
_TOKEN = re.compile(
    r"""
    '[^']*' | "[^"]*"
    | \d[\d_]* \.?\d* (?:[eE][-+]?\d+)? | \.\d+
    | [^\W\d] (?:\w|[^\x00-\x7f\s])*  # \w alone stops at a combining accent
    | \s | \#
    """,
    re.VERBOSE,
)
_ALLOWED = f"arithmetic, comparisons, and, or, not, quoted labels and {', '.join(_FUNCTIONS)}"


class Formula:
    """Anything that gives a parameter's values from a scope."""

    names: frozenset[str]
    labels: tuple[str, ...] = ()

    @property
    def can_be_written(self) -> bool:
        return True

    def evaluate(self, scope: Scope) -> Array:
        raise NotImplementedError

    def summands(self, scope: Scope) -> list[Array]:
        """Arrays that add up to the value. Each may span fewer dimensions than their sum."""
        return [self.evaluate(scope)]


class Expression(Formula):
    """A parsed expression. Raises ValueError, with the cause, for anything not allowed."""

    def __init__(self, source: str | float, *, is_name: bool = False) -> None:
        self.source = source
        self._is_name = is_name
        self._tree: ast.expr = ast.Name(str(source)) if is_name else _parse(str(source))
        self._compiled = {exact: _compile(self._tree, exact) for exact in (False, True)}
        nodes = list(_walk(self._tree))
        self.names = frozenset(node.id for node in nodes if isinstance(node, ast.Name))
        self.labels = tuple(label for node in nodes if (label := _label(node)) is not None)
        self.name = self._tree.id if isinstance(self._tree, ast.Name) else None

    @property
    def can_be_written(self) -> bool:
        """A name such as `P(lime)` can be implied, but would not parse as itself."""
        try:
            return parse(self.source).name == self.name
        except ValueError:
            return False

    def __repr__(self) -> str:
        return repr(self.source)

    def __reduce__(self) -> tuple[Any, ...]:
        return (named if self._is_name else parse), (self.source,)

    def evaluate(self, scope: Scope, *, exact: bool = False) -> Array:
        """`exact` pays for sums that cancel to a true 0, as they always do in comparisons."""
        return np.asarray(self._compiled[exact](scope), dtype=float)

    def summands(self, scope: Scope) -> list[Array]:
        if len(self._summands) == 1:
            return [self.evaluate(scope)]
        return [sign * np.asarray(part(scope), dtype=float) for sign, part in self._summands]

    @cached_property
    def _summands(self) -> list[tuple[int, _Compiled]]:
        parts, node = [], self._tree
        while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
            parts.append((1 if isinstance(node.op, ast.Add) else -1, _compile(node.right, False)))
            node = node.left
        return [*parts, (1, _compile(node, False))]

    def holds(self, scope: Scope) -> Array:
        return np.asarray(self._compiled[True](scope), dtype=bool)

    def comparisons(self) -> Iterator[tuple[set[str], set[str]]]:
        """For each comparison, the bare names and the quoted labels that it sets side by side."""
        for node in _walk(self._tree):
            if isinstance(node, ast.Compare):
                sides = [node.left, *node.comparators]
                names = {side.id for side in sides if isinstance(side, ast.Name)}
                yield names, {label for side in sides if (label := _label(side)) is not None}

    def kind(self, label_names: Collection[str]) -> Kind:
        """What it evaluates to. Raises ValueError if it mixes labels with numbers."""
        return _kind(self._tree, label_names)


@lru_cache(maxsize=4096, typed=True)
def parse(source: str | float) -> Expression:
    return Expression(source)


def named(name: str) -> Expression:
    """The expression for one axis or column, whatever characters its name has."""
    return Expression(name, is_name=True)


def _parse(text: str) -> ast.expr:
    if len(text) > limits.EXPRESSION_CHARACTERS:
        raise ValueError(f"the expression has over {limits.EXPRESSION_CHARACTERS:,} characters")
    spelling: dict[str, str] = {}

    def for_python(match: re.Match[str]) -> str:
        token = match[0]
        if token == "#":
            raise SyntaxError
        if token.isspace():
            return " "
        if token[0] in "'\"":
            return repr(token[1:-1])
        if token in ("true", "false", "True", "False"):
            return token.title()
        if not token.isidentifier() or token in ("and", "or", "not"):
            return re.sub(r"^0+(?=\d)", "", token)
        if token.isascii() and not keyword.iskeyword(token) and not token.startswith("_"):
            return token
        # Python reserves words such as lambda, and respells letters such as the micro sign.
        spelling[stand_in := f"_{len(spelling)}_"] = token
        return stand_in

    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(_TOKEN.sub(for_python, text).strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        hint = " Compare with ==." if re.search(r"[^=!<>]=[^=]", text) else ""
        raise ValueError(f"{text[:80]!r} is not a number or an expression.{hint}") from None
    level: list[ast.AST] = [tree]
    for _ in range(limits.EXPRESSION_DEPTH):
        for node in level:
            if isinstance(node, ast.Name):
                node.id = spelling.get(node.id, node.id)
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise ValueError(f"the expression nests over {limits.EXPRESSION_DEPTH} deep")
    return tree


def _operands(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.Call):
        return node.args
    return [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]


def _walk(node: ast.expr) -> Iterator[ast.expr]:
    yield node
    for operand in _operands(node):
        yield from _walk(operand)


def _label(node: ast.expr) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def _compile(node: ast.expr, exact: bool) -> _Compiled:
    match node:
        case ast.Name(id=name):
            return lambda scope: scope[name]
        case ast.Constant(value=str(label)):
            return lambda scope: scope[label_key(label)]
    operation = _operation(node, exact)
    operands = [_compile(item, exact or isinstance(node, ast.Compare)) for item in _operands(node)]

    def compiled(scope: Scope) -> Any:
        return operation(*[np.asarray(operand(scope), dtype=float) for operand in operands])

    if any(isinstance(item, ast.Name) or _label(item) is not None for item in _walk(node)):
        return compiled
    try:
        with np.errstate(all="ignore"):
            constant = compiled({})
    except OverflowError:
        constant = np.inf
    if not np.isfinite(constant):
        raise ValueError(f"the constant {ast.unparse(node)[:60]} overflows or is undefined")
    return lambda _: constant


def _operation(node: ast.expr, exact: bool) -> Callable[..., Any]:
    match node:
        case ast.Constant(value=int(number) | float(number)):
            return lambda: float(number)
        case ast.BinOp(op=ast.Add() | ast.Sub() as op) if exact:
            return lambda a, b: _cancel(_ARITHMETIC[type(op)](a, b), a)
        case ast.BinOp(op=op) if type(op) in _ARITHMETIC:
            return _ARITHMETIC[type(op)]
        case ast.BinOp(op=ast.BitXor()):
            raise ValueError("write a power as **, not ^")
        case ast.UnaryOp(op=ast.USub()):
            return np.negative
        case ast.UnaryOp(op=ast.UAdd()):
            return np.positive
        case ast.UnaryOp(op=ast.Not()):
            return np.logical_not
        case ast.BoolOp(op=op):
            join = np.logical_and if isinstance(op, ast.And) else np.logical_or
            return lambda *values: reduce(join, values)
        case ast.Compare(ops=ops) if all(type(op) in _COMPARISONS for op in ops):
            tests = [_COMPARISONS[type(op)] for op in ops]
            return lambda *sides: reduce(
                np.logical_and,
                [test(_gap(*pair), 0) for test, pair in zip(tests, pairwise(sides), strict=True)],
            )
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            if name not in _FUNCTIONS:
                raise ValueError(f"there is no function {name!r}. {suggest(name, _FUNCTIONS)}")
            function, count = _FUNCTIONS[name]
            if len(arguments) != count if count else len(arguments) < 2:
                raise ValueError(f"{name} takes {count or '2 or more'} argument(s)")
            return function
    raise ValueError(f"{ast.unparse(node)[:60]!r} is not allowed. Expressions have only {_ALLOWED}")


def _kind(node: ast.expr, label_names: Collection[str]) -> Kind:
    if isinstance(node, ast.Name):
        return "label" if node.id in label_names else "number"
    if _label(node) is not None:
        return "label"
    kinds = [_kind(operand, label_names) for operand in _operands(node)]
    match node:
        case ast.Compare(ops=ops) if set(kinds) == {"label"}:
            if all(isinstance(op, ast.Eq | ast.NotEq) for op in ops):
                return "condition"
        case ast.Call(func=ast.Name(id="where")) if kinds[0] != "label" and kinds[1] == kinds[2]:
            return kinds[1]
    if "label" in kinds:
        raise ValueError(
            f"{ast.unparse(node)[:60]!r} treats a label as a number. "
            "A label can only be compared, by == or !=, with another label in quotes"
        )
    is_test = isinstance(node, ast.Compare | ast.BoolOp) or (
        isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
    )
    return "condition" if is_test else "number"
