"""Sums over weighted cells: where a running total reaches a level, and whether a sum converges."""

import numpy as np

from bayesrun.arrays import Array

NEGLIGIBLE = 1e-12
"""Cells that hold less mass than this between them change no digit that is reported."""
DIVERGENT_SHARE = 1e-3
"""A sum has no limit if the outermost cells make up more of it than this..."""
_GROWTH = 1000
"""...and their values are this many times the size of the rest. Mass alone may pile at a bound."""
_CHUNK = 2**18


def less_rounding(level: Array | float, terms: int) -> Array:
    """What a sum of so many probabilities must come to, given rounding, to have reached a level."""
    return np.asarray(level * (1 - 1e-12 - 2e-17 * terms))


def first_to_reach(mass: Array, targets: Array) -> Array:
    """Where the running total along the last dimension reaches each target, or else ends."""
    last = mass.shape[-1] - 1
    if mass.ndim > 1:
        short = np.cumsum(mass, -1)[..., None, :] < targets[..., None]
        return np.asarray(short.sum(-1).clip(max=last))
    if len(mass) <= _CHUNK:
        return np.searchsorted(np.cumsum(mass), targets).clip(max=last)
    # A long run is searched by the totals of its chunks, so that it is never copied whole.
    totals = np.array([mass[start : start + _CHUNK].sum() for start in range(0, last + 1, _CHUNK)])
    chunks, before = first_to_reach(totals, targets), np.cumsum(totals) - totals
    indices = chunks * _CHUNK
    for chunk in np.unique(chunks):
        own, part = chunks == chunk, mass[chunk * _CHUNK :][:_CHUNK]
        indices[own] += first_to_reach(part, targets[own] - before[chunk])
    return indices


def at_shares(mass: Array, *shares: float | Array) -> Array:
    """Where the running total reaches each share of the whole."""
    return first_to_reach(mass, np.hstack(shares) * mass.sum(-1, keepdims=True))


def _has_no_limit(
    weights: Array, terms: Array, outermost: Array, over: int | tuple[int, ...]
) -> Array:
    """Whether the outermost cells make up much of a sum, and do so by the size of their values."""
    sizes = np.abs(terms)
    outer, whole = (sizes * outermost).sum(over), sizes.sum(over)
    if not (is_much := outer > DIVERGENT_SHARE * whole).any():
        return np.asarray(is_much)
    outer_weight, inner_weight = ((weights * part).sum(over) for part in (outermost, ~outermost))
    return np.asarray(is_much & (outer * inner_weight >= _GROWTH * (whole - outer) * outer_weight))


def weighted_sum(
    weights: Array, values: Array, over: int | tuple[int, ...], outermost: Array | None = None
) -> Array:
    """NaN if it has no limit. A value of weight 0 counts for nothing, even if it is not finite."""
    terms = weights * values
    total = terms.sum(over)
    if np.isnan(total).any():
        terms = np.where(weights > 0, terms, 0)
        total = terms.sum(over)
    if outermost is not None:
        total = np.where(_has_no_limit(weights, terms, outermost, over), np.nan, total)
    return np.asarray(total)


def spread(count: int, most: int) -> Array:
    """At most so many of the indices below `count`, evenly spaced, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
