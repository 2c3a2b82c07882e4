"""From a grid of cells to named columns of observations."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from bayesrun.errors import BayesrunError
from bayesrun.tables import reshape
from bayesrun.tables.arrow import among, matches
from bayesrun.tables.contents import Contents, totals_note
from bayesrun.tables.grid import COLUMNS, Grid
from bayesrun.tables.header import check_header_of_labels, find_header
from bayesrun.tables.hints import Hints, header_key
from bayesrun.tables.reading import SAMPLE_ROWS
from bayesrun.tables.totals import find_totals

_FOOTNOTE = re.compile(r"(?i)(sources?|notes?|quelle|fuente|key|legend)\s*:|\*+ ?\w+ \w")
_MOST_FOOTNOTES = 30


def lay_out(
    grid: Grid,
    hints: Hints,
    header: bool | int | None,
    layout: str | None,
    totals: Sequence[int | str] | None,
) -> Contents:
    if not len(grid):
        raise BayesrunError("it is empty. Save the data again, or name another file.")
    series_lines = None
    if layout == "rows":
        start = _stated_header(grid, hints, header or True)[0] or 0
        grid, series_lines = reshape.transposed(
            _without_remarks(grid.rows(slice(start, None)), hints)
        )
        if header := header is not False:
            reshape.check_series_names(grid, series_lines, hints)
    index, first = _locate_header(grid, hints, header, is_list=layout == "list")
    names = [] if index is None else _names(grid, index, hints)
    body = _without_remarks(grid.rows(slice(first, None)), hints)
    if layout == "list":
        reshape.refuse_numbered_rows(body)
        names = [grid.as_line(names)] if names else []
    elif names and _has_row_names(body, len(names)):
        names.insert(0, "")

    body, left_out = _without_footnotes(body, hints)
    unit = "column" if series_lines else "line" if layout == "list" else "row"
    widest = int(body.widths.max(initial=0))
    is_total = find_totals(body.column, widest, body.lines, hints, totals, unit)
    left_out += totals_note(body.lines[is_total], unit)
    body = body.rows(~is_total)
    is_list = layout == "list" or (len(names) < 2 and reshape.is_one_line_list(body, hints))
    if is_list:
        body = reshape.as_one_column(body)
    width = len(names) or _usual_width(body)
    _check_widths(body, width)
    names += [""] * (width - len(names))
    kept = _columns_in_use(body, names)
    row_names = _row_names(body, names, kept) if index is not None else frozenset()
    if header is None and len(kept) - len(row_names) == 1:
        left_out += check_header_of_labels(
            grid, first, body.column(kept[-1], slice(SAMPLE_ROWS)), hints
        )
    blank_lines = (
        [] if is_list else _blank_lines(body, None if index is None else grid.lines[index])
    )
    if len(kept) == 1 or series_lines:
        body, blank_lines = body.with_empty_rows(blank_lines), []
    if index is None and first and len(kept) > 1 and _could_be_a_row(grid, first - 1, hints):
        left_out.append(f"row {grid.lines[first - 1]} was taken as a title, not as an observation")
    return Contents(
        headers=[names[column] or str(column + 1) for column in kept],
        has_header=index is not None,
        lines=body.lines,
        column=lambda place, rows: body.column(kept[place], rows),
        row_names=row_names,
        left_out=left_out,
        blank_lines=blank_lines,
        series_lines=series_lines and [series_lines[column] for column in kept],
        separator=grid.separator,
        guessed_encoding=grid.guessed_encoding,
    )


def _locate_header(
    grid: Grid, hints: Hints, header: bool | int | None, *, is_list: bool
) -> tuple[int | None, int]:
    """The index of the header row, if there is one, and of the first row of data."""
    if header is not None:
        return _stated_header(grid, hints, header)
    if not is_list:
        index, first = find_header(grid, hints)
        if index is None and first and _heads_named_rows(grid, first, hints):
            return first - 1, first
        return index, first
    titles = reshape.count_titles(grid, hints)
    return titles - 1 if titles else None, titles


def _heads_named_rows(grid: Grid, first: int, hints: Hints) -> bool:
    """One word right above two columns is a title, unless the first column names the rows."""
    above = grid.row(first - 1)
    is_heading = len(above) == 1 and not hints.is_comment(above[0]) and not hints.wants_later_column
    body = grid.rows(slice(first, None))
    return is_heading and _has_row_names(body, 1) and body.lines[0] == grid.lines[first - 1] + 1


def _stated_header(grid: Grid, hints: Hints, header: bool | int) -> tuple[int | None, int]:
    if isinstance(header, bool):
        plain = (
            i for i, row in enumerate(grid.sample()) if not hints.is_comment(grid.as_line(row))
        )
        first = next(plain, 0)
        return (first, first + 1) if header else (None, first)
    if header not in grid.lines:
        raise BayesrunError(f"observations.header is {header}, but that row is empty or absent.")
    index = int(np.searchsorted(grid.lines, header))
    return index, index + 1


def _names(grid: Grid, index: int, hints: Hints) -> list[str]:
    names = grid.row(index)
    if grid.separator == " " and names[0] == "#":
        return names[1:]
    if header_key(names[0].lstrip("# ")) in hints.names:  # As numpy.savetxt writes it.
        names[0] = names[0].lstrip("# ")
    return names


def _without_remarks(body: Grid, hints: Hints) -> Grid:
    """Among the data, only `# words` alone on a row is surely a comment."""
    firsts = body.column(0).cells
    remarks = matches(firsts, r"# \pL.*|```")
    if remarks.any():
        remarks = remarks & (body.count(body.filled) == 1)
        return body.rows(~remarks | among(pc.utf8_lower(firsts), hints.labels))
    return body


def _without_footnotes(body: Grid, hints: Hints) -> tuple[Grid, list[str]]:
    """A lone phrase under the table would count as an observation whose cells are empty."""
    count = len(body)
    for index in range(len(body) - 1, max(len(body) - _MOST_FOOTNOTES, 0), -1):
        first, *others = body.row(index)
        if any(others) or hints.kind(first) != "word" or re.match(r"\W*\d", first):
            break
        is_apart = body.lines[index] - 1 in body.blank_lines and body.widths[0] > 1
        if _FOOTNOTE.match(first) or (is_apart and len(first.split()) > 2):
            count = index
    if count == len(body):
        return body, []
    note = f"from row {body.lines[count]} on, its text was left out as a footnote"
    return body.rows(slice(count)), [note]


def _could_be_a_row(grid: Grid, index: int, hints: Hints) -> bool:
    """A title that looks like a row with empty cells, right above a table that has no header."""
    row = grid.row(index)
    is_attached = index + 1 < len(grid) and grid.lines[index] + 1 == grid.lines[index + 1]
    return is_attached and len(row) > 1 and not hints.is_comment(grid.as_line(row))


def _has_row_names(body: Grid, named: int) -> bool:
    """R writes each row's name first, and gives that column no header.

    A separator inside a value lengthens rows too, so that must be ruled out.
    """
    if not len(body) or (body.widths != named + 1).any():
        return False
    rows = body.sample()
    firsts = [row[0] for row in rows]
    if not all(firsts) or len(set(firsts)) < len(rows) or not body.count(body.filled, named).any():
        return False
    if body.separator not in (",", " ") or body.quotes_first_cells:
        return True
    is_numbered = all(map(str.isdecimal, firsts))
    if body.separator == " ":
        return is_numbered and (named > 1 or len({row[1] for row in rows}) > 1)
    could_be_split = (re.search(r"\d,\d", ",".join(row[1:])) for row in rows)
    return is_numbered and not all(could_be_split)


def _columns_in_use(body: Grid, names: list[str]) -> list[int]:
    filled = body.filled if "" in names else np.empty(0)
    return [
        column
        for column, name in enumerate(names)
        if name or filled[body.starts[body.widths > column] + column].any()
    ]


def _row_names(body: Grid, names: list[str], kept: list[int]) -> frozenset[int]:
    """A first column with no header and no repeats is a data frame's index."""
    if len(kept) < 2 or kept[0] != 0 or names[0] not in ("", "Unnamed: 0"):
        return frozenset()
    firsts = body.column(0, slice(SAMPLE_ROWS)).cells
    return frozenset({0} if len(firsts.unique()) == len(firsts) else ())


def _blank_lines(body: Grid, header_line: int | None) -> list[int]:
    """Those among the data, unless they only space it out."""
    if not len(body):
        return []
    top, bottom = header_line or body.lines[0], body.lines[-1]
    blank = body.blank_lines[(body.blank_lines > top) & (body.blank_lines < bottom)]
    spacing = np.diff(np.searchsorted(blank, body.lines))
    follows_header = len(spacing) > 2 or not header_line or header_line + 1 in blank
    if len(spacing) and spacing.min() == spacing.max() > 0 and follows_header:
        blank = blank[:0]
    quoted = body.quoted_blank_lines
    return list(np.union1d(blank, quoted[quoted > (header_line or 0)]).tolist())


def _usual_width(body: Grid) -> int:
    widths = body.widths[:SAMPLE_ROWS]
    return int(max(widths[0], np.bincount(widths).argmax())) if len(body) else 1


def _check_widths(body: Grid, width: int) -> None:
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
