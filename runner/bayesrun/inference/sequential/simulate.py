"""Draws histories of observations from the likelihood."""

from dataclasses import dataclass, replace

import numpy as np

from bayesrun import limits
from bayesrun.arrays import Array, Scope
from bayesrun.errors import BayesrunError, suggest
from bayesrun.inference.auto.choose import choose_for_total
from bayesrun.inference.auto.existence import NoPosteriorError
from bayesrun.inference.core import Grid
from bayesrun.inference.terms.target import Target
from bayesrun.model.data import Data
from bayesrun.model.model import Model, Term
from bayesrun.model.problems import Problems
from bayesrun.model.sections import Simulation
from bayesrun.plugin.binding import bind
from bayesrun.plugin.fields import to_label, to_number

_DRAWS_A_BATCH = 2**15


@dataclass(frozen=True)
class Histories:
    truth: Scope
    """Each axis's true value in each history."""
    columns: dict[str, Array]
    """Shaped (rows, histories), or (rows, 1) where given."""
    count: int

    def part(self, kept: slice) -> "Histories":
        truth = self.truth.map(lambda values: values[kept] if values.ndim else values)
        columns = {name: v[:, kept] if v.shape[1] > 1 else v for name, v in self.columns.items()}
        return Histories(truth, columns, len(range(self.count)[kept]))


class Simulator:
    """Batches have their own random streams, so no number of histories changes the first."""

    def __init__(self, model: Model, spec: Simulation, given: Data, grid: Grid) -> None:
        self._model, self.spec, self._given, self._grid = model, spec, given, grid
        if spec.histories > limits.AUTO_HISTORIES and model.chosen_axes:
            raise BayesrunError(
                f"observations.simulate: with auto, the limit is {limits.AUTO_HISTORIES:,} "
                "histories, as each needs its own grid. Give numbers in place of auto."
            )
        if given.withheld:
            raise BayesrunError("observations.simulate.given: a value is empty. Give every one.")
        self._truth = None if spec.truth == "prior" else self._fixed_truth()
        if self._truth is None:
            try:
                prior = choose_for_total(Target.of(model), grid).posterior
            except NoPosteriorError:
                raise BayesrunError(
                    "observations.simulate.truth: no truth can be drawn from an improper prior. "
                    "Give every axis a proper prior or a finite range."
                ) from None
            self._prior = prior.reweighted(np.log(self._can_be_true(prior.grid), dtype=float))
            if not self._prior.is_possible:
                raise BayesrunError(
                    "observations.simulate.truth: no hypothesis that the prior allows can produce "
                    "data. Check the prior against the space."
                )
        size = max(_DRAWS_A_BATCH // self.spec.n, 1)
        others = self.spec.histories - 1
        self.batch_sizes = [1] + [min(size, others - start) for start in range(0, others, size)]

    def _can_be_true(self, grid: Grid) -> Array:
        """False for cells that can produce no data, such as an sd of 0."""
        first_row = {name: np.asarray(values[0]) for name, values in self._given.columns.items()}
        scope = grid.scope.with_values(first_row)
        possible = np.ones(grid.shape_of(()), dtype=bool)
        for term in self._model.terms:
            where = term.options.where
            if term.parameter_names.union(where.names if where else ()) <= scope.values.keys():
                usable = bind(term.family, scope, None)[1]
                if usable is not None and usable.any():
                    possible = possible & (usable | (~where.holds(scope) if where else False))
        return possible

    def _fixed_truth(self) -> Scope:
        problems, values, positions = Problems(), {}, {}
        truth, key = self.spec.truth, "observations.simulate.truth"
        assert isinstance(truth, dict)
        for name in truth.keys() - self._grid.axes.keys():
            problems.add(
                f"{key}.{name}", f"there is no such axis. {suggest(name, self._grid.axes)}"
            )
        for axis in self._grid.axes.values():
            with problems.at(f"{key}.{axis.name}"):
                if axis.name not in truth:
                    raise ValueError("give this axis's true value")
                value = (to_label if axis.labels else to_number)(truth[axis.name])
                if not axis.labels and axis.positions is None:
                    values[axis.name] = np.array(float(value))
                    continue
                known = [axis.shown(i) for i in range(len(axis.values))]
                if value not in known:
                    hint = suggest(value, map(str, known))
                    raise ValueError(f"{value!r} is not a value of {axis.name}. {hint}")
                positions[axis.name] = position = np.array(known.index(value))
                values[axis.name] = np.asarray(axis.values[position])
        problems.raise_any()
        return replace(self._grid.constants, values=values, positions=positions)

    def draw(self, batch: int) -> Histories:
        rng, count = np.random.default_rng([self.spec.seed, batch]), self.batch_sizes[batch]
        truth = self._truth or self._prior.draw(rng, count)
        given = {name: values[:, None] for name, values in self._given.columns.items()}
        drawn: dict[str, Array] = {}
        for term in self._model.terms:
            self._draw_term(term, rng, truth.with_values(given), drawn, (self.spec.n, count))
        if any(np.isnan(values).any() for values in drawn.values()):
            raise BayesrunError(
                "observations.simulate: no likelihood term covers some of the rows."
            )
        return Histories(truth, given | drawn, count)

    def _draw_term(
        self,
        term: Term,
        rng: np.random.Generator,
        known: Scope,
        drawn: dict[str, Array],
        shape: tuple[int, int],
    ) -> None:
        where = term.options.where
        unknown = (term.parameter_names - drawn.keys()) | (where.names if where else set())
        if unknown := unknown - known.values.keys():
            raise BayesrunError(
                f"{term.key}: to simulate, list {min(unknown)} under simulate.given."
            )
        applies = np.broadcast_to(where.holds(known) if where else True, shape)
        rows = np.flatnonzero(applies.any(1))
        applies = applies[rows]
        scope = known.with_values({**drawn, **known.values})
        scope = scope.map(lambda values: values[rows] if values.ndim == 2 else values)

        def refuse(wrong: Array, why: str, _: Array | None = None) -> None:
            if (wrong := wrong & applies).any():
                place = self._grid.describe(wrong, scope, self._grid.axes)
                raise BayesrunError(f"observations.simulate.truth: in {term.key}, {why}{place}.")

        family, usable = bind(term.family, scope, refuse)
        if usable is not None:
            refuse(~usable, "nothing can be observed")
        try:
            draws = family.sample(rng, (len(rows), shape[1]))
        except ValueError as error:
            raise BayesrunError(
                f"observations.simulate: cannot draw from {term.key}: {error}."
            ) from None
        if outcomes := family.outcomes():
            draws = np.array([self._model.vocabulary.code(outcome) for outcome in outcomes])[draws]
        for target, values in zip(term.observed, draws if family.parts() else [draws], strict=True):
            column = drawn.setdefault(str(target.name), np.full(shape, np.nan))
            column[rows] = np.where(applies, values, column[rows])

    def data_of(self, histories: Histories) -> Data:
        """The rows of the first of these."""
        columns = {name: values[:, 0] for name, values in histories.columns.items()}
        return replace(
            self._given, columns=columns, place=lambda row, _: f"simulated draw {row + 1}"
        )

    def first_history(self) -> tuple[Data, dict[str, float | str]]:
        """Its rows, and its truth."""
        first, labels = self.draw(0), self._model.vocabulary.labels
        values = {axis: first.truth.values[axis].item() for axis in self._grid.axes}
        return self.data_of(first), {
            n: labels[int(v)] if self._grid.axes[n].labels else to_number(v)
            for n, v in values.items()
        }
