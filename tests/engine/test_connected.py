"""Several connected `auto` axes: their answers, their errors, and when there is no answer."""

import numpy as np
import pytest
from scipy import integrate, special, stats

import bayesrun
from bayesrun.inference.auto import choose
from bayesrun.inference.auto.budget import Budget
from bayesrun.inference.core.blocks import threads
from bayesrun.inference.core.lattice import lattice
from engine import exact
from engine.support import columns, points, refusal, run, steps, warnings_of

RNG = np.random.default_rng(1)
T = RNG.normal(size=30)
Y = 2 + 3 * T + RNG.normal(size=30)
LINE = {
    "space": {"a": "real", "b": "real", "s": "positive"},
    "likelihood": {"kind": "normal", "observed": "y", "mean": "a + b * t", "sd": "s"},
    "observations": columns(t=T, y=Y),
}
LOGISTIC = {"kind": "bernoulli", "observed": "y", "logit": "a + b * t"}


def least_squares(rows=30):
    design = np.vander(T[:rows], 2, increasing=True)
    best, (squares,), *_ = np.linalg.lstsq(design, Y[:rows])
    return best, np.linalg.inv(design.T @ design), squares


# Two of each kind. Only heavy tails that run obliquely may fall short, and must then say so.
@pytest.mark.parametrize("seed", range(26, 52))
def test_random_problems_are_within_the_tolerances(seed):
    miss, what, warning = exact.judged(seed)
    if not (warning and exact.KINDS[seed % len(exact.KINDS)] is exact.heavy_tailed_chain):
        assert miss < 1, what
        assert not warning


def test_an_answer_that_falls_short_says_so_even_without_checks(monkeypatch):
    for name in ("LIGHT", "HEAVY"):
        monkeypatch.setattr(choose, name, Budget(work=1, cells=1, least=64))
    result = run(LINE)
    assert "may be off by" in warnings_of(result)["grid-coarse"]
    assert result["errors"]["quantile"] > 0.02


def test_the_estimated_error_bounds_the_true_one():
    result, (best, _, _) = run(LINE), least_squares()
    misses = [abs(result["posterior"][n]["mean"] - best[i]) for i, n in enumerate("ab")]
    assert (
        0 < max(misses / np.array([result["posterior"][n]["sd"] for n in "ab"])) < result["error"]
    )
    assert result["error"] < 0.01
    assert "error" not in run(
        space={"rate": points(0, 9, 10)}, likelihood="poisson", observations=[3]
    )


def test_the_same_input_gives_the_same_digits_on_any_number_of_threads():
    t = np.random.default_rng(0).normal(size=400)
    experiment = {"space": {"a": "real", "b": "real", "c": "real"}}
    experiment["likelihood"] = LOGISTIC | {"logit": "a + b * t + c * t ** 2"}
    experiment["observations"] = columns(t=t, y=1 * (t + np.sin(99 * t) > 0))
    token = threads.set(1)
    try:
        alone = run(experiment)
    finally:
        threads.reset(token)
    assert run(experiment) == alone


def test_predictions_and_best_cells_of_a_regression():
    result = run(LINE, predict={"given": {"t": 2}}, checks=True)
    (best, covariance, squares), row = least_squares(), np.array([1, 2])
    bayes = stats.t(27, best @ row, np.sqrt(squares / 27 * (1 + row @ covariance @ row)))
    fitted = stats.norm(best @ row, np.sqrt(squares / 30))
    assert result["prediction"]["bayes"]["interval"] == pytest.approx(bayes.interval(0.9), abs=0.01)
    assert result["prediction"]["ml"]["interval"] == pytest.approx(fitted.interval(0.9), abs=1e-3)
    assert list(result["map"].values()) == pytest.approx([*best, fitted.std()], abs=1e-3)
    assert result["posterior"]["b"]["mode"] == pytest.approx(best[1], abs=0.02)
    assert result["posterior"]["b"]["hpd"]["ranges"] == [
        pytest.approx(result["posterior"]["b"]["interval"], abs=0.02)
    ]
    assert not result["warnings"]


def test_the_trace_follows_each_step_once_a_posterior_exists():
    trace = bayesrun.infer(LINE).trace()
    assert np.isnan(trace["b/mean"][:3]).all()
    for rows in range(9, 31):
        best, covariance, squares = least_squares(rows)
        sd = np.sqrt(covariance[1, 1] * squares / (rows - 5))
        assert trace["b/mean"][rows] == pytest.approx(best[1], abs=0.1 * sd)


def test_intervals_cover_truths_drawn_from_the_prior():
    result = run(
        space={"mean": {"prior": {"kind": "normal", "mean": 0, "sd": 3}}},
        likelihood={"kind": "normal", "sd": 1},
        observations={"simulate": {"truth": "prior", "n": 4, "histories": 60}},
    )
    assert result["coverage"]["mean"] == pytest.approx(0.9, abs=0.1)
    variances = 1 + 1 / (1 / 9 + np.arange(4))
    entropy = np.log(2 * np.pi * np.e * variances).mean() / 2
    assert result["scores"]["bayes"]["log_loss"] == pytest.approx(entropy, abs=0.15)


def test_a_simulated_regression_is_scored_from_where_its_posterior_exists():
    simulate = {"truth": {"a": 1, "b": 2, "s": 0.5}, "n": 30, "given": {"t": T.tolist()}}
    result = run(LINE, observations={"simulate": simulate})
    assert result["posterior"]["b"]["mean"] == pytest.approx(2, abs=0.4)
    assert result["scores"] == {"bayes": {"impossible": 0, "log_loss": pytest.approx(0.9, abs=0.5)}}
    assert "improper" in refusal(LINE, observations={"simulate": simulate | {"truth": "prior"}})


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (
            {
                "space": {"a": "real", "b": "real", "c": "real", "s": "positive"},
                "likelihood": LINE["likelihood"] | {"mean": "a + b * t + c * 2.54 * t"},
            },
            "cannot tell b and c apart",
        ),
        (
            {
                "space": {"a": "real", "b": "real"},
                "likelihood": LOGISTIC,
                "observations": columns(t=T, y=1 * (T > 0.2)),
            },
            "range of a and b widens",
        ),
        ({"observations": columns(t=T, y=1 + 2 * T)}, "space.s: there is no posterior"),
        ({"observations": columns(t=T[:3], y=Y[:3])}, "keeps growing"),
        ({"space": LINE["space"] | {"unused": "real"}}, "range of unused widens"),
    ],
    ids=["repeated column", "separation", "exact fit", "too few rows", "unused axis"],
)
def test_a_posterior_that_does_not_exist_is_refused_by_its_axes(changes, words):
    message = refusal(LINE | changes)
    assert words in message
    assert "prior" in message


def test_a_heavy_prior_cures_separation_but_leaves_no_sd():
    t, y = np.array([-2, -1, 1, 2]), np.array([0, 0, 1, 1])
    prior = {"prior": {"kind": "student-t", "loc": 0, "scale": 2.5, "df": 2}}
    result = run(
        space={"a": prior, "b": prior}, likelihood=LOGISTIC, observations=columns(t=t, y=y)
    )

    def weight(u, v):
        a, b = stats.t.ppf([u, v], 2) * 2.5
        return special.expit((a + b * t) * (2 * y - 1)).prod()

    shares = (np.arange(60) + 0.5) / 60
    evidence = np.mean([weight(u, v) for u in shares for v in shares])
    assert result["log_evidence"] == pytest.approx(np.log(evidence), abs=0.02)
    assert result["posterior"]["b"]["sd"] is None


def test_too_many_connected_axes_or_rows_are_refused_at_once():
    names = [f"b{i}" for i in range(11)]
    term = {"kind": "cauchy", "loc": " + ".join(names), "scale": 1}
    message = refusal(space=dict.fromkeys(names, "real"), likelihood=term, observations=[1])
    assert "11 continuous axes" in message
    space = dict.fromkeys(names[1:], "real") | {"b0": steps(1, 3000)}
    assert "limit of 200,000,000" in refusal(
        space=space, likelihood=term, observations=np.arange(999)
    )


@pytest.mark.parametrize("size", [12, 300])
def test_each_value_of_an_integer_has_its_own_narrow_peak(size):
    k, prior = np.arange(1, size + 1), {"kind": "exponential", "rate": 0.1}
    result = run(
        space={"k": steps(1, size), "m": {"prior": prior}},
        likelihood={"kind": "normal", "mean": "k * m", "sd": 0.01},
        observations=[30],
    )
    weights = np.exp(-3 / k) / k
    assert result["posterior"]["k"]["probabilities"] == pytest.approx(
        weights / weights.sum(), abs=0.002
    )


def test_a_label_is_kept_however_far_off_its_peak_lies():
    result = run(
        space={"unit": ["g", "kg"], "m": points(1e-4, 1000, prior="power-law"), "s": "positive"},
        likelihood={
            "kind": "lognormal",
            "mu": "log(m * where(unit == 'g', 1000, 1))",
            "sigma": "s",
        },
        observations=np.exp(4 + T / 5),
    )
    assert result["posterior"]["unit"]["probabilities"] == pytest.approx([0.5, 0.5], abs=1e-3)


def test_an_open_integer_on_a_ridge_has_its_probabilities_but_no_mean():
    seen, herd = np.array([53, 57, 66, 67, 72]), np.arange(72, 3_000_000)
    space = {"n": steps(1, "auto", prior="power-law"), "p": "probability"}
    result = run(space=space, likelihood="binomial", observations=seen, derived={"big": "n > 100"})
    ways = -special.betaln(herd - seen[:, None] + 1, seen[:, None] + 1) - np.log(herd + 1)
    logs = ways.sum(0) + special.betaln(seen.sum() + 1, 5 * herd - seen.sum() + 1) - np.log(herd)
    chance = special.softmax(logs)[herd > 100].sum()
    assert result["posterior"]["big"]["mean"] == pytest.approx(chance, abs=5e-4)
    assert result["posterior"]["n"]["mean"] is None


def test_a_quantity_over_many_declared_axes_is_read_off_draws():
    seen, values = np.arange(5, 13), np.linspace(0, 1, 101)
    terms = [{"kind": "binomial", "n": 20, "p": f"p{i}", "where": f"row == {i}"} for i in range(8)]
    result = run(
        space={f"p{i}": points(0, 1, 101) for i in range(8)},
        likelihood=terms,
        observations=seen,
        derived={"best": "p7 >= max(p0, p1, p2, p3, p4, p5, p6)"},
    )
    mass = stats.binom.pmf(seen[:, None], 20, values)
    mass /= mass.sum(1, keepdims=True)
    chance = mass[7] @ mass[:7].cumsum(1).prod(0)
    assert result["posterior"]["best"]["mean"] == pytest.approx(chance, abs=0.002)
    assert 0 < result["errors"]["probability"] < 0.002


def test_draws_keep_the_dependence_through_a_declared_axis():
    counts, rate = np.array([4, 5, 3, 1, 2, 0, 1]), {"prior": {"kind": "exponential", "rate": 1}}
    result = run(
        space={"k": steps(1, 6), "early": rate, "late": rate},
        likelihood=[
            {"kind": "poisson", "rate": "early", "where": "row < k"},
            {"kind": "poisson", "rate": "late", "where": "row >= k"},
        ],
        observations=counts,
        derived={"product": "early * late"},
    )
    k = np.arange(1, 7)
    shapes = 1 + np.array([counts.cumsum()[:-1], counts.sum() - counts.cumsum()[:-1]])
    rates = 1 + np.array([k, 7 - k])
    weights = special.softmax((special.gammaln(shapes) - shapes * np.log(rates)).sum(0))
    mean = weights @ (shapes / rates).prod(0)
    assert result["posterior"]["product"]["mean"] == pytest.approx(mean, rel=1e-3)


@pytest.mark.parametrize(
    "mean",
    [
        "a + b * t",
        "a - (t - 3) / 2 * b",
        "-(a * b * t) + exp(a) * (t + 1) * (b + t)",
        "a + t / b + 4",
    ],
)
@pytest.mark.parametrize("weight", [1, "1 + row % 3"])
def test_rows_reduced_by_least_squares_give_the_plain_sum(mean, weight):
    space = {"a": points(-1, 2, 7), "b": points(1, 4, 5), "s": points(1, 9, 4)}
    term = LINE["likelihood"] | {"mean": mean, "weight": weight}
    plain = term | {"mean": f"max({mean}, -1e99)"}
    found, wanted = (run(LINE, space=space, likelihood=each) for each in (term, plain))
    assert found["log_evidence"] == pytest.approx(wanted["log_evidence"], rel=1e-11)


def test_the_lattice_beats_random_points_on_a_smooth_integral():
    exact_value = integrate.quad(lambda u: 1 + np.sin(2 * np.pi * u) ** 2 / 2, 0, 1)[0] ** 6
    values = (1 + np.sin(2 * np.pi * lattice(8000, 6)) ** 2 / 2).prod(0)
    assert abs(values.mean() - exact_value) < 0.1 * values.std() / np.sqrt(len(values))


def test_the_trace_keeps_up_with_rows_that_drift():
    x = np.append(np.sin(np.arange(10)), 30 + np.sin(np.arange(100)))
    space = {"m": {"prior": {"kind": "normal", "mean": 0, "sd": 10}}}
    experiment = {"space": space, "likelihood": {"kind": "normal", "sd": 1}, "observations": x}
    precision = 0.01 + np.arange(111)
    means = np.append(0, x.cumsum()) / precision
    misses = np.abs(bayesrun.infer(experiment).trace()["m/mean"] - means) * np.sqrt(precision)
    assert np.nanmax(misses) < 0.1
    assert np.isnan(misses).sum() < 20
