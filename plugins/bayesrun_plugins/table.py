from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from pydantic import TypeAdapter, ValidationError, field_validator

from bayesrun.plugin import Array, AxisInfo, Lookup, Number, Prior, Range, Values


class Table(Prior):
    """A weight for each hypothesis, nested in axis order for several axes."""

    kind = "table"
    joint = True
    needs_numbers = False
    weights: Any

    @field_validator("weights")
    @classmethod
    def _nested_numbers(cls, weights: Any) -> Any:
        cells = np.array(weights, dtype=object)
        try:
            numbers = TypeAdapter(list[Number]).validate_python(cells.ravel().tolist())
        except ValidationError:
            raise ValueError("must be a list of numbers, or such lists of equal length") from None
        return np.reshape(numbers, cells.shape).tolist()

    def on_axes(self, axes: Mapping[str, AxisInfo]) -> Self:
        sizes = tuple(axis.size for axis in axes.values())
        if np.shape(self.weights) != sizes:
            given = " x ".join(map(str, np.shape(self.weights))) or "no list of"
            wanted = " x ".join(str(size or "auto") for size in sizes)
            raise ValueError(f"{given} weights do not fit {wanted} values of {', '.join(axes)}")
        return self.model_copy(
            update={"weights": Lookup(list(axes), self.weights).within(Range(0))}
        )

    def log_weight(self, x: Array) -> Values:
        return np.log(self.weights)
