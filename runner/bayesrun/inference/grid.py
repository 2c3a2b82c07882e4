"""The hypotheses: axes of values, and their product."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from bayesrun.arrays import Array, Scope
from bayesrun.errors import BayesrunError
from bayesrun.model.model import Model
from bayesrun.model.sections import AxisSpec
from bayesrun.plugin.fields import position_key, to_number
from bayesrun.text import show


@dataclass(frozen=True)
class Axis:
    name: str
    values: Array
    """For labels, their codes."""
    labels: tuple[str, ...] = ()
    continuous: bool = False
    widths: Array | None = None
    """How much of the axis each value stands for. None where all stand for the same."""
    far: Array | None = None
    """On an axis with no upper limit, the outermost values: whatever they affect has no limit."""
    positions: Array | None = None
    """Each value's place in the declared axis, where a table needs it."""

    def __len__(self) -> int:
        return len(self.values)

    def shown(self, index: int) -> float | str:
        return self.labels[index] if self.labels else to_number(self.values[index])

    def take(self, indices: Array) -> "Axis":
        def part(array: Array | None) -> Array | None:
            return None if array is None else array[indices]

        return replace(
            self,
            values=self.values[indices],
            labels=tuple(self.labels[i] for i in indices) if self.labels else (),
            widths=part(self.widths),
            far=part(self.far),
            positions=part(self.positions),
        )


@dataclass(frozen=True)
class Grid:
    """An array on a grid has one dimension an axis, of size 1 if it does not vary along it.

    Any further dimensions, for rows, steps or histories, come first.
    """

    axes: tuple[Axis, ...]
    constants: Scope
    lenient: bool = False
    """True if it reaches past what the user declared, where a parameter may leave its range."""

    def __getitem__(self, name: str) -> Axis:
        return self.axes[self.names.index(name)]

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(axis.name for axis in self.axes)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes))

    @cached_property
    def scope(self) -> Scope:
        scope = dict(self.constants)
        for axis in self.axes:
            scope[axis.name] = self.along(axis.name, axis.values)
            if axis.positions is not None:
                scope[position_key(axis.name)] = self.along(axis.name, axis.positions)
        return scope

    def along(self, name: str, values: Array) -> Array:
        return values.reshape([-1 if other == name else 1 for other in self.names])

    def per_row(self, values: Array) -> Array:
        return values.reshape(values.shape + (1,) * len(self.axes))

    def shape_of(self, names: Collection[str]) -> tuple[int, ...]:
        return tuple(len(axis) if axis.name in names else 1 for axis in self.axes)

    def log_widths(self) -> list[Array]:
        uneven = [(axis.name, axis.widths) for axis in self.axes if axis.widths is not None]
        return [self.along(name, np.log(widths)) for name, widths in uneven]

    def far_cells(self, names: Collection[str]) -> Array | None:
        """A mask of the cells far out on any of these axes. None if none of them is open."""
        bands = [self.along(name, far) for name in names if (far := self[name].far) is not None]
        return reduce(np.logical_or, bands) if bands else None

    def cell_scope(self, shape: tuple[int, ...], indices: Array) -> dict[str, Array]:
        """The scope of some cells of a table, laid out along one dimension."""
        place = np.unravel_index(indices, shape)
        return {
            name: v.ravel()[place[int(np.argmax(v.shape))]] if v.size > 1 else v.reshape(())
            for name, v in self.scope.items()
        }

    def with_axes(self, axes: Iterable[Axis], *, lenient: bool | None = None) -> "Grid":
        changed = {axis.name: axis for axis in axes}
        axes = tuple(changed.get(axis.name, axis) for axis in self.axes)
        return Grid(axes, self.constants, self.lenient if lenient is None else lenient)

    def describe(self, cell: Mapping[str, float]) -> str:
        def text(axis: Axis, value: float) -> str:
            if axis.labels:
                return axis.labels[int(np.argmax(axis.values == value))]
            return show(value)

        return ", ".join(f"{a.name} = {text(a, cell[a.name])}" for a in self.axes if a.name in cell)


def as_decimals(values: Array, largest: float) -> Array:
    """Round in place, so that the fourth of 0, 0.1, ... is the 0.3 that users see."""
    decimals = 14 - math.floor(math.log10(largest)) if largest else 0
    return np.round(values, decimals, out=values) if 0 <= decimals <= 22 else values


def declared_grid(model: Model) -> Grid:
    """An axis left to `auto` holds only its start."""
    axes = []
    for name, spec in model.space.items():
        widths = None
        if spec.labels:
            values = np.array([model.vocabulary.code(label) for label in spec.labels], dtype=float)
        elif spec.size is None or spec.values is not None:
            values = np.array(spec.values or [spec.start], dtype=float)
        else:
            values = _range_values(name, spec, spec.size)
            widths = values if spec.spacing == "log" else None
        positions = np.arange(len(values)) if name in model.pinned_axes else None
        is_continuum = spec.points is not None
        axes.append(Axis(name, values, tuple(spec.labels), is_continuum, widths, None, positions))
    return Grid(tuple(axes), model.vocabulary.scope)


def _range_values(name: str, spec: AxisSpec, size: int) -> Array:
    start, stop = float(spec.start or 0), float(spec.stop or 0)
    values: Array
    if spec.spacing == "log":
        values = np.geomspace(start, stop, size)
        digits = 10.0 ** (14 - np.floor(np.log10(values)))
        np.divide(np.rint(values * digits), digits, out=values, where=digits < 1e300)
    elif isinstance(spec.step, int) and isinstance(spec.start, int):
        values = np.arange(start, stop + 1, spec.step)
    else:
        values = as_decimals(np.linspace(start, stop, size), max(-start, stop))
    if len(values) != size or not (values[-1] > values[-2] if size > 1 else True):
        raise BayesrunError(
            f"space.{name}: its values are too close together, for their size, to tell apart. "
            "Measure it from a nearer origin."
        )
    return values
