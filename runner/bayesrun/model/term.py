"""A likelihood term: filling in what a file left implicit, and checking what results."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesrun.expression import Expression, Formula, named
from bayesrun.model.columns import Columns
from bayesrun.model.experiment import TermSpec
from bayesrun.model.problems import Problems
from bayesrun.model.sections import TermOptions
from bayesrun.plugin.contract import Likelihood, parameter_fields, parameters
from bayesrun.plugin.fields import Parameter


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


def complete(spec: TermSpec, axes: Collection[str], columns: Columns, problems: Problems) -> Term:
    family, options = spec.family, spec.options
    written = options.between or options.observed or named(columns.bare_name)
    observed = tuple(written) if isinstance(written, list) else (written,)
    chosen = {name for name in family.alternatives if getattr(family, name) is not None}
    unfilled = [name for name in spec.left_out if not (chosen and name in family.alternatives)]
    taken = {columns.find(item.name) for item in observed if item.name}
    free_columns = set(columns.source.columns) - taken
    implied = {n: n for n in unfilled if n in axes or columns.find(n) in free_columns}
    ranges = parameter_fields(type(family))
    first = next(iter(ranges), "")
    if first in unfilled and len(axes) == 1:
        given = [p.formula for key, p in parameters(family).items() if key not in spec.left_out]
        is_axis_used = any(n in axes for n in set(implied).union(*(f.names for f in given)))
        rivals = family.alternatives if first in family.alternatives else (first,)
        if not is_axis_used and implied.keys().isdisjoint(rivals):
            (implied[first],) = axes
    for name in unfilled:
        if name not in implied and type(family).model_fields[name].is_required():
            problems.add(
                f"{spec.key}.{name}",
                f"{family.kind} needs {name}, and no axis or column has that name. "
                f"Give a number or an expression over {', '.join(axes)}",
            )
    if family.alternatives and len({*chosen, *implied} & {*family.alternatives}) != 1:
        problems.add(spec.key, f"give exactly one of {' and '.join(family.alternatives)}")
    filled = {name: Parameter(named(source), ranges[name]) for name, source in implied.items()}
    return Term(spec.key, family.model_copy(update=filled), observed, options)


def check_options(term: Term, axes: Collection[str]) -> None:
    """Raises ValueError for options that the family cannot honour."""
    family, options = term.family, term.options

    def on_axes(*expressions: Expression | None) -> bool:
        return any(name in axes for item in expressions if item for name in item.names)

    if not options.between and len(term.observed) != (family.parts() or 1):
        raise ValueError(f"observed must give {family.parts() or 1} value(s) for {family.kind}")
    has_tails = family.implements("log_cdf") and family.implements("log_sf") and not term.remembers
    if (options.censored or options.between) and not has_tails:
        raise ValueError(f"this {family.kind} has no tail probabilities for censored or between")
    is_density = not (family.support.whole or family.outcomes() or options.between)
    if is_density and on_axes(*term.observed):
        raise ValueError(
            f"observed cannot name an axis, as the density of {family.kind} would then need "
            "a Jacobian. Move the axis into the parameters"
        )
    if on_axes(options.weight):
        raise ValueError("weight counts rows, so it cannot name an axis")
    if term.remembers and on_axes(options.where, *term.observed):
        raise ValueError("where and observed cannot name an axis when draws depend on each other")


def check_can_be_simulated(term: Term, axes: Collection[str]) -> None:
    if term.options.censored or term.options.between or term.options.weight:
        raise ValueError("censored, between and weight cannot be simulated")
    if any(item.name in (None, "row", *axes) for item in term.observed):
        raise ValueError("to be simulated, observed must be the plain name of a column")
    if not term.family.implements("sample"):
        raise ValueError(f"{term.family.kind} has no sample method, so it cannot be simulated")
