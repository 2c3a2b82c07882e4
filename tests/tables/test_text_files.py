import hashlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acceptance import accepts_at_least
from bayesrun import limits
from bayesrun.errors import BayesrunError
from tables.cells import labels, numbers, read_table

NAN = float("nan")
FRUIT = ["apple", "pear", "blood orange"]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "DATA.CSV"

    def read(content, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return read


def last_column(table):
    return numbers(table, len(table.headers) - 1)


@pytest.mark.parametrize("wanted", [[], ["x"], ["count"]])
@pytest.mark.parametrize(
    "text",
    [
        "Site,Count\nA,12\nB,7\nC,19\n",
        "Site;COUNT \r\nA;12\r\nB;7\r\nC;19",
        "Site\tCount\rA\t12\rB\t7\rC\t19\r",
        "Site|Count\r\r\nA|12\r\r\nB|7\r\r\nC|19\r\r\n",
        "Site   Count\n A      12\n B       7\n C      19\n",
        '"Site","Count"\n"A, north","12"\n"B ""2""","  7"\n"C\nsouth","19"\n',
        'Site, Count\n"A", "12"\n5" pipe, 007\nC, 1.9e1\n',
        "sep=;\nSite;Count\nA;12\nB;7\nC;19\n",
        "Site,Count,\nA,12,\n,,\n   \nB,7,\nC,19,\n,,\n",
        "Site,Count\nA,12,\nB,7,\nC,19,\n",
        "Birds,\nFirst week,\n,\nSite,Count\nA,12\nB,7\nC,19\n",
        "Birds, by site, 2024\nSeen, not heard\n\nSite;Count\nA;12,0\nB;7,0\nC;19,0\n",
        "# From: me, 2024\n# a; b; c\nSite,Count\nA,12\n# recounted\nB,7\nC,19\n",
        "Year,2024\nSite,Zone,Count\nA,n,12\nB,s,7\nC,n,19\n",
        "```csv\nSite,Count\nA,12\nB,7\nC,19\n```\n",
        "```csv\nCount\n12\n7\n19\n```\n",
        "#,Count\n1,12\n2,7\n3,19\n",
        ",Count\n0,12\n1,7\n2,19\n",
        ",,\n,Site,Count\n,A,12\n,B,7\n,C,19\n",
        "Site,Count\nA,12\nB,7\nSubtotal,19\nC,19\nTOTAL:,38\n",
        "Site,Count\nA,12\nB,7\nA Total,19\nC,19\nGrand Total,38\n",
        "Count\n12\n7\n19\nSum: 38\n",
        "Count\n12\n7\n19\nTotal,38\n",
        "Birds seen this week\nCount\n12\n7\n19\n",
        "Birds, 2024\n\nCount\n12\n7\n19\n",
        "Birds\n12, 7, 19\n",
        "A,12\nB,7\nC,19\n",
        "Birds\nA,12\nB,7\nC,19\n",
        "12\n7\n19\n",
        "# birds\n12\n\n7\n\n19",
        "12, 7, 19\n",
        "12,7,19",
        "12 7  19",
        "12;7;19;",
    ],
)
def test_forms_of_one_table_agree(read, text, wanted):
    table = read(text, wanted=wanted)
    assert last_column(table).tolist() == [12, 7, 19]
    assert table.has_header == ("count" in text.lower())
    assert table.find("count" if table.has_header else "1") is not None


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["é", "Größe", "€±½", "µg °C", "ñandú", "Œuf"])
def test_encodings(read, word, encoding):
    table = read(f"{word};n\n{word}s;1\n".encode(encoding))
    assert (table.headers[0], labels(table, 0)[1]) == (word, [f"{word}s"])


def test_named_encoding(read):
    assert read("Вес\n1\n".encode("cp1251"), encoding="cp1251").headers == ["Вес"]  # noqa: RUF001


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a;m\nA;4,5\nB;1.234,25\n", {}, [4.5, 1234.25]),
        ("A;4,5\nB;1,234\n", {}, [4.5, 1.234]),
        ('a,m\nA,"1,234.5"\nB,"2,000"\n', {}, [1234.5, 2000]),
        ("a;m\nA;1\xa0234,5\nB;\u22122\n", {}, [1234.5, -2]),
        ("a;m\nA;1'234.5\nB;+.5\n", {}, [1234.5, 0.5]),
        ("a;m\n4,5;1.030\n2;60\n", {}, [1030, 60]),
        ("a\tm\nA\t1.234\nB\t2.500\n", {}, [1.234, 2.5]),
        ("a,m\nA,1.234\nB,7\n", {}, [1.234, 7]),
        ("1.234\n7\n", {}, [1.234, 7]),
        ("m\n4,5\n5,25\n", {}, [4.5, 5.25]),
        ("m\n7 234\n2 500\n", {}, [7234, 2500]),
        ("m\n1 234\n2 500\n", {"separator": "none"}, [1234, 2500]),
        ("m\n1,234,567\n2,500\n", {}, [1234567, 2500]),
        ("Mass, kg\n4,5\n5,25\n", {"wanted": ["mass, kg"]}, [4.5, 5.25]),
        ("k,n\n4,5\n5,25\n", {}, [5, 25]),
        ("k n\n4 500\n5 250\n", {"wanted": ["k", "n"]}, [500, 250]),
        ("4,5\n5,25\n", {"wanted": ["1", "2"]}, [5, 25]),
        ("4,5\n5,25\n", {"separator": ","}, [5, 25]),
        ("4,5\n5,25\n", {"separator": "none"}, [4.5, 5.25]),
        ("4,5\n5,25\n", {"decimal": ","}, [4.5, 5.25]),
        ("m\n1,234\n", {"decimal": ","}, [1.234]),
        ("m\n1,234\n", {"decimal": "."}, [1234]),
        ("ok\nTRUE\nfalse\n", {}, [1, 0]),
        ("NA\n1\n", {}, [NAN, 1]),
        ("Na\n1\n", {"wanted": ["Na"]}, [1]),
        ("a,m\nA\nB,n/a\nC,3\nD,\n", {}, [NAN, NAN, 3, NAN]),
        ("m\nLost\n-999.0\n2\n", {"missing": ["lost", "-999"]}, [NAN, NAN, 2]),
        ("Site,2023,2024\nA,1,2\n", {"wanted": ["2024"]}, [2]),
        ("Year,2024\nSite,m\nA,1\n", {"wanted": ["m"]}, [1]),
        ("Seen,m\nx,1\n,2\n", {"wanted": ["x"]}, [1, 2]),
        ("# k n\n1 2\n3 4\n", {"wanted": ["k", "n"]}, [2, 4]),
        ("# k,n\n1,2\n3,4\n", {"wanted": ["k", "n"]}, [2, 4]),
        ("# two runs a day\n1 2\n3 4\n", {}, [2, 4]),
        ("Side,m\ns,1\nn,2\ns,3\n", {"wanted": ["n"]}, [1, 2, 3]),
        ("Total\n1\n2\n", {}, [1, 2]),
        ("6\nNA\nNA\n", {}, [6, NAN, NAN]),
        ("6,\n3,\n9\n", {}, [6, 3, 9]),
        ("a,b\n" + "1\n" * 9 + "8,9\n", {}, [NAN] * 9 + [9]),
        ("Birds, 2024\nSeen, not heard\nm\n1\n2\n", {}, [1, 2]),
        ("2024\n1\n2\n", {"header": True}, [1, 2]),
        ("Birds\n\n2024\n1\n", {"header": 3}, [1]),
        ("m\n", {}, []),
    ],
)
def test_numbers(read, text, options, expected):
    np.testing.assert_array_equal(last_column(read(text, **options)), expected)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("a,m\nA,1\n\nB,about 3\n", {}, r"DATA.CSV, row 4, column 'm': 'about 3'.*\.marks"),
        ('a,m\n"A\n\nB",1\nC,?\n', {}, "row 5"),
        ("a,m\nA,broken\nB,2\nC,3\n", {}, "row 2.*'broken'"),
        ("m\nbroken\n2\n3\n", {}, r"row 2.*'broken'.*\.header"),
        ("Birds seen\nabout 3\n2\n3\n", {}, "row 2.*'about 3'"),
        ("about 3\n2\n3\n", {}, "row 1"),
        ("6O\n2\n3\n", {}, "row 1"),
        ("6 (second visit)\n2\n3\n", {}, "row 1"),
        ("6, about 3, 9", {}, "'about 3'"),
        ("Mass, kg\n4,5\n5,25\n", {"wanted": ["mass"]}, r"\.separator"),
        ("A,broken\nA,2\nB,3\n", {}, "row 1"),
        ("#DIV/0!\n2\n", {}, "#DIV/0!"),
        ("1\nx\n2\n", {"wanted": ["x"]}, "row 2"),
        ("1\nm\n2\n", {"wanted": ["m"]}, "row 2"),
        ("m\n2\n", {"header": False}, "row 1"),
        ("m\n1\ninf\n", {}, "'inf'"),
        ("m\n1\n1e999\n", {}, "'1e999'"),
        ("m\n1\n10²\n", {}, "'10²'"),
        ("a;m\nA;4.5\nB;2.5\nC;3,5\n", {}, r"'3,5'.*\.decimal"),
        ('a,m\nA,"1,234"\n', {}, r"'1,234'.*\.decimal"),
        ("a;m\nA;1.234\n", {}, r"\.decimal"),
        ("a\tm\nA\t1.030\nB\t60\n", {}, r"\.decimal"),
        ("m\n1.234\n2.345\n4,5\n", {}, r"\.decimal"),
        ("4,5\n5,25\n", {}, r"\.separator"),
        ("1 234\n2 500\n", {}, r"\.separator"),
        ("a,m\nA,4\nB,4,5\n", {}, "row 3 has 3 cells"),
        ("A,4\nB,4,5\nC,2\n", {}, "row 2 has 3 cells"),
        ("a b c\n1 2 3\n4 6\n", {}, "row 3 has 2 cells"),
        ('a,m\nA,1\n"B,2\nC,3\n', {}, "quote.*row 3"),
        ('a,m\n"A,1\n"B,2\nC,3\n', {}, "quote.*row 2"),
        ('a,m\nA,1\n",2\n",3\n', {}, "quote.*row 3"),
        ('a,m\nA,1\nB,"2', {}, "quote.*row 3"),
        ('a, m\nA, 1\nB, "2', {}, "quote.*row 3"),
        ('a, m\nA, "1\nB, 2\nC, 3\n', {}, "quote.*row 2"),
        ("1\n2\nTotal\n3\n", {}, "total"),
        ("", {}, "empty"),
        (" \n,,\n", {}, "empty"),
        (bytes(range(256)) * 9, {}, "not text"),
        ("m\n1\n22\n".encode("utf-16-le"), {}, r"\.encoding"),
        ("m\n1\n", {"encoding": "klingon"}, r"\.encoding"),
        ("m\n1\n", {"separator": "ab"}, r"\.separator"),
        ("m\n1\n", {"decimal": ";"}, r"\.decimal"),
        ("m\n1\n", {"header": 9}, r"\.header"),
    ],
)
def test_refusals(read, content, options, message):
    with pytest.raises(BayesrunError, match=message):
        last_column(read(content, **options))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Fruit\nPear\n apple \n", ["Pear", "apple"]),
        ("PEAR\napple\n", ["PEAR", "apple"]),
        ("Basket\n\nFruit\npear\n", ["pear"]),
        ("Paer\napple\n", ["Paer", "apple"]),
        ("Fruit\nkiwi\napple\npear\n", ["kiwi", "apple", "pear"]),
        ("blood orange\npear\n", ["blood orange", "pear"]),
        ("pear, apple, pear", ["pear", "apple", "pear"]),
        ("pear apple", ["pear", "apple"]),
        ("Fruit\npear\nNA\nNone\n", ["pear", None, None]),
    ],
)
def test_labels(read, text, expected):
    codes, found = labels(read(text, wanted=["x"], known_labels=FRUIT), 0)
    assert [found[code] if code >= 0 else None for code in codes] == expected


def test_declared_labels_are_not_missing_totals_or_headers(read):
    table = read("x\nNone\ntotal\n", wanted=["x"], known_labels=["none", "x", "Total"])
    assert labels(table, 0)[1] == ["x", "None", "total"]


@pytest.mark.parametrize("text", ["1\nmany\nmany", "many\n1\n1", "few, or none\n1\nfew, or none"])
def test_a_first_label_unlike_the_rest_is_kept(read, text):
    assert read(text, known_labels=["1", "many", "few, or none"]).lines.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("text", "firsts"),
    [
        ('a,m\nA,1\n ",2\n ",3\n', ["A", '"', '"']),
        ('a,m\n"A,\n",1\nB,2\n', ["A,", "B"]),
        ("a m\nA \xa0 1\n  B   2 \n", ["A", "B"]),
    ],
)
def test_odd_quotes_and_spaces_cost_no_row(read, text, firsts):
    table = read(text)
    codes, found = labels(table, 0)
    assert [found[code] for code in codes] == firsts
    assert numbers(table, 1).tolist() == list(range(1, len(firsts) + 1))


def test_an_error_cell_is_no_label(read):
    with pytest.raises(BayesrunError, match=r"row 3.*#REF!"):
        labels(read("Fruit\npear\n#REF!\n"), 0)


def test_lines_totals_and_digest(read):
    text = "Birds\n\nSite,n\nA,1\n\nB,1\nC,2\nSum,4\n"
    table = read(text)
    assert (table.lines.tolist(), table.left_out) == (
        [4, 6, 7],
        ["row 8 was left out as a total"],
    )
    assert table.digest == hashlib.sha256(text.encode()).hexdigest()


def test_find_prefers_the_nearest_spelling(read):
    table = read("T,t,Max.Temp,n,n\n1,2,3,4,5\n")
    assert [table.find(name) for name in ("T", "t", "max_temp", "z")] == [0, 1, 2, None]
    with pytest.raises(BayesrunError, match="columns 4 and 5"):
        table.find("n")


def test_an_empty_column_does_not_renumber_the_others(read):
    assert read("1,,3,\n4,,6,\n").headers == ["1", "3"]


def test_paths_that_are_not_files(tmp_path):
    (tmp_path / "birds.csv").touch()
    with pytest.raises(BayesrunError, match=r"no such file.*birds\.csv"):
        read_table(tmp_path / "bird.csv")
    with pytest.raises(BayesrunError, match="folder"):
        read_table(tmp_path)


@pytest.mark.parametrize("limit", ["ROWS", "DATA_BYTES", "CELLS"])
def test_limits(read, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(BayesrunError, match="limit"):
        read("a,b\n1,2\n3,4\n5,6\n")


def test_rows_beyond_the_sample_and_the_first_block(read):
    table = read("a;m\n" + '"A\nB";1\nC\n' * 300_000 + "D;2,5\n")
    assert (np.nansum(numbers(table, 1)), table.lines[-1]) == (300_002.5, 900_002)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(
    cents=st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=8),
    separator=st.sampled_from(",;\t|"),
    marks=st.sampled_from([("", "."), ("", ","), (",", "."), (".", ","), ("\xa0", ",")]),
    above=st.sampled_from(["", "Prices\n", "# a, b; c\n", "Prices, by shop\n\n"]),
    header=st.booleans(),
    line_end=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_any_style_reads_back(read, cents, separator, marks, above, header, line_end, encoding):
    rows = [f"Shop{separator}Price"] if header else []
    for index, value in enumerate(cents):
        cell = f"{value / 100:,.2f}".translate({ord(","): marks[0], ord("."): marks[1]})
        rows.append(
            f"Café {'abcdefgh'[index]}{separator}" + (f'"{cell}"' if separator in cell else cell)
        )
    table = read((above + line_end.join(rows)).encode(encoding))
    assert last_column(table).tolist() == [value / 100 for value in cents]


@accepts_at_least(60)
@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(
    pieces=st.lists(st.sampled_from([*'\n\n\n,,;\t "#.-x17é\0\r', "234", "NA", "Sum", "pear"])),
    header=st.sampled_from([None, None, True, False, 2]),
)
def test_any_text_gives_a_table_or_our_error(read, pieces, header):
    table = read("".join(pieces), wanted=["x"], known_labels=FRUIT, header=header)
    for column in range(len(table.headers)):
        assert len(labels(table, column)[0]) == len(numbers(table, column)) == len(table.lines)
