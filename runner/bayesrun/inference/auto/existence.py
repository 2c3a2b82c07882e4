"""Tells when the mass adds up to no finite total, and words the cure."""

from collections.abc import Iterable, Sequence

import numpy as np

from bayesrun.errors import BayesrunError
from bayesrun.inference.auto.coordinates import Coordinate
from bayesrun.inference.auto.ladder import Ladder
from bayesrun.inference.auto.newton import Fits
from bayesrun.inference.core.sums import DIVERGENT_SHARE
from bayesrun.text import show

_ENDLESS = 1e10
"""A ridge this many times longer than it is thick ends only through rounding."""
_RUNAWAY = 1e90
"""A climb that gets this far has stopped only for want of larger numbers."""
_LEAST_DECAY, _ROUNDED_DECAY = 1e-9, 2e-4
"""A log density that falls more slowly towards a bound is level: at 0, and at any other bound."""


class NoPosteriorError(BayesrunError):
    """The mass adds up to no finite total."""


def refuse_endless_peaks(coordinates: Sequence[Coordinate], modes: Fits) -> None:
    values = (each.values(z) for each, z in zip(coordinates, modes.centres.T, strict=True))
    if far := [
        c for c, own in zip(coordinates, values, strict=True) if (np.abs(own) > _RUNAWAY).any()
    ]:
        raise _keeps_growing(far)
    for basis, sds in zip(modes.bases, modes.sds, strict=True):
        _, thickness, across = np.linalg.svd((basis / sds[:, None]).T)
        if thickness[-1] < 1 / _ENDLESS:
            involved = np.abs(across[thickness < 1 / _ENDLESS]).max(0) > 1e-5
            names = [each.name for each, hit in zip(coordinates, involved, strict=True) if hit]
            raise NoPosteriorError(
                f"space: there is no posterior, because the data cannot tell {_listed(names)} "
                "apart: a change in one is made up by the rest, as when a column is a multiple or "
                f"a sum of others. Remove one of them, or {_proper_prior(names)}."
            )


def refuse_endless_tails(ladders: Iterable[Ladder]) -> None:
    growing: dict[str, Coordinate] = {}
    for ladder in ladders:
        each = ladder.coordinate
        for tail in ladder.tails:
            if tail.decay < (_ROUNDED_DECAY if tail.bound else _LEAST_DECAY):
                raise infinite_near_bound(each.name, tail.bound)
            if tail.is_open and not tail.is_walled and tail.outer_share(0) > DIVERGENT_SHARE:
                growing[each.name] = each
    if growing:
        raise _keeps_growing(list(growing.values()))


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
