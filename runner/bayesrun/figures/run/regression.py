"""The data against what is predicted for them, along the column that the parameters use."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayesrun import times
from bayesrun.arrays import Array
from bayesrun.figures.drawing import Line, Mark, Panel, Style, band, dots, scales, whiskers
from bayesrun.figures.drawing.colours import BLUE, INK, RED
from bayesrun.figures.run.observed import Observed, covariates, observed
from bayesrun.inference.core.sums import spread
from bayesrun.inference.prediction.predictive import Predictive
from bayesrun.inference.solution import Solution
from bayesrun.inference.terms.rows import TermRows, distinct
from bayesrun.text import show

_MOST_PLACES, _MOST_DOTS, _MOST_KEYS, _MOST_GROUPS = 120, 1500, 6, 24
_CELLS_FOR_MEANS, _CELLS_FOR_QUANTILES = 1001, 101


@dataclass(frozen=True)
class _Course:
    """Where along x the predictions are made, and where the data go."""

    scale: scales.Scale
    at: Array
    columns: dict[str, Array]
    data_at: Array
    is_smooth: bool


def panels(solution: Solution, name: str, terms: Sequence[TermRows]) -> list[Panel]:
    seen, family = observed(terms), terms[0].term.family
    if not len(seen.rows) or any(rows.term.remembers for rows in terms):
        return []
    if not (family.outcomes() or family.implements("expectation") or family.implements("log_cdf")):
        return []
    if len(seen.rows) > _MOST_DOTS:
        # An even choice could fall in step with groups that take turns.
        chosen = np.random.default_rng(0).choice(len(seen.rows), _MOST_DOTS, replace=False)
        seen = seen.take(np.sort(chosen))
    columns, grouping, _ = _roles(solution, terms, seen.rows)
    firsts, groups = distinct([columns[n] for n in grouping], len(seen.rows))
    if not grouping or _is_grouped(columns, grouping) or len(firsts) > _MOST_KEYS:
        return _panels(solution, name, terms, seen)
    found = []
    for group, first in enumerate(firsts):
        title = ", ".join(f"{n} = {solution.data.text(n, columns[n][first], 6)}" for n in grouping)
        own = _panels(solution, name, terms, seen.take(groups == group))
        found += [replace(panel, title=title) for panel in own]
    return found


def _panels(
    solution: Solution, name: str, terms: Sequence[TermRows], seen: Observed
) -> list[Panel]:
    family = terms[0].term.family
    course = _course(solution, terms, seen.rows)
    predictive = solution.predict(terms, course.columns, _CELLS_FOR_MEANS)
    if predictive is None:
        return []
    keys = list(predictive.means)
    found = []
    for key in keys[1:] if family.outcomes() and len(keys) == 2 else keys[:_MOST_KEYS]:
        if family.outcomes():
            values = 1.0 * (seen.parts[0] == solution.model.vocabulary.code(key))
            title = f"{name} is {key}"
        elif family.parts():
            size = np.mean(sum(predictive.means.values()))
            values = seen.parts[keys.index(key)] / sum(seen.parts) * size
            title = f"{key} per {show(float(size), 3)}"
        else:
            values, title = seen.parts[0], name
        marks, extent = _predicted(course, predictive, key, solution.model.outline.level)
        y = scales.spanning(title, values, *extent, pad=0.04)
        found.append(Panel(course.scale, y, marks + _data(course, values, seen.censored)))
    return found


def _roles(
    solution: Solution, terms: Sequence[TermRows], rows: Array
) -> tuple[dict[str, Array], list[str], list[str]]:
    """The covariates of some rows, with those that vary: first as groups, then as numbers."""
    columns = {name: solution.data.columns[name][rows] for name in covariates(terms)}
    variety = {name: len(np.unique(values)) for name, values in columns.items()}
    varying = sorted((name for name in columns if variety[name] > 1), key=lambda n: -variety[n])
    grouping = [
        name
        for name in varying
        if name in solution.data.label_columns or (name in _selecting(terms) and variety[name] <= 8)
    ]
    return columns, grouping, [name for name in varying if name not in grouping]


def _selecting(terms: Sequence[TermRows]) -> set[str]:
    return {name for rows in terms if (where := rows.term.options.where) for name in where.names}


def _is_grouped(columns: dict[str, Array], grouping: list[str]) -> bool:
    """Whether a row's group settles all its other columns."""
    count = len(next(iter(columns.values())))
    groups = distinct([columns[name] for name in grouping], count)[0]
    return len(groups) == len(distinct(columns.values(), count)[0])


def _course(solution: Solution, terms: Sequence[TermRows], rows: Array) -> _Course:
    columns, grouping, numeric = _roles(solution, terms, rows)
    firsts, groups = distinct(columns.values(), len(rows))
    if _is_grouped(columns, grouping):
        shown = grouping or list(columns)
        firsts = firsts[:_MOST_GROUPS]
        names = [", ".join(solution.data.text(n, columns[n][i], 6) for n in shown) for i in firsts]
        # Points of one group stand side by side, so that equal values can be counted.
        jitter = (np.arange(len(rows)) * 0.618034 % 1 - 0.5) * 0.3 * (len(rows) > len(firsts))
        note = f" (the first {len(firsts)})" * bool(groups.max() >= len(firsts))
        scale = scales.categories(", ".join(shown) + note, names)
        at = {name: values[firsts] for name, values in columns.items()}
        return _Course(scale, np.arange(len(firsts)) - 0.12, at, groups + 0.12 + jitter, False)
    # A column that is itself a parameter, such as a number of trials, is seldom the story.
    bare = {name for term in terms for name in type(term.term.family).model_fields}
    name = min(numeric, key=lambda n: n in bare)
    x, is_smooth = columns[name], len(grouping + numeric) == 1
    title, origin, unit = _on_a_scale(solution, name, x)
    drawn = (x - origin) / unit
    is_placed = ~np.isnan(x)  # A row that did not need this cell may lack it.
    whole = not (drawn[is_placed] % 1).any()
    firsts = firsts[is_placed[firsts]]
    firsts = firsts[np.argsort(x[firsts], kind="stable")]
    firsts = firsts[spread(len(firsts), _MOST_PLACES)]
    at = {other: values[firsts] for other, values in columns.items()}
    if is_smooth and name not in _selecting(terms) and len(firsts) < _MOST_PLACES // 2:
        between = np.linspace(np.nanmin(x), np.nanmax(x), _MOST_PLACES // 2)
        between = np.unique(between.round()) if whole and name in bare | {"row"} else between
        at = {other: np.full(len(between), values[0]) for other, values in at.items()}
        at[name] = between
    scale = scales.spanning(title, drawn[is_placed], whole=whole)
    return _Course(scale, (at[name] - origin) / unit, at, drawn, is_smooth)


def _on_a_scale(solution: Solution, name: str, x: Array) -> tuple[str, float, float]:
    """A column's title on an axis, and the origin and unit from which it is drawn."""
    if (kind := solution.data.kinds.get(name)) not in ("date", "duration"):
        return name, 0, 1
    origin = np.nanmin(x) if kind == "date" else 0
    units = {"days": times.DAY, "hours": times.HOUR, "seconds": times.SECOND}
    unit = next((u for u, ticks in units.items() if np.nanmax(x) - origin >= 3 * ticks), "seconds")
    since = f" since {times.show_date(origin)}" * (kind == "date")
    return f"{name}, in {unit}{since}", origin, units[unit]


def _predicted(
    course: _Course, predictive: Predictive, key: str, level: float
) -> tuple[list[Mark], list[Array]]:
    means = np.broadcast_to(predictive.means[key], course.at.shape)
    supports, percent = [rows.term.family.support for rows in predictive.terms], show(100 * level)
    # An interval for a yes or no would say nothing.
    is_binary = all(support.whole and support.high - support.low <= 1 for support in supports)
    few = predictive.condense(_CELLS_FOR_QUANTILES) if predictive.condense else predictive
    of_rows = few.interval(level) if few.has_cdf and not is_binary else None
    intervals = [
        (of_rows, f"{percent}% of new observations", 0.15, 3),
        (predictive.interval_of_mean(key, level), f"{percent}% interval of the mean", 0.35, 9),
    ]
    marks: list[Mark] = []
    extent = [means]
    is_crowded = len(course.at) > _MOST_GROUPS
    for ends, label, alpha, width in intervals:
        if ends is not None and np.isfinite(ends).any():
            extent.append(ends)
            style = Style(BLUE, label, width / (1 + 1.5 * is_crowded), alpha=alpha)
            if course.is_smooth:
                marks.append(band(course.at, ends[0], ends[1], style))
            else:
                marks.append(whiskers(course.at, ends[0], ends[1], replace(style, alpha=0.4)))
    if np.isfinite(means).any():
        style = Style(BLUE, "predicted mean", 2.6)
        point = replace(style, marker="D", size=5 if is_crowded else 9)
        marks.append(
            Line(course.at, means, style) if course.is_smooth else dots(course.at, means, point)
        )
    return marks, extent


def _data(course: _Course, values: Array, censored: Array) -> list[Mark]:
    size, alpha = (7, 0.7) if len(values) <= 200 else (4, 0.35)
    kinds = [
        (~censored, Style(INK, "observed", size=size, alpha=alpha)),
        (censored, Style(RED, "censored: the value is higher", marker="^", size=size + 1)),
    ]
    return [dots(course.data_at[own], values[own], style) for own, style in kinds if own.any()]
