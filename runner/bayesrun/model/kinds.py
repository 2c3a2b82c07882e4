"""Tells labels from numbers, and checks that no expression mixes them."""

from collections.abc import Sequence

from bayesrun.errors import suggest
from bayesrun.expression import Expression, Kind
from bayesrun.model.experiment import Experiment
from bayesrun.model.problems import Problems
from bayesrun.model.term import Term


def find_label_names(
    experiment: Experiment, terms: Sequence[Term], expressions: Sequence[tuple[str, Expression]]
) -> frozenset[str]:
    """A column holds labels if it is used as one, so `007` can be a label or a number."""
    space = experiment.space
    found = {name for name, axis in space.items() if axis.labels}
    found |= {term.observed[0].name or "" for term in terms if term.family.outcomes()}
    comparisons = [sides for _, expression in expressions for sides in expression.comparisons()]
    while more := {
        name for names, labels in comparisons if labels or names & found for name in names - found
    }:
        found |= more
    numeric = {name for name, axis in space.items() if not axis.labels}
    return frozenset(found - numeric - experiment.outline.derived.keys() - {"row", ""})


def check_kinds(
    experiment: Experiment,
    terms: Sequence[Term],
    expressions: Sequence[tuple[str, Expression]],
    label_names: frozenset[str],
    problems: Problems,
) -> dict[str, Kind]:
    """Returns the kind of each derived quantity."""
    derived: dict[str, Kind] = {}
    of_labels = {f"{term.key}.observed" for term in terms if term.family.outcomes()}
    for key, expression in expressions:
        with problems.at(key):
            _check_axis_labels(experiment, expression)
            kind = expression.kind(label_names | {n for n in derived if derived[n] == "label"})
            if key.startswith("derived."):
                derived[key.removeprefix("derived.")] = kind
            elif (kind == "label") != (key in of_labels):
                wanted = "a label" if key in of_labels else "a number or a condition"
                raise ValueError(f"{expression.source} must give {wanted}")
    return derived


def _check_axis_labels(experiment: Experiment, expression: Expression) -> None:
    for names, labels in expression.comparisons():
        for name in sorted(names & experiment.space.keys()):
            known = experiment.space[name].labels
            if unknown := sorted(labels.difference(known)):
                raise ValueError(
                    f"{name} has no label {unknown[0]!r}. {suggest(unknown[0], known)}"
                )
