"""Writes an experiment back as a mapping, with its defaults and implicit choices spelt out."""

from collections.abc import Sequence
from typing import Any

from bayesrun.model.experiment import Experiment, Observations, section_as_written
from bayesrun.model.observations import InlineData
from bayesrun.model.sections import Simulation
from bayesrun.model.term import Term
from bayesrun.plugin.contract import as_written, parameters


def experiment_as_written(experiment: Experiment, terms: Sequence[Term]) -> dict[str, Any]:
    outline = experiment.outline
    priors = {prior.key: as_written(prior.plugin) for prior in experiment.priors}
    space = {name: section_as_written(axis) for name, axis in experiment.space.items()}
    for name, axis in space.items():
        if "prior" in axis:
            axis["prior"] = priors[f"space.{name}.prior"]
    likelihood = [_term(term) for term in terms]
    spelt = {
        "name": outline.name,
        "description": outline.description or None,
        "space": space,
        "prior": priors.get("prior"),
        "likelihood": likelihood[0] if terms[0].key == "likelihood" else likelihood,
        "observations": _observations(experiment.observations),
        "level": outline.level,
        "derived": {name: item.source for name, item in outline.derived.items()} or None,
        "predict": section_as_written(experiment.predict) or None,
        "checks": outline.checks,
        "plots": outline.plots,
    }
    return {key: value for key, value in spelt.items() if value is not None}


def _term(term: Term) -> dict[str, Any]:
    written = as_written(term.family)
    for name, parameter in parameters(term.family).items():
        if not parameter.formula.can_be_written:
            del written[name]
    if not term.options.between:
        observed = [expression.source for expression in term.observed]
        written["observed"] = observed if term.family.parts() else observed[0]
    return written | section_as_written(term.options)


def _observations(observations: Observations) -> dict[str, Any]:
    if isinstance(observations, InlineData):
        options = observations.model_dump(exclude={"values"}, exclude_defaults=True)
        return {"values": observations.values} | options
    if isinstance(observations, Simulation):
        return {"simulate": {"seed": 0, "histories": 1} | section_as_written(observations)}
    return section_as_written(observations)
