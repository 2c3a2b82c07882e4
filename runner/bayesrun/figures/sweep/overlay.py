"""The posteriors of a sweep's runs, one over another."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayesrun import result_text
from bayesrun.figures.curves import chances_of, height_title, highest_chances, label_scale, plotted
from bayesrun.figures.drawing import Chart, Line, Mark, Panel, Paths, Style, dots, scales
from bayesrun.figures.drawing.colours import GREY, PALETTE, shade
from bayesrun.figures.sweep.runs import SweepRun, by_influence, settings_of
from bayesrun.inference.core.sums import spread
from bayesrun.inference.summaries.curve import MOST_BARS, Curve

_SHADES, _KEYED_SHADES, _DASHES = 36, 7, ("-", "--", ":", "-.")
_VISIBLE = 0.004
_Groups = dict[Style, list[Curve]]


def posteriors_chart(runs: Sequence[SweepRun]) -> Chart:
    styles, legend, note = _styles(runs)
    quantities: dict[tuple[str, str, bool], _Groups] = {}
    for run, style in zip(runs, styles, strict=True):
        for name, line in run.curves.items():
            if line.y and not result_text.is_condition(run.result, name):
                groups = quantities.setdefault((name, line.kind, line.log), {})
                groups.setdefault(style, []).append(line)
    panels = []
    for (name, kind, _), groups in quantities.items():
        panel = (_label_panel if kind == "labels" else _number_panel)(name, groups)
        panels.append(replace(panel, marks=[*(Line([], [], key) for key in legend), *panel.marks]))
    return Chart(f"Posteriors of {len(runs):,} run{'s' * (len(runs) > 1)}{note}", panels, True)


def _styles(runs: Sequence[SweepRun]) -> tuple[list[Style], list[Style], str]:
    """Each run's style, any legend entries that stand for a range, and what colour means."""
    if len(runs) <= len(PALETTE):
        # Dashes let a curve show through another that nearly equals it.
        return [Style(r.colour, r.name, dash=_DASHES[i % 4]) for i, r in enumerate(runs)], [], ""
    setting = by_influence(settings_of(runs), runs)[0]
    count, legend = len(setting.names), []
    if count <= len(PALETTE):
        by_value = [Style(c, name) for c, name in zip(PALETTE, setting.names, strict=False)]
    else:
        by_value = [Style(shade(round(i / (count - 1) * _SHADES) / _SHADES)) for i in range(count)]
        keyed = spread(count, _KEYED_SHADES)
        legend = [replace(by_value[i], label=setting.names[i], width=5) for i in keyed]
    by_value.append(Style(GREY, "not set"))
    return [by_value[code] for code in setting.codes], legend, f", coloured by {setting.key}"


def _faintness(count: int) -> float:
    return float(np.clip(5 / np.sqrt(count), 0.2, 1))


def _number_panel(name: str, groups: _Groups) -> Panel:
    lines = [line for group in groups.values() for line in group]
    marks: list[Mark] = []
    peaks, ends = [], []
    for style, group in groups.items():
        points = [np.column_stack(plotted(line)) for line in group]
        peaks += [part[:, 1].max() for part in points]
        ends += [p[p[:, 1] >= _VISIBLE * p[:, 1].max()][[0, -1], 0] for p in points]
        if len(lines) > len(PALETTE):
            style = replace(style, width=1.3, alpha=_faintness(len(lines)))
        marks.append(Paths(points, style))
        few = [p for p in points if len(p) <= MOST_BARS and group[0].kind == "probability"]
        if few:
            x, y = np.concatenate(few).T
            marks.append(dots(x, y, replace(style, label=None)))
            ends.append(np.array([x.min(), x.max()]))
    starts, stops = np.transpose(ends)
    # Posteriors of very different sizes would squeeze the smaller into a line.
    log = lines[0].log or (starts.min() > 0 and stops.max() > 50 * stops.min())
    x_scale = scales.spanning(name, starts, stops, log=bool(log), pad=0.01)
    return Panel(x_scale, scales.heights(height_title(lines[0]), max(peaks)), marks)


def _label_panel(name: str, groups: _Groups) -> Panel:
    tables = {style: [chances_of(line) for line in group] for style, group in groups.items()}
    x = label_scale(name, highest_chances(table for group in tables.values() for table in group))
    at = np.arange(len(x.names))
    chances = {
        style: np.array([[table.get(label, np.nan) for label in x.names] for table in group])
        for style, group in tables.items()
    }
    count = sum(map(len, chances.values()))
    if count == len(chances) <= len(PALETTE):
        return Panel.of_bars(x, [(rows[0], style) for style, rows in chances.items()])
    marks, done = [], 0
    for style, rows in chances.items():
        offsets = (done + np.arange(len(rows)) + 0.5) / count * 0.8 - 0.4
        faint = replace(style, alpha=max(_faintness(count), 0.5), size=6 if count < 200 else 4)
        marks.append(dots(np.add.outer(offsets, at).ravel(), rows.ravel(), faint))
        done += len(rows)
    return Panel(x, scales.chances("probability"), marks)
