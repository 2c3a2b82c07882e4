"""Opens an experiment's observations, and finds the column that each name means."""

import re
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from bayesrun.errors import suggest
from bayesrun.expression import Expression, Formula
from bayesrun.model.experiment import Experiment
from bayesrun.model.observations import InlineData
from bayesrun.model.problems import Problems
from bayesrun.model.sections import Simulation
from bayesrun.model.sources import Source
from bayesrun.model.sources.files import FileSource
from bayesrun.model.sources.inline import InlineSource


class Columns:
    def __init__(self, experiment: Experiment, labels: Sequence[str], problems: Problems) -> None:
        self._experiment, self._problems = experiment, problems
        self.bare_name = "observed" if "x" in experiment.space else "x"
        """Stands for the only column, whatever its header."""
        observations = experiment.observations
        self.of_marks = {} if isinstance(observations, Simulation) else observations.mark_columns
        """The columns that `observations.marks` makes."""
        self.source = self._open(labels)
        for name, marks in self.of_marks.items():
            key = f"observations.marks.{name}"
            if self.source.find(name) is not None or name in (*experiment.space, "row"):
                problems.add(key, "a column or an axis already has this name")
            for column in marks if isinstance(marks, dict) else ():
                if self.find(column) is None:
                    hint = suggest(column, self.source.columns)
                    problems.add(key, f"there is no column {column!r}. {hint}")

    def _open(self, labels: Sequence[str]) -> Source:
        experiment, observations = self._experiment, self._experiment.observations
        if isinstance(observations, InlineData):
            return InlineSource(observations.values, "observations", self.bare_name, observations)
        if isinstance(observations, Simulation):
            return self._given_columns(observations)
        names = {name for expression in experiment.expressions() for name in expression.names}
        others = {*experiment.space, *experiment.outline.derived, *self.of_marks, "row"}
        wanted = sorted(names - others) or [self.bare_name]
        takes_any_label = not any(term.family.outcomes() for term in experiment.terms)
        return FileSource(observations, wanted, labels, takes_any_label)

    def _given_columns(self, simulation: Simulation) -> Source:
        key = "observations.simulate.given"
        given = {
            name: [value] * simulation.n if np.isscalar(value) else value
            for name, value in simulation.given.items()
        }
        source = InlineSource(given, key, self.bare_name)
        if given and source.rows != simulation.n:
            self._problems.add(key, "each list needs n values")
        source.name, source.rows = "simulated", simulation.n
        return source

    def find(self, name: str) -> str | None:
        is_observed = not isinstance(self._experiment.observations, Simulation)
        if name in self.of_marks:
            return name
        if name == self.bare_name and self.source.only_column is not None and is_observed:
            return self.source.only_column
        return self.source.find(name)

    def is_free(self, name: str) -> bool:
        """Whether some expression has this name, though no axis, quantity or column does."""
        experiment = self._experiment
        if not any(name in expression.names for expression in experiment.expressions()):
            return False
        is_unknown = name in (*experiment.space, *experiment.outline.derived)
        drawn = [term.options.observed for term in experiment.terms]
        is_drawn = any(isinstance(item, Expression) and item.name == name for item in drawn)
        return not (is_unknown or is_drawn) and self.find(name) is None

    def resolve(
        self, formulas: Iterable[tuple[str, Formula]], drawn: Collection[str]
    ) -> dict[str, str]:
        """The column of each name that is not an axis, `row`, or `drawn` by a simulation."""
        columns = {}
        for key, formula in formulas:
            visible = self._unknowns_visible_at(key)
            for name in formula.tested_for_gaps if isinstance(formula, Expression) else ():
                if name in (*visible, "row"):
                    self._problems.add(key, f"missing takes a column, which {name} is not")
            if not key.startswith(("likelihood", "observations")):
                for name in sorted(formula.names.difference(visible)):
                    self._problems.add(key, f"there is no axis {name!r}. {suggest(name, visible)}")
                continue
            for name in sorted(formula.names.difference(["row"], drawn)):
                if name in visible:
                    # The only column may well be headed like the unknown that it tells of.
                    if name in self.source.columns and self.source.only_column is None:
                        self._problems.add(key, f"{name} is both an axis and a column. Rename one")
                elif (column := self.find(name)) is not None:
                    columns[name] = column
                else:
                    is_compared = bool(re.search(rf"[=!]= *{re.escape(name)}", repr(formula)))
                    self._problems.add(key, self._not_found(name, visible, is_compared=is_compared))
        return columns

    def _unknowns_visible_at(self, key: str) -> list[str]:
        section, _, name = key.partition(".")
        derived = list(self._experiment.outline.derived)
        earlier = derived[: derived.index(name)] if section == "derived" else []
        return [] if section == "observations" else [*self._experiment.space, *earlier]

    def _not_found(self, name: str, axes: list[str], *, is_compared: bool) -> str:
        columns = self.source.columns
        if name == self.bare_name:
            return (
                f"say which column was observed: {', '.join(columns) or 'none is given'}. "
                "Set observed in the likelihood, or observations.columns.x for a file."
                + self.source.hint()
            )
        hint = suggest(name, axes + columns)
        if isinstance(self._experiment.observations, Simulation):
            hint += " A simulation's covariates go under observations.simulate.given."
        if awkward := [column for column in columns if not column.isidentifier()]:
            header = next((column for column in awkward if repr(column) in hint), awkward[0])
            hint += f" To name a header, write observations.columns: {{{name}: {header}}}."
        if is_compared:
            hint += f" If it is a label, put it in quotes: '{name}'."
        if name.lower() in ("inf", "infinity"):
            hint += " For an open end of between, write null or .inf."
        return f"there is no axis or column {name!r}. {hint}{self.source.hint()}"
