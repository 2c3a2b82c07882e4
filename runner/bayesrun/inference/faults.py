"""Turns a mask of bad cells into an error that names the first of them."""

from collections.abc import Collection

import numpy as np

from bayesrun.arrays import Array, Scope
from bayesrun.inference.grid import Grid


def first_value(mask: Array, values: Array) -> float:
    """The value at the first place where the mask holds."""
    mask, values = np.broadcast_arrays(mask, values)
    return float(values[np.unravel_index(np.argmax(mask), mask.shape)])


def at_cell(grid: Grid, mask: Array, scope: Scope, names: Collection[str]) -> str:
    cell = grid.describe({name: first_value(mask, scope[name]) for name in names if name in scope})
    return f" at {cell}" if cell else ""
