"""A row is a total only where its numbers bear that out."""

import ast
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bayesrun import BayesrunError
from rows.lifetimes import assert_saw, fit, refused, skipped

DAYS = {"observed": "days"}


def advised(data):
    return ast.literal_eval(re.search(r"observations.totals: (\[.*?\])", refused(data, DAYS))[1])


def table(rows, header="site,days"):
    return "\n".join([header, *rows.split("/")])


@pytest.mark.parametrize(
    ("rows", "days"),
    [
        ("Total,19/Partial,3/Total,28/Partial,2/Total,41/Partial,4", [19, 3, 28, 2, 41, 4]),
        ("Partial,3/Partial,4/Total,7/Total,28/Partial,2/Total,41", [3, 4, 7, 28, 2, 41]),
        ("Total,19/Partial,3/Partial,2", [19, 3, 2]),
        ("Total,19/Total,28/Total,41", [19, 28, 41]),
        ("Total knee,19/Partial,3/Total hip,28/Partial,2", [19, 3, 28, 2]),
        ("Win,9/Spr,3/Sum,8/Aut,5", [9, 3, 8, 5]),
        ("Aut,9/Win,3/Spr,8/Sum,5", [9, 3, 8, 5]),
        ("Spr,4/Sum,4/Aut,5", [4, 4, 5]),
        ("Spr,4/Sum,9/Spr,5/Sum,8", [4, 9, 5, 8]),
        ("Spr,5/Sum,12/Aut,6/Win,2/Spr,4/Sum,14/Aut,5", [5, 12, 6, 2, 4, 14, 5]),
        ("All Saints,30/Bow,3/Kew,8", [30, 3, 8]),
        ("a,1/b,2/all good,3/d,7", [1, 2, 3, 7]),
        ("a,9/b,3/c,8/d,20", [9, 3, 8, 20]),
        ("Tallinn,9/Sumatra,3/Ball,12", [9, 3, 12]),
    ],
)
def test_labels_that_only_sound_like_totals_keep_their_rows(rows, days):
    result = fit(table(rows), DAYS)
    assert_saw(result, days)
    assert not skipped(result)


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        *(
            (table(f"a,9/b,3/c,8/{label},20"), "row 5")
            for label in ("Total", "All", "All sites", "Total days", "Summe", "Overall", "", "合计")
        ),
        (table("Total,20/a,9/b,3/c,8"), "row 2"),
        (table("a,9/b,3/c,8/Average,6.67"), "row 5"),
        (table("a,9/b,3/c,8/Total,20/Mean,6.7"), "5, 6"),
        (table("a,9/b,3/Total,12/c,8/Total,8/Total,20"), "4, 6, 7"),
        (table("a,9/b,3/North Total,12/c,8/South Total,8/Grand Total,20"), "4, 6, 7"),
        (table("Total,9/Partial,3/Total,8/Total,20"), "row 5"),
        (table("Spr,9/Sum,3/Aut,8/Total,20"), "row 5"),
        (table("a,9,0.5/b,3,0.2/c,8,0.4/Total,20,0.37", "site,days,share"), "row 5"),
        (table("1,a,9/2,b,3/3,c,8/4,Total,20", ",site,days"), "row 5"),
        (table("a;9;1,5/b;3;2,25/c;8;1/Gesamt;20;4,75", "site;days;kg"), "row 5"),
        (table("2021,9/2022,3/2024,8/Total,20", "year,days"), "row 5"),
        ("days\n9\n3\n8\n\nTotal: 20\n", "row 6"),
    ],
)
def test_real_totals_are_left_out_and_reported(text, lines):
    result = fit(text, DAYS)
    assert_saw(result, [9, 3, 8])
    assert lines in skipped(result)


@pytest.mark.parametrize("rows", ["All,12/f,9/m,3/All,13/f,8/m,5", "f,9/f,8/m,3/m,5/All,12/All,13"])
def test_a_recurring_all_that_sums_its_groups(rows):
    assert_saw(fit(table(rows), DAYS), [9, 3, 8, 5])


def test_a_total_of_rounded_parts():
    assert_saw(fit(table("a,3.3/b,3.3/c,3.3/Total,10.0"), DAYS), [3.3] * 3)


@pytest.mark.parametrize(
    ("rows", "line"),
    [
        ("a,9/b,3/c,8/Total,21", 5),
        ("a,9/b,3/c,8/Total,5", 5),
        ("a,9/b,3/c,8/All,500", 5),
        ("a,9/b,3/c,8/All sites,21", 5),
        ("a,9/b,3/c,8/All,6.5", 5),
        ("Win,3/Spr,4/Sum,7/Aut,5", 4),
        ("a,9/b,3/Subtotal,13/c,8", 4),
        ("a,9/b,3/c,8/d,11/e,6/Altogether,37", 7),
    ],
)
def test_an_unclear_row_is_asked_about_and_either_answer_works(rows, line):
    text, days = table(rows), [float(row.split(",")[1]) for row in rows.split("/")]
    assert_saw(fit(text, DAYS, totals=advised(text)), np.delete(days, line - 2))
    assert_saw(fit(text, DAYS, totals=[]), days)
    for totals in ([line], rows.split("/")[line - 2].split(",")[0].upper()):
        result = fit(text, DAYS, totals=totals)
        assert_saw(result, np.delete(days, line - 2))
        assert f"row {line} was left out" in skipped(result)


def test_a_label_that_the_experiment_names_is_never_a_total():
    term = DAYS | {"censored": "site == 'Total'"}
    assert_saw(fit(table("a,9/b,3/Total,12"), term), [9, 3], [12])


def test_a_row_counter_proves_nothing():
    text = table("1,Partial,9/2,Partial,30/3,Total,19", "id,kind,days")
    assert_saw(fit(text, DAYS), [9, 30, 19])


@pytest.mark.parametrize("name", ["margins.parquet", "margins.xlsx"])
def test_the_margin_of_a_data_frame(name):
    frame = pd.DataFrame({"days": [9, 3, 8, 20]}, index=["a", "b", "c", "All"])
    (frame.to_parquet if name.endswith("parquet") else frame.to_excel)(name)
    result = fit({"file": name})
    assert_saw(result, [9, 3, 8])
    assert "total" in skipped(result)


def test_a_total_far_below_the_rows_that_are_sampled():
    days = np.random.default_rng(0).integers(1, 50, 5000)
    rows = "/".join(f"{2000 + i % 7},{d}" for i, d in enumerate(days))
    assert_saw(fit(table(f"{rows}/Total,{days.sum()}", "year,days"), DAYS), days)


def test_no_row_ever_leaves_silently():
    rng, answered = np.random.default_rng(1), 0
    for _ in range(200):
        labels = rng.choice(["Total", "Partial", "Sum", "All", "b"], count := rng.integers(2, 12))
        rows = "/".join(f"{label},{rng.integers(1, 40)}" for label in labels)
        try:
            result = fit(table(rows), DAYS)
        except BayesrunError as error:
            assert "observations.totals" in str(error)  # noqa: PT017
            continue
        answered += result["rows"] == count
        assert result["rows"] == count or "total" in skipped(result)
    assert answered > 150


@pytest.mark.parametrize(
    ("header", "rows", "options"),
    [
        ("site,days", "a,12/b,7/c,19/d,30/Mean,17/SD,9.97", {}),
        ("site,days", "a,12/b,7/c,19/d,30/Total,68/Min,7/Max,30", {}),
        ("site,days", "a,12/a,7/a Average,9.5/b,19/b,30/b Average,24.5/Grand Average,17", {}),
        ("site,days", "a,12/a,7/,19/b,19/b,30/,49", {}),
        ("site,days", "a,12/b,7/c,19/d,30/,68/,17", {}),
        ("site,days", "a,12/b,7/c,19/d,30/,68//Source: the clinic", {}),
        ("site,days", "a,12/b,7/c,19/d,30/x,999/Sum,68", {"missing": [999]}),
        ("site,days", "a,12/b,7/c,19/d,30/Total:,70", {"totals": "Total"}),
        ("site,days,share", "a,12,18/b,7,10/c,19,28/d,30,43/All sites,68,100", {}),
        (",site,days", "2,a,12/5,b,7/6,c,19/9,d,30/11,All sites,68", {}),
        (",id,site,days", "0,1,a,12/1,2,b,7/2,3,c,19/3,4,d,30/4,10,Total,68", {}),
        ("arm,unit,days", "a,1,12/a,2,7/a,Mean,9.5/b,1,19/b,2,30/b,Mean,24.5", {}),
        ("site,days", "a,12/b,7/c,19/d,30/Average per site,17.0", {}),
        ("days,site", "12,a/7,b/19,c/30,d/68,All", {}),
        (",days", ",sum/site,/a,12/b,7/c,19/d,30", {}),
    ],
)
def test_summaries_as_spreadsheets_and_data_frames_write_them(header, rows, options):
    result = fit(table(rows, header), DAYS, **options)
    assert_saw(result, [12, 7, 19, 30])
    assert "total" in skipped(result)


def test_totals_of_durations_zeros_and_thousands():
    text = table("a,01:00:00/b,02:30:00/Total,03:30:00")
    assert_saw(fit(text, {"observed": "hours(days)"}), [1, 2.5])
    assert_saw(fit(table("a,0/b,3/c,0/Total,3"), DAYS), [0, 3, 0])
    text = table("a;1.200/b;700/c;1.900/Alle;3.800", "site;days")
    assert_saw(fit(text, DAYS, decimal=","), [1200, 700, 1900])


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("low,high,days", "0,10,6/10,20,2/20,30,3/30,,1"),
        ("id,days,heat", "a,1,20.5/b,2,21/c,3,19.5/d,6,"),
        ("id,days,left", "a,1,2026-01-31/b,2,2026-02-03/c,3,2026-03-01/d,6,"),
        ("id,days,note", "a,1,/b,2,/c,3,/d,6,all fine"),
        ("days,rating", "1,Good/2,Poor/3,Good/6,Average"),
        ("id,diagnosis,days", "p1,AML,1/p2,CML,2/p3,AML,3/p4,ALL,6"),
        ("id,operation,days", "p1,Partial,1/p2,Partial,2/p3,Partial,3/p4,Total,6"),
        ("name,days", "Ann,1/Bo,2/Cy,3/Max,6"),
    ],
)
def test_a_last_row_that_adds_up_by_chance_is_kept(header, rows):
    assert_saw(fit(table(rows, header), DAYS), [1, 2, 3, 6])


@pytest.mark.parametrize(
    "rows",
    [
        "a,12/a,7/a Total,20/b,19/b,30/b Total,49/Grand Total,69",
        "a,12/b,7/Total,21/a,19/b,30/Total,50",
        "a,12/b,7/c,19/d,30/Mean,18/SD,9.97",
    ],
)
def test_the_advice_lists_every_total(rows):
    assert_saw(fit(table(rows), DAYS, totals=advised(table(rows))), [12, 7, 19, 30])


def test_a_total_beside_a_column_that_does_not_add_up_is_asked_about():
    text = table("a,12,4/b,7,3/c,19,6/d,30,5/e,5,2/All sites,73,9", "site,days,species")
    assert advised(text) == ["All sites"]


def test_the_advice_holds_for_several_files():
    Path("1.csv").write_text(table("a,9/b,3/Total,13"))
    Path("2.csv").write_text(table("a,1/b,2/c,5/Total,8"))
    files = {"file": "?.csv"}
    assert_saw(fit(files, DAYS, totals=advised(files)), [9, 3, 1, 2, 5])
    assert "every file" in refused(files, DAYS, totals=[4])


def test_unmarked_subtotals_are_pointed_out():
    text = table("North,19/a,12/b,7/South,49/c,19/d,30/Grand Total,68")
    assert "twice as much" in refused(text, DAYS)


def test_a_missing_last_label_in_the_index_names_no_margin():
    index = pd.array(["a", "b", None], dtype="string")
    assert_saw(fit({"values": pd.DataFrame({"days": [9, 3, 12]}, index=index)}), [9, 3, 12])


def test_the_margin_of_a_data_frame_in_memory():
    frame = pd.DataFrame({"days": [9, 3, 8, 20]}, index=["a", "b", "c", "All"])
    assert ".iloc[:-1]" in refused({"values": frame})
