"""Each quantity's prior and posterior."""

from dataclasses import replace

import numpy as np

from bayesrun import result_text
from bayesrun.arrays import Array
from bayesrun.figures.curves import height_title, label_scale, plotted
from bayesrun.figures.drawing import Line, Mark, Panel, Style, band, bars, scales
from bayesrun.figures.drawing.colours import BLUE, GREY, INK, PALE
from bayesrun.inference.core import Marginal
from bayesrun.inference.solution import Solution
from bayesrun.inference.summaries.curve import MOST_BARS, covering, curve, mass_span
from bayesrun.inference.summaries.quantity import Quantity
from bayesrun.inference.summaries.summary import rounded
from bayesrun.text import show, within_error

_POSTERIOR = Style(BLUE, "posterior", width=2.6)
_PRIOR_LINE, _PRIOR_BARS = Style(GREY, "prior", dash="--"), Style(PALE, "prior")


def panels(solution: Solution) -> list[Panel]:
    priors = solution.prior_marginals()
    found = []
    for name, quantity in solution.quantities.items():
        if quantity.kind == "label":
            found.append(_label_panel(quantity, priors.get(name)))
        elif quantity.kind == "number":
            found.append(_number_panel(solution, quantity, priors.get(name)))
    return found


def _label_panel(quantity: Quantity, prior: Marginal | None) -> Panel:
    posterior = quantity.chances()
    x = label_scale(quantity.name, posterior)
    tables = [(quantity.chances(prior), _PRIOR_BARS)] if prior else []
    tables.append((posterior, _POSTERIOR))
    groups = [([table.get(label, 0) for label in x.names], style) for table, style in tables]
    best = max(posterior, key=posterior.__getitem__)
    return Panel.of_bars(x, groups, f"likeliest: {best} ({show(posterior[best], 3)})")


def _number_panel(solution: Solution, quantity: Quantity, prior: Marginal | None) -> Panel:
    summary = solution.summaries[quantity.name]
    found, log = quantity.outline.finite(), quantity.is_log_spaced
    if not len(found.values):
        empty = scales.spanning(quantity.name, [])
        return Panel(empty, scales.heights("probability", 1), [], "no finite value")
    centre = "mean" if np.isfinite(summary.mean or 0) else "median"
    marked = np.array([getattr(summary, centre), *(summary.interval or ())], dtype=float)
    marked[np.isinf(marked)] = np.nan
    span = mass_span(found, log)
    whole = not quantity.continuous and all(v % 1 == 0 for v in (*span, *found.values[:2]))
    x = scales.spanning(quantity.name, span, marked, log=log, whole=whole, pad=0)
    part = covering(found.values, (x.low, x.high))
    is_even = found.widths is None or (not quantity.continuous and found.widths[part].max() == 1)
    is_few = len(found.values if quantity.continuous else found.values[part]) <= MOST_BARS
    # An end that is infinite has no number in the summary.
    ends = np.where(np.isnan(marked[1:]), [x.low, x.high], marked[1:])
    panel = (_bars if is_few and is_even else _curves)(solution, quantity, prior, x, ends)
    at = _place(panel.x, found.values[part], marked[:1].repeat(2))
    style = Style(INK, centre, width=1.6, dash="-" if centre == "mean" else "-.")
    digits = scales.digits_for(ends)
    error = solution.accuracy.largest("quantile") * np.ptp(ends) / 3
    sure = (within_error(float(each), error, is_positive=ends[0] > 0) for each in marked)
    value, *shown_ends = (None if np.isnan(number) else rounded(number) for number in sure)
    within = result_text.interval_text(shown_ends, digits)
    # Beside other panels there is no room for words that the legend has too.
    is_crowded = len(solution.quantities) > 2
    within = f" ({within})" if is_crowded else f", {_interval(solution).label} {within}"
    title = f"{centre} {show(value, digits)}{within}"
    return replace(panel, marks=[*panel.marks, Line(at, [0, panel.y.high], style)], title=title)


def _place(scale: scales.Scale, values: Array, numbers: Array) -> Array:
    """Where numbers fall, on a scale that may space the values evenly."""
    return np.interp(numbers, values, np.arange(len(values))) if scale.names else numbers


def _interval(solution: Solution) -> Style:
    return Style(BLUE, f"{show(100 * solution.model.outline.level)}% interval", alpha=0.22)


def _shown(is_improper: bool, prior: Array, posterior: Array, style: Style) -> tuple[Array, Style]:
    """The prior's heights and style. An improper one has a shape, but no height of its own."""
    if is_improper:
        style = replace(style, label="prior (improper, not to scale)")
        if prior.any():
            prior = prior * posterior.max() / 6 / np.median(prior[prior > 0])
    return prior, style


def _bars(
    solution: Solution, quantity: Quantity, prior: Marginal | None, x: scales.Scale, ends: Array
) -> Panel:
    found = quantity.outline.finite()
    part = covering(found.values, (x.low, x.high))
    values, mass = found.values[part], found.probabilities[part]
    gap = np.diff(values).min() if len(values) > 1 else 0
    if gap <= np.ptp(values) / 60:
        x, gap = scales.categories(x.title, map(show, values.tolist())), 1
    else:
        x = replace(x, low=values[0] - 0.7 * gap, high=values[-1] + 0.7 * gap, log=False)
    at, peak = _place(x, values, values), mass.max()
    marks = [bars(at - 0.22 * gap, at + 0.22 * gap, mass, _POSTERIOR)]
    if prior:
        same = np.searchsorted(prior.values, values).clip(max=len(prior.values) - 1)
        heights, style = _shown(
            quantity.name in solution.improper_axes, prior.part(same).heights, mass, _PRIOR_BARS
        )
        marks.insert(0, bars(at - 0.4 * gap, at + 0.4 * gap, heights, style))
        peak = max(peak, heights.max())
    y = scales.heights("probability", peak)
    # The bars at the interval's ends belong to it.
    ends = _place(x, values, ends) + np.array([-gap, gap]) / 2
    return Panel(x, y, [band(ends, 0, y.high, replace(_interval(solution), alpha=0.14)), *marks])


def _curves(
    solution: Solution, quantity: Quantity, prior: Marginal | None, x: scales.Scale, ends: Array
) -> Panel:
    line = curve(quantity, (x.low, x.high))
    values, heights = plotted(line)
    peak = heights.max(initial=0)
    marks: list[Mark] = []
    if len(values):
        inside = np.union1d(values.clip(*ends), ends)
        marks.append(band(inside, 0, np.interp(inside, values, heights), _interval(solution)))
    if prior:
        at, before = plotted(curve(quantity, (x.low, x.high), prior))
        before, style = _shown(
            quantity.name in solution.improper_axes, before, heights, _PRIOR_LINE
        )
        marks.append(Line(at, before, style))
        # A spike in the prior must not flatten the posterior.
        if peak < before.max(initial=0) < 2 * peak:
            peak = before.max()
    marks.append(Line(values, heights, _POSTERIOR))
    return Panel(x, scales.heights(height_title(line), peak), marks)
