"""Distributions that resemble the posterior, and map the unit cube smoothly onto themselves."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Protocol

import numpy as np
import scipy

from bayesrun.arrays import Array
from bayesrun.inference.auto.coordinates import Steps
from bayesrun.inference.auto.ladder import Ladder, log_areas

_SHARES, _SHARES_HEAVY, _SHARES_ALONE = (0.9, 0.06, 0.04), (0.65, 0.27, 0.08), (0.55, 0.15, 0.3)
"""How a spine's points are divided: by mass, by variance, and equally among the rungs."""
_RAMP = 25
"""Mass that is too near a bound to compute is followed until its log has fallen this far."""


class Proposal(Protocol):
    """Points are columns."""

    def draw(self, cube: Array) -> tuple[Array, Array]:
        """The points, and the log density at each."""

    def log_density(self, points: Array) -> Array: ...


@dataclass(frozen=True)
class HeavyTailed:
    """A standard normal whose radius r is stretched to R, where r^2 = df log(1 + R^2 / df).

    Its tails are those of Student's t, but it needs no further coordinate of the cube.
    """

    size: int
    df: float

    @cached_property
    def _scale(self) -> float:
        """It leaves a typical radius a little over the normal's."""
        return 1.04 * math.sqrt(self.size / (self.df * math.expm1(self.size / self.df)))

    def draw(self, cube: Array) -> tuple[Array, Array]:
        normal = scipy.special.ndtri(cube.clip(1e-16))
        plain = np.einsum("ij,ij->j", normal, normal).clip(1e-200)
        stretched = self.df * np.expm1(plain / self.df)
        normal *= self._scale * np.sqrt(stretched / plain)
        return normal, self._log_density(plain, stretched)

    def log_density(self, points: Array) -> Array:
        stretched = (np.einsum("ij,ij->j", points, points) / self._scale**2).clip(1e-200, 1e300)
        return self._log_density(self.df * np.log1p(stretched / self.df), stretched)

    def _log_density(self, plain: Array, stretched: Array) -> Array:
        constant = self.size * math.log(math.sqrt(2 * math.pi) * self._scale)
        thinning = (self.size / 2 - 1) * np.log(plain / stretched)
        return np.asarray(thinning - plain * (0.5 + 1 / self.df) - constant)


@dataclass(frozen=True, eq=False)
class Bell:
    """One peak's normal approximation, with heavy tails."""

    centre: Array
    basis: Array
    df: float

    def draw(self, cube: Array) -> tuple[Array, Array]:
        points, logs = HeavyTailed(len(cube), self.df).draw(cube)
        return self.centre[:, None] + self.basis @ points, logs - np.linalg.slogdet(self.basis)[1]

    def log_density(self, points: Array) -> Array:
        whitened = np.linalg.inv(self.basis) @ (points - self.centre[:, None])
        logs = HeavyTailed(len(points), self.df).log_density(whitened)
        return np.asarray(logs - np.linalg.slogdet(self.basis)[1])


@dataclass(frozen=True, eq=False)
class Star:
    """Independent Cauchy variables along a triangular basis, for tails like thin arms."""

    centre: Array
    factor: Array

    def draw(self, cube: Array) -> tuple[Array, Array]:
        points = self.centre[:, None] + self.factor @ np.tan(np.pi * (cube - 0.5))
        return points, self.log_density(points)

    def log_density(self, points: Array) -> Array:
        whitened = np.linalg.inv(self.factor) @ (points - self.centre[:, None])
        return np.asarray(
            -np.log1p(whitened**2).sum(0) - np.log(np.pi * np.diag(self.factor)).sum()
        )


class Sheet:
    """A ladder, interpolated. The spine's density is piecewise exponential between knots.

    Given the spine, the other axes have a heavy-tailed normal with the rungs' centres and spread.
    """

    def __init__(self, ladder: Ladder) -> None:
        self.ladder, others = ladder, ladder.others
        known = np.flatnonzero(ladder.logs > -np.inf)
        self._rungs, self._factors = ladder.positions[known], ladder.factors[known]
        self._centres = ladder.centres[known][:, others]
        self._log_scales = np.log(np.diagonal(self._factors, axis1=1, axis2=2))
        self._across = HeavyTailed(len(others), 3 * len(others) + 2)
        self.knots, logs = _spine_density(ladder)
        areas = log_areas(self.knots, logs)
        self._logs = logs - (total := np.logaddexp.reduce(areas))
        self._below = np.concatenate([[0], np.cumsum(np.exp(areas - total))])

    def draw(self, cube: Array) -> tuple[Array, Array]:
        gap = (np.searchsorted(self._below, cube[0], "right") - 1).clip(0, len(self.knots) - 2)
        share = ((cube[0] - self._below[gap]) / np.diff(self._below)[gap]).clip(0, 1)
        rise = np.diff(self._logs)[gap]
        rise = np.where(np.abs(rise) < 1e-9, 1e-9, rise).clip(-600, 600)
        along = np.log1p(share * np.expm1(rise)) / rise
        spine = self.knots[gap] + along * np.diff(self.knots)[gap]
        logs = self._logs[gap] + along * rise
        if len(cube) == 1:
            return spine[None], logs
        others, log_across = self._across.draw(cube[1:])
        for part, centres, factor, log_scales in self._conditionals(spine):
            others[:, part] = centres + factor @ (others[:, part] * np.exp(log_scales))
            log_across[part] -= log_scales.sum(0)
        return np.insert(others, self.ladder.spine, spine, axis=0), logs + log_across

    def log_density(self, points: Array) -> Array:
        spine = points[self.ladder.spine]
        logs = np.interp(spine, self.knots, self._logs, left=-np.inf, right=-np.inf)
        if len(points) == 1:
            return np.asarray(logs)
        order = np.argsort(spine)
        others = points[self.ladder.others].take(order, axis=1)
        log_across = np.empty(len(spine))
        for part, centres, factor, log_scales in self._conditionals(spine[order]):
            others[:, part] = (
                np.linalg.inv(factor) @ (others[:, part] - centres) / np.exp(log_scales)
            )
            log_across[part] = -log_scales.sum(0)
        logs[order] += np.nan_to_num(log_across + self._across.log_density(others), nan=-np.inf)
        return np.asarray(logs)

    def _conditionals(self, spine: Array) -> Iterator[tuple[slice, Array, Array, Array]]:
        """For each run of sorted positions: the others' centres, shape and log scales.

        The shape is the nearer rung's factor with a unit diagonal. The rest is interpolated.
        """
        each, rungs = self.ladder.coordinate, self._rungs
        spine = each.rounded(spine) if isinstance(each, Steps) else spine
        places = np.interp(spine, rungs, np.arange(len(rungs)))
        cuts = np.searchsorted(places, np.arange(2 * len(rungs)) / 2)
        for half, (start, stop) in enumerate(pairwise(cuts)):
            if start < stop:
                left, nearer = half // 2, (half + 1) // 2
                pair = [left, min(left + 1, len(rungs) - 1)]
                shares = places[start:stop] - left
                weights = np.array([1 - shares, shares])
                shape = self._factors[nearer] / np.exp(self._log_scales[nearer])
                centres, scales = self._centres[pair].T, self._log_scales[pair].T
                yield slice(start, stop), centres @ weights, shape, scales @ weights


def _spine_density(ladder: Ladder) -> tuple[Array, Array]:
    """Knots, and the log density at each."""
    knots, each = ladder.positions, ladder.coordinate
    by_mass, _, by_variance = ladder.log_shares
    if isinstance(each, Steps):
        knots, owners = _with_half_steps(each, knots)
        by_mass, by_variance = by_mass[owners], by_variance[owners]
    by_rung = -np.log(len(knots) * np.gradient(knots))
    is_heavy = any(tail.is_heavy for tail in ladder.tails)
    shares = np.log(
        _SHARES_ALONE if not len(ladder.others) else _SHARES_HEAVY if is_heavy else _SHARES
    )
    logs = np.logaddexp.reduce(np.array([by_mass, by_variance, by_rung]) + shares[:, None])
    for tail in ladder.tails:
        if tail.decay < np.inf:
            end, place = (-1, len(knots)) if tail.sign > 0 else (0, 0)
            knots = np.insert(knots, place, knots[end] + tail.sign * _RAMP / tail.decay)
            logs = np.insert(logs, place, logs[end] - _RAMP)
    return knots, logs


def _with_half_steps(each: Steps, knots: Array) -> tuple[Array, Array]:
    """Knots at the edges of each value that has a neighbour or is last, and their rungs."""
    counts = np.rint(each.counts(knots))
    is_edge = np.concatenate([[True], np.diff(counts) < 1.5, [True]])
    below, above = np.flatnonzero(is_edge[:-1]), np.flatnonzero(is_edge[1:])
    edges = each.at_counts(np.concatenate([counts[below] - 0.4999, counts[above] + 0.4999]))
    knots, order = np.unique(np.concatenate([knots, edges]), return_index=True)
    return knots, np.concatenate([np.arange(len(counts)), below, above])[order]
