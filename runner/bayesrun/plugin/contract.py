"""The base classes of likelihoods and priors."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self, get_args

import numpy as np
from pydantic import BaseModel, ConfigDict, PrivateAttr

from bayesrun.arrays import Array, Arrays, Values
from bayesrun.expression import Expression
from bayesrun.plugin.fields import Parameter, Range


@dataclass(frozen=True)
class AxisInfo:
    """An axis as declared. What `auto` leaves open, or labels lack, is None."""

    size: int | None
    low: float | None
    high: float | None


@dataclass(frozen=True, eq=False)
class RowContext:
    """What a family is told of the rows, beside their values and its parameters."""

    memory: Arrays = field(default_factory=dict)
    """What `remember` returned, lined up with `x`."""
    summands: Mapping[str, list[Array]] = field(default_factory=dict)
    """In `log_joint`: for each parameter, arrays that add up to it and may be far smaller."""
    seen: Array = field(default_factory=lambda: np.zeros(0))
    """In `log_cdf` of a family that remembers: every earlier draw."""


NO_CONTEXT = RowContext()


class Plugin(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", validate_default=True, defer_build=True)

    kind: ClassVar[str]
    """The name that experiment files use."""

    def implements(self, method: str) -> bool:
        """Whether an optional method can be called. One that wraps another plugin may ask it."""
        base = Likelihood if isinstance(self, Likelihood) else Prior
        return getattr(type(self), method) is not getattr(base, method)

    def on_axes(self, axes: Mapping[str, AxisInfo]) -> Self:
        """Optional: adapt to the axes, once. Raise ValueError if they do not suit."""
        return self

    def extent(self) -> Range | None:
        """Optional, as a prior: the range outside which it gives no weight."""
        return None

    def faults(self) -> Iterator[tuple[Array, str]]:
        """Optional: yield (where, why) for parameters that make no sense together."""
        yield from ()


class Likelihood(Plugin):
    """A family of distributions for one observation.

    Only `log_density` is required. Parameters and `x` are arrays that broadcast together and must
    not be changed in place. `x` is always inside `support`.
    """

    support: ClassVar[Range] = Range()
    """What can be observed. `whole=True` makes the family discrete. It may be a property."""
    alternatives: ClassVar[tuple[str, ...]] = ()
    """Fields of which exactly one must be given."""
    serves_as_prior: ClassVar[bool] = False
    least_squares: ClassVar[str | None] = None
    """For speed: a parameter m such that the log density is a constant less c (x - m)^2."""
    _context: RowContext = PrivateAttr(default_factory=lambda: NO_CONTEXT)

    @property
    def memory(self) -> Arrays:
        return self._context.memory

    @property
    def summands(self) -> Mapping[str, list[Array]]:
        return self._context.summands

    @property
    def seen(self) -> Array:
        return self._context.seen

    def in_context(self, context: RowContext) -> Self:
        """The copy on which the runner calls the methods below."""
        copy = self.model_copy()
        copy._context = context
        return copy

    @property
    def has_tails(self) -> bool:
        return self.implements("log_cdf") and self.implements("log_sf")

    def extent(self) -> Range:
        return self.support

    def log_density(self, x: Any) -> Array:
        """The log of the density or mass at `x`, with every constant."""
        raise NotImplementedError

    def statistics(self, x: Array, weights: Array) -> tuple[Values, ...]:
        """Optional, for speed: sufficient statistics of rows that share their parameters."""
        raise NotImplementedError

    def log_total(self, statistics: tuple[Array, ...]) -> Array:
        """With `statistics`: the weighted sum of those rows' log densities."""
        raise NotImplementedError

    def log_joint(self, x: Array) -> Array:
        """Optional, for speed: `log_density` summed over the first dimension of `x`.

        If any of it is not finite, the runner uses `log_density` instead.
        """
        raise NotImplementedError

    def log_cdf(self, x: Array) -> Array:
        """Optional: log P(X <= x). The runner repairs values that underflow."""
        raise NotImplementedError

    def log_sf(self, x: Array) -> Array:
        """Optional: log P(X > x). The runner repairs values that underflow."""
        raise NotImplementedError

    def expectation(self) -> Any:
        """Optional, for predictions: the mean, and NaN where there is none."""
        raise NotImplementedError

    def sample(self, rng: np.random.Generator, shape: tuple[int, int]) -> Any:
        """Optional, for simulation: draws of the shape (rows, histories)."""
        raise NotImplementedError

    def possible(self) -> Array | bool:
        """Optional: False where the parameters can produce no observation at all."""
        return True

    def outcomes(self) -> list[str]:
        """Optional: the labels that can be observed. `x` is then an index into them."""
        return []

    def parts(self) -> int:
        """Optional: how many numbers make one observation. If not 0, `x` is a list of arrays."""
        return 0

    def remember(self, x: Array) -> dict[str, Array]:
        """Optional, for draws that depend on earlier ones, which lie along the first dimension.

        Each array returned has one more row than `x`: row i tells of the draws before draw i.
        """
        return {}

    def is_proper(self) -> bool:
        """Optional: False if the density has an arbitrary scale, as then has the evidence."""
        return True

    def advice(self) -> str:
        """Optional: what to try when no hypothesis allows an observation."""
        return ""


class Prior(Plugin):
    """A weight for each hypothesis. The runner normalises the weights over the grid."""

    joint: ClassVar[bool] = False
    """True if one call weighs all the axes covered. Otherwise each is weighed on its own."""
    needs_numbers: ClassVar[bool] = True

    def log_weight(self, x: Array) -> Array:
        """The log of the weight at the axis values `x`, up to a constant."""
        raise NotImplementedError

    def log_mass(self, low: Array, high: Array) -> Array:
        """Optional, for densities that are infinite somewhere: the log mass between two values."""
        raise NotImplementedError


def map_parameters(value: Any, change: Callable[[str, Parameter], Any], key: str) -> Any:
    """Apply `change` to each parameter in a field, which may be a list or mapping of them."""
    if isinstance(value, Parameter):
        return change(key, value)
    if isinstance(value, dict):
        return {k: map_parameters(item, change, f"{key}.{k}") for k, item in value.items()}
    if isinstance(value, list):
        return [map_parameters(item, change, f"{key}.{i}") for i, item in enumerate(value)]
    return value


def parameters(plugin: Plugin) -> dict[str, Parameter]:
    found: dict[str, Parameter] = {}
    for name, value in plugin:
        map_parameters(value, found.setdefault, name)
    return found


def parameter_fields(family: type[Plugin]) -> dict[str, Range]:
    """The fields that hold one parameter, and so may be left to an axis or column."""
    found = {}
    for name, info in family.model_fields.items():
        options = get_args(info.annotation)
        notes = [note for option in options for note in getattr(option, "__metadata__", ())]
        is_container = getattr(info.annotation, "__origin__", None) in (list, dict)
        for note in info.metadata + ([] if is_container else notes):
            if isinstance(note, Range):
                found[name] = note
    return found


def as_written(plugin: Plugin) -> dict[str, Any]:
    """The plugin as an experiment file gives it, with its defaults filled in."""

    def source(_: str, parameter: Parameter) -> Any:
        assert isinstance(parameter.formula, Expression)
        return parameter.formula.source

    fields = {name: map_parameters(value, source, name) for name, value in plugin}
    return {"kind": plugin.kind} | {k: v for k, v in fields.items() if v is not None}
