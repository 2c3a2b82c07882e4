from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from pydantic import StrictBool

from bayesrun.plugin import (
    Array,
    AxisInfo,
    Label,
    Likelihood,
    Lookup,
    NonNegative,
    Number,
    Probability,
    Range,
    Values,
)
from bayesrun_plugins.multinomial import not_adding_to_one


class CategoricalBag(Likelihood):
    """Labels drawn from a bag. Each outcome has a list along axis, or an expression."""

    kind = "categorical-bag"
    alternatives = ("probabilities", "counts")
    probabilities: dict[Label, list[Number] | Probability] | None = None
    counts: dict[Label, list[Number] | NonNegative] | None = None
    axis: str | None = None
    replacement: StrictBool = True

    @property
    def _contents(self) -> dict[str, Any]:
        return self.probabilities or self.counts or {}

    def outcomes(self) -> list[str]:
        return list(self._contents)

    def on_axes(self, axes: Mapping[str, AxisInfo]) -> Self:
        if not self._contents:
            raise ValueError("the bag needs at least one outcome")
        if not self.replacement and self.counts is None:
            raise ValueError("replacement: false needs counts, not probabilities")
        field = "counts" if self.counts else "probabilities"
        allowed = Range(0, whole=not self.replacement) if self.counts else Range(0, 1)
        axis = next(iter(axes)) if self.axis is None and len(axes) == 1 else self.axis
        contents = dict(self._contents)
        for outcome, entries in contents.items():
            if not isinstance(entries, list):
                continue
            if axis is None or axis not in axes:
                raise ValueError(f"set axis to the one that the lists follow: {', '.join(axes)}")
            if len(entries) != (size := axes[axis].size):
                raise ValueError(
                    f"{field}.{outcome} has {len(entries)} entries, "
                    f"but {axis} has {size or 'auto'} values"
                )
            contents[outcome] = Lookup([axis], entries).within(allowed)
        return self.model_copy(update={field: contents})

    def faults(self) -> Iterator[tuple[Array, str]]:
        return not_adding_to_one(list(self._contents.values())) if self.probabilities else iter(())

    def remember(self, x: Array) -> dict[str, Array]:
        if self.replacement:
            return {}
        before = np.insert(x, 0, -1, axis=0)
        return {name: np.cumsum(before == i, axis=0) for i, name in enumerate(self._contents)}

    def _left(self) -> list[Array]:
        return [
            np.maximum(amount - self.memory.get(outcome, 0), 0)
            for outcome, amount in self._contents.items()
        ]

    def possible(self) -> Values:
        return np.asarray(sum(self._left())) > 0

    def log_density(self, x: Array) -> Values:
        left = self._left()
        total = sum(left)
        logs: Array = np.log(left[0] / total)
        for index, amount in enumerate(left[1:], 1):
            logs = np.where(x == index, np.log(amount / total), logs)
        return logs

    def sample(self, rng: np.random.Generator, shape: tuple[int, int]) -> Values:
        left = np.stack([np.broadcast_to(amount, shape) for amount in self._contents.values()])
        if self.replacement:
            return _draw(rng, left)
        left, draws = left[:, 0].copy(), np.empty(shape, dtype=int)
        if (left.sum(0) < shape[0]).any():
            raise ValueError(f"the bag holds fewer than {shape[0]} items")
        for row in draws:
            row[:] = _draw(rng, left)
            left[row, np.arange(shape[1])] -= 1
        return draws

    def advice(self) -> str:
        return "Add a hypothesis under which all these draws can happen."


def _draw(rng: np.random.Generator, amounts: Array) -> Values:
    cumulative = np.cumsum(amounts, axis=0)
    outcomes: Array = (cumulative <= rng.random(amounts.shape[1:]) * cumulative[-1]).sum(0)
    return outcomes
