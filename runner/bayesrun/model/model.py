"""Resolves every name in an Experiment against its axes and its data's columns."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayesrun.arrays import Array
from bayesrun.errors import suggest
from bayesrun.expression import Expression, Formula, Kind, named
from bayesrun.model import data
from bayesrun.model.experiment import (
    Experiment,
    PriorSpec,
    TermSpec,
    parse_experiment,
    prior_as_written,
    section_as_written,
)
from bayesrun.model.problems import Problems
from bayesrun.model.sections import AxisSpec, DataFile, InlineData, Simulation, TermOptions
from bayesrun.model.sources import FileSource, InlineSource, Source
from bayesrun.plugin.contract import (
    AxisInfo,
    Likelihood,
    Plugin,
    as_written,
    offers,
    parameter_fields,
    parameters,
)
from bayesrun.plugin.fields import Lookup, Parameter, to_label, to_number


@dataclass(frozen=True)
class Term:
    """A likelihood term with nothing left implicit."""

    key: str
    family: Likelihood
    observed: tuple[Expression, ...]
    """One expression, or one for each part, or the two ends of `between`."""
    options: TermOptions

    @cached_property
    def parameter_names(self) -> frozenset[str]:
        return frozenset().union(*(p.formula.names for p in parameters(self.family).values()))

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset().union(*(formula.names for _, formula in self.formulas()))

    @cached_property
    def remembers(self) -> bool:
        return bool(self.family.remember(np.zeros(0)))

    def formulas(self) -> Iterator[tuple[str, Formula]]:
        observed_key = "between" if self.options.between else "observed"
        yield from ((f"{self.key}.{observed_key}", expression) for expression in self.observed)
        for name in ("where", "weight", "censored"):
            if (expression := getattr(self.options, name)) is not None:
                yield f"{self.key}.{name}", expression
        for name, parameter in parameters(self.family).items():
            yield f"{self.key}.{name}", parameter.formula


class Model:
    """Raises BayesrunError for whatever can be found wrong without reading the rows."""

    def __init__(self, mapping: Mapping[str, Any]) -> None:
        self.experiment = experiment = parse_experiment(mapping)
        self.outline, self.space = experiment.outline, experiment.space
        self._problems = Problems()
        self._bare_name = "observed" if "x" in self.space else "x"
        self.vocabulary = data.Vocabulary(_declared_labels(experiment))
        self.source = self._open_source()
        self._completed = [self._complete(term) for term in experiment.terms]
        self._problems.raise_any()
        self.terms = [
            replace(term, family=self._fitted(term.family, term.key)) for term in self._completed
        ]
        self.priors = [fitted for prior in experiment.priors for fitted in self._split(prior)]
        self._problems.raise_any()
        self.column_of = self._resolve_columns()
        self.label_names = self._infer_label_names()
        self._check_kinds()
        for term in self.terms:
            with self._problems.at(term.key):
                self._check_term(term)
        self.given = self._given()
        self._problems.raise_any()

    @cached_property
    def pinned_axes(self) -> frozenset[str]:
        """Axes that a table follows position by position, so that no other grid would do."""
        lookups = (formula for _, formula in self._formulas() if isinstance(formula, Lookup))
        return frozenset().union(*(lookup.names for lookup in lookups))

    def kind(self, derived: str) -> Kind:
        kinds = self._derived_kinds()
        return kinds[derived]

    def derived_axes(self, derived: str) -> frozenset[str]:
        names = self.outline.derived[derived].names
        return frozenset().union(*({n} if n in self.space else self.derived_axes(n) for n in names))

    def load_data(self) -> data.Data:
        """The rows given. For a simulation these are its `given` columns."""
        observations = self.experiment.observations
        used = {name for term in self.terms for name in term.names} & self.column_of.keys()
        where = observations.where if isinstance(observations, DataFile) else None
        return data.load(
            self.source, self.column_of, used, self.label_names, self.vocabulary, where
        )

    def as_written(self) -> dict[str, Any]:
        """The experiment with its names, defaults and implicit choices spelt out."""
        experiment, observations = self.experiment, self.experiment.observations
        space = {name: section_as_written(axis) for name, axis in self.space.items()}
        for name, axis in space.items():
            if "prior" in axis:
                axis["prior"] = prior_as_written(experiment, f"space.{name}.prior")
        terms = []
        for term in self._completed:
            observed = [expression.source for expression in term.observed]
            shared = {"observed": observed if term.family.parts() else observed[0]}
            terms.append(as_written(term.family) | ({} if term.options.between else shared))
            terms[-1] = {k: v for k, v in terms[-1].items() if self._can_be_written(term, k)}
            terms[-1] |= section_as_written(term.options)
        written = {"values": observations.values} if isinstance(observations, InlineData) else None
        if isinstance(observations, Simulation):
            written = {"simulate": {"seed": 0, "histories": 1} | section_as_written(observations)}
        spelt = {
            "name": self.outline.name,
            "description": self.outline.description or None,
            "space": space,
            "prior": prior_as_written(experiment, "prior"),
            "likelihood": terms[0] if self.terms[0].key == "likelihood" else terms,
            "observations": written or section_as_written(observations),
            "level": self.outline.level,
            "derived": {name: item.source for name, item in self.outline.derived.items()} or None,
            "predict": section_as_written(experiment.predict) or None,
            "checks": self.outline.checks,
            "plots": self.outline.plots,
        }
        return {key: value for key, value in spelt.items() if value is not None}

    @staticmethod
    def _can_be_written(term: Term, field: str) -> bool:
        """A name such as `Hours run` can be implied, but would not parse as an expression."""
        value = term.observed[0] if field == "observed" else getattr(term.family, field, None)
        value = value.formula if isinstance(value, Parameter) else value
        return not isinstance(value, Expression) or not value.name or value.name.isidentifier()

    def _open_source(self) -> Source:
        observations = self.experiment.observations
        if isinstance(observations, InlineData):
            return InlineSource(observations.values, "observations", self._bare_name)
        if isinstance(observations, Simulation):
            given = {
                name: value if np.ndim(np.array(value, dtype=object)) else [value] * observations.n
                for name, value in observations.given.items()
            }
            source = InlineSource(given, "observations.simulate.given", self._bare_name)
            if given and source.rows != observations.n:
                self._problems.add("observations.simulate.given", "each list needs n values")
            source.name, source.rows = "simulated", observations.n
            return source
        names = {name for item in _written_expressions(self.experiment) for name in item.names}
        wanted = sorted(names - self.space.keys() - self.outline.derived.keys() - {"row"})
        return FileSource(observations, wanted or [self._bare_name], self.vocabulary.labels)

    @property
    def simulation(self) -> Simulation | None:
        observations = self.experiment.observations
        return observations if isinstance(observations, Simulation) else None

    def _find_column(self, name: str) -> str | None:
        if name == self._bare_name and len(self.source.columns) == 1 and not self.simulation:
            return self.source.columns[0]
        return self.source.find(name)

    def _complete(self, spec: TermSpec) -> Term:
        family, options = spec.family, spec.options
        observed = options.between or options.observed or named(self._bare_name)
        observed = observed if isinstance(observed, list) else [observed]
        taken = {self._find_column(item.name) for item in observed if item.name}
        ranges = parameter_fields(type(family))
        chosen = [name for name in family.alternatives if getattr(family, name) is not None]
        open_names = [n for n in spec.left_out if not (chosen and n in family.alternatives)]
        implied = {
            name: name
            for name in open_names
            if name in self.space or self._find_column(name) in set(self.source.columns) - taken
        }
        written = [p for key, p in parameters(family).items() if key not in spec.left_out]
        in_use = {*implied, *(name for parameter in written for name in parameter.formula.names)}
        first = next(iter(ranges), None)
        rivals = family.alternatives if first in family.alternatives else (first,)
        if first in open_names and len(self.space) == 1 and not in_use & {*self.space, *rivals}:
            implied[first] = next(iter(self.space))
        for name in open_names:
            if name not in implied and type(family).model_fields[name].is_required():
                self._problems.add(
                    f"{spec.key}.{name}",
                    f"{family.kind} needs {name}, and no axis or column has that name. "
                    f"Give a number or an expression over {', '.join(self.space)}",
                )
        if family.alternatives and len({*chosen, *implied} & {*family.alternatives}) != 1:
            self._problems.add(spec.key, f"give exactly one of {' and '.join(family.alternatives)}")
        filled = {name: Parameter(named(source), ranges[name]) for name, source in implied.items()}
        return Term(spec.key, family.model_copy(update=filled), tuple(observed), options)

    def _fitted(self, plugin: Any, key: str, axes: tuple[str, ...] = ()) -> Any:
        with self._problems.at(key):
            return plugin.on_axes({name: _info(self.space[name]) for name in axes or self.space})
        return plugin

    def _split(self, prior: PriorSpec) -> Iterator[PriorSpec]:
        """One spec for each factor of the prior."""
        plugin: Plugin = prior.plugin
        is_joint = getattr(plugin, "joint", False)
        for key, parameter in parameters(plugin).items():
            if parameter.formula.names and not is_joint:
                self._problems.add(
                    f"{prior.key}.{key}",
                    "must be a number. A prior that depends on axes is a formula prior",
                )
        for axes in [prior.axes] if is_joint else [(name,) for name in prior.axes]:
            if self.space[axes[0]].labels and getattr(plugin, "needs_numbers", True):
                self._problems.add(
                    prior.key,
                    f"{plugin.kind} needs numbers, but {axes[0]} has labels. "
                    "Give that axis a uniform or table prior",
                )
            yield PriorSpec(prior.key, self._fitted(plugin, prior.key, axes), axes)

    def _formulas(self) -> Iterator[tuple[str, Formula]]:
        for term in self.terms:
            yield from term.formulas()
        for prior in self.priors:
            for key, parameter in parameters(prior.plugin).items():
                yield f"{prior.key}.{key}", parameter.formula
        yield from ((f"derived.{name}", item) for name, item in self.outline.derived.items())
        observations = self.experiment.observations
        if isinstance(observations, DataFile) and observations.where is not None:
            yield "observations.where", observations.where

    def _resolve_columns(self) -> dict[str, str]:
        columns: dict[str, str] = {}
        drawn = {item.name for term in self.terms for item in term.observed if self.simulation}
        derived = list(self.outline.derived)
        for key, formula in self._formulas():
            sees_rows = key.startswith(("likelihood", "observations"))
            known = [] if key.startswith("observations") else list(self.space)
            if key.startswith("derived."):
                known += derived[: derived.index(key.removeprefix("derived."))]
            for name in sorted(formula.names - ({"row", *drawn} if sees_rows else set())):
                column = self._find_column(name) if sees_rows else None
                if name in known:
                    if (
                        column == name
                        and name in self.source.columns[len(self.source.columns) < 2 :]
                    ):
                        self._problems.add(key, f"{name} is both an axis and a column. Rename one")
                elif column is not None:
                    columns[name] = column
                else:
                    self._problems.add(key, self._unknown(name, known, sees_rows))
        self._problems.raise_any()
        return columns

    def _unknown(self, name: str, known: list[str], sees_rows: bool) -> str:
        if not sees_rows:
            return f"there is no axis {name!r}. {suggest(name, known)}"
        if name == self._bare_name:
            return (
                f"say which column was observed: {', '.join(self.source.columns) or 'none is given'}. "
                "Set observed in the likelihood, or observations.columns.x for a file"
            )
        return f"there is no axis or column {name!r}. {suggest(name, known + self.source.columns)}"

    def _expressions(self) -> Iterator[tuple[str, Expression]]:
        return ((key, item) for key, item in self._formulas() if isinstance(item, Expression))

    def _infer_label_names(self) -> frozenset[str]:
        """A column holds labels if it is used as one, so `007` can be a label or a number."""
        found = {name for name, axis in self.space.items() if axis.labels}
        found |= {t.observed[0].name or "" for t in self.terms if t.family.outcomes()}
        for key, expression in self._expressions():
            for names, labels in expression.comparisons():
                if labels or names & found:
                    found |= names
                for axis in names & self.space.keys():
                    for label in labels - set(known := self.space[axis].labels):
                        self._problems.add(
                            key, f"{axis} has no label {label!r}. {suggest(label, known)}"
                        )
        numeric = {name for name, axis in self.space.items() if not axis.labels}
        return frozenset(found - numeric - self.outline.derived.keys() - {"row", ""})

    def _derived_kinds(self) -> dict[str, Kind]:
        kinds: dict[str, Kind] = {}
        for name, expression in self.outline.derived.items():
            labels = self.label_names | {key for key, kind in kinds.items() if kind == "label"}
            with self._problems.at(f"derived.{name}"):
                kinds[name] = expression.kind(labels)
        return kinds

    def _check_kinds(self) -> None:
        self._derived_kinds()
        of_labels = {f"{term.key}.observed" for term in self.terms if term.family.outcomes()}
        for key, expression in self._expressions():
            if key.startswith("derived."):
                continue
            with self._problems.at(key):
                if (expression.kind(self.label_names) == "label") != (key in of_labels):
                    wanted = "a label" if key in of_labels else "a number or a condition"
                    raise ValueError(f"{expression.source} must give {wanted}")

    def _check_term(self, term: Term) -> None:
        family, options = term.family, term.options

        def on_axes(*expressions: Expression | None) -> bool:
            return any(item.names & self.space.keys() for item in expressions if item)

        if not options.between and len(term.observed) != (family.parts() or 1):
            raise ValueError(f"observed must give {family.parts() or 1} value(s) for {family.kind}")
        has_tails = offers(family, "log_cdf") and offers(family, "log_sf") and not term.remembers
        if (options.censored or options.between) and not has_tails:
            raise ValueError(
                f"this {family.kind} has no tail probabilities for censored or between"
            )
        is_density = not (family.support.whole or family.outcomes() or options.between)
        if is_density and on_axes(*term.observed):
            raise ValueError(
                f"observed cannot name an axis, as the density of {family.kind} would then need "
                "a Jacobian. Move the axis into the parameters"
            )
        if on_axes(options.weight):
            raise ValueError("weight counts rows, so it cannot name an axis")
        if term.remembers and on_axes(options.where, *term.observed):
            raise ValueError(
                "where and observed cannot name an axis when draws depend on each other"
            )
        if self.simulation:
            if options.censored or options.between or options.weight:
                raise ValueError("censored, between and weight cannot be simulated")
            if any(item.name in (None, *self.space) for item in term.observed):
                raise ValueError("to be simulated, observed must be the plain name of a column")
            if not offers(family, "sample"):
                raise ValueError(f"{family.kind} has no sample method, so it cannot be simulated")

    def _given(self) -> dict[str, Array]:
        """The columns of the row to be predicted."""
        steady = self.simulation.given if self.simulation else {}
        written = {k: v for k, v in steady.items() if np.isscalar(v) and k in self.column_of}
        known = sorted({name for term in self.terms for name in term.names} - self.space.keys())
        given = {}
        for name, value in (written | self.experiment.predict.given).items():
            with self._problems.at(f"predict.given.{name}"):
                if name not in known:
                    raise ValueError(f"the likelihood uses no such column. {suggest(name, known)}")
                if name in self.label_names:
                    given[name] = np.array(float(self.vocabulary.code(to_label(value))))
                else:
                    given[name] = np.array(
                        float(value if isinstance(value, bool) else to_number(value))
                    )
        return given


def _info(axis: AxisSpec) -> AxisInfo:
    if axis.values is None:
        return AxisInfo(axis.size, axis.start, None if axis.stop == "auto" else axis.stop)
    low, high = (None, None) if axis.labels else (min(axis.values), max(axis.values))
    return AxisInfo(axis.size, low, high)


def _written_expressions(experiment: Experiment) -> Iterator[Expression]:
    plugins = [term.family for term in experiment.terms] + [p.plugin for p in experiment.priors]
    items: list[Any] = [p.formula for plugin in plugins for p in parameters(plugin).values()]
    items += [*experiment.outline.derived.values(), getattr(experiment.observations, "where", None)]
    for term in experiment.terms:
        for _, value in term.options:
            items += value if isinstance(value, list) else [value]
    return (item for item in items if isinstance(item, Expression))


def _declared_labels(experiment: Experiment) -> Iterator[str]:
    for term in experiment.terms:
        yield from term.family.outcomes()
    for axis in experiment.space.values():
        yield from axis.labels
    for expression in _written_expressions(experiment):
        yield from expression.labels
