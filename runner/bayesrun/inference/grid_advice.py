"""Words the grid's warnings, each with an override that cures it."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias

import numpy as np

from bayesrun.inference.factors import profile
from bayesrun.inference.fit import Fit
from bayesrun.inference.mesh import Span
from bayesrun.inference.search import Search
from bayesrun.inference.shifts import Shift
from bayesrun.text import show

Side: TypeAlias = Literal["start", "stop"]
End: TypeAlias = tuple[str, Side]


def coarse_message(shift: Shift, axes: Iterable[str]) -> str:
    before, after = shift.numbers()
    cure = " ".join(f"space.{name}.points=auto" for name in axes)
    return (
        f"The grid is too coarse: {shift.of.words} is {before} here and {after} with more points. "
        f"Use {cure}."
    )


def unsettled_message(shift: Shift | None, axis: str) -> str:
    symptom = "a few points hold nearly all the mass"
    if shift:
        coarser, finer = shift.numbers()
        symptom = f"{shift.of.words} is {finer} on it and {coarser} on half its points"
    return (
        f"The largest grid that auto tries did not settle: {symptom}. Centre the covariates if "
        "axes are strongly correlated, or give narrower ranges and more points yourself, as in "
        f"space.{axis}.points=N."
    )


def limit_message(shift: Shift, ends: Sequence[End], search: Search, reference: Fit) -> str:
    """`reference` is the fit on the widened spans."""
    spans = {span.name: span for span in search.spans}
    used = {name for rows in search.problem.terms for name in rows.axes}
    if unused := [name for name, _ in ends if name not in used]:
        return (
            f"No likelihood term uses {unused[0]}, so its answer is only its range and its prior. "
            f"Use it in a parameter, remove it, or set space.{unused[0]}.bounded=true."
        )
    places = " and ".join(
        f"{name} {'below' if side == 'start' else 'above'} {show(getattr(spans[name].spec, side))}"
        for name, side in ends
    )
    wider = " ".join(
        f"space.{name}.{side}={_better_end(spans[name], side, reference)}" for name, side in ends
    )
    if any(_never_falls_off(spans[name], side, reference) for name, side in ends):
        wider = f"a prior that falls off faster (the data set no limit) with {wider}"
    bounds: dict[str, str] = {}
    for name, side in ends:
        is_other_real = name in bounds or spans[name].spec.bounded
        bounds[name] = "true" if is_other_real else side
    bounded = " ".join(f"space.{name}.bounded={value}" for name, value in bounds.items())
    before, after = shift.numbers()
    return (
        f"The grid's edge affects the answer: {shift.of.words} is {before} here and {after} on a "
        f"wider range that allows {places}. Use {wider}, or {bounded} if "
        f"{'that limit is' if len(ends) == 1 else 'those limits are'} real."
    )


def _better_end(span: Span, side: Side, reference: Fit) -> str:
    if side == "stop":
        is_probability = not span.whole and math.isclose(span.value(span.high), 1)
        return "1" if is_probability else "auto"
    values = reference.grid[span.name].values
    faint, middle = np.searchsorted(np.cumsum(reference.belief.along(span.name)), [1e-7, 0.5])
    low = float(values[max(int(faint) - 1, 0)])
    if not span.whole:
        scale = low if span.spec.spacing == "log" else (values[max(int(middle), 1)] - low) / 4
        unit = 10.0 ** math.floor(math.log10(scale))
        low = max(math.floor(low / unit) * unit, span.value(span.low))
    # Below the first possible value, a parameter may be out of its range.
    heights = profile(reference.grid, reference.density, [span.name]).ravel()
    first = int(np.argmax(heights > -np.inf))
    if span.whole and first:
        low = max(low, span.value(span.positions(values)[first - 1] + 1))
    elif first > 1:
        low = max(low, float(values[first]))
    return show(low, 15)


def _never_falls_off(span: Span, side: Side, reference: Fit) -> bool:
    """Whether the last doubling of the range added as much mass as the one before."""
    declared = Span.declared(span.name, span.spec)
    inner, outer = (declared.low, span.high) if side == "stop" else (declared.high, span.low)
    if not 10 * (declared.high - declared.low) < abs(outer - inner) < np.inf:
        return False
    shares = (span.positions(reference.grid[span.name].values) - inner) / (outer - inner)
    mass = reference.belief.along(span.name)
    before, last = np.histogram(shares, [0.25, 0.5, 1.01], weights=mass)[0]
    return bool(1e-3 < 0.9 * before < last < 3 * before)
