"""Checks that a plugin keeps the contract. Authors call these from their own tests."""

from typing import Any, TypeVar

import numpy as np

from bayesrun.arrays import Array, Scope
from bayesrun.plugin import tails
from bayesrun.plugin.binding import bind
from bayesrun.plugin.contract import AxisInfo, Likelihood, Plugin, Prior, RowContext

_Plugin = TypeVar("_Plugin", bound=Plugin)
_DRAWS = 20_000


@np.errstate(all="ignore")
def check_likelihood(family: Likelihood, *, seed: int = 0) -> None:
    """Raise AssertionError unless `family`, given numbers as parameters, agrees with itself.

    Its density must add up to 1, and its mean, tails, draws and fast path must follow from it.
    Choose parameters that put the mass on a scale between 0.01 and 10,000.
    """
    bound = _bound(family, Scope())
    first = bound.in_context(RowContext(bound.remember(np.zeros(0))))
    x, widths = _everywhere(first)
    masses = np.exp(first.log_density(x)) * widths
    _agree(masses.sum(), 1, 1e-4, "the density does not add up to 1")
    if family.implements("expectation") and np.isfinite(first.expectation()).all():
        _agree(first.expectation(), x @ masses, 1e-3, "expectation is not the density's mean")
    column = x[0] if family.parts() else x
    cumulative = np.cumsum(masses) - (0 if _is_discrete(family) else masses / 2)
    probes = np.searchsorted(cumulative, np.linspace(0.02, 0.98, 13))
    for method, expected in (("log_cdf", cumulative), ("log_sf", 1 - cumulative)):
        if family.implements(method):
            logs = tails.log_tail(first, x[probes], upper=method == "log_sf")
            _agree(np.exp(logs), expected[probes], 1e-3, f"{method} does not match the density")
    rng = np.random.default_rng(seed)
    if family.implements("sample"):
        draws = np.asarray(bound.sample(rng, (1, _DRAWS)))
        shares = ((draws[0] if family.parts() else draws).reshape(-1, 1) <= column[probes]).mean(0)
        wanted = [masses[column <= probe].sum() for probe in column[probes]]
        _agree(shares, wanted, 2.5 / np.sqrt(_DRAWS), "sample does not follow the density")
    if family.implements("log_joint"):
        rows = rng.choice(x, 37, p=masses / masses.sum())
        halves = {name: [v / 2] * 2 for name, v in first if isinstance(v, np.ndarray)}
        split = first.in_context(RowContext(first.memory, halves))
        if np.isfinite(joint := split.log_joint(rows)):
            plain = first.log_density(rows).sum()
            _agree(joint, plain, 1e-9, "log_joint is not the sum of log_density")
    if family.implements("statistics"):
        rows = rng.choice(x, 3, p=masses / masses.sum())
        remembered = {name: values[:-1] for name, values in bound.remember(rows).items()}
        weights = np.ones(3) if remembered else np.array([1, 2.5, 4])
        aligned = bound.in_context(RowContext(remembered))
        statistics = tuple(np.asarray(value) for value in aligned.statistics(rows, weights))
        plain = aligned.log_density(rows) @ weights
        _agree(first.log_total(statistics), plain, 1e-9, "log_total is not the sum of log_density")


@np.errstate(all="ignore")
def check_prior(prior: Prior | Likelihood, values: Any) -> None:
    """Raise AssertionError unless `prior` gives usable weights to these increasing values.

    They make up an axis named x, which its parameters may use if it is joint.
    """
    x = np.asarray(values, dtype=float)
    prior = prior.on_axes({"x": AxisInfo(len(x), x[0], x[-1])})

    def weigh(positions: Array) -> Array:
        part = x[positions]
        bound = _bound(prior, Scope({"x": part}, positions={"x": positions}))
        if isinstance(bound, Likelihood):
            return tails.log_density(bound, part)
        assert isinstance(bound, Prior)
        return np.broadcast_to(bound.log_weight(part), part.shape)

    logs = weigh(np.arange(len(x)))
    if np.isnan(logs).any() or not np.isfinite(logs).any():
        raise AssertionError("log_weight is NaN somewhere, or gives nothing any weight")
    alone = [weigh(np.array([i]))[0] for i in range(len(x))]
    _agree(alone, logs, 1e-9, "a value's weight depends on the other values")
    if isinstance(prior, Prior) and prior.implements("log_mass"):
        bound, middle, half = _bound(prior, Scope()), (x[1:] + x[:-1]) / 2, np.diff(x) * 1e-4
        ratio = bound.log_mass(middle - half, middle + half) - np.log(half)
        ratio = ratio - bound.log_weight(middle)
        _agree(ratio, ratio[0], 1e-3, "log_mass does not match log_weight")


def _bound(plugin: _Plugin, scope: Scope) -> _Plugin:
    def refuse(_: Array, why: str, __: Array | None) -> None:
        raise AssertionError(why)

    return bind(plugin, scope, refuse)[0]


def _is_discrete(family: Likelihood) -> bool:
    return family.support.whole or bool(family.outcomes())


def _everywhere(family: Likelihood) -> tuple[Array, Array | float]:
    """Values that cover the support, and the width that each stands for."""
    low, high = family.support.low, family.support.high
    if outcomes := family.outcomes():
        return np.arange(len(outcomes)), 1.0
    if parts := family.parts():
        x = np.indices([int(1e6 ** (1 / parts))] * parts).reshape(parts, -1).astype(float)
        total = np.rint(np.sum(family.expectation()))
        return x[:, x.sum(0) == total], 1.0
    if family.support.whole:
        return np.arange(max(low + family.support.open_low, -1e5), min(high, 1e5) + 1.0), 1.0
    u = np.linspace(-30, 30, 600_001)
    if np.isfinite(high - low):
        x = low + (high - low) / (1 + np.exp(-u))
    elif np.isfinite(low) or np.isfinite(high):
        x = low + np.exp(u) if np.isfinite(low) else high - np.exp(-u)
    else:
        x = np.sinh(u)
    return x, np.asarray(np.gradient(x))


def _agree(got: Any, wanted: Any, tolerance: float, fault: str) -> None:
    if not np.allclose(got, wanted, rtol=tolerance, atol=tolerance):
        raise AssertionError(f"{fault}: got {got}, expected {wanted}")
