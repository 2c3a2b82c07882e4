"""What one side of a panel spans."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Scale:
    title: str
    low: float
    high: float
    log: bool = False
    whole: bool = False
    names: tuple[str, ...] = ()
    """For categories, which stand at 0, 1, 2 and so on."""


def categories(title: str, names: Iterable[str], count: int = 0) -> Scale:
    """`count` is how many there were, if only the likeliest are named."""
    names = tuple(names)
    title += left_out(len(names), count)
    return Scale(title, -0.5, len(names) - 0.5, names=names)


def left_out(shown: int, count: int) -> str:
    return f" (the likeliest {shown} of {count:,})" if shown < count else ""


def chances(title: str) -> Scale:
    return Scale(title, -0.03, 1.03)


def heights(title: str, peak: float) -> Scale:
    if title == "probability" and peak > 0.5:
        return Scale(title, 0, 1.03)
    top = 1.04 * peak if 1e-280 < peak < 1e300 else 1.0
    step = _round_step(top / 6)
    return Scale(title, 0, math.ceil(top / step) * step)


def spanning(
    title: str,
    *values: ArrayLike,
    log: bool = False,
    whole: bool = False,
    pad: float = 0.03,
    steps: int = 12,
) -> Scale:
    """Round limits around the finite values, so that similar runs share a frame."""
    flat = np.concatenate([np.ravel(part) for part in values]).astype(float)
    flat = np.log10(flat[flat > 0]) if log else flat
    flat = flat[np.abs(flat) < 1e306]
    low, high = (float(flat.min()), float(flat.max())) if len(flat) else (0.0, 1.0)
    if high - low <= 1e-14 * abs(high) + 1e-280:
        reach = max(abs(high) / 10, whole) if abs(high) > 1e-280 else 1.0
        low, high = low - reach, high + reach
    step = max(_round_step((high - low) / steps), whole and not log)
    low, high = math.floor(low / step + 1e-9) * step, math.ceil(high / step - 1e-9) * step
    margin = pad * (high - low)
    low, high = low - margin, high + margin
    if log:
        return Scale(title, 10 ** max(low, -307), 10 ** min(high, 307), log=True)
    return Scale(title, low, high, whole=whole)


def _round_step(least: float) -> float:
    """The first of 1, 2, 5, 10, ... that is no smaller."""
    unit = 10.0 ** math.floor(math.log10(least))
    return next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least * (1 - 1e-9))


def digits_for(ends: ArrayLike) -> int:
    """Enough significant digits to tell the ends of an interval apart."""
    low, high = np.array(ends, dtype=float)
    ratio = max(abs(low), abs(high)) / (high - low) if high > low else 0
    return int(np.clip(np.log10(ratio) + 3, 4, 15)) if 0 < ratio < np.inf else 4
