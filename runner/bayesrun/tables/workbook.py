"""Excel workbooks."""

import io
import re
import zipfile
import zlib
from itertools import chain

import numpy as np
import pyarrow.compute as pc
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from bayesrun import limits
from bayesrun.errors import BayesrunError, suggest
from bayesrun.tables.arrow import texts
from bayesrun.tables.hints import Hints
from bayesrun.tables.raw import RawTable
from bayesrun.text import fold

CELL_BYTES = 25  # About the least XML that a cell takes.
FILLED_CELL = re.compile(rb" r=[\"']([A-Z]+)(\d{1,12})[\"'][^<>/]*>(?!</)")
DAMAGE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
)


def read_workbook(data: bytes, hints: Hints) -> RawTable:
    try:
        _check_size(zipfile.ZipFile(io.BytesIO(data)))
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if (sheet := hints.options.sheet) is not None:
            return _read_sheet(book, _named_sheet(book.sheet_names, sheet))
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheets = {name: _read_sheet(book, name) for name in shown or book.sheet_names}
    except DAMAGE as error:
        raise BayesrunError(f"it is not a readable workbook ({error}). Save it again.") from None
    return _choose({name: raw for name, raw in sheets.items() if len(raw)}, hints)


def _check_size(archive: zipfile.ZipFile) -> None:
    if "xl/workbook.xml" not in archive.namelist():
        raise BayesrunError("it is an archive, but no xlsx workbook. Save it as xlsx or CSV.")
    if sum(member.file_size for member in archive.infolist()) > limits.WORKBOOK_BYTES:
        raise BayesrunError(
            f"unzipped, it is over the limit of {limits.WORKBOOK_BYTES:,} bytes. Save it as CSV."
        )
    # Calamine allocates a sheet's whole rectangle, and one far cell would abort the process.
    area = 0
    for member in archive.infolist():
        height = width = 0
        with archive.open(member) as part:
            tail = b""
            while block := part.read(1 << 20):
                if found := FILLED_CELL.findall(tail + block):
                    columns, rows = zip(*found, strict=True)
                    height = max(height, *map(int, set(rows)))
                    width = max(width, *map(_column_number, set(columns)))
                tail = block[-200:]
        area += height * width
    if area > limits.WORKBOOK_BYTES // CELL_BYTES:
        raise BayesrunError(
            f"its sheets span {area:,} cells, too many. Delete stray cells far from the table, "
            "or save it as CSV."
        )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[:-8:-1]))


def _named_sheet(names: list[str], sheet: str | int) -> str:
    if isinstance(sheet, int) and 1 <= sheet <= len(names):
        return names[sheet - 1]
    for name in names:
        if fold(name) == fold(str(sheet)):
            return name
    raise BayesrunError(f"observations.sheet: there is no sheet {sheet!r}. {suggest(sheet, names)}")


def _read_sheet(book: CalamineWorkbook, name: str) -> RawTable:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    rows = sheet.to_python(preserve_errors=True)
    values = [*chain.from_iterable(rows), ""]
    index, width = np.arange(len(rows)), len(rows[0]) if rows else 0
    return RawTable(
        cells=pc.utf8_trim_whitespace(texts(map(_as_text, values))),
        starts=index * width,
        widths=np.full(len(rows), width),
        lines=index + 1 + (sheet.start or (0, 0))[0],
        typed=np.array([type(value) is float for value in values]),
    ).without_blank_rows()


def _as_text(value: object) -> str:
    if type(value) is float:
        return repr(value).removesuffix(".0")
    return value.value if type(value) is CellError else str(value)


def _choose(sheets: dict[str, RawTable], hints: Hints) -> RawTable:
    if not sheets:
        raise BayesrunError("it is empty. Save the data again, or name another file.")
    wanted = {name: max(map(hints.count_wanted, raw.sample())) for name, raw in sheets.items()}
    best = [name for name in sheets if wanted[name] == max(wanted.values())]
    if len(best) > 1:
        raise BayesrunError(
            f"the data could be on any of the sheets {', '.join(map(repr, best[:30]))}. "
            "Name one in observations.sheet."
        )
    return sheets[best[0]]
