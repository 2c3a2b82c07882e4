"""Words the grid's warnings, each with an override that cures it."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias

import numpy as np

from bayesrun.inference.auto.search import Search
from bayesrun.inference.auto.span import Span
from bayesrun.inference.core import Posterior
from bayesrun.inference.core.sums import at_shares
from bayesrun.inference.summaries.changes import Change
from bayesrun.text import show

End: TypeAlias = Literal["start", "stop"]
AxisEnd: TypeAlias = tuple[str, End]


def coarse_message(change: Change, axes: Iterable[str]) -> str:
    before, after = change.numbers()
    cure = " ".join(f"space.{name}.points=auto" for name in axes)
    return (
        f"The grid is too coarse: {change.of.words} is {before} here and {after} with more points. "
        f"Use {cure}."
    )


def unsettled_message(change: Change | None, axis: str) -> str:
    symptom = "a few points hold nearly all the mass"
    if change:
        coarser, finer = change.numbers()
        symptom = f"{change.of.words} is {finer} on it and {coarser} on half its points"
    return (
        f"The largest grid that auto tries did not settle: {symptom}. Centre the covariates if "
        "axes are strongly correlated, or give narrower ranges and more points yourself, as in "
        f"space.{axis}.points=N."
    )


def limit_message(
    change: Change, ends: Sequence[AxisEnd], search: Search, reference: Posterior
) -> str:
    """`reference` is the posterior on the widened spans."""
    spans = {span.name: span for span in search.spans}
    used = {name for rows in search.target.terms for name in rows.axes}
    if unused := [name for name, _ in ends if name not in used]:
        return (
            f"No likelihood term uses {unused[0]}, so its answer is only its range and its prior. "
            f"Use it in a parameter, remove it, or set space.{unused[0]}.bounded=true."
        )
    places = " and ".join(
        f"{name} {'below' if end == 'start' else 'above'} {show(getattr(spans[name].spec, end))}"
        for name, end in ends
    )
    wider = " ".join(
        f"space.{name}.{end}={_better_end(spans[name], end, reference)}" for name, end in ends
    )
    if any(_never_falls_off(spans[name], end, reference) for name, end in ends):
        wider = f"a prior that falls off faster (the data set no limit) with {wider}"
    bounds: dict[str, str] = {}
    for name, end in ends:
        is_other_real = name in bounds or spans[name].spec.bounded
        bounds[name] = "true" if is_other_real else end
    bounded = " ".join(f"space.{name}.bounded={value}" for name, value in bounds.items())
    before, after = change.numbers()
    return (
        f"The grid's edge affects the answer: {change.of.words} is {before} here and {after} on a "
        f"wider range that allows {places}. Use {wider}, or {bounded} if "
        f"{'that limit is' if len(ends) == 1 else 'those limits are'} real."
    )


def _better_end(span: Span, end: End, reference: Posterior) -> str:
    if end == "stop":
        is_probability = not span.has_step and math.isclose(span.value(span.high), 1)
        return "1" if is_probability else "auto"
    values = reference.grid.axes[span.name].values
    faint, middle = at_shares(reference.along(span.name), 1e-7, 0.5)
    low = float(values[max(int(faint) - 1, 0)])
    if not span.has_step:
        scale = low if span.spec.spacing == "log" else (values[max(int(middle), 1)] - low) / 4
        unit = 10.0 ** math.floor(math.log10(scale))
        low = max(math.floor(low / unit) * unit, span.value(span.low))
    # Below the first possible value, a parameter may be out of its range.
    first = int(np.argmax(reference.profile(span.name) > -np.inf))
    if span.has_step and first:
        low = max(low, span.value(span.positions(values)[first - 1] + 1))
    elif first > 1:
        low = max(low, float(values[first]))
    return show(low, 15)


def _never_falls_off(span: Span, end: End, reference: Posterior) -> bool:
    """Whether the last doubling of the range added as much mass as the one before."""
    declared = Span.declared(span.name, span.spec)
    inner, outer = (declared.low, span.high) if end == "stop" else (declared.high, span.low)
    if not 10 * (declared.high - declared.low) < abs(outer - inner) < np.inf:
        return False
    shares = (span.positions(reference.grid.axes[span.name].values) - inner) / (outer - inner)
    mass = reference.along(span.name)
    before, last = np.histogram(shares, [0.25, 0.5, 1.01], weights=mass)[0]
    return bool(1e-3 < 0.9 * before < last < 3 * before)
