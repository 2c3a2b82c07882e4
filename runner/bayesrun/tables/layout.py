"""From a grid of cells to named columns of observations."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from bayesrun.arrays import Array
from bayesrun.errors import BayesrunError
from bayesrun.tables.arrow import Texts, among, matches, starts_with, take, to_numpy
from bayesrun.tables.grid import COLUMNS, SAMPLE_ROWS, Grid
from bayesrun.tables.header import find_header
from bayesrun.tables.hints import Hints, header_key
from bayesrun.tables.table import Contents

TOTAL = r"(?i)(grand |sub[- ]?)?(totals?|sum)\s*(:.*|\(.*\):?|[=,;\s][-\d.,\s]+)?"


def find_totals(cells: Texts, hints: Hints) -> Array:
    """Which cells label their row as a total. A label that the experiment declares does not."""
    places = np.flatnonzero(starts_with(cells, b"GgSsTt"))
    places = places[matches(take(cells, places), TOTAL)]
    totals = np.zeros(len(cells), np.bool_)
    found = pc.utf8_lower(take(cells, places))
    totals[places] = ~among(found, hints.labels)
    if among(found, {"grand total"} - hints.labels).any():  # Excel's subtotals read "North Total".
        totals |= to_numpy(pc.ends_with(cells, " Total"))
    return totals


def lay_out(grid: Grid, hints: Hints, header: bool | int | None) -> Contents:
    if not len(grid):
        raise BayesrunError("it is empty. Save the data again, or name another file.")
    index, first = _locate_header(grid, hints, header)
    names = [] if index is None else grid.row(index)
    if names and grid.separator == " " and names[0] == "#":
        names = names[1:]
    elif names and header_key(names[0].lstrip("# ")) in hints.names:  # As numpy.savetxt writes it.
        names[0] = names[0].lstrip("# ")
    body = _without_remarks(grid.rows(slice(first, None)), hints)
    is_total = body.count(find_totals(body.cells, hints)) > 0
    if len(names) < 2 and is_total[-2:].tolist() == [True, False]:
        _refuse_total_on_two_rows(body.rows(slice(-2, None)))
    totals, body = body.lines[is_total], body.rows(~is_total)
    if len(body) == 1 and len(names) < 2 and _is_list(body, hints):
        places = body.starts[0] + np.arange(body.widths[0])
        body = replace(body.rows(np.zeros_like(places)), starts=places, widths=np.ones_like(places))
        body = body.without_blank_rows()
    width = len(names) or _usual_width(body)
    _check_widths(body, width)
    names += [""] * (width - len(names))
    filled = body.filled if "" in names else np.empty(0)
    kept = [
        column
        for column, name in enumerate(names)
        if name or filled[body.starts[body.widths > column] + column].any()
    ]
    top = body.rows(slice(SAMPLE_ROWS))
    return Contents(
        headers=[names[column] or str(column + 1) for column in kept],
        has_header=index is not None,
        lines=body.lines,
        total_lines=totals,
        column=lambda place: body.column(kept[place]),
        top_of_column=lambda place: top.column(kept[place]),
        separator=grid.separator,
    )


def _locate_header(grid: Grid, hints: Hints, header: bool | int | None) -> tuple[int | None, int]:
    if header is None:
        return find_header(grid, hints)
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


def _without_remarks(body: Grid, hints: Hints) -> Grid:
    """Among the data, only `# words` alone on a row is surely a comment."""
    firsts = body.column(0).cells
    remarks = matches(firsts, r"# \pL.*|```")
    if remarks.any():
        remarks = remarks & (body.count(body.filled) == 1)
        return body.rows(~remarks | among(pc.utf8_lower(firsts), hints.labels))
    return body


def _refuse_total_on_two_rows(last: Grid) -> None:
    label = "".join(last.row(0))
    if not any(map(str.isdigit, label)):
        raise BayesrunError(
            f"row {last.lines[1]} could be an observation, or the total that {label!r} "
            "announces above it. Delete the total and its label."
        )


def _is_list(body: Grid, hints: Hints) -> bool:
    """Whether the only row, such as `60, 30, 90`, holds the values of one column."""
    kinds = Counter(map(hints.kind, body.row(0)[:SAMPLE_ROWS]))
    fewest, most = sorted([kinds["number"], kinds["label"]])
    return not hints.wants_later_column and most > kinds["word"] + fewest


def _usual_width(body: Grid) -> int:
    widths = body.widths[:SAMPLE_ROWS]
    return int(max(widths[0], np.bincount(widths).argmax())) if len(body) else 1


def _check_widths(body: Grid, width: int) -> None:
    if width > COLUMNS:
        raise BayesrunError(f"it has more than {COLUMNS:,} columns. Put each value on a row.")
    # Where spaces separate the cells, a short row does not show which of them is missing.
    wrong = body.widths != width if body.separator == " " else body.widths > width
    if wrong.any() and body.separator != " ":
        wrong = body.count(body.filled, skip=width) > 0
    if wrong.any():
        row = wrong.argmax()
        raise BayesrunError(
            f"row {body.lines[row]} has {body.widths[row]} cells, but the table has {width} "
            "columns. Put quotes around a value that holds the separator, or set "
            "observations.separator or observations.header."
        )
