"""Tells when the mass adds up to no finite total, and words the cure."""

from collections.abc import Iterable, Sequence

import numpy as np

from bayesrun.arrays import Array
from bayesrun.errors import BayesrunError
from bayesrun.inference.auto.coordinates import Coordinate
from bayesrun.inference.auto.density import Density
from bayesrun.inference.auto.ladder import Ladder
from bayesrun.inference.auto.newton import Fits, is_at_a_wall
from bayesrun.inference.core import Posterior
from bayesrun.inference.core.sums import DIVERGENT_SHARE
from bayesrun.text import show

_ENDLESS = 1e10
"""A ridge this many times longer than it is thick ends only through rounding."""
_RUNAWAY, _ABSURD, _MANY_PEAKS = 10, 1e85, 10
_LEAST_DECAY, _ROUNDED_DECAY = 1e-9, 2e-4
"""A log density that falls more slowly towards a bound is level: at 0, and at any other bound."""


class NoPosteriorError(BayesrunError):
    """The mass adds up to no finite total."""


def refuse_endless_peaks(density: Density, modes: Fits) -> None:
    coordinates = density.coordinates
    pairs = zip(coordinates, modes.centres.T, strict=True)
    if far := [each for each, positions in pairs if _has_run_away(each, positions)]:
        raise _keeps_growing(far)
    if repeating := _repeating(coordinates, modes):
        raise _keeps_growing(repeating)
    free = modes[~is_at_a_wall(density, modes)]  # A corner between walls is thin too.
    for basis, sds in zip(free.bases, free.sds, strict=True):
        _, thickness, across = np.linalg.svd((basis / sds[:, None]).T)
        if thickness[-1] < 1 / _ENDLESS:
            involved = np.abs(across[thickness < 1 / _ENDLESS]).max(0) > 1e-5
            names = [each.name for each, hit in zip(coordinates, involved, strict=True) if hit]
            raise NoPosteriorError(
                f"space: there is no posterior, because the data cannot tell {_listed(names)} "
                "apart: a change in one is made up by the rest, as when a column is a multiple or "
                f"a sum of others. Remove one of them, or {_proper_prior(names)}."
            )


def _repeating(coordinates: Sequence[Coordinate], modes: Fits) -> list[Coordinate]:
    """Periodic axes: open ones along which many peaks, as high as any, lie absurdly far apart."""
    high = modes[modes.heights > modes.heights.max() - 3]
    if np.bincount(high.strata).max() < _MANY_PEAKS:
        return []
    spans = np.ptp(high.centres, axis=0) / high.sds.min(0)
    pairs = zip(coordinates, spans, strict=True)
    return [each for each, span in pairs if span > _ENDLESS and np.isinf(each.ends).any()]


def _has_run_away(each: Coordinate, positions: Array) -> bool:
    """Whether a climb has stopped only for want of larger numbers."""
    reach = np.abs(each.values(each.limits))[np.isinf(each.ends)].min(initial=np.inf)
    return bool((np.abs(each.values(positions)) > min(reach / _RUNAWAY, _ABSURD)).any())


def refuse_endless_tails(ladders: Iterable[Ladder]) -> None:
    growing: dict[str, Coordinate] = {}
    for ladder in ladders:
        each = ladder.coordinate
        for tail in ladder.tails:
            if tail.decay < (_ROUNDED_DECAY if tail.bound else _LEAST_DECAY):
                raise infinite_near_bound(each.name, tail.bound)
            is_endless = tail.is_open and not tail.is_walled
            if is_endless and (tail.outer_share(0) > DIVERGENT_SHARE or tail.is_rising):
                growing[each.name] = each
    if growing:
        raise _keeps_growing(list(growing.values()))


def refuse_absurd_mass(coordinates: Sequence[Coordinate], posterior: Posterior) -> None:
    """Walls can hide an endless tail from the ladders, but not from the points."""
    axes, mass = posterior.grid.axes, posterior.along(coordinates[0].name)
    shares = (mass @ (np.abs(axes[each.name].values) > _ABSURD) for each in coordinates)
    if far := [each for each, share in zip(coordinates, shares, strict=True) if share > 0.1]:
        raise _keeps_growing(far)


def infinite_near_bound(name: str, bound: float) -> NoPosteriorError:
    return NoPosteriorError(
        f"space.{name}: there is no posterior, because its mass near {show(bound)} is infinite, "
        "as when a model fits its rows exactly. Add observations, keep the range away from "
        f"{show(bound)}, or give {name} a proper prior that does not pile up there."
    )


def _keeps_growing(coordinates: Sequence[Coordinate]) -> NoPosteriorError:
    names = [each.name for each in coordinates]
    key = f"space.{names[0]}" if len(names) == 1 else "space"
    example, cure = "", "use a prior that falls off faster, such as a power-law with a larger alpha"
    if all(each.low < 0 for each in coordinates):
        example = ", as when a covariate separates the outcomes perfectly or no term uses an axis"
        cure = _proper_prior(names)
    return NoPosteriorError(
        f"{key}: there is no posterior, because its total keeps growing as the range of "
        f"{_listed(names)} widens. The data alone do not rule out huge values{example}. "
        f"Add observations, give the range real limits, or {cure}."
    )


def _proper_prior(names: Sequence[str]) -> str:
    example = f"'space.{names[-1]}.prior={{kind: normal, mean: 0, sd: 10}}'"
    whom = "each" if len(names) > 1 else "it"
    return f"give {whom} a proper prior on its own scale, as in {example}"


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
