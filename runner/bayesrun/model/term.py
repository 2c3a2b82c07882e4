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
    """Fills in what was observed, and the axis or column behind each parameter left out."""
    family, options = spec.family, spec.options
    written = options.between or options.observed or named(columns.bare_name)
    observed = tuple(written) if isinstance(written, list) else (written,)
    implied = {name: name for name in _with_a_namesake(spec.unfilled, axes, columns, observed)}
    implied |= _only_axis_as_first_parameter(spec, axes, implied)
    _check_parameters(spec, axes, implied, problems)
    ranges = parameter_fields(type(family))
    filled = {name: Parameter(named(source), ranges[name]) for name, source in implied.items()}
    return Term(spec.key, family.model_copy(update=filled), observed, options)


def _with_a_namesake(
    names: list[str], axes: Collection[str], columns: Columns, observed: tuple[Expression, ...]
) -> list[str]:
    """Those that are also the name of an axis, or of a column other than the observed one."""
    taken = {columns.find(item.name) for item in observed if item.name}
    free_columns = set(columns.source.columns) - taken
    return [name for name in names if name in axes or columns.find(name) in free_columns]


def _only_axis_as_first_parameter(
    spec: TermSpec, axes: Collection[str], implied: Collection[str]
) -> dict[str, str]:
    """A lone axis that no parameter uses stands for the first, if nothing else supplies that."""
    family = spec.family
    first = next(iter(parameter_fields(type(family))), "")
    if first not in spec.unfilled or len(axes) != 1:
        return {}
    (axis,) = axes
    given = [p.formula for name, p in parameters(family).items() if name not in spec.left_out]
    is_axis_used = axis in implied or any(axis in formula.names for formula in given)
    rivals = family.alternatives if first in family.alternatives else (first,)
    is_supplied = any(name in implied for name in rivals)
    return {} if is_axis_used or is_supplied else {first: axis}


def _check_parameters(
    spec: TermSpec, axes: Collection[str], implied: Collection[str], problems: Problems
) -> None:
    family = spec.family
    for name in spec.unfilled:
        if name not in implied and type(family).model_fields[name].is_required():
            problems.add(
                f"{spec.key}.{name}",
                f"{family.kind} needs {name}, and no axis or column has that name. "
                f"Give a number or an expression over {', '.join(axes)}",
            )
    supplied = [name for name in family.alternatives if name in spec.chosen or name in implied]
    if family.alternatives and len(supplied) != 1:
        problems.add(spec.key, f"give exactly one of {' and '.join(family.alternatives)}")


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
