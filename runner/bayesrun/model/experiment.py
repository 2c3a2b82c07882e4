"""Validates a mapping as an Experiment, without touching its data."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from bayesrun.errors import BayesrunError
from bayesrun.expression import Expression, named
from bayesrun.model.axis import AxisSpec, spanning
from bayesrun.model.observations import DataFile, InlineData
from bayesrun.model.problems import Problems
from bayesrun.model.sections import (
    Outline,
    Predict,
    Section,
    Simulation,
    TermOptions,
)
from bayesrun.plugin import registry
from bayesrun.plugin.contract import Likelihood, Plugin, Prior, parameter_fields, parameters
from bayesrun.plugin.fields import Range

Observations: TypeAlias = InlineData | DataFile | Simulation
_OPTIONAL = {name for name, field in Outline.model_fields.items() if not field.is_required()}


@dataclass(frozen=True)
class PriorSpec:
    key: str
    plugin: Plugin
    axes: tuple[str, ...]

    @property
    def is_joint(self) -> bool:
        return isinstance(self.plugin, Prior) and self.plugin.joint

    @property
    def is_confined(self) -> bool:
        """Whether it gives weight only between two ends of its own."""
        extent = self.plugin.extent() or Range()
        return extent.high - extent.low < np.inf

    @property
    def named_axes(self) -> frozenset[str]:
        """Those along which its weight can vary."""
        named = [parameter.formula.names for parameter in parameters(self.plugin).values()]
        return frozenset().union(*named) if self.is_joint and named else frozenset(self.axes)


@dataclass(frozen=True)
class TermSpec:
    key: str
    family: Likelihood
    options: TermOptions
    left_out: tuple[str, ...]
    """Parameters that the file did not give, which an axis or column may yet supply."""

    @property
    def chosen(self) -> list[str]:
        """Those of the family's alternatives, such as a rate or a mean, that the file gave."""
        return [name for name in self.family.alternatives if getattr(self.family, name) is not None]

    @property
    def unfilled(self) -> list[str]:
        """The parameters left out, but for the alternatives to one that was chosen."""
        ruled_out = self.family.alternatives if self.chosen else ()
        return [name for name in self.left_out if name not in ruled_out]


@dataclass(frozen=True)
class Experiment:
    outline: Outline
    space: dict[str, AxisSpec]
    priors: tuple[PriorSpec, ...]
    terms: tuple[TermSpec, ...]
    observations: Observations
    predict: Predict

    @property
    def where(self) -> Expression | None:
        """Which rows of a file count."""
        return self.observations.where if isinstance(self.observations, DataFile) else None

    def expressions(self) -> Iterator[Expression]:
        plugins = [term.family for term in self.terms] + [prior.plugin for prior in self.priors]
        items: list[object] = [p.formula for item in plugins for p in parameters(item).values()]
        items += [*self.outline.derived.values(), self.where]
        for term in self.terms:
            for _, value in term.options:
                items += value if isinstance(value, list) else [value]
        return (item for item in items if isinstance(item, Expression))

    def labels(self) -> Iterator[str]:
        for term in self.terms:
            yield from term.family.outcomes()
        for axis in self.space.values():
            yield from axis.labels
        for expression in self.expressions():
            yield from expression.labels


def parse_experiment(mapping: Mapping[str, Any]) -> Experiment:
    """Raises one BayesrunError that lists every problem found."""
    if not isinstance(mapping, Mapping):
        raise BayesrunError("An experiment is a mapping with space, likelihood and observations.")
    problems = Problems()
    # A key written with nothing after it is as good as left out.
    filled = {k: v for k, v in mapping.items() if v is not None or k not in _OPTIONAL}
    outline = problems.validate(Outline, filled, "")
    written = mapping.get("space")
    axes = {
        str(name): problems.validate(AxisSpec, _axis_mapping(axis), f"space.{name}")
        for name, axis in (written.items() if isinstance(written, Mapping) else ())
    }
    space = {name: axis for name, axis in axes.items() if axis is not None}
    priors = _priors(mapping.get("prior"), axes, problems)
    terms = _terms(mapping["likelihood"], problems) if "likelihood" in mapping else []
    observations = _observations(mapping.get("observations", []), problems)
    predict = problems.validate(Predict, mapping.get("predict") or {}, "predict")
    for name in outline.derived.keys() & space.keys() if outline else ():
        problems.add(f"derived.{name}", "an axis already has this name")
    if "row" in space:
        problems.add("space.row", "row is the observation's number in expressions. Rename the axis")
    problems.raise_any()
    assert outline
    assert observations
    assert predict
    return Experiment(outline, space, tuple(priors), tuple(terms), observations, predict)


def section_as_written(section: Section) -> dict[str, Any]:
    return section.model_dump(exclude_defaults=True, warnings=False)


def _axis_mapping(axis: Any) -> Any:
    """A bare list is the axis's values. An axis with a prior and no range takes the prior's."""
    if isinstance(axis, list | tuple | range | np.ndarray):
        return {"values": axis}
    if not isinstance(axis, Mapping) or axis.get("prior") is None:
        return axis
    given = {key for key, value in axis.items() if value is not None}
    if given & {"values", "range"} or {"start", "stop"} <= given:
        return axis
    # A fault in the prior is reported where the priors are read.
    found = _plugin_class("prior", axis["prior"], "", Problems())
    plugin = found and Problems().validate(*found, "")
    extent = plugin.extent() if plugin else Range()
    return spanning(axis, extent) if extent else axis


def _plugin_class(
    role: registry.Role, written: Any, key: str, problems: Problems
) -> tuple[type[Plugin], dict[str, Any]] | None:
    fields = dict(written) if isinstance(written, Mapping) else {"kind": written}
    with problems.at(key):
        if not isinstance(kind := fields.pop("kind", None), str):
            kinds = ", ".join(registry.available(role))
            raise ValueError(f"give a name, or a mapping with kind. The kinds are {kinds}")
        return registry.find(role, kind), fields
    return None


def _priors(top: Any, axes: Mapping[str, AxisSpec | None], problems: Problems) -> list[PriorSpec]:
    own = {name: axis.prior for name, axis in axes.items() if axis and axis.prior is not None}
    chosen: list[tuple[str, Any, tuple[str, ...]]]
    chosen = [(f"space.{name}.prior", written, (name,)) for name, written in own.items()]
    rest = tuple(name for name in axes if name not in own)
    if rest or not axes:
        chosen.append(("prior", "uniform" if top is None else top, rest))
    elif top is not None:
        problems.add(
            "prior",
            "every axis has its own prior, so this one would cover nothing. "
            f"Set space.{next(iter(own))}.prior instead",
        )
    priors = []
    for key, written, covered in chosen:
        found = _plugin_class("prior", written, key, problems)
        if found and (plugin := problems.validate(*found, key)):
            priors.append(PriorSpec(key, plugin, covered))
    return priors


def _terms(written: Any, problems: Problems) -> list[TermSpec]:
    if not isinstance(written, list):
        terms = [_term(written, "likelihood", problems)]
    else:
        terms = [_term(item, f"likelihood.{i}", problems) for i, item in enumerate(written)]
    if not terms:
        problems.add("likelihood", "the list needs at least one term")
    return [term for term in terms if term]


def _term(written: Any, key: str, problems: Problems) -> TermSpec | None:
    if not (found := _plugin_class("likelihood", written, key, problems)):
        return None
    plugin, fields = found
    shared = {name: fields.pop(name) for name in TermOptions.model_fields if name in fields}
    options = problems.validate(TermOptions, shared, key)
    left_out = tuple(name for name in parameter_fields(plugin) if fields.get(name) is None)
    needed = {name: named(name) for name in left_out if plugin.model_fields[name].is_required()}
    family = problems.validate(plugin, fields | needed, key, TermOptions.model_fields)
    if family is None or options is None:
        return None
    assert isinstance(family, Likelihood)
    return TermSpec(key, family, options, left_out)


def _observations(written: Any, problems: Problems) -> Observations | None:
    key = "observations"
    if not isinstance(written, Mapping):
        if isinstance(written, str):
            problems.add(key, f"to read a file, write observations: {{file: {written}}}")
        return InlineData(values=written)
    forms = [form for form in ("values", "file", "simulate") if form in written]
    if len(forms) != 1:
        hint = "" if forms else "Named columns go under values"
        problems.add(key, f"give exactly one of values, file and simulate. {hint}".strip())
        return None
    if forms != ["simulate"]:
        form: type[InlineData | DataFile] = DataFile if forms == ["file"] else InlineData
        return problems.validate(form, dict(written), key)
    for extra in written.keys() - {"simulate"}:
        problems.add(f"{key}.{extra}", "unknown key. Settings of a simulation go inside simulate")
    return problems.validate(Simulation, written["simulate"], f"{key}.simulate")
