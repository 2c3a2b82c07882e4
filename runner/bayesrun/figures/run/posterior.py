"""Each quantity's prior and posterior."""

from dataclasses import replace

import numpy as np

from bayesrun import result_text
from bayesrun.arrays import Array
from bayesrun.figures.drawing import scales
from bayesrun.figures.drawing.chart import Line, Mark, Panel, Style, band, bars, grouped_bars
from bayesrun.figures.drawing.colours import BLUE, GREY, INK, PALE
from bayesrun.inference.solution import Solution
from bayesrun.inference.summaries.curve import MOST_BARS, Curve, covering, curve, mass_span
from bayesrun.inference.summaries.pairs import MOST_LABELS
from bayesrun.inference.summaries.quantity import Quantity
from bayesrun.inference.summaries.summary import rounded
from bayesrun.text import show

_POSTERIOR = Style(BLUE, "posterior", width=2.6)
_PRIOR_LINE, _PRIOR_BARS = Style(GREY, "prior", dash="--"), Style(PALE, "prior")


def panels(solution: Solution) -> list[Panel]:
    priors = solution.prior_quantities()
    return [
        (_label_panel if quantity.kind == "label" else _number_panel)(
            solution, quantity, priors.get(name)
        )
        for name, quantity in solution.quantities.items()
        if quantity.kind != "condition"
    ]


def plotted(line: Curve) -> tuple[Array, Array]:
    """On a log scale, a density is per decade, so that area is still probability."""
    x, y = np.array(line.x, dtype=float), np.array(line.y)
    return x, y * x * np.log(10) if line.log else y


def height_title(line: Curve) -> str:
    return "probability" if line.kind != "density" else "density" + " per decade" * line.log


def chances_of(line: Curve) -> dict[str, float]:
    return dict(zip(map(str, line.x), line.y, strict=True))


def likeliest(chances: dict[str, float], most: int = MOST_LABELS) -> list[str]:
    """In their own order."""
    kept = set(sorted(chances, key=lambda label: -chances[label])[:most])
    return [label for label in chances if label in kept]


def label_scale(name: str, chances: dict[str, float]) -> scales.Scale:
    return scales.categories(name, likeliest(chances), len(chances))


def _label_panel(solution: Solution, quantity: Quantity, prior: Quantity | None) -> Panel:
    posterior = quantity.chances()
    x = label_scale(quantity.name, posterior)
    tables = [(prior.chances(), _PRIOR_BARS)] if prior else []
    tables.append((posterior, _POSTERIOR))
    groups = [([table.get(label, 0) for label in x.names], style) for table, style in tables]
    peak = max(max(heights) for heights, _ in groups)
    y = scales.heights("probability", peak)
    best = max(posterior, key=posterior.__getitem__)
    title = f"likeliest: {best} ({show(posterior[best], 3)})"
    marks = grouped_bars(np.arange(len(x.names)), groups, 0.8)
    return Panel(x, y, marks, title)


def _number_panel(solution: Solution, quantity: Quantity, prior: Quantity | None) -> Panel:
    summary = solution.summaries[quantity.name]
    found, log = quantity.marginal.finite(), quantity.is_log_spaced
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
    interval = Style(BLUE, f"{show(100 * solution.model.outline.level)}% interval", alpha=0.22)
    # An end that is infinite has no number in the summary.
    ends = np.where(np.isnan(marked[1:]), [x.low, x.high], marked[1:])
    if is_few and is_even:
        panel = _bars(solution, quantity, prior, part, x, ends, interval)
    else:
        panel = _curves(solution, quantity, prior, x, ends, interval)
    at = _place(panel.x, found.values[part], marked[:1].repeat(2))
    style = Style(INK, centre, width=1.6, dash="-" if centre == "mean" else "-.")
    digits = scales.digits_for(ends)
    value, *shown_ends = (None if np.isnan(number) else rounded(number) for number in marked)
    within = result_text.interval_text(shown_ends, digits)
    # Beside other panels there is no room for words that the legend has too.
    within = f" ({within})" if len(solution.quantities) > 2 else f", {interval.label} {within}"
    title = f"{centre} {show(value, digits)}{within}"
    return replace(panel, marks=[*panel.marks, Line(at, [0, panel.y.high], style)], title=title)


def _place(scale: scales.Scale, values: Array, numbers: Array) -> Array:
    """Where numbers fall, on a scale that may space the values evenly."""
    return np.interp(numbers, values, np.arange(len(values))) if scale.names else numbers


def _prior_style(solution: Solution, style: Style) -> Style:
    is_improper = np.isnan(solution.log_evidence)
    return replace(style, label="prior (improper, not to scale)") if is_improper else style


def _rescaled(solution: Solution, prior: Array, posterior: Array) -> Array:
    """An improper prior has a shape, but no height of its own."""
    if not np.isnan(solution.log_evidence) or not prior.any():
        return prior
    return np.asarray(prior * posterior.max() / 6 / np.median(prior[prior > 0]))


def _bars(
    solution: Solution,
    quantity: Quantity,
    prior: Quantity | None,
    part: slice,
    x: scales.Scale,
    ends: Array,
    interval: Style,
) -> Panel:
    found = quantity.marginal.finite()
    values, mass = found.values[part], found.probabilities[part]
    gap = np.diff(values).min() if len(values) > 1 else 0
    if gap <= np.ptp(values) / 60:
        x, gap = scales.categories(x.title, map(show, values.tolist())), 1
    else:
        x = replace(x, low=values[0] - 0.7 * gap, high=values[-1] + 0.7 * gap, log=False)
    at, peak = _place(x, values, values), mass.max()
    marks = [bars(at - 0.22 * gap, at + 0.22 * gap, mass, _POSTERIOR)]
    if prior:
        before = prior.marginal
        same = np.searchsorted(before.values, values).clip(max=len(before.values) - 1)
        heights = _rescaled(solution, before.part(same).heights, mass)
        style = _prior_style(solution, _PRIOR_BARS)
        marks.insert(0, bars(at - 0.4 * gap, at + 0.4 * gap, heights, style))
        peak = max(peak, heights.max())
    y = scales.heights("probability", peak)
    # The bars at the interval's ends belong to it.
    ends = _place(x, values, ends) + np.array([-gap, gap]) / 2
    return Panel(x, y, [band(ends, 0, y.high, replace(interval, alpha=0.14)), *marks])


def _curves(
    solution: Solution,
    quantity: Quantity,
    prior: Quantity | None,
    x: scales.Scale,
    ends: Array,
    interval: Style,
) -> Panel:
    line = curve(quantity, (x.low, x.high))
    values, heights = plotted(line)
    peak = heights.max(initial=0)
    marks: list[Mark] = []
    if len(values):
        inside = np.union1d(values.clip(*ends), ends)
        marks.append(band(inside, 0, np.interp(inside, values, heights), interval))
    if prior:
        at, before = plotted(curve(prior, (x.low, x.high)))
        before = _rescaled(solution, before, heights)
        marks.append(Line(at, before, _prior_style(solution, _PRIOR_LINE)))
        # A spike in the prior must not flatten the posterior.
        if peak < before.max(initial=0) < 2 * peak:
            peak = before.max()
    marks.append(Line(values, heights, _POSTERIOR))
    return Panel(x, scales.heights(height_title(line), peak), marks)
