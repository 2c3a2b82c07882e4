"""Row names, headers, marks, lists, series in rows, several files and encodings."""

from pathlib import Path

import pandas as pd
import pytest

from bayesrun import limits
from engine.support import LOCOMOTIVE, columns, refusal, run, warnings_of
from rows.lifetimes import assert_saw, experiment, fit, refused, skipped

DAYS = {"observed": "days"}


@pytest.mark.parametrize(
    "text",
    [
        '"days"\n"1" 182\n"2" 201\n"3" 95\n',
        '"days"\n"1",182\n"2",201\n"3",95\n',
        '"","days"\n"1",182\n"2",201\n"3",95\n',
        ",days\n0,182\n1,201\n2,95\n",
        "days\n1 182\n2 201\n3 95\n",
        "   days\n7   182\n2   201\n11   95\n",
        "days\nAda\t182\nBo\t201\nCy\t95\n",
    ],
)
@pytest.mark.parametrize("term", [None, DAYS])
def test_row_names_beside_one_column(text, term):
    assert_saw(fit(text, term), [182, 201, 95])


@pytest.mark.parametrize(
    "text",
    [
        '"site";"days"\n"1";"n";182\n"2";"n";201\n',
        '"age","days"\n"Ada",4,182\n"Bo",5,201\n',
        "site,days\n1,n,182\n2,n,201\n",
        "  age days\n1   4  182\n2   5  201\n",
        "days\tage\nAda\t182\t4\nBo\t201\t\n",
    ],
)
def test_a_header_one_cell_short(text):
    assert_saw(fit(text, DAYS), [182, 201])


@pytest.mark.parametrize("text", ["site,days\na,4,5\nb,3,2\n", "id,days\n1,4,5\n2,3,2\n"])
def test_decimal_commas_are_not_taken_for_row_names(text):
    assert "3 cells" in refused(text, DAYS)


@pytest.mark.parametrize(
    ("mark", "name", "joined"),
    [(" ", "space", [1182, 2201, 3221]), (",", "comma", [1.182, 2.201, 3.221])],
)
def test_row_names_that_could_be_digits_are_asked_about(mark, name, joined):
    text = "days\n1 182\n2 201\n3 221\n".replace(" ", mark)
    assert f"separator to none for the first, or to {name}" in refused(text)
    assert_saw(fit(text, separator=name), [182, 201, 221])
    assert_saw(fit(text, separator="none", decimal=","), joined)


@pytest.mark.parametrize("index", [[4, 7, 9], pd.Index(["a", "b", "c"], name="site")])
def test_the_index_of_a_data_frame_is_no_column_of_data(index):
    pd.DataFrame({"wait": [4.0, 9.0, 2.0]}, index=index).to_parquet("frame.parquet")
    assert_saw(fit({"file": "frame.parquet"}), [4, 9, 2])


def test_a_named_index_can_still_be_used():
    pd.DataFrame({"x": [4, 9]}, index=pd.Index(["a", "b"], name="site")).to_parquet("f.parquet")
    assert_saw(fit({"file": "f.parquet"}, {"censored": "site == 'b'"}), [4], [9])


def answers(text, **options):
    coin = {"kind": "bernoulli", "observed": "x == 'yes'"}
    return experiment(text, **options) | {"likelihood": coin}


@pytest.mark.parametrize("text", ["no\nyes\nyes\n", "maybe\nyes\nno\n", "not sure\nno\nyes\n"])
def test_a_first_label_is_not_lost_as_a_header(text):
    assert "observations.header" in refusal(answers(text))
    assert [run(answers(text, header=header))["rows"] for header in (False, True)] == [3, 2]


@pytest.mark.parametrize(
    ("text", "rows", "is_told"),
    [("no\nyes\nno\n", 3, False), ("answer\nyes\nno\n", 2, False), ("Came\nyes\nno\n", 2, True)],
)
def test_first_labels_that_are_clear(text, rows, is_told):
    result = run(answers(text))
    assert (result["rows"], bool(skipped(result))) == (rows, is_told)


@pytest.mark.parametrize(
    ("text", "marks"),
    [
        ("K0003\nK0151\nK0042\n", "K"),
        ("share\n3%\n151 %\n42\n", ["%"]),
        ("3 kg\n151 kg\n42 kg\n", ["kg", "g"]),
        ("$3.00, $151, 42 USD", ["$", "USD"]),
        ("m\n3,0 €\n151,0 €\n42 €\n", ["€"]),
        ("SN-003\nSN-151\nSN-042\nTotal SN-196\n", ["SN-"]),
    ],
)
def test_marks_around_numbers(text, marks):
    assert_saw(fit(text, marks=marks), [3, 151, 42])


def test_a_dash_after_a_prefix_is_not_a_minus_but_one_before_it_is():
    assert "'K-3'" in refused("x\nK-3\nK-4\n", marks="K")
    assert_saw(fit("x\n-$3\n$-4\n", {"observed": "-x"}, marks="$"), [3, 4])


@pytest.mark.parametrize("data", ["13+\n9\n> 28\n4\n", columns(x=["13+", 9, "> 28", 4])])
def test_a_named_mark_is_a_column(data):
    result = fit(data, {"censored": "running"}, marks={"running": ["+", ">"]})
    assert_saw(result, [9, 4], [13, 28])


def test_a_mark_counts_in_the_column_that_is_meant():
    text, term = "age,days\n65+,9\n40,13+\n", DAYS | {"censored": "running"}
    assert_saw(fit(text, term, marks={"running": "+"}), [9], [13])
    term["weight"] = "age > 0"
    assert "running: {age: '+'}" in refused(text, term, marks={"running": "+"})
    assert_saw(fit(text, term, marks={"running": {"days": "+"}}), [9], [13])
    assert "already has this name" in refused(text, DAYS, marks={"age": "+"})


@pytest.mark.parametrize(
    "text",
    [
        "83, 135, 274,\n668, 895,\n113\n",
        "83 135 274 668\n895 113\n",
        "Hours to failure, by unit\n\n83\t135\n274\t668\t895\n\n113\n",
        "# sample 2\n83;135,0\n274;668;895;113;;\n",
        "[1]  83 135 274\n[4] 668 895 113\n",
    ],
)
def test_a_wrapped_list(text):
    result = fit(text, {"weight": "row < 4"}, layout="list")
    assert_saw(result, [83, 135, 274, 668])
    assert (result["rows"], skipped(result)) == (6, "")


def test_lists_that_are_unclear():
    assert "layout: list" in refused("83, 135, 274\n668, 895, 113\n")
    assert "layout: list" in refused("83, 135\n668, 895\n1, 2, 3\n")
    assert "'1,234' could be one number or two" in refused("900, 1,234, 80\n", layout="list")
    assert "'lost'" in refused("lost, 135, 274\n668, 895\n", layout="list")
    assert "1 row was skipped" in skipped(fit("83,,274\n668,895,1\n", layout="list"))


@pytest.mark.parametrize(
    "text",
    [
        ",Mon,Tue,Wed\nvisits,4,9,2\ndays,50,21,32\n",
        "Week one\n\nvisits;4;9;2;7\ndays;50;21,0;32\n",
        "days 50 21 32\n",
        ",Mon,Tue,Wed,Total\nvisits,4,9,2,15\ndays,50,21,32,103\n",
    ],
)
def test_series_in_rows(text):
    assert_saw(fit(text, DAYS, layout="rows"), [50, 21, 32])


def test_messages_about_series_in_rows():
    text = ",Mon,Tue\nvisits,4,9\ndays,50,soon\n"
    assert "layout: rows" in refused(text, DAYS)
    assert "row 3 ('days'), column 3: 'soon'" in refused(text, DAYS, layout="rows")


@pytest.fixture
def weeks():
    (folder := Path("year [1]")).mkdir()
    (folder / "w2.csv").write_text("Days;Site\n7,5;c\n2,5;a\n")
    (folder / "w1.csv").write_text("site,days,note\na,4,x\nb,9,y\nTotal,13,\n")
    pd.DataFrame({"days": [6], "site": ["A"]}).to_parquet(folder / "w3.parquet")
    (folder / "~$w1.csv").write_text("locked")
    return folder


def test_several_files_are_joined_by_name_in_order(weeks):
    term = DAYS | {"censored": "site == 'a'", "weight": "row != 1"}
    result = fit({"file": f"{weeks}/*"}, term)
    assert_saw(result, [7.5], [4, 2.5, 6])
    assert "w1.csv: row 4" in skipped(result)
    assert_saw(fit({"file": [weeks / "w2.csv", weeks / "w1.csv"]}, term), [7.5, 9], [4])


def test_several_files_that_do_not_fit(weeks, monkeypatch):
    every = {"file": f"{weeks}/w*"}
    assert "w2.csv has no column 'note'" in refused(every, DAYS | {"censored": "note == 'x'"})
    assert "twice" in refused({"file": [f"{weeks}/w*", weeks / "w1.csv"]}, DAYS)
    assert "no file matches" in refused({"file": "day*.csv"}, DAYS)
    (weeks / "w4.csv").write_text("days\n1\nlost\n")
    assert "w4.csv, row 3" in refused(every, DAYS)
    for limit in ("ROWS", "DATA_FILES"):
        monkeypatch.setattr(limits, limit, 3)
        assert "limit of 3" in refused(every, DAYS)


@pytest.mark.parametrize(
    ("city", "other", "encoding"),
    [
        ("Москва", "Казань", "cp1251"),
        ("Plzeň", "Brno", "cp1250"),
        ("Łódź", "Köln", "cp1250"),
        ("Köln", "Bern", "mac_roman"),
        ("Köln", "Bern", "cp850"),
        ("Gießen", "Bern", "cp850"),
        ("東京", "大阪", "shift_jis"),
        ("北京", "上海", "gbk"),
    ],
)
def test_labels_in_another_encoding_ask_for_it(city, other, encoding):
    data = f"city,days\n{city},4\n{other},9\n".encode(encoding)
    term = DAYS | {"censored": f"city == '{city}'"}
    assert "observations.encoding" in refused(data, term)
    assert_saw(fit(data, term, encoding=encoding), [9], [4])
    assert_saw(fit(data, DAYS), [4, 9])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("city", ["Köln", "Bern"])
def test_labels_in_the_usual_encodings(city, encoding):
    data = "city,days\nKöln,4\nBern,4\nSão Paulo,9\n".encode(encoding)
    assert_saw(fit(data, DAYS | {"censored": f"city == '{city}'"}), [4, 9], [4])


def test_a_header_in_another_encoding_asks_for_it():
    assert "observations.encoding" in refused("№,дни\n1,4\n".encode("cp1251"), {"observed": "дни"})


@pytest.mark.parametrize(
    ("labels", "is_slip"),
    [
        *(
            (["Treated", "Treated", slip, "Control"], True)
            for slip in ("Treatd", "Traeted", "Treatted", "Treates", "reated", "Treated.")
        ),
        (["Treated", "Treatd"], True),
        (["yes", "yes", "yse", "no"], True),
        (["Treated", "Treated", "Untreated"], False),
        (["Treated", "Control", "Control", "Contrl"], False),
        (["Male", "Male", "Female"], False),
        (["dose1", "dose1", "dose2"], False),
        (["Type I", "Type I", "Type II"], False),
        (["Group A", "Group A", "Group B"], False),
        (["Iran", "Iraq"], False),
    ],
)
def test_a_label_one_keystroke_from_the_one_tested(labels, is_slip):
    data = columns(x=[4] * len(labels), arm=labels)
    found = warnings_of(fit(data, {"censored": f"arm == '{labels[0]}'"}))
    assert ("label-unmatched" in found) == is_slip


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("n: 12, 7, 19\n", "separator"),
        ("n,12,7\n,19,30\n", "no name"),
        ("12,7,19\n", "layout: list"),
    ],
)
def test_a_series_cannot_lose_a_value_to_its_name(text, words):
    assert words in refused(text, layout="rows")


def test_a_pandas_series_with_no_name():
    series = pd.Series([12, 7, 19, 30])
    assert_saw(fit(series.to_csv()), series)
    for text in (series.to_csv(), series.to_string()):
        assert "numbers the rows" in refused(text, layout="list")
    assert_saw(fit(series.to_string(), columns={"x": 2}), series)


def test_a_short_last_line_of_a_list_is_no_total():
    assert fit("1 2 3\n2 0 2\n3 1 1\n4 1 1\n10\n", layout="list")["rows"] == 13


def test_stored_and_typed_percentages_do_not_mix():
    pd.DataFrame({"x": [0.5, "25%"]}).to_excel("shares.xlsx", index=False)
    assert "stores 50% as 0.5" in refused({"file": "shares.xlsx"}, marks="%")


@pytest.mark.parametrize("text", ["days;n\n1,5;2\n2,5;3\n", "days\tn\n1,5\t2\n2,5\t3\n"])
def test_decimal_commas_that_count_up_are_not_row_names(text):
    assert_saw(fit(text, DAYS), [1.5, 2.5])


def test_the_first_row_and_line_1_are_different_headers(tmp_path):
    (path := tmp_path / "seen.csv").write_text("# serials\n7\n60\n30\n")
    found = [run(LOCOMOTIVE, observations={"file": str(path), "header": h}) for h in (True, 1)]
    assert [result["rows"] for result in found] == [2, 3]
