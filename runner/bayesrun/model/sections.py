"""The shape of each section of an experiment file. These also generate the JSON Schema."""

import math
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    StrictBool,
    field_validator,
    model_validator,
)

from bayesrun import limits
from bayesrun.expression import Expression, parse
from bayesrun.plugin.fields import (
    ConditionField,
    ExpressionField,
    Label,
    Number,
    brief,
    to_expression,
    to_number,
)
from bayesrun.text import show


def to_whole(value: object) -> int:
    number = to_number(value)
    if not isinstance(number, int):
        raise ValueError(f"{show(number)} is not a whole number")
    return number


Whole: TypeAlias = Annotated[int, BeforeValidator(to_whole)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


def _to_end(value: object, if_open: float) -> Expression:
    if isinstance(value, float) and math.isinf(value):
        return parse(float(value))
    return parse(if_open) if value is None else to_expression(value)


def _to_interval(value: object) -> list[Expression]:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise ValueError(f"should be a list of two ends, [low, high], not {brief(value)}")
    return [_to_end(value[0], -math.inf), _to_end(value[1], math.inf)]


Interval: TypeAlias = Annotated[
    list[Expression],
    PlainValidator(
        _to_interval, json_schema_input_type=tuple[float | str | None, float | str | None]
    ),
    PlainSerializer(lambda ends: [end.source for end in ends]),
]


class TermOptions(Section):
    """What every likelihood term takes, beside its family's parameters."""

    observed: list[ExpressionField] | ExpressionField | None = None
    where: ConditionField | None = None
    weight: ExpressionField | None = None
    censored: ConditionField | None = None
    between: Interval | None = None

    @model_validator(mode="after")
    def _between_stands_alone(self) -> Self:
        if self.between and (self.observed or self.censored):
            raise ValueError("between takes the place of observed and censored")
        return self


class Simulation(Section):
    """Observations drawn from the likelihood."""

    truth: dict[Label, Any] | Literal["prior"]
    n: Annotated[Whole, Field(ge=1)]
    seed: Annotated[Whole, Field(ge=0)] = 0
    histories: Annotated[Whole, Field(ge=1)] = 1
    given: dict[Label, Any] = {}

    @model_validator(mode="after")
    def _within_limit(self) -> Self:
        if (draws := self.n * self.histories) > limits.SIMULATED_DRAWS:
            raise ValueError(
                f"n x histories is {draws:,} draws, over the limit of {limits.SIMULATED_DRAWS:,}"
            )
        return self


class Predict(Section):
    """The next observation: the columns that it needs, and what to do with tied hypotheses."""

    given: dict[Label, Any] = {}
    ties: Literal["average", "first"] = "average"


class Outline(Section):
    """An experiment's top level."""

    name: Label = "experiment"
    description: Label = ""
    space: Annotated[dict[Label, Any], Field(min_length=1, max_length=limits.AXES)]
    prior: Any = None
    likelihood: Any
    observations: Any
    level: Number = 0.9
    derived: dict[Label, ExpressionField] = {}
    predict: Any = None
    sweep: Any = None
    checks: StrictBool = True
    plots: StrictBool = True

    @field_validator("level")
    @classmethod
    def _is_a_probability(cls, level: float) -> float:
        if not 0 < level < 1:
            raise ValueError(f"must lie between 0 and 1, as 0.9 does, not {show(level)}")
        return level

    @field_validator("derived")
    @classmethod
    def _know_one_another(cls, derived: dict[str, Expression]) -> dict[str, Expression]:
        """A comparison allows for more rounding in a derived value than in an axis's."""
        return {name: item.among(derived) for name, item in derived.items()}

    @field_validator("name")
    @classmethod
    def _suits_mlflow(cls, name: str) -> str:
        if not name.strip() or len(name) > 250:
            raise ValueError("must have from 1 to 250 characters")
        return name
