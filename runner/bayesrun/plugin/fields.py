"""The types of a plugin's fields."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real as RealNumber
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import PlainSerializer, PlainValidator, WithJsonSchema
from pydantic_core import CoreSchema, core_schema

from bayesrun.arrays import Array, Scope
from bayesrun.expression import Expression, Formula, parse, pi_as_constant
from bayesrun.text import show

_CELL = re.compile(r"\s*[-+]?[\d_.]+([eE][-+]?\d+|\s*/\s*[\d_.]+)?\s*")
_NUMBER_OR_TEXT = {"type": ["number", "string"]}


def brief(value: object) -> str:
    """Enough of any value to know it by in a message."""
    try:
        return show(value)[:60]
    except OverflowError:
        return "a value with a huge number"


def to_expression(value: object) -> Expression:
    if isinstance(value, Expression):
        return value
    if isinstance(value, str):
        return parse(str(value))
    return parse(to_number(value))


def to_condition(value: object) -> Expression:
    """An expression, where plain true and false will do as well."""
    return parse(str(value).lower()) if isinstance(value, bool) else to_expression(value)


def to_number(value: object) -> float:
    """A finite number, perhaps written as arithmetic such as 1/3. Whole numbers become ints."""
    if isinstance(value, str):
        with pi_as_constant():
            expression = parse(str(value))
        if expression.names or expression.labels:
            raise ValueError(f"{value[:80]!r} is not a number")
        value = float(expression.evaluate(Scope()))
    if isinstance(value, bool) or not isinstance(value, RealNumber):
        raise ValueError(f"{brief(value)} is not a number")
    number = math.inf if isinstance(value, int) and abs(value) > 1e308 else float(value)
    if not abs(number) < 1e308:
        raise ValueError("the number overflows or is undefined")
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def to_cell(value: object) -> float:
    """A number in a column, where true and false are 1 and 0."""
    # Arithmetic is not allowed here, or a date such as 2024-10-15 would pass for 1999.
    if isinstance(value, str) and not _CELL.fullmatch(value):
        raise ValueError(f"{value[:80]!r} is not a number")
    return float(value if isinstance(value, bool | np.bool_) else to_number(value))


def to_label(value: object) -> str:
    if not isinstance(value, str | bool | RealNumber):
        raise ValueError(f"{brief(value)} is not a label or a number")
    return str(value if type(value) is int else show(value, 15))


Number: TypeAlias = Annotated[float, PlainValidator(to_number), WithJsonSchema(_NUMBER_OR_TEXT)]
"""A constant."""
Label: TypeAlias = Annotated[str, PlainValidator(to_label), WithJsonSchema({"type": "string"})]
ExpressionField: TypeAlias = Annotated[
    Expression,
    PlainValidator(to_expression),
    PlainSerializer(lambda expression: expression.source),
    WithJsonSchema(_NUMBER_OR_TEXT),
]


ConditionField: TypeAlias = Annotated[
    ExpressionField,
    PlainValidator(to_condition),
    PlainSerializer(lambda expression: expression.source),
    WithJsonSchema({"type": ["boolean", "number", "string"]}),
]


@dataclass(frozen=True)
class Range:
    """The values that a parameter or an observation can have.

    `Annotated[Array, Range(...)]` declares a parameter. Users give it as a number or an
    expression; the plugin's methods see it as an array that is inside the range.
    """

    low: float = -math.inf
    high: float = math.inf
    whole: bool = False
    open_low: bool = False
    """`low` itself is excluded. A cell with a parameter on that edge has probability 0."""

    def __str__(self) -> str:
        noun = "a whole number" if self.whole else "a number"
        low = f" {'above' if self.open_low else 'of at least'} {show(self.low)}"
        high = f"{' and' if self.low > -math.inf else ' of'} at most {show(self.high)}"
        return noun + low * (self.low > -math.inf) + high * (self.high < math.inf)

    def holds(self, values: Array) -> Array:
        above = values > self.low if self.open_low else values >= self.low
        inside: Array = above & (values <= self.high) & np.isfinite(values)
        return inside & (values == np.rint(values)) if self.whole else inside

    def __get_pydantic_core_schema__(self, *_: object) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(
            lambda value: Parameter(to_expression(value), self),
            json_schema_input_schema=core_schema.union_schema(
                [core_schema.float_schema(), core_schema.str_schema()]
            ),
        )


@dataclass(frozen=True)
class Parameter:
    """What a parameter's field holds until the runner evaluates it."""

    formula: Formula
    range: Range


class Lookup(Formula):
    """A parameter given as a table: one entry for each value of some axes."""

    def __init__(self, axes: Sequence[str], entries: Any) -> None:
        self.axes = tuple(axes)
        self.names = frozenset(axes)
        self.entries = np.asarray(entries, dtype=float)

    def evaluate(self, scope: Scope) -> Array:
        return np.asarray(self.entries[tuple(scope.positions[axis] for axis in self.axes)])

    def within(self, allowed: Range) -> Any:
        """This table as the value of a parameter's field."""
        return Parameter(self, allowed)


Real: TypeAlias = Annotated[Array, Range()]
NonNegative: TypeAlias = Annotated[Array, Range(0)]
Positive: TypeAlias = Annotated[Array, Range(0, open_low=True)]
Count: TypeAlias = Annotated[Array, Range(0, whole=True)]
Probability: TypeAlias = Annotated[Array, Range(0, 1)]
PositiveProbability: TypeAlias = Annotated[Array, Range(0, 1, open_low=True)]
