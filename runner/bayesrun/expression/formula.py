"""An expression, and what can be asked of it."""

import ast
import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from bayesrun.arrays import Array, Arrays, Scope
from bayesrun.expression import kinds
from bayesrun.expression.evaluation import Compiled, compile_tree
from bayesrun.expression.gaps import NO_GAPS, Gaps, find_gaps
from bayesrun.expression.kinds import Kind
from bayesrun.expression.logic import is_true
from bayesrun.expression.separation import Separated, separate
from bayesrun.expression.syntax import (
    called,
    is_stepwise,
    names_in,
    operands,
    parse_tree,
    quoted,
    walk,
)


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

    def gaps(self, scope: Scope, unreadable: Arrays) -> Gaps:
        """Which rows lack a cell that the value needs."""
        return NO_GAPS


class Expression(Formula):
    """A parsed expression. Raises ValueError, with the cause, for anything not allowed."""

    def __init__(
        self,
        source: str | float,
        is_name: bool = False,
        derived: frozenset[str] = frozenset(),
        pi_is_constant: bool = False,
    ) -> None:
        """`derived` are the names whose values are themselves computed."""
        self.source, self._is_name, self._derived = source, is_name, derived
        self._pi_is_constant = pi_is_constant
        self.is_infinite = isinstance(source, float) and math.isinf(source)
        self._tree: ast.expr
        self._compiled: dict[bool, Compiled]
        if self.is_infinite:
            self._tree = ast.Constant(source)
            self._compiled = dict.fromkeys((False, True), lambda _: source)
        else:
            text = str(source)
            self._tree = (
                ast.Name(text) if is_name else parse_tree(text, pi_is_constant=pi_is_constant)
            )
            self._compiled = {e: compile_tree(self._tree, e, derived) for e in (False, True)}
        self.names = frozenset(names_in(self._tree))
        self.labels = tuple(text for text in map(quoted, walk(self._tree)) if text is not None)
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
        return Expression, (self.source, self._is_name, self._derived, self._pi_is_constant)

    def among(self, derived: Collection[str]) -> "Expression":
        """The same, knowing that these names stand for computed values."""
        if not (named := self.names.intersection(derived)):
            return self
        return Expression(self.source, self._is_name, named, self._pi_is_constant)

    def evaluate(self, scope: Scope, *, exact: bool = False) -> Array:
        """`exact` pays for sums that cancel to a true 0, as they always do in comparisons."""
        return np.asarray(self._compiled[exact](scope), dtype=float)

    def summands(self, scope: Scope) -> list[Array]:
        if len(self._summands) == 1:
            return [self.evaluate(scope)]
        return [sign * np.asarray(part(scope), dtype=float) for sign, part in self._summands]

    @cached_property
    def _summands(self) -> list[tuple[int, Compiled]]:
        parts, node = [], self._tree
        while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
            parts.append(
                (1 if isinstance(node.op, ast.Add) else -1, compile_tree(node.right, False))
            )
            node = node.left
        return [*parts, (1, compile_tree(node, False))]

    def holds(self, scope: Scope) -> Array:
        """False where it is undefined."""
        return is_true(self._compiled[True](scope))

    def separated(self, axes: Collection[str]) -> Separated | None:
        """As a sum of products of a function of the axes and one of the columns, if it is one."""
        return separate(self._tree, frozenset(axes))

    def has_steps_in(self, name: str) -> bool:
        """Whether it may jump or turn a corner as that name's value changes."""
        corners = (node for node in walk(self._tree) if is_stepwise(node) or called(node) == "abs")
        return any(name in names_in(alone) for node in corners for alone in _deciding(node))

    def pinpointed(self, continuous: Collection[str]) -> tuple[str, str] | None:
        """One of these names that it tests for a single value, and the test, as in p == 0.5."""
        for test in filter(kinds.is_equality, walk(self._tree)):
            sides = operands(test)
            for side in (each for each in sides if not any(map(is_stepwise, walk(each)))):
                others = set().union(*(names_in(other) for other in sides if other is not side))
                if found := sorted(names_in(side).intersection(continuous) - others):
                    return found[0], ast.unparse(test)
        return None

    def comparisons(self) -> Iterator[tuple[set[str], set[str]]]:
        """For each comparison, the bare names and the quoted labels that it sets side by side."""
        for node in walk(self._tree):
            if isinstance(node, ast.Compare):
                sides = [node.left, *node.comparators]
                names = {side.id for side in sides if isinstance(side, ast.Name)}
                yield names, {label for side in sides if (label := quoted(side)) is not None}

    def kind(self, of_names: Mapping[str, Kind]) -> kinds.Inferred:
        """Raises ValueError if it mixes labels, dates, durations and numbers."""
        return kinds.infer(self._tree, of_names)

    def names_used_as_times(self) -> dict[str, Kind]:
        return kinds.used_as_times(self._tree)

    def gaps(self, scope: Scope, unreadable: Arrays) -> Gaps:
        return NO_GAPS if self.is_infinite else find_gaps(self._tree, scope, unreadable)

    @cached_property
    def tested_for_gaps(self) -> list[str]:
        """The argument of each call of missing()."""
        calls = (node for node in walk(self._tree) if called(node) == "missing")
        return [a.id for call in calls for a in operands(call) if isinstance(a, ast.Name)]

    @cached_property
    def calculated_names(self) -> frozenset[str]:
        """The names that it does more with than test by ==, != or missing()."""
        tests = (n for n in walk(self._tree) if kinds.is_equality(n) or called(n) == "missing")
        tested = {operand for test in tests for operand in operands(test)}
        others = (node for node in walk(self._tree) if node not in tested)
        return frozenset(node.id for node in others if isinstance(node, ast.Name))


def _deciding(node: ast.expr) -> list[ast.expr]:
    """The operands that decide where it jumps: of a where(), only the condition."""
    return operands(node)[: 1 if called(node) == "where" else None]


_pi_is_constant = ContextVar("pi_is_constant", default=False)
_cached = lru_cache(maxsize=4096, typed=True)(Expression)


@contextmanager
def pi_as_constant() -> Iterator[None]:
    """Outside this, `pi` is parsed as a name, as an axis or column of that name comes first."""
    token = _pi_is_constant.set(True)
    try:
        yield
    finally:
        _pi_is_constant.reset(token)


def parse(source: str | float) -> Expression:
    return _cached(source, pi_is_constant=_pi_is_constant.get())


def named(name: str) -> Expression:
    """The expression for one axis or column, whatever characters its name has."""
    return Expression(name, is_name=True)
