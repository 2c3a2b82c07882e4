"""The next observation under the three rules, beside the data."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from bayesrun import result_text
from bayesrun.arrays import Array, Arrays
from bayesrun.figures.curves import label_scale
from bayesrun.figures.drawing import Line, Mark, Panel, Style, bars, dots, scales
from bayesrun.figures.drawing.colours import GREY, INK, PALE
from bayesrun.figures.run import RULE_STYLES, regression
from bayesrun.figures.run.observed import Observed, by_observed, covariates, observed, survival
from bayesrun.inference.core.sums import spread
from bayesrun.inference.prediction.predictive import Predictive
from bayesrun.inference.solution import Solution
from bayesrun.inference.summaries.curve import MOST_BARS
from bayesrun.text import show

_POINTS, _FEWEST_FOR_BARS, _MOST_GROUPED = 160, 15, 8
_DATA, _SHARES = Style(PALE, "observed"), Style(PALE, "share observed")
_NOTHING = Observed(np.zeros(0, dtype=int), [np.zeros(0)], np.zeros(0), np.zeros(0, dtype=bool))


def panels(solution: Solution) -> list[Panel]:
    found = []
    bayes, groups = solution.predictives.get("bayes"), by_observed(solution)
    predicted = bayes.terms[0].observes if bayes else None
    if bayes:
        groups.setdefault(bayes.terms[0].observes, bayes.terms)
    for name, terms in groups.items():
        columns = {n: solution.data.columns[n] for n in covariates(terms)}
        is_steady = all(len(values) and not np.ptp(values) for values in columns.values())
        like_data = {n: np.array(values[0]) for n, values in columns.items()} if is_steady else {}
        if name == predicted:
            given = {n: solution.next_row[n] for n in columns if n in solution.next_row}
            is_alike = is_steady and given == like_data
            seen = observed(terms) if is_alike else _NOTHING
            found.append(_next_panel(solution, solution.predictives, seen, given))
            if is_alike:
                continue
        # Where all rows share their columns, another such row needs no `given`.
        if is_steady and (repeat := solution.predict_one(terms, like_data)):
            found.append(_next_panel(solution, {"bayes": repeat}, observed(terms), like_data))
        elif columns:
            found += regression.panels(solution, name, terms)
    return found


def _next_panel(
    solution: Solution, by_rule: Mapping[str, Predictive], seen: Observed, given: Arrays
) -> Panel:
    bayes, level = by_rule["bayes"], solution.model.outline.level
    term = bayes.terms[0].term
    name = "value" if term.options.between else bayes.terms[0].observes
    name = "observation" if name == "x" else name
    settings = ", ".join(f"{n} = {solution.data.show(n, float(v))}" for n, v in given.items())
    title = f"next {name}" + f" at {settings}" * bool(given)
    if term.family.outcomes() or term.family.parts():
        return _outcome_panel(solution, by_rule, seen, name, title)
    ends = np.array([bayes.means["mean"]] * 2)
    if bayes.has_cdf and by_rule is solution.predictives:
        ends = np.array(solution.predictions["bayes"]["interval"])
    elif bayes.has_cdf:
        ends = bayes.interval(level)
    x = _outcome_scale(name, ends, seen, bayes)
    if bayes.has_cdf and not (bayes.is_discrete and x.high - x.low <= 1):
        shown = [end if np.isfinite(end) else None for end in ends.tolist()]
        interval = result_text.interval_text(shown, scales.digits_for(ends))
        percent = f"{show(100 * level)}%"
        title += f": {interval} ({percent})" if given else f": {percent} interval {interval}"
    at = np.linspace(x.low, x.high, _POINTS)
    if bayes.is_discrete:
        at = np.unique(at.round())
    if seen.censored.any() and bayes.has_cdf:
        lines = [Line(at, 1 - m.rough.cdf(at), RULE_STYLES[rule]) for rule, m in by_rule.items()]
        y = scales.chances("probability of a higher value")
        return Panel(x, y, [*_survival_marks(seen, x), *lines], title)
    if term.remembers and len(at) > MOST_BARS:
        at = np.setdiff1d(at, seen.parts[0])  # Each value already drawn would be a notch.
    seen = _NOTHING if seen.censored.any() else seen
    if bayes.is_discrete and len(at) <= _MOST_GROUPED:
        return _count_panel(by_rule, seen, name, at, title)
    return _density_panel(by_rule, seen, x, at, title)


def _outcome_panel(
    solution: Solution, by_rule: Mapping[str, Predictive], seen: Observed, name: str, title: str
) -> Panel:
    has_labels = bool(by_rule["bayes"].terms[0].term.family.outcomes())
    bayes = {key: float(mean) for key, mean in by_rule["bayes"].means.items()}
    x = label_scale(name if has_labels else "part", bayes)
    # A vector's expected counts become shares, since its rows may differ in size.
    groups: list[tuple[ArrayLike, Style]] = [
        (np.array([m.means[k] for k in x.names]) / sum(m.means.values()), RULE_STYLES[rule])
        for rule, m in by_rule.items()
    ]
    if len(seen.rows):
        code = solution.model.vocabulary.code
        parts = [
            seen.parts[0] == code(key) if has_labels else seen.parts[list(bayes).index(key)]
            for key in x.names
        ]
        total = seen.weights @ (np.ones(len(seen.rows)) if has_labels else sum(seen.parts))
        groups.insert(0, ([seen.weights @ part / total for part in parts], _SHARES))
    return Panel.of_bars(x, groups, title)


def _count_panel(
    by_rule: Mapping[str, Predictive], seen: Observed, name: str, at: Array, title: str
) -> Panel:
    groups = [(m.rough.density(at), RULE_STYLES[rule]) for rule, m in by_rule.items()]
    if len(seen.rows):
        shares = (at[:, None] == seen.parts[0]) @ seen.weights / seen.weights.sum()
        groups.insert(0, (shares, _SHARES))
    return Panel.of_bars(scales.categories(name, map(show, at.tolist())), groups, title)


def _outcome_scale(name: str, interval: Array, seen: Observed, bayes: Predictive) -> scales.Scale:
    """The predicted interval and half as much again each way, with all but stray data."""
    values, reach = seen.parts[0], np.ptp(interval) / 2 + bayes.is_discrete
    ends = [interval[0] - reach, interval[1] + reach]
    if len(values):
        stray = 0.02 if len(values) > 50 else 0
        ends += list(np.quantile(values, [stray, 1 - stray], method="nearest"))
    supports = [rows.term.family.support for rows in bayes.terms]
    low, high = min(s.low for s in supports), max(s.high for s in supports)
    # The parameters, too, can rule out negative values, as for serial numbers.
    if low < 0 and bayes.has_cdf and not bayes.rough.cdf(np.array([-1e-300])).any():
        low = min(0, values.min(initial=0))
    # They can also set a largest value, as a number of trials does.
    top = np.array([max(interval[1], values.max(initial=-np.inf))])
    if bayes.is_discrete and bayes.has_cdf and bayes.rough.cdf(top) > 1 - 1e-9:
        high = top[0]
    return scales.spanning(name, np.clip(ends, low, high), whole=bayes.is_discrete, pad=0)


def _density_panel(
    by_rule: Mapping[str, Predictive], seen: Observed, x: scales.Scale, at: Array, title: str
) -> Panel:
    discrete, values = by_rule["bayes"].is_discrete, seen.parts[0]
    is_few = discrete and x.high - x.low <= MOST_BARS
    lines: list[Mark] = []
    peak = 0.0
    for rule, predictive in by_rule.items():
        heights, style = predictive.rough.density(at), RULE_STYLES[rule]
        peak = max(peak, heights[np.isfinite(heights)].max(initial=0))
        if is_few:
            style = replace(style, width=style.width / 2, marker="o", size=3 * style.width - 1)
        lines.append(Line(at, np.where(np.isfinite(heights), heights, np.nan), style))
    data: list[Mark] = []
    if is_binned := seen.weights.sum() >= _FEWEST_FOR_BARS:
        edges = _bin_edges(x, seen.weights.sum(), discrete, is_few)
        shares = np.histogram(values, edges, weights=seen.weights)[0] / seen.weights.sum()
        tops, gap = shares / np.diff(edges), np.diff(edges) * 0.04
        data, peak = [bars(edges[:-1] + gap, edges[1:] - gap, tops, _DATA)], max(peak, tops.max())
    y = scales.heights("probability" if discrete else "density", peak)
    if len(values) and not is_binned:
        rug = Style(INK, "observed", marker="|", size=18)
        lines.append(dots(values, np.full(len(values), 0.04 * y.high), rug))
    margin = 0.6 if is_few else (x.high - x.low) / 100
    return Panel(replace(x, low=x.low - margin, high=x.high + margin), y, data + lines, title)


def _bin_edges(x: scales.Scale, count: float, discrete: bool, is_few: bool) -> Array:
    bins = int(np.clip(4 * count ** (1 / 3), 12, 60))
    if not discrete:
        return np.linspace(x.low, x.high, bins + 1)
    width = 1 if is_few else np.ceil((x.high - x.low) / bins)
    return np.arange(x.low - 0.5, x.high + width, width)


def _survival_marks(seen: Observed, x: scales.Scale) -> list[Mark]:
    values, shares = survival(seen)
    kept = spread(len(values), 500)
    corners = np.repeat([min(x.low, values[0]), *values[kept]], 2)[1:]
    steps = Line(corners, np.repeat([1, *shares[kept]], 2)[:-1], Style(GREY, "Kaplan-Meier", 1.8))
    stops = np.unique(seen.parts[0][seen.censored])
    stops = stops[:: len(stops) // 200 + 1]
    style = Style(INK, "censored", marker="|", size=11)
    return [steps, dots(stops, shares[np.searchsorted(values, stops)], style)]
