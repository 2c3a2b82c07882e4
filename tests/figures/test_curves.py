import numpy as np
import pytest
from scipy import stats

from bayesrun.inference.core.sums import at_shares
from bayesrun.inference.summaries.curve import MOST_POINTS, curve


@pytest.mark.parametrize(
    "axis",
    [
        {"start": 0, "stop": 50, "points": 5001},
        {"start": 0.001, "stop": 50, "points": 901, "spacing": "log"},
        {"start": 0, "stop": "auto", "points": "auto"},
    ],
)
def test_density_does_not_depend_on_the_spacing(solve, axis):
    solution = solve(space={"rate": axis}, likelihood="poisson", observations=[3, 5])
    line = curve(solution.quantities["rate"])
    assert line.kind == "density"
    assert len(line.x) <= MOST_POINTS
    assert max(line.x) < 15
    assert line.y == pytest.approx(stats.gamma(9, scale=0.5).pdf(line.x), rel=0.005, abs=1e-6)


def test_a_narrow_second_peak_is_kept(solve):
    solution = solve(
        space={"mu": {"start": -1000, "stop": 1000, "points": 40001}},
        likelihood={"kind": "normal", "mean": "abs(mu)", "sd": 0.3},
        observations=[700],
    )
    line = curve(solution.quantities["mu"])
    for side in (np.less(line.x, 0), np.greater(line.x, 0)):
        assert np.array(line.y)[side].max() == pytest.approx(stats.norm(0, 0.3).pdf(0) / 2, 0.02)


def test_derived_density_has_no_comb(solve):
    axis = {"start": -8, "stop": 8, "points": 161}
    solution = solve(
        space={"a": axis, "b": axis},
        likelihood=[{"kind": "normal", "mean": name, "sd": 1} for name in "ab"],
        observations=[0],
        derived={"gap": "a - b", "positive": "a > 0"},
    )
    line = curve(solution.quantities["gap"])
    assert line.y == pytest.approx(stats.norm(0, 2**0.5).pdf(line.x), abs=0.004)
    assert curve(solution.quantities["positive"]).x == ["false", "true"]


def test_a_long_axis_is_searched_in_blocks():
    mass = np.random.default_rng(0).integers(0, 5, 1_000_003).astype(float)
    shares = np.array([1e-9, 0.1234567, 0.7654321, 1 - 1e-9])
    expected = np.searchsorted(np.cumsum(mass), shares * mass.sum())
    assert list(at_shares(mass, shares)) == list(expected)
