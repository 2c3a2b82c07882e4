import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bayesrun import limits
from bayesrun.errors import BayesrunError
from tables.cells import labels, numbers, read_table

BIRDS = [["Site", "Count"], ["A", 12], ["B", 7]]


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.XLSX")
        return tmp_path / "book.XLSX"

    return save


@pytest.fixture
def parquet(tmp_path):
    def save(**columns):
        pq.write_table(pa.table(columns), tmp_path / "data.parquet", row_group_size=2)
        return tmp_path / "data.parquet"

    return save


def test_sheet_with_a_title_a_margin_and_a_total(workbook):
    rows = [[], [None, "Birds"], [], *([None, *row] for row in BIRDS), [None, "Total", 19]]
    table = read_table(workbook(Data=rows))
    assert (table.headers, table.lines.tolist()) == (["Site", "Count"], [5, 6])
    assert (numbers(table, 1).tolist(), labels(table, 1)[1]) == ([12, 7], ["12", "7"])


def test_stored_numbers_ignore_the_decimal_mark_of_text(workbook):
    table = read_table(workbook(Data=[["m"], [1.234], ["4,5"], [True], ["NA"]]))
    np.testing.assert_array_equal(numbers(table, 0), [1.234, 4.5, 1, np.nan])


def test_error_cells_are_not_blank(workbook):
    with pytest.raises(BayesrunError, match=r"row 4.*#DIV/0!"):
        numbers(read_table(workbook(Data=[*BIRDS, ["C", "#DIV/0!"]])), 1)


def test_choice_of_sheet(workbook):
    path = workbook(Notes=[["Counted in May"]], Data=BIRDS)
    for options in ({"wanted": ["count"]}, {"sheet": "data"}, {"sheet": 3}):
        assert read_table(path, **options).headers == BIRDS[0]
    with pytest.raises(BayesrunError, match=r"'Notes', 'Data'.*observations\.sheet"):
        read_table(path, wanted=["x"])
    with pytest.raises(BayesrunError, match="Did you mean 'Data'"):
        read_table(path, sheet="Date")


def test_a_far_cell_is_refused_before_the_sheet_is_allocated(workbook):
    path = workbook(Data=BIRDS)
    book = openpyxl.load_workbook(path)
    book["Data"]["XFD1048576"] = 1
    book.save(path)
    with pytest.raises(BayesrunError, match="stray cells"):
        read_table(path)


def test_parquet(parquet):
    path = parquet(
        site=pa.array([" A", None, "B", "Total"]).dictionary_encode(),
        mass=pa.array([0.1, None, 1.234, 1.334], pa.float32()),
        count=[1.0, 2.0, np.nan, 3.0],
        seen=[True, False, None, True],
        unused=[[1], [2], [], []],
    )
    table = read_table(path, decimal=",")
    assert (labels(table, 0)[0].tolist(), labels(table, 0)[1]) == ([0, -1, 1], ["A", "B"])
    assert labels(table, 2)[1] == ["1", "2"]
    np.testing.assert_array_equal(numbers(table, 1), [0.1, np.nan, 1.234])
    np.testing.assert_array_equal(numbers(table, 3), [1, 0, np.nan])


def test_parquet_without_rows(parquet):
    assert len(numbers(read_table(parquet(m=pa.array([], pa.float64()))), 0)) == 0


def test_damaged_files(workbook, parquet):
    for path in (workbook(Data=BIRDS), parquet(m=[1, 2, 3])):
        whole = path.read_bytes()
        for damaged in (whole[:-30], whole[:10] + bytes(200) + whole[210:], b"m\n1\n"):
            path.write_bytes(damaged)
            with pytest.raises(BayesrunError, match="not a readable"):
                read_table(path)


def test_limits(workbook, parquet, monkeypatch):
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 1_000)
    monkeypatch.setattr(limits, "DATA_BYTES", 10_000)
    monkeypatch.setattr(limits, "ROWS", 4)
    for save, columns in [
        (workbook, {"Data": BIRDS}),
        (parquet, {"m": range(5)}),
        (parquet, {"m": ["a" * 3_000] * 4}),
    ]:
        with pytest.raises(BayesrunError, match="limit"):
            read_table(save(**columns))
