import re
from dataclasses import replace

import pytest

from bayesrun.figures import SweepRun
from bayesrun.figures.drawing.colours import run_colours
from bayesrun.figures.drawing.render import draw
from bayesrun.figures.sweep.overlay import posteriors_chart
from bayesrun.figures.sweep.summaries import summaries_chart
from bayesrun.inference.summaries.curve import curve
from bayesrun.result import result_json
from figures.saving import save_sweep_figures

pytestmark = pytest.mark.filterwarnings("error")


def sweep(*pairs):
    return [
        SweepRun(
            " ".join(map(str, settings.values())),
            settings,
            result_json(solution, [], None),
            {n: curve(q) for n, q in solution.quantities.items()},
            colour,
        )
        for (settings, solution), colour in zip(pairs, run_colours(len(pairs)), strict=True)
    ]


@pytest.fixture(scope="module")
def runs(trains):
    grid = [(prior, stop) for prior in ("uniform", "power-law") for stop in (1000, 500)]
    return sweep(*(({"prior": p, "stop": s}, trains(s, prior=p)) for p, s in grid))


def test_few_runs_are_named_in_their_own_colours(runs, legend_texts, tmp_path):
    paths = save_sweep_figures(runs, tmp_path)
    assert [path.name for path in paths] == ["posteriors.png", "summaries.png"]
    drawn = draw(posteriors_chart(runs))
    assert legend_texts(drawn) == [run.name for run in runs]
    assert [key.get_color() for key in drawn.legends[0].legend_handles] == run_colours(4)
    assert list(drawn.axes[0].collections[2].get_segments()[0][:, 1]) == runs[2].curves["fleet"].y


def test_a_second_setting_gets_a_line_for_each_value(runs, mark):
    panels = {axes.get_xlabel(): axes for axes in draw(summaries_chart(runs)).axes}
    assert [label.get_text() for label in panels["stop"].get_xticklabels()] == ["500", "1000"]
    means = mark(panels["stop"], "prior = uniform").get_ydata()
    assert means == pytest.approx([164.3056, 151.8496], abs=1e-4)


def test_many_runs_are_coloured_by_the_setting_that_matters(runs, legend_texts, assert_tidy):
    many = [
        replace(run, settings={"seed": seed} | run.settings) for seed in range(250) for run in runs
    ]
    drawn = draw(posteriors_chart(many))
    assert legend_texts(drawn) == ["uniform", "power-law"]
    assert [len(lines.get_segments()) for lines in drawn.axes[0].collections] == [500, 500]
    assert_tidy(draw(summaries_chart(many)))
    numbered = [replace(run, settings={"n": i}) for i, run in enumerate(many)]
    assert len(legend_texts(draw(posteriors_chart(numbered)))) < 10


def test_runs_may_differ_in_quantities_and_settings(trains, sweets, mark, assert_tidy, tmp_path):
    mixed = sweep(
        ({"data": [60, 30]}, trains("auto", [60, 30], derived={"big": "fleet > 99"})),
        ({"data": {"file": "_$x$"}, "checks": True}, trains()),
        ({"name": "_sweets"}, sweets(["lime", "lime"])),
    )
    assert len(save_sweep_figures(mixed, tmp_path)) == 2
    posteriors, summaries = draw(posteriors_chart(mixed)), draw(summaries_chart(mixed))
    assert [axes.get_xlabel() for axes in posteriors.axes] == ["fleet", "bag"]
    assert mark(summaries.axes[0], "median, for want of a mean")
    assert mark(summaries.axes[-1], "sour").get_ydata() == pytest.approx([0.8])
    assert_tidy(posteriors)
    assert_tidy(summaries)


def test_no_runs_make_no_figures(tmp_path):
    assert save_sweep_figures([], tmp_path) == []


@pytest.mark.parametrize("count", [0, 1, 10, 11, 20_000])
def test_run_colours_are_distinct(count):
    colours = run_colours(count)
    assert len(set(colours)) == len(colours) == count
    assert all(re.fullmatch("#[0-9a-f]{6}", colour) for colour in colours)
