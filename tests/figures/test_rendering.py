import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from PIL import Image

from bayesrun.figures import figure, warm_up
from bayesrun.figures.drawing import png
from bayesrun.figures.drawing.lettering import fit
from bayesrun.figures.drawing.scales import Scale
from bayesrun.figures.drawing.ticks import tick_labels
from figures.saving import save_run_figures

pytestmark = pytest.mark.filterwarnings("error")
AWKWARD = ["$a$", "_x", "<script>", "P(lime)", r"\frac", "$x^$"]


def saved(solution, folder):
    folder.mkdir()
    save_run_figures(solution, folder)
    return {path.stem: path.read_bytes() for path in folder.iterdir()}


def forget():
    for cache in (png._with_ticks, png._without_ticks, png._canvas):
        cache.cache_clear()


def test_a_png_does_not_depend_on_earlier_ones(trains, sweets, tmp_path):
    forget()
    alone = saved(trains(), tmp_path / "alone")
    forget()
    warm_up()
    others = [trains(5000), sweets(["lime"]), trains(300, prior="power-law"), trains(1001)]
    for i, other in enumerate(others):
        assert saved(other, tmp_path / str(i)) != alone
    assert saved(trains(), tmp_path / "after") == alone


@pytest.mark.parametrize("name", ["posterior", "trace", "prediction"])
def test_a_png_shows_what_the_figure_does(trains, tmp_path, name):
    save_run_figures(trains(), tmp_path)
    drawn = figure(trains(), name)
    drawn.canvas.draw()
    with Image.open(tmp_path / f"{name}.png") as image:
        assert (image.mode, image.size) == ("RGB", (960, 540))
        gaps = np.asarray(image).astype(int) - np.asarray(drawn.canvas.buffer_rgba())[..., :3]
    assert (abs(gaps) > 40).mean() < 0.005


def test_users_settings_neither_matter_nor_change(trains, tmp_path):
    plain = saved(trains(), tmp_path / "plain")
    forget()
    theirs = {"text.usetex": True, "font.size": 30, "axes.facecolor": "k", "lines.marker": "s"}
    with matplotlib.rc_context(theirs | {"figure.constrained_layout.use": True}):
        assert saved(trains(), tmp_path / "styled") == plain
        figure(trains(), "trace").savefig(tmp_path / "own.png")
        assert {key: matplotlib.rcParams[key] for key in theirs} == theirs


def test_a_figure_can_be_edited_and_shown_in_a_notebook(trains):
    drawn = figure(trains(), "posterior")
    drawn.axes[0].set_xlim(0, 5000)
    assert drawn._repr_png_().startswith(b"\x89PNG")
    assert "5000" in [label.get_text() for label in drawn.axes[0].get_xticklabels()]
    assert figure(trains(), "posterior").axes[0].get_xlim()[1] <= 1000


def test_matplotlib_is_imported_late_and_pyplot_never():
    script = (
        "import sys, bayesrun.figures.drawing.colours\n"
        "from bayesrun.figures import SweepRun, warm_up\n"
        "assert 'matplotlib' not in sys.modules\n"
        "warm_up()\n"
        "assert 'matplotlib' in sys.modules and 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_users_text_stays_text(sweets, legend_texts, assert_tidy, tmp_path, caplog):
    bags = [*AWKWARD, "日本", "中国", "🍬", "long " * 50 + "one", "long " * 50 + "two"]
    solution = sweets(["lime"], bags, name="$\\frac{ 名 " * 20)
    save_run_figures(solution, tmp_path)
    labels = legend_texts(figure(solution, "trace"))[: len(bags)]
    assert labels[: len(AWKWARD)] == AWKWARD
    assert len(set(labels)) == len(bags)
    for name in ("posterior", "trace", "prediction"):
        assert_tidy(figure(solution, name))
    assert not caplog.records


def test_extreme_numbers_stay_tidy(solve, assert_tidy):
    solution = solve(
        space={
            "mu": {"start": 1e9, "stop": 1e9 + 1, "points": 51},
            "sd": {"start": 0.01, "stop": 1, "points": 51},
        },
        likelihood={"kind": "normal", "mean": "mu"},
        observations=[1e9 + 0.4, 1e9 + 0.5, 1e9 + 0.6],
        derived={"tiny": "sd * 1e-200", "vast": "sd * 1e150", "none": "1 / (sd - sd)"},
    )
    for name in ("posterior", "joint", "trace", "prediction"):
        assert_tidy(figure(solution, name))


def test_a_character_that_no_font_has_is_spelt_out():
    assert fit("a\x00\n\U0010fffd", 10).text == "a[0] [10FFFD]"


@pytest.mark.parametrize(
    ("scale", "labels"),
    [
        (Scale("", 0, 0.3), ["0.0", "0.1", "0.2", "0.3"]),
        (Scale("", 0, 1, whole=True), ["0", "1"]),
        (Scale("", 0, 2, whole=True), ["0", "1", "2"]),
        (Scale("", 0, 4e12), ["0", "1e12", "2e12", "3e12", "4e12"]),
        (Scale("", 1e9, 1e9 + 2, whole=True), ["1000000000", "1000000001", "1000000002"]),
        (Scale("", 0.5, 2000, log=True), ["1", "10", "100", "1000"]),
        (Scale("", 0.023, 0.7, log=True), ["0.05", "0.1", "0.2", "0.5"]),
        (Scale("", 0.012, 0.6, log=True), ["0.02", "0.05", "0.1", "0.2", "0.5"]),
        (Scale("", -0.199, -0.194), [f"\N{MINUS SIGN}0.19{i}" for i in range(9, 3, -1)]),
    ],
)
def test_tick_labels(scale, labels):
    assert tick_labels(scale, 5) == labels


@pytest.mark.parametrize("most", [3, 6, 9])
def test_a_log_scale_of_any_length_has_enough_ticks_and_no_more(most):
    for decades in np.arange(1, 30.5, 0.5):
        for low in (1, 0.023, 7e-9):
            labels = tick_labels(Scale("", low, low * 10**decades, log=True), most)
            assert 2 <= len(labels) <= most, (low, decades)
