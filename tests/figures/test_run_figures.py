import numpy as np
import pytest
from scipy import stats

from bayesrun.errors import BayesrunError
from bayesrun.figures import figure
from figures.saving import save_run_figures

pytestmark = pytest.mark.filterwarnings("error")
UNIT = {"start": 0, "stop": 1, "points": 101}


def bar_heights(patch):
    return patch.get_path().vertices.reshape(-1, 5, 2)[:, 1, 1]


def test_posterior_shows_prior_mean_and_interval(trains, mark, legend_texts):
    drawn = figure(trains(), "posterior")
    (axes,) = drawn.axes
    x, y = mark(axes, "posterior").get_data()
    assert y == pytest.approx((x >= 90) * x**-3.0 / (np.arange(90, 1001) ** -3.0).sum())
    assert {89, 90} <= set(x)
    assert mark(axes, "prior").get_ydata() == pytest.approx(0.001)
    assert mark(axes, "mean").get_xdata() == pytest.approx(164.3056, abs=1e-4)
    shaded = mark(axes, "90% interval").get_path().vertices[:, 0]
    assert (shaded.min(), shaded.max()) == (92, 373)
    assert axes.get_title() == "mean 164.3, 90% interval 92 to 373"
    assert sorted(legend_texts(drawn)) == ["90% interval", "mean", "posterior", "prior"]


def test_open_axis_is_zoomed_and_marks_the_median_for_want_of_a_mean(trains, legend_texts):
    drawn = figure(trains("auto", [60, 30]), "posterior")
    assert drawn.axes[0].get_xlim()[1] < 10_000
    assert {"median", "prior (improper, not to scale)"} <= set(legend_texts(drawn))


def test_huge_axis_keeps_its_prior(trains, mark, monkeypatch):
    monkeypatch.setattr("bayesrun.inference.summaries.prior_marginals._WHOLE_PRIOR", 1000)
    solution = trains(400_000, prior="power-law")
    x, y = mark(figure(solution, "posterior").axes[0], "prior").get_data()
    assert len(x) <= 200
    assert y == pytest.approx(1 / x / (1 / np.arange(1, 400_001)).sum(), rel=0.01)


def test_log_axis_has_a_density_per_decade(solve, mark):
    space = {"rate": {"start": 0.01, "stop": 100, "points": 201, "spacing": "log"}}
    (axes,) = figure(solve(space=space, likelihood="poisson", observations=[3]), "posterior").axes
    x, y = mark(axes, "posterior").get_data()
    assert axes.get_xscale() == "log"
    assert np.trapezoid(y, np.log10(x)) == pytest.approx(1, abs=0.01)


def test_labels_get_bars_and_a_two_panel_trace(sweets, mark, legend_texts):
    solution = sweets(["lime", "lime"])
    (axes,) = figure(solution, "posterior").axes
    assert [label.get_text() for label in axes.get_xticklabels()] == ["plain", "mixed", "sour"]
    assert bar_heights(mark(axes, "posterior")) == pytest.approx([0, 0.2, 0.8])
    trace = figure(solution, "trace")
    assert legend_texts(trace) == ["plain", "mixed", "sour", "Bayes", "MAP", "maximum likelihood"]
    assert mark(trace.axes[0], "sour").get_ydata() == pytest.approx([1 / 3, 2 / 3, 0.8])
    assert mark(trace.axes[1], "Bayes").get_ydata() == pytest.approx([0.5, 5 / 6, 0.9])
    (axes,) = figure(solution, "prediction").axes
    assert bar_heights(mark(axes, "Bayes")) == pytest.approx([0.1, 0.9])
    assert bar_heights(mark(axes, "share observed")) == pytest.approx([0, 1])


def test_contours_hold_their_share_of_the_probability(solve, mark):
    axis = {"start": -9, "stop": 9, "points": 301}
    solution = solve(
        space={"a": axis, "b": axis},
        likelihood=[
            {"kind": "normal", "observed": "u", "mean": "a", "sd": 1},
            {"kind": "normal", "observed": "v", "mean": "b", "sd": 0.5},
        ],
        observations={"values": {"u": [1], "v": [-2]}},
    )
    (axes,) = figure(solution, "joint").axes
    a, b = mark(axes, "90% of the probability").get_path().vertices.T
    assert np.hypot(a - 1, 2 * (b + 2)) == pytest.approx(stats.chi(2).ppf(0.9), rel=0.02)
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("a", "b")


def test_few_values_get_a_heat_map(solve):
    solution = solve(
        space={"a": {"values": [0.8, 0.2]}, "b": {"values": [1, 10, 1000]}},
        prior={"kind": "table", "weights": [[1, 2, 3], [4, 5, 6]]},
        likelihood={"kind": "bernoulli", "p": "a"},
        observations=[1],
    )
    (axes,) = figure(solution, "joint").axes
    assert [label.get_text() for label in axes.get_xticklabels()] == ["0.2", "0.8"]
    expected = np.array([[0.8, 0.8], [1, 1.6], [1.2, 2.4]]) / 2.4
    assert np.asarray(axes.collections[0].get_array()) == pytest.approx(expected)


def test_serial_numbers_are_predicted_under_each_rule(trains, mark):
    (axes,) = figure(trains(), "prediction").axes
    x, y = mark(axes, "MAP").get_data()
    assert y == pytest.approx(((x >= 1) & (x <= 90)) / 90)
    assert sorted(mark(axes, "observed").get_xdata()) == [30, 60, 90]
    assert axes.get_xlim()[0] > -10


def test_rows_that_share_their_columns_need_no_given(solve, mark):
    solution = solve(
        space={"p": UNIT},
        likelihood={"kind": "binomial", "observed": "k"},
        observations={"values": {"k": [12], "n": [20]}},
    )
    k, chances = mark(figure(solution, "prediction").axes[0], "Bayes").get_data()
    assert chances == pytest.approx(stats.betabinom(20, 13, 9).pmf(k), abs=1e-3)


def test_regression_shows_mean_and_bands_along_its_column(solve, mark):
    t = np.arange(1.0, 6)
    solution = solve(
        space={"slope": {"start": 0, "stop": 4, "points": 801}},
        likelihood={"kind": "normal", "observed": "y", "mean": "slope * t", "sd": 1},
        observations={"values": {"t": t.tolist(), "y": (2 * t).tolist()}},
    )
    (axes,) = figure(solution, "prediction").axes
    x, y = mark(axes, "predicted mean").get_data()
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("t", "y")
    assert y == pytest.approx(2 * x, rel=1e-3)
    for label, noise in [("90% interval of the mean", 0), ("90% of new observations", 1)]:
        x, y = mark(axes, label).get_path().vertices.T
        assert abs(y - 2 * x) == pytest.approx(1.645 * np.sqrt(noise + x**2 / 55), rel=0.03)


def test_change_point_is_drawn_along_the_rows(solve, mark):
    rate = {"start": 0.1, "stop": 15, "points": 60}
    solution = solve(
        space={"change": {"start": 1, "stop": 18, "step": 1}, "early": rate, "late": rate},
        likelihood=[
            {"kind": "poisson", "rate": "early", "where": "row < change"},
            {"kind": "poisson", "rate": "late", "where": "row >= change"},
        ],
        observations=[9] * 10 + [1] * 10,
    )
    axes = figure(solution, "prediction").axes[-1]
    assert axes.get_xlabel() == "row"
    assert mark(axes, "predicted mean").get_ydata() == pytest.approx([9.1] * 10 + [1.1] * 10, 0.1)


def test_censored_values_are_not_drawn_as_observed(solve, mark, legend_texts):
    def lifetimes(rate):
        return solve(
            space={"rate": UNIT},
            likelihood={"kind": "exponential", "rate": rate, "observed": "t", "censored": "on"},
            observations={"values": {"t": [1, 2, 3, 4], "on": [0, 1, 0, 1], "load": [1, 2, 3, 4]}},
        )

    drawn = figure(lifetimes("rate"), "prediction")
    assert "observed" not in legend_texts(drawn)
    assert mark(drawn.axes[0], "censored").get_xydata().tolist() == [[2, 0.75], [4, 0.375]]
    (axes,) = figure(lifetimes("rate * load"), "prediction").axes
    assert list(mark(axes, "observed").get_ydata()) == [1, 3]
    assert list(mark(axes, "censored: the value is higher").get_ydata()) == [2, 4]


def test_scores_are_the_average_losses(sweets, mark):
    solution = sweets({"simulate": {"truth": "prior", "n": 6, "histories": 50}})
    brier, _ = figure(solution, "scores").axes
    losses = mark(brier, "Bayes").get_ydata()
    assert losses[0] == pytest.approx(0.5)
    assert losses.mean() == pytest.approx(solution.scores.by_rule["bayes"]["brier"])


def test_only_figures_that_apply_are_offered(trains, tmp_path):
    solution = trains(observations=[])
    save_run_figures(solution, tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"posterior.png", "prediction.png"}
    for name in ("joint", "nonsense"):
        with pytest.raises(BayesrunError, match=r"Choose from: posterior, prediction\."):
            figure(solution, name)


def test_each_group_gets_its_own_regression(solve, mark):
    solution = solve(
        space={"a": UNIT, "b": UNIT},
        likelihood={
            "kind": "normal",
            "observed": "y",
            "mean": "where(g == 'u', a, b) * t",
            "sd": 0.01,
        },
        observations={"values": {"g": list("uuvv"), "t": [1, 2, 1, 2], "y": [0.2, 0.4, 0.9, 1.8]}},
    )
    panels = {axes.get_title(): axes for axes in figure(solution, "prediction").axes}
    for title, slope in {"g = u": 0.2, "g = v": 0.9}.items():
        x, y = mark(panels[title], "predicted mean").get_data()
        assert y == pytest.approx(slope * x, rel=0.01)
