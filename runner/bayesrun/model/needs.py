"""Which rows each term can use, given the cells that are empty or cannot be read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesrun.arrays import Array, Arrays, Scope
from bayesrun.expression.gaps import NO_GAPS, Gaps, any_of, merged
from bayesrun.model.term import Term
from bayesrun.plugin.contract import parameters


@dataclass(frozen=True)
class Needs:
    """Of one term. Each mask is over the rows."""

    lacking: Arrays
    """For each column, the rows that the term cannot use for want of its cell."""
    misread: Arrays
    """The same for cells that hold something unreadable, which is an error."""
    where: Gaps

    @property
    def is_undecided(self) -> Array:
        """Whether the term applies depends on the hypothesis."""
        return np.asarray(~self.where.surely_true & ~self.where.surely_false)


def needs_of(term: Term, scope: Scope, unreadable: Arrays) -> Needs:
    options = term.options
    where = _ALWAYS if options.where is None else options.where.gaps(scope, unreadable)
    weight = options.weight.gaps(scope, unreadable) if options.weight else NO_GAPS
    applies = ~where.surely_false
    counts = applies & ~weight.surely_false
    formulas = [parameter.formula for parameter in parameters(term.family).values()]
    formulas += [options.censored] if options.censored else []
    formulas += [] if options.between else term.observed
    lacks = [where.lacking, weight.within(applies)]
    lacks += [formula.gaps(scope, unreadable).within(counts) for formula in formulas]
    misread = [_among(lacking, unreadable) for lacking in lacks]
    if options.between:
        # An empty or infinite end is open. Only a row with neither end says nothing.
        garbled = {name: rows & np.isnan(scope.values[name]) for name, rows in unreadable.items()}
        ends = [end.gaps(scope, garbled) for end in term.observed]
        is_open = [
            gaps.rows | end.is_infinite for gaps, end in zip(ends, term.observed, strict=True)
        ]
        lacks += [end.within(counts & is_open[0] & is_open[1]) for end in ends]
        misread += [_among(end.within(counts), garbled) for end in ends]
    return Needs(merged(lacks), merged(misread), where)


_ALWAYS = Gaps({}, np.ones((), dtype=bool), np.zeros((), dtype=bool))


def _among(lacking: Arrays, unreadable: Arrays) -> dict[str, Array]:
    return {name: rows & unreadable[name] for name, rows in lacking.items() if name in unreadable}


def rows_with_gaps(needs: Sequence[Needs]) -> list[Array]:
    """For each term, the rows that it must leave out.

    Terms whose `where` names an axis share a row between hypotheses. If one left it out and
    another did not, some hypotheses would be spared a row that the others must explain.
    """
    own = [any_of(need.lacking.values()) for need in needs]
    shared = any_of(
        gap & need.is_undecided & ~need.where.rows for gap, need in zip(own, needs, strict=True)
    )
    return [gap | (shared & need.is_undecided) for gap, need in zip(own, needs, strict=True)]
