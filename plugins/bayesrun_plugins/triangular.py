from collections.abc import Mapping
from typing import Self

import numpy as np

from bayesrun.plugin import Array, AxisInfo, Number, Prior, Range, Values


class Triangular(Prior):
    """Rises from 0 at low to a peak at mode and falls to 0 at high; by default, across the axis."""

    kind = "triangular"
    low: Number | None = None
    mode: Number | None = None
    high: Number | None = None

    def extent(self) -> Range | None:
        return None if self.low is None or self.high is None else Range(self.low, self.high)

    def on_axes(self, axes: Mapping[str, AxisInfo]) -> Self:
        (axis,) = axes.values()
        low = axis.low if self.low is None else self.low
        high = axis.high if self.high is None else self.high
        if low is None or high is None:
            raise ValueError("a triangle on an axis with no limit needs its own low and high")
        mode = (low + high) / 2 if self.mode is None else self.mode
        if not low <= mode <= high or low == high:
            raise ValueError(f"mode ({mode}) must lie between low ({low}) and high ({high})")
        return self.model_copy(update={"low": low, "mode": mode, "high": high})

    def log_weight(self, x: Array) -> Values:
        corners = np.array([self.low, self.mode, self.high], dtype=float)
        heights = np.where(corners == self.mode, 1.0, 0.0)
        return np.log(np.interp(x, corners, heights, left=0, right=0))
