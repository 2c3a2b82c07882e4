"""An Experiment with every name resolved against its axes and its data's columns."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from bayesrun import limits
from bayesrun.arrays import Array
from bayesrun.errors import BayesrunError, suggest
from bayesrun.expression import Expression, Formula, Kind, pi_as_constant
from bayesrun.model.adapted_plugins import adapted, prior_factors
from bayesrun.model.columns import Columns
from bayesrun.model.data import Data
from bayesrun.model.experiment import parse_experiment
from bayesrun.model.kinds import check_kinds, find_kinds
from bayesrun.model.loading import Loader
from bayesrun.model.problems import Problems
from bayesrun.model.sections import Simulation
from bayesrun.model.sources.inline import InlineSource
from bayesrun.model.spelt_out import experiment_as_written
from bayesrun.model.table_sizes import connected, largest_table
from bayesrun.model.term import Term, check_can_be_simulated, check_options, complete
from bayesrun.model.vocabulary import Vocabulary
from bayesrun.plugin.contract import parameters
from bayesrun.plugin.fields import Lookup, to_cell, to_label
from bayesrun.times import Zone, from_iso

__all__ = ["Model", "Term"]
_ABOUT_THE_OUTCOME = ("observed", "between", "censored", "weight")
_EXAMPLES = {"date": "2026-01-31", "duration": "01:30:00"}


class Model:
    """Raises BayesrunError for whatever can be found wrong without reading the rows."""

    def __init__(self, mapping: Mapping[str, Any]) -> None:
        experiment, problems = parse_experiment(mapping), Problems()
        self.vocabulary = Vocabulary(experiment.labels())
        self._columns = columns = Columns(experiment, self.vocabulary.labels, problems)
        if columns.is_free("pi"):
            with pi_as_constant():
                experiment = parse_experiment(mapping)
        self.experiment, self.source = experiment, columns.source
        self.outline, self.space = experiment.outline, experiment.space

        self._as_declared = [complete(t, self.space, columns, problems) for t in experiment.terms]
        self.priors = [f for p in experiment.priors for f in prior_factors(p, self.space, problems)]
        problems.raise_any()
        self.terms = [
            replace(term, family=adapted(term.family, term.key, self.space, problems))
            for term in self._as_declared
        ]
        observed = {item.name for term in self.terms for item in term.observed if item.name}
        self.column_of = columns.resolve(self._formulas(), observed if self.simulation else ())
        problems.raise_any()

        self.expressions = expressions = [
            (key, f) for key, f in self._formulas() if isinstance(f, Expression)
        ]
        stored = {n: column for n, column in self.column_of.items() if n not in columns.of_marks}
        self._kinds = find_kinds(
            experiment, self.terms, [e for _, e in expressions], self.source, stored
        )
        self.label_names = frozenset(n for n, kind in self._kinds.items() if kind == "label")
        self._derived_kinds, dates = check_kinds(
            experiment, self.terms, expressions, self._kinds, problems
        )
        self._dates = {text: date for text in dates if (date := from_iso(text))}
        for text, (ticks, _) in self._dates.items():
            self.vocabulary.define_date(text, ticks)
        for term in self.terms:
            with problems.at(term.key):
                check_options(term, self.space)
                if self.simulation:
                    check_can_be_simulated(term, self.space)
        self.given = self._given(problems)
        self._check_size(problems)
        self._check_connected(problems)
        self._check_spikes(problems)
        problems.raise_any()

    @property
    def simulation(self) -> Simulation | None:
        observations = self.experiment.observations
        return observations if isinstance(observations, Simulation) else None

    @property
    def chosen_axes(self) -> list[str]:
        """Those whose values are left to `auto`."""
        return [name for name, axis in self.space.items() if axis.size is None]

    @cached_property
    def pinned_axes(self) -> frozenset[str]:
        """Axes for which no other grid would do: a table follows them, or a prior has a spike."""
        lookups = (formula for _, formula in self._formulas() if isinstance(formula, Lookup))
        spiked = [name for _, name, _ in self._spikes(self.space)]
        return frozenset(spiked).union(*(lookup.names for lookup in lookups))

    def _spikes(self, among: Iterable[str]) -> Iterator[tuple[str, str, str]]:
        """Each prior's key that singles out one value of a continuum, that axis, and the test."""
        continuous = [name for name in among if self.space[name].points]
        for key, expression in self.expressions:
            if key.startswith(("prior", "space")) and (found := expression.pinpointed(continuous)):
                yield key, *found

    def _check_spikes(self, problems: Problems) -> None:
        for key, name, test in self._spikes(self.chosen_axes):
            problems.add(
                key,
                f"{test} singles out one value of {name}, which has no probability on a "
                "continuum. For a spike, add an axis of labels, such as model: [spike, slab], and "
                f"write where(model == 'spike', VALUE, {name}) in the likelihood",
            )

    def kind(self, derived: str) -> Kind:
        return self._derived_kinds[derived]

    def derived_names(self, derived: str) -> frozenset[str]:
        """The axes and earlier quantities that a derived one needs, however indirectly."""
        return self._needs[derived]

    def derived_axes(self, derived: str) -> frozenset[str]:
        return self._needs[derived].intersection(self.space)

    @cached_property
    def joined_axes(self) -> list[frozenset[str]]:
        """The sets of axes that some prior or term needs in one table."""
        names = [term.names for term in self.terms] + [prior.named_axes for prior in self.priors]
        return [item.intersection(self.space) for item in names]

    @cached_property
    def covering_axes(self) -> frozenset[str]:
        """Those over which every cell must be shown to have a term, if each term has a `where`."""
        conditions = [term.options.where.names for term in self.terms if term.options.where]
        is_needed = len(conditions) == len(self.terms)
        return frozenset().union(*conditions if is_needed else ()).intersection(self.space)

    def connected(self, axes: Iterable[str]) -> list[tuple[str, ...]]:
        """These axes, in the groups that priors and terms join directly."""
        return connected([*self.joined_axes, self.covering_axes], axes)

    def _check_connected(self, problems: Problems) -> None:
        for names in self.connected(self.chosen_axes):
            stepped = [name for name in names if self.space[name].step]
            for kind, axes, most in (
                ("continuous", [n for n in names if n not in stepped], limits.CONNECTED_AXES),
                ("open integer", stepped, limits.CONNECTED_INTEGER_AXES),
            ):
                if len(axes) > most:
                    problems.add(
                        "space",
                        f"the likelihood and the prior connect {len(axes)} {kind} axes "
                        f"({', '.join(axes)}), over the limit of {most}, past which no answer "
                        "could be trusted. Fix some at one value, give independent ones a term "
                        "each, or use a sampler such as Stan or PyMC",
                    )

    def _check_size(self, problems: Problems) -> None:
        sizes = {name: axis.size or 1 for name, axis in self.space.items()}
        if math.prod(sizes.values()) <= limits.CELLS:
            return
        if (values := sum(sizes.values())) > limits.CELLS:
            problems.add(
                "space", f"its axes have {values:,} values, over the limit of {limits.CELLS:,}"
            )
        joined = [*self.joined_axes, self.covering_axes]
        joined += [frozenset(sizes)] if self.simulation else []
        tables = (largest_table(joined, sizes, keep) for keep in [*joined, *({n} for n in sizes)])
        cells, names = max(tables)
        if cells > limits.CELLS:
            shape = " x ".join(f"{self.space[name].size or 'auto'} ({name})" for name in names)
            problems.add(
                "space",
                f"{shape} is {cells:,} cells, over the limit of {limits.CELLS:,} for one table. "
                "Use fewer points, or points: auto",
            )

    def load_data(self) -> Data:
        """The rows given. For a simulation these are its `given` columns."""
        loader = Loader(self._columns, self.column_of, self._kinds, self.vocabulary)
        loaded = loader.load(self.terms, self.experiment.where)
        self._check_zones(loader.zones)
        self._check_given_labels(loaded)
        return loaded

    def as_written(self) -> dict[str, Any]:
        """The experiment with its names, defaults and implicit choices spelt out."""
        return experiment_as_written(self.experiment, self._as_declared)

    @cached_property
    def _needs(self) -> dict[str, frozenset[str]]:
        needs: dict[str, frozenset[str]] = {}
        for name, expression in self.outline.derived.items():
            needs[name] = expression.names.union(*(needs.get(n, ()) for n in expression.names))
        return needs

    def _formulas(self) -> Iterator[tuple[str, Formula]]:
        for term in self.terms:
            yield from term.formulas()
        for prior in self.priors:
            for key, parameter in parameters(prior.plugin).items():
                yield f"{prior.key}.{key}", parameter.formula
        yield from ((f"derived.{name}", item) for name, item in self.outline.derived.items())
        if self.experiment.where is not None:
            yield "observations.where", self.experiment.where

    def _given(self, problems: Problems) -> dict[str, Array]:
        """The columns of the row to be predicted."""
        simulated = self.simulation.given if self.simulation else {}
        steady = {k: v for k, v in simulated.items() if np.isscalar(v) and k in self.column_of}
        used = {name for term in self.terms for name in term.names}
        known, given = sorted(used - self.space.keys()), {}
        for name, value in (steady | self.experiment.predict.given).items():
            with problems.at(f"predict.given.{name}"):
                if name not in known:
                    raise ValueError(f"the likelihood uses no such column. {suggest(name, known)}")
                given[name] = np.array(self._given_value(name, value), dtype=float)
        for key, formula in self._formulas() if any(map(np.isnan, given.values())) else ():
            if key.startswith("likelihood") and key.rpartition(".")[2] not in _ABOUT_THE_OUTCOME:
                for name, lacks in formula.gaps(self.vocabulary.scope(given), {}).lacking.items():
                    if lacks:
                        problems.add(f"predict.given.{name}", f"{key} needs a value here")
        return given

    def _given_value(self, name: str, value: Any) -> float:
        kind = self._kinds.get(name, "number")
        if value is None:
            return np.nan
        if kind in ("date", "duration"):
            cell = InlineSource([value], f"predict.given.{name}", name).read(name, kind, None)
            if cell.unreadable[0]:
                raise ValueError(f"{value!r} is not a {kind} such as {_EXAMPLES[kind]}")
            return float(cell.values[0])
        return self.vocabulary.code(to_label(value)) if kind == "label" else to_cell(value)

    def _check_zones(self, of_columns: Mapping[str, frozenset[Zone]]) -> None:
        for key, expression in self.expressions:
            zones = {zone for name in expression.names for zone in of_columns.get(name, ())}
            zones |= {self._dates[text][1] for text in expression.labels if text in self._dates}
            if {"none", "offset"} <= zones:
                raise BayesrunError(
                    f"{key}: some of its times have an offset from UTC and some have none, so "
                    "they cannot be compared. Give each one, as in '2026-01-31T00:00+01:00'."
                )

    def _check_given_labels(self, loaded: Data) -> None:
        """A label that neither the experiment nor its data has is a typing slip."""
        labels = self.vocabulary.labels
        for name in sorted(self.given.keys() & self.label_names & loaded.columns.keys()):
            if np.isnan(self.given[name]):
                continue
            label, seen = labels[int(self.given[name])], loaded.labels_seen[name]
            known = [*self.experiment.labels(), *(text for text, rows in seen.items() if rows)]
            if loaded.rows and label not in known:
                raise BayesrunError(
                    f"predict.given.{name}: no row has the label {label!r}. {suggest(label, known)}"
                )
