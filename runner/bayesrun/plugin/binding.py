"""Evaluates a plugin's parameters over some cells and rows, and polices their ranges."""

from collections.abc import Callable
from typing import TypeAlias, TypeVar

import numpy as np

from bayesrun.arrays import Array, Scope
from bayesrun.plugin.contract import Likelihood, Plugin, map_parameters
from bayesrun.plugin.fields import Parameter, Range

_Plugin = TypeVar("_Plugin", bound=Plugin)
OnFault: TypeAlias = Callable[[Array, str, Array | None], None]
"""Told where parameters are wrong, why, and with what values. It may raise."""
_ROUNDING = 1e-12
_ANY_NUMBER = Range()


def bind(
    plugin: _Plugin, scope: Scope, on_fault: OnFault | None, *, lenient: bool = False
) -> tuple[_Plugin, Array | None]:
    """The plugin with arrays for parameters, and where it is usable (None: everywhere).

    `lenient` is for grids that the runner widened: going past a range is then no fault.
    """
    masks: list[Array] = []

    def evaluate(key: str, parameter: Parameter) -> Array:
        values, allowed = parameter.formula.evaluate(scope), parameter.range
        if _clearly_inside(values, allowed):
            return values
        nearest = np.clip(np.rint(values) if allowed.whole else values, allowed.low, allowed.high)
        slack = _ROUNDING * np.maximum(1, np.abs(nearest))
        wrong = ~((np.abs(values - nearest) <= slack) | (values == nearest))
        blamed = wrong & (values >= allowed.low) & (values <= allowed.high) if lenient else wrong
        if on_fault and blamed.any():
            on_fault(blamed, f"{key} must be {allowed}", values)
        masks.append(usable := ~wrong & allowed.holds(nearest))
        return np.where(usable, nearest, np.clip(1, allowed.low, allowed.high))

    fields = {name: map_parameters(value, evaluate, name) for name, value in vars(plugin).items()}
    bound = plugin.model_copy(update=fields)
    for wrong, why in bound.faults():
        if np.any(wrong):
            if on_fault and not lenient:
                on_fault(np.asarray(wrong), why, None)
            masks.append(~np.asarray(wrong))
    if isinstance(bound, Likelihood) and not np.all(possible := bound.possible()):
        masks.append(np.asarray(possible))
    if not masks:
        return bound, None
    return bound, np.asarray(np.logical_and.reduce(np.broadcast_arrays(*masks)))


def _clearly_inside(values: Array, allowed: Range) -> bool:
    if values.size == 0:
        return True
    least = values.min()
    if allowed == _ANY_NUMBER:
        return not np.isnan(least)
    most = values.max()
    return bool(
        (least > allowed.low if allowed.open_low else least >= allowed.low)
        and most <= allowed.high
        and np.isfinite(most - least)
        and (not allowed.whole or (values == np.rint(values)).all())
    )
