"""Dates, durations and timestamps."""

from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from engine.support import columns, run
from rows.lifetimes import assert_saw, experiment, fit, refused

STAY = {"observed": "days(left - joined)"}
JOINED = [datetime(2026, 1, 25), datetime(2024, 2, 3)]
LEFT = [datetime(2026, 2, 14), datetime(2024, 3, 1)]


def written(code, separator=";"):
    rows = (f"{a:{code}}{separator}{b:{code}}" for a, b in zip(JOINED, LEFT, strict=True))
    return "\n".join([f"joined{separator}left", *rows])


@pytest.mark.parametrize(
    "code",
    [
        *(
            "%Y-%m-%d",
            "%Y/%m/%d",
            "%Y-%m-%d %H:%M",
            "%Y-%m-%dT%H:%M:%S.%fZ",
            "%Y-%m-%dT%H:%M+05:30",
        ),
        *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y %H:%M:%S", "%m/%d/%Y %I:%M %p", "%Y-%m-%d %H:%M UTC"),
        *("%d %b %Y", "%d-%b-%Y", "%B %d, %Y"),
    ],
)
def test_dates_that_explain_themselves(code):
    assert_saw(fit(written(code), STAY), [20, 27])


@pytest.mark.parametrize("code", ["%d/%m/%y", "%Y%m%d", "%a %d.%m.%Y", "%Y-%j"])
def test_dates_that_need_their_format(code):
    assert "date_format" in refused(written(code), STAY)
    assert_saw(fit(written(code), STAY, date_format=code), [20, 27])


def test_day_and_month_that_could_be_either():
    text = "joined,left\n01/02/2026,05/06/2026\n"
    assert "'%d/%m/%Y' or '%m/%d/%Y'" in refused(text, STAY)
    assert_saw(fit(text, STAY, date_format="%d/%m/%Y"), [124])
    assert_saw(fit(text, STAY, date_format="%m/%d/%Y"), [124])
    assert_saw(fit(text.replace("05/06", "03/02"), STAY, date_format="%d/%m/%Y"), [2])


@pytest.mark.parametrize(
    ("cells", "options", "words"),
    [
        ("25/01/2026 01/25/2026", {}, "both day-first and month-first"),
        ("25/01/2026 01/25/2026", {"date_format": "%d/%m/%Y"}, "row 3"),
        ("2026-01-05 2026-02-30", {}, "row 3"),
        ("2026-01-05 soon", {}, "'soon' is not a date"),
        ("2026-01-05 today", {"date_format": "%Y-%m-%d"}, "'today'"),
        ("2026-01-05T10:00+02:00 2026-01-06T10:00+02:00", {}, "offset"),
        ("3/22/2026 4/23/26", {}, "'4/23/26' has no century"),
        ("01-Feb-26", {}, "'%d-%b-%y'"),
        ("01/02/2026", {"date_format": "%d/%M/%Y"}, "The month is %m"),
        ("2026-01-05", {"date_format": "dd/mm/yyyy"}, "strptime's codes"),
    ],
)
def test_bad_dates(cells, options, words):
    text = "\n".join(["t", *cells.split()])
    assert words in refused(text, {"observed": "days(t - '2026-01-01')"}, **options)


def test_offsets_count():
    text = "joined,left\n2026-03-28T12:00+01:00,2026-03-29T12:00+02:00\n"
    assert_saw(fit(text, {"observed": "hours(left - joined)"}), [23])


def frames():
    frame = pd.DataFrame({"joined": JOINED, "left": LEFT})
    return frame.assign(wait=frame["left"] - frame["joined"])


@pytest.mark.parametrize("term", [STAY, {"observed": "hours(wait) / 24"}])
@pytest.mark.parametrize("form", ["frame", "zoned", "arrays", "objects", "csv", "parquet", "xlsx"])
def test_native_types(form, term):
    frame = frames()
    if form in ("csv", "parquet"):
        getattr(frame, f"to_{form}")(f"frame.{form}")
    elif form == "xlsx":
        import openpyxl

        book = openpyxl.Workbook()
        book.active.append(list(frame))
        for joined, left in zip(JOINED, LEFT, strict=True):
            book.active.append([joined.date(), left, left - joined])
        book.save("frame.xlsx")
    inline = {
        "frame": frame,
        "zoned": frame.assign(
            **{n: frame[n].dt.tz_localize("Asia/Tokyo") for n in ("joined", "left")}
        ),
        "arrays": {name: frame[name].to_numpy() for name in frame},
        "objects": {
            "joined": [moment.date() for moment in JOINED],
            "left": LEFT,
            "wait": [timedelta(20), timedelta(27)],
        },
    }
    data = {"values": inline[form]} if form in inline else {"file": f"frame.{form}"}
    assert_saw(fit(data, term), [20, 27])
    assert "seconds(wait)" in refused(data, {"observed": "wait"})


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_a_duration_is_the_same_in_any_unit(unit):
    waits = pd.Series(pd.to_timedelta([90, None, 4], unit="s")).astype(f"m8[{unit}]")
    waits.to_frame("x").to_parquet("waits.parquet")
    for data in ({"file": "waits.parquet"}, {"values": waits}):
        assert_saw(fit(data, {"observed": "seconds(x)"}), [90, 4])


@pytest.mark.parametrize(
    ("cell", "seconds"),
    [
        ("01:30:00", 5400),
        ("100:00:01.5", 360001.5),
        ("1 day, 2:00:00", 93600),
        ("0 days 00:00:02.250000", 2.25),
        ("-1 day, 23:00:00", -3600),
        ("-1 days +23:00:00", -3600),
        ("-00:01:30", -90),
        ("PT1H30M", 5400),
        ("P2DT150S", 172950),
        ("350 ns", 3.5e-7),
        ("PT100M", 6000),
        ("2 days", 172800),
    ],
)
def test_durations_as_text(cell, seconds):
    assert_saw(fit(f"wait\n{cell}\n", {"observed": "1e6 + seconds(wait)"}), [1e6 + seconds])
    assert_saw(fit(f"{cell}\n{cell}\n", {"observed": "seconds(abs(x))"}), [abs(seconds)] * 2)


def test_a_duration_of_two_parts_is_asked_about():
    text, term = "wait\n1:30\n2:00\n", {"observed": "seconds(wait)"}
    assert "%H:%M or %M:%S" in refused(text, term)
    assert_saw(fit(text, term, date_format="%M:%S"), [90, 120])
    assert_saw(fit(text, term, date_format="%H:%M"), [5400, 7200])
    assert_saw(fit("wait\n75:10\n1:30.5\n", term, date_format="%M:%S"), [4510, 90.5])


def test_a_time_in_a_message_is_shown_as_one():
    assert "(t = -1:00:00)" in refused("t\n01:00:00\n-01:00:00\n", {"observed": "hours(t)"})
    early = {"observed": "days(t - '2026-09-05')"}
    assert "(t = 2026-09-04)" in refused("t\n4 Sept 2026\nNaT\n", early)


@pytest.mark.parametrize(
    ("left", "ended", "running"), [("2026-04-01", [86], [14]), ("", [], [360, 14])]
)
def test_survivors_run_to_a_quoted_date(left, ended, running):
    term = {
        "observed": "days(where(missing(left), '2026-12-31', left) - joined)",
        "censored": "missing(left)",
    }
    assert_saw(fit(f"joined,left\n2026-01-05,{left}\n2026-12-17,\n", term), ended, running)


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("day >= '2026-01-25'", [4, 9]),
        ("day == '2026-01-25'", [4]),
        ("'2026-01-02' < day < '2026-02-01T08:00'", [4, 2]),
        ("max(day, '2026-01-26') != day", [4, 2]),
        ("day == '25/01/2026'", [4]),
    ],
)
def test_dates_compare(where, kept):
    text = "day,x\n25/01/2026,4\n14/02/2026,9\n03/01/2026,2\n"
    assert_saw(fit(text, where=where), kept)


def test_a_date_among_other_labels_stays_a_label():
    assert_saw(fit("day,x\n2026-01-25,4\nbaseline,9\n", where="day == '2026-01-25'"), [4])


@pytest.mark.parametrize(
    ("observed", "words"),
    [
        ("left", "left is a date"),
        ("left - joined", "days(left - joined)"),
        ("days(left)", "treats a date as a number"),
        ("days(left + joined)", "treats a date as a number"),
        ("wait / wait", "treats a duration as a number"),
        ("wait > 3", "days(wait)"),
        ("days(left - '25/01/2026')", "'2026-01-31'"),
        ("days(3)", "needs a duration"),
    ],
)
def test_only_a_unit_makes_a_number(observed, words):
    assert words in refused({"values": frames()}, {"observed": observed})


def test_a_prediction_for_a_date():
    data = columns(x=[4], day=[date(2026, 1, 2)])
    base = experiment(data, {"observed": "x", "rate": "rate / days(day - '2026-01-01')"})
    result = run(base, space={"rate": [1]}, predict={"given": {"day": "2026-01-11"}})
    assert result["prediction"]["bayes"]["mean"] == pytest.approx(10)


@pytest.mark.parametrize("places", [3, 6])
@pytest.mark.parametrize(
    "where",
    [
        "t > 1700000000.{0}",
        "t != 1700000000.{0}",
        "t - 1700000000 > 0.{0}",
        "t + 0.5 > 1700000000.{0} + 0.5",
        "max(t, 0) > 1700000000.{0}",
    ],
)
def test_timestamps_differ_by_their_last_digit(where, places):
    ticks = [f"{count:0{places}}" for count in (1, 2, 3)]
    text = "t,x\n" + "\n".join(
        f"1700000000.{t},{x}" for t, x in zip(ticks, (50, 4, 9), strict=True)
    )
    assert_saw(fit(text, where=where.format(ticks[0])), [4, 9])


def test_comparisons_agree_with_exact_decimals():
    rng = np.random.default_rng(2)
    for scale in (10, 10**4, 10**9, 10**12):
        a, b = rng.integers(0, scale, (2, 300))
        c = a + b + rng.integers(-1, 2, 300)
        data = columns(a=a / 1000, b=b / 1000, c=c / 1000, x=np.ones(300))
        for test, truth in {"a + b > c": a + b > c, "c - a == b": c - a == b}.items():
            assert_saw(fit(data, {"observed": "x", "weight": test}), [1] * truth.sum())
