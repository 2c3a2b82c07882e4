"""Which ends of the declared ranges are arbitrary, and what lies past them."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from bayesrun.inference.core import Posterior
from bayesrun.inference.core.sums import at_shares
from bayesrun.inference.terms.target import Target
from bayesrun.model.axis import AxisSpec, End

AxisEnd: TypeAlias = tuple[str, End]
Space: TypeAlias = Mapping[str, AxisSpec]
_SIGNS: dict[End, int] = {"start": -1, "stop": 1}
_IDLE = 1e-4
_PILED, _PILE_WIDTH = 0.2, 0.1
"""Mass piles against 1 if the last tenth of its interval has this share of an even spread's."""


def arbitrary_ends(target: Target, posterior: Posterior) -> dict[AxisEnd, float]:
    """Each end that the model allows values past, and how far: to 0, to 1 or without limit."""
    found = {}
    for name, spec in target.model.space.items():
        if spec.values or spec.size == 1 or name in target.model.pinned_axes:
            continue
        for end in _SIGNS:
            if spec.is_real(end) or _is_end_of_a_share(posterior, name, end):
                continue
            if (limit := _limit_past(target, posterior, name, end)) != getattr(spec, end):
                found[name, end] = limit
    return found


def _limit_past(target: Target, posterior: Posterior, name: str, end: End) -> float:
    """The first of the end itself, 0 and 1 just past which the model allows nothing."""
    spec, sign = target.model.space[name], _SIGNS[end]
    at, is_log = getattr(spec, end), spec.spacing == "log"
    gap = spec.step or 1e-7 * min(spec.high - spec.low, abs(at) if is_log else max(abs(at), 1))
    naturals = [n for n in (0, 1)[::sign] if sign * (n - at) > 0 and not spec.step]
    for limit in (at, *naturals):
        if (is_log and limit == 0) or not _is_possible(target, posterior, name, limit + sign * gap):
            return float(limit)
    return sign * math.inf


def is_idle(target: Target, posterior: Posterior, name: str, end: End) -> bool:
    """Whether it is the end of an integer axis beside others, with no mass or variance near it.

    To open it would join those others in one slow search, as for a change point and its rates.
    """
    spec = target.model.space[name]
    if not (
        spec.step
        and spec.size
        and any(name in axes and len(axes) > 1 for axes in target.joined_axes)
    ):
        return False
    values, mass = posterior.grid.axes[name].values, posterior.along(name)
    squares = ((values - mass @ values) / spec.step) ** 2
    at = 0 if end == "start" else -1
    return bool(spec.size * mass[at] * (1 + squares[at] / max(mass @ squares, 1)) < _IDLE)


def _is_end_of_a_share(posterior: Posterior, name: str, end: End) -> bool:
    """A range of 0 to 1 is taken for that of a share, unless the mass piles against 1."""
    spec = posterior.grid.axes[name].spec
    if (spec.low, spec.high) != (0, 1):
        return False
    marginal = posterior.marginal(name)
    edge = 1 - _PILE_WIDTH * (1 - marginal.at_shares(0.05)[0])
    return (
        end == "start"
        or marginal.probabilities[marginal.values >= edge].sum() < _PILED * _PILE_WIDTH
    )


def _is_possible(target: Target, posterior: Posterior, name: str, value: float) -> bool:
    """Whether some typical values of the other axes allow this one."""
    shares = [0.01, 0.5, 0.99] if len(posterior.grid.sizes) < 6 else [0.5]
    typical = {n: np.unique(at_shares(posterior.along(n), *shares)) for n in posterior.grid.sizes}
    grid = posterior.grid.replacing(d.take(typical[d.name]) for d in posterior.grid.dimensions)
    dimension = grid.dimension_of[name]
    probe = replace(grid.axes[name], values=np.full(len(dimension), value, dtype=float))
    axes = tuple(probe if axis.name == name else axis for axis in dimension.axes)
    return target.posterior(
        grid.replacing([replace(dimension, axes=axes)], lenient=True)
    ).is_possible


def widened(space: Space, ends: Mapping[AxisEnd, float], lengths: float = math.inf) -> Space:
    """With these ends moved out by so many lengths of their range, but not past their limits."""
    changed = dict(space)
    for (name, end), limit in ends.items():
        spec, sign = space[name], _SIGNS[end]
        at = spec.low if end == "start" else spec.high
        if lengths < math.inf:
            length = spec.high - spec.low if spec.high - spec.low < math.inf else max(abs(at), 1)
            factor = 2 * lengths**2
            near = at * factor**sign if spec.spacing == "log" else at + sign * lengths * length
            # It stops short of a limit, where a prior may have a pole.
            limit = near if sign * near < sign * limit else limit + (at - limit) / factor
        changed[name] = changed[name].reaching(end, limit)
    return changed


def ends_at_fault(reference: Posterior, space: Space, ends: Collection[AxisEnd]) -> list[AxisEnd]:
    """Those past which lies the most, counting both mass and variance."""
    beyond: dict[AxisEnd, float] = {}
    for name, end in ends:
        values, mass = reference.grid.axes[name].values, reference.along(name)
        squares = (values - mass @ values) ** 2
        shares = mass * (1 + squares / max(mass @ squares, 1e-300))
        is_past = values < space[name].low if end == "start" else values > space[name].high
        beyond[name, end] = shares[is_past].sum()
    enough = min(max(beyond.values()) / 5, 0.05)
    return [end for end, share in beyond.items() if share >= enough]
