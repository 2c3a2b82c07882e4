"""A row is skipped only for a value that it really needs, and an interval's end may be open."""

import numpy as np
import pytest
from scipy import stats

from engine.support import columns, refusal, run, steps
from rows.lifetimes import assert_saw, experiment, fit, refused, skipped

CHURN = "status,days,tenure\nleft,40,{0}\nactive,{0},300\nleft,75,{0}\nactive,{0},95\n"
ENDS = {"between": ["low", "high"]}


@pytest.mark.parametrize("unused", ["", "NA", "-", "still here", "#REF!", "Inf"])
@pytest.mark.parametrize(
    "term",
    [
        [
            {"observed": "days", "where": "status == 'left'"},
            {"observed": "tenure", "censored": 1, "where": "status == 'active'"},
        ],
        {"observed": "where(status == 'left', days, tenure)", "censored": "status != 'left'"},
        {
            "observed": "where(status == 'left' and days > 0, days, tenure)",
            "censored": "not (status == 'left' or tenure < 0)",
            "weight": "status == 'left' or tenure > 0",
        },
    ],
)
def test_a_cell_that_its_row_does_not_need_may_hold_anything(term, unused):
    result = fit(CHURN.format(unused), term)
    assert_saw(result, [40, 75], [300, 95])
    assert (result["rows"], skipped(result)) == (4, "")


def test_missing_tests_a_cell():
    term = {"observed": "where(missing(days), tenure, days)", "censored": "missing(days)"}
    assert_saw(fit(CHURN.format(""), term), [40, 75], [300, 95])
    assert "'?' is not a number" in refused(CHURN.format("?"), term)
    noted = {"observed": "days", "censored": "missing(cause)"}
    assert_saw(fit("days,cause\n4,wear\n9,\n", noted), [4], [9])
    assert_saw(fit("days,cause\n4,wear\n9,\n", {"observed": "days"}, where="missing(cause)"), [9])
    assert "takes a column" in refused("4\n", {"censored": "missing(rate)"})


def test_a_needed_cell_skips_its_row_and_survivors_are_pointed_out():
    result = fit(CHURN.format(""), {"observed": "days", "censored": "status == 'active'"})
    assert_saw(result, [40, 75])
    assert "2 rows were skipped for an empty cell in 'days'" in skipped(result)
    assert "biased" in skipped(result)


def test_columns_of_unequal_length_each_keep_their_values():
    result = fit("a,b\n4,9\n7,\n,\n,2\nNA,NA\n", [{"observed": "a"}, {"observed": "b"}])
    assert_saw(result, [4, 9, 7, 2])
    assert result["rows"] == 3
    assert "1 row was left out of likelihood.1 alone for an empty cell in 'b'" in skipped(result)


def test_hypotheses_that_share_out_a_row_all_skip_it():
    def changing(x, boost):
        late = {"kind": "poisson", "observed": "x", "rate": "9 * boost", "where": "t >= k"}
        early = {"kind": "poisson", "observed": "x", "rate": 2, "where": "t < k"}
        data = columns(x=x, boost=boost, t=range(len(x)))
        return run(space={"k": steps(0, 5)}, likelihood=[early, late], observations=data)

    whole, gap = changing([2, 1, 9], [1, 1, 1]), changing([2, 1, 9, 3], [1, 1, 1, None])
    assert gap["log_evidence"] == pytest.approx(whole["log_evidence"])


def test_a_filter_needs_only_the_cells_that_decide_it():
    text = "keep,arm,days\n1,a,4\n0,#REF!,5\n1,a,9\n0,,7\n,a,3\n"
    result = fit(text, {"observed": "days"}, where="keep == 1 and arm == 'a'")
    assert_saw(result, [4, 9])
    assert "1 row was skipped for an empty cell in 'keep'" in skipped(result)
    assert "#REF!" in refused(text, {"observed": "days"}, where="arm == 'a'")


@pytest.mark.parametrize("open_end", ["", "NA", "Inf", "+inf", "Infinity", "∞"])
def test_open_and_equal_ends(open_end):
    result = fit(f"low,high\n2,10\n30,{open_end}\n7,7\n,5\n-Inf,3\n7,7\n", ENDS)
    assert_saw(result, [7, 7], [30], [(2, 10), (0, 5), (0, 3)])
    assert not skipped(result)


def test_open_ends_inline_and_in_the_term():
    data = columns(low=[2, 30, 8, 7], high=[10, np.inf, None, 7])
    assert_saw(fit(data, ENDS), [7], [30, 8], [(2, 10)])
    for end in (None, np.inf):
        assert_saw(fit(columns(x=[4, 9]), {"between": ["x", end]}), [], [4, 9])
    assert_saw(fit(columns(x=[4]), {"between": [None, "x"]}), [], [], [(0, 4)])
    calculated = {"between": ["low", "where(high > 3, high, 3)"]}
    assert_saw(fit(columns(low=[1, 8], high=[2, None]), calculated), [], [8], [(1, 3)])


def test_a_row_with_neither_end_is_skipped_and_bad_ends_are_refused():
    assert "row 3" in skipped(fit("id,low,high\na,2,10\nb,,\n", ENDS))
    assert "row 3" in refused("low,high\n2,10\n9,4\n", ENDS)
    assert "row 2" in refused("low,high\nInf,Inf\n2,10\n", ENDS)
    assert "'soon'" in refused("low,high\n2,10\n9,soon\n", ENDS)
    assert "exponential needs" in refused("low,high\n-1,-1\n", ENDS)


@pytest.mark.parametrize(
    ("term", "oracle", "exact"),
    [
        ({"kind": "poisson"}, stats.poisson(3), stats.poisson(3).pmf),
        ({"kind": "normal", "sd": 2}, stats.norm(3, 2), stats.norm(3, 2).pdf),
    ],
)
def test_equal_ends_are_a_mass_or_a_density(term, oracle, exact):
    data = columns(low=[4, 1, 5, 0, 4], high=[4, 2, None, 0, 4])
    result = run(space={"t": [3]}, likelihood=term | ENDS, observations=data)
    wanted = exact([4, 0, 4]).prod() * (oracle.cdf(2) - oracle.cdf(1)) * oracle.sf(5)
    assert result["log_evidence"] == pytest.approx(np.log(wanted))


@pytest.mark.parametrize(
    ("cell", "cure"),
    [
        ("13+", "censored: above"),
        (">13", "censored: above"),
        ("<5", "between: [null"),
        ("Inf", "censored"),
        ("still running", "censored"),
        ("5-10", "between"),
        ("13*", "observations.marks"),
    ],
)
def test_no_advice_throws_survivors_away(cell, cure):
    for data in (f"days\n9\n{cell}\n4\n", columns(x=[9, cell, 4])):
        message = refused(data)
        assert cure in message
        assert "observations.missing" not in message


def test_the_advice_for_a_value_below_a_limit_works():
    terms = [{"where": "not below"}, {"where": "below", "between": [None, "x"]}]
    assert_saw(fit("9\n<5\n4\n", terms, marks={"below": "<"}), [9, 4], [], [(0, 5)])


@pytest.mark.parametrize(
    "text",
    ['y\n0\n0\n""\n""\n0\n10\n10\n', "y\n0\n0\n\n\n0\n10\n10\n", 'y\n""\n0\n""\n0\n""\n10\n'],
)
def test_empty_cells_of_a_single_column_keep_their_row(text):
    step = {"kind": "normal", "mean": "10 * (row >= k)", "sd": 1}
    result = run(experiment(text), space={"k": [3, 5, 6]}, likelihood=step)
    assert result["map"] == {"k": 5}
    assert skipped(result)


def test_blank_lines_between_columns_are_pointed_out_where_row_counts():
    text = "site,days\na,4\n,\nb,9\nc,2\n"
    assert not skipped(fit(text, {"observed": "days"}))
    assert "line 3" in skipped(fit(text, {"observed": "days", "rate": "rate * (1 + row)"}))


def test_a_prediction_can_be_for_an_empty_cell():
    term = {"observed": "x", "rate": "where(missing(dose), rate, rate * dose)"}
    base = experiment(columns(x=[4, 9], dose=[None, 2]), term) | {"space": {"rate": [0.5]}}
    assert run(base, predict={"given": {"dose": None}})["prediction"]["bayes"]["mean"] == 2
    base["likelihood"]["rate"] = "rate * (1 + (dose > 1))"
    assert "needs a value" in refusal(base, predict={"given": {"dose": None}})


@pytest.mark.parametrize("foot", ["Source: clinic", "\nCounted by the clinic,\nin May,", "Total,"])
def test_a_footnote_is_no_survivor(foot):
    term = {"observed": "where(missing(x), 30, x)", "censored": "missing(x)"}
    result = fit(f"id,x\na,12\nb,7\nc,\n{foot}\n", term)
    assert_saw(result, [12, 7], [30])
    assert skipped(result)


def test_one_blank_line_is_a_gap_and_not_double_spacing():
    term = {"observed": "where(missing(x), 30, x)", "censored": "missing(x)"}
    assert_saw(fit("x\n12\n\n7\n", term), [12, 7], [30])
    assert_saw(fit("x\n\n12\n\n7\n", term), [12, 7])


def test_a_title_that_could_be_a_row_is_reported():
    assert "row 1 was taken as a title" in skipped(fit("a,\nb,12\nc,7\n", columns={"x": 2}))
