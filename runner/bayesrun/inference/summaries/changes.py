"""How far the answer moves between two posteriors, in posterior standard deviations."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, TypeAlias

from bayesrun.inference.summaries.quantity import Quantity
from bayesrun.text import show

_LEAST_CHANCE_SD = 0.01
"""Where one hypothesis has nearly all the mass, its sd is no useful ruler, so sds have floors."""


class Interest(IntEnum):
    """Of several estimates that move, the one of highest interest is quoted."""

    SD = 0
    AXIS = 1
    DERIVED = 2
    CONDITION = 3


class Estimate(NamedTuple):
    words: str
    """Such as 'the mean of fleet'."""
    interest: Interest


Answer: TypeAlias = dict[Estimate, tuple[float, float]]
"""Each estimate's value, and the sd that a change in it is judged by."""


@dataclass(frozen=True)
class Change:
    of: Estimate
    before: float
    after: float
    size: float

    def numbers(self) -> tuple[str, str]:
        """Both values, with enough digits to tell them apart."""
        gap = abs(self.after - self.before) or 1.0
        largest = max(abs(self.before), abs(self.after), gap)
        digits = max(3, math.ceil(math.log10(largest / gap)) + 2)
        return show(self.before, digits), show(self.after, digits)


def answer_of(quantities: dict[str, Quantity]) -> Answer:
    answer: Answer = {}
    for name, quantity in quantities.items():
        interest = Interest.AXIS if quantity.is_axis else Interest.DERIVED
        if quantity.kind == "label":
            for label, chance in quantity.chances().items():
                sd = math.sqrt(max(chance * (1 - chance), _LEAST_CHANCE_SD**2))
                answer[Estimate(f"the probability that {name} is {label}", interest)] = chance, sd
            continue
        moments = quantity.moments
        if quantity.kind == "condition":
            sd = max(moments.scale, _LEAST_CHANCE_SD)
            answer[Estimate(f"the probability of {name}", Interest.CONDITION)] = moments.mean, sd
            continue
        least_share = 1e-12 if quantity.continuous or quantity.is_axis else 1e-3
        sd = max(moments.scale, quantity.resolution / 4, least_share * abs(moments.mean), 1e-300)
        answer[Estimate(f"the mean of {name}", interest)] = moments.mean, sd
        answer[Estimate(f"the sd of {name}", Interest.SD)] = moments.sd, sd
    return answer


def changes(before: Answer, after: Answer) -> list[Change]:
    """Judged by the sds of `after`. Estimates with no finite value are left out."""
    found = []
    for estimate, (value, sd) in after.items():
        if estimate in before and math.isfinite(size := abs(value - before[estimate][0]) / sd):
            found.append(Change(estimate, before[estimate][0], value, size))
    return found


def headline(moved: Iterable[Change]) -> Change:
    return max(moved, key=lambda change: (change.of.interest, change.size))
