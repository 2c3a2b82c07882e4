"""Adapts plugins to the axes that they cover."""

import math
from collections.abc import Iterator, Mapping
from typing import TypeVar

from bayesrun.arrays import Scope
from bayesrun.model.axis import AxisSpec
from bayesrun.model.experiment import PriorSpec
from bayesrun.model.problems import Problems
from bayesrun.plugin.contract import AxisInfo, Plugin, Prior, parameters

_Plugin = TypeVar("_Plugin", bound=Plugin)


def adapted(plugin: _Plugin, key: str, axes: Mapping[str, AxisSpec], problems: Problems) -> _Plugin:
    with problems.at(key):
        return plugin.on_axes({name: _info(axis) for name, axis in axes.items()})
    return plugin


def prior_factors(
    prior: PriorSpec, space: Mapping[str, AxisSpec], problems: Problems
) -> Iterator[PriorSpec]:
    """The prior itself if it is joint, or else one for each axis."""
    plugin = prior.plugin
    if not prior.is_joint:
        _check_constants(prior, problems)
    needs_numbers = not isinstance(plugin, Prior) or plugin.needs_numbers
    for name in prior.axes:
        if needs_numbers and space[name].labels:
            problems.add(
                prior.key,
                f"{plugin.kind} needs numbers, but {name} has labels. "
                "Give that axis a uniform or table prior",
            )
    for names in [prior.axes] if prior.is_joint else [(name,) for name in prior.axes]:
        axes = {name: space[name] for name in names}
        yield PriorSpec(prior.key, adapted(plugin, prior.key, axes, problems), names)


def _check_constants(prior: PriorSpec, problems: Problems) -> None:
    for name, parameter in parameters(prior.plugin).items():
        key, formula = f"{prior.key}.{name}", parameter.formula
        if formula.names or formula.labels:
            problems.add(key, "must be a number. A prior that depends on axes is a formula prior")
        elif not parameter.range.holds(formula.evaluate(Scope())):
            problems.add(key, f"must be {parameter.range}, not {formula}")


def _info(axis: AxisSpec) -> AxisInfo:
    if axis.labels:
        return AxisInfo(axis.size, None, None)
    low, high = (end if math.isfinite(end) else None for end in (axis.low, axis.high))
    return AxisInfo(axis.size, low, high)
