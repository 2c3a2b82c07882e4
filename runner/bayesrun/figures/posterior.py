"""Each quantity's prior and posterior."""

from dataclasses import replace

import numpy as np

from bayesrun import digest
from bayesrun.arrays import Array
from bayesrun.figures import scales
from bayesrun.figures.chart import Line, Mark, Panel, Style, band, grouped_bars
from bayesrun.figures.colours import BLUE, GREY, INK, ORANGE, PALE
from bayesrun.inference import curves
from bayesrun.inference.curves import MOST_BARS, Curve, curve
from bayesrun.inference.quantities import Quantity
from bayesrun.inference.solve import Solution
from bayesrun.inference.views import prior_quantities
from bayesrun.text import show

MOST_LABELS = 16
_POSTERIOR = Style(BLUE, "posterior", width=2.6)
_PRIOR_LINE, _PRIOR_BARS = Style(GREY, "prior", dash="--"), Style(PALE, "prior")


def panels(solution: Solution) -> list[Panel]:
    priors = prior_quantities(solution)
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


def likeliest(chances: dict[str, float], most: int = MOST_LABELS) -> list[str]:
    """In their own order."""
    kept = set(sorted(chances, key=lambda label: -chances[label])[:most])
    return [label for label in chances if label in kept]


def label_scale(name: str, chances: dict[str, float]) -> scales.Scale:
    kept = likeliest(chances)
    note = f" (the likeliest {len(kept)} of {len(chances):,})" * (len(kept) < len(chances))
    return scales.categories(name + note, kept)


def _label_panel(solution: Solution, quantity: Quantity, prior: Quantity | None) -> Panel:
    def chances(of: Quantity) -> dict[str, float]:
        line = curve(of, solution.model.vocabulary.labels)
        return dict(zip(map(str, line.x), line.y, strict=True))

    posterior = chances(quantity)
    x = label_scale(quantity.name, posterior)
    tables = [*([(chances(prior), _PRIOR_BARS)] if prior else []), (posterior, _POSTERIOR)]
    groups = [([table.get(label, 0) for label in x.names], style) for table, style in tables]
    peak = max(max(heights) for heights, _ in groups)
    y = scales.heights("probability", 1 if peak > 0.3 else peak)
    best = max(posterior, key=posterior.__getitem__)
    title = f"likeliest: {best} ({show(posterior[best], 3)})"
    marks = grouped_bars(np.arange(len(x.names)), groups, 0.8)
    return Panel(x, replace(y, high=min(y.high, 1.03)), marks, title)


def _number_panel(solution: Solution, quantity: Quantity, prior: Quantity | None) -> Panel:
    summary = solution.summary["posterior"][quantity.name]
    found, log = curves.finite_part(quantity.distribution), curves.is_log_spaced(quantity)
    if not len(found.values):
        empty = scales.spanning(quantity.name, [])
        return Panel(empty, scales.heights("probability", 1), [], "no finite value")
    centre = "median" if summary["mean"] is None else "mean"
    marked = np.array([summary[centre], *summary["interval"]], dtype=float)
    span = curves.mass_span(found.values, found.probabilities, log)
    whole = not quantity.continuous and all(v % 1 == 0 for v in (*span, *found.values[:2]))
    x = scales.spanning(quantity.name, span, marked, log=log, whole=whole, pad=0)
    part = curves.covering(found.values, (x.low, x.high))
    is_even = found.widths is None or (not quantity.continuous and found.widths[part].max() == 1)
    is_few = len(found.values[part] if not quantity.continuous else found.values) <= MOST_BARS
    if is_few and is_even:
        x, y, marks = _bars(solution, quantity, prior, part, x)
    else:
        y, marks = _curves(solution, quantity, prior, x)
    interval = f"{show(100 * solution.summary['level'])}% interval"
    # Bars at the interval's ends belong to it, so it is widened to take them in.
    reach = _bar_width(found.values[part]) / 2 if is_few and is_even else 0
    ends = np.nan_to_num(marked[1:], nan=np.inf) * [-1 if np.isnan(marked[1]) else 1, 1]
    ends = np.clip(ends + np.array([-reach, reach]), x.low, x.high)
    shaded = band(ends, 0, y.high, Style(ORANGE, interval, alpha=0.17))
    style = Style(INK, centre, width=1.6, dash="-" if centre == "mean" else "-.")
    marks = [shaded, *marks, Line([marked[0]] * 2, [0, y.high], style)]
    digits = _digits(marked)
    ends_text = digest.interval_text(summary["interval"], digits)
    return Panel(x, y, marks, f"{centre} {show(summary[centre], digits)}, {interval} {ends_text}")


def _digits(marked: Array) -> int:
    """Enough to tell the interval's ends apart."""
    ratio = np.abs(marked).max() / (marked[2] - marked[1])
    return int(np.clip(np.log10(ratio) + 3, 4, 15)) if 0 < ratio < np.inf else 4


def _bar_width(values: Array) -> float:
    if len(values) == 1:
        return float(abs(values[0]) / 20 or 1)
    return float(max(0.8 * np.diff(values).min(), np.ptp(values) / 60))


def _prior_style(solution: Solution, style: Style) -> Style:
    is_improper = solution.summary["log_evidence"] is None
    return replace(style, label="prior (improper, not to scale)") if is_improper else style


def _rescaled(solution: Solution, prior: Array, posterior: Array) -> Array:
    """An improper prior has a shape, but no height of its own."""
    if solution.summary["log_evidence"] is not None or not prior.any():
        return prior
    return np.asarray(prior * posterior.max() / 6 / np.median(prior[prior > 0]))


def _bars(
    solution: Solution, quantity: Quantity, prior: Quantity | None, part: slice, x: scales.Scale
) -> tuple[scales.Scale, scales.Scale, list[Mark]]:
    found = curves.finite_part(quantity.distribution)
    values, mass = found.values[part], found.probabilities[part]
    groups = [(mass, _POSTERIOR)]
    if prior:
        before = prior.distribution
        at = np.searchsorted(before.values, values).clip(max=len(before.values) - 1)
        stands_for = 1 if before.widths is None else before.widths[at]
        heights = _rescaled(solution, before.probabilities[at] / stands_for, mass)
        groups.insert(0, (heights, _prior_style(solution, _PRIOR_BARS)))
    width = _bar_width(values)
    x = replace(x, low=values[0] - 0.8 * width, high=values[-1] + 0.8 * width)
    y = scales.heights("probability", max(heights.max() for heights, _ in groups))
    return x, replace(y, high=min(y.high, 1.03)), grouped_bars(values, groups, width)


def _curves(
    solution: Solution, quantity: Quantity, prior: Quantity | None, x: scales.Scale
) -> tuple[scales.Scale, list[Mark]]:
    line = curve(quantity, [], (x.low, x.high))
    values, heights = plotted(line)
    peak = heights.max(initial=0)
    marks: list[Mark] = [band(values, 0, heights, Style(BLUE, alpha=0.2))]
    if prior:
        at, before = plotted(curve(prior, [], (x.low, x.high)))
        before = _rescaled(solution, before, heights)
        marks.append(Line(at, before, _prior_style(solution, _PRIOR_LINE)))
        # A spike in the prior must not flatten the posterior.
        if peak < before.max(initial=0) < 2 * peak:
            peak = before.max()
    return scales.heights(height_title(line), peak), [*marks, Line(values, heights, _POSTERIOR)]
