"""From raw cells to named columns of observations."""

import numpy as np

from bayesrun.errors import BayesrunError
from bayesrun.tables import asides, reshape
from bayesrun.tables.header import check_header_of_labels, find_header
from bayesrun.tables.hints import Hints, header_key
from bayesrun.tables.raw import COLUMNS, RawTable
from bayesrun.tables.reading import SAMPLE_ROWS
from bayesrun.tables.row_names import has_row_names, heads_named_rows, index_columns
from bayesrun.tables.table import Table
from bayesrun.tables.totals import Sheet, find_totals


def lay_out(raw: RawTable, hints: Hints) -> Table:
    header, layout = hints.options.header, hints.options.layout
    if not len(raw):
        raise BayesrunError("it is empty. Save the data again, or name another file.")
    series_lines = None
    if layout == "rows":
        raw, series_lines = _series_as_columns(raw, hints)
        header = header is not False
    index, first = _locate_header(raw, hints, header)
    names = [] if index is None else _names(raw, index, hints)
    body = asides.without_remarks(raw.rows(slice(first, None)), hints)
    if layout == "list":
        reshape.refuse_numbered_rows(body)
        names = [raw.as_line(names)] if names else []
    elif names and has_row_names(body, len(names)):
        names.insert(0, "")

    unit = "column" if series_lines else "line" if layout == "list" else "row"
    body, footnotes = asides.without_footnotes(body, hints)
    sheet = Sheet(body.column, int(body.widths.max(initial=0)), body.lines, hints, unit)
    is_total, totals = find_totals(sheet, hints.options.totals)
    body, left_out = body.rows(~is_total), footnotes + totals
    is_list = layout == "list" or (len(names) < 2 and reshape.is_one_line_list(body, hints))
    if is_list:
        body = reshape.as_one_column(body)
    width = len(names) or _usual_width(body)
    _check_widths(body, width)
    names += [""] * (width - len(names))
    kept = _columns_in_use(body, names)
    row_names = index_columns(body, names, kept) if index is not None else frozenset()
    if header is None and len(kept) - len(row_names) == 1:
        only_column = body.column(kept[-1], slice(SAMPLE_ROWS))
        left_out += check_header_of_labels(raw, first, only_column, hints)
    elif index is None and first and len(kept) > 1:
        left_out += asides.note_on_title(raw, first - 1, hints)
    header_line = None if index is None else raw.lines[index]
    blank_lines = [] if is_list else asides.blank_lines_among(body, header_line)
    if len(kept) == 1 or series_lines:
        body, blank_lines = body.with_empty_rows(blank_lines), []
    return Table(
        hints,
        headers=[names[column] or str(column + 1) for column in kept],
        has_header=index is not None,
        lines=body.lines,
        column=lambda place, rows: body.column(kept[place], rows),
        row_names=row_names,
        left_out=left_out,
        blank_lines=blank_lines,
        series_lines=series_lines and [series_lines[column] for column in kept],
        separator=raw.separator,
        guessed_encoding=raw.guessed_encoding,
    )


def _series_as_columns(raw: RawTable, hints: Hints) -> tuple[RawTable, list[int]]:
    header = hints.options.header
    start = _stated_header(raw, hints, header or True)[0] or 0
    turned, lines = reshape.transposed(asides.without_remarks(raw.rows(slice(start, None)), hints))
    if header is not False:
        reshape.check_series_names(turned, lines, hints)
    return turned, lines


def _locate_header(
    raw: RawTable, hints: Hints, header: bool | int | None
) -> tuple[int | None, int]:
    """The index of the header row, if there is one, and of the first row of data."""
    if header is not None:
        return _stated_header(raw, hints, header)
    if hints.options.layout != "list":
        index, first = find_header(raw, hints)
        if index is None and first and heads_named_rows(raw, first, hints):
            return first - 1, first
        return index, first
    titles = reshape.count_titles(raw, hints)
    return titles - 1 if titles else None, titles


def _stated_header(raw: RawTable, hints: Hints, header: bool | int) -> tuple[int | None, int]:
    if isinstance(header, bool):
        plain = (i for i, row in enumerate(raw.sample()) if not hints.is_comment(raw.as_line(row)))
        first = next(plain, 0)
        return (first, first + 1) if header else (None, first)
    if header not in raw.lines:
        raise BayesrunError(f"observations.header is {header}, but that row is empty or absent.")
    index = int(np.searchsorted(raw.lines, header))
    return index, index + 1


def _names(raw: RawTable, index: int, hints: Hints) -> list[str]:
    names = raw.row(index)
    if raw.separator == " " and names[0] == "#":
        return names[1:]
    if header_key(names[0].lstrip("# ")) in hints.names:  # As numpy.savetxt writes it.
        names[0] = names[0].lstrip("# ")
    return names


def _columns_in_use(body: RawTable, names: list[str]) -> list[int]:
    filled = body.filled if "" in names else np.empty(0)
    return [
        column
        for column, name in enumerate(names)
        if name or filled[body.starts[body.widths > column] + column].any()
    ]


def _usual_width(body: RawTable) -> int:
    widths = body.widths[:SAMPLE_ROWS]
    return int(max(widths[0], np.bincount(widths).argmax())) if len(body) else 1


def _check_widths(body: RawTable, width: int) -> None:
    if width > COLUMNS:
        raise BayesrunError(
            f"it has more than {COLUMNS:,} columns. If its values run along rows, set "
            "observations.layout to list or rows."
        )
    # Where spaces separate the cells, a short row does not show which of them is missing.
    wrong = body.widths != width if body.separator == " " else body.widths > width
    if wrong.any() and body.separator != " ":
        wrong = body.count(body.filled, skip=width) > 0
    if wrong.any():
        row = wrong.argmax()
        raise BayesrunError(
            f"row {body.lines[row]} has {body.widths[row]} cells, but the table has {width} "
            "columns. Put quotes around a value that holds the separator, give every column a "
            "header, or set observations.separator or observations.header. If all the cells are "
            "values of one list, set observations.layout: list."
        )
