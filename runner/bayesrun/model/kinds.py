"""Tells labels, dates and durations from numbers, and checks that no expression mixes them."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from bayesrun.errors import suggest
from bayesrun.expression import Expression, Kind
from bayesrun.expression.kinds import TO_NUMBER
from bayesrun.model.experiment import Experiment
from bayesrun.model.problems import Problems
from bayesrun.model.sources import Source
from bayesrun.model.term import Term
from bayesrun.tables.reading import CellKind
from bayesrun.times import from_iso


def find_kinds(
    experiment: Experiment,
    terms: Sequence[Term],
    expressions: Sequence[Expression],
    source: Source,
    columns: Mapping[str, str],
) -> dict[str, CellKind]:
    """The kind of each axis and column that does not hold numbers.

    A column holds labels if it is used as one, so `007` can be a label or a number. Dates and
    durations are known by their cells.
    """
    comparisons = [sides for expression in expressions for sides in expression.comparisons()]
    labelled = {name for name, axis in experiment.space.items() if axis.labels}
    labelled |= {term.observed[0].name or "" for term in terms if term.family.outcomes()}
    beside_dates: set[str] = set()
    for names, quoted in comparisons:
        if quoted:
            (beside_dates if all(map(from_iso, quoted)) else labelled).update(names)
    calculated = frozenset().union(*(expression.calculated_names for expression in expressions))
    as_times = {n: k for item in expressions for n, k in item.names_used_as_times().items()}

    kinds: dict[str, CellKind] = {}
    for name in sorted(columns.keys() - _with_those_compared(labelled, comparisons)):
        cells = source.survey(columns[name], name in as_times)
        is_text = 2 * cells["label"] > cells.total()
        is_text |= name in beside_dates and cells.total() > cells["date"]
        if is_text and name not in calculated:
            labelled.add(name)
        elif kind := _time_kind(cells, as_times.get(name)):
            kinds[name] = kind
    numeric = {name for name, axis in experiment.space.items() if not axis.labels}
    numeric |= {*experiment.outline.derived, "row", ""}
    return kinds | dict.fromkeys(_with_those_compared(labelled, comparisons) - numeric, "label")


def _with_those_compared(
    names: Collection[str], comparisons: Sequence[tuple[set[str], set[str]]]
) -> set[str]:
    found = set(names)
    while more := {name for sides, _ in comparisons if sides & found for name in sides - found}:
        found |= more
    return found


def _time_kind(cells: Counter[CellKind], used_as: Kind | None) -> CellKind | None:
    kind: CellKind = "date" if cells["date"] >= cells["duration"] else "duration"
    if cells[kind] and cells[kind] >= cells["number"]:
        return kind
    # An empty column, or one in a form that is not known, is taken for what it is used as.
    return used_as if used_as in ("date", "duration") and not cells["number"] else None


def check_kinds(
    experiment: Experiment,
    terms: Sequence[Term],
    expressions: Sequence[tuple[str, Expression]],
    kinds: Mapping[str, Kind],
    problems: Problems,
) -> tuple[dict[str, Kind], set[str]]:
    """Returns the kind of each derived quantity, and the quoted texts that are dates."""
    derived: dict[str, Kind] = {}
    dates: set[str] = set()
    labels: set[str] = set()
    of_labels = {f"{term.key}.observed" for term in terms if term.family.outcomes()}
    for key, expression in expressions:
        with problems.at(key):
            _check_axis_labels(experiment, expression)
            found = expression.kind({**kinds, **derived})
            dates, labels = dates | found.dates, labels | found.labels
            if both := sorted(dates & labels):
                raise ValueError(
                    f"{both[0]!r} is used both as a label and as a date. "
                    "Write the date another way, such as with T00:00 after it"
                )
            if found.kind in TO_NUMBER:
                cure = TO_NUMBER[found.kind].format(expression.source)
                raise ValueError(f"{expression.source} is a {found.kind}, not a number. {cure}")
            if key.startswith("derived."):
                derived[key.removeprefix("derived.")] = found.kind
            elif (found.kind == "label") != (key in of_labels):
                wanted = "a label" if key in of_labels else "a number or a condition"
                raise ValueError(f"{expression.source} must give {wanted}")
    return derived, dates


def _check_axis_labels(experiment: Experiment, expression: Expression) -> None:
    for names, labels in expression.comparisons():
        for name in sorted(names & experiment.space.keys()):
            known = experiment.space[name].labels
            if unknown := sorted(labels.difference(known)):
                raise ValueError(
                    f"{name} has no label {unknown[0]!r}. {suggest(unknown[0], known)}"
                )
