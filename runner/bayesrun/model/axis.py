"""An axis as an experiment file declares it."""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BeforeValidator, Field, PlainValidator, field_validator, model_validator

from bayesrun import limits
from bayesrun.errors import suggest
from bayesrun.model.sections import Section, to_whole
from bayesrun.plugin.fields import Number, Range, brief, to_label, to_number
from bayesrun.text import show

End: TypeAlias = Literal["start", "stop"]
RANGES = {"real": Range(), "positive": Range(0), "probability": Range(0, 1)}
_FRACTION = re.compile(r"-?\d+\s*/\s*\d+")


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


def spanning(written: Mapping[str, Any], extent: Range) -> dict[str, Any]:
    """An axis's keys, with those that it lacks filled in to cover this range."""
    given = {key: value for key, value in written.items() if value is not None}
    start = extent.low + (extent.whole and extent.open_low)
    ends = {"start": start, "stop": extent.high}
    filled = {key: end if math.isfinite(end) else "auto" for key, end in ends.items()}
    if not given.keys() & {"step", "points"}:
        filled |= {"step": 1} if extent.whole else {"points": "auto"}
    return filled | given


class AxisSpec(Section):
    """One unknown: a list of values, or a range with step or points."""

    values: Annotated[list[Any], BeforeValidator(_listed), Field(min_length=1)] | None = None
    range: Literal["real", "positive", "probability"] | None = None
    start: Annotated[float | Literal["auto"], _or_auto(to_number)] | None = None
    stop: Annotated[float | Literal["auto"], _or_auto(to_number)] | None = None
    step: Number | None = None
    points: Annotated[int | Literal["auto"], _or_auto(to_whole)] | None = None
    spacing: Literal["linear", "log"] = "linear"
    bounded: Annotated[bool | Literal["start", "stop"], BeforeValidator(_bound)] = False
    prior: Any = None

    @model_validator(mode="before")
    @classmethod
    def _spell_out_a_named_range(cls, written: Any) -> Any:
        if isinstance(written, str):
            written = {"range": written}
        if not isinstance(written, Mapping) or (name := written.get("range")) is None:
            return written
        if not isinstance(name, str) or name not in RANGES:
            raise ValueError(f"there is no range {brief(name)!r}. {suggest(name, RANGES)}")
        return spanning(written, RANGES[name])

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
            raise ValueError(
                "give values, a range with start and stop, or one of real, positive and probability"
            )
        if (step is None) == (points is None):
            raise ValueError(
                "a range needs either step (separate hypotheses, as in step: 1) "
                "or points (a continuum, as in points: 101 or points: auto)"
            )
        if (
            self.range
            and not RANGES[self.range].low <= self.low <= self.high <= RANGES[self.range].high
        ):
            raise ValueError(f"start and stop must lie within the range {self.range}")
        if self.high < self.low or (self.high == self.low and step is None):
            raise ValueError(f"stop ({show(stop)}) must be above start ({show(start)})")
        if self.spacing == "log" and (
            points is None or self.low < 0 or (start == 0 and points != "auto" and stop != "auto")
        ):
            raise ValueError("spacing: log needs points, and a start above 0")
        if isinstance(points, int) and points < 2:
            raise ValueError("points must be at least 2")
        if step is not None and step <= 0:
            raise ValueError("step must be above 0")
        if "auto" in (start, stop) and max(abs(self.origin), step or 0) > 1e80:
            raise ValueError("auto needs its other numbers below 1e80. Use larger units")
        if step is not None and self.origin + step == self.origin:
            raise ValueError("step is too small to change start. Measure from a nearer origin")
        if step is not None and "auto" not in (start, stop):
            _check_steps(self.low, self.high, step)
        return self

    @property
    def size(self) -> int | None:
        """How many values there are, or None if the runner chooses."""
        if self.values is not None:
            return len(self.values)
        if self.points == "auto" or "auto" in (self.start, self.stop):
            return None
        return self.points or round((self.high - self.low) / (self.step or 1)) + 1

    @property
    def low(self) -> float:
        """The lowest value of an axis of numbers. -inf if it has no limit."""
        if self.start == "auto":
            return 0 if self.spacing == "log" else -math.inf
        return min(self.values or ()) if self.start is None else self.start

    @property
    def high(self) -> float:
        if self.stop == "auto":
            return math.inf
        return max(self.values or ()) if self.stop is None else self.stop

    @property
    def origin(self) -> float:
        """A value from which a range's steps count."""
        return next(end for end in (self.low, self.high, 0) if math.isfinite(end))

    def reaching(self, end: End, value: float) -> Self:
        """The same with one end moved to here, or to no limit, and its values left to `auto`."""
        if math.isfinite(value) and self.step:
            value = self.origin + self.step * round((value - self.origin) / self.step)
        moved = value if math.isfinite(value) else "auto"
        return self.model_copy(update={end: moved, "points": "auto", "range": None})

    def is_real(self, end: End) -> bool:
        """Whether the user has said that nothing lies past this end, or that it has no limit."""
        named = RANGES[self.range or "real"]
        limit = named.low if end == "start" else named.high
        return self.bounded in (True, end) or getattr(self, end) in ("auto", limit)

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
