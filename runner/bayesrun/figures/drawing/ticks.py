"""Which of matplotlib's locators suits a scale, and how its ticks are written."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.ticker import Formatter, Locator, LogLocator, MaxNLocator

from bayesrun.figures.drawing.scales import Scale

_ROUNDING = 1e-9


class _RoundSteps(MaxNLocator):
    """A limit such as 6 * 0.2 lies a hair past 1.2, which must not cost half the ticks."""

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        return super().tick_values(vmin, vmax - _ROUNDING * (vmax - vmin))


def locator(scale: Scale, most: int) -> Locator:
    if not scale.log or scale.high <= 8 * scale.low:
        return _RoundSteps(most, steps=[1, 2, 5, 10], integer=scale.whole, min_n_ticks=1)
    for subs in ((1, 2, 5), (1, 3)):
        if 1 < len(_inside(scale, found := LogLocator(subs=subs, numticks=99))) <= most:
            return found
    return LogLocator(numticks=most)


def tick_labels(scale: Scale, most: int) -> list[str]:
    return ShortLabels(scale.log).format_ticks(_inside(scale, locator(scale, most)))


def _inside(scale: Scale, locator: Locator) -> list[float]:
    """A locator also offers ticks beyond the limits."""
    below, above = (scale.low, scale.high) if scale.log else (scale.high - scale.low,) * 2
    low, high = scale.low - _ROUNDING * below, scale.high + _ROUNDING * above
    return [tick for tick in locator.tick_values(scale.low, scale.high) if low <= tick <= high]


@dataclass(eq=False)
class ShortLabels(Formatter):
    """As few digits as tell the ticks apart, and no offset, for which the layout has no room."""

    log: bool

    def __call__(self, x: float, pos: int | None = None) -> str:
        brief = f"{x:.6g}"
        return _typeset(brief if math.isclose(float(brief), x, rel_tol=1e-13) else f"{x:.13g}")

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        if self.log or len(values) < 2:
            return [self(value) for value in values]
        largest, step = max(map(abs, values)), abs(values[1] - values[0]) or 1.0
        size, last = math.floor(math.log10(largest or 1)), math.floor(math.log10(step * 1.1))
        is_ordinary = size >= -4 and (size < 6 or last < 4)
        style = f"z.{max(-last, 0)}f" if is_ordinary else f".{max(size - last, 0)}e"
        return [
            _typeset(format(v, style)) if is_ordinary or abs(v) > step / 2 else "0" for v in values
        ]


def _typeset(number: str) -> str:
    mantissa, _, exponent = number.partition("e")
    return (f"{mantissa}e{int(exponent)}" if exponent else mantissa).replace("-", "\N{MINUS SIGN}")
