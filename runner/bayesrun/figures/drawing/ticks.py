"""Which of matplotlib's locators suits a scale, and how its ticks are written."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.ticker import Formatter, Locator, LogLocator, MaxNLocator

from bayesrun.figures.drawing.scales import Scale


def locator(scale: Scale, most: int) -> Locator:
    decades = abs(math.log10(scale.high) - math.log10(scale.low)) if scale.log else 0
    if decades < 0.9:
        return MaxNLocator(most, steps=[1, 2, 5, 10], integer=scale.whole, min_n_ticks=1)
    subs = next((subs for subs in ((1, 2, 5), (1, 3)) if len(subs) * decades < most), (1,))
    return LogLocator(subs=subs, numticks=most if len(subs) == 1 else 99)


def tick_labels(scale: Scale, most: int) -> list[str]:
    slack = 0 if scale.log else 1e-9 * (scale.high - scale.low)
    values = locator(scale, most).tick_values(scale.low, scale.high)
    inside = [v for v in values if scale.low - slack <= v <= scale.high + slack]
    return ShortLabels(scale.log).format_ticks(inside)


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
