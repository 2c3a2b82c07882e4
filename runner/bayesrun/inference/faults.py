"""Turns a mask of bad cells into an error that names the first of them."""

from collections.abc import Collection

import numpy as np

from bayesrun.arrays import Array, Scope
from bayesrun.inference.grid import Grid


def first_where(mask: Array, scope: Scope, names: Collection[str]) -> dict[str, float]:
    """The values of some names at the first place where the mask holds."""
    present = [name for name in scope if name in names]
    mask, *arrays = np.broadcast_arrays(mask, *(scope[name] for name in present))
    place = np.unravel_index(np.argmax(mask), mask.shape)
    return {name: float(array[place]) for name, array in zip(present, arrays, strict=True)}


def at_cell(grid: Grid, mask: Array, scope: Scope, names: Collection[str]) -> str:
    cell = grid.describe(first_where(mask, scope, names))
    return f" at {cell}" if cell else ""
