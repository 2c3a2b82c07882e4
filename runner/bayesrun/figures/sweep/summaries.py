"""Each quantity's summary against each setting of a sweep."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayesrun import result_text
from bayesrun.arrays import Array
from bayesrun.figures.curves import chances_of, highest_chances, likeliest
from bayesrun.figures.drawing import Chart, Line, Mark, Panel, Style, dots, scales, whiskers
from bayesrun.figures.drawing.colours import BLUE, GREY, PALETTE
from bayesrun.figures.sweep.runs import Setting, SweepRun, by_influence, settings_of
from bayesrun.text import show

_MOST_SERIES, _MOST_SPACED_EVENLY = 6, 8


def summaries_chart(runs: Sequence[SweepRun]) -> Chart:
    settings = by_influence(settings_of(runs), runs)
    quantities: dict[tuple[str, bool], list[int]] = {}
    for i, run in enumerate(runs):
        for name, summary in run.result["posterior"].items():
            quantities.setdefault((name, result_text.is_label(summary)), []).append(i)
    panels = []
    for (name, is_label), members in quantities.items():
        varying = [s for s in settings if len(set(s.codes[members]) - {-1}) > 1]
        for setting in varying or [s for s in settings if s.codes[members].max() >= 0][:1]:
            own = np.array([i for i in members if setting.codes[i] >= 0])
            if is_label:
                panels.append(_label_panel(name, runs, own, setting))
            else:
                few = [s for s in varying if s is not setting and len(s.names) <= _MOST_SERIES]
                panels.append(_number_panel(name, runs, own, setting, few[0] if few else None))
    return Chart("How each setting moves the answer", panels)


def _positions(setting: Setting, own: Array) -> tuple[scales.Scale, Array]:
    """The scale of the values that these runs have, and each run's place on it."""
    codes, places = np.unique(setting.codes[own], return_inverse=True)
    if setting.numbers is None or len(codes) <= _MOST_SPACED_EVENLY:
        return scales.categories(setting.key, (setting.names[code] for code in codes)), places
    numbers = setting.numbers[codes]
    log = numbers[0] > 0 and np.median(numbers) - numbers[0] < np.ptp(numbers) / 6
    whole = not (numbers % 1).any()
    return scales.spanning(setting.key, numbers, log=bool(log), whole=whole), numbers[places]


def _spread_out(scale: scales.Scale, places: Array, index: int, count: int) -> tuple[Array, Array]:
    """Where one of `count` series stands in each category, and its runs there, side by side."""
    if not scale.names:
        return places, places
    x = places + (index - (count - 1) / 2) * min(0.14, 0.6 / count)
    fanned = x.copy()
    for place, runs in zip(*np.unique(x, return_counts=True), strict=True):
        fanned[x == place] += (np.arange(runs) - (runs - 1) / 2) * min(0.5 / count / runs, 0.08)
    return x, fanned


def _series(
    x: Array, fanned: Array, y: Array, style: Style, crowd: int, setting: Setting
) -> list[Mark]:
    """A dot for each run, and a line through the average of those that share an x."""
    size, alpha = (7, 1) if crowd <= 40 else (4.5, 0.7) if crowd <= 300 else (3, 0.45)
    marks: list[Mark] = [dots(fanned, y, replace(style, size=size, alpha=alpha))]
    is_ordered = setting.numbers is not None and not setting.key.endswith("seed")
    if is_ordered and (known := np.isfinite(y)).any():
        places, groups = np.unique(x[known], return_inverse=True)
        averages = np.bincount(groups, y[known]) / np.bincount(groups)
        marks.append(Line(places, averages, replace(style, label=None, width=1.6)))
    return marks


def _label_panel(name: str, runs: Sequence[SweepRun], own: Array, setting: Setting) -> Panel:
    tables = [chances_of(runs[i].curves[name]) if name in runs[i].curves else {} for i in own]
    highest = highest_chances(tables)
    labels = likeliest(highest, len(PALETTE))
    scale, places = _positions(setting, own)
    marks = []
    for i, label in enumerate(labels):
        x, fanned = _spread_out(scale, places, i, len(labels))
        y = np.array([table.get(label, np.nan) for table in tables])
        marks += _series(x, fanned, y, Style(PALETTE[i], label), len(own), setting)
    title = name + scales.left_out(len(labels), len(highest))
    return Panel(scale, scales.chances("posterior probability"), marks, title)


def _number_panel(
    name: str, runs: Sequence[SweepRun], own: Array, setting: Setting, second: Setting | None
) -> Panel:
    summaries = [runs[i].result["posterior"][name] for i in own]
    table = [[s["mean"], s["median"], *s["interval"]] for s in summaries]
    mean, median, low, high = np.array(table, dtype=float).T
    is_condition = result_text.is_condition(runs[own[0]].result, name)
    scale, places = _positions(setting, own)
    codes = second.codes[own] if second else np.zeros(len(own), dtype=int)
    series = np.unique(codes)
    intervals: list[Mark] = []
    centres: list[Mark] = []
    for i, code in enumerate(series):
        style, of = Style(BLUE), codes == code
        if second:
            value = second.names[code] if code >= 0 else "not set"
            style = Style(PALETTE[code], f"{second.key.rpartition('.')[2]} = {value}")
        x, fanned = _spread_out(scale, places[of], i, len(series))
        # However many intervals fall on one another, the dots must stand out from them.
        overlap = max(len(x) / len(np.unique(fanned)), len(own) / 100, 1)
        faint = Style(
            style.colour, width=2 if len(own) <= 40 else 1, alpha=max(0.45 / overlap, 0.02)
        )
        intervals.append(whiskers(fanned, low[of], high[of], faint))
        centres += _series(x, fanned, mean[of], style, len(own), setting)
        if (lacking := np.isnan(mean[of])).any():
            cross = Style(style.colour, marker="x")
            centres.append(dots(fanned[lacking], median[of][lacking], cross))
    if np.isnan(mean).any():
        centres.append(dots([], [], Style(GREY, "median, for want of a mean", marker="x")))
    if is_condition:
        return Panel(scale, scales.chances("probability"), centres, name)
    levels = {runs[i].result.get("level", 0.9) for i in own}
    percent = f"{show(100 * levels.pop())}% " if len(levels) == 1 else ""
    is_positive = np.nanmin(low, initial=np.inf) > 0
    log = is_positive and np.nanmax(high, initial=0) > 100 * np.nanmin(median, initial=np.inf)
    y = scales.spanning(name, mean, median, low, high, log=bool(log))
    return Panel(scale, y, intervals + centres, f"mean and {percent}interval")
