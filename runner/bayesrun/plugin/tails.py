"""Tail and interval probabilities for any family, accurate where its own formulas underflow."""

from typing import Any

import numpy as np

from bayesrun.arrays import Array, Values, log_difference, log_sum
from bayesrun.plugin.contract import Likelihood

_UNDERFLOW = -690.0
_NODE_STEP = 0.25
_LOG_DISTANCES = np.arange(-45, 30, _NODE_STEP)[:, None]
_MOST_TERMS = 2**16


def log_density(family: Likelihood, x: Array) -> Array:
    """The family's log density, extended with -inf outside its support."""
    inside = family.support.holds(x)
    return np.where(inside, family.log_density(np.where(inside, x, _some_value(family))), -np.inf)


def log_tail(family: Likelihood, x: Array, *, upper: bool, repair: bool = True) -> Array:
    """log P(X > x) if `upper`, else log P(X <= x), for any x."""
    support = family.support
    x = np.floor(x) if support.whole else x
    below = x < support.low if support.whole else x <= support.low
    inside = ~below & (x < support.high)
    safe = np.where(inside, x, _some_value(family))
    logs = family.log_sf(safe) if upper else family.log_cdf(safe)
    logs = np.where(inside, logs, np.where(below == upper, 0.0, -np.inf))
    # Below -746 a finite value cannot have come from a number that underflowed.
    if repair and (lost := inside & (logs < _UNDERFLOW) & ((logs > -746) | np.isinf(logs))).any():
        positions = np.flatnonzero(lost)
        for batch in np.array_split(positions, len(positions) // 512 + 1):
            cells = _pick(family, logs.shape, batch)
            start = np.broadcast_to(x, logs.shape).flat[batch]
            logs.flat[batch] = (_sum if support.whole else _integrate)(cells, start, upper)
    return logs


def log_between(family: Likelihood, low: Array, high: Array) -> Array:
    """log P(low < X <= high), taken from the nearer tail so that nothing cancels."""
    above_low = log_tail(family, low, upper=True)
    from_above = log_difference(above_low, log_tail(family, high, upper=True))
    from_below = log_difference(
        log_tail(family, high, upper=False), log_tail(family, low, upper=False)
    )
    return np.where(above_low < np.log(0.5), from_above, from_below)


def _some_value(family: Likelihood) -> float:
    low, high = family.support.low, family.support.high
    if family.support.whole:
        return float(np.clip(0, low + family.support.open_low, high))
    return (low + high) / 2 if np.isfinite(high - low) else float(np.clip(0, low + 1, high - 1))


def _pick(family: Likelihood, shape: tuple[int, ...], positions: Array) -> Likelihood:
    def pick(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: pick(item) for key, item in value.items()}
        is_array = isinstance(value, np.ndarray)
        return np.broadcast_to(value, shape).flat[positions] if is_array else value

    return family.model_copy(update=pick(vars(family)))


def _sum(family: Likelihood, x: Array, upper: bool) -> Values:
    """Add masses outwards from x until they stop mattering."""
    total = np.full(x.shape, -np.inf)
    done, count = 0, 32
    while done < _MOST_TERMS:
        offsets = np.arange(done, done + count)[:, None]
        logs = log_density(family, x + 1 + offsets if upper else x - offsets)
        total = np.logaddexp(total, log_sum(logs, 0)[0])
        if np.all(logs[-1] <= total - 45):
            return total
        done, count = done + count, min(2 * count, 1024)
    # A tail this slow is as good as geometric from here on.
    log_ratio = (logs[-1] - logs[0]) / (len(logs) - 1)
    rest = logs[-1] - np.log(np.expm1(-log_ratio))
    return np.where(log_ratio < 0, np.logaddexp(total, rest), total)


def _integrate(family: Likelihood, x: Array, upper: bool) -> Array:
    """The trapezoid rule over the log of the distance from x, which suits a tail of any scale."""
    distance = np.exp(_LOG_DISTANCES)
    end = family.support.high if upper else family.support.low
    if np.isfinite(end):
        gap = (x - end) * np.exp(-distance)
        nodes, log_slope = end + gap, np.log(np.abs(gap))
    else:
        scale = np.maximum(np.abs(x), 1)
        nodes, log_slope = x + (scale if upper else -scale) * distance, np.log(scale)
    logs = log_density(family, nodes) + log_slope + _LOG_DISTANCES
    total: Array = log_sum(logs, 0)[0] + np.log(_NODE_STEP)
    return total
