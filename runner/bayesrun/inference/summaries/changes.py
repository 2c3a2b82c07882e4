"""How far the answer moves between two posteriors, in posterior standard deviations."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, TypeAlias

from bayesrun.inference.summaries.quantity import Quantity
from bayesrun.text import show

_STEPS_A_RULER = 25
_LEAST_CHANCE_SD = 0.01
"""Where one hypothesis has nearly all the mass, its sd is no useful ruler, so sds have floors."""


class Interest(IntEnum):
    """Of several estimates that move, the one of highest interest is quoted."""

    EVIDENCE = 0
    PREDICTION = 1
    SD = 2
    AXIS = 3
    DERIVED = 4
    CONDITION = 5


class Estimate(NamedTuple):
    words: str
    """Such as 'the mean of fleet'."""
    interest: Interest


EVIDENCE = Estimate("the log evidence", Interest.EVIDENCE)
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
        if not math.isfinite(self.after):
            return show(self.before, 4), "without limit"
        gap = abs(self.after - self.before) or 1.0
        largest = max(abs(self.before), abs(self.after), gap)
        digits = max(3, math.ceil(math.log10(largest / gap)) + 2)
        return show(self.before, digits), show(self.after, digits)


def answer_of(quantities: Mapping[str, Quantity], left_out: Collection[str] = ()) -> Answer:
    answer: Answer = {}
    for name, quantity in quantities.items():
        if name in left_out:
            continue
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


def predicted_answer(prediction: Mapping[str, float | list[float]]) -> Answer:
    """A prediction's ruler is the spread of the next observation, here a third of its interval."""
    answer: Answer = {}
    ends = prediction.get("interval")
    for key, value in prediction.items():
        if isinstance(value, list):
            # A whole-numbered end moves by a whole step or not at all.
            is_whole = not any(end % 1 for end in value)
            sd = max((value[1] - value[0]) / 1.5, _STEPS_A_RULER * is_whole, 1e-300)
            for side, end in zip(("low", "high"), value, strict=True):
                words = f"the {side} end of the next observation's interval"
                answer[Estimate(words, Interest.PREDICTION)] = end, sd
        elif isinstance(ends, list):
            sd = max((ends[1] - ends[0]) / 3, 0 if any(end % 1 for end in ends) else 1 / 3, 1e-300)
            answer[Estimate("the mean of the next observation", Interest.PREDICTION)] = value, sd
        else:
            sd = max(math.sqrt(abs(value * (1 - value))), 10 * _LEAST_CHANCE_SD)
            answer[Estimate(f"the prediction for {key}", Interest.PREDICTION)] = value, sd
    return answer


def changes(before: Answer, after: Answer) -> list[Change]:
    """Judged by the sds of `after`. To lose a finite value is a change larger than any other."""
    found = []
    for estimate, (value, sd) in after.items():
        if not math.isfinite(earlier := before.get(estimate, (math.nan,))[0]):
            continue
        if not math.isfinite(value):
            found.append(Change(estimate, earlier, math.nan, math.inf))
        elif math.isfinite(size := abs(value - earlier) / sd):
            found.append(Change(estimate, earlier, value, size))
    return found


def headline(moved: Iterable[Change]) -> Change:
    return max(
        moved, key=lambda change: (math.isfinite(change.size), change.of.interest, change.size)
    )
