"""Mixes proposals, and gives most points to those that a small trial shows to serve best."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from bayesrun.arrays import Array
from bayesrun.inference.auto.coordinates import Steps
from bayesrun.inference.auto.density import Density
from bayesrun.inference.auto.ladder import Ladder, Tail
from bayesrun.inference.auto.newton import Fits, cholesky
from bayesrun.inference.auto.proposal import Bell, Proposal, Sheet, Star
from bayesrun.inference.auto.rungs import NORMAL_RUNGS
from bayesrun.inference.core.lattice import lattice

_SAFETY, _WIDENING = 0.03, 2.0
"""This share of a peak's points lies under a wider bell, in case its ladders miss something."""
_LEAST_SHARE, _STAR_SHARE = 0.01, 0.15
_TRIAL, _RETRIAL, _MOST_RETRIALS = 256, 4096, 4
_POOR = 0.4
"""Where the effective share of the points is below this, a bell is fitted to the trial itself."""
_WORTH_ADDING = 0.9
"""A further proposal must cut the variance of the weights to this share."""


@dataclass(frozen=True)
class Mixture:
    proposals: Sequence[Proposal]
    shares: Array

    def draw(self, count: float, size: int) -> tuple[Array, Iterator[Array]]:
        """The points and, for each proposal in turn, the log density of its points at each."""
        cubes = (lattice(count * share, size, seed) for seed, share in enumerate(self.shares))
        drawn = [each.draw(cube) for each, cube in zip(self.proposals, cubes, strict=True)]
        points = np.hstack([own for own, _ in drawn])

        def densities() -> Iterator[Array]:
            start = 0
            for each, (_, own) in zip(self.proposals, drawn, strict=True):
                others = np.delete(points, slice(start, start + len(own)), axis=1)
                before, after = np.split(each.log_density(others), [start])
                yield np.concatenate([before, own, after]) + np.log(len(own))
                start += len(own)

        return points, densities()


def mix(density: Density, modes: Fits, by_peak: Sequence[Sequence[Ladder]]) -> Mixture:
    size = len(density.coordinates)
    proposals: list[Proposal] = []
    shares, log_masses = [], modes.log_masses + size * np.log(2 * np.pi) / 2
    for i, own in zip_longest(range(len(modes)), by_peak):
        basis = _at_least_a_step(density, modes[i : i + 1])
        if not own:
            proposals.append(Bell(modes.centres[i], basis, size + 3))
            shares.append(np.ones(1))
            continue
        log_masses[i] = max(each.log_total for each in own) + (size - 1) * np.log(2 * np.pi) / 2
        mixture = _for_one_peak(density, int(modes.strata[i]), own, modes.centres[i], basis)
        proposals += mixture.proposals
        shares.append(mixture.shares)
    # Lighter peaks get more than their due, so that small probabilities are right too.
    weights = np.exp(0.75 * (log_masses - log_masses.max())) + _LEAST_SHARE / np.sqrt(len(modes))
    joined = np.concatenate([own * weight for own, weight in zip(shares, weights, strict=True)])
    return Mixture(proposals, joined / joined.sum())


def _at_least_a_step(density: Density, peak: Fits) -> Array:
    """Its basis, widened so that it spans the whole of an integer's cell."""
    basis: Array = peak.bases[0].copy()
    for i, each in enumerate(density.coordinates):
        if isinstance(each, Steps):
            basis[i] *= max(1, np.exp(-each.log_slope(peak.centres[0, i])) / 2 / peak.sds[0, i])
    return basis


def _for_one_peak(
    density: Density, stratum: int, ladders: Sequence[Ladder], centre: Array, basis: Array
) -> Mixture:
    """Each proposal has a least share: none, unless its tails must be watched."""
    least: dict[Proposal, float] = {
        Sheet(each): _LEAST_SHARE * any(map(_is_long, each.tails)) for each in ladders
    }
    if is_heavy := any(tail.is_heavy for each in ladders for tail in each.tails):
        least[Star(centre, cholesky(basis[None])[0])] = _STAR_SHARE
    least[Bell(centre, _WIDENING * basis, 3)] = _SAFETY
    trial = _Trial(density, stratum, least, _TRIAL)
    for _ in range(0 if is_heavy else _MOST_RETRIALS):
        if trial.efficiency > _POOR:
            break
        trial = _Trial(density, stratum, least | {trial.fitted_bell(): 0}, _RETRIAL)
    return trial.best


class _Trial:
    """Proposals are added greedily, to lower the weights' variance: the integral of p^2 / q."""

    def __init__(
        self, density: Density, stratum: int, least: Mapping[Proposal, float], count: int
    ) -> None:
        proposals, shares = list(least), np.array(list(least.values()))
        even = Mixture(proposals, np.ones(len(least)))
        self._points, each_density = even.draw(count, len(density.coordinates))
        densities = np.array(list(each_density))
        total = np.logaddexp.reduce(densities)
        logs = density(self._points.T[None], np.array([stratum]))[0] - total
        self._weights, relative = np.exp(logs - logs.max()), np.exp(densities - total)

        def variance(chosen: list[int]) -> float:
            mixed = (1 - shares.sum()) * relative[chosen].mean(0) + shares @ relative
            return float(np.sum(self._weights**2 / (mixed + 1e-12)))

        chosen: list[int] = []
        while others := [i for i in range(len(proposals)) if i not in chosen]:
            more = min(([*chosen, i] for i in others), key=variance)
            if chosen and not variance(more) < _WORTH_ADDING * variance(chosen):
                break
            chosen = more
        self.efficiency = self._weights.sum() ** 2 / (count * variance(chosen))
        shares[chosen] += (1 - shares.sum()) / len(chosen)
        self.best = Mixture([proposals[i] for i in np.flatnonzero(shares)], shares[shares > 0])

    def fitted_bell(self) -> Bell:
        """With the points' mean and covariance. The few heaviest weigh only as the next does."""
        size = len(self._points)
        weights = self._weights.clip(1e-30, max(np.sort(self._weights)[-4 * size], 1e-30))
        centre = self._points @ (weights := weights / weights.sum())
        spread = (self._points - centre[:, None]) * np.sqrt(weights)
        return Bell(centre, cholesky(spread[None])[0], size + 2)


def _is_long(tail: Tail) -> bool:
    """Whether it has a bound to near, or goes far beyond where a normal peak would end."""
    return not tail.is_walled and (not tail.is_open or tail.distances[-1] > 3 * NORMAL_RUNGS[-1])
