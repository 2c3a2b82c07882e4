"""Figures of a posterior on scattered points, against the densities that they should show."""

import numpy as np
import pytest
from matplotlib.path import Path
from scipy import stats

from bayesrun.figures import figure
from figures.saving import save_run_figures

pytestmark = pytest.mark.filterwarnings("error")
WIDE = {"prior": {"kind": "normal", "mean": 0, "sd": 1000}}


@pytest.fixture(scope="module")
def regression(solve):
    """Its solution, and its exact posterior. The first two axes form a thin ridge."""
    rng = np.random.default_rng(0)
    design = np.column_stack([np.ones(50), rng.normal(200, 1, 50), rng.normal(size=(50, 2))])
    y = rng.normal(design @ [1, 0.1, 2, -1])
    covariance = np.linalg.inv(design.T @ design + np.eye(4) / 1000**2)
    solution = solve(
        space=dict.fromkeys("abcd", WIDE),
        likelihood={"kind": "normal", "observed": "y", "mean": "a + b*t + c*u + d*v", "sd": 1},
        observations={"values": dict(zip("tuv", design.T[1:], strict=True), y=y)},
    )
    return solution, covariance @ design.T @ y, covariance


def test_densities_are_smooth_and_right(regression, mark):
    solution, means, covariance = regression
    for i, axes in enumerate(figure(solution, "posterior").axes):
        x, y = mark(axes, "posterior").get_data()
        exact = stats.norm.pdf(x, means[i], np.sqrt(covariance[i, i]))
        assert y == pytest.approx(exact, abs=0.03 * exact.max())
        x, y = mark(axes, "prior").get_data()
        assert y == pytest.approx(stats.norm.pdf(x, 0, 1000), rel=1e-3)


def test_the_pairs_form_a_triangle_whose_regions_hold_their_share(regression, mark, assert_tidy):
    solution, means, covariance = regression
    drawn = figure(solution, "joint")
    assert [axes.get_ylabel() for axes in drawn.axes] == ["b", "c", "", "d", "", ""]
    assert [axes.get_xlabel() for axes in drawn.axes] == ["", "", "", "a", "b", "c"]
    draws = np.random.default_rng(1).multivariate_normal(means, covariance, 4000)
    pairs = [[first, second] for second in range(4) for first in range(second)]
    for axes, pair in zip(drawn.axes, pairs, strict=True):
        region = Path(mark(axes, "90% of the probability").get_path().vertices)
        assert region.contains_points(draws[:, pair]).mean() == pytest.approx(0.9, abs=0.03)
    assert_tidy(drawn)


def test_a_valley_between_peaks_stays_empty(solve, mark, tmp_path):
    solution = solve(
        space={"side": ["left", "right"], "m": "real", "s": "positive"},
        likelihood={"kind": "normal", "mean": "m + 9 * (side == 'left')", "sd": "s"},
        observations=np.sin(np.arange(30)),
    )
    x, y = mark(figure(solution, "posterior").axes[1], "posterior").get_data()
    assert np.interp([-7, -4.5, -2], x, y).max() < 0.01 * y.max()
    assert np.trapezoid(y, x) == pytest.approx(1, abs=0.05)
    save_run_figures(solution, tmp_path)
    assert len(list(tmp_path.glob("*.png"))) == 4
