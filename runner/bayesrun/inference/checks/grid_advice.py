"""Words the grid's warnings, each with an override that cures it."""

import math
from collections.abc import Iterator, Mapping, Sequence

from bayesrun.inference.auto.layout import Layout
from bayesrun.inference.checks.ends import AxisEnd, Space
from bayesrun.inference.summaries.accuracy import TOLERANCES, Accuracy, Error
from bayesrun.inference.summaries.changes import Change
from bayesrun.inference.terms.target import Target
from bayesrun.text import show


def coarse_message(change: Change, axes: Sequence[str], space: Space) -> str:
    before, after = change.numbers()
    cure = " ".join(f"space.{name}.points=auto" for name in axes)
    stepped = [name for name in axes if space[name].step]
    listed = f", or list the values of {stepped[0]} if no others can be" if stepped else ""
    return (
        f"The grid is too coarse: {change.of.words} is {before} here and {after} with more points. "
        f"Use {cure}{listed}."
    )


def _unsettled_message(error: Error) -> str:
    name = error.quantity.name if error.quantity else ""
    words = {
        "mean": f"the mean of {name}",
        "sd": f"the sd of {name}",
        "quantile": f"the median or the interval of {name}",
        "probability": f"a probability of {name}",
        "log_evidence": "the log evidence",
    }[error.measure]
    unit = "" if error.measure in ("probability", "log_evidence") else " sd"
    if unit and error.quantity and math.isnan(error.quantity.moments.sd):
        unit = " of its size"
    amount = f"{show(error.size, 2)}{unit}" if error.size < 1 else "any amount"
    return (
        f"The most points that auto tries were too few: {words} may be off by {amount}, where the "
        f"aim is {TOLERANCES[error.measure]}. The posterior has a shape that is hard to follow, "
        "such as many peaks or heavy tails. Firmer priors or narrower ranges help."
    )


def shortfalls(
    accuracy: Accuracy, layouts: Sequence[Layout], *, has_evidence: bool
) -> Iterator[str]:
    """The ways in which `auto` fell short."""
    if (worst := accuracy.worst(has_evidence=has_evidence)) and worst.shortfall > 1:
        yield _unsettled_message(worst)
    for layout in layouts:
        yield from map(_noisy_message, layout.noisy_axes[:1])
        if not layout.has_all_peaks:
            yield _crowded_message(layout.names)


def _noisy_message(name: str) -> str:
    return (
        f"The answer may be wrong, because rounding spoils the formulas at some likely values of "
        f"{name}, as it does 1 - exp(-x) for a tiny x. Rewrite them, or keep {name} from extremes."
    )


def _crowded_message(axes: Sequence[str]) -> str:
    return (
        f"The posterior of {', '.join(axes)} has more peaks than auto could find, so some of its "
        "mass may be missing. Narrow the ranges, or give fixed points to the axis with many peaks."
    )


def limit_message(
    change: Change, ends: Mapping[AxisEnd, float], target: Target, is_endless: bool
) -> str:
    """`ends` gives how far the model lets each go. `is_endless` if no posterior exists that far."""
    space = target.model.space
    used = {name for rows in target.terms for name in rows.axes}
    if is_endless and (unused := [name for name, _ in ends if name not in used]):
        return (
            f"No likelihood term uses {unused[0]}, so its answer is only its range and its prior. "
            f"Use it in a parameter, remove it, or set space.{unused[0]}.bounded=true."
        )
    places = " and ".join(
        f"{name} {'below' if end == 'start' else 'above'} {show(getattr(space[name], end))}"
        for name, end in ends
    )
    before, after = change.numbers()
    said = (
        f"The grid's edge affects the answer: {change.of.words} is {before} here and {after} on a "
        f"wider range that allows {places}."
    )
    if is_endless:
        return (
            f"{said} The data set no limit, so the range decides: use "
            f"{_bounded(list(ends), space)} if it is real, or else a prior that falls off faster."
        )
    opened = {end: show(limit) if math.isfinite(limit) else "auto" for end, limit in ends.items()}
    cures = [f"space.{name}.{end}={value}" for (name, end), value in opened.items()]
    # The same number of points over a wider range could be far too few.
    stretched = {name: None for name, _ in ends if isinstance(space[name].points, int)}
    chosen = {name for (name, _), value in opened.items() if value == "auto"}
    wider = " ".join(cures + [f"space.{n}.points=auto" for n in stretched if n not in chosen])
    if zeros := [(name, end) for name, end in ends if getattr(space[name], end) == 0]:
        return f"{said} Use {_bounded(zeros, space)} if 0 is a real limit, or else {wider}."
    are_real = "that limit is" if len(ends) == 1 else "those limits are"
    return f"{said} Use {wider}, or {_bounded(list(ends), space)} if {are_real} real."


def _bounded(ends: Sequence[AxisEnd], space: Space) -> str:
    bounds: dict[str, str] = {}
    for name, end in ends:
        bounds[name] = "true" if name in bounds or space[name].bounded else end
    return " ".join(f"space.{name}.bounded={value}" for name, value in bounds.items())
