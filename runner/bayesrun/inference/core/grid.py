"""The hypotheses: a product of dimensions, each of which carries one or more axes."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from bayesrun.arrays import Array, Arrays, Scope
from bayesrun.errors import BayesrunError
from bayesrun.inference.core.lattice import REPLICATES
from bayesrun.model.axis import AxisSpec
from bayesrun.model.model import Model
from bayesrun.plugin.fields import to_number
from bayesrun.text import show


@dataclass(frozen=True)
class Axis:
    """One of the user's unknowns, with its value at each cell of its dimension."""

    name: str
    values: Array
    """For labels, their codes."""
    spec: AxisSpec
    labels: tuple[str, ...] = ()
    positions: Array | None = None
    """Each value's place in the declared axis, where a lookup table needs it."""

    @property
    def continuous(self) -> bool:
        return self.spec.points is not None and not self.spec.step

    @property
    def is_chosen(self) -> bool:
        """Whether its values are left to `auto`."""
        return self.spec.size is None

    def shown(self, index: int) -> float | str:
        return self.labels[index] if self.labels else to_number(self.values[index])

    def take(self, indices: Array) -> "Axis":
        labels = tuple(np.array(self.labels, dtype=object)[indices]) if self.labels else ()
        positions = None if self.positions is None else self.positions[indices]
        return Axis(self.name, self.values[indices], self.spec, labels, positions)


@dataclass(frozen=True)
class Dimension:
    """A run of cells. A declared axis is one; so is a set of weighted points over several axes."""

    axes: tuple[Axis, ...]
    volumes: Array | None = None
    """How much of the space each cell stands for. None where all stand for the same."""
    outermost: Array | None = None
    """A mask of the cells that lie furthest out, or nearest to a bound, where `auto` stopped."""
    replicates: Array | None = None
    """For `auto`, each cell's number among several complete sets of cells. -1 is in all of them."""

    def __len__(self) -> int:
        return len(self.axes[0].values)

    @cached_property
    def name(self) -> str:
        return ", ".join(axis.name for axis in self.axes)

    def take(self, indices: Array) -> "Dimension":
        notes = self.volumes, self.outermost, self.replicates
        axes = tuple(axis.take(indices) for axis in self.axes)
        return Dimension(axes, *(None if note is None else note[indices] for note in notes))

    def replicate(self, number: int) -> tuple[Array, "Dimension"]:
        """The cells of one replicate, and their dimension, in which they stand for all."""
        assert self.replicates is not None
        part = self.take(
            cells := np.flatnonzero((self.replicates == number) | (self.replicates < 0))
        )
        shares = np.where(part.replicates == number, float(REPLICATES), 1)
        volumes = shares if part.volumes is None else shares * part.volumes
        return cells, replace(part, volumes=volumes, replicates=None)

    def thinned(self, indices: Array) -> "Dimension":
        """Only these cells, each now standing for its dropped neighbours too."""
        volumes = None if self.volumes is None else self.volumes[indices]
        if not self.axes[0].spec.values and (np.diff(indices) > 1).any():
            volumes = np.gradient(indices) * (1 if volumes is None else volumes)
        return replace(self.take(indices), volumes=volumes, replicates=None)


@dataclass(frozen=True)
class Grid:
    """An array on a grid ends in the grid's dimensions, of length 1 where it does not vary.

    Any further dimensions, for rows, steps or histories, come first.
    """

    dimensions: tuple[Dimension, ...]
    constants: Scope
    lenient: bool = False
    """True if it reaches past what the user declared, where a parameter may leave its range."""

    @cached_property
    def axes(self) -> dict[str, Axis]:
        return {axis.name: axis for dimension in self.dimensions for axis in dimension.axes}

    @cached_property
    def dimension_of(self) -> dict[str, Dimension]:
        """By the name of an axis, or of the dimension itself."""
        return {n: d for d in self.dimensions for n in (d.name, *(axis.name for axis in d.axes))}

    @cached_property
    def sizes(self) -> dict[str, int]:
        return {dimension.name: len(dimension) for dimension in self.dimensions}

    @cached_property
    def places(self) -> dict[str, int]:
        """Where each dimension stands in an array, counted from the end."""
        return {name: i - len(self.sizes) for i, name in enumerate(self.sizes)}

    @property
    def all_places(self) -> tuple[int, ...]:
        return tuple(self.places.values())

    @cached_property
    def scope(self) -> Scope:
        axes = self.axes.items()
        values = {name: self.along(name, axis.values) for name, axis in axes}
        positions = {n: self.along(n, a.positions) for n, a in axes if a.positions is not None}
        return replace(self.constants, values=values, positions=positions)

    def spanned_by(self, axes: Iterable[str]) -> frozenset[str]:
        """The dimensions that carry these axes."""
        return frozenset(self.dimension_of[name].name for name in axes)

    def shape_of(self, axes: Iterable[str]) -> tuple[int, ...]:
        spanned = self.spanned_by(axes)
        return tuple(size if name in spanned else 1 for name, size in self.sizes.items())

    def along(self, name: str, values: Array) -> Array:
        return values.reshape(self.shape_of([name]))

    def per_row(self, values: Array) -> Array:
        return values.reshape(values.shape + (1,) * len(self.dimensions))

    def outermost(self, axes: Iterable[str]) -> Array | None:
        """A mask of the cells far out on any of these axes. None if all of them have limits."""
        found = ((name, self.dimension_of[name].outermost) for name in axes)
        masks = [self.along(name, mask) for name, mask in found if mask is not None]
        return reduce(np.logical_or, masks) if masks else None

    def scope_at(self, shape: tuple[int, ...], indices: Array) -> Scope:
        """Some cells of a table, given by flat index, laid out along one dimension."""
        place = np.unravel_index(indices, shape)
        return self.scope.map(
            lambda v: v.ravel()[place[int(np.argmax(v.shape))]] if v.size > 1 else v.reshape(())
        )

    def replacing(self, dimensions: Iterable[Dimension], *, lenient: bool | None = None) -> "Grid":
        """Each new dimension takes the place of those that carried its axes."""
        changed = {axis.name: dimension for dimension in dimensions for axis in dimension.axes}
        placed = (changed.get(old.axes[0].name, old) for old in self.dimensions)
        kept = tuple({dimension.name: dimension for dimension in placed}.values())
        return Grid(kept, self.constants, self.lenient if lenient is None else lenient)

    def thinned(self, indices: Arrays) -> "Grid":
        return self.replacing(self.dimension_of[n].thinned(kept) for n, kept in indices.items())

    def describe(self, mask: Array, scope: Scope, axes: Collection[str]) -> str:
        """For a message: the first cell at which the mask holds, as in ' at p = 0.5'."""
        parts = []
        for name, axis in self.axes.items():
            if name in axes and name in scope.values:
                value = first_where(mask, scope.values[name])
                label = axis.labels and axis.labels[int(np.argmax(axis.values == value))]
                parts.append(f"{name} = {label or show(value)}")
        return f" at {', '.join(parts)}" if parts else ""


def first_where(mask: Array, values: Array) -> float:
    mask, values = np.broadcast_arrays(mask, values)
    return float(values[np.unravel_index(np.argmax(mask), mask.shape)])


def as_decimals(values: Array, largest: float) -> Array:
    """Round in place, so that the fourth of 0, 0.1, ... is the 0.3 that users see."""
    decimals = 14 - math.floor(math.log10(largest)) if largest else 0
    return np.round(values, decimals, out=values) if 0 <= decimals <= 22 else values


def declared_grid(model: Model, space: Mapping[str, AxisSpec] | None = None) -> Grid:
    """A dimension for each axis. One that is left to `auto` holds a single value for now."""
    dimensions = []
    for name, spec in (space or model.space).items():
        volumes = None
        if spec.labels:
            values = np.array([model.vocabulary.code(label) for label in spec.labels], dtype=float)
        elif spec.size is None or spec.values is not None:
            values = np.array(spec.values or [spec.origin], dtype=float)
        else:
            values = _range_values(name, spec, spec.size)
            volumes = values if spec.spacing == "log" else None
        positions = np.arange(len(values)) if name in model.pinned_axes else None
        axis = Axis(name, values, spec, tuple(spec.labels), positions)
        dimensions.append(Dimension((axis,), volumes))
    return Grid(tuple(dimensions), model.vocabulary.scope({}))


def _range_values(name: str, spec: AxisSpec, size: int) -> Array:
    start, stop = float(spec.low), float(spec.high)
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
