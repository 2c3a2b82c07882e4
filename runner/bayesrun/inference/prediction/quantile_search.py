"""Finds quantiles from a cdf that is costly to evaluate."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from bayesrun.arrays import Array

Cdf: TypeAlias = Callable[[Array], Array]


def invert_cdf(cdf: Cdf, targets: Array, guess: Array, width: float, whole: bool) -> Array:
    """The least x at which the cdf reaches each target, by false position. NaN if there is none."""
    if whole:
        guess, width = np.rint(guess), np.ceil(width)

    def miss_at(x: Array) -> Array:
        # In log odds a cdf is nearly straight, so that few steps are needed.
        share = np.clip(cdf(x), 1e-300, 1 - 1e-16)
        return np.asarray(np.log(share / targets) - np.log((1 - share) / (1 - targets)))

    low, high, below, above = _bracket(miss_at, guess, width)
    moved_high = np.zeros(guess.shape, dtype=bool)
    for step in range(400):
        spacing = np.maximum(np.abs(low), np.abs(high)) * 1e-15
        done = (high - low <= np.maximum(spacing, whole)) | ~np.isfinite(above - below)
        if done.all():
            break
        if step % 4 == 3 and step > 4:  # Bisection now and then bounds the worst case.
            x = _middle(low, high) if step > 16 else (low + high) / 2
        else:
            x = low + below / (below - above) * (high - low)
        x = np.clip(np.rint(x), low + 1, high - 1) if whole else x
        miss = miss_at(x)
        exact = (np.abs(miss) < 1e-11) & (not whole)
        reached = (miss >= 0) | exact
        # Anderson and Björck's rule: an end that stays put has its error shrunk, so it too moves.
        shrink = 1 - miss / np.where(reached, above, below)
        shrink = np.where(
            (reached == moved_high) & (step > 0), np.where(shrink > 0, shrink, 0.5), 1
        )
        below = np.where(done, below, np.where(reached, below * shrink, miss))
        above = np.where(done, above, np.where(reached, np.abs(miss), above * shrink))
        low = np.where(done | (reached & ~exact), low, x)
        high, moved_high = np.where(~done & reached, x, high), reached
    return np.where(np.isfinite(above - below), high, np.nan)


def _bracket(miss_at: Cdf, guess: Array, width: float) -> tuple[Array, ...]:
    """Values on either side of each target, and how far the cdf misses it at each."""
    low, high = guess - width, guess + width
    for _ in range(200):
        below, above = miss_at(low), miss_at(high)
        too_high, too_low = below >= 0, above < 0
        if not (too_high | too_low).any():
            break
        width *= 8
        low, high = (
            np.where(too_high, low - width, np.where(too_low, high, low)),
            np.where(too_low, high + width, np.where(too_high, low, high)),
        )
    return low, high, below, above


def _middle(low: Array, high: Array) -> Array:
    """Halves the orders of magnitude between the ends, which a heavy tail can make many."""
    tiny = 1e-300
    geometric = np.sqrt(np.maximum(np.abs(low), tiny)) * np.sqrt(np.maximum(np.abs(high), tiny))
    return np.where((low < 0) & (high > 0), 0, np.sign(low + high) * geometric)
