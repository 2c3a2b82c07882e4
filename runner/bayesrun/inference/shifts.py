"""How far the answer moves between two beliefs, in posterior standard deviations."""

import math
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from bayesrun.inference.factors import Belief
from bayesrun.inference.quantities import Quantity, quantities
from bayesrun.model.model import Model
from bayesrun.text import show

EVENT = 3
"""The `interest` of a condition's probability."""


class Summary(NamedTuple):
    name: str
    words: str
    """Such as 'the mean of fleet'."""
    interest: int
    """Which to quote first: what the user derived before an axis, and a mean before an sd."""


Answer: TypeAlias = dict[Summary, tuple[float, float]]
"""Each summary's value, and the spread that a change in it is judged by."""


@dataclass(frozen=True)
class Shift:
    of: Summary
    before: float
    after: float
    size: float

    def numbers(self) -> tuple[str, str]:
        """Both values, with enough digits to tell them apart."""
        gap = abs(self.after - self.before) or 1.0
        largest = max(abs(self.before), abs(self.after), gap)
        digits = max(3, math.ceil(math.log10(largest / gap)) + 2)
        return show(self.before, digits), show(self.after, digits)


def answer_of(model: Model, belief: Belief) -> Answer:
    return answer_from(model, quantities(model, belief))


def answer_from(model: Model, found: dict[str, Quantity]) -> Answer:
    # Spreads have floors: where one hypothesis has nearly all the mass, its sd is no useful ruler.
    answer: Answer = {}
    for name, quantity in found.items():
        interest = 1 if quantity.is_axis else 2
        if quantity.kind == "label":
            chances = quantity.distribution
            for code, chance in zip(chances.values, chances.probabilities.tolist(), strict=True):
                words = f"the probability that {name} is {model.vocabulary.labels[int(code)]}"
                spread = math.sqrt(max(chance * (1 - chance), 1e-4))
                answer[Summary(name, words, interest)] = chance, spread
            continue
        moments = quantity.moments
        if quantity.kind == "condition":
            summary = Summary(name, f"the probability of {name}", EVENT)
            answer[summary] = moments.mean, max(moments.spread, 1e-2)
            continue
        share = 1e-12 if quantity.continuous or quantity.is_axis else 1e-3
        least = share * abs(moments.mean)
        spread = max(moments.spread, quantity.resolution / 4, least, 1e-300)
        answer[Summary(name, f"the mean of {name}", interest)] = moments.mean, spread
        answer[Summary(name, f"the sd of {name}", 0)] = moments.sd, spread
    return answer


def shifts(before: Answer, after: Answer) -> dict[Summary, Shift]:
    """Judged by the spreads of `after`. Summaries with no finite value are left out."""
    found = {}
    for summary, (value, spread) in after.items():
        if summary in before and math.isfinite(size := abs(value - before[summary][0]) / spread):
            found[summary] = Shift(summary, before[summary][0], value, size)
    return found


def headline(moved: list[Shift]) -> Shift:
    return max(moved, key=lambda shift: (shift.of.interest, shift.size))
