"""The shape of each section of an experiment file. These also generate the JSON Schema."""

import math
import re
from collections import Counter
from collections.abc import Callable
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
    to_label,
    to_number,
)
from bayesrun.text import show


def _whole(value: object) -> int:
    number = to_number(value)
    if not isinstance(number, int):
        raise ValueError(f"{show(number)} is not a whole number")
    return number


def _or_auto(convert: Callable[[object], float]) -> PlainValidator:
    def validate(value: object) -> float | str:
        if isinstance(value, str) and value == "auto":
            return value
        if isinstance(value, str) and value.isalpha():
            raise ValueError(f"should be a number or auto, not {value[:60]!r}")
        return convert(value)

    return PlainValidator(validate, json_schema_input_type=float | str)


def _bound(value: object) -> object:
    if not (isinstance(value, bool) or (isinstance(value, str) and value in ("start", "stop"))):
        raise ValueError(f"should be true, false, 'start' or 'stop', not {brief(value)}")
    return value


def _listed(value: Any) -> Any:
    """A NumPy array, tuple or range as a list."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(value) if isinstance(value, tuple | range) else value


Whole: TypeAlias = Annotated[int, BeforeValidator(_whole)]
_FRACTION = re.compile(r"-?\d+\s*/\s*\d+")


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class AxisSpec(Section):
    """One unknown: a list of values, or a range with step or points."""

    values: Annotated[list[Any], BeforeValidator(_listed), Field(min_length=1)] | None = None
    start: Number | None = None
    stop: Annotated[float | Literal["auto"], _or_auto(to_number)] | None = None
    step: Number | None = None
    points: Annotated[int | Literal["auto"], _or_auto(_whole)] | None = None
    spacing: Literal["linear", "log"] = "linear"
    bounded: Annotated[bool | Literal["start", "stop"], BeforeValidator(_bound)] = False
    prior: Any = None

    @field_validator("values")
    @classmethod
    def _all_numbers_or_all_labels(cls, values: list[Any] | None) -> list[Any] | None:
        if values is None:
            return None
        is_text = any(
            isinstance(value, bool) or (isinstance(value, str) and not _FRACTION.fullmatch(value))
            for value in values
        )
        values = [to_label(value) if is_text else to_number(value) for value in values]
        value, count = Counter(values).most_common(1)[0]
        if count > 1:
            raise ValueError(f"{value!r} is repeated")
        return values

    @model_validator(mode="after")
    def _is_a_list_or_a_range(self) -> Self:
        start, stop, step, points = self.start, self.stop, self.step, self.points
        if self.values is not None:
            if (start, stop, step, points) != (None,) * 4:
                raise ValueError("give either values or a range (start and stop), not both")
            if self.spacing == "log":
                raise ValueError("spacing: log needs a range with points, not values")
            return self
        if start is None or stop is None:
            raise ValueError("give values, or a range with start and stop")
        if (step is None) == (points is None):
            raise ValueError(
                "a range needs either step (separate hypotheses, as in step: 1) "
                "or points (a continuum, as in points: 101 or points: auto)"
            )
        if stop != "auto" and (stop < start or (stop == start and step is None)):
            raise ValueError(f"stop ({show(stop)}) must be above start ({show(start)})")
        if self.spacing == "log" and (points is None or start <= 0):
            raise ValueError("spacing: log needs points, and a start above 0")
        if isinstance(points, int) and points < 2:
            raise ValueError("points must be at least 2")
        if step is not None and step <= 0:
            raise ValueError("step must be above 0")
        if stop == "auto" and max(abs(start), step or 0) > 1e100:
            raise ValueError("stop: auto needs start and step below 1e100. Use larger units")
        if step is not None and start + step == start:
            raise ValueError("step is too small to change start. Measure from a nearer origin")
        if step is not None and stop != "auto":
            _check_steps(start, stop, step)
        return self

    @property
    def size(self) -> int | None:
        """How many values there are, or None if the runner chooses."""
        if self.values is not None:
            return len(self.values)
        if self.stop == "auto" or self.points == "auto":
            return None
        assert self.start is not None
        assert self.stop is not None
        return self.points or round((self.stop - self.start) / (self.step or 1)) + 1

    @property
    def labels(self) -> list[str]:
        return self.values if self.values and isinstance(self.values[0], str) else []


def _check_steps(start: float, stop: float, step: float) -> None:
    steps = (stop - start) / step
    if steps > limits.CELLS:
        raise ValueError(
            f"{show(steps + 1)} values are over the limit of {limits.CELLS:,} cells. "
            "Use a larger step, or stop: auto"
        )
    if abs(steps - round(steps)) > max(1e-6, 1e-15 * max(-start, stop) / step):
        below, above = (start + step * whole for whole in (math.floor(steps), math.ceil(steps)))
        raise ValueError(
            f"steps of {show(step)} from {show(start)} miss stop ({show(stop)}). "
            f"Use stop: {show(below, 12)} or {show(above, 12)}"
        )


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
        return {
            name: Expression(item.source, derived=item.names.intersection(derived))
            if item.names & derived.keys()
            else item
            for name, item in derived.items()
        }

    @field_validator("name")
    @classmethod
    def _suits_mlflow(cls, name: str) -> str:
        if not name.strip() or len(name) > 250:
            raise ValueError("must have from 1 to 250 characters")
        return name
